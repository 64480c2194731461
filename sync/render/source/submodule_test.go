package source_test

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/sourcetest"
	"github.com/syncline-io/syncline/sync/render/source"
)

func TestSubmodulesAreReadAtTheirCommitsAtAnyDepth(t *testing.T) {
	server := sourcetest.New(t)
	inner, outer, top := repoWith(t, files{"a.yaml": configMap("inner")}), repoWith(t, files{"a.yaml": configMap("outer")}), repoWith(t, files{"a.yaml": configMap("top")})
	server.Git("team/inner", inner)
	server.Git("vendor/outer", outer)
	outer.SubmoduleAt("deep/inner", "../../team/inner.git", inner.Head())
	top.SubmoduleAt("outer", "../../vendor/outer.git", outer.Head())
	inner.Commit(files{"a.yaml": configMap("later")})
	top.Commit(files{".gitmodules": "\ufeff[submodule \"a\"]\r\npath = outer # comment\r\nurl = \"../../vendor/outer.git\"\r\n"})

	renderer := mustNew(t, specs(t, "[{repoURL: %q, path: ., directory: {recurse: true}}]", server.Git("team/top", top)), source.Options{FetchDependencies: true})
	result := latest(t, renderer)
	assert.ElementsMatch(t, []string{"top", "outer", "inner"}, names(result))
	assert.Equal(t, top.Head(), result.Revision)
	server.Requests()
	latest(t, renderer)
	assert.Len(t, server.Requests(), 1, "only the branch is asked for")
}

func TestASubmoduleServesAsAPathALinkAndAPluginsInput(t *testing.T) {
	need(t, "cat")
	module, top := repoWith(t, files{"deploy/a.yaml": configMap("module")}), repoWith(t, files{"README": ""})
	top.SubmoduleAt("sub", "../"+filepath.Base(module.Dir()), module.Head())
	top.Symlink(files{"linked": "sub/deploy"})
	opts := source.Options{FetchDependencies: true, Plugins: map[string]source.Command{"cat": {Args: []string{"cat", "sub/deploy/a.yaml"}}}}
	for _, spec := range []string{"path: sub/deploy", "path: linked", "path: ., plugin: {name: cat}"} {
		renderer := mustNew(t, specs(t, "[{repoURL: %q, %s}]", top.URL(), spec), opts)
		assert.Equal(t, []string{"module"}, names(latest(t, renderer)), spec)
		assert.Equal(t, []string{"module"}, names(latest(t, renderer)), spec)
	}
}

func TestASubmoduleThatCannotBeHadFailsOnlyThoseWhoReadIt(t *testing.T) {
	server, module := sourcetest.New(t), repoWith(t, baseWith("module"))
	for url, want := range (files{
		server.URL + "/gone.git": "404", "../../../above.git": "above the server's root", module.URL(): "local disk", "": "has no URL",
	}) {
		top := repoWith(t, files{"app/a.yaml": configMap("app"), "overlay/kustomization.yaml": "configMapGenerator: [{name: a}]"})
		top.SubmoduleAt("sub", url, module.Head())
		served, opts := server.Git("top", top), source.Options{FetchDependencies: true, Cache: source.NewCache(source.CacheOptions{})}
		assert.Equal(t, []string{"app"}, names(latest(t, mustNew(t, specs(t, "[{repoURL: %q, path: app}]", served), opts))))
		for _, spec := range []string{"path: sub", "path: overlay, kustomize: {components: [../sub/optional], ignoreMissingComponents: true}"} {
			err := failure(t, mustNew(t, specs(t, "[{repoURL: %q, %s}]", served, spec), opts))
			assert.ErrorContains(t, err, want)
			assert.NotErrorIs(t, err, fs.ErrNotExist)
		}
	}
}
