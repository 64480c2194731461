package e2e

import (
	"context"
	gosync "sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
)

// coreStopClock gives the engine a clock that only the test moves. It suits Step, which never sleeps.
func coreStopClock(a *testApp) *clocktesting.FakeClock {
	clock := clocktesting.NewFakeClock(time.Now())
	a.config.Clock = clock
	return clock
}

// coreOnFirstWait runs f once, when the engine next says that it waits.
func coreOnFirstWait(a *testApp, f func()) {
	once := gosync.OnceFunc(f)
	a.config.OnEvent = func(event sync.Event) {
		a.collect(event)
		if event.Type == sync.EventWaiting {
			once()
		}
	}
}

func TestUnreadyDeploymentHoldsTheNextWaveAndSaysWhy(t *testing.T) {
	t.Parallel()
	for mode, reason := range map[controlplane.PodMode]string{
		controlplane.PodUnready: "0 of 1",
		controlplane.PodCrash:   "CrashLoopBackOff",
	} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			coreForEachAccount(t, func(t *testing.T, a *testApp) {
				a.setManifests(coreDeployment("db", 0, mode), coreConfigMap("next", 1, "x"))
				db, next := a.key("apps/Deployment", "db"), a.key("ConfigMap", "next")

				state := a.stepUntil(a.start(sync.Request{}), coreWaitsBecause(db, reason))
				since := state.Waiting[0].Since
				state = a.step(state)
				require.Len(t, state.Waiting, 1)
				assert.Equal(t, sync.WaitForHealth, state.Waiting[0].For)
				assert.WithinDuration(t, since.Time, state.Waiting[0].Since.Time, time.Microsecond)
				assert.Contains(t, state.Message, db.String())
				events := a.eventsOf(sync.EventWaiting)
				assert.Contains(t, events[len(events)-1].Message, reason)
				assert.False(t, a.exists(next))

				second := a.stepUntilWaiting(a.start(sync.Request{}), sync.WaitForHealth, db)
				assert.False(t, a.exists(next), "an unchanged object gates too")

				plane.SetPods(t, a.namespace, "app=db", controlplane.PodReady)
				coreFinish(a, second)
				assert.True(t, a.exists(next))
			})
		})
	}
}

func TestHealthyOldPodsDoNotOpenTheNextWave(t *testing.T) {
	t.Parallel()
	a := newApp(t, coreDeployment("db", 0, controlplane.PodReady), coreConfigMap("next", 1, "old"))
	a.sync(sync.Request{})

	a.setManifests(coreDeployment("db", 0, controlplane.PodCrash), coreConfigMap("next", 1, "new"))
	a.stepUntil(a.start(sync.Request{}), coreWaitsBecause(a.key("apps/Deployment", "db"), "CrashLoopBackOff"))
	assert.Equal(t, "old", a.field(a.key("ConfigMap", "next"), "data", "value"))
}

func TestDegradedDeploymentFailsItsWaveUntilItIsCorrected(t *testing.T) {
	t.Parallel()
	next := coreConfigMap("next", 1, "x")
	a := newApp(t, coreDeployment("db", 0, controlplane.PodCrash)+"\n  progressDeadlineSeconds: 1", next)
	a.config.GraceTime = 200 * time.Millisecond
	_, err := a.trySync(sync.Request{})
	require.ErrorIs(t, err, sync.ErrDegraded)
	assert.ErrorContains(t, err, "ProgressDeadlineExceeded")
	assert.False(t, a.exists(a.key("ConfigMap", "next")))

	a.setManifests(coreDeployment("db", 0, controlplane.PodReady), next)
	assert.Equal(t, sync.Counts{Created: 1, Updated: 1}, a.sync(sync.Request{}).State.Counts)
}

func TestWavesRunInNumericOrderFromBelowZero(t *testing.T) {
	t.Parallel()
	coreForEachAccount(t, func(t *testing.T, a *testApp) {
		a.setManifests(
			coreConfigMap("ten", 10, "x"), coreConfigMap("two", 2, "x"), coreDeployment("zero-workload", 0, ""),
			coreObject("v1 ConfigMap", "zero", ""), coreDeployment("minus-one", -1, ""), coreConfigMap("minus-ten", -10, "x"),
		)
		a.before("create", a.key("ConfigMap", "zero"), func() {
			assert.EqualValues(t, 1, a.field(a.key("apps/Deployment", "minus-one"), "status", "availableReplicas"))
		})
		assert.Equal(t, []string{"minus-ten", "minus-one", "zero", "zero-workload", "two", "ten"},
			coreNamesDone(a.sync(sync.Request{}), sync.ActionCreate))
	})
}

func TestLastWaveIsAwaitedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	a := newApp(t, coreDeployment("web", 0, controlplane.PodUnready))
	a.sync(sync.Request{})
	state := a.stepUntilWaiting(a.start(sync.Request{Wait: true}), sync.WaitForHealth, a.key("apps/Deployment", "web"))
	plane.SetPods(t, a.namespace, "", controlplane.PodReady)
	coreFinish(a, state)
}

func TestTimeoutsFailWithTheCause(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		request sync.Request
		// left is the time that the second wave has, after the first took 40 minutes.
		left time.Duration
	}{
		"operation": {sync.Request{Timeout: time.Hour}, 20 * time.Minute},
		"wave":      {sync.Request{WaveTimeout: time.Hour}, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			coreForEachAccount(t, func(t *testing.T, a *testApp) {
				a.setManifests(coreDeployment("slow", 0, controlplane.PodUnready), coreDeployment("stuck", 1, controlplane.PodCrash), coreConfigMap("next", 2, "x"))
				clock, stuck := coreStopClock(a), a.key("apps/Deployment", "stuck")
				state := a.stepUntilWaiting(a.start(test.request), sync.WaitForHealth, a.key("apps/Deployment", "slow"))
				clock.Step(40 * time.Minute)
				plane.SetPods(t, a.namespace, "app=slow", controlplane.PodReady)
				state = a.stepUntil(state, coreWaitsBecause(stuck, "CrashLoopBackOff"))

				clock.Step(test.left - time.Second)
				state = a.step(state)
				require.Equal(t, sync.Running, state.Phase)
				clock.Step(2 * time.Second)
				state = a.stepUntil(state, sync.State.Done)

				assert.Equal(t, sync.Failed, state.Phase)
				require.ErrorIs(t, state.Err(), sync.ErrTimedOut)
				assert.ErrorContains(t, state.Err(), stuck.String())
				assert.ErrorContains(t, state.Err(), "CrashLoopBackOff")
				assert.False(t, a.exists(a.key("ConfigMap", "next")))
			})
		})
	}
}

func TestSyncKeepsItsTimeoutWhenPollingIsRare(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]sync.Request{"operation": {Timeout: time.Second}, "wave": {WaveTimeout: time.Second}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, coreDeployment("db", 0, controlplane.PodUnready), coreConfigMap("next", 1, "x"))
			a.config.PollInterval = time.Hour
			result, err := a.trySync(request)
			require.ErrorIs(t, err, sync.ErrTimedOut)
			assert.Equal(t, sync.Failed, result.State.Phase)
		})
	}
}

func TestWatchWakesASyncThatRarelyPolls(t *testing.T) {
	t.Parallel()
	coreForEachAccount(t, func(t *testing.T, a *testApp) {
		a.config.PollInterval = time.Hour
		a.setManifests(coreDeployment("db", 0, controlplane.PodUnready), coreDeployment("web", 1, ""), coreConfigMap("next", 2, "x"))
		coreOnFirstWait(a, func() { plane.SetPods(t, a.namespace, "app=db", controlplane.PodReady) })
		assert.Equal(t, sync.Counts{Created: 3}, a.sync(sync.Request{}).State.Counts)

		a.setManifests(coreConfigMap("next", 2, "x"))
		assert.Equal(t, []string{"web", "db"}, coreNamesDone(a.sync(sync.Request{Prune: true, Wait: true}), sync.ActionDelete))
	})
}

func TestEveryStepCanBeReplayedFromStoredState(t *testing.T) {
	t.Parallel()
	coreForEachAccount(t, func(t *testing.T, a *testApp) {
		a.setManifests(coreConfigMap("changed", -1, "old"), coreConfigMap("old-a", 0, "x"), coreConfigMap("old-b", 1, "x"))
		a.sync(sync.Request{})
		a.setManifests(coreConfigMap("changed", -1, "new"), coreDeployment("web", 0, ""), coreConfigMap("last", 1, "x"))
		a.forget()
		state := a.start(sync.Request{Prune: true, Wait: true})
		require.Empty(t, a.recorder.Writes())

		state = a.stepUntil(state, func(stored sync.State) bool {
			a.step(stored) // a step whose State is lost
			return stored.Done()
		})
		require.Equal(t, sync.Succeeded, state.Phase, state.Err())
		for _, event := range a.eventsOf() {
			assert.Equal(t, state.ID, event.SyncID)
		}
		assert.EqualValues(t, 1, a.live(a.key("apps/Deployment", "web")).GetGeneration())
		a.requireSettled()
	})
}

func TestCancelledSyncResumesFromItsCheckpoint(t *testing.T) {
	t.Parallel()
	a := newApp(t, coreDeployment("db", 0, controlplane.PodUnready), coreConfigMap("next", 1, "x"))
	var stored sync.State
	a.config.Checkpoint = func(_ context.Context, state sync.State) error {
		stored = state
		return nil
	}
	ctx, cancel := context.WithCancel(a.context())
	defer cancel()
	coreOnFirstWait(a, cancel)
	_, err := a.syncContext().Sync(ctx, sync.Request{})
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, sync.Running, stored.Phase)

	plane.SetPods(t, a.namespace, "", controlplane.PodReady)
	result, err := a.syncContext().Resume(a.context(), stored)
	require.NoError(t, err)
	assert.Equal(t, sync.Counts{Created: 2}, result.State.Counts)
}

func TestTerminatingObjectIsAwaitedAndCreatedAnew(t *testing.T) {
	t.Parallel()
	for name, wave := range map[string]int{"first wave": -1, "last wave": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			coreForEachAccount(t, func(t *testing.T, a *testApp) {
				a.setManifests(coreConfigMap("dying", wave, "x"), coreConfigMap("other", 0, "x"))
				key := a.key("ConfigMap", "dying")
				a.sync(sync.Request{})
				old := a.live(key).GetUID()
				a.edit(key, coreHold)
				a.kubectl("", "delete", "configmap", "dying", "--wait=false")

				state := a.stepUntilWaiting(a.start(sync.Request{}), sync.WaitForDeletion, key)
				assert.Contains(t, state.Waiting[0].Reason, "e2e.syncline.io/hold")
				a.edit(key, coreRelease)
				coreFinish(a, state)
				assert.NotEqual(t, old, a.live(key).GetUID())
				a.requireSettled()
			})
		})
	}
	t.Run("made by someone else", func(t *testing.T) {
		t.Parallel()
		a := newApp(t, coreConfigMap("dying", 0, "ours"))
		key := a.key("ConfigMap", "dying")
		a.kubectl("", "create", "configmap", "dying")
		a.edit(key, coreHold)
		a.kubectl("", "delete", "configmap", "dying", "--wait=false")
		coreOnFirstWait(a, func() { a.edit(key, coreRelease) })
		assert.Equal(t, sync.Counts{Created: 1}, a.sync(sync.Request{}).State.Counts)
		a.requireSettled()
	})
}
