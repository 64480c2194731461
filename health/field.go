package health

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// field is a place in an object. An absent or null field reads as zero. So does one of the wrong type, but it also
// records a problem, which voids the rule's result: rules need no error handling of their own.
type field struct {
	value any
	path  string
	*reading
}

// reading is shared by all fields of an object.
type reading struct {
	problem      string // the first one stays
	generationOf generationReader
}

func read(obj *unstructured.Unstructured) field {
	root := field{value: obj.Object, reading: &reading{generationOf: conventionalGeneration}}
	if known := catalogued(groupKind(root.lenient())); known.generation != nil {
		root.generationOf = known.generation
	}
	return root
}

// expected records a problem. It never quotes the value, which may be confidential.
func (f field) expected(what string) {
	if f.problem == "" {
		f.problem = f.path + " is not " + what
	}
}

func as[T any](f field, what string) T {
	value, ok := f.value.(T)
	if !ok && f.present() {
		f.expected(what)
	}
	return value
}

func (f field) present() bool           { return f.value != nil }
func (f field) text() string            { return as[string](f, "a string") }
func (f field) isTrue() bool            { return as[bool](f, "a boolean") }
func (f field) mapping() map[string]any { return as[map[string]any](f, "a mapping") }

func (f field) get(keys ...string) field {
	for _, key := range keys {
		f.value = f.mapping()[key]
		if f.path != "" {
			f.path += "."
		}
		f.path += key
	}
	return f
}

// at is get for a path with dots.
func (f field) at(path string) field { return f.get(strings.Split(path, ".")...) }

// keys returns the keys of a mapping in order.
func (f field) keys() []string { return slices.Sorted(maps.Keys(f.mapping())) }

func (f field) items() []field {
	values := as[[]any](f, "a list")
	items := make([]field, len(values))
	for i, value := range values {
		items[i] = field{value: value, path: f.path + "[" + strconv.Itoa(i) + "]", reading: f.reading}
	}
	return items
}

// lenient returns the same field with its problems disregarded.
func (f field) lenient() field {
	f.reading = &reading{generationOf: f.generationOf}
	return f
}

// count reads an integer that cannot be negative.
func (f field) count() int64 {
	n, ok := toInteger(f.value)
	if f.present() && (!ok || n < 0) {
		f.expected("a count")
	}
	return n
}

func (f field) time() time.Time {
	if !f.present() {
		return time.Time{}
	}
	t, err := time.Parse(time.RFC3339, f.text())
	if err != nil {
		f.expected("a time")
	}
	return t
}

// toInteger accepts whole numbers as any decoder or Go literal gives them.
func toInteger(value any) (int64, bool) {
	switch n := value.(type) {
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

// enumerated reads a protobuf enum, which is written as its name or as its number.
func (f field) enumerated(names ...string) string {
	if n, ok := toInteger(f.value); ok && n >= 0 && n < int64(len(names)) {
		return names[n]
	}
	return f.text()
}
