package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

func TestHookOutcomeSurvivesAZeroTimeToLive(t *testing.T) {
	t.Parallel()
	for ending, want := range map[controlplane.PodMode]sync.HookOutcome{controlplane.PodSucceed: sync.HookSucceeded, controlplane.PodFail: sync.HookFailed} {
		t.Run(string(ending), func(t *testing.T) {
			t.Parallel()
			app := newApp(t, optAnchor(), hookJob("migrate", hookRuns, hookIn("PreSync"))+"\n  ttlSecondsAfterFinished: 0")
			key := app.key("batch/Job", "migrate")
			state := hookAwait(app, app.start(sync.Request{}), "migrate")
			hookEnd(app, "migrate", ending)
			controlplane.Eventually(t, func(context.Context) error {
				if optIntact(app, key) {
					return errors.New("the Job's time to live has not run out")
				}
				return nil
			})

			state = app.stepUntil(state, sync.State.Done)

			assert.Equal(t, want, state.Hooks[0].Outcome)
			assert.Equal(t, want == sync.HookSucceeded, state.Phase == sync.Succeeded, state.Message)
			optAwaitGone(t, key)
		})
	}
}

func TestHookWhoseOutcomeIsUnknowableFails(t *testing.T) {
	t.Parallel()
	const strip = `{"metadata": {"finalizers": null}}`
	remove := func(app *testApp) { app.kubectl("", "delete", "job/migrate", "--wait=false") }
	tests := map[string]func(*testApp, cluster.Key){
		"deleted while it runs": func(app *testApp, _ cluster.Key) { remove(app) },
		"gone": func(app *testApp, key cluster.Key) {
			app.edit(key, strip)
			remove(app)
		},
		"replaced by a Job that succeeds": func(app *testApp, key cluster.Key) {
			app.edit(key, strip)
			remove(app)
			app.kubectl(hookJob("migrate", controlplane.PodSucceed), "create", "-f", "-")
		},
	}
	for name, interfere := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app := newApp(t, optAnchor(), hookJob("migrate", hookRuns, hookIn("PreSync")))
			state := hookAwait(app, app.start(sync.Request{}), "migrate")
			interfere(app, app.key("batch/Job", "migrate"))

			state = app.stepUntil(state, sync.State.Done)

			require.ErrorIs(t, state.Err(), sync.ErrVanished)
			assert.False(t, app.exists(app.key("ConfigMap", "anchor")))
			hookAssertReleased(t, state)
		})
	}
}

// hookRefuseRelease has the server refuse to take the engine's finalizer off the Job "migrate", which must have it.
// The returned function ends that.
func hookRefuseRelease(app *testApp, reason metav1.StatusReason) (allow func()) {
	const group = "admissionregistration.k8s.io"
	policy := optObject(group+"/v1", "ValidatingAdmissionPolicy", app.namespace, fmt.Sprintf(`spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}
    resourceRules: [{apiGroups: [batch], apiVersions: [v1], operations: [UPDATE], resources: [jobs]}]
  validations: [{expression: "has(object.metadata.finalizers)", message: jobs are immutable here, reason: %s}]`, app.namespace, reason))
	binding := optObject(group+"/v1", "ValidatingAdmissionPolicyBinding", app.namespace,
		"spec: {validationActions: [Deny], policyName: "+app.namespace+"}")
	optRemoveAtEnd(app.t, objectKey(group+"/ValidatingAdmissionPolicy", "", app.namespace))
	optRemoveAtEnd(app.t, objectKey(group+"/ValidatingAdmissionPolicyBinding", "", app.namespace))
	await := func(refused bool) {
		controlplane.Eventually(app.t, func(ctx context.Context) error {
			_, err := plane.Clientset().BatchV1().Jobs(app.namespace).Patch(ctx, "migrate", types.MergePatchType,
				[]byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
			if refused != (err != nil) {
				return errors.Join(errors.New("the change of policy is not in force"), err)
			}
			return nil
		})
	}
	app.kubectl(policy+"\n---\n"+binding, "create", "-f", "-")
	await(true)
	return func() {
		app.kubectl(binding, "delete", "-f", "-")
		await(false)
	}
}

func TestHookWhoseFinalizerCannotBeRemovedFailsWithTheCause(t *testing.T) {
	t.Parallel()
	for _, reason := range []metav1.StatusReason{metav1.StatusReasonInvalid, metav1.StatusReasonForbidden} {
		t.Run(string(reason), func(t *testing.T) {
			t.Parallel()
			app := newApp(t, optAnchor(), hookJob("migrate", hookRuns, hookIn("PreSync"), hookPolicy("BeforeHookCreation,HookSucceeded")))
			state := hookAwait(app, app.start(sync.Request{}), "migrate")
			allow := hookRefuseRelease(app, reason)
			hookEnd(app, "migrate", controlplane.PodSucceed)

			result, err := app.syncContext().Resume(app.context(), state)
			require.ErrorContains(t, err, "jobs are immutable here")
			assert.ErrorContains(t, err, hooks.Finalizer)
			assert.Equal(t, sync.Failed, result.State.Phase)

			for _, request := range []sync.Request{{}, {Delete: true}} {
				result, err = app.trySync(request)
				require.ErrorContains(t, err, "jobs are immutable here", "the leftover is in the way of %+v", request)
				assert.Equal(t, sync.Failed, result.State.Phase)
			}

			allow()
			app.sync(sync.Request{})
		})
	}
}

func TestHookWhoseReleaseKeepsFailingTimesOutWithTheCause(t *testing.T) {
	t.Parallel()
	app := newApp(t, optAnchor(), optConfigMap("hook", "", hookIn("PreSync")))
	clock := hookControlClock(app)
	state := app.stepUntil(app.start(sync.Request{Timeout: time.Hour}), func(state sync.State) bool {
		return slices.Contains(hookOutcomes(state), "PreSync hook Succeeded")
	})
	app.intercept(func(call clusterCall) error {
		if call.verb == "patch" && call.key.Name == "hook" {
			return apierrors.NewInternalError(errors.New("the webhook is down"))
		}
		return nil
	})
	result, err := app.tryStep(state)
	require.ErrorIs(t, err, sync.ErrUnavailable)

	clock.Step(time.Hour)
	state = app.stepUntil(result.State, sync.State.Done)

	assert.ErrorContains(t, state.Err(), "the webhook is down")
}

// hookControlClock gives the engine a clock that only the test moves, so the operation must be run by steps.
func hookControlClock(app *testApp) *clocktesting.FakeClock {
	clock := clocktesting.NewFakeClock(time.Now())
	app.config.Clock = clock
	return clock
}

func TestHookThatNeverEndsTimesOutWithTheCause(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, cause string
		mode        controlplane.PodMode
		request     sync.Request
		want        []string
	}{
		// With a mode that it does not know, the stand-in leaves the container waiting, as an image that cannot be pulled would.
		{"operation", "UnknownPodMode", "unpullable", sync.Request{Timeout: time.Hour}, []string{"PreSync migrate Abandoned"}},
		{"wave", "CrashLoopBackOff", controlplane.PodCrash, sync.Request{WaveTimeout: time.Hour}, []string{"PreSync migrate Abandoned", "SyncFail alert Succeeded"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			job := hookJob("migrate", tt.mode, hookIn("PreSync"))
			app := newApp(t, optAnchor(), job, optConfigMap("alert", "", hookIn("SyncFail")))
			clock := hookControlClock(app)
			state := app.stepUntil(app.start(tt.request), func(state sync.State) bool {
				return strings.Contains(fmt.Sprint(state.Waiting), tt.cause)
			})

			clock.Step(time.Hour)
			state = app.stepUntil(state, sync.State.Done)

			require.ErrorIs(t, state.Err(), sync.ErrTimedOut)
			assert.Contains(t, state.Message, tt.cause)
			assert.Equal(t, app.key("batch/Job", "migrate"), state.Failures[0].Object)
			assert.Equal(t, tt.want, hookOutcomes(state))
			hookAssertReleased(t, state)
		})
	}
}

func TestHookBehindAStuckPredecessorTimesOutWithTheCause(t *testing.T) {
	t.Parallel()
	app := newApp(t, optConfigMap("hook", "", hookIn("PreSync")))
	app.sync(sync.Request{})
	key := app.key("ConfigMap", "hook")
	app.edit(key, `{"metadata": {"finalizers": ["example.com/hold"]}}`)
	defer app.edit(key, `{"metadata": {"finalizers": null}}`)
	clock := hookControlClock(app)
	state := app.stepUntilWaiting(app.start(sync.Request{WaveTimeout: time.Hour}), sync.WaitForDeletion, key)

	clock.Step(time.Hour)
	state = app.stepUntil(state, sync.State.Done)

	require.ErrorIs(t, state.Err(), sync.ErrTimedOut)
	assert.Contains(t, state.Message, "example.com/hold")
}
