package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"go.yaml.in/yaml/v2"
)

// isControl holds for the characters that can move the cursor, start an escape sequence or reorder a line, and for those
// that show as nothing or pass for a plain space.
func isControl(r rune) bool {
	const ideographicSpace, blankBraille = '\u3000', '\u2800'
	if r <= unicode.MaxASCII {
		return unicode.IsControl(r)
	}
	return r == blankBraille || r != ideographicSpace && !unicode.Is(unicode.Prepended_Concatenation_Mark, r) &&
		unicode.In(r, unicode.Cc, unicode.Cf, unicode.Z, unicode.Variation_Selector,
			unicode.Other_Default_Ignorable_Code_Point, unicode.Noncharacter_Code_Point)
}

// joinedScripts are written with joiners and non-joiners.
var joinedScripts = []*unicode.RangeTable{
	unicode.Arabic, unicode.Bengali, unicode.Devanagari, unicode.Kannada, unicode.Malayalam, unicode.Sinhala, unicode.Telugu,
}

// shapes reports whether r, though invisible, is the ordinary way to give the character before it its form.
func shapes(previous, r rune) bool {
	switch r {
	case '\ufe0e', '\ufe0f': // as text, or as an emoji
		return unicode.Is(unicode.So, previous) && !isControl(previous)
	case '\u200c', '\u200d':
		return unicode.In(previous, joinedScripts...) && !isControl(previous)
	}
	return false
}

// escapeWith is the one rule for all output. It also replaces invalid UTF-8.
func escapeWith(raw string, spell func(rune) string) string {
	var out strings.Builder
	var previous rune
	for _, r := range raw {
		if isControl(r) && !shapes(previous, r) {
			out.WriteString(spell(r))
		} else {
			out.WriteRune(r)
		}
		previous = r
	}
	return out.String()
}

// escape spells control characters as Go does, and as YAML does between double quotes.
func escape(raw string) string {
	return escapeWith(raw, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

func escapeLines(raw string) string {
	lines := strings.Split(raw, "\n")
	for i := range lines {
		lines[i] = escape(lines[i])
	}
	return strings.Join(lines, "\n")
}

// escapeJSON escapes the control characters that JSON allows as they are.
func escapeJSON(document string) string {
	return escapeWith(document, func(r rune) string {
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
