// Package mask takes known values out of another program's messages, and leaves the rest readable.
package mask

import (
	"encoding/base64"
	"encoding/json"
	"index/suffixarray"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Mark stands where a value was.
const Mark = "***"

// distinctLength is the length from which a value is hidden wherever it stands. A shorter one is hidden only as a whole
// word, or the message would become unreadable.
const distinctLength = 8

var (
	// yamlExcerpt is how YAML libraries quote text that they could not read as a value, and which is thus in no Set: one
	// of the wrong type, and one that starts with "*", "&", "{{" or "---".
	yamlExcerpt = regexp.MustCompile("(!!\\w+ )`(?s:.*?)`( as a | into |$)|(anchor )'[^']*'|" +
		"(invalid map key: |unsupported map key of type: |invalid Yaml document separator: ).*")
	lineNumber = regexp.MustCompile(`\bline \d+`)
)

// Set is the values to hide. The zero value is empty.
type Set struct {
	values, kept map[string]bool
}

// Add hides value and each of its lines: as they are, quoted, encoded, in another case, and in part.
func (s *Set) Add(value string) {
	if s.values == nil {
		s.values = map[string]bool{}
	}
	s.values[value] = true
	for line := range strings.Lines(value) {
		s.values[strings.TrimSpace(line)] = true
	}
}

// Keep leaves text readable, such as a file's name, even if a value is part of it. Line numbers are always kept.
func (s *Set) Keep(text string) {
	if s.kept == nil {
		s.kept = map[string]bool{}
	}
	s.kept[text] = true
}

// Hide returns text with a [Mark] for each of the values.
func (s *Set) Hide(text string) string {
	m := newMessage(text)
	for kept := range s.kept {
		for _, at := range m.find(kept) {
			m.keep(at, at+len(kept))
		}
	}
	for _, at := range lineNumber.FindAllStringIndex(text, -1) {
		m.keep(at[0], at[1])
	}
	for value := range s.values {
		for _, spelling := range spellingsOf(value) {
			m.hideAll(spelling)
		}
	}
	s.hideExcerpts(m)
	return yamlExcerpt.ReplaceAllString(m.String(), "${1}${3}${4}"+Mark+"${2}")
}

// spellingsOf returns the forms that quoting and a template's functions give a value.
func spellingsOf(value string) []string {
	spellings := []string{base64.StdEncoding.EncodeToString([]byte(value))}
	if value = strings.TrimSpace(value); len(value) < 2 {
		return spellings
	}
	inJSON, _ := json.Marshal(value) // a string always encodes
	for _, form := range []string{value, escape(value), string(inJSON[1 : len(inJSON)-1]), strings.ReplaceAll(value, "'", "''")} {
		spellings = append(spellings, form, escape(form))
	}
	spellings = append(spellings, url.QueryEscape(value))
	if len(value) < distinctLength-2 { // a short value such as "error" must not hide "Error" too
		return spellings
	}
	if plain, err := base64.StdEncoding.DecodeString(value); err == nil {
		spellings = append(spellings, strings.TrimSpace(string(plain)))
	}
	return append(spellings, strings.ToUpper(value), strings.ToLower(value))
}

func escape(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

// message is a text in which parts are being hidden. For each byte, it has the end of the longest part that begins
// there and is hidden, and the end of what is kept around it.
type message struct {
	text         string
	index        *suffixarray.Index
	hidden, kept []int
}

func newMessage(text string) *message {
	return &message{text: text, index: suffixarray.New([]byte(text)), hidden: make([]int, len(text)), kept: make([]int, len(text))}
}

func (m *message) find(part string) []int { return m.index.Lookup([]byte(part), -1) }

func (m *message) keep(start, end int) {
	for i := start; i < end; i++ {
		m.kept[i] = max(m.kept[i], end)
	}
}

func (m *message) hide(start, end int) {
	if m.kept[start] < end {
		m.hidden[start] = max(m.hidden[start], end)
	}
}

func (m *message) hideAll(part string) {
	for _, at := range m.find(part) {
		// The "n" of an escaped line break is no part of the next word.
		starts := !isWordAt(m.text, at-1) || at > 1 && m.text[at-2] == '\\'
		if len(part) >= distinctLength || starts && !isWordAt(m.text, at+len(part)) {
			m.hide(at, at+len(part))
		}
	}
}

// String returns the text with a Mark for each hidden part. Parts that overlap share one Mark.
func (m *message) String() string {
	var out strings.Builder
	until := 0
	for i, end := range m.hidden {
		switch {
		case i < until:
		case end > 0:
			out.WriteString(Mark)
		default:
			out.WriteByte(m.text[i])
		}
		until = max(until, end)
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
