package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsv1 "k8s.io/client-go/applyconfigurations/apps/v1"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
)

// text runs a verb and returns what a person reads.
func (a *cliApp) text(code int, verb string, flags ...string) string {
	a.t.Helper()
	p := a.command(verb, append(flags, "-o", "text")...)
	err := p.Run()
	require.Equal(a.t, code, p.ProcessState.ExitCode(), "%s: %v\n%s%s", p.Args, err, &p.stdout, &p.stderr)
	return p.stdout.String()
}

func cliFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "rules.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func cliScheduler(t *testing.T, app *cliApp) {
	desire := func(replicas int) {
		app.desire(strings.Replace(cliDeployment("web:1"), "replicas: 1", fmt.Sprint("replicas: ", replicas), 1))
	}
	scaleToZero := func() {
		// Not by kubectl, which would also take over every field of a client-side apply.
		zero := appsv1.Deployment("web", app.namespace).WithSpec(appsv1.DeploymentSpec().WithReplicas(0))
		_, err := plane.Clientset().AppsV1().Deployments(app.namespace).Apply(t.Context(), zero, metav1.ApplyOptions{FieldManager: "scheduler", Force: true})
		require.NoError(t, err)
	}
	replicas := func() string { return app.kubectl("get", "deployment", "web", "-o", "jsonpath={.spec.replicas}") }
	desire(3)
	app.expect(0, "sync")
	scaleToZero()

	var shown string
	for _, verb := range []string{"plan", "diff", "status"} {
		shown = app.text(1, verb)
		assert.Regexp(t, `/spec/replicas: 0 -> 3\n +changed in the cluster; live value written by scheduler at \d{4}-`, shown)
	}
	advised := cliFile(t, regexp.MustCompile(`(?m)^# .*\n(.+\n)+`).FindString(shown))

	pointer := cliFile(t, "- {group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}")
	app.expect(0, "sync", "--ignore", pointer, "--option", "RespectIgnoreDifferences=true")
	assert.Equal(t, "0", replicas())
	assert.Contains(t, app.text(1, "plan", "--ignore", pointer), "ignored: /spec/replicas: 0 -> 3")
	app.expect(0, "sync", "--ignore", pointer)
	assert.Equal(t, "3", replicas())

	scaleToZero()
	assert.Empty(t, app.text(0, "diff", "--ignore", advised, "--include-mutation-webhook"))
	assert.Contains(t, app.text(0, "status", "--ignore", advised, "-v"), "ignored: /spec/replicas: 0 -> 3")
	app.kubectl("scale", "deployment", "web", "--replicas=1")
	assert.Contains(t, app.text(1, "status", "--ignore", advised), "edited by hand")

	scaleToZero()
	desire(5)
	assert.Contains(t, app.text(1, "diff", "--ignore", advised), "the manifest changed; live value written by scheduler")
	app.expect(0, "sync", "--ignore", advised, "--option", "RespectIgnoreDifferences=true")
	assert.Equal(t, "5", replicas())
}

func cliHealthRules(t *testing.T, app *cliApp) {
	widgets := newCoreWidgets(t, "Namespaced")
	widgets.install(t)
	rules := cliFile(t, fmt.Sprintf(`- apiVersion: %s/v1
  kind: Widget
  current: status.?cache.orValue("") == "warm"
  message: '"the cache is " + status.?cache.orValue("absent")'
`, widgets.group))
	setCache := func(state string) {
		app.kubectl("patch", "widgets."+widgets.group, "db", "--subresource=status", "--type=merge", "-p", `{"status": {"cache": "`+state+`"}}`)
	}
	app.desire(widgets.object("db", "{size: 1}") + "\n")
	app.expect(0, "sync")
	setCache("cold")

	app.desire(widgets.object("db", "{size: 1}")+"\n", cliConfigMap("next", "red", "sync-wave: '1'"))
	running := app.start("sync", "--health-rules", rules, "--settle-time", "0", "--state", app.stateFile)
	controlplane.Eventually(t, func(context.Context) error {
		stored, err := os.ReadFile(app.stateFile)
		if err == nil && !strings.Contains(string(stored), "the cache is cold") {
			err = errors.New("the rule does not hold the wave yet")
		}
		return err
	})
	assert.Empty(t, app.kubectl("get", "configmap", "next", "--ignore-not-found"))
	setCache("warm")
	assert.Equal(t, 1, running.expect(0).State.Counts.Created)

	app.desire(app.kubectl("get", "widgets."+widgets.group, "-o", "yaml"))
	assert.Equal(t, filepath.Join(app.dir, "app.yaml")+"\tHealthy\tthe cache is warm\n", app.text(0, "health", "--health-rules", rules))
}

func cliDumpsAsManifests(t *testing.T, source *cliApp) {
	source.kubectl("create", "deployment", "web", "--image=web:1")
	source.kubectl("rollout", "status", "deployment/web")
	for name, dump := range map[string]string{
		"client": source.kubectl("create", "deployment", "client", "--image=web:1", "--dry-run=client", "-o", "yaml"),
		"server": source.kubectl("create", "deployment", "server", "--image=web:1", "--dry-run=server", "-o", "json"),
		"live":   source.kubectl("get", "deployments", "-o", "yaml", "--show-managed-fields"),
	} {
		t.Run(name, func(t *testing.T) {
			app := cliNewApp(t, source.binary)
			app.desire(strings.ReplaceAll(dump, source.namespace, app.namespace))
			assert.Equal(t, sync.Counts{Created: 1}, app.expect(0, "sync", "--wait").State.Counts)
			assert.Empty(t, app.text(0, "diff"))
			assert.Equal(t, sync.Counts{Unchanged: 1}, app.expect(0, "sync").State.Counts)
		})
	}
}
