package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func (fixedDestination) contexts() (fleet.Contexts, error) {
	return fleet.Contexts{Current: "test", Servers: map[string]string{"test": "https://test.example", "east": "https://east.example"}}, nil
}

func memberApplication(url, name, destination string, wave int) string {
	return fmt.Sprintf(`---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s, annotations: {argocd.argoproj.io/sync-wave: "%d"}}
spec:
  destination: {name: %s, namespace: shop}
  source: {repoURL: %q, targetRevision: main, path: %[1]s}
  syncPolicy: {automated: {}}
`, name, wave, destination, url)
}

const clusterSet = `---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: edge, annotations: {argocd.argoproj.io/sync-wave: "1"}}
spec:
  generators: [{clusters: {selector: {matchLabels: {tier: edge}}}}]
  template:
    metadata: {name: "edge-{{name}}"}
    spec:
      destination: {server: "{{server}}", namespace: shop}
      source: {repoURL: %q, targetRevision: main, path: edge}
      syncPolicy: {automated: {}}
`

const clusterSecret = `apiVersion: v1
kind: Secret
metadata: {name: east, labels: {argocd.argoproj.io/secret-type: cluster, tier: edge}}
stringData: {name: east, server: "https://east.example"}
`

// wholeRepository has a root with the application base, and a set for the context east.
type wholeRepository struct {
	*tool
	repo  *gittest.Repo
	east  *fake.Cluster
	dir   string
	flags string
}

func newWholeRepository(t *testing.T) *wholeRepository {
	w := &wholeRepository{tool: newTool(t), repo: gittest.New(t), east: fake.New(fake.Config{Namespaces: []string{"shop"}})}
	url := w.repo.URL()
	w.repo.Commit(map[string]string{
		"root/all.yaml": memberApplication(url, "base", "in-cluster", 0) + fmt.Sprintf(clusterSet, url),
		"base/c.yaml":   configMap("base"), "edge/c.yaml": configMap("edge") + secret("hunter2"),
	})
	w.env.destination = func(_, context string) destination {
		return fixedDestination{target: choose(w.fake, w.east, context == "east")}
	}
	root := strings.Replace(memberApplication(url, "root", "in-cluster", 0), "namespace: shop", "namespace: argocd", 1)
	w.dir = writeFiles(t, map[string]string{"top/root.yaml": root, "clusters.yaml": clusterSecret})
	w.flags = " --all --application " + filepath.Join(w.dir, "top") + " --clusters " + filepath.Join(w.dir, "clusters.yaml")
	return w
}

func (w *wholeRepository) all(code int, verb string) outcome {
	w.t.Helper()
	got := w.run("", verb+w.flags)
	require.Equal(w.t, code, got.code, "%s\n%s%s", verb, got.stdout, got.stderr)
	return got
}

func TestAllTakesEveryApplicationToItsCluster(t *testing.T) {
	w := newWholeRepository(t)
	manifests := w.all(0, "manifests").stdout
	assert.Regexp(t, `(?s)^# Application base\n.*name: base.*---\n# Application edge-east\n`, manifests)
	assert.NotContains(t, manifests, "argoproj.io/v1alpha1")
	plan := w.all(1, "plan")
	assert.Contains(t, plan.stdout, "3 applications: 1 without changes, 2 with changes")
	assert.NotContains(t, plan.stderr, "warning")
	changes := w.all(1, "diff").stdout
	assert.Contains(t, changes, "Application edge-east (east/shop)")
	assert.NotContains(t, manifests+changes, "hunter2")

	assert.Contains(t, w.all(0, "sync").stdout, "3 applications: 3 succeeded")
	assert.NotNil(t, w.fake.Object(configMapKey("base")))
	assert.NotNil(t, w.east.Object(configMapKey("edge")))
	assert.Nil(t, w.fake.Object(configMapKey("edge")))
	assert.Empty(t, w.all(0, "diff").stdout)
	assert.Regexp(t, `edge-east +east/shop +Synced +Healthy +`+w.repo.Head()[:7]+"\n", w.all(0, "status").stdout)

	before := w.repo.Head()
	w.repo.Commit(map[string]string{"base/d.yaml": configMap("more")})
	w.all(1, "status")
	w.all(0, "status --revision "+before)
	assert.Contains(t, w.all(0, "sync --offline").stdout, "edge-east: Succeeded: 2 created")
}

func TestAllNamesTheApplicationOfEachFailure(t *testing.T) {
	w := newWholeRepository(t)
	w.repo.Commit(map[string]string{"base/c.yaml": "apiVersion: v1\nkind: ["})
	got := w.all(2, "sync -o json")
	var doc struct {
		Applications []struct {
			Name, Parent, Set string
			Wave              int
			Errors            []struct{ Code string }
		}
		Errors []struct{ Application, Code string }
	}
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &doc))
	assert.Equal(t, "[{root   0 []} {base root  0 [{InvalidInput}]} {edge-east root edge 1 [{HeldBack}]}]", fmt.Sprint(doc.Applications))
	assert.Equal(t, "[{base InvalidInput} {edge-east HeldBack}]", fmt.Sprint(doc.Errors))
	assert.Contains(t, got.stderr, "error: base: render: base/c.yaml")
	assert.Empty(t, w.east.Writes())
}

func TestListRendersNothingAndNeedsNoCluster(t *testing.T) {
	w := newWholeRepository(t)
	w.env.destination = nil
	dir := writeFiles(t, map[string]string{"a.yaml": memberApplication("/missing", "a", "nowhere", 0) + fmt.Sprintf(clusterSet, "/missing")})
	got := w.run("", "list -o json --application "+dir+" --clusters "+filepath.Join(w.dir, "clusters.yaml"))
	require.Equal(t, 0, got.code, got.stderr)
	assertGolden(t, "list-application.json", got.stdout)
}

func TestAllRefusesWhatIsForOneApplication(t *testing.T) {
	w := newWholeRepository(t)
	for line, want := range map[string]string{
		"delete": "does not take --all", "sync .": "takes no PATH", "sync --app root": "--app is for one", "sync --set a=b": "--set is for one",
		"sync --state x": "--state is for one", "plan -o mermaid": "mermaid is for one", "sync -n other": `-n is "other"`,
		"sync --rollback-on-failure": "only run", "sync --include none": "has no Application",
	} {
		assert.Contains(t, w.all(2, line).stderr, want)
	}
	assert.Contains(t, w.run("", "sync --application "+w.dir).stderr, "-R also reads")
	set := filepath.Join(writeFiles(t, map[string]string{"set.yaml": fmt.Sprintf(clusterSet, "/missing")}), "set.yaml")
	assert.Contains(t, w.run("", "sync --application "+set).stderr, "needs --all")
	assert.Empty(t, w.fake.Writes())

	twice := strings.Replace(memberApplication(w.repo.URL(), "base", "east", 0), "  syncPolicy", "  destination: {name: in-cluster}\n  syncPolicy", 1)
	assert.Contains(t, w.run("", "sync --all --application "+writeFiles(t, map[string]string{"a.yaml": twice})).stderr, "already given")
}

func TestRunServesMetricsAndProbes(t *testing.T) {
	w := newWholeRepository(t)
	for name, flags := range map[string]string{"base": w.flags, "shop": " edge --app shop --repo " + w.repo.URL()} {
		ctx, cancel := context.WithCancelCause(t.Context())
		r, env := &running{t: t, signal: cancel, code: make(chan int, 1)}, w.env
		env.stdout.Writer, env.stderr.Writer = r, r
		go func() { r.code <- run(ctx, strings.Fields("run --metrics-listen 127.0.0.1:0"+flags), env) }()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			address := regexp.MustCompile(`probes on (\S+)`).FindStringSubmatch(r.log())
			require.NotNil(c, address, r.log())
			get := func(path string) string {
				response, err := http.Get("http://" + address[1] + path)
				require.NoError(c, err)
				defer response.Body.Close()
				body, err := io.ReadAll(response.Body)
				require.NoError(c, err)
				require.Equal(c, http.StatusOK, response.StatusCode)
				return string(body)
			}
			assert.Equal(c, "ok\nok\n", get("/healthz")+get("/readyz"))
			series := get("/metrics")
			assert.Contains(c, series, `syncline_operations_total{application="`+name+`",result="Succeeded"} 1`)
			assert.Contains(c, series, `syncline_sync_status{application="`+name+`",status="Synced"} 1`)
		}, time.Minute, 20*time.Millisecond)
		r.stop()
	}
}

func TestAParentWithoutAllDrawsAWarning(t *testing.T) {
	w := newWholeRepository(t)
	root := " --application " + filepath.Join(w.dir, "top", "root.yaml")
	assert.Contains(t, w.run("", "sync"+root).stderr, "unless --all takes them as applications")
	assert.NotContains(t, w.all(0, "sync").stderr, "unless --all")
	assert.Contains(t, w.run("", "delete"+root).stderr, "their objects are not deleted")
	w.all(0, "status")
}

func TestAppChoosesAnApplicationOfASet(t *testing.T) {
	w := newWholeRepository(t)
	set := strings.Replace(fmt.Sprintf(clusterSet, w.repo.URL()), "automated: {}", "syncOptions: [ServerSideApply=true]", 1)
	file := filepath.Join(writeFiles(t, map[string]string{"set.yaml": set + memberApplication(w.repo.URL(), "base", "in-cluster", 0)}), "set.yaml")
	flags := " --context east --application " + file + " --clusters " + filepath.Join(w.dir, "clusters.yaml")

	assert.Contains(t, w.run("", "plan --app edge-east"+flags).stdout, "Create ConfigMap shop/edge by server-side apply")
	assert.Contains(t, w.run("", "plan --app base"+flags).stdout, "Create ConfigMap shop/base by client-side apply")
	assert.Regexp(t, "no Application of that name, only .*edge-east", w.run("", "plan --app edge-west"+flags).stderr)
	assert.Contains(t, w.run("", "diff --base main --app edge-east"+flags).stderr, "needs --all")
}

func TestAFaultyApplicationBesideASetIsReportedAsSuch(t *testing.T) {
	w := newWholeRepository(t)
	faulty := strings.Replace(memberApplication(w.repo.URL(), "base", "in-cluster", 0), "name: in-cluster", "name: in-cluster, server: both", 1)
	file := ruleFile(t, fmt.Sprintf(clusterSet, w.repo.URL())+faulty)
	for _, line := range []string{"plan", "plan --app base", "diff --base main --app base"} {
		assert.Contains(t, w.run("", line+" --application "+file).stderr, "needs exactly one of server and name", line)
	}
}

func TestAnApplicationOfASetIsChosenFromAPipe(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a pipe has no file name on Windows")
	}
	w := newWholeRepository(t)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	_, err = fmt.Fprintf(writer, clusterSet+"---\n%s", w.repo.URL(), clusterSecret)
	require.NoError(t, errors.Join(err, writer.Close()))
	got := w.run("", fmt.Sprintf("plan --app edge-east --context east --application /dev/fd/%d --clusters /dev/fd/%[1]d", reader.Fd()))
	assert.Contains(t, got.stdout, "Create ConfigMap shop/edge", got.stderr)
}

func TestAppChoosesFromADirectory(t *testing.T) {
	w := newWholeRepository(t)
	w.repo.Commit(map[string]string{
		"base/sub/c.yaml": configMap("nested"), "built/kustomization.yaml": "resources: [c.yaml]", "built/c.yaml": configMap("built"),
		"apps/base.yaml":       memberApplication(w.repo.URL(), "base", "in-cluster", 0),
		"apps/more/built.yaml": memberApplication(w.repo.URL(), "built", "in-cluster", 0), "apps/set.yaml": fmt.Sprintf(clusterSet, w.repo.URL()),
	})
	from := " --application " + filepath.Join(w.repo.Dir(), "apps")
	for _, c := range []struct {
		line string
		code int
		want string
	}{
		{"sync --app base -R", 0, "Succeeded: 1 created"},
		{"status --app base", 0, "Synced"},
		{"history --app base", 0, w.repo.Head()},
		{"rollback 1 --app base", 0, "Succeeded"},
		{"diff --app base --base main --revision main", 0, ""},
		{"delete --app base", 0, "1 deleted"},
		{"manifests --app built -R --name-prefix my-", 0, "name: my-built"},
		{"plan --app edge-east --context east --clusters " + filepath.Join(w.dir, "clusters.yaml"), 1, "Create ConfigMap shop/edge"},
		{"plan -R", 2, "choose one of base, built with --app"},
		{"plan --app built", 2, "no Application of that name"},
		{"plan . --app base -R", 2, "could be for PATH"},
	} {
		got := w.run("", c.line+from)
		assert.Equal(t, c.code, got.code, "%s: %s", c.line, got.stderr)
		assert.Contains(t, got.stdout+got.stderr, c.want, c.line)
	}
}

func TestUsageErrorsAdviseWhatTheVerbTakes(t *testing.T) {
	from := " --application " + ruleFile(t, fmt.Sprintf(clusterSet, "/missing"))
	for line, want := range map[string]string{
		"sync":                     "needs --all, or --app with",
		"delete":                   "needs --app with",
		"history":                  "needs --app with",
		"delete --all":             "leave out --all, and choose one with --app",
		"list --app a":             "list --application: leave it out",
		"diff --base main --app a": "in place of --app",
	} {
		assert.Contains(t, newTool(t).run("", line+from).stderr, want, line)
	}
}

func TestAGeneratedApplicationIsTheSameAtARevisionWithAndWithoutAll(t *testing.T) {
	repo := releases(t)
	repo.Commit(map[string]string{"e/a.json": `{"name": "a", "at": "main", "to": "old"}`, "e/b.json": `{"name": "b", "at": "v1", "to": "old"}`})
	repo.Branch("pr")
	repo.Switch("pr")
	repo.Commit(map[string]string{
		"e/a.json": `{"name": "a", "at": "main", "to": "new"}`, "e/c.json": `{"name": "c", "at": "main", "to": "new"}`, "m/c.yaml": configMap("pr"),
	})
	repo.Switch("main")
	flags := " --revision pr --application " + ruleFile(t, fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: set}
spec:
  generators: [{git: {repoURL: %q, revision: main, files: [{path: 'e/*.json'}]}}]
  template:
    metadata: {name: '{{name}}'}
    spec: {destination: {name: in-cluster, namespace: '{{to}}'}, source: {repoURL: %[1]q, targetRevision: '{{at}}', path: m}}
`, repo.URL()))
	all := newTool(t).ask(0, "manifests --all"+flags).stdout
	for name, want := range map[string]string{"a": "pr", "b": "v1", "c": "pr"} {
		one := newTool(t).ask(0, "manifests --app "+name+flags).stdout
		assert.Contains(t, one, "name: "+want)
		assert.Contains(t, all, "# Application "+name+"\n"+one)
	}
}
