package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render/source"
)

func hookNames(result sync.Result) (names []string) {
	for _, run := range result.State.Hooks {
		names = append(names, run.Object.Name)
	}
	return names
}

func TestHookRunsOnlyWhenItHasChanged(t *testing.T) {
	t.Parallel()
	const when = "syncline.io/hook-when: changed"
	app := newApp(t)
	desire := func(version, password string) {
		app.setManifests(optAnchor(),
			hookPod("migrate", controlplane.PodSucceed, hookIn("PreSync"), hookPolicy("HookSucceeded"), when, "version: "+version),
			optObject("v1", "Secret", "login", "stringData: {password: "+password+"}", hookIn("PreSync"), when))
	}
	desire("a", "hunter2")
	require.Equal(t, []string{"login", "migrate"}, hookNames(app.sync(sync.Request{})))
	optAwaitGone(t, app.key("Pod", "migrate"))
	app.requireSettled()

	desire("b", "hunter2")
	require.Equal(t, []cluster.Key{app.key("Pod", "migrate")}, app.compare().ChangedHooks)
	require.Equal(t, []string{"migrate"}, hookNames(app.sync(sync.Request{})))
	desire("b", "tr0ub4dor")
	require.Equal(t, []string{"login"}, hookNames(app.sync(sync.Request{})))
}

func TestHelmHooksFollowTheRelease(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH")
	}
	chart := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	for name, text := range map[string]string{
		"Chart.yaml":              "apiVersion: v2\nname: shop\nversion: 1.0.0",
		"templates/settings.yaml": optObject("v1", "ConfigMap", "settings", "data: {upgrade: '{{ .Release.IsUpgrade }}'}"),
		"templates/install.yaml":  optObject("v1", "ConfigMap", "install", "", "helm.sh/hook: pre-install"),
		"templates/upgrade.yaml":  optObject("v1", "ConfigMap", "upgrade", "", "helm.sh/hook: post-upgrade"),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(chart, name), []byte(text), 0o600))
	}
	app := newApp(t)
	app.setOptions("HelmHooks=helm")
	var err error
	app.config.Renderer, err = source.Local(os.DirFS(chart), source.Spec{}, source.Options{App: "shop", Namespace: app.namespace})
	require.NoError(t, err)
	syncsAs := func(release string) {
		t.Helper()
		require.Equal(t, []string{release}, hookNames(app.sync(sync.Request{})))
		require.Equal(t, fmt.Sprint(release == "upgrade"), app.field(app.key("ConfigMap", "settings"), "data", "upgrade"))
	}
	syncsAs("install")
	syncsAs("upgrade")
	app.sync(sync.Request{Delete: true})
	syncsAs("install")

	app.sync(sync.Request{Delete: true})
	helm := exec.CommandContext(app.context(), "helm", "install", "shop", chart, "--namespace", app.namespace, "--kubeconfig", plane.Kubeconfig(), "--no-hooks")
	helm.Env = []string{"HOME=" + t.TempDir()}
	output, err := helm.CombinedOutput()
	require.NoError(t, err, string(output))
	syncsAs("upgrade")
}

// Each comparison is a new process's, so only the inventory and the Job's events can tell.
func TestJobThatIsGoneIsJudgedByItsEvents(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		end  func(*testApp)
		want string
	}{
		"completed": {func(app *testApp) { hookEnd(app, "seed", controlplane.PodSucceed) }, "Synced Healthy it has completed, and its time to live has removed it"},
		"failed":    {func(app *testApp) { hookEnd(app, "seed", controlplane.PodFail) }, "Synced Degraded it has failed, and its time to live has removed it"},
		"deleted":   {func(app *testApp) { app.kubectl("", "delete", "job/seed") }, "OutOfSync " + string(health.Missing) + " "},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app := newApp(t, hookJob("seed", hookRuns)+"\n  ttlSecondsAfterFinished: 0")
			key := app.key("batch/Job", "seed")
			app.sync(sync.Request{})
			app.kubectl("", "wait", "job/seed", "--for=jsonpath={.status.active}=1", "--timeout=60s")
			tt.end(app)
			optAwaitGone(t, key)
			controlplane.Eventually(t, func(context.Context) error {
				status := app.compare()
				if got := fmt.Sprintf("%s %s %s", status.Sync, status.Health, status.Objects[0].Health.Message); got != tt.want {
					return fmt.Errorf("the status is %q", got)
				}
				return nil
			})
			app.sync(sync.Request{Automated: true, Resources: []cluster.Key{key}})
			require.Equal(t, name == "deleted", app.exists(key))
		})
	}
}

func TestJobWithAZeroTimeToLivePassesItsWave(t *testing.T) {
	t.Parallel()
	app := newApp(t, hookJob("seed", controlplane.PodSucceed)+"\n  ttlSecondsAfterFinished: 0",
		optObject("v1", "ConfigMap", "after", "", `argocd.argoproj.io/sync-wave: "1"`))
	app.sync(sync.Request{})
	optAwaitGone(t, app.key("batch/Job", "seed"))
	require.True(t, app.compare().Ready())
}
