package sync_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var seed = jobKey("seed")

func shortLived(name string, ttl int, annotations ...string) string {
	return strings.Replace(job(name, "v1", annotations...), "spec: {", fmt.Sprintf("spec: {ttlSecondsAfterFinished: %d, ", ttl), 1)
}

// vanish removes a Job, and leaves events about it as its controller would have.
func (a *app) vanish(key cluster.Key, reasons ...string) {
	a.t.Helper()
	for i, reason := range reasons {
		a.add(manifest("v1", "Event", fmt.Sprint(key.Name, ".", i), nil, fmt.Sprintf(
			"reason: %s\nsource: {component: job-controller}\ninvolvedObject: {kind: Job, namespace: shop, name: %s, uid: %s}",
			reason, key.Name, a.cluster.Object(key).GetUID())))
	}
	require.NoError(a.t, a.cluster.Remove(key))
}

func TestAJobThatIsGoneIsJudgedByWhatCanBeKnown(t *testing.T) {
	const created = "SuccessfulCreate"
	for name, tt := range map[string]struct {
		after   time.Duration
		events  []string
		ttl     int
		verdict sync.Verdict
		health  health.Status
	}{
		"it has completed":            {time.Minute, []string{created, "Completed"}, 30, sync.Synced, health.Healthy},
		"it has failed":               {time.Minute, []string{created, "BackoffLimitExceeded"}, 30, sync.Synced, health.Degraded},
		"its events have expired":     {2 * time.Hour, nil, 30, sync.Synced, health.Healthy},
		"its last events are dropped": {time.Minute, strings.Fields(strings.Repeat(created+" ", 25)), 30, sync.Synced, health.Healthy},
		"deleted while it ran":        {time.Minute, []string{created}, 30, sync.OutOfSync, health.Missing},
		"gone before its time":        {10 * time.Second, nil, 30, sync.OutOfSync, health.Missing},
		"its manifest has changed":    {time.Minute, []string{created, "Completed"}, 31, sync.OutOfSync, health.Missing},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, shortLived("seed", 30))
			a.cluster.Hold(seed)
			a.sync(prune)
			a.vanish(seed, tt.events...)
			a.clock.Step(tt.after)

			status := a.desire(shortLived("seed", tt.ttl)).compare()
			require.Equal(t, tt.verdict, status.Sync)
			require.Equal(t, tt.health, status.Health)
			require.False(t, status.Objects[0].Unmarked)
			a.sync(sync.Request{Automated: true, Resources: []cluster.Key{seed}})
			require.Equal(t, tt.verdict == sync.OutOfSync, a.exists(seed), "whether a heal creates it")
		})
	}
}

func TestASyncRunsAnExpiredJobAgain(t *testing.T) {
	a := newApp(t, configMap("settings", "1"), shortLived("seed", 0))
	a.sync(prune)
	a.sync(prune)
	require.Empty(t, a.cluster.Writes())
	a.vanish(seed)
	require.Equal(t, "Create: it has completed, and its time to live has removed it; a sync runs it again", a.plannedFor(seed))
	a.sync(prune)
	require.Equal(t, []string{"create seed"}, a.writes())

	a.desire(configMap("settings", "1")).sync(prune)
	require.Empty(t, a.outcomes())
}

func TestARetryDoesNotRunAJobAgainThatCompletedInAnEarlierAttempt(t *testing.T) {
	automated := sync.Request{Automated: true}
	a := newApp(t, shortLived("seed", 0), job("smoke", "v1", hook("PostSync")))
	a.cluster.Fail(jobKey("smoke"), "broken")
	a.failed(a.run(automated), sync.ErrDegraded)
	a.vanish(seed, "Completed")
	require.Contains(t, a.plannedFor(seed), "a sync runs it again", "one that a person asks for")
	a.failed(a.run(automated), sync.ErrDegraded)
	a.cluster.Release(jobKey("smoke"))
	a.sync(automated)
	require.False(t, a.exists(seed))
	a.sync(automated)
	require.True(t, a.exists(seed), "a sync after the success is no retry")
}

func TestAJobThatExpiresInItsWaveIsJudgedByItsEnd(t *testing.T) {
	for name, next := range map[string]string{"a later wave": wave(1), "a dependency": needs(seed)} {
		for event, want := range map[string]sync.Code{"Completed": "", "DeadlineExceeded": sync.ErrDegraded, "SuccessfulCreate": sync.ErrVanished, "": sync.ErrVanished} {
			t.Run(name+" "+event, func(t *testing.T) {
				a := newApp(t, shortLived("seed", 0), configMap("after", "", next))
				a.cluster.Hold(seed)
				started := a.start(prune)
				state := a.advance(started)
				a.vanish(seed, strings.Fields(event)...)
				if want != "" {
					a.failed(a.advance(state), want)
					return
				}
				a.succeeded(a.advance(state))
				a.succeeded(a.advance(started)) // as if no later State had been stored
				require.Equal(t, []string{"create seed", "create after"}, a.writes(fake.VerbCreate))
			})
		}
	}
}

func TestAnExpiredJobDoesNotHoldUpTheHealOfWhatDependsOnIt(t *testing.T) {
	a := newApp(t, shortLived("seed", 0), configMap("after", "", needs(seed)))
	a.sync(prune)
	a.vanish(seed)
	require.NoError(t, a.cluster.Remove(configMapKey("after")))
	a.sync(sync.Request{Automated: true, Resources: []cluster.Key{configMapKey("after")}})
	require.Equal(t, []string{"create after"}, a.writes())
}
