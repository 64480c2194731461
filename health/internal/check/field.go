package check

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Field is a value at some path in an object. An absent or null field reads as the zero value. So does a field of the wrong
// type, but reading it also records a [Field.Problem], which makes the object Unknown whatever its rule returns. So rules
// need no error handling of their own.
type Field struct {
	// Value is what the field holds, or nil.
	Value any
	path  string
	*reading
}

// reading is shared by all fields of an object.
type reading struct {
	problem      string // the first one found
	generationOf GenerationReader
}

// Read returns the root of an object. Its observed generation is found by generationOf, or in the conventional places if
// that is nil.
func Read(object map[string]any, generationOf GenerationReader) Field {
	if generationOf == nil {
		generationOf = conventionalGeneration
	}
	return Field{Value: object, reading: &reading{generationOf: generationOf}}
}

// Problem describes the first field of the object that was read and had the wrong type. It is empty if there was none.
func (f Field) Problem() string { return f.problem }

// Expected records the problem that the field is not what is described, as in "a list". It never quotes the value,
// which may be confidential.
func (f Field) Expected(what string) {
	if f.problem == "" {
		f.problem = f.path + " is not " + what
	}
}

func as[T any](f Field, what string) T {
	value, ok := f.Value.(T)
	if !ok && f.Present() {
		f.Expected(what)
	}
	return value
}

// Present reports whether the field exists and is not null.
func (f Field) Present() bool { return f.Value != nil }

// Text reads a string.
func (f Field) Text() string { return as[string](f, "a string") }

// IsTrue reads a boolean.
func (f Field) IsTrue() bool { return as[bool](f, "a boolean") }

// Mapping reads a mapping.
func (f Field) Mapping() map[string]any { return as[map[string]any](f, "a mapping") }

// Get returns the field that the keys lead to.
func (f Field) Get(keys ...string) Field {
	for _, key := range keys {
		f.Value = f.Mapping()[key]
		if f.path != "" {
			f.path += "."
		}
		f.path += key
	}
	return f
}

// At is Get for a path with dots between its keys.
func (f Field) At(path string) Field { return f.Get(strings.Split(path, ".")...) }

// Keys returns the keys of a mapping, sorted.
func (f Field) Keys() []string { return slices.Sorted(maps.Keys(f.Mapping())) }

// Items reads a list.
func (f Field) Items() []Field {
	values := as[[]any](f, "a list")
	items := make([]Field, len(values))
	for i, value := range values {
		items[i] = Field{Value: value, path: f.path + "[" + strconv.Itoa(i) + "]", reading: f.reading}
	}
	return items
}

// Lenient returns the same field, except that a wrong type in it or below it does not make the object Unknown.
func (f Field) Lenient() Field {
	f.reading = &reading{generationOf: f.generationOf}
	return f
}

// Count reads an integer that cannot be negative.
func (f Field) Count() int64 {
	n, ok := f.Integer()
	if f.Present() && (!ok || n < 0) {
		f.Expected("a count")
	}
	return n
}

// Time reads a time in the form of RFC 3339.
func (f Field) Time() time.Time {
	if !f.Present() {
		return time.Time{}
	}
	t, err := time.Parse(time.RFC3339, f.Text())
	if err != nil {
		f.Expected("a time")
	}
	return t
}

// Integer reads a whole number of any type that a decoder or a Go literal gives. It records no problem for other
// values.
func (f Field) Integer() (int64, bool) {
	switch n := f.Value.(type) {
	case int, int32, int64:
		return reflect.ValueOf(n).Int(), true
	case float64:
		return int64(n), n == math.Trunc(n) && math.Abs(n) < math.MaxInt64
	case json.Number:
		i, err := n.Int64()
		return i, err == nil
	}
	return 0, false
}

// Enumerated reads a protobuf enum, which is written as its name or as its index in names.
func (f Field) Enumerated(names ...string) string {
	if n, ok := f.Integer(); ok && n >= 0 && n < int64(len(names)) {
		return names[n]
	}
	return f.Text()
}
