package git_test

import (
	"context"
	"errors"
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
)

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func TestRendersAPathAtARevision(t *testing.T) {
	source := gittest.New(t)
	first := source.Commit(map[string]string{"app/map.yaml": configMap("first"), "other.yaml": configMap("other")})
	source.Tag("shop/v1.0.0")
	second := source.Commit(map[string]string{"app/map.yaml": configMap("second")})
	source.Tag("v1.1.0")
	repo := open(t, git.RepositoryOptions{URL: source.URL()})

	for _, test := range []struct {
		opts                  git.Options
		request, commit, name string
	}{
		{git.Options{Path: "app"}, "", second, "second"},
		{git.Options{Path: "./app/", Revision: "shop/v1.0.0"}, "", first, "first"},
		{git.Options{Path: "/app", Revision: "main"}, first, first, "first"},
		{git.Options{Path: "app", Revision: "1.x"}, "", second, "second"},
		{git.Options{Path: "app", Revision: "1.x", TagPrefix: "shop/"}, "", first, "first"},
	} {
		renderer, req := git.New(repo, test.opts), render.Request{Revision: test.request}
		result, err := renderer.Render(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, test.commit, result.Revision)
		require.Len(t, result.Manifests, 1)
		assert.Equal(t, test.name, result.Manifests[0].Object.GetName())
		assert.Equal(t, "app/map.yaml:1", result.Manifests[0].Origin.String())

		resolved, err := renderer.Resolve(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, test.commit, resolved)
	}
}

func TestTheInnerRendererGetsTheSourceAndTheRequest(t *testing.T) {
	source := gittest.New(t)
	id := commitVersion(source, "one")
	now := time.Unix(1000, 0)
	renderer := git.New(open(t, git.RepositoryOptions{URL: source.URL()}), git.Options{
		Inner: func(_ context.Context, src git.Source) (render.Renderer, error) {
			assert.Equal(t, []string{".", id}, []string{src.Path, src.Commit})
			_, err := fs.Stat(src.FS, "version")
			return render.Func(func(_ context.Context, req render.Request) (render.Result, error) {
				assert.Equal(t, render.Request{Time: now, HardRefresh: true}, req)
				return render.Result{Revision: "inner", ValidUntil: now.Add(time.Hour)}, nil
			}), err
		},
	})
	result, err := renderer.Render(t.Context(), render.Request{Revision: "main", Time: now, HardRefresh: true})
	require.NoError(t, err)
	assert.Equal(t, render.Result{Revision: id, ValidUntil: now.Add(time.Hour)}, result)
}

func TestWhatCannotBeReadNeverRendersAsNothing(t *testing.T) {
	source := gittest.New(t)
	source.Commit(map[string]string{"lfs/map.yaml": lfsPointer, "file": ""})
	source.Symlink(map[string]string{"linked/map.yaml": "../../map.yaml"})
	source.Submodule("parent/vendor")
	repo := open(t, git.RepositoryOptions{URL: source.URL()})
	recursive := func(_ context.Context, src git.Source) (render.Renderer, error) {
		return render.Dir(src.FS, render.DirOptions{Recurse: true, Include: "parent/*"}), nil
	}
	for _, test := range []struct {
		opts git.Options
		want string
	}{
		{git.Options{Path: "gone"}, "gone: file does not exist"},
		{git.Options{Path: "file"}, "not a directory"},
		{git.Options{Path: "lfs/../lfs"}, `contains ".."`},
		{git.Options{Path: "lfs"}, "Git LFS"},
		{git.Options{Path: "linked"}, "leaves the repository"},
		{git.Options{Path: "parent/vendor"}, "submodule"},
		{git.Options{Inner: recursive}, "submodule"},
		{git.Options{Inner: func(context.Context, git.Source) (render.Renderer, error) { return nil, nil }}, "no renderer"},
		{git.Options{Inner: func(context.Context, git.Source) (render.Renderer, error) { return nil, errors.New("mine") }}, "mine"},
	} {
		_, err := git.New(repo, test.opts).Render(t.Context(), render.Request{})
		assert.ErrorContains(t, err, test.want)
	}
	_, err := git.New(nil, git.Options{}).Resolve(t.Context(), render.Request{})
	assert.ErrorContains(t, err, "nil")
}
