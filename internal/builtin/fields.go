package builtin

import (
	"maps"
	"reflect"
	"strings"
	"sync"
)

// Field describes a field of a built-in type.
type Field struct {
	// Type is that of the value, or of each item of a list.
	Type reflect.Type
	// MergeKey and Strategies are the field's patch tags.
	MergeKey   string
	Strategies []string
}

// fieldTables remembers the outcome of Fields for each type, which never changes.
var fieldTables sync.Map

// Fields returns the fields of a struct by their JSON names, and nil for any other type. The map is shared.
func Fields(t reflect.Type) map[string]Field {
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	if known, ok := fieldTables.Load(t); ok {
		return known.(map[string]Field)
	}
	fields := map[string]Field{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		inner := field.Type
		for inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}
		if name == "" && field.Anonymous {
			maps.Copy(fields, Fields(inner))
		} else if name != "" && name != "-" {
			strategies := strings.FieldsFunc(field.Tag.Get("patchStrategy"), func(r rune) bool { return r == ',' })
			fields[name] = Field{Type: inner, MergeKey: field.Tag.Get("patchMergeKey"), Strategies: strategies}
		}
	}
	fieldTables.Store(t, fields)
	return fields
}
