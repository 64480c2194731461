package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync"
)

const (
	sharingReplicas    = "/spec/replicas"
	sharingPointerRule = `[{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]`
	sharingManagerRule = `[{group: apps, kind: Deployment, managedFieldsManagers: [scheduler]}]`
)

func sharingWeb(replicas int, image string) string {
	return sharingWorkload("Deployment", fmt.Sprint("replicas: ", replicas), fmt.Sprintf("{name: main, image: %q}", image))
}

// sharingSchedule plays a scheduler that sets the replicas of "web" by server-side apply.
func sharingSchedule(a *testApp, replicas int, force bool) {
	a.t.Helper()
	manifest := coreObject("apps/v1 Deployment", "web", fmt.Sprintf("spec: {replicas: %d}", replicas))
	sharingApplyAs(a, "scheduler", a.key("apps/Deployment", "web"), manifest, force)
}

func sharingScheduleOff(a *testApp) {
	a.t.Helper()
	sharingSchedule(a, 0, true)
}

func sharingRequireReplicas(a *testApp, want int) {
	a.t.Helper()
	require.EqualValues(a.t, want, a.field(a.key("apps/Deployment", "web"), "spec", "replicas"))
}

// sharingRequireReplicaChange checks that the replicas alone differ, and who and what is said to be behind that.
func sharingRequireReplicaChange(a *testApp, values string, cause diff.Cause, manager string) diff.Result {
	a.t.Helper()
	result := sharingRequireDiff(a, a.key("apps/Deployment", "web"), sharingReplicas)
	change := result.Changes[0]
	require.Equal(a.t, values, fmt.Sprintf("%s -> %s", change.Live, change.Desired))
	require.Equal(a.t, cause, change.Cause)
	require.NotNil(a.t, change.Owner)
	require.Equal(a.t, manager, change.Owner.Manager)
	return result
}

func TestSchedulerIsDriftUntilARuleSaysOtherwise(t *testing.T) {
	t.Parallel()
	sharingBothWays(t, func(t *testing.T, a *testApp) {
		web, ways := a.key("apps/Deployment", "web"), a.config.App.Options
		sharingSync(a, sharingWeb(3, "shop:1"))
		sharingScheduleOff(a)

		owner := sharingRequireReplicaChange(a, "0 -> 3", diff.CauseLive, "scheduler").Changes[0].Owner
		assert.Equal(t, metav1.ManagedFieldsOperationApply, owner.Operation)
		assert.WithinRange(t, owner.Time, a.live(web).GetCreationTimestamp().Time, time.Now())

		sharingIgnore(a, sharingPointerRule)
		ignored := sharingRequireDiff(a, web).Ignored
		require.Len(t, ignored, 1)
		assert.Equal(t, sharingReplicas, ignored[0].Path)
		a.sync(sync.Request{})
		sharingRequireReplicas(a, 3)

		sharingScheduleOff(a)
		sharingAddOptions(a, sharingRespect)
		a.requireSettled()
		sharingRequireReplicas(a, 0)

		a.setOptions(ways...)
		sharingIgnore(a, sharingManagerRule)
		sharingRequireManagerRuleHidesOnlyTheScheduler(a)
	})
}

// sharingRequireManagerRuleHidesOnlyTheScheduler begins with 3 replicas in the manifest and the scheduler's 0 live.
func sharingRequireManagerRuleHidesOnlyTheScheduler(a *testApp) {
	t, web := a.t, a.key("apps/Deployment", "web")
	sharingRequireDiff(a, web)

	a.kubectl("", "scale", "deployment/web", "--replicas=2")
	scaled := sharingRequireReplicaChange(a, "2 -> 3", diff.CauseLive, "kubectl")
	assert.Equal(t, "scale", scaled.Changes[0].Owner.Subresource)
	require.Len(t, scaled.Advice, 1)
	assert.Equal(t, diff.RemedySync, scaled.Advice[0].Remedy)
	a.sync(sync.Request{})
	sharingRequireReplicas(a, 3)

	sharingScheduleOff(a)
	sharingRequireDiff(a, web)
	a.setManifests(sharingWeb(5, "shop:1"))
	assert.Empty(t, sharingRequireReplicaChange(a, "0 -> 5", diff.CauseManifest, "scheduler").Advice)
	a.sync(sync.Request{})
	sharingRequireReplicas(a, 5)
	a.requireSettled()

	sharingScheduleOff(a)
	sharingRequireDiff(a, web)
}

func TestRespectedManagerRuleHidesOnlyTheScheduler(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]string{"from the first sync": sharingManagerRule, "added after it": "[]"} {
		sharingCase(t, name, func(_ *testing.T, a *testApp) {
			sharingAddOptions(a, sharingRespect)
			sharingIgnore(a, first)
			sharingSync(a, sharingWeb(3, "shop:1"))
			sharingRequireReplicas(a, 3)
			sharingScheduleOff(a)
			sharingIgnore(a, sharingManagerRule)
			a.requireSettled()
			sharingRequireManagerRuleHidesOnlyTheScheduler(a)
		})
	}
}

func TestRespectedSchedulerAppliesAgainWithoutAConflict(t *testing.T) {
	t.Parallel()
	for name, rule := range map[string]string{"pointer rule": sharingPointerRule, "manager rule": sharingManagerRule} {
		sharingCase(t, name, func(_ *testing.T, a *testApp) {
			web := a.key("apps/Deployment", "web")
			sharingSync(a, sharingWeb(3, "shop:1"))
			sharingScheduleOff(a)
			sharingIgnore(a, rule)
			sharingAddOptions(a, sharingRespect)
			for scheduled, image := range []string{"shop:2", "shop:3"} {
				a.setManifests(sharingWeb(3, image))
				sharingRequireDiff(a, web, sharingContainers+"/0/image")
				a.sync(sync.Request{})
				sharingRequireReplicas(a, scheduled)
				sharingSchedule(a, scheduled+1, false)
				sharingRequireDiff(a, web)
			}
		})
	}
}

func TestAdvisedRuleEndsTheDriftButNotLaterChangesInTheManifest(t *testing.T) {
	t.Parallel()
	sharingBothWays(t, func(t *testing.T, a *testApp) {
		sharingSync(a, sharingWeb(3, "shop:1"))
		sharingScheduleOff(a)
		a.setManifests(sharingWeb(3, "shop:2"))
		result := sharingRequireDiff(a, a.key("apps/Deployment", "web"), sharingReplicas, sharingContainers+"/0/image")
		assert.Equal(t, diff.CauseManifest, result.Changes[1].Cause)
		require.NotNil(t, result.Changes[1].Owner)
		assert.Equal(t, "syncline", result.Changes[1].Owner.Manager)
		require.Len(t, result.Advice, 1)
		assert.Equal(t, "scheduler", result.Advice[0].Manager)
		assert.Equal(t, []string{sharingReplicas}, result.Advice[0].Paths)

		sharingFollowAdvice(a, result.Advice[0])
		assert.Empty(t, a.sync(sync.Request{}).Warnings)
		sharingRequireReplicas(a, 0)
		a.requireSettled()

		a.setManifests(sharingWeb(5, "shop:2"))
		sharingRequireReplicaChange(a, "0 -> 5", diff.CauseManifest, "scheduler")
		a.sync(sync.Request{})
		sharingRequireReplicas(a, 5)
	})
}

func TestHandingReplicasToAnAutoscaler(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Deployment", "StatefulSet"} {
		counted := sharingWorkload(kind, "replicas: 3", `{name: main, image: "shop:1"}`)
		uncounted := sharingWorkload(kind, "", `{name: main, image: "shop:2"}`)
		handOver := func(a *testApp) (warnings string, replicas any) {
			web := a.key("apps/"+kind, "web")
			a.setManifests(uncounted)
			warnings = optWarnings(a.plan(sync.Request{}).Warnings, web)
			a.sync(sync.Request{})
			a.requireSettled()
			return warnings, a.field(web, "spec", "replicas")
		}
		sharingCase(t, kind+" warns of a reset", func(t *testing.T, a *testApp) {
			sharingSync(a, counted)
			warnings, replicas := handOver(a)
			assert.Contains(t, warnings, "resets the live count of 3")
			assert.EqualValues(t, 1, replicas)
		})
		sharingCase(t, kind+" keeps a count that is respected", func(t *testing.T, a *testApp) {
			sharingSync(a, counted)
			sharingIgnore(a, `[{group: apps, kind: "*", jsonPointers: [/spec/replicas]}]`)
			sharingAddOptions(a, sharingRespect)
			warnings, replicas := handOver(a)
			assert.Empty(t, warnings)
			assert.EqualValues(t, 3, replicas)
		})
		sharingCase(t, kind+" keeps the autoscaler's count, as advised", func(t *testing.T, a *testApp) {
			web := a.key("apps/"+kind, "web")
			sharingSync(a, counted)
			a.edit(web, `{"spec": {"replicas": 2}}`, "scale")
			advice := sharingRequireDiff(a, web, sharingReplicas).Advice
			require.Len(t, advice, 1)
			assert.Equal(t, diff.RemedyRemoveField, advice[0].Remedy)
			assert.Contains(t, advice[0].Message, "remove replicas from the manifest")
			warnings, replicas := handOver(a)
			assert.Empty(t, warnings)
			assert.EqualValues(t, 2, replicas)
		})
	}
}
