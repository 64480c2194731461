package crd

import (
	"maps"
	"slices"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

// HasNull reports whether a field is null at any depth of a value.
func HasNull(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			if inner == nil || HasNull(inner) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, HasNull)
	}
	return false
}

// WithoutNulls returns a copy of an object without the null fields that the server drops from a create or a patch, but
// refuses in a server-side apply. A null stays where the field is nullable, or is an unknown one that is preserved. If s
// is nil, all null fields are dropped.
func (s *Schema) WithoutNulls(obj map[string]any) map[string]any {
	var root *spec.Schema
	if s != nil {
		root = s.root
	}
	return fieldsWithoutNulls(root, obj)
}

func withoutNulls(s *spec.Schema, value any) any {
	switch value := value.(type) {
	case map[string]any:
		return fieldsWithoutNulls(s, value)
	case []any:
		if s != nil && itemSchema(s) == nil {
			return value // whatever its items hold is preserved
		}
		if s != nil {
			s = itemSchema(s)
		}
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = withoutNulls(s, item)
		}
		return out
	}
	return value
}

func fieldsWithoutNulls(s *spec.Schema, fields map[string]any) map[string]any {
	out := maps.Clone(fields)
	for name, value := range fields {
		switch inner, preserved := fieldSchema(s, name); {
		case preserved:
		case value != nil:
			out[name] = withoutNulls(inner, value)
		case inner == nil || !inner.Nullable:
			delete(out, name)
		}
	}
	return out
}

// fieldSchema returns the schema of a field. If there is none, it reports whether the server stores the field anyway.
func fieldSchema(s *spec.Schema, name string) (inner *spec.Schema, preserved bool) {
	if s == nil {
		return nil, false
	}
	if property, declared := s.Properties[name]; declared {
		return &property, false
	}
	inner = valueSchema(s)
	return inner, inner == nil && (isSet(s, preserveUnknown) || s.AdditionalProperties != nil)
}
