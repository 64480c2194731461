package git_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/render/git"
)

func TestResolveLocalKnowsAncestorsAndRemoteBranches(t *testing.T) {
	repo := gittest.New(t)
	first := repo.Commit(map[string]string{"a": "1"})
	second := repo.Commit(map[string]string{"a": "2"})
	repo.Tag("v1.2.0")
	third := repo.Commit(map[string]string{"a": "3"})
	remote := filepath.Join(repo.Dir(), ".git", "refs", "remotes", "origin")
	require.NoError(t, os.MkdirAll(remote, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(remote, "main"), []byte(second+"\n"), 0o600))
	for revision, want := range map[string]string{
		"HEAD": third, "main^0": third, "HEAD~": second, "HEAD^": second, "main~2": first, "HEAD^^": first, third[:8] + "~1^1": first,
		"origin/main": second, "origin/main~1": first, "^1.0.0": second, "1.x": second,
		"HEAD~3": "", "HEAD^2": "", "origin/other": "",
	} {
		got, err := git.ResolveLocal(t.Context(), repo.Dir(), revision)
		assert.Equal(t, want, got, revision)
		assert.Equal(t, want == "", err != nil, "%s: %v", revision, err)
	}
}
