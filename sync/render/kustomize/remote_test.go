package kustomize

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/kustomize/api/resource"
)

// These are matched and never built, so that a mistake cannot reach a host.
func TestWhatKustomizeWouldClone(t *testing.T) {
	for _, remote := range []string{"github.com/org/repo", "GitHub.com:org/repo", "git@host.invalid:org/repo", "ssh://host.invalid/a/b", "file:///repo"} {
		assert.True(t, isCloned(remote), remote)
	}
	for _, local := range []string{"../base", "role@team.yaml", "vendor/github.com/org/repo", "system:role.yaml"} {
		assert.False(t, isCloned(local), local)
	}
}

// An origin is the only public way to Kustomize's own reading of a reference, and contacts nothing.
func TestReferencesAreReadAsKustomizeReadsThem(t *testing.T) {
	read := 0
	for _, server := range []string{
		"https://host.invalid/", "HTTP://host.invalid:8080/", "https://me@host.invalid/", "https://me:pw@host.invalid/", "ssh://git@host.invalid:22/",
		"git@host.invalid:", "git@host.invalid/", "org-1@host.invalid:", "github.com/", "GitHub.com:", "git@github.com:", "git@github.com/",
		"ssh://git@github.com/", "http://github.com/", "file:///", "file://", "oci://host.invalid/", "host.invalid/",
	} {
		for _, rest := range []string{
			"", "repo", "org/repo", "org/repo/", "org/repo/a/b", "org/repo.git", "org/repo.git/a", "group/sub/repo//a/b", "org/repo.git//a",
			"org/project/_git/repo/a", "org/_git/repo//a", "org/repo//a/../b", "org/repo//../a", "org/repo/.github/a", "/srv/repo.git/a",
		} {
			for _, query := range []string{"", "?ref=a/b", "?version=v1", "?version=v1&ref=v2&timeout=5", "?ref=%zz"} {
				reference := server + rest + query
				got, err := parseRemoteBase(reference)
				if err != nil {
					assert.Empty(t, (&resource.Origin{}).Append(reference).Repo, reference)
					continue
				}
				assert.True(t, isCloned(reference), reference)
				want := (&resource.Origin{}).Append(reference)
				if got.dir == "." { // Kustomize's origin then has the name of its placeholder for the clone.
					want.Path = "."
				}
				assert.Equal(t, *want, resource.Origin{Repo: got.URL, Ref: got.Ref, Path: got.dir}, reference)
				read++
			}
		}
	}
	assert.Greater(t, read, 900)
}

func TestOptionsOfAReference(t *testing.T) {
	for query, want := range map[string]Repository{
		"":                             {Submodules: true},
		"?submodules=false&timeout=90": {Timeout: 90 * time.Second},
		"?submodules=what&timeout=2m":  {Submodules: true, Timeout: 2 * time.Minute},
	} {
		got, err := parseRemoteBase("git::https://host.invalid/a/b" + query)
		require.NoError(t, err)
		want.URL = "https://host.invalid/a/b"
		assert.Equal(t, want, got.Repository)
	}
}
