package kustomize

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/kustomize/api/resource"
)

// The references are only parsed, so none is contacted.
func FuzzNoRemoteReferenceIsMissedOrMisread(f *testing.F) {
	for _, seed := range []string{
		"https://me@host.invalid:8080/org/repo.git/a?ref=v1&timeout=5", "git@host.invalid:group/sub/repo//a/../b?version=v1",
		"ssh://git@host.invalid/org/project/_git/repo/a", "GitHub.com:org/repo/a", "file:///srv/repo", "../base", "role@team.yaml",
		"git@host.invalid\n:org/repo", "gİthub.com/org/repo", "httpſ://host.invalid/org/repo", "ssh://github.com:repo.git",
		"https://host.invalid/org/repo/a\nb//c",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, reference string) {
		if parsed, err := url.Parse(reference); err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") {
			require.Regexp(t, fetched, reference, "Kustomize would download it")
		}
		want := (&resource.Origin{}).Append(reference)
		if want.Repo != "" {
			require.True(t, isCloned(reference), "Kustomize would clone it")
		}
		got, err := parseRemoteBase(reference)
		if err != nil {
			return
		}
		if got.dir == "." { // Kustomize's origin then has the name of its placeholder for the clone.
			want.Path = "."
		}
		require.Equal(t, *want, resource.Origin{Repo: got.URL, Ref: got.Ref, Path: got.dir})
	})
}
