package git_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
)

func TestRevisionsMeanWhatTheyDoToArgoCD(t *testing.T) {
	source := gittest.New(t)
	plain := commitVersion(source, "plain")
	source.Tag("v1.0.0")
	source.Tag("v1.1.0")
	source.Tag("both")
	source.Tag("alike")
	source.Branch("alike")
	prefixed := commitVersion(source, "prefixed")
	source.Tag("shop/v1.0.0")
	branch := commitVersion(source, "branch")
	for _, name := range []string{"both", "1.x", "3.x"} {
		source.Branch(name)
	}
	runGit(t, source.Dir(), "update-ref", "refs/pull/7/head", prefixed)
	repo := open(t, git.RepositoryOptions{URL: source.URL()})

	for _, c := range []struct{ prefix, revision, commit, warning string }{
		{"shop/", "v1.0.0", prefixed, ""},
		{"shop/", "1.*", prefixed, ""},
		{"shop/", "main", branch, ""},
		{"shop/", "shop/v1.0.0", prefixed, ""},
		{"", "1.x", plain, "for a branch, write refs/heads/1.x"},
		{"", "refs/heads/1.x", branch, ""},
		{"", "3.x", branch, ""},
		{"", "pull/7/head", prefixed, ""},
		{"", "both", branch, "write refs/heads/both or refs/tags/both"},
		{"", "tags/both", plain, ""},
		{"", "alike", plain, ""},
	} {
		renderer := func() render.Renderer { return git.New(repo, git.Options{Revision: c.revision, TagPrefix: c.prefix}) }
		for _, r := range []render.Renderer{renderer(), (&render.Cache{}).Wrap("key", renderer())} {
			result, err := r.Render(t.Context(), render.Request{})
			require.NoError(t, err, c)
			assert.Equal(t, c.commit, result.Revision, c)
			assert.Equal(t, c.warning != "", len(result.Warnings) > 0, c)
			assert.Contains(t, fmt.Sprint(result.Warnings), c.warning, c)
		}
	}
	_, err := git.New(repo, git.Options{Revision: "v1.1.0", TagPrefix: "shop/"}).Resolve(t.Context(), render.Request{})
	assert.ErrorContains(t, err, `there is no tag "shop/v1.1.0"`)
}

func TestTheIDOfAnAnnotatedTagMeansItsCommit(t *testing.T) {
	overEveryProtocol(t, func(t *testing.T, source *gittest.Repo, opts git.RepositoryOptions) {
		commit := commitVersion(source, "tagged")
		source.AnnotatedTag("v1")
		commitVersion(source, "later")
		printed, err := exec.CommandContext(t.Context(), "git", "-C", source.Dir(), "rev-parse", "v1").Output()
		require.NoError(t, err)
		tag := strings.TrimSpace(string(printed))
		require.NotEqual(t, commit, tag)

		for _, revision := range []string{tag, tag[:10]} {
			repo := open(t, opts)
			pinned, _, err := git.New(repo, git.Options{Revision: revision}).Pin(t.Context(), render.Request{})
			require.NoError(t, err)
			assert.Equal(t, commit, pinned)
			resolved, err := repo.Resolve(t.Context(), revision)
			require.NoError(t, err)
			assert.Equal(t, commit, resolved)
			requireVersion(t, repo, revision, "tagged")
		}
	})
}

func TestAPushOfAPrefixedTagConcernsItsVersion(t *testing.T) {
	const url = "https://git.example.com/shop"
	push := git.Push{URLs: []string{url}, Ref: "refs/tags/shop/v1.0.0"}
	assert.True(t, push.Concerns(url, "v1.0.0"))
	assert.False(t, push.Concerns(url, "v1.0.1"))
}
