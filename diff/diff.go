// Package diff works out what applying a manifest would change in a live object, and the request that applies it.
//
// [ThreeWay] and [ServerSide] return a [Merge]. Its [Write] is what to send, with the real values of Secrets. Its
// [Result] is what to show, with those values masked. The package performs no I/O of its own, and never changes its
// input.
package diff

import (
	"encoding/json"
	"fmt"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"
)

// Result is the difference between a live object and what it would become. The zero Result has no difference.
type Result struct {
	// Changes are sorted by field name.
	Changes []Change `json:"changes,omitempty"`
	// Ignored are the changes that ignore rules hide.
	Ignored []Change `json:"ignored,omitempty"`
	// Manual are the fields that were added by hand and stay. They are no difference. A [Merge] does not look for them:
	// the engine's Compare and Plan take them from [ManualFields].
	Manual []Change `json:"manual,omitempty"`
	// Advice says what to do about the Changes that other field managers have caused.
	Advice []Advice `json:"advice,omitempty"`

	// before and after are the masked objects for Unified. Each is nil if there is no such object, or no difference.
	before, after map[string]any
	// ofManifests is set by Between.
	ofManifests bool
}

// Modified reports whether there is a difference.
func (r Result) Modified() bool { return len(r.Changes) > 0 }

// Unified returns the difference as a unified diff of YAML between "live/name" and "desired/name", or "" if there is
// none. It also returns "" for a Result that was decoded from JSON, which lacks the objects. The sides of [Between] are
// "base/name" and "head/name".
func (r Result) Unified(name string) string {
	if r.ofManifests {
		return udiff.Unified("base/"+name, "head/"+name, toYAML(r.before), toYAML(r.after))
	}
	return udiff.Unified("live/"+name, "desired/"+name, toYAML(r.before), toYAML(r.after))
}

func toYAML(obj map[string]any) string {
	if obj == nil {
		return ""
	}
	text, err := yaml.Marshal(obj)
	if err != nil {
		// YAML forbids a few characters that JSON allows, and JSON is still a readable diff.
		text, _ = json.MarshalIndent(obj, "", "  ")
		return string(text) + "\n"
	}
	return string(text)
}

// ChangeType says what happens to a value.
type ChangeType string

// The types of change, as seen from the live object.
const (
	Added   ChangeType = "Added"
	Removed ChangeType = "Removed"
	Changed ChangeType = "Changed"
)

// Change is one value that differs.
type Change struct {
	// Path is a JSON pointer (RFC 6901) into the live object, or for an added list item into the desired one. It
	// is empty, and there are no values, when the whole object is added or removed.
	Path string     `json:"path"`
	Type ChangeType `json:"type"`
	// Live and Desired are the values as JSON, nil where absent.
	Live    json.RawMessage `json:"live,omitempty"`
	Desired json.RawMessage `json:"desired,omitempty"`
	Cause   Cause           `json:"cause,omitempty"`
	// Owner is the field manager that last wrote the live value. It is nil if managedFields names none, as for a field
	// that someone removed.
	Owner *Owner `json:"owner,omitempty"`
}

// String returns one line, such as "/spec/replicas: 5 -> 3". Long values are cut.
func (c Change) String() string {
	switch {
	case c.Path == "" && c.Type == Added:
		return "the object is missing"
	case c.Path == "":
		return "the object is not desired"
	default:
		return fmt.Sprintf("%s: %s -> %s", c.Path, abbreviate(c.Live), abbreviate(c.Desired))
	}
}

func abbreviate(value json.RawMessage) string {
	const longest = 60
	if value == nil {
		return "(none)"
	}
	if runes := []rune(string(value)); len(runes) > longest {
		return string(runes[:longest]) + "..."
	}
	return string(value)
}
