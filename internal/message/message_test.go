package message_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/message"
)

func ExampleClipTo() {
	fmt.Println(message.ClipTo(`Service/web: the value "aaaaaaaaaaaaaaaaaaaa" is too long`, 27))
	// Output: Service/web ... is too long
}

func TestClipLeavesTextThatFits(t *testing.T) {
	for _, text := range []string{"", "short", strings.Repeat("a", 1024)} {
		assert.Equal(t, text, message.Clip(text))
	}
}

func TestClipKeepsBothEndsAndWholeCharacters(t *testing.T) {
	for _, filler := range []string{"a", "é", "世", "🙂"} {
		clipped := message.Clip("object: " + strings.Repeat(filler, 1024) + ": reason")
		assert.Regexp(t, `^object: .+ \.\.\. .+: reason$`, clipped)
		assert.LessOrEqual(t, len(clipped), 1024)
		assert.Greater(t, len(clipped), 1000)
		assert.True(t, utf8.ValidString(clipped))
	}
}
