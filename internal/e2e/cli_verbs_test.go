package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// TestCLI has subtests so that they can share one build.
func TestCLI(t *testing.T) {
	t.Parallel()
	binary := cliBuild(t)
	for name, test := range map[string]func(*testing.T, *cliApp){
		"drift is shown and repaired":             cliDrift,
		"pruning and deleting ask first":          cliPruneAndDelete,
		"waiting times out and then succeeds":     cliWait,
		"a signal terminates or pauses":           cliSignals,
		"an unusable cluster exits with two":      cliNoCluster,
		"a killed sync resumes to the same state": cliCrashes,
		"replicas are shared with a scheduler":    cliScheduler,
		"a CEL rule holds the next wave":          cliHealthRules,
		"dumps by kubectl sync as manifests":      cliDumpsAsManifests,
		"an Application is refused, then adopted": cliTakeOver,
		"a running loop leaves a rollback alone":  cliRollbackUnderALoop,
		"a kustomization syncs with its base":     cliKustomization,
		"a chart is rolled back to its values":    cliChart,
		"a new dependency is synced and undone":   cliFloatingDependencies,
		"a resumed sync keeps its dependencies":   cliResumeWithDependencies,
		"a forbidden dependency is left alone":    cliForbiddenDependency,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, cliNewApp(t, binary))
		})
	}
}

func cliDrift(t *testing.T, app *cliApp) {
	app.desire(cliConfigMap("settings", "red"), cliDeployment("web:1"))
	assert.Equal(t, "Missing", app.expect(1, "status").Health)
	assert.Equal(t, 2, app.expect(0, "sync", "--dry-run").State.Counts.Created)
	app.expect(1, "plan")
	assert.Equal(t, sync.Counts{Created: 2}, app.expect(0, "sync", "--wait").State.Counts)
	for _, verb := range []string{"plan", "diff", "status", "wait"} {
		assert.Empty(t, app.expect(0, verb).Errors)
	}

	app.kubectl("scale", "deployment", "web", "--replicas=2")
	drift := app.expect(1, "diff", "--resource", "deployment/web")
	assert.Equal(t, "OutOfSync", drift.Sync)
	require.Len(t, drift.Objects, 1)
	assert.Equal(t, []struct{ Path string }{{"/spec/replicas"}}, drift.Objects[0].Diff.Changes)
	assert.Contains(t, drift.Objects[0].Diff.Unified, "-  replicas: 2\n+  replicas: 1\n")

	assert.Equal(t, sync.Counts{Updated: 1, Unchanged: 1}, app.expect(0, "sync").State.Counts)
	app.expect(0, "diff")
}

func cliPruneAndDelete(t *testing.T, app *cliApp) {
	app.desire(cliConfigMap("settings", "red"), cliConfigMap("old", "red", "sync-options: Prune=confirm"))
	app.expect(0, "sync")
	app.desire()
	assert.Equal(t, []sync.Code{sync.ErrEmpty}, app.expect(1, "sync", "--prune").codes())

	app.desire(cliConfigMap("settings", "red"), cliHook("migrate", "hook: PreSync"))
	assert.Equal(t, []cliKept{{cluster.Key{Kind: "ConfigMap", Namespace: app.namespace, Name: "old"}, true}}, app.expect(1, "plan").Kept)
	assert.Equal(t, []sync.Code{sync.ErrNeedsConfirmation}, app.expect(1, "sync", "--prune", "--state", app.stateFile).codes())
	assert.Empty(t, app.kubectl("get", "job", "migrate", "-o", "jsonpath={.metadata.finalizers}"))
	confirmed := app.expect(0, "sync", "--prune", "--confirm", "--state", app.stateFile)
	assert.True(t, confirmed.Resumed)
	assert.Equal(t, 1, confirmed.State.Counts.Deleted)
	app.expect(0, "plan")

	app.expect(0, "delete")
	controlplane.Eventually(t, func(context.Context) error { // The garbage collector takes the history.
		if left := app.kubectl("get", "configmaps,jobs", "-o", "name"); left != "configmap/kube-root-ca.crt\n" {
			return errors.New("the namespace still holds " + left)
		}
		return nil
	})
}

func cliWait(t *testing.T, app *cliApp) {
	plane.SetPods(t, app.namespace, "", controlplane.PodUnready)
	app.desire(cliDeployment("web:1"))
	app.expect(0, "sync")
	assert.Equal(t, "Progressing", app.expect(0, "status").Health)
	assert.Contains(t, app.expect(1, "wait", "--timeout", "4s").codes(), sync.ErrTimedOut)

	waiting := app.start("wait")
	plane.SetPods(t, app.namespace, "", controlplane.PodReady)
	assert.Equal(t, "Healthy", waiting.expect(0).Health)
}

func cliSignals(t *testing.T, app *cliApp) {
	plane.SetPods(t, app.namespace, "", controlplane.PodUnready)
	app.desire(cliHook("migrate", "hook: PreSync"), cliConfigMap("settings", "red"))
	hookExists := func(want bool) {
		controlplane.Eventually(t, func(ctx context.Context) error {
			jobs, err := plane.Clientset().BatchV1().Jobs(app.namespace).List(ctx, metav1.ListOptions{})
			if err == nil && want != (len(jobs.Items) > 0) {
				err = errors.New("the hook has not come or gone yet")
			}
			return err
		})
	}

	running := app.start("sync")
	hookExists(true)
	require.NoError(t, running.Process.Signal(syscall.SIGINT))
	assert.Equal(t, []sync.Code{sync.ErrTerminated}, running.expect(1).codes())
	hookExists(false)

	running = app.start("sync", "--state", app.stateFile)
	hookExists(true)
	require.NoError(t, running.Process.Signal(syscall.SIGTERM))
	assert.Equal(t, sync.Running, running.expect(1).State.Phase)
	assert.Equal(t, sync.Running, app.storedState().Phase)
	assert.Equal(t, sync.Failed, app.expect(0, "terminate", "--state", app.stateFile).State.Phase)
	hookExists(false)
}

func (a *cliApp) storedState() (state sync.State) {
	data, err := os.ReadFile(a.stateFile)
	require.NoError(a.t, err)
	require.NoError(a.t, json.Unmarshal(data, &state))
	return state
}

func cliNoCluster(t *testing.T, app *cliApp) {
	app.desire(cliConfigMap("settings", "red"))
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer gateway.Close()
	for _, change := range []func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo){
		func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
			*c = clientcmdapi.Cluster{Server: gateway.URL}
		},
		func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
			*user = clientcmdapi.AuthInfo{Token: "expired"}
		},
	} {
		doc := app.expect(2, "sync", "--kubeconfig", cliKubeconfig(t, change))
		require.Len(t, doc.Errors, 1)
		assert.EqualValues(t, "cluster", doc.Errors[0].Layer)
	}

	readOnly := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "list"}}
	app.kubeconfig = plane.ServiceAccount(t, app.namespace, readOnly).Kubeconfig()
	assert.Contains(t, app.expect(1, "sync").codes(), sync.ErrRefused)
}
