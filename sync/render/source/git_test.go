package source_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/source"
)

func TestTheToolIsChosenAtEachRevision(t *testing.T) {
	repo := gittest.New(t)
	plain := repo.Commit(files{"app/a.yaml": configMap("a")})
	built := repo.Commit(files{"app/kustomization.yaml": kustomization})
	renderer := mustNew(t, specs(t, "[{repoURL: %q, path: app}]", repo.URL()), source.Options{})
	for _, tc := range []struct{ asked, revision, name string }{{"", built, "built-a"}, {plain, plain, "a"}, {"main", built, "built-a"}} {
		result := mustRender(t, renderer, render.Request{Revision: tc.asked})
		assert.Equal(t, []string{tc.name}, names(result))
		assert.Equal(t, tc.revision, result.Revision)
		resolved, err := renderer.Resolve(t.Context(), render.Request{Revision: tc.asked})
		require.NoError(t, err)
		assert.Equal(t, tc.revision, resolved)
	}
}

func TestSourcesAreJoinedEachAtItsRevision(t *testing.T) {
	repo := gittest.New(t)
	first := repo.Commit(files{"a/a.yaml": configMap("a1"), "b/b.yaml": configMap("b1")})
	repo.Tag("shop/v1.0.0")
	second := repo.Commit(files{"a/a.yaml": configMap("a2"), "b/b.yaml": configMap("b2")})
	repo.Tag("v1.1.0")
	renderer := mustNew(t, specs(t, `
- {repoURL: %q, path: a, targetRevision: 1.x}
- {repoURL: %[1]q, path: b, targetRevision: 1.x, tagPrefix: shop/}
- {repoURL: %[1]q, ref: values}`, repo.URL()), source.Options{})

	result := latest(t, renderer)
	assert.Equal(t, []string{"a2", "b1"}, names(result))
	assert.Equal(t, second+","+first+","+second, result.Revision)
	assert.Equal(t, []string{"a1", "b2"}, names(mustRender(t, renderer, render.Request{Revision: first + ",main,"})))
	_, err := renderer.Render(t.Context(), render.Request{Revision: first})
	assert.ErrorContains(t, err, "does not fit 3 sources")
}

func TestAPushDuringARenderDoesNotSplitTheSourcesOfABranch(t *testing.T) {
	repo := gittest.New(t)
	var commits []string
	push := func(context.Context, string) (git.RepositoryOptions, error) {
		commits = append(commits, repo.Commit(files{"a.yaml": configMap(string(rune('a' + len(commits))))}))
		return git.RepositoryOptions{}, nil
	}
	result := latest(t, mustNew(t, specs(t, "[{repoURL: %q, path: .}, {repoURL: %[1]q, ref: a}]", repo.URL()), source.Options{Credentials: push}))
	assert.Equal(t, commits[0]+","+commits[0], result.Revision)
}

func TestEveryBrokenSourceIsReportedAndNothingRendered(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{"a.yaml": configMap("a")})
	result, err := mustNew(t, specs(t, "[{repoURL: %q, path: .}, {repoURL: %[1]q, path: gone}, {repoURL: %[1]q, path: a.yaml}]", repo.URL()),
		source.Options{}).Render(t.Context(), render.Request{})
	assert.ErrorContains(t, err, "the path gone: file does not exist")
	assert.ErrorContains(t, err, "the path a.yaml is a file")
	assert.Zero(t, result)
}

func TestTheRevisionFillsItsVariables(t *testing.T) {
	repo := gittest.New(t)
	commit := repo.Commit(files{"kustomization.yaml": kustomization, "a.yaml": configMap("a"), ".argocd-source.yaml": `
{repoURL: /elsewhere, targetRevision: other, kustomize: {commonLabels: {
  a: $ARGOCD_APP_REVISION, b: $ARGOCD_APP_REVISION_SHORT, c: $ARGOCD_APP_REVISION_SHORT_8, d: $ARGOCD_APP_SOURCE_TARGET_REVISION}}}`})
	result := latest(t, mustNew(t, specs(t, "[{repoURL: %q, path: ., targetRevision: main}]", repo.URL()), source.Options{}))
	assert.Equal(t, map[string]string{"a": commit, "b": commit[:7], "c": commit[:8], "d": "main"}, result.Manifests[0].Object.GetLabels())
}

func TestCredentialsMayRefuseARepository(t *testing.T) {
	refusal := errors.New("not this one")
	_, err := mustNew(t, specs(t, `[{repoURL: "http://me:hunter2@127.0.0.1/a", path: .}]`), source.Options{
		Credentials: func(context.Context, string) (git.RepositoryOptions, error) { return git.RepositoryOptions{}, refusal },
	}).Resolve(t.Context(), render.Request{})
	require.ErrorIs(t, err, refusal)
	assert.EqualError(t, err, "repository http://127.0.0.1/a: not this one")
}

func token(value string) func(context.Context, string) (git.RepositoryOptions, error) {
	return func(context.Context, string) (git.RepositoryOptions, error) {
		return git.RepositoryOptions{Token: value}, nil
	}
}

func TestARenderIsKeptUntilAnythingThatItDependsOnChanges(t *testing.T) {
	need(t, "sh")
	repo, log := gittest.New(t), filepath.Join(t.TempDir(), "runs")
	repo.Commit(files{"a.yaml": configMap("a")})
	plugin := func(env ...string) map[string]source.Command {
		return map[string]source.Command{"count": {Args: []string{"sh", "-c", `echo >> "$0"; cat a.yaml`, log}, Env: env}}
	}
	spec := source.Spec{RepoURL: repo.URL(), Path: ".", Plugin: &source.Plugin{Name: "count"}}
	opts := source.Options{Plugins: plugin(), Cache: &source.Cache{}}
	runs := func(req render.Request) int {
		var group errgroup.Group
		renderer := mustNew(t, []source.Spec{spec}, opts)
		for range 3 {
			group.Go(func() error { _, err := renderer.Render(t.Context(), render.Request{}); return err })
		}
		require.NoError(t, group.Wait())
		mustRender(t, mustNew(t, []source.Spec{spec}, opts), req)
		lines, err := os.ReadFile(log)
		require.NoError(t, err)
		return len(lines)
	}
	changes := []func(){
		func() {},
		func() { opts.App = "a" },
		func() { opts.Namespace = "a" },
		func() { opts.Project = "a" },
		func() { opts.Plugins = plugin("A=1") },
		func() { opts.Credentials = token("a") },
		func() { opts.Credentials = token("b") },
		func() { opts.Cluster = newCluster("v1.30.0") },
		func() { opts.Cluster = newCluster("v1.31.0") },
		func() { opts.Cluster = newCluster("v1.31.0", widget) },
		func() { opts.Limits.MaxFiles = 50 },
		func() { spec.TargetRevision = "main" },
		func() { spec.Plugin.Env = []source.EnvVar{{Name: "A"}} },
		func() { repo.Commit(files{"b": ""}) },
	}
	for i, change := range changes {
		change()
		require.Equal(t, i+1, runs(render.Request{}), "change %d", i)
	}
	assert.Equal(t, len(changes)+1, runs(render.Request{HardRefresh: true}))
}

func TestFetchedCommitsAreBoundedAndServeOnlyTheSameCredentials(t *testing.T) {
	cache := source.NewCache(source.CacheOptions{MaxRepositories: 2})
	repo := gittest.New(t)
	commit := repo.Commit(files{"a.yaml": configMap("a")})
	renderAs := func(app, secret string) error {
		_, err := mustNew(t, []source.Spec{{RepoURL: repo.URL(), Path: ".", TargetRevision: commit}},
			source.Options{App: app, Cache: cache, Credentials: token(secret)}).Render(t.Context(), render.Request{})
		return err
	}
	require.NoError(t, renderAs("shop", "first"))
	require.NoError(t, os.RemoveAll(repo.Dir()))

	assert.NoError(t, renderAs("other", "first"))
	assert.Error(t, renderAs("shop", "second"))
	assert.Error(t, renderAs("shop", "third"))
	assert.Error(t, renderAs("shop", "first"), "two others have taken its place")
}

func TestAResolvedRevisionHoldsForAsLongAsAsked(t *testing.T) {
	repo, start := gittest.New(t), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	cache, all := &source.Cache{}, specs(t, "[{repoURL: %q, path: .}]", repo.URL())
	var want string
	for i, step := range []struct {
		every, at   time.Duration
		hard, fresh bool
	}{
		{every: time.Minute, fresh: true},
		{every: time.Minute, at: 59 * time.Second},
		{every: time.Minute, at: time.Minute, fresh: true},
		{every: time.Minute, at: time.Minute, hard: true, fresh: true},
		{at: time.Minute, fresh: true},
		{every: time.Minute, at: time.Minute},
		{every: time.Minute, fresh: true},
	} {
		if head := repo.Commit(files{"n": string(rune('a' + i))}); step.fresh {
			want = head
		}
		got, err := mustNew(t, all, source.Options{Cache: cache, ResolveEvery: step.every}).
			Resolve(t.Context(), render.Request{Time: start.Add(step.at), HardRefresh: step.hard})
		require.NoError(t, err)
		assert.Equal(t, want, got, "step %d", i)
	}
}
