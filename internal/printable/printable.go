// Package printable escapes the characters by which a text could pass for another, or take over a terminal.
package printable

import (
	"strconv"
	"strings"
	"unicode"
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

// With is the one rule for all output. It also replaces invalid UTF-8.
func With(raw string, spell func(rune) string) string {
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

// Line spells control characters as Go does, and as YAML does between double quotes.
func Line(raw string) string {
	return With(raw, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// Lines is [Line] for each line of a text.
func Lines(raw string) string {
	lines := strings.Split(raw, "\n")
	for i := range lines {
		lines[i] = Line(lines[i])
	}
	return strings.Join(lines, "\n")
}
