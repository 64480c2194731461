package kustomize

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// These are matched and never built, so that a mistake cannot reach a host.
func TestWhatKustomizeWouldClone(t *testing.T) {
	for _, remote := range []string{"github.com/org/repo", "GitHub.com:org/repo", "git@host.invalid:org/repo", "ssh://host.invalid/a/b", "file:///repo"} {
		assert.Regexp(t, cloned, remote)
	}
	for _, local := range []string{"../base", "role@team.yaml", "vendor/github.com/org/repo", "system:role.yaml"} {
		assert.NotRegexp(t, cloned, local)
	}
}
