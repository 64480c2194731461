package git_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/internal/sourcetest"
	"github.com/syncline-io/syncline/sync/render/git"
)

func TestBranchNamesOnlyWhatResolvesThroughABranch(t *testing.T) {
	source := gittest.New(t)
	commit := commitVersion(source, "one")
	for _, name := range []string{"v1.0.0", "both", "shop/2.0.0"} {
		source.Tag(name)
	}
	for _, name := range []string{"both", "1.x", "3.x", "2.0.0"} {
		source.Branch(name)
	}
	runGit(t, source.Dir(), "update-ref", "refs/remotes/origin/cloned", commit)
	for _, url := range []string{source.URL(), sourcetest.New(t).Git("repo", source)} {
		repo := open(t, git.RepositoryOptions{URL: url})
		for _, c := range []struct{ prefix, revision, want string }{
			{"", "", "refs/heads/main"},
			{"", "HEAD", "refs/heads/main"},
			{"", "main", "refs/heads/main"},
			{"", "refs/heads/main", "refs/heads/main"},
			{"", "both", "refs/heads/both"},
			{"", "3.x", "refs/heads/3.x"},
			{"", "2.0.0", "refs/heads/2.0.0"},
			{"", "cloned", "refs/heads/cloned"},
			{"shop/", "2.0.0", ""},
			{"", "tags/both", ""},
			{"", "v1.0.0", ""},
			{"", "1.x", ""},
			{"", commit, ""},
			{"", commit[:8], ""},
			{"", "unknown", ""},
		} {
			got, err := git.New(repo, git.Options{Revision: c.revision, TagPrefix: c.prefix}).Branch(t.Context())
			require.NoError(t, err)
			assert.Equal(t, c.want, got, "%q of %s", c.revision, url)
		}
	}
}
