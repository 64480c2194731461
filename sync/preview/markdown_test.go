package preview_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/preview"
)

var (
	fenceLine = regexp.MustCompile("^ {0,3}(`{3,})")
	codeSpan  = regexp.MustCompile("`[^`|]+`")
	codeTag   = regexp.MustCompile("<code>[^<>`@]*</code>")
)

// outsideCode returns the lines of a comment without its fences, and with "C" for each piece of code.
func outsideCode(t require.TestingT, comment string) string {
	var outside strings.Builder
	open := ""
	for line := range strings.Lines(comment) {
		switch fence := fenceLine.FindStringSubmatch(line); {
		case fence != nil && open == "":
			open = fence[1]
		case fence != nil && len(fence[1]) >= len(open):
			open = ""
		case open == "" && strings.HasPrefix(line, "<"):
			outside.WriteString(codeTag.ReplaceAllString(line, "C"))
		case open == "":
			outside.WriteString(codeSpan.ReplaceAllString(line, "C"))
		}
	}
	require.Empty(t, open, "a fence is not closed")
	return outside.String()
}

func update(name, key, value string) preview.Object {
	with := func(value string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "a.io/v1", "kind": "A", key: value}}
	}
	return preview.Object{Key: cluster.Key{Kind: "A", Name: name}, Action: sync.ActionUpdate, Reason: name, Diff: diff.Between(with(value+"1"), with(value+"2"))}
}

func TestNoTextChangesWhatStandsOutsideCode(t *testing.T) {
	comment := func(text string, count int) string {
		app := preview.Application{
			Name: text, Base: text, Revision: text, Digest: text, Errors: []string{text}, Warnings: []string{text}, Objects: []preview.Object{update(text, text, text)},
		}
		return preview.Markdown([]preview.Application{app, app}[:count]...)
	}
	pieces := rapid.SampledFrom([]string{
		"`", "```", "````", "~~~", "\n", "\n\n", "\r", "|", `\`, " ", "</details>", "</code>", "<img src=x>", "<!--", "@team", "#1", "[a](b)", "&", "\x1b", "\u202e", "\u2028", "\xff",
	})
	testkit.Check(t, func(t *rapid.T) {
		text, count := strings.Join(rapid.SliceOfN(pieces, 1, 8).Draw(t, "text"), ""), rapid.IntRange(1, 2).Draw(t, "applications")
		got := comment(text, count)
		assert.Equal(t, outsideCode(t, comment("plain", count)), outsideCode(t, got))
		assert.NotRegexp(t, "[\r\x1b\u202e\u2028]", got)
		assert.True(t, utf8.ValidString(got))
	})
}

func TestACommentKeepsToItsLimitAndSaysWhatItLacks(t *testing.T) {
	long := strings.Repeat("é`", 400)
	var apps []preview.Application
	for i := range 150 {
		apps = append(apps, preview.Application{
			Name: fmt.Sprint(i, long), Errors: []string{long}, Warnings: []string{long}, Objects: []preview.Object{update(long, "a", strings.Repeat(long+"\n", 4))},
		})
	}
	apps = append(apps, preview.Application{Name: "last", Objects: []preview.Object{{Key: cluster.Key{Kind: "Namespace", Name: "shop"}, Action: sync.ActionDelete}}})
	got := preview.Markdown(apps...)
	assert.LessOrEqual(t, len(got), preview.MaxMarkdown)
	assert.True(t, utf8.ValidString(got))
	assert.True(t, strings.HasPrefix(got, "### 151 of 151 applications: 150 to update, 1 to delete\n"))
	assert.Contains(t, got, "| `last` | **Delete** | `Namespace shop` |")
	outside := outsideCode(t, got)
	assert.Regexp(t, `(?s)more lines left out.*more rows left out.*diffs left out`, outside)
	assert.Equal(t, strings.Count(outside, "<details>"), strings.Count(outside, "</details>"))
}

func TestALargeDiffLeavesRoomForTheOthers(t *testing.T) {
	large := preview.Compare(preview.Render{}, rendered(t, configMap("a", fmt.Sprintf("%q", strings.Repeat("a line of a dashboard\n", 4000)))+configMap("b", "small")))
	got := preview.Markdown(large)
	assert.InDelta(t, preview.MaxMarkdown-1000, len(got), 1000)
	assert.Regexp(t, `(?s)more lines left out.*\+  key: small`, got)
}

func TestAFailureDoesNotPassForNoChanges(t *testing.T) {
	assert.Equal(t, "### `shop`: no changes\n", preview.Markdown(preview.Application{Name: "shop"}))
	assert.Equal(t, "### `shop`: could not compare\n\n```text\nno cluster\n```\n", preview.Markdown(preview.Application{Name: "shop", Errors: []string{"no cluster"}}))
}
