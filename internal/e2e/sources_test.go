package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/internal/sourcetest"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

// sourcesWorld has a server for files, charts and Git, and a real registry, which `helm push` fills.
type sourcesWorld struct {
	t             *testing.T
	web, registry *sourcetest.Server
	home          string
}

func sourcesNewWorld(t *testing.T) *sourcesWorld {
	for _, program := range []string{"helm", "kustomize", "git"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not on PATH", program)
		}
	}
	w := &sourcesWorld{t: t, web: sourcetest.New(t), registry: sourcetest.New(t), home: t.TempDir()}
	inMemory := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	w.registry.Guard(func(answer http.ResponseWriter, r *http.Request) bool { inMemory.ServeHTTP(answer, r); return false })
	return w
}

func (w *sourcesWorld) run(dir string, args ...string) string {
	w.t.Helper()
	cmd := exec.CommandContext(w.t.Context(), args[0], args[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, []string{"HOME=" + w.home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	require.NoError(w.t, err, "%s: %s", args, &stderr)
	return string(out)
}

// sourcesChart has one ConfigMap, whose name is the chart's or its alias, and whose value tells its version.
func sourcesChart(name, version, dependencies string) map[string]string {
	return map[string]string{
		"Chart.yaml":       fmt.Sprintf("{apiVersion: v2, name: %s, version: %q, dependencies: [%s]}", name, version, dependencies),
		"values.yaml":      "note: ''",
		"templates/a.yaml": cliConfigMap("{{ .Chart.Name }}", `"{{ .Chart.Version }}{{ .Values.note }}"`),
	}
}

func (w *sourcesWorld) archive(name, version string) string {
	files := map[string]string{}
	for file, content := range sourcesChart(name, version, "") {
		files[name+"/"+file] = content
	}
	return sourcetest.Archive(w.t, files)
}

func (w *sourcesWorld) publish(name string, versions ...string) {
	for _, version := range versions {
		w.web.Chart(name, version, w.archive(name, version))
	}
}

func (w *sourcesWorld) push(name string, versions ...string) {
	for _, version := range versions {
		file := filepath.Join(w.home, name+".tgz")
		require.NoError(w.t, os.WriteFile(file, []byte(w.archive(name, version)), 0o600))
		w.run(w.home, "helm", "push", file, w.charts(), "--plain-http")
	}
}

func (w *sourcesWorld) charts() string { return "oci://" + w.registry.Host() + "/charts" }

func (w *sourcesWorld) repo(files map[string]string) *gittest.Repo {
	repo := gittest.New(w.t)
	repo.Commit(files)
	return repo
}

// assertRenders compares a source with what a program has printed, and renders it once more without a download.
func (w *sourcesWorld) assertRenders(spec source.Spec, printed string, count int) {
	w.t.Helper()
	objects := func(renderer render.Renderer) (all []map[string]any) {
		result, err := renderer.Render(w.t.Context(), render.Request{})
		require.NoError(w.t, err)
		for _, m := range result.Manifests {
			all = append(all, m.Object.Object)
		}
		return all
	}
	renderer, err := source.New([]source.Spec{spec}, source.Options{App: "shop", AllowLocal: true, FetchDependencies: true, PlainHTTP: []string{w.registry.Host()}})
	require.NoError(w.t, err)
	want := objects(render.Bytes("printed", []byte(printed)))
	require.Len(w.t, want, count)
	assert.ElementsMatch(w.t, want, objects(renderer))
	w.web.Requests()
	w.registry.Requests()
	assert.ElementsMatch(w.t, want, objects(renderer))
	assert.Empty(w.t, slices.Concat(w.web.Downloads(), w.registry.Downloads()))
}

func TestSourcesRenderAsHelmDoes(t *testing.T) {
	t.Parallel()
	w := sourcesNewWorld(t)
	w.publish("database", "0.9.0", "1.0.0", "1.1.0", "2.0.0")
	w.push("queue", "1.0.0", "1.1.0+b7", "2.0.0")
	repo := w.repo(sourcesChart("shop", "1.0.0", fmt.Sprintf(
		"{name: database, version: 1.x, repository: %q}, {name: database, alias: old, version: 0.9.0, repository: %[1]q}, {name: queue, version: ^1, repository: %q}",
		w.web.URL, w.charts())))
	values := w.web.File("/values.yaml", "{queue: {note: -noted}}")
	w.run(repo.Dir(), "helm", "dependency", "update", "--plain-http")
	w.assertRenders(source.Spec{RepoURL: repo.URL(), Path: ".", Helm: &source.Helm{ValueFiles: []string{values}}},
		w.run(repo.Dir(), "helm", "template", "shop", ".", "--values", values), 4)

	printed := w.run(w.home, "helm", "template", "shop", w.charts()+"/queue", "--version", "1.x", "--plain-http")
	_, printed, _ = strings.Cut(printed, "---\n") // Helm says first what it has pulled.
	w.assertRenders(source.Spec{RepoURL: w.registry.Host() + "/charts", Chart: "queue", TargetRevision: "1.x"}, printed, 1)
	w.assertRenders(source.Spec{RepoURL: w.charts() + "/queue", Path: ".", TargetRevision: "1.x"}, printed, 1)
}

func TestSourcesRenderAsKustomizeDoes(t *testing.T) {
	t.Parallel()
	w := sourcesNewWorld(t)
	w.publish("database", "1.0.0", "1.1.0")
	module := w.repo(map[string]string{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": cliConfigMap("module", "a")})
	w.web.Git("team/module", module)
	base := w.repo(map[string]string{
		"base/kustomization.yaml":      fmt.Sprintf("{namePrefix: base-, resources: [../module, %q]}", w.web.File("/file.yaml", cliConfigMap("file", "a"))),
		"component/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, commonAnnotations: {by: component}}",
	})
	base.SubmoduleAt("module", "../module.git", module.Head())
	base.Tag("v1")
	base.Commit(map[string]string{"base/kustomization.yaml": "resources: [gone.yaml]"})
	repo := w.repo(map[string]string{"kustomization.yaml": fmt.Sprintf(`
resources: ["%s//base?ref=v1"]
components: ["%[1]s//component?ref=main"]
helmCharts: [{name: database, repo: %q, version: 1.0.0, releaseName: shop, valuesInline: {note: -inline}}]`, w.web.Git("team/base", base), w.web.URL)})
	w.assertRenders(source.Spec{RepoURL: repo.URL(), Path: "."}, w.run(repo.Dir(), "kustomize", "build", "--enable-helm"), 3)
}
