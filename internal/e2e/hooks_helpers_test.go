package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
)

// hookRuns is the mode of a hook's pod that runs until the test ends it with hookEnd.
const hookRuns = controlplane.PodReady

func hookIn(phases string) string { return fmt.Sprintf("%s: %q", hooks.HookAnnotation, phases) }

func hookPolicy(policies string) string {
	return fmt.Sprintf("%s: %q", hooks.DeletePolicyAnnotation, policies)
}

// hookJob returns a Job that is not retried. Its manifest ends in the spec, to which lines can be added.
func hookJob(name string, mode controlplane.PodMode, annotations ...string) string {
	return optObject("batch/v1", "Job", name, fmt.Sprintf(`spec:
  template:
    metadata: {annotations: {%s: %q}}
    spec: {restartPolicy: Never, containers: [{name: main, image: "shop:1"}]}
  backoffLimit: 0`, controlplane.PodModeAnnotation, mode), annotations...)
}

// hookPod returns a bare Pod, which ends sooner than a Job does.
func hookPod(name string, mode controlplane.PodMode, annotations ...string) string {
	return optObject("v1", "Pod", name, `spec: {restartPolicy: Never, containers: [{name: main, image: "shop:1"}]}`,
		append(annotations, fmt.Sprintf("%s: %q", controlplane.PodModeAnnotation, mode))...)
}

func hookEnd(app *testApp, job string, mode controlplane.PodMode) {
	plane.SetPods(app.t, app.namespace, batchv1.JobNameLabel+"="+job, mode)
}

func hookAwait(app *testApp, state sync.State, job string) sync.State {
	app.t.Helper()
	return app.stepUntilWaiting(state, sync.WaitForHook, app.key("batch/Job", job))
}

// hookOutcomes returns lines such as "PreSync migrate Succeeded", in the order in which the hooks started.
func hookOutcomes(state sync.State) (lines []string) {
	for _, run := range state.Hooks {
		lines = append(lines, fmt.Sprint(run.Phase, " ", run.Object.Name, " ", run.Outcome))
	}
	return lines
}

// hookAssertReleased checks that the engine's finalizer is on none of the hooks that an operation ran.
func hookAssertReleased(t *testing.T, state sync.State) {
	t.Helper()
	for _, run := range state.Hooks {
		if obj, err := readObject(t.Context(), run.Object); !apierrors.IsNotFound(err) {
			require.NoError(t, err)
			assert.NotContains(t, obj.GetFinalizers(), hooks.Finalizer, run.Object)
		}
	}
}
