package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/internal/testkit"
)

// invisible has one character of each sort that a terminal does not show for what it is.
const invisible = "\x01\x1b\x7f\r\u0085\u009b\u00a0\u00ad\u034f\u061c\u200b\u200d\u200f\u2028\u202e\u2060\u2066\u2800\u3164\ufe0f\ufeff\uffff\U000e0041\U000e0100"

func TestOrdinaryTextIsNotEscaped(t *testing.T) {
	for _, text := range []string{"größer", "e\u0301", "пароль", "設定\u3000値", "שלום", "می\u200cخواهم", "\u26a0\ufe0f 🚀", `a\b "c"`} {
		assert.Equal(t, text, escape(text))
	}
	assert.Equal(t, `a\u200bb\U000e0041é\u200d`, escape("a\u200bb\U000e0041é\u200d"))
}

func TestEscapedJSONAndYAMLMeanTheSame(t *testing.T) {
	pieces := append(strings.Split(invisible, ""), "a", "é", " ", "\n", "\t", `"`, "'", `\`, `\x01`, ": ", "yes", strings.Repeat("word ", 30))
	texts := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5), func(parts []string) string { return strings.Join(parts, "") })
	testkit.Check(t, func(t *rapid.T) {
		value := map[string]any{texts.Draw(t, "key"): []any{texts.Draw(t, "first"), texts.Draw(t, "second"), 1.5, nil, true}}
		asJSON, err := encode(value, "  ")
		require.NoError(t, err)
		asYAML, err := escapedYAML(value)
		require.NoError(t, err)
		assert.False(t, strings.ContainsAny(asJSON+asYAML, invisible), "%q %q", asJSON, asYAML)

		var fromJSON, fromYAML map[string]any
		require.NoError(t, json.Unmarshal([]byte(asJSON), &fromJSON))
		require.NoError(t, yaml.Unmarshal([]byte(asYAML), &fromYAML))
		assert.Equal(t, value, fromJSON)
		assert.Equal(t, value, fromYAML)
	})
}

func TestWhatALibraryLogsIsEscaped(t *testing.T) {
	var out strings.Builder
	written, err := escaping{&out}.Write([]byte("a\u202e\n"))
	require.NoError(t, err)
	assert.Equal(t, 5, written)
	assert.Equal(t, "a\\u202e\n", out.String())
}
