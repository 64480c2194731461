package sync_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestHooksRunByPhaseAndWave(t *testing.T) {
	a := newApp(t,
		job("post", "v1", hook("PostSync"), wave(-9)), job("during", "v1", hook("Sync"), wave(1)), configMap("plain", ""),
		job("pre2", "v1", "helm.sh/hook: pre-upgrade", `helm.sh/hook-weight: "2"`), job("pre1", "v1", hook("PreSync")),
		job("never", "v1", hook("SyncFail")), job("test", "v1", "helm.sh/hook: test"), configMap("skipped", "", hook("Skip")),
		job("bye", "v1", hook("PreDelete")),
	)
	state := a.sync(prune)
	assert.Equal(t, []string{"create pre1", "create pre2", "create plain", "create during", "create post"}, a.writes(fake.VerbCreate))
	for _, run := range state.Hooks {
		assert.Equal(t, sync.HookSucceeded, run.Outcome)
		assert.Empty(t, a.cluster.Object(run.Object).GetFinalizers())
	}
	assert.Len(t, a.compare().Objects, 1, "hooks have no status")

	a.desire(configMap("plain", "")).sync(prune)
	assert.Empty(t, a.writes(), "hooks are never pruned")
}

func TestGeneratedNamesAreDistinctValidAndStable(t *testing.T) {
	long := strings.Repeat("migrate.", 12) + "x-"
	a := newApp(t, stays, job(long, "v1", hook("PreSync,PostSync")), job(long, "v2", hook("PreSync")))
	assert.Equal(t, a.plan(prune), a.plan(prune))

	state := a.start(prune)
	_, err := a.context().Step(t.Context(), state) // its State is lost
	require.NoError(t, err)
	names := map[string]bool{}
	for _, run := range append(a.succeeded(a.advance(state)).Hooks, a.sync(prune).Hooks...) {
		assert.LessOrEqual(t, len(run.Object.Name), 52)
		names[run.Object.Name] = true
	}
	assert.Len(t, names, 6)
}

func TestDeletePolicies(t *testing.T) {
	for _, tt := range []struct {
		policy                     string
		afterSuccess, afterFailure bool
		secondSync                 []string
	}{
		{"", true, true, []string{"delete h", "create h"}},
		{"BeforeHookCreation", true, true, []string{"delete h", "create h"}},
		{"HookSucceeded", false, true, []string{"create h", "delete h"}},
		{"HookFailed", true, false, nil}, // a finished Job is only applied again
	} {
		t.Run(tt.policy, func(t *testing.T) {
			docs := []string{job("h", "v1", hook("PreSync"), policy(tt.policy)), deployment("web", 1)}
			a := newApp(t, docs...)
			a.sync(prune)
			assert.Equal(t, tt.afterSuccess, a.exists(jobKey("h")))
			a.sync(prune)
			assert.Equal(t, tt.secondSync, a.writes(fake.VerbCreate, fake.VerbDelete))

			a = newApp(t, docs...)
			a.cluster.Fail(deploymentKey("web"), "broken")
			a.failed(a.run(sync.Request{Wait: true}), sync.ErrDegraded)
			assert.Equal(t, tt.afterFailure, a.exists(jobKey("h")))
		})
	}
}

func TestANamedHookRunsOnceInEachOfItsPhases(t *testing.T) {
	a := newApp(t, job("h", "v1", hook("PreSync,PostSync")), stays)
	a.sync(prune)
	assert.Equal(t, []string{"create h", "create stays", "delete h", "create h"}, a.writes(fake.VerbCreate, fake.VerbDelete))
}

func TestAFailureLetsRunningHooksEndAndThenRunsSyncFail(t *testing.T) {
	a := newApp(t, stays,
		job("bad", "v1", hook("PreSync")), job("slow", "v1", hook("PreSync"), policy("HookFailed")),
		job("page", "v1", hook("SyncFail"), wave(1)), job("log", "v1", hook("SyncFail")))
	a.cluster.Fail(jobKey("bad"), "exit 1")
	a.cluster.Hold(jobKey("slow"))
	state := a.run(prune)
	a.waiting(state, sync.WaitForHook, jobKey("slow"))
	assert.False(t, a.exists(jobKey("log")))

	a.cluster.Release(jobKey("slow"))
	state = a.advance(state)
	a.failed(state, sync.ErrDegraded)
	assert.Contains(t, state.Message, "exit 1")
	assert.Equal(t, []string{"create log", "create page", "delete slow"}, a.writes(fake.VerbCreate, fake.VerbDelete)[2:])
}

func TestAHookThatIsDeletedUnderTheOperation(t *testing.T) {
	key := jobKey("h")
	for name, tt := range map[string]struct {
		happen func(*app)
		phase  sync.Phase
	}{
		"after it ended":        {func(a *app) { a.cluster.Release(key); _ = a.cluster.Remove(key) }, sync.Succeeded},
		"while it runs":         {func(a *app) { _ = a.cluster.Remove(key) }, sync.Failed},
		"despite its finalizer": {func(a *app) { a.cluster.Release(key); a.unpin(key); _ = a.cluster.Remove(key) }, sync.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, job("h", "v1", hook("PreSync")), stays)
			a.cluster.Hold(key)
			state := a.run(prune)
			tt.happen(a)
			assert.Equal(t, tt.phase, a.advance(state).Phase)
			assert.False(t, a.exists(key))
		})
	}
}

func TestAFinalizerThatCannotBeRemovedFailsWithTheCause(t *testing.T) {
	a := newApp(t, job("h", "v1", hook("PreSync")), stays)
	a.fail(fake.VerbPatch, jobKey("h"), errForbidden)
	state := a.run(prune)
	a.failed(state, sync.ErrRefused)
	assert.Len(t, state.Failures, 1)
	assert.Regexp(t, "finalizer .* could not be removed: .*not for you", state.Message)
}

func TestAHookWhoseOldObjectLingersDoesNotHideItsSiblingsFailure(t *testing.T) {
	a := newApp(t, job("a", "v1", hook("PreSync")), job("b", "v1", hook("PreSync")), stays)
	a.sync(prune)
	a.pin(jobKey("a"))
	a.cluster.Fail(jobKey("b"), "exit 1")
	a.failed(a.run(prune), sync.ErrDegraded)

	a.unpin(jobKey("a"))
	a.cluster.Release(jobKey("b"))
	assert.Len(t, a.sync(prune).Hooks, 2)
}

func TestAHookNeverDeletesAStrangerOfItsName(t *testing.T) {
	a := newApp(t, configMap("h", "", hook("PreSync")), stays)
	a.add(configMap("h", "precious"))
	assert.ErrorIs(t, a.refusal(prune), sync.ErrNotOwned)
}

func TestATimeoutLeavesARunningHookAndItsHelpers(t *testing.T) {
	cleaned := policy("HookFailed,HookSucceeded")
	a := newApp(t, configMap("helper", "", hook("PreSync"), cleaned), job("h", "v1", hook("PreSync"), cleaned), stays,
		job("page", "v1", hook("SyncFail")))
	a.cluster.Hold(jobKey("h"))
	state := a.run(sync.Request{WaveTimeout: time.Minute})
	a.clock.Step(time.Minute)
	a.failed(a.advance(state), sync.ErrTimedOut)
	assert.Empty(t, a.writes(fake.VerbDelete))
	assert.Empty(t, a.cluster.Object(jobKey("h")).GetFinalizers())
	assert.True(t, a.exists(jobKey("page")))
}

func TestTerminationDeletesRunningHooksEvenWithoutManifests(t *testing.T) {
	a := newApp(t, job("done", "v1", hook("PreSync")), job("running", "v1", hook("PreSync")), stays, job("page", "v1", hook("SyncFail")))
	a.cluster.Hold(jobKey("running"))
	state := a.run(prune)
	state = a.desire("not: [yaml").advance(a.context().Terminate(state))
	a.failed(state, sync.ErrTerminated)
	assert.Equal(t, []string{"delete running"}, a.writes(fake.VerbDelete))
	assert.False(t, a.exists(jobKey("running")) || a.exists(jobKey("page")) || a.exists(configMapKey("stays")))
	assert.Equal(t, sync.HookSucceeded, state.Hooks[0].Outcome)
}

func TestTheHooksOfAnAbandonedOperationAreReleasedByTheNext(t *testing.T) {
	a := newApp(t, job("gen-", "v1", hook("PreSync")), job("named", "v1", hook("PreSync")), stays)
	lost, err := a.context().Step(t.Context(), a.start(prune))
	require.NoError(t, err)
	require.Len(t, lost.State.Hooks, 2)
	a.sync(prune)
	for _, run := range lost.State.Hooks {
		assert.Empty(t, a.cluster.Object(run.Object).GetFinalizers())
	}
}

func TestASelectiveSyncTouchesOnlyItsObjects(t *testing.T) {
	a := newApp(t, configMap("old1", ""), configMap("old2", ""))
	a.sync(prune)
	a.desire(configMap("a", ""), configMap("b", ""), job("h", "v1", hook("PreSync")))
	a.sync(sync.Request{Prune: true, Resources: []cluster.Key{{Kind: "ConfigMap", Name: "a"}, configMapKey("old1")}})
	assert.Equal(t, []string{"delete old1", "create a"}, a.writes())
	assert.ErrorIs(t, a.refusal(sync.Request{Resources: []cluster.Key{configMapKey("typo")}}), sync.ErrInvalidInput)
}

func TestAHookDoesNotDeleteAProtectedObjectOfItsName(t *testing.T) {
	a := newApp(t, stays, configMap("data", "precious", "helm.sh/resource-policy: keep"))
	a.sync(prune)
	assert.ErrorIs(t, a.desire(stays, configMap("data", "", hook("PreSync"))).refusal(prune), sync.ErrNotOwned)
}

func TestAnErrorAfterAWavesTimeoutDoesNotSkipSyncFail(t *testing.T) {
	a := newApp(t, stays, job("h", "v1", hook("PreSync")), job("page", "v1", hook("SyncFail")))
	a.cluster.Hold(jobKey("h"))
	state := a.run(sync.Request{WaveTimeout: time.Minute})
	a.clock.Step(time.Minute)
	stop := a.fail(fake.VerbPatch, jobKey("h"), errDown)
	for range 2 {
		result, _ := a.context().Step(t.Context(), state)
		state = result.State
	}
	stop()
	a.failed(a.advance(state), sync.ErrTimedOut)
	assert.True(t, a.exists(jobKey("page")))
}

func TestAHookThatEndsJustInTimeKeepsItsOutcome(t *testing.T) {
	a := newApp(t, stays, job("h", "v1", hook("PreSync")))
	a.cluster.Hold(jobKey("h"))
	state := a.run(sync.Request{Timeout: time.Minute})
	a.cluster.Release(jobKey("h"))
	a.clock.Step(time.Minute)
	state = a.advance(state)
	a.failed(state, sync.ErrTimedOut)
	assert.Equal(t, sync.HookSucceeded, state.Hooks[0].Outcome)
}

func TestTerminationFindsAHookWhoseStateWasLost(t *testing.T) {
	a := newApp(t, stays, job("h", "v1", hook("PreSync")))
	a.cluster.Hold(jobKey("h"))
	state := a.start(prune)
	a.advance(state)
	stop := a.fail(fake.VerbList, jobKey(""), errDown)
	result, err := a.context().Step(t.Context(), a.context().Terminate(state))
	require.ErrorIs(t, err, sync.ErrUnavailable)
	stop()
	a.failed(a.advance(result.State), sync.ErrTerminated)
	assert.False(t, a.exists(jobKey("h")))
}
