package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

func TestDeletingGoesInReverseWavesBetweenItsHooks(t *testing.T) {
	t.Parallel()
	namespace := plane.NamespaceName(t)
	app := newAppIn(t, namespace, optNamespace(namespace, optWave(9)),
		optConfigMap("base", "", optWave(-1)), optDeployment(""), optConfigMap("top", "", optWave(5)),
		optConfigMap("leftover", "", hookIn("PostSync"), optWave(3)),
		optConfigMap("announce", "", hookIn("PreDelete"), optWave(-1)),
		hookJob("backup", hookRuns, hookIn("PreDelete")), hookJob("deregister", hookRuns, hookIn("PostDelete")))
	app.sync(sync.Request{})
	top := app.key("ConfigMap", "top")
	app.edit(top, `{"metadata": {"finalizers": ["example.com/hold"]}}`)
	trace := optTrace(app)

	state := hookAwait(app, app.start(sync.Request{Delete: true}), "backup")
	want := []string{"create announce", "create backup"}
	assert.Equal(t, want, trace())

	hookEnd(app, "backup", controlplane.PodSucceed)
	state = app.step(app.stepUntilWaiting(state, sync.WaitForDeletion, top))
	want = append(want, "delete top")
	assert.Equal(t, want, trace())

	app.edit(top, `{"metadata": {"finalizers": null}}`)
	state = hookAwait(app, state, "deregister")
	want = append(want, "delete leftover", "delete web", "delete base", "create deregister")
	assert.Equal(t, want, trace())
	assert.Empty(t, app.kubectl("", "get", "deployments,replicasets,pods", "-l", "app=web", "-o", "name"))
	assert.True(t, optIntact(app, optInventory(app)))

	hookEnd(app, "deregister", controlplane.PodSucceed)
	require.NoError(t, app.stepUntil(state, sync.State.Done).Err())
	assert.Equal(t, append(want, "delete "+namespace), trace())
	optAwaitGone(t, objectKey("Namespace", "", namespace))

	app.forget()
	assert.Empty(t, app.sync(sync.Request{Delete: true}).State.Hooks)
	assert.Empty(t, app.recorder.Writes(), "a second deletion has nothing to do")
}

func TestDeletingLeavesKeptObjectsWithTheirNamespaceAndCRD(t *testing.T) {
	t.Parallel()
	namespace, widgets := plane.NamespaceName(t), newOptWidgets(t)
	app := newAppIn(t, namespace, optNamespace(namespace), widgets.crd("Namespaced", ""),
		optConfigMap("kept", "", optSync("Delete=false")), optConfigMap("helm", "", optHelmKeep),
		optConfigMap("unprunable", "", optSync("Prune=false")),
		optConfigMap("tidy", "", hookIn("PostDelete"), hookPolicy("HookSucceeded")), optConfigMap("receipt", "", hookIn("PostDelete")))
	app.sync(sync.Request{})
	unprunable := app.key("ConfigMap", "unprunable")
	assert.Contains(t, optWarnings(app.plan(sync.Request{Delete: true}).Warnings, unprunable), "Delete=false")

	result := app.sync(sync.Request{Delete: true})

	for _, key := range []cluster.Key{app.key("ConfigMap", "kept"), app.key("ConfigMap", "helm"), widgets.key, objectKey("Namespace", "", namespace)} {
		assert.True(t, optIntact(app, key), key)
		assert.Equal(t, sync.ActionKeep, optResult(t, result, key).Action, key)
	}
	optAwaitGone(t, unprunable, app.key("ConfigMap", "tidy"), app.key("ConfigMap", "receipt"), optInventory(app))

	app.forget()
	assert.Empty(t, app.sync(sync.Request{Delete: true}).State.Hooks)
	assert.Empty(t, app.recorder.Writes(), "a second deletion has nothing to do")

	app.sync(sync.Request{})
	app.requireSettled()
}

func TestDeletingStopsAtAFailedHookAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	for _, phase := range []string{"PreDelete", "PostDelete"} {
		t.Run(phase, func(t *testing.T) {
			t.Parallel()
			app := newApp(t, optAnchor(), hookPod("farewell", controlplane.PodFail, hookIn(phase)), optConfigMap("alert", "", hookIn("SyncFail")))
			app.sync(sync.Request{})

			result, err := app.trySync(sync.Request{Delete: true})
			require.ErrorIs(t, err, sync.ErrDegraded)
			assert.Equal(t, []string{phase + " farewell Failed"}, hookOutcomes(result.State))
			assert.Equal(t, phase == "PreDelete", app.exists(app.key("ConfigMap", "anchor")))
			assert.True(t, app.exists(optInventory(app)))

			app.setManifests(optAnchor(), hookPod("farewell", controlplane.PodSucceed, hookIn(phase)))
			assert.Equal(t, []string{phase + " farewell Succeeded"}, hookOutcomes(app.sync(sync.Request{Delete: true}).State))
			assert.False(t, app.exists(app.key("ConfigMap", "anchor")))
			assert.False(t, app.exists(optInventory(app)))
		})
	}
}

func TestDeletingStartsNoHookBeforeItIsConfirmed(t *testing.T) {
	t.Parallel()
	app := newApp(t, optConfigMap("top", "", optWave(1)), optConfigMap("data", ""))
	app.sync(sync.Request{})
	// The option is in the source only, and was never synced.
	app.setManifests(optConfigMap("top", "", optWave(1)), optConfigMap("data", "", optSync("Delete=confirm")),
		optConfigMap("farewell", "", hookIn("PreDelete")))
	app.forget()

	_, err := app.trySync(sync.Request{Delete: true})

	require.ErrorIs(t, err, sync.ErrNeedsConfirmation)
	assert.Empty(t, app.recorder.Writes())
}

func TestDeletingCanBeTerminatedBetweenWaves(t *testing.T) {
	t.Parallel()
	app := newApp(t, optAnchor(), optConfigMap("top", "", optWave(1)))
	app.sync(sync.Request{})
	top := app.key("ConfigMap", "top")
	app.edit(top, `{"metadata": {"finalizers": ["example.com/hold"]}}`)
	state := app.stepUntilWaiting(app.start(sync.Request{Delete: true}), sync.WaitForDeletion, top)

	state = app.stepUntil(app.syncContext().Terminate(state), sync.State.Done)

	require.ErrorIs(t, state.Err(), sync.ErrTerminated)
	assert.True(t, optIntact(app, app.key("ConfigMap", "anchor")))
	app.edit(top, `{"metadata": {"finalizers": null}}`)
	app.sync(sync.Request{Delete: true})
	assert.False(t, app.exists(app.key("ConfigMap", "anchor")))
}

func TestDeletingRemovesAHookThatAnAbandonedSyncLeftRunning(t *testing.T) {
	t.Parallel()
	app := newApp(t, optAnchor(), hookJob("migrate", hookRuns, hookIn("PostSync")))
	hookAwait(app, app.start(sync.Request{}), "migrate")

	app.sync(sync.Request{Delete: true})

	assert.False(t, app.exists(app.key("batch/Job", "migrate")))
}

func TestDeletingKeepsWhatTheHooksAfterItNeed(t *testing.T) {
	t.Parallel()
	// The account is a hook of both operations, so the deletion finds it as a leftover and has to make it again.
	account := optObject("v1", "ServiceAccount", "runner", "", hookIn("PreSync,PreDelete,PostDelete"), optWave(-1))
	job := strings.Replace(hookJob("farewell", controlplane.PodSucceed, hookIn("PreDelete,PostDelete")),
		"restartPolicy", "serviceAccountName: runner, restartPolicy", 1)
	app := newApp(t, optAnchor(), account, job)
	app.sync(sync.Request{})

	state := app.sync(sync.Request{Delete: true}).State

	assert.Equal(t, []string{
		"PreDelete runner Succeeded", "PreDelete farewell Succeeded", "PostDelete runner Succeeded", "PostDelete farewell Succeeded",
	}, hookOutcomes(state))
	hookAssertReleased(t, state)
}

func TestDeletingTakesACRDThatAsksForItAfterItsObjects(t *testing.T) {
	t.Parallel()
	widgets := newOptWidgets(t)
	app := newApp(t, widgets.crd("Namespaced", "", optSync("Delete=true")), widgets.object("gear", "size: 1"))
	app.setOptions("PrunePropagationPolicy=background")
	app.sync(sync.Request{})
	trace := optTrace(app)

	app.sync(sync.Request{Delete: true})

	assert.Equal(t, []string{"delete gear", "delete " + widgets.key.Name}, trace())
	assert.False(t, app.exists(widgets.key))
	assert.False(t, app.exists(optInventory(app)))
	app.sync(sync.Request{Delete: true})
}

func TestDeletingAnApplicationThatWasNeverSyncedDoesNothing(t *testing.T) {
	t.Parallel()
	app := newApp(t, optAnchor(), optConfigMap("farewell", "", hookIn("PreDelete,PostDelete")))
	app.kubectl(optAnchor(), "apply", "-f", "-")

	app.sync(sync.Request{Delete: true})

	assert.Empty(t, app.recorder.Writes())
}

func TestDeletingLeavesTheNamespaceOfAKeptHook(t *testing.T) {
	t.Parallel()
	for _, phase := range []string{"PreSync", "PreDelete"} {
		t.Run(phase, func(t *testing.T) {
			t.Parallel()
			namespace := plane.NamespaceName(t)
			app := newAppIn(t, namespace, optNamespace(namespace), optAnchor(), optConfigMap("backup", "", hookIn(phase), optSync("Delete=false")))
			app.sync(sync.Request{})

			app.sync(sync.Request{Delete: true})

			assert.True(t, optIntact(app, app.key("ConfigMap", "backup")))
			assert.True(t, optIntact(app, objectKey("Namespace", "", namespace)))
		})
	}
}
