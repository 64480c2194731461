// Package golden holds the types that are stored as JSON to their golden files. Those files are never edited: a new
// field gets a new file.
package golden

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// Read returns the content of each file that matches the pattern. There must be one.
func Read(t testing.TB, pattern string) (documents [][]byte) {
	t.Helper()
	names, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, names, "no golden file matches %s", pattern)
	for _, name := range names {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		documents = append(documents, data)
	}
	return documents
}

// Check requires that each document decodes as a T and encodes to the same JSON again, and that every stored field of T
// is set in one of them. It does not look into the types of checkedElsewhere.
func Check[T any](t testing.TB, documents [][]byte, checkedElsewhere ...any) []T {
	t.Helper()
	values := make([]T, len(documents))
	for i, document := range documents {
		decoder := json.NewDecoder(bytes.NewReader(document))
		decoder.DisallowUnknownFields()
		require.NoError(t, decoder.Decode(&values[i]), "%s", document)
		again, err := json.Marshal(values[i])
		require.NoError(t, err)
		require.JSONEq(t, string(document), string(again))
	}
	require.Empty(t, unsetFields(values, checkedElsewhere...), "these stored fields are in no golden file: add a file that has them")
	return values
}

// unsetFields names the fields that are stored, and are empty wherever they occur in value.
func unsetFields(value any, skipped ...any) []string {
	s := survey{isSet: map[string]bool{}}
	for _, other := range skipped {
		s.skipped = append(s.skipped, reflect.TypeOf(other))
	}
	s.visit(reflect.ValueOf(value))
	maps.DeleteFunc(s.isSet, func(_ string, set bool) bool { return set })
	return slices.Sorted(maps.Keys(s.isSet))
}

type survey struct {
	skipped []reflect.Type
	isSet   map[string]bool
}

func (s survey) visit(value reflect.Value) {
	if !value.IsValid() || slices.Contains(s.skipped, value.Type()) || value.Type().Implements(reflect.TypeFor[json.Marshaler]()) {
		return
	}
	switch value.Kind() {
	case reflect.Pointer:
		s.visit(value.Elem())
	case reflect.Slice, reflect.Map:
		for _, element := range value.Seq2() {
			s.visit(element)
		}
	case reflect.Struct:
		s.visitFields(value)
	default:
	}
}

func (s survey) visitFields(value reflect.Value) {
	for field, content := range value.Fields() {
		if (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-" {
			name := value.Type().PkgPath() + "." + value.Type().Name() + "." + field.Name
			s.isSet[name] = s.isSet[name] || !isEmpty(content)
			s.visit(content)
		}
	}
}

func isEmpty(value reflect.Value) bool {
	return value.IsZero() || (value.Kind() == reflect.Slice || value.Kind() == reflect.Map) && value.Len() == 0
}
