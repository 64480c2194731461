package builtin

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/internal/testkit"
)

// samples has a value of each JSON type, and the spellings that the special types treat differently.
var samples = []any{
	nil, "", "x", "1", "1000m", " 1", "1e3", "0.1Ki", "10%", "eA==", "eB==", "eA\n==", "2026-01-02T03:04:05+01:00", "90s", "\xff",
	true, false, int64(0), int64(1), int64(-1), int64(1 << 32), 0.0, 0.5, 2.0, 1e21,
	[]any{}, []any{nil}, []any{""}, []any{int64(0)}, []any{[]any{}}, []any{map[string]any{}}, []any{map[string]any{"novel": nil}},
	map[string]any{}, map[string]any{"a": nil}, map[string]any{"a": ""}, map[string]any{"a": int64(0)}, map[string]any{"a": []any{}},
	map[string]any{"a": []any{"x"}}, map[string]any{"a": map[string]any{}}, map[string]any{"a": "1000m"}, map[string]any{"a": "eA=="},
}

// allStructs returns every struct that a built-in kind can hold.
func allStructs() []reflect.Type {
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(t reflect.Type) {
		if t.Kind() == reflect.Map {
			t = t.Elem()
		}
		if !seen[t] && len(Fields(t)) > 0 {
			seen[t] = true
			for _, field := range Fields(t) {
				visit(field.Type)
			}
		}
	}
	for _, t := range scheme.Scheme.AllKnownTypes() {
		visit(t)
	}
	return slices.SortedFunc(maps.Keys(seen), func(a, b reflect.Type) int {
		return strings.Compare(a.PkgPath()+a.Name(), b.PkgPath()+b.Name())
	})
}

// agrees holds whatever a shape decides to the converter and the decoder, and reports whether it decided.
func agrees(t require.TestingT, goType reflect.Type, obj map[string]any) bool {
	if shapeOf(goType).fits(obj) {
		if unknown, err := decode(goType, obj); unknown != nil || err != nil {
			require.Failf(t, "it does not fit", "%s %#v: %v %v", goType, obj, unknown, err)
		}
	}
	original := runtime.DeepCopyJSON(obj)
	got, result := shapeOf(goType).spell(obj)
	if result == undecided {
		return false
	}
	want, err := convert(goType, obj)
	require.NoError(t, err, "%s %#v", goType, obj)
	require.Equal(t, want, got, "%s %#v", goType, obj)
	require.Equal(t, original, obj)
	return true
}

func TestShapesAgreeWithTheConverterOnEveryField(t *testing.T) {
	t.Parallel()
	decided := 0
	for _, goType := range allStructs() {
		if strings.Contains(goType.PkgPath(), "alpha") || strings.Contains(goType.PkgPath(), "beta") {
			continue // near copies of the others, left to the random test
		}
		for _, name := range append(slices.Collect(maps.Keys(Fields(goType))), "novel") {
			for _, value := range samples {
				if agrees(t, goType, map[string]any{name: value}) {
					decided++
				}
			}
		}
	}
	assert.Greater(t, decided, 5000)
}

func drawValue(t *rapid.T, s *shape, depth int) any {
	switch {
	case rapid.IntRange(0, 30).Draw(t, "misfit") == 17:
		return rapid.SampledFrom(samples).Draw(t, "value")
	case s.form == list:
		return []any{drawValue(t, s.element, depth), drawValue(t, s.element, depth)}[:rapid.IntRange(0, 2).Draw(t, "length")]
	case s.form == dictionary:
		return map[string]any{"a": drawValue(t, s.element, depth), "b": drawValue(t, s.element, depth)}
	case s.form == structure:
		return drawFields(t, s, depth)
	}
	fitting := slices.DeleteFunc(slices.Clone(samples), func(value any) bool { return value != nil && !s.fits(value) })
	return rapid.SampledFrom(fitting).Draw(t, "value")
}

func drawFields(t *rapid.T, s *shape, depth int) map[string]any {
	out, names := map[string]any{}, slices.Sorted(maps.Keys(s.members))
	for i := 0; i < 3 && depth > 0 && len(names) > 0; i++ {
		name := rapid.SampledFrom(names).Draw(t, "name")
		out[name] = drawValue(t, s.members[name].shape, depth-1)
	}
	return out
}

func TestShapesAgreeWithTheConverterOnNestedValues(t *testing.T) {
	structs := allStructs()
	testkit.Check(t, func(t *rapid.T) {
		for range 10 {
			goType := rapid.SampledFrom(structs).Draw(t, "type")
			agrees(t, goType, drawFields(t, shapeOf(goType), 4))
		}
	})
}

func TestCanonicalSharesWhatIsAlreadySpelt(t *testing.T) {
	env := []any{map[string]any{"name": "A", "value": "x"}}
	got, err := Canonical(reflect.TypeFor[corev1.Container](), map[string]any{"env": env, "tty": false})
	require.NoError(t, err)
	assert.Len(t, got, 1)
	assert.Same(t, &env[0], &got["env"].([]any)[0])
}
