// Package mask takes known values out of another program's messages, and leaves the rest readable.
package mask

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Mark stands where a value was.
const Mark = "***"

// A value shorter than this is hidden only where it is a whole word, or it would shred the message.
const distinctLength = 8

// yamlExcerpt is how YAML libraries quote text that they could not read as a value, and which is thus in no Set: one
// of the wrong type, and one that starts with "*", "&" or "{{".
var yamlExcerpt = regexp.MustCompile("(!!\\w+ )`[^`]*`|(anchor )'[^']*'|(invalid map key: |unsupported map key of type: ).*")

// Set is the values to hide. The zero value is empty.
type Set struct {
	spellings map[string]bool
}

// Add hides value: as it is, line by line, quoted once or twice, and in base64.
func (s *Set) Add(value string) {
	if s.spellings == nil {
		s.spellings = map[string]bool{}
	}
	for _, text := range append(strings.Split(value, "\n"), value) {
		if text = strings.TrimSpace(text); len(text) > 1 {
			s.spellings[text], s.spellings[escape(text)], s.spellings[escape(escape(text))] = true, true, true
		}
	}
	if value != "" {
		s.spellings[base64.StdEncoding.EncodeToString([]byte(value))] = true
	}
}

func escape(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

// Hide returns text with a [Mark] for each of the values.
func (s *Set) Hide(text string) string {
	longestFirst := func(a, b string) int {
		if len(a) != len(b) {
			return len(b) - len(a)
		}
		return strings.Compare(a, b)
	}
	for _, value := range slices.SortedFunc(maps.Keys(s.spellings), longestFirst) {
		switch {
		case !strings.Contains(text, value):
		case len(value) >= distinctLength:
			text = strings.ReplaceAll(text, value, Mark)
		default:
			text = hideWord(text, value)
		}
	}
	return yamlExcerpt.ReplaceAllString(text, "${1}${2}${3}"+Mark)
}

func hideWord(text, word string) string {
	var out strings.Builder
	for i := 0; i < len(text); {
		// The "n" of an escaped line break is no part of the next word.
		starts := !isWordAt(text, i-1) || i > 1 && text[i-2] == '\\'
		if starts && strings.HasPrefix(text[i:], word) && !isWordAt(text, i+len(word)) {
			out.WriteString(Mark)
			i += len(word)
			continue
		}
		out.WriteByte(text[i])
		i++
	}
	return out.String()
}

func isWordAt(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
