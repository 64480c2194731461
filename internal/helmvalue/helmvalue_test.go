package helmvalue_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/internal/helmvalue"
	"github.com/syncline-io/syncline/internal/testkit"
)

func TestAnEscapedTextIsReadBack(t *testing.T) {
	testkit.Check(t, func(rt *rapid.T) {
		text := rapid.StringMatching(`[a{},=\\\n]{0,8}`).Draw(rt, "text")
		value := helmvalue.Escape(text, true)
		_, isList := helmvalue.List(value)
		require.False(rt, isList)
		if !strings.HasPrefix(text, "{") {
			text = strings.ReplaceAll(text, `\,`, ",")
		}
		require.Equal(rt, text, helmvalue.Text(value))
	})
}
