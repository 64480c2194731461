package source_test

import (
	"io/fs"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

// checkout has one source of each sort, all of them whole.
func checkout() fstest.MapFS {
	return mapFS(files{
		"plain/a.yaml":                 configMap("a"),
		"chart/Chart.yaml":             chartFile,
		"chart/values.yaml":            "a: 1",
		"chart/templates/a.yaml":       configMap("a"),
		"chart/templates/off.yaml":     "{{ if false }}{{ end }}",
		"chart/envs/eu/values.yaml":    "a: 2",
		"overlay/kustomization.yaml":   "resources: [a.yaml, ../base]\nconfigMapGenerator: [{name: c, files: [c.txt]}]",
		"overlay/a.yaml":               configMap("a"),
		"overlay/c.txt":                "text",
		"base/kustomization.yaml":      "resources: [b.yaml]",
		"base/b.yaml":                  configMap("b"),
		"component/kustomization.yaml": "{kind: Component, commonAnnotations: {a: b}}",
	})
}

const (
	plainSpec   = "{path: plain, directory: {recurse: true}}"
	chartSpec   = "{path: chart, helm: {valueFiles: ['envs/*/values.yaml', extra.yaml], ignoreMissingValueFiles: true}}"
	overlaySpec = "{path: overlay, kustomize: {components: [../component], ignoreMissingComponents: true}}"
	pluginSpec  = "{path: plain, plugin: {name: cat}}"
)

func renderCheckout(t *testing.T, fsys fs.FS, spec string) (render.Result, error) {
	t.Helper()
	if program, needed := (map[string]string{chartSpec: "helm", pluginSpec: "sh"})[spec]; needed {
		need(t, program)
	}
	plugins := map[string]source.Command{"cat": {Args: []string{"sh", "-c", "cat *.yaml"}}}
	renderer, err := source.Local(fsys, specs(t, "[%s]", spec)[0], source.Options{Plugins: plugins})
	require.NoError(t, err)
	return renderer.Render(t.Context(), render.Request{})
}

// unreadable refuses to open one file or directory.
type unreadable struct {
	fs.FS
	name string
}

func (u unreadable) Open(name string) (fs.File, error) {
	if name == u.name {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	return u.FS.Open(name)
}

func TestAPartThatIsNotThereFailsTheRender(t *testing.T) {
	replacing := func(file fstest.MapFile) func(string) fs.FS {
		return func(name string) fs.FS {
			fsys := checkout()
			maps.DeleteFunc(fsys, func(other string, _ *fstest.MapFile) bool { return strings.HasPrefix(other, name+"/") })
			fsys[name] = &file
			fsys[".gitmodules"] = &fstest.MapFile{Data: []byte("[submodule \"s\"]\r\n\tpath = " + name + "\r\n")}
			return fsys
		}
	}
	link := replacing(fstest.MapFile{Data: []byte("gone"), Mode: fs.ModeSymlink})
	pointer := replacing(fstest.MapFile{Data: []byte("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n")})
	submodule := replacing(fstest.MapFile{Mode: fs.ModeDir})
	denied := func(name string) fs.FS {
		fsys := checkout()
		fsys[name] = &fstest.MapFile{Mode: fs.ModeDir}
		return unreadable{fsys, name}
	}
	for _, tt := range []struct {
		spec       string
		damage     func(string) fs.FS
		name, want string
	}{
		{plainSpec, pointer, "plain/b.yaml", "LFS"},
		{plainSpec, submodule, "plain/vendor/shared", "plain/vendor/shared: cannot be read: is a Git submodule"},
		{plainSpec, submodule, "plain", "submodule"},
		{plainSpec, link, "plain/v1.2", "v1.2"},
		{plainSpec, link, "plain/conf.d", "conf.d"},
		{plainSpec, link, "plain/.argocd-source.yaml", "is a symbolic link"},
		{plainSpec, denied, "plain/more", "permission denied"},
		{pluginSpec, link, "plain/b.yaml", "b.yaml"},
		{pluginSpec, submodule, "plain/shared", "submodule"},
		{chartSpec, submodule, "chart/templates/shared", "submodule"},
		{chartSpec, submodule, "chart/charts/unlisted", "submodule"},
		{chartSpec, link, "chart/extra.yaml", "is a symbolic link"},
		{chartSpec, link, "chart/envs/us", "is a symbolic link"},
		{chartSpec, pointer, "chart/envs/eu/values.yaml", "LFS"},
		{overlaySpec, link, "component", "component"},
		{overlaySpec, submodule, "component", "component"},
		{overlaySpec, submodule, "base", "base"},
		{overlaySpec, link, "base/b.yaml", "b.yaml"},
		{overlaySpec, pointer, "base/b.yaml", "LFS"},
		{overlaySpec, pointer, "overlay/c.txt", "LFS"},
		{overlaySpec, denied, "base/b.yaml", "permission denied"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, err := renderCheckout(t, checkout(), tt.spec)
			require.NoError(t, err)
			result, err := renderCheckout(t, tt.damage(tt.name), tt.spec)
			assert.ErrorContains(t, err, tt.want)
			assert.Zero(t, result)
		})
	}
}

func TestAnEmptyDirectoryIsNoMissingPart(t *testing.T) {
	fsys := checkout()
	fsys[".gitmodules"] = &fstest.MapFile{Data: []byte("path = plain/fetched\npath = elsewhere\n")}
	fsys["plain/unused"] = &fstest.MapFile{Mode: fs.ModeDir}
	fsys["plain/fetched/b.yaml"] = &fstest.MapFile{Data: []byte(configMap("b"))}
	result, err := renderCheckout(t, fsys, plainSpec)
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, names(result))
}

func TestAGlobOfValuesDoesNotPassOverASubmodule(t *testing.T) {
	need(t, "helm")
	repo := gittest.New(t)
	repo.Commit(files{"chart/Chart.yaml": chartFile, "envs/README.md": "text", "envs/eu/values.yaml": "a: 1"})
	renderer := mustNew(t, specs(t, "[{repoURL: %q, path: chart, helm: {valueFiles: ['/envs/*/values.yaml']}}]", repo.URL()), source.Options{})
	latest(t, renderer)
	repo.Submodule("envs/us")
	_, err := renderer.Render(t.Context(), render.Request{})
	assert.ErrorContains(t, err, "envs/us is a Git submodule")
}

func TestEveryToolNamesTheFilesThatAreEmpty(t *testing.T) {
	for spec, names := range map[string][]string{
		plainSpec:   {"plain/a.yaml"},
		chartSpec:   {"chart/templates/a.yaml", "chart/values.yaml", "chart/envs/eu/values.yaml", "chart/.argocd-source.yaml"},
		overlaySpec: {"overlay/a.yaml", "base/b.yaml", "overlay/c.txt"},
	} {
		t.Run(spec, func(t *testing.T) {
			result, err := renderCheckout(t, checkout(), spec)
			require.NoError(t, err)
			assert.Empty(t, result.Empty)
			for _, name := range names {
				for _, blank := range []string{"", "\ufeff# Generated.\r\n---\r\n"} {
					fsys := checkout()
					fsys[name] = &fstest.MapFile{Data: []byte(blank)}
					result, err := renderCheckout(t, fsys, spec)
					require.NoError(t, err, name)
					assert.Equal(t, []string{name}, result.Empty)
				}
			}
		})
	}
}

func TestOneSourceOfSeveralWithoutManifestsIsReported(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{"one/a.yaml": configMap("a"), "one/b.yaml": "", "two/README.md": "text"})
	renderer := mustNew(t, specs(t, "[{repoURL: %[1]q, path: one}, {repoURL: %[1]q, path: two}, {repoURL: %[1]q, ref: values}]", repo.URL()), source.Options{})
	for range 2 { // The second comes from the cache.
		result := latest(t, renderer)
		assert.Contains(t, result.Skipped, render.Skipped{File: "two", Reason: "this source has no manifests"})
		assert.Equal(t, []string{"one/b.yaml", "two"}, result.Empty)
	}
}
