package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync"
)

func TestHookDeletePoliciesFollowTheWholeOperation(t *testing.T) {
	t.Parallel()
	tests := map[controlplane.PodMode][]string{
		controlplane.PodSucceed: {"default", "before", "failed"},
		controlplane.PodFail:    {"default", "before", "succeeded"},
	}
	for ending, want := range tests {
		t.Run(string(ending), func(t *testing.T) {
			t.Parallel()
			all := []string{"default", "before", "failed", "succeeded", "both"}
			app := newApp(t, hookJob("last", hookRuns, hookIn("PostSync"), hookPolicy("HookSucceeded,HookFailed")),
				optConfigMap("default", "", hookIn("PreSync")),
				optConfigMap("before", "", hookIn("PreSync"), hookPolicy("BeforeHookCreation")),
				optConfigMap("failed", "", hookIn("PreSync"), hookPolicy("HookFailed")),
				optConfigMap("succeeded", "", hookIn("PreSync"), hookPolicy("HookSucceeded")),
				optConfigMap("both", "", hookIn("PreSync"), hookPolicy("HookSucceeded,HookFailed")))
			remaining := func() []string {
				return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !optIntact(app, app.key("ConfigMap", name)) })
			}

			state := hookAwait(app, app.start(sync.Request{}), "last")
			assert.Equal(t, all, remaining())
			hookEnd(app, "last", ending)
			state = app.stepUntil(state, sync.State.Done)

			assert.Equal(t, want, remaining())
			hookAssertReleased(t, state)
			optAwaitGone(t, app.key("batch/Job", "last"))
		})
	}
}

func TestHookRunsAgainOnlyIfItsObjectIsDeleted(t *testing.T) {
	t.Parallel()
	for policy, reruns := range map[string]bool{"BeforeHookCreation": true, "HookSucceeded": true, "HookFailed": false} {
		for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true"} {
			t.Run(policy+" "+option, func(t *testing.T) {
				t.Parallel()
				app := newApp(t, hookJob("migrate", controlplane.PodSucceed, hookIn("PreSync"), hookPolicy(policy)))
				app.setOptions(option)

				first, second := app.sync(sync.Request{}).State, app.sync(sync.Request{}).State

				require.Equal(t, []string{"PreSync migrate Succeeded"}, hookOutcomes(second))
				assert.Equal(t, reruns, first.Hooks[0].UID != second.Hooks[0].UID)
				hookAssertReleased(t, second)
			})
		}
	}
}

func TestHookHelpersOutliveTheJobThatNeedsThem(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, policy string
		sibling      controlplane.PodMode
	}{
		{"on success", "HookSucceeded", controlplane.PodSucceed},
		{"when a sibling fails first", "HookFailed", controlplane.PodFail},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			pre, policy := hookIn("PreSync"), hookPolicy(tt.policy)
			app := newApp(t, optObject("v1", "ServiceAccount", "runner", "", pre, policy), optObject("v1", "Secret", "login", "", pre, policy, optWave(-1)),
				strings.Replace(hookJob("migrate", hookRuns, pre, policy), "restartPolicy", "serviceAccountName: runner, restartPolicy", 1),
				hookPod("sibling", tt.sibling, pre, policy))
			account, login := app.key("ServiceAccount", "runner"), app.key("Secret", "login")

			state := app.stepUntil(app.start(sync.Request{}), func(state sync.State) bool {
				return slices.ContainsFunc(state.Hooks, func(run sync.HookRun) bool { return run.Object.Name == "sibling" && run.Released })
			})
			state = app.step(hookAwait(app, state, "migrate"))
			assert.True(t, optIntact(app, account))
			assert.True(t, optIntact(app, login))

			hookEnd(app, "migrate", controlplane.PodSucceed)
			assert.Contains(t, hookOutcomes(app.stepUntil(state, sync.State.Done)), "PreSync migrate Succeeded")
			optAwaitGone(t, account, login, app.key("batch/Job", "migrate"))
		})
	}
}

func TestHookDeletedForCreationComesBackAfterASiblingFails(t *testing.T) {
	t.Parallel()
	siblings := map[string]string{
		"fails":      hookPod("sibling", controlplane.PodFail, hookIn("PreSync")),
		"is refused": optRefused("sibling", hookIn("PreSync")),
	}
	for name, sibling := range siblings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			migrate := hookJob("migrate", controlplane.PodSucceed, hookIn("PreSync"))
			app := newApp(t, migrate)
			first := app.sync(sync.Request{}).State
			key := app.key("batch/Job", "migrate")
			app.edit(key, `{"metadata": {"finalizers": ["example.com/hold"]}}`)
			app.setManifests(migrate, sibling)

			failed, err := app.trySync(sync.Request{})
			require.Error(t, err)
			require.Equal(t, sync.Failed, failed.State.Phase)
			hookAssertReleased(t, failed.State)

			app.setManifests(migrate)
			state := app.stepUntilWaiting(app.start(sync.Request{}), sync.WaitForDeletion, key)
			app.edit(key, `{"metadata": {"finalizers": null}}`)
			state = app.stepUntil(state, sync.State.Done)
			require.Equal(t, []string{"PreSync migrate Succeeded"}, hookOutcomes(state))
			assert.NotEqual(t, first.Hooks[0].UID, state.Hooks[0].UID)
		})
	}
}

func TestHookLeftByAnAbandonedOperationIsReplaced(t *testing.T) {
	t.Parallel()
	app := newApp(t, hookJob("migrate", hookRuns, hookIn("PreSync")))
	abandoned := hookAwait(app, app.start(sync.Request{}), "migrate")
	app.setManifests(hookJob("migrate", controlplane.PodSucceed, hookIn("PreSync")))

	state := app.sync(sync.Request{}).State

	assert.NotEqual(t, abandoned.Hooks[0].UID, state.Hooks[0].UID)
}

func TestHookDoesNotDeleteAStrangerOfItsName(t *testing.T) {
	t.Parallel()
	app := newApp(t, optConfigMap("settings", "a: hook", hookIn("PreSync")))
	app.kubectl(optConfigMap("settings", "a: theirs"), "create", "-f", "-")

	_, err := app.trySync(sync.Request{})

	require.ErrorIs(t, err, sync.ErrNotOwned)
	assert.Empty(t, app.recorder.Writes())
}

func TestHookOrJobWithForceAndReplaceRunsOncePerSync(t *testing.T) {
	t.Parallel()
	for name, annotation := range map[string]string{"ordinary": "", "hook": hookIn("Sync"), "hook that stays": hookIn("Sync") + ", " + hookPolicy("HookFailed")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app := newApp(t, hookJob("job", controlplane.PodSucceed, optSync("Force=true,Replace=true"), annotation))
			app.sync(sync.Request{Wait: true})
			app.forget()
			trace := optTrace(app)

			app.sync(sync.Request{DryRun: true})
			assert.Empty(t, app.recorder.Writes())

			started := app.start(sync.Request{Wait: true})
			app.step(started) // its State is lost
			require.NoError(t, app.stepUntil(started, sync.State.Done).Err())
			assert.Equal(t, []string{"delete job", "create job"}, trace())
		})
	}
}

func TestHooksThatRunAreDeletedByTerminate(t *testing.T) {
	t.Parallel()
	app := newApp(t, optAnchor(), optConfigMap("done", "", hookIn("PreSync")), hookJob("running", hookRuns, hookIn("Sync")),
		optConfigMap("later", "", optWave(1)), optConfigMap("on-failure", "", hookIn("SyncFail")))
	state := hookAwait(app, app.start(sync.Request{}), "running")
	trace := optTrace(app)
	app.setManifests("a source: [that is broken")

	result, err := app.syncContext().Resume(app.context(), app.syncContext().Terminate(state))

	require.ErrorIs(t, err, sync.ErrTerminated)
	assert.Equal(t, sync.Failed, result.State.Phase)
	assert.Equal(t, []string{"PreSync done Succeeded", "Sync running Terminated"}, hookOutcomes(result.State))
	assert.Equal(t, []string{"delete running"}, trace())
	optAwaitGone(t, app.key("batch/Job", "running"))
}

func TestHookFoundFinishedByTerminateKeepsItsOutcome(t *testing.T) {
	t.Parallel()
	app := newApp(t, optAnchor(), hookJob("migrate", hookRuns, hookIn("PreSync")))
	state := hookAwait(app, app.start(sync.Request{}), "migrate")
	hookEnd(app, "migrate", controlplane.PodSucceed)
	app.kubectl("", "wait", "--for=condition=Complete", "--timeout=2m", "job/migrate")

	state = app.stepUntil(app.syncContext().Terminate(state), sync.State.Done)

	require.ErrorIs(t, state.Err(), sync.ErrTerminated)
	assert.Equal(t, []string{"PreSync migrate Succeeded"}, hookOutcomes(state))
	assert.True(t, optIntact(app, app.key("batch/Job", "migrate")))
	assert.False(t, app.exists(app.key("ConfigMap", "anchor")))
	hookAssertReleased(t, state)
}

func TestHookCanBecomeAnOrdinaryObjectAndBack(t *testing.T) {
	t.Parallel()
	for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true"} {
		t.Run(option, func(t *testing.T) {
			t.Parallel()
			hook := optConfigMap("settings", "a: one", hookIn("PreSync"))
			app := newApp(t, optAnchor(), hook)
			app.setOptions(option)
			app.sync(sync.Request{})
			key := app.key("ConfigMap", "settings")

			app.setManifests(optAnchor(), optConfigMap("settings", "a: one"))
			app.sync(sync.Request{Prune: true})
			assert.NotContains(t, app.live(key).GetAnnotations(), hooks.HookAnnotation)
			app.requireSettled()

			app.setManifests(optAnchor(), hook)
			assert.Equal(t, []string{"PreSync settings Succeeded"}, hookOutcomes(app.sync(sync.Request{Prune: true}).State))
			assert.True(t, optIntact(app, key))
		})
	}
}

func TestHookDoesNotDeleteAProtectedObjectThatBecomesOne(t *testing.T) {
	t.Parallel()
	app := newApp(t, optConfigMap("settings", "a: one"))
	app.sync(sync.Request{})
	key := app.key("ConfigMap", "settings")
	app.edit(key, fmt.Sprintf(`{"metadata": {"annotations": {%q: "KeepForever=true"}}}`, options.SyncAnnotation))
	app.setManifests(optConfigMap("settings", "a: two", hookIn("PreSync")))
	trace := optTrace(app)

	_, err := app.trySync(sync.Request{})

	assert.Empty(t, trace())
	assert.ErrorContains(t, err, "settings")
}
