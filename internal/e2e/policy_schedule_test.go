package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/windows"
)

const policyNight = 11*time.Hour + 2*time.Minute

// policyAtDusk sets the clock to 30 seconds before a window closes for the night.
func policyAtDusk(a *testApp, overrun bool) *clocktesting.FakeClock {
	clock := clocktesting.NewFakeClock(time.Date(2027, time.January, 4, 18, 58, 30, 0, time.UTC))
	a.config.Clock = clock
	a.config.Windows = []windows.Window{{
		Kind: windows.Deny, Schedule: "59 19 * * 1-5", Duration: policyNight.String(), TimeZone: "Europe/Berlin",
		Applications: []string{"shop"}, SyncOverrun: overrun,
	}}
	return clock
}

// policyOvertaken returns a sync whose first wave became healthy only after the window closed.
func policyOvertaken(t *testing.T, overrun bool) (*testApp, *clocktesting.FakeClock, sync.State) {
	a := newApp(t, coreDeployment("web", 0, controlplane.PodUnready), coreConfigMap("later", 1, "x"))
	clock := policyAtDusk(a, overrun)
	state := a.start(sync.Request{Automated: true, WaveTimeout: time.Hour})
	state = a.stepUntilWaiting(state, sync.WaitForHealth, a.key("apps/Deployment", "web"))
	clock.Step(30 * time.Second)
	a.recorder.Reset()
	plane.SetPods(t, a.namespace, "app=web", controlplane.PodReady)
	return a, clock, state
}

func TestClosingWindowPausesASyncUntilItOpens(t *testing.T) {
	t.Parallel()
	a, clock, state := policyOvertaken(t, false)
	result, err := a.tryStep(a.stepUntilWaiting(state, sync.WaitForWindow, cluster.Key{}))
	require.NoError(t, err)
	require.Equal(t, policyNight, result.RequeueAfter)

	clock.Step(policyNight - time.Second)
	state = a.step(result.State)
	assert.Equal(t, sync.Running, state.Phase, "the night does not count against the wave's timeout")
	assert.Empty(t, a.objectWrites())

	clock.Step(time.Second)
	coreFinish(a, state)
	assert.True(t, a.exists(a.key("ConfigMap", "later")))
}

func TestOverrunLetsOnlyTheRunningSyncFinish(t *testing.T) {
	t.Parallel()
	a, _, state := policyOvertaken(t, true)
	coreFinish(a, state)
	assert.True(t, a.exists(a.key("ConfigMap", "later")))

	a.setManifests(coreConfigMap("later", 1, "changed"))
	a.recorder.Reset()
	_, err := a.trySync(sync.Request{Prune: true})
	assert.ErrorIs(t, err, sync.ErrWindow)
	assert.Empty(t, a.recorder.Writes())
}

func TestSyncThatAWindowPausedCanBeTerminated(t *testing.T) {
	t.Parallel()
	a, _, state := policyOvertaken(t, false)
	state = a.stepUntilWaiting(state, sync.WaitForWindow, cluster.Key{})
	state = a.stepUntil(a.syncContext().Terminate(state), sync.State.Done)
	assert.ErrorIs(t, state.Err(), sync.ErrTerminated)
	assert.Empty(t, a.objectWrites())
}

func TestTerminationDeletesARunningHookBehindAClosedWindow(t *testing.T) {
	t.Parallel()
	a := newApp(t, optAnchor(), hookJob("migrate", hookRuns, hookIn("PreSync")))
	clock := policyAtDusk(a, false)
	state := hookAwait(a, a.start(sync.Request{}), "migrate")
	clock.Step(time.Minute)
	state = a.stepUntil(a.syncContext().Terminate(state), sync.State.Done)
	assert.Equal(t, []string{"PreSync migrate Terminated"}, hookOutcomes(state))
	coreAwaitGone(a, a.key("batch/Job", "migrate"))
	assert.False(t, a.exists(a.key("ConfigMap", "anchor")))
}

func TestOnlyAnActiveWindowDecides(t *testing.T) {
	t.Parallel()
	hourFrom := func(kind windows.Kind, hour string) windows.Window {
		return windows.Window{Kind: kind, Schedule: "0 " + hour + " * * *", Duration: "1h", Applications: []string{"*"}}
	}
	a := newApp(t, optAnchor())
	policyAtDusk(a, false)
	a.config.Windows = []windows.Window{hourFrom(windows.Allow, "3"), hourFrom(windows.Allow, "18"), hourFrom(windows.Deny, "4")}
	assert.Equal(t, sync.Counts{Created: 1}, a.sync(sync.Request{Automated: true}).State.Counts)

	a.config.Windows[1] = hourFrom(windows.Allow, "7-24")
	_, err := sync.NewSyncContext(a.config)
	assert.ErrorIs(t, err, sync.ErrInvalidInput)
	assert.ErrorContains(t, err, "window 2")
}
