package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
)

func TestASyncSaysWhatItDoesToARollback(t *testing.T) {
	for _, c := range []struct {
		flags           string
		newCommit, held bool
		warning         string
	}{
		{warning: "has ended the hold of the rollback to entry 1"},
		{newCommit: true, warning: "has ended the hold of the rollback to entry 1"},
		{flags: " --automated", held: true, warning: "has undone the rollback to entry 1, but its hold stays"},
		{flags: " --automated", newCommit: true},
		{flags: " --dry-run", held: true},
	} {
		for _, all := range []string{"", " --all"} {
			t.Run(fmt.Sprint(c.flags, all, c.newCommit), func(t *testing.T) {
				repo, x := gittest.New(t), newTool(t)
				from := " --application " + ruleFile(t, memberApplication(repo.URL(), "a", "in-cluster", 0))
				for _, colour := range []string{"red", "blue"} {
					repo.Commit(map[string]string{"a/c.yaml": coloured("a", colour)})
					require.NotContains(t, x.run("", "sync"+from+all).stderr, "rollback")
				}
				back := x.run("", "rollback 1"+from)
				require.Equal(t, outcome{stdout: back.stdout}, back)
				if c.newCommit {
					repo.Commit(map[string]string{"a/c.yaml": coloured("a", "green")})
				}

				got := x.run("", "sync -o json"+from+all+c.flags)
				require.Equal(t, 0, got.code, got.stderr)
				assert.Contains(t, got.stderr, c.warning)
				assert.Len(t, got.document(t).Warnings, min(len(c.warning), 1))
				assert.Equal(t, c.held, strings.Contains(x.run("", "history"+from).stdout, "Held at entry 1"))
			})
		}
	}
}
