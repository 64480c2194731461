package mask

import (
	"encoding/base64"
	"regexp"
	"strings"
)

const (
	// shortestExcerpt is the fewest bytes that count as a part of a value. Nearly any value would contain a shorter text.
	shortestExcerpt = 4
	// searchBudget is how many bytes of values are searched for one message. After that, every remaining candidate is
	// hidden unchecked.
	searchBudget = 1 << 30
)

var (
	longWord   = regexp.MustCompile("[^\\s\"'`()\\[\\]{}<>,]{7,}[^\\s\"'`()\\[\\]{}<>,.:;]")
	base64Word = regexp.MustCompile(`[A-Za-z0-9+/]{12,}={0,2}`)
	unescaper  = strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\\`, `\`, `\n`, "\n", `\t`, "\t")
)

// hideExcerpts hides the parts of values, as when a parser quotes where it stopped. A part counts if it is in quotes, or if
// it is a long word out of a value that has no spaces. Words of other values do not, as they could be the message's own.
func (s *Set) hideExcerpts(m *message) {
	var all, unspaced strings.Builder
	for value := range s.values {
		all.WriteString(value + "\x00")
		if !strings.ContainsAny(value, " \n") {
			unspaced.WriteString(value + "\x00" + base64.StdEncoding.EncodeToString([]byte(value)) + "\x00")
		}
	}
	spent := 0
	has := func(values, part string) bool {
		spent += len(values)
		return spent > searchBudget || strings.Contains(values, part)
	}
	for _, at := range betweenQuotes(m.text) {
		part := strings.TrimSuffix(m.text[at[0]:at[1]], "...")
		if len(strings.TrimSpace(part)) >= shortestExcerpt && (has(all.String(), part) || has(all.String(), unescaper.Replace(part))) {
			m.hide(at[0], at[1])
		}
	}
	for _, at := range longWord.FindAllStringIndex(m.text, -1) {
		if has(unspaced.String(), m.text[at[0]:at[1]]) {
			m.hide(at[0], at[1])
		}
	}
	// Hide any text in base64: the encoding of "user:password" does not contain the encoding of the password alone.
	for _, at := range base64Word.FindAllStringIndex(m.text, -1) {
		if plain, err := base64.StdEncoding.DecodeString(m.text[at[0]:at[1]]); err == nil && isText(plain) {
			m.hide(at[0], at[1])
		}
	}
}

// betweenQuotes returns the spans between each quotation mark and the next of its kind. It does not try to tell opening
// marks from closing ones, as an apostrophe would upset that.
func betweenQuotes(text string) (parts [][2]int) {
	after := map[byte]int{}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; c {
		case '\\':
			i++
		case '"', '\'', '`':
			if start := after[c]; start > 0 {
				parts = append(parts, [2]int{start, i})
			}
			after[c] = i + 1
		}
	}
	return parts
}

func isText(data []byte) bool {
	return !strings.ContainsFunc(string(data), func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' || r > '~' })
}
