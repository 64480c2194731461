package git_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/render/git"
)

func commitVersion(source *gittest.Repo, version string) string {
	return source.Commit(map[string]string{"version": version})
}

func requireVersion(t *testing.T, repo *git.Repository, revision, want string) {
	t.Helper()
	snapshot, err := repo.Snapshot(t.Context(), revision)
	require.NoError(t, err, revision)
	got, err := fs.ReadFile(snapshot.FS, "version")
	require.NoError(t, err)
	require.Equal(t, want, string(got), revision)
}

func TestRevisionsResolveToFullCommitIDs(t *testing.T) {
	overEveryProtocol(t, func(t *testing.T, source *gittest.Repo, opts git.RepositoryOptions) {
		old := commitVersion(source, "old")
		first := commitVersion(source, "first")
		source.Tag("v1.0.0")
		source.Tag("shared")
		second := commitVersion(source, "second")
		source.AnnotatedTag("v1.10.0")
		third := commitVersion(source, "third")
		source.Branch("shared")
		source.Branch("feature/x")
		source.Tag("v1.9.0")
		source.Tag("v2.0.0-rc.1")
		head := commitVersion(source, "head")
		repo := open(t, opts)

		for revision, want := range map[string]string{
			"": head, "HEAD": head, "main": head, "refs/heads/main": head, "feature/x": third,
			"v1.0.0": first, "v1.10.0": second, "refs/tags/v1.10.0": second,
			"shared": third, "refs/tags/shared": first,
			strings.ToUpper(old): old, head[:7]: head, old[:9]: old,
			"1.x": second, "*": second, ">=1.0.0 <1.10": third, "~1.0": first, ">=2.0.0-0": third,
		} {
			got, err := repo.Resolve(t.Context(), revision)
			require.NoError(t, err, revision)
			assert.Equal(t, want, got, revision)
		}
		requireVersion(t, repo, "v1.10.0", "second")

		for revision, want := range map[string]string{
			"gone": "no branch or tag", "1.9": "no branch or tag", "x": "no branch or tag", head[:6]: "no branch or tag",
			"main~1": "no branch or tag", "3.x": "no tag is a version", "abcdef012": "no such commit", strings.Repeat("a", 40): "no such commit",
		} {
			_, err := repo.Snapshot(t.Context(), revision)
			assert.ErrorContains(t, err, want, revision)
			assert.ErrorContains(t, err, revision)
		}
	})
}

func TestAnEmptyRepositoryIsAnError(t *testing.T) {
	overEveryProtocol(t, func(t *testing.T, _ *gittest.Repo, opts git.RepositoryOptions) {
		_, err := open(t, opts).Resolve(t.Context(), "")
		assert.ErrorContains(t, err, "the repository is empty")
	})
}

func TestOldCommitsAndRewrittenBranchesCanBeRead(t *testing.T) {
	overEveryProtocol(t, func(t *testing.T, source *gittest.Repo, opts git.RepositoryOptions) {
		var ids []string
		for i := range 55 {
			ids = append(ids, commitVersion(source, fmt.Sprint(i)))
		}
		repo := open(t, opts)
		requireVersion(t, repo, "main", "54")
		requireVersion(t, repo, ids[53], "53")
		requireVersion(t, repo, ids[0], "0")

		source.Reset(ids[10])
		commitVersion(source, "rewritten")
		requireVersion(t, repo, "main", "rewritten")
		requireVersion(t, repo, ids[54], "54")

		runGit(t, source.Dir(), "config", "uploadpack.allowAnySHA1InWant", "true")
		requireVersion(t, repo, ids[30], "30")
		_, err := repo.Snapshot(t.Context(), strings.Repeat("a", 40))
		assert.ErrorContains(t, err, "commit")
	})
}

func TestSizeLimitsRefuse(t *testing.T) {
	similar := map[string]string{}
	for i := range 40 {
		similar[fmt.Sprint("file", i)] = strings.Repeat("the same line\n", 1000) + fmt.Sprint(i)
	}
	for name, files := range map[string]map[string]string{
		"one file that compresses well": {"big": strings.Repeat("0", 1<<20)},
		"files that are sent as deltas": similar,
	} {
		t.Run(name, func(t *testing.T) {
			overEveryProtocol(t, func(t *testing.T, source *gittest.Repo, opts git.RepositoryOptions) {
				source.Commit(files)
				_, err := open(t, opts).Snapshot(t.Context(), "")
				require.NoError(t, err)
				opts.MaxSize = 100_000
				_, err = open(t, opts).Snapshot(t.Context(), "")
				assert.ErrorContains(t, err, "limit of 100000 bytes")
			})
		})
	}
}

func TestHistoryDoesNotCountTowardsTheSizeLimit(t *testing.T) {
	overEveryProtocol(t, func(t *testing.T, source *gittest.Repo, opts git.RepositoryOptions) {
		commitVersion(source, strings.Repeat("0", 1<<20))
		commitVersion(source, "small")
		opts.MaxSize = 100_000
		requireVersion(t, open(t, opts), "", "small")
	})
}

func TestResolvingFetchesNothingAndACommitIsFetchedOnce(t *testing.T) {
	source := gittest.New(t)
	id := commitVersion(source, "one")
	source.AnnotatedTag("v1.0.0")
	server := serveHTTP(t, source)
	repo := open(t, server.options())

	for _, revision := range []string{id, "", "main", "v1.0.0", "1.x", id[:7]} {
		got, err := repo.Resolve(t.Context(), revision)
		require.NoError(t, err)
		assert.Equal(t, id, got)
	}
	assert.EqualValues(t, 5, server.listings.Load(), "a full id needs no request")
	assert.Zero(t, server.fetches.Load())

	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			snapshot, err := repo.Snapshot(t.Context(), id)
			if assert.NoError(t, err) {
				_, err = fs.ReadFile(snapshot.FS, "version")
				assert.NoError(t, err)
			}
		})
	}
	readers.Wait()
	assert.EqualValues(t, 6, server.listings.Load())
	assert.EqualValues(t, 1, server.fetches.Load())
}

func TestTheLeastRecentlyUsedCommitIsDropped(t *testing.T) {
	padding := strings.Repeat(".", 10_000)
	for name, limit := range map[string]func(*git.RepositoryOptions){
		"by count": func(o *git.RepositoryOptions) { o.CacheCommits = 2 },
		"by size":  func(o *git.RepositoryOptions) { o.CacheSize = 25_000 },
	} {
		t.Run(name, func(t *testing.T) {
			source := gittest.New(t)
			for _, branch := range []string{"a", "b", "c"} {
				commitVersion(source, branch+padding)
				source.Branch(branch)
			}
			server := serveHTTP(t, source)
			opts := server.options()
			limit(&opts)
			repo := open(t, opts)
			var fetches []int64
			for _, branch := range []string{"a", "b", "a", "c", "a", "b"} {
				requireVersion(t, repo, branch, branch+padding)
				fetches = append(fetches, server.fetches.Load())
			}
			assert.Equal(t, []int64{1, 2, 2, 3, 3, 4}, fetches)
		})
	}
}

func TestLocalRepositoriesNeedNoGitProgram(t *testing.T) {
	source := gittest.New(t)
	commitVersion(source, "one")
	t.Setenv("PATH", "")
	t.Chdir(filepath.Dir(source.Dir()))
	for _, url := range []string{source.URL(), source.Dir(), source.URL() + "/.git", filepath.Base(source.Dir())} {
		requireVersion(t, open(t, git.RepositoryOptions{URL: url}), "", "one")
	}
	_, err := open(t, git.RepositoryOptions{URL: t.TempDir()}).Resolve(t.Context(), "")
	assert.ErrorContains(t, err, "not the top directory of a Git repository")
}

func TestLocalRepositoriesWithExtensions(t *testing.T) {
	source := gittest.New(t)
	commitVersion(source, "one")
	runGit(t, source.Dir(), "sparse-checkout", "set", "deploy")
	repo := open(t, git.RepositoryOptions{URL: source.Dir()})
	requireVersion(t, repo, "", "one")

	hashed := t.TempDir()
	runGit(t, hashed, "init", "--object-format=sha256")
	_, err := open(t, git.RepositoryOptions{URL: hashed}).Resolve(t.Context(), "")
	assert.ErrorContains(t, err, "SHA-256")
}

func TestLocalRepositoriesAsGitLeavesThem(t *testing.T) {
	source := gittest.New(t)
	old := commitVersion(source, "one")
	source.AnnotatedTag("v1")
	commitVersion(source, "two")
	bare, linked := filepath.Join(t.TempDir(), "bare.git"), filepath.Join(t.TempDir(), "linked")
	runGit(t, source.Dir(), "clone", "--bare", "--no-local", ".", bare)
	runGit(t, source.Dir(), "worktree", "add", "--detach", linked, "v1")

	requireVersion(t, open(t, git.RepositoryOptions{URL: linked}), "", "one")
	repo := open(t, git.RepositoryOptions{URL: bare})
	requireVersion(t, repo, old[:7], "one")
	requireVersion(t, open(t, git.RepositoryOptions{URL: bare}), "v1", "one")

	commitVersion(source, "three")
	runGit(t, source.Dir(), "push", bare, "main")
	runGit(t, bare, "gc", "--quiet")
	requireVersion(t, repo, "main", "three")
}
