package cel_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/health/cel"
	"github.com/syncline-io/syncline/internal/testkit"
)

const (
	plainList = "- apiVersion: example.com/v1\n  kind: Widget\n  current: |-\n    a &&\n    !b\n  failed: false\n"
	flowList  = `[{"apiVersion": "example.com/v1", "kind": "Widget", "current": "a &&\n!b", "failed": "false"}]`
)

func TestParseReadsEveryFormAlike(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plainList)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"list":                  plainList,
		"JSON":                  flowList,
		"JSON with tabs":        "{\n\t\"healthCheckExprs\":\t" + flowList + "\n}",
		"under the key":         "healthCheckExprs:\n" + plainList,
		"Kustomization":         "kind: Kustomization\nmetadata: {name: a}\nspec:\n  interval: 1m\n  healthCheckExprs: " + flowList,
		"beside another object": "kind: GitRepository\nmetadata: {name: a}\n---\n" + plainList,
		"byte-order mark":       "\ufeff" + plainList,
		"UTF-16":                utf16,
		"CRLF":                  strings.ReplaceAll(plainList, "\n", "\r\n"),
		"empty documents":       "# rules\n---\n---\n# none\n---\n" + plainList + "---\n",
		"null expression":       plainList + "  message: null\n",
		"anchors":               "base: &base {apiVersion: example.com/v1, failed: 'false'}\nk: &k Widget\nhealthCheckExprs:\n- {<<: *base, kind: *k, current: \"a &&\\n!b\"}",
		"at the size limit":     plainList + strings.Repeat("#", cel.MaxFileSize-len(plainList)),
	} {
		t.Run(name, func(t *testing.T) {
			rules, err := cel.Parse([]byte(text))
			require.NoError(t, err)
			assert.Equal(t, []cel.Rule{{APIVersion: "example.com/v1", Kind: "Widget", Current: "a &&\n!b", Failed: "false"}}, rules)
		})
	}
}

func TestParseGathersTheRulesOfAllDocuments(t *testing.T) {
	for text, count := range map[string]int{"": 0, "# none": 0, "[]": 0, "healthCheckExprs:": 0, plainList + "---\n" + flowList: 2} {
		rules, err := cel.Parse([]byte(text))
		require.NoError(t, err)
		assert.Len(t, rules, count)
	}
}

func TestParseRefuses(t *testing.T) {
	tests := []struct {
		name, text string
		want       []string
	}{
		{"unknown keys", plainList + "  inprogress: a\n- healthy: b\n", []string{
			`line 7: health rule 1 (example.com/v1 Widget): unknown key "inprogress"`, `line 8: health rule 2: unknown key "healthy"`,
		}},
		{"a key twice", plainList + "  failed: a\n", []string{`"failed" already defined`}},
		{"a list as expression", "- current: [a]", []string{"current must be a string"}},
		{"unquoted negation", "- current: !has(a.b)\n- failed: ! ready", []string{"line 1: health rule 1: current begins with !", "line 2: health rule 2: failed begins with !"}},
		{"a rule that is no mapping", "- a", []string{"health rule 1 is not a mapping"}},
		{"a rule outside a list", "apiVersion: v1\ncurrent: a", []string{"line 1: expected a list"}},
		{"a misspelt key", "metadata: {}\nspec: {healthCheckExpr: []}", []string{"expected a list"}},
		{"a mapping under the key", "healthCheckExprs: {current: a}", []string{"expected a list"}},
		{"plain text", "hello", []string{"expected a list"}},
		{"broken YAML", plainList + "---\n- [", []string{"line 8"}},
		{"too large", strings.Repeat(" ", cel.MaxFileSize+1), []string{"limit of 1048576 bytes"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			rules, err := cel.Parse([]byte(tt.text))
			assert.Nil(t, rules)
			for _, want := range tt.want {
				assert.ErrorContains(t, err, want)
			}
		})
	}
}

func TestRulesWrittenAsJSONReadBack(t *testing.T) {
	text := rapid.StringMatching(`[ -~\n\té]{0,12}`)
	testkit.Check(t, func(t *rapid.T) {
		draw := func() string { return text.Draw(t, "text") }
		want := []cel.Rule{{
			APIVersion: draw(), Kind: draw(), Current: draw(), InProgress: draw(), Failed: draw(), Suspended: draw(), Message: draw(),
		}}
		data, err := json.Marshal(want)
		require.NoError(t, err)
		got, err := cel.Parse(data)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	})
}
