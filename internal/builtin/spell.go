package builtin

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/resource"
)

// outcome says what [shape.spell] did with a value. The outcome of a map or list is the greatest among its parts.
type outcome int

const (
	kept outcome = iota
	respelt
	// undecided is a value that does not fit its type, or is too unusual to spell without the converter.
	undecided
)

// spell returns value as the server stores it, and copies only the maps and lists in which something changes.
func (s *shape) spell(value any) (any, outcome) {
	if s.form == quantity {
		return spellQuantity(value)
	}
	fits := false
	switch typed := value.(type) {
	case string:
		fits = s.form == text || s.form == intOrString && utf8.ValidString(typed) || s.form == binary && isPlainBase64(typed)
	case bool:
		fits = s.form == boolean
	case int64:
		fits = s.form == integer || s.form == intOrString && isInt32(typed)
	case map[string]any:
		if typed != nil && (s.form == structure || s.form == dictionary) {
			return s.spellFields(typed)
		}
	case []any:
		if typed != nil && s.form == list {
			return s.spellItems(value, typed)
		}
	}
	if !fits {
		return nil, undecided
	}
	return value, kept
}

func (s *shape) spellFields(fields map[string]any) (map[string]any, outcome) {
	out, overall := fields, kept
	for name, value := range fields {
		spelt, result := s.spellField(name, value)
		switch {
		case result == undecided:
			return nil, undecided
		case result == kept:
			continue
		case overall == kept:
			out, overall = maps.Clone(fields), respelt
		}
		out[name] = spelt
		if spelt == nil {
			delete(out, name)
		}
	}
	return out, overall
}

// spellField returns a field's value as the server stores it, or nil if the field is not stored.
func (s *shape) spellField(name string, value any) (any, outcome) {
	if s.form == dictionary {
		return s.element.spell(value)
	}
	m, known := s.members[name]
	switch {
	case !known && isNothing(value), value == nil && m.dropsNull:
		return nil, respelt
	case !known:
		return value, kept
	}
	spelt, result := m.shape.spell(value)
	if result != undecided && (isNothing(value) || m.dropsZero && isZero(value)) {
		return nil, respelt
	}
	return spelt, result
}

func (s *shape) spellItems(value any, items []any) (any, outcome) {
	var out []any
	for i, item := range items {
		switch spelt, result := s.element.spell(item); result {
		case undecided:
			return nil, undecided
		case respelt:
			if out == nil {
				out = slices.Clone(items)
			}
			out[i] = spelt
		}
	}
	if out == nil {
		return value, kept
	}
	return out, respelt
}

// fits reports whether value is sure to decode, with no unknown field. If not, only decoding can tell.
func (s *shape) fits(value any) bool {
	switch value := value.(type) {
	case nil:
		return s.form != opaque
	case int64:
		if s.form == integer {
			return isInt32(value)
		}
	case map[string]any:
		return (s.form == structure || s.form == dictionary) && s.fitsFields(value)
	case []any:
		return s.form == list && !slices.ContainsFunc(value, func(item any) bool { return !s.element.fits(item) })
	}
	_, result := s.spell(value)
	return result != undecided
}

func (s *shape) fitsFields(fields map[string]any) bool {
	for name, value := range fields {
		inner := s.element
		if s.form == structure {
			inner = s.members[name].shape
		}
		if inner == nil || !inner.fits(value) {
			return false
		}
	}
	return true
}

func isInt32(number int64) bool { return number >= math.MinInt32 && number <= math.MaxInt32 }

func spellQuantity(value any) (any, outcome) {
	var written string
	switch value := value.(type) {
	case string:
		written = value
	case int64, float64:
		number, _ := json.Marshal(value) // NaN and infinity give "", which fails to parse below
		written = string(number)
	}
	parsed, err := resource.ParseQuantity(written)
	if err != nil {
		return nil, undecided
	}
	if spelt := parsed.String(); value != spelt {
		return spelt, respelt
	}
	return value, kept
}

// isPlainBase64 reports whether encoding the bytes again gives the same text.
func isPlainBase64(encoded string) bool {
	plain, err := strictBase64.DecodeString(encoded)
	return err == nil && strictBase64.EncodedLen(len(plain)) == len(encoded)
}

var strictBase64 = base64.StdEncoding.Strict()
