package git

import (
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
)

var (
	printableText = regexp.MustCompile(`^[ -~]+$`)
	onlySteps     = regexp.MustCompile(`^([~^]\d{0,6})*$`)
)

func FuzzSubmodulesAndAncestorsAreReadAsGitReadsThem(f *testing.F) {
	f.Add("\ufeff[submodule \"a\"]\r\n\tpath = lib/a/ ; comment\r\n\tURL = ../a.git\r\n[submodule.b]\npath", "~1^")
	f.Add(`a "b" \c #;`, "^0~~0^1")
	f.Add("[submodule", "^2")
	repo := gittest.New(f)
	var history []string
	for i := range 4 {
		history = append(history, repo.Commit(map[string]string{"a": strconv.Itoa(i)}))
	}
	declaredIn := func(text string) (map[string]string, error) {
		return (&node{children: []*node{{name: ".gitmodules", data: text}}}).declaredModules()
	}
	f.Fuzz(func(t *testing.T, text, steps string) {
		if urls, err := declaredIn(text); err != nil {
			require.Empty(t, urls)
			require.ErrorContains(t, err, ".gitmodules")
		}
		if printableText.MatchString(text) {
			quoted := strconv.Quote(text) // For these characters, Git quotes as Go does.
			urls, err := declaredIn("[submodule " + quoted + "]\n\tpath = " + quoted + "\n\turl = " + quoted + "\n")
			require.NoError(t, err)
			require.Equal(t, map[string]string{path.Clean(text): text}, urls)
		}
		if !onlySteps.MatchString(steps) {
			return
		}
		got, err := ResolveLocal(t.Context(), repo.Dir(), "HEAD"+steps)
		if at := len(history) - 1 - generationsIn(steps, len(history)); at >= 0 {
			require.NoError(t, err)
			require.Equal(t, history[at], got)
		} else {
			require.ErrorContains(t, err, "no such ancestor")
		}
	})
}

// generationsIn returns how far the steps go back in a history without merges, where a second parent is beyond its length.
func generationsIn(steps string, length int) (generations int) {
	for _, step := range strings.Fields(strings.NewReplacer("~", " ~", "^", " ^").Replace(steps)) {
		count, err := strconv.Atoi(step[1:])
		if err != nil {
			count = 1
		}
		if step[0] == '^' && count > 1 {
			return length
		}
		generations += count
	}
	return generations
}
