package main

import (
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/internal/testkit"
)

var (
	colourSequence = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	eraseSequence  = regexp.MustCompile(`^\r\x1b\[K(\x1b\[A\x1b\[K)+`)
)

// replay acts as a terminal. It returns what stays on the screen, and each set of lines that was erased.
func replay(output string) (screen []string, erased [][]string) {
	for rest := colourSequence.ReplaceAllString(output, ""); rest != ""; {
		if match := eraseSequence.FindString(rest); match != "" {
			keep := len(screen) - strings.Count(match, "A")
			screen, erased, rest = screen[:keep:keep], append(erased, screen[keep:]), rest[len(match):]
			continue
		}
		var row string
		row, rest, _ = strings.Cut(rest, "\n")
		screen = append(screen, row)
	}
	return screen, erased
}

func TestProgressIsPlainLinesOffATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newTool(t)
		x.fake.Hold(webKey)
		whenBlocked(func() { x.fake.Release(webKey) })
		assert.Regexp(t, `^Sync wave 0
  Create apps/Deployment shop/web: missing
  waiting for health of apps/Deployment shop/web: .+
Sync wave 1
  Create ConfigMap shop/a: missing
Succeeded: 2 created
$`, x.expect(0, web(1)+configMap("a", "sync-wave: '1'"), "sync").stdout)
	})
}

func TestProgressIsRedrawnInPlaceOnATerminal(t *testing.T) {
	for _, size := range []struct{ columns, rows int }{{100, 24}, {20, 3}, {1, 1}} {
		synctest.Test(t, func(t *testing.T) {
			x := newTool(t).onTerminal(size.columns, size.rows)
			x.fake.Hold(webKey)
			screen, frames := replay(x.expect(1, web(1), "sync --wait --timeout 4s").stdout)
			assert.Equal(t, []string{"Sync wave 0", "  Create apps/Deployment shop/web: missing", "Failed: 1 created, 1 failed"}, screen)

			var all strings.Builder
			for _, frame := range frames {
				assert.LessOrEqual(t, len(frame), max(size.rows-1, 1))
				for _, row := range frame {
					assert.LessOrEqual(t, columnsOf(row), size.columns)
					all.WriteString(row + "\n")
				}
			}
			if size.columns == 100 {
				assert.Regexp(t, `Sync wave 0: waiting 3s\n  3s for health of apps/Deployment shop/web\n    .*replica`, all.String())
			}
		})
	}
}

func TestColourNeedsATerminalAndNoObjection(t *testing.T) {
	assert.NotContains(t, newTool(t).expect(1, web(1), "diff").stdout, "\x1b")

	x := newTool(t).onTerminal(80, 24)
	assert.Contains(t, x.expect(1, web(1), "diff").stdout, "\x1b[32m+kind: Deployment\x1b[0m\n")
	assert.NotContains(t, x.expect(0, web(1), "sync -o json").stdout, "\x1b")

	x.env.getenv = func(name string) string { return map[string]string{"NO_COLOR": "1"}[name] }
	assert.NotContains(t, x.expect(1, web(2), "diff").stdout, "\x1b")
}

func TestControlCharactersAreNeverPrintedRaw(t *testing.T) {
	const manifests = `---
apiVersion: v1
kind: ConfigMap
metadata: {name: a, annotations: {argocd.argoproj.io/sync-options: "\e[2J=1"}}
data: {text: "\e[2J\x9b\x7f\r\u202e", reordered: "a\u202eb", unseen: "a\u200b\U000e0041b"}
`
	for _, verb := range []string{"manifests", "plan", "diff", "status", "sync --wait"} {
		for _, format := range []string{"text", "json"} {
			x := newTool(t)
			x.fake.Fail(webKey, "bad\x1b[2J\u009b\nerror: forged")
			x.expect(0, configMap("a")+web(1), "sync")
			got := x.run(manifests+web(1), verb+" - --app shop -v -o "+format)
			require.Less(t, got.code, 2, got.stderr)
			assert.NotRegexp(t, "[\x1b\u009b\x7f\r\u202e\u200b\U000e0041]|\nerror: forged", got.stdout+got.stderr, "%s -o %s", verb, format)
		}
	}
}

func TestAnyTextFitsOnOneLine(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		raw := rapid.String().Draw(t, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		columns := rapid.IntRange(1, 40).Draw(t, "columns")
		shown := strings.TrimSuffix(line{{bold, raw}, {plain, raw}}.fit(columns).render(false), "\n")
		assert.Equal(t, escape(shown), shown)
		assert.LessOrEqual(t, columnsOf(shown), columns)
	})
}
