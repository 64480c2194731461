package diff

import (
	"maps"
	"reflect"
	"slices"
)

// The helpers here work on decoded JSON. None changes its arguments, so documents can share their parts.

// fewItems is the length up to which a list is kept on the stack, or searched without an index.
const fewItems = 16

func asFields(value any) map[string]any {
	fields, _ := value.(map[string]any)
	return fields
}

func asItems(value any) []any {
	items, _ := value.([]any)
	return items
}

func isScalar(value any) bool { return value != nil && asFields(value) == nil && asItems(value) == nil }

func itemAt(items []any, i int) any {
	if i < len(items) {
		return items[i]
	}
	return nil
}

// writable returns a shallow copy that is never nil.
func writable(fields map[string]any) map[string]any { return orNoFields(maps.Clone(fields)) }

func orNoFields(fields map[string]any) map[string]any {
	if fields == nil {
		return map[string]any{}
	}
	return fields
}

// with returns obj with the value at path set.
func with(obj map[string]any, value any, path ...string) map[string]any {
	out := writable(obj)
	if len(path) > 1 {
		value = with(asFields(obj[path[0]]), value, path[1:]...)
	}
	out[path[0]] = value
	return out
}

// without returns obj with the value at path removed, and obj itself if it has none.
func without(obj map[string]any, path ...string) map[string]any {
	out := draft{fields: obj}
	if len(path) == 1 {
		out.remove(path[0])
	} else if inner := asFields(obj[path[0]]); inner != nil {
		out.set(path[0], without(inner, path[1:]...))
	}
	return out.fields
}

// sortedNames appends the names of the fields and sorts the result. Passing a buffer lets a short list stay on the stack.
func sortedNames(names []string, fields map[string]any) []string {
	for name := range fields {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func lookup(obj map[string]any, path ...string) any {
	var value any = obj
	for _, name := range path {
		value = asFields(value)[name]
	}
	return value
}

// equal compares values as the server stores them: a null field equals an absent one, and 1.0 equals 1.
func equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && equalFields(a, b)
	case []any:
		b, ok := b.([]any)
		return ok && (sameItems(a, b) || slices.EqualFunc(a, b, equal))
	case int64:
		if b, ok := b.(float64); ok {
			return sameNumber(a, b)
		}
		return b == a
	case float64:
		if b, ok := b.(int64); ok {
			return sameNumber(b, a)
		}
	case nil, string, bool:
		return a == b
	}
	return reflect.DeepEqual(a, b)
}

// sameNumber reports whether a equals b. It converts both ways, because a float cannot hold every large integer.
func sameNumber(a int64, b float64) bool { return float64(a) == b && a == int64(b) }

func equalFields(a, b map[string]any) bool {
	if sameFields(a, b) {
		return true
	}
	shared := 0
	for name, value := range a {
		other, present := b[name]
		if !equal(value, other) {
			return false
		}
		if present {
			shared++
		}
	}
	if shared == len(b) {
		return true
	}
	for name, value := range b {
		if _, compared := a[name]; !compared && value != nil {
			return false
		}
	}
	return true
}

// mergePatch returns the JSON merge patch (RFC 7386) that turns from into to.
func mergePatch(from, to map[string]any) map[string]any {
	patch := map[string]any{}
	for name, value := range from {
		if to[name] == nil && value != nil {
			patch[name] = nil
		}
	}
	for name, value := range to {
		if equal(from[name], value) {
			continue
		}
		if old, fields := asFields(from[name]), asFields(value); old != nil && fields != nil {
			value = mergePatch(old, fields)
		}
		patch[name] = value
	}
	return patch
}

func isLabelsOrAnnotations(name string) bool { return name == "labels" || name == "annotations" }
