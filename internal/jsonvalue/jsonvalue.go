// Package jsonvalue copies and compacts the values that decoding JSON gives.
package jsonvalue

import (
	"math"
	"slices"
)

// deepest is the most levels of nesting that are copied or packed. It stops at a value that contains itself.
const deepest = 1000

// Copy returns a deep copy. It is false if the object holds anything that would not come back the same from JSON.
func Copy(object map[string]any) (map[string]any, bool) {
	copied, ok := copyValue(object, 0)
	fields, _ := copied.(map[string]any)
	return fields, ok
}

func copyValue(value any, depth int) (copied any, ok bool) {
	switch v := value.(type) {
	case nil, string, bool, int64:
		return value, true
	case float64:
		return value, v != math.Trunc(v) && !math.IsNaN(v) // a whole number comes back as an integer
	case map[string]any:
		fields := make(map[string]any, len(v))
		for key, field := range v {
			if depth == deepest {
				return nil, false
			}
			if fields[key], ok = copyValue(field, depth+1); !ok {
				return nil, false
			}
		}
		return fields, v != nil
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			if depth == deepest {
				return nil, false
			}
			if items[i], ok = copyValue(item, depth+1); !ok {
				return nil, false
			}
		}
		return items, v != nil
	default:
		return nil, false
	}
}

// Equal reports whether other is the same as an object that has only the types of JSON. Parts that share memory are
// not looked into.
func Equal(object, other map[string]any) bool { return equalValues(object, other) }

func equalValues(value, other any) bool {
	if items, ok := other.([]any); ok && items == nil { // JSON makes null of it
		return false
	}
	if identical(value, other) {
		return true
	}
	switch v := value.(type) {
	case map[string]any:
		fields, ok := other.(map[string]any)
		if !ok || fields == nil || len(fields) != len(v) {
			return false
		}
		for key, field := range v {
			if theirs, present := fields[key]; !present || !equalValues(field, theirs) {
				return false
			}
		}
		return true
	case []any:
		items, ok := other.([]any)
		return ok && slices.EqualFunc(v, items, equalValues)
	default:
		return false
	}
}

// Share makes object use the memory of like wherever the two are equal. Objects of one kind are largely equal, above all in
// their defaults and managedFields. Nobody else may hold object yet, and neither may be changed afterwards.
func Share(object, like map[string]any) { shareFields(object, like) }

// share is [Share] for any two values. It reports whether they are equal.
func share(value, like any) bool {
	switch v := value.(type) {
	case map[string]any:
		fields, ok := like.(map[string]any)
		return ok && shareFields(v, fields)
	case []any:
		items, ok := like.([]any)
		return ok && shareItems(v, items)
	case nil, string, bool, int64, float64:
		return value == like
	default:
		return false
	}
}

func shareFields(fields, like map[string]any) (equal bool) {
	equal = len(fields) == len(like)
	for key, field := range fields {
		if other, ok := like[key]; ok && share(field, other) {
			fields[key] = other
		} else {
			equal = false
		}
	}
	return equal
}

func shareItems(items, like []any) (equal bool) {
	equal = len(items) == len(like)
	for i := range min(len(items), len(like)) {
		if share(items[i], like[i]) {
			items[i] = like[i]
		} else {
			equal = false
		}
	}
	return equal
}
