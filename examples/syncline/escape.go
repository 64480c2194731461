package main

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"

	"go.yaml.in/yaml/v2"

	"github.com/syncline-io/syncline/internal/printable"
)

func escape(raw string) string { return printable.Line(raw) }

func escapeLines(raw string) string { return printable.Lines(raw) }

// escapeJSON escapes the control characters that JSON allows as they are.
func escapeJSON(document string) string {
	return printable.With(document, func(r rune) string {
		if r == '\n' {
			return "\n"
		}
		if high, low := utf16.EncodeRune(r); high != unicode.ReplacementChar {
			return fmt.Sprintf(`\u%04x\u%04x`, high, low)
		}
		return fmt.Sprintf(`\u%04x`, r)
	})
}

// YAML has escapes only between double quotes, and the library uses those only for a string that it cannot print. So a
// string that needs them is given forceQuotes at its end, which is then taken out of the document.
const forceQuotes, forceQuotesEscaped = "\x01", `\x01`

// escapedYAML returns a document that has no control character, and still means the value.
func escapedYAML(value any) (string, error) {
	data, err := yaml.Marshal(withForcedQuotes(value))
	return escapeLines(strings.ReplaceAll(string(data), forceQuotesEscaped+`"`, `"`)), err
}

// withForcedQuotes returns a copy of a JSON value, with forceQuotes after each string that needs them, or that could be
// taken for one that has them.
func withForcedQuotes(value any) any {
	switch value := value.(type) {
	case string:
		if escapeLines(value) != value || strings.Contains(value, forceQuotesEscaped) {
			return value + forceQuotes
		}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withForcedQuotes(item)
		}
		return items
	case map[string]any:
		fields := make(map[any]any, len(value))
		for key, item := range value {
			fields[withForcedQuotes(key)] = withForcedQuotes(item)
		}
		return fields
	}
	return value
}

// escaping is a stream for the lines that libraries log.
type escaping struct{ io.Writer }

func (e escaping) Write(lines []byte) (int, error) {
	if _, err := io.WriteString(e.Writer, escapeLines(string(lines))); err != nil {
		return 0, err
	}
	return len(lines), nil
}
