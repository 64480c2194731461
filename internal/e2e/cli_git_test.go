package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
)

// cliLoop is the verb run in a process of its own.
type cliLoop struct {
	*cliProcess
	logFile string
}

type cliLogLine struct {
	Type, Revision, Address string
	Application, Sync       string
	Decision                struct{ Code string }
}

func (a *cliApp) startLoop(variables []string, flags ...string) *cliLoop {
	loop := &cliLoop{a.command("run", flags...), filepath.Join(a.t.TempDir(), "log")}
	log, err := os.Create(loop.logFile)
	require.NoError(a.t, err)
	defer log.Close()
	loop.Stdout, loop.Env = log, append(loop.Env, variables...)
	require.NoError(a.t, loop.Start())
	return loop
}

// await returns the first line of the log that matches.
func (l *cliLoop) await(matches func(cliLogLine) bool) (found cliLogLine) {
	l.t.Helper()
	require.EventuallyWithT(l.t, func(c *assert.CollectT) {
		log, err := os.ReadFile(l.logFile)
		require.NoError(c, err)
		for row := range strings.Lines(string(log)) {
			var line cliLogLine
			if json.Unmarshal([]byte(row), &line) == nil && matches(line) {
				found = line
				return
			}
		}
		c.Errorf("no such line in:\n%s", log)
	}, 2*time.Minute, 50*time.Millisecond)
	return found
}

func (l *cliLoop) awaitDecision(code, revision string) {
	l.t.Helper()
	l.await(func(line cliLogLine) bool { return line.Decision.Code == code && line.Revision == revision })
}

func (l *cliLoop) stop() {
	require.NoError(l.t, l.Process.Signal(syscall.SIGTERM))
	require.NoError(l.t, l.Wait(), l.stderr.String())
}

func (a *cliApp) setting() string {
	return a.kubectl("get", "configmap", "settings", "-o", "jsonpath={.data.value}")
}

// cliPush sends what GitLab does, and returns the status.
func cliPush(t *testing.T, address, token, repoURL string) int {
	body := fmt.Sprintf(`{"object_kind": "push", "ref": "refs/heads/main", "project": {"git_http_url": %q, "default_branch": "main"}}`, repoURL)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address, strings.NewReader(body))
	require.NoError(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "X-Gitlab-Event": {"Push Hook"}, "X-Gitlab-Token": {token}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func cliRollbackUnderALoop(t *testing.T, app *cliApp) {
	repo := gittest.New(t)
	commit := func(value string) string {
		return repo.Commit(map[string]string{"deploy/app.yaml": cliConfigMap("settings", value)})
	}
	app.dir = "deploy"
	first := commit("red")
	assert.Equal(t, first, app.expect(0, "sync", "--repo", repo.URL()).State.Revision)

	loop := app.startLoop([]string{"SYNCLINE_WEBHOOK_SECRET=hunter2"}, "--repo", repo.URL(), "--self-heal", "--interval", "1h", "--webhook-listen", "127.0.0.1:0")
	address := loop.await(func(line cliLogLine) bool { return line.Type == "Listening" }).Address
	loop.awaitDecision("Synced", first)
	second := commit("blue")
	assert.Equal(t, http.StatusUnauthorized, cliPush(t, address, "wrong", repo.URL()))
	require.Equal(t, http.StatusAccepted, cliPush(t, address, "hunter2", repo.URL()))
	loop.awaitDecision("Synced", second)
	assert.Equal(t, "blue", app.setting())

	assert.Equal(t, first, app.expect(0, "rollback 1").State.Revision)
	loop.awaitDecision("RolledBack", second)
	assert.Equal(t, "red", app.setting())

	third := commit("green")
	require.Equal(t, http.StatusAccepted, cliPush(t, address, "hunter2", repo.URL()))
	loop.awaitDecision("Synced", third)
	app.kubectl("patch", "configmap", "settings", "-p", `{"data": {"value": "grey"}}`)
	require.Eventually(t, func() bool {
		live, err := readObject(t.Context(), objectKey("ConfigMap", app.namespace, "settings"))
		return err == nil && live.Object["data"].(map[string]any)["value"] == "green"
	}, 2*time.Minute, 100*time.Millisecond)
	loop.stop()
	assert.Equal(t, []cliEntry{
		{ID: 1, Revision: first}, {ID: 2, Revision: second, Automated: true},
		{ID: 3, Revision: first, RollbackTo: 1}, {ID: 4, Revision: third, Automated: true},
	}, app.expect(0, "history").Entries)
}

func cliKustomization(t *testing.T, app *cliApp) {
	repo := gittest.New(t)
	repo.Commit(map[string]string{
		"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": cliDeployment("web:1"),
		"prod/kustomization.yaml": "resources: [../base]",
	})
	app.dir = filepath.Join(repo.Dir(), "prod")
	app.expect(0, "sync", "--image", "web:2")
	assert.Equal(t, "web:2", app.kubectl("get", "deployment", "web", "-o", "jsonpath={..containers[0].image}"))
	app.dir = "prod"
	app.expect(0, "diff", "--image", "web:2", "--repo", repo.URL())
}

func cliChart(t *testing.T, app *cliApp) {
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH")
	}
	repo := gittest.New(t)
	repo.Commit(map[string]string{
		"chart/Chart.yaml":       "{apiVersion: v2, name: shop, version: 1.0.0}",
		"chart/templates/a.yaml": cliConfigMap("settings", `"{{ .Values.colour }} {{ .Release.Name }} {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}" `),
	})
	app.dir = filepath.Join(repo.Dir(), "chart")
	app.expect(0, "sync", "--set", "colour=red")
	assert.Equal(t, "red shop true", app.setting())

	app.dir = "chart"
	fromGit := []string{"--repo", repo.URL(), "--set"}
	app.expect(0, "sync", slices.Concat(fromGit, []string{"colour=ochre"})...)
	app.expect(0, "sync", slices.Concat(fromGit, []string{"colour=teal"})...)
	assert.NotContains(t, app.kubectl("get", "configmaps", "-o", "yaml"), "ochre")
	app.expect(2, "rollback 1")
	app.expect(0, "rollback 2")
	assert.Equal(t, "ochre shop true", app.setting())
}
