// Package revision reads and writes the pins of a revision. A pin says what a dependency that floats, such as a branch
// or a range of versions, meant in one render: "4f2a…~database.1a2b3c4d=1.1.0" is a commit with one pin.
//
// States and histories hold revisions, so this is a stored format. No commit id, Git ref or version has a "~".
package revision

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	longestName = 24
	valueForm   = `[\w.+:@-]+`
)

var (
	pinForm   = regexp.MustCompile(`~([\w-]*\.[0-9a-f]{8})=(` + valueForm + `)`)
	pinsAtEnd = regexp.MustCompile(`(` + pinForm.String() + `)+$`)
	notInName = regexp.MustCompile(`[^\w-]`)
	isValue   = regexp.MustCompile(`^` + valueForm + `$`).MatchString
)

// Pins has the commit, version or digest that each dependency resolved to, by its [Key].
type Pins map[string]string

// Key returns the key of a dependency in [Pins]: its name, for people to read, and a short hash of its identity.
func Key(name string, identity ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", identity))
	return fmt.Sprintf("%.*s.%x", longestName, notInName.ReplaceAllString(name, "-"), sum[:4])
}

// IsValue reports whether a pin can hold the text, as it can any version, commit id or digest.
func IsValue(text string) bool { return isValue(text) }

// String returns what follows a source's own revision. It is empty without pins.
func (p Pins) String() string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(p)) {
		text.WriteString("~" + key + "=" + p[key])
	}
	return text.String()
}

// Cut splits the revision of one source into the source's own revision and its pins.
func Cut(revision string) (own string, pins Pins) {
	suffix, pins := pinsAtEnd.FindString(revision), Pins{}
	for _, pin := range pinForm.FindAllStringSubmatch(suffix, -1) {
		pins[pin[1]] = pin[2]
	}
	return strings.TrimSuffix(revision, suffix), pins
}

// Bare returns the revision of one or several sources without its pins.
func Bare(revision string) string { return pinForm.ReplaceAllString(revision, "") }

// Covers reports whether revision matches named, source by source. A source that is named without pins matches with any pins.
func Covers(named, revision string) bool {
	return slices.EqualFunc(strings.Split(named, ","), strings.Split(revision, ","), func(named, part string) bool {
		return named == part || named == Bare(part)
	})
}
