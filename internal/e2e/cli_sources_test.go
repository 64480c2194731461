package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/sourcetest"
	"github.com/syncline-io/syncline/sync"
)

func (a *cliApp) versionOf(chart string) string {
	return a.kubectl("get", "configmap", chart, "--ignore-not-found", "-o", "jsonpath={.data.value}")
}

func cliFloatingDependencies(t *testing.T, app *cliApp) {
	w := sourcesNewWorld(t)
	w.publish("database", "1.0.0")
	w.push("queue", "1.0.0")
	repo := w.repo(sourcesChart("shop", "1.0.0", fmt.Sprintf(
		"{name: database, version: 1.x, repository: %q}, {name: queue, version: 1.x, repository: %q}", w.web.URL, w.charts())))
	app.dir = "."
	app.expect(0, "sync", "--repo", repo.URL(), "--plain-http")
	w.push("queue", "1.1.0")
	loop := app.startLoop(nil, "--repo", repo.URL(), "--plain-http", "--interval", "1s")
	await := func(code, database string) {
		t.Helper()
		loop.await(func(line cliLogLine) bool {
			return line.Decision.Code == code && strings.Contains(line.Revision, "="+database+"~")
		})
	}
	await("Synced", "1.0.0")
	w.publish("database", "1.1.0")
	await("Synced", "1.1.0")
	assert.Equal(t, "1.1.0 1.1.0", app.versionOf("database")+" "+app.versionOf("queue"))

	app.expect(0, "rollback 1", "--plain-http")
	await("RolledBack", "1.1.0")
	assert.Equal(t, "1.0.0 1.0.0", app.versionOf("database")+" "+app.versionOf("queue"))

	w.publish("database", "1.1.1")
	await("Synced", "1.1.1")
	loop.stop()
	assert.Equal(t, "1.1.1", app.versionOf("database"))
}

func cliResumeWithDependencies(t *testing.T, app *cliApp) {
	w := sourcesNewWorld(t)
	for i, name := range []string{"local", "committed"} {
		w.publish(name, "1.0.0")
		repo := w.repo(sourcesChart("around-"+name, "1.0.0", fmt.Sprintf("{name: %s, version: 1.x, repository: %q}", name, w.web.URL)))
		flags := []string{"--state", app.stateFile, "--app", name}
		if app.dir = repo.Dir(); i > 0 {
			app.dir, flags = ".", append(flags, "--repo", repo.URL())
		}
		require.True(t, app.syncUntil(cliCrashPoint{write: 1}, flags...).killed)
		require.Empty(t, app.versionOf(name))
		w.publish(name, "1.1.0")
		assert.True(t, app.expect(0, "sync", flags...).Resumed)
		assert.Equal(t, "1.0.0", app.versionOf(name))
		app.expect(0, "sync", flags...)
		assert.Equal(t, "1.1.0", app.versionOf(name))
	}
}

func cliForbiddenDependency(t *testing.T, app *cliApp) {
	w := sourcesNewWorld(t)
	other := sourcetest.New(t)
	base := w.repo(map[string]string{"kustomization.yaml": fmt.Sprintf("resources: [%q]", other.File("/a.yaml", cliConfigMap("settings", "deep")))})
	repo := w.repo(map[string]string{"kustomization.yaml": fmt.Sprintf("resources: [%q]", w.web.Git("base", base))})
	app.dir = "."
	app.expect(0, "sync", "--repo", repo.URL())
	repo.Commit(map[string]string{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": cliConfigMap("settings", "own")})
	app.expect(0, "sync", "--repo", repo.URL())
	repo.Commit(map[string]string{"kustomization.yaml": fmt.Sprintf("resources: [%q]", w.web.Git("base", base))})

	project := filepath.Join(w.home, "project.yaml")
	require.NoError(t, os.WriteFile(project, fmt.Appendf(nil, `{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: team},
  spec: {sourceRepos: [%q, "%s/*"], destinations: [{server: "*", namespace: "*"}]}}`, repo.URL(), w.web.URL), 0o600))
	other.Requests()
	for _, verb := range []string{"sync --prune --repo " + repo.URL(), "rollback 1"} {
		assert.Equal(t, []sync.Code{sync.ErrNotPermitted}, app.expect(1, verb, "--project", project).codes(), verb)
	}
	assert.Empty(t, other.Requests())
	assert.Equal(t, "own", app.setting())
}
