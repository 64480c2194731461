package program

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASecretIsNotShownForHavingLostItsStart(t *testing.T) {
	for _, length := range []int{1 << 20, stderrKept} {
		secret := "start" + strings.Repeat("x", length)
		var stderr tail
		_, err := stderr.Write([]byte("got " + secret + "\nthe cause"))
		require.NoError(t, err)
		said := stderr.text(func(text string) string { return strings.ReplaceAll(text, secret, "***") })
		assert.True(t, strings.HasSuffix(said, "the cause"))
		assert.False(t, strings.Contains(said, "x"))
	}
}
