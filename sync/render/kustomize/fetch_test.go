package kustomize_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/isolate"
	"github.com/syncline-io/syncline/sync/render/kustomize"
)

func TestMain(m *testing.M) {
	isolate.Main()
	os.Exit(m.Run())
}

// remotes stands for servers, and records what is asked of it.
type remotes struct {
	// repositories are by "URL@ref", and pages by URL.
	repositories map[string]fs.FS
	pages        files
	asked        []string
}

func (r *remotes) options() kustomize.Options {
	return kustomize.Options{Fetch: kustomize.Fetch{
		Repository: func(_ context.Context, repository kustomize.Repository) (fs.FS, error) {
			r.asked = append(r.asked, repository.URL+"@"+repository.Ref)
			if fsys := r.repositories[repository.URL+"@"+repository.Ref]; fsys != nil {
				return fsys, nil
			}
			return nil, render.ErrUnreachable
		},
		File: func(_ context.Context, url string) ([]byte, error) {
			r.asked = append(r.asked, url)
			if page, ok := r.pages[url]; ok {
				return []byte(page), nil
			}
			return nil, fs.ErrNotExist
		},
	}}
}

func configMap(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}"
}

func (f files) replacing(pairs ...string) files {
	replaced := files{}
	for name, text := range f {
		replaced[name] = strings.NewReplacer(pairs...).Replace(text)
	}
	return replaced
}

// builtByProgram runs `kustomize build` with flags on the directory "app".
func builtByProgram(t *testing.T, source files, flags ...string) []map[string]any {
	t.Helper()
	for _, program := range []string{"kustomize", "git", "helm"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(program + " is not on PATH")
		}
	}
	return objectsOf(t, render.Command(render.CommandOptions{
		Args: append([]string{"kustomize", "build"}, flags...), Dir: onDisk(t, source), Env: []string{"HOME=" + t.TempDir()},
	}))
}

func TestWhatIsRemoteGivesTheProgramsObjects(t *testing.T) {
	t.Parallel()
	pages := files{
		"/a.yaml": configMap("fetched"), "/deep/er/b.yaml": configMap("deeper"), "/text": "hello", "/env": "a=b",
		"/merge":        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3}}",
		"/pause":        `[{"op": "add", "path": "/spec/paused", "value": true}]`,
		"/label":        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {by: plugin}}}",
		"/replacements": "[{source: {kind: Deployment}, targets: [{select: {name: fetched}, fieldPaths: [data.a], options: {create: true}}]}]",
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, pages[r.URL.Path]) }))
	defer server.Close()
	repo := gittest.New(t)
	content := with("resources: [../base, 'REPO?ref=v1', 'WEB/deep/er/b.yaml']\ncommonLabels: {from: remote}", files{
		"kustomization.yaml": "resources: [top.yaml]", "top.yaml": configMap("top"),
	}).replacing("REPO", repo.URL(), "WEB", server.URL)
	repo.Commit(content)
	repo.Tag("v1")
	r := remotes{repositories: map[string]fs.FS{repo.URL() + "@v1": content.fs(), repo.URL() + "@": content.fs()}, pages: files{}}
	for name, page := range pages {
		r.pages[server.URL+name] = page
	}
	source := files{
		"app/kustomization.yaml": `resources: ['REPO//app?ref=v1', 'WEB/a.yaml']
components: ['REPO//extra']
buildMetadata: [originAnnotations]
configMapGenerator: [{name: generated, files: ['WEB/text', 'key=WEB/text'], envs: ['WEB/env']}]
patchesStrategicMerge: ['WEB/merge']
patches: [{path: 'WEB/pause', target: {kind: Deployment}}]
replacements: [{path: 'WEB/replacements'}]
generators: [secret.yaml]
transformers: ["{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: 'WEB/label'}"]`,
		"app/secret.yaml": "{apiVersion: builtin, kind: SecretGenerator, metadata: {name: s}, files: ['WEB/text']}",
	}.replacing("REPO", repo.URL(), "WEB", server.URL)

	want := builtByProgram(t, source)
	require.Len(t, want, 7)
	for _, limits := range []*isolate.Limits{nil, {}} {
		opts := r.options()
		opts.Isolate, r.asked = limits, nil
		assert.Equal(t, want, objectsOf(t, kustomize.New(source.fs(), "app", opts)))
		assert.Len(t, r.asked, len(r.repositories)+len(r.pages), "each is asked for once")
	}
}

const server = "https://git.invalid/org/"

func TestOriginsNameWhatIsRemote(t *testing.T) {
	r := remotes{
		repositories: map[string]fs.FS{server + "a@v1": overlay("resources: [../base]").fs()},
		pages:        files{server + "b.yaml?token=hunter2": configMap("b")},
	}
	source := files{"app/kustomization.yaml": "resources: ['" + server + "a/app?ref=v1', '" + server + "b.yaml?token=hunter2']"}
	result, err := kustomize.New(source.fs(), "app", r.options()).Render(t.Context(), render.Request{})
	require.NoError(t, err)
	var origins []string
	for _, m := range result.Manifests {
		origins = append(origins, strings.TrimPrefix(m.Origin.File, server))
	}
	assert.Equal(t, []string{"b.yaml", "a//base/kustomization.yaml?ref=v1", "a//base/web.yaml?ref=v1"}, origins)
	assert.Len(t, r.asked, 2, "neither is first tried as the other")
}

func TestAURLIsTriedAsAFileAndAsARepository(t *testing.T) {
	r := remotes{
		repositories: map[string]fs.FS{server + "a.yaml@": files{"kustomization.yaml": "configMapGenerator: [{name: a}]"}.fs()},
		pages:        files{server + "install": configMap("b"), server + "down": "", server + "page": "<html>"},
	}
	naming := func(name string) render.Renderer {
		return kustomize.New(files{"app/kustomization.yaml": "resources: ['" + server + name + "']"}.fs(), "app", r.options())
	}
	assert.Len(t, objectsOf(t, naming("a.yaml")), 1)
	assert.Len(t, objectsOf(t, naming("install")), 1)
	for name, want := range map[string]error{"down": render.ErrUnreachable, "page": render.ErrUnreachable, "gone": render.ErrUnreachable, "gone.yaml": fs.ErrNotExist} {
		_, err := naming(name).Render(t.Context(), render.Request{})
		assert.ErrorIs(t, err, want, name)
		assert.ErrorContains(t, err, "app/kustomization.yaml: remote ")
		assert.ErrorContains(t, err, server+name)
	}
}

func TestARemoteBaseIsConfinedAndBounded(t *testing.T) {
	r := remotes{repositories: map[string]fs.FS{}, pages: files{}}
	for i := range 20 {
		r.repositories[fmt.Sprint(server, "chain@", i)] = files{"kustomization.yaml": fmt.Sprintf("resources: ['%schain?ref=%d']", server, i+1)}.fs()
	}
	var many []string
	for i := range 501 {
		many = append(many, fmt.Sprint(server, i, ".yaml"))
		r.pages[many[i]] = ""
	}
	for _, test := range []struct{ kustomization, want string }{
		{"resources: [../../base]", "leads outside the source"},
		{"resources: [../../../syncline-source/base]", "leads outside the source"},
		{"resources: [../../../../../base/web.yaml]", "leads outside the source"},
		{"resources: [/syncline-source/base/web.yaml]", "leads outside the source"},
		{"resources: [link]", "leads outside the source"},
		{"resources: [../base]", server + "a//base: file does not exist"},
		{"resourcez: []", server + "a//app/kustomization.yaml: invalid Kustomization"},
		{"resources: ['file:///repository']", "is on the local disk"},
		{"components: ['" + server + "a//../b']", "outside its repository"},
		{"components: ['" + server + "a//app/kustomization.yaml']", "is a file"},
		{"resources: ['oci://git.invalid/a/b']", "is not the address of a Git repository"},
		{"resources: ['" + server + "a//app/']", "cycle detected"},
		{"resources: ['" + server + "chain?ref=0']", "more than 10 levels of remote bases"},
		{"resources: ['" + strings.Join(many, "', '") + "']", "more than 500 repositories"},
		{"resources: ['https://me:hunter2@git.invalid/org/b?token=hunter2']", "remote base " + server + "b: the source cannot be reached"},
	} {
		remote := files{"app/kustomization.yaml": test.kustomization}.fs()
		remote["app/link"] = &fstest.MapFile{Data: []byte("../../../base"), Mode: fs.ModeSymlink}
		r.repositories[server+"a@"] = remote
		opts := r.options()
		opts.LoadRestrictionsNone = true
		message := failure(t, kustomize.New(overlay("resources: ['"+server+"a//app']").fs(), "app", opts))
		assert.Contains(t, message, test.want)
		assert.NotRegexp(t, "hunter2|syncline-[A-Z2-7]{26}", message)
	}
}

func TestAPluginsURLIsNotRewrittenInData(t *testing.T) {
	r := remotes{pages: files{server + "a": ""}}
	source := with("configMapGenerator: [{name: a, files: [p.yaml]}]", files{"app/p.yaml": "{apiVersion: builtin, path: '" + server + "a'}"})
	assert.Contains(t, failure(t, kustomize.New(source.fs(), "app", r.options())), "configuration with a URL")
}

func TestFilesOutsideTheDirectoryOnRequest(t *testing.T) {
	source := with("resources: [../base/web.yaml]\npatchesStrategicMerge: [../p.yaml]\nconfigMapGenerator: [{name: a, files: [../p.yaml]}]", files{
		"p.yaml": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 4}}",
	})
	opts := kustomize.Options{LoadRestrictionsNone: true}
	for _, outside := range []string{"../../p.yaml", "/p.yaml"} {
		assert.Contains(t, failure(t, kustomize.New(source.replacing("../p.yaml", outside).fs(), "app", opts)), "leads outside the source")
	}
	assert.Equal(t, builtByProgram(t, source, "--load-restrictor=LoadRestrictionsNone"), objectsOf(t, kustomize.New(source.fs(), "app", opts)))
}

func TestAnIsolatedBuildThatEndsItsProcessIsAnError(t *testing.T) {
	source := merged(`patches: [{target: {name: a}, path: patch.json}]`, settings)
	source["base/patch.json"] = `[{"op": "add", "path": "/x", "value": {"": "hunter2"}}, {"op": "move", "from": "/x", "path": "/data"}]`
	message := failure(t, kustomize.New(source.fs(), "app", kustomize.Options{Isolate: &isolate.Limits{}}))
	assert.Contains(t, message, "app: the build's process exited early: ")
	assert.NotContains(t, message, "hunter2")
}
