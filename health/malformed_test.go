package health_test

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/testkit"
)

// slot is a value in an object, and the way to replace it.
type slot struct {
	key   string
	value any
	set   func(any)
}

func slotsOf(value any) []slot {
	var slots []slot
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			slots = append(append(slots, slot{key, v[key], func(x any) { v[key] = x }}), slotsOf(v[key])...)
		}
	case []any:
		for i := range v {
			slots = append(append(slots, slot{"", v[i], func(x any) { v[i] = x }}), slotsOf(v[i])...)
		}
	}
	return slots
}

// A value of the wrong type either plays no part in the judgement or makes it Unknown.
func TestWrongTypeNeverImprovesHealth(t *testing.T) {
	junk := []any{"junk", true, 0.5, []any{int64(1)}, map[string]any{"junk": "junk"}, struct{}{}, []string{"junk"}}
	testkit.Check(t, func(t *rapid.T) {
		for _, tc := range allCases() {
			obj := object(t, tc.header, tc.fields)
			target := rapid.SampledFrom(slotsOf(obj.Object)).Draw(t, "slot")
			value := rapid.SampledFrom(junk).Draw(t, "value")
			customMayRedefine := tc.header == widget && slices.Contains([]string{"spec", "paused", "suspend"}, target.key)
			if customMayRedefine || reflect.TypeOf(value) == reflect.TypeOf(target.value) {
				continue
			}
			target.set(value)
			if tc.want != health.Unknown {
				require.Contains(t, []health.Status{tc.want, health.Unknown}, health.Assess(obj).Status, "%s: %v", tc.name, obj.Object)
			}
			require.NotPanics(t, func() { health.Assess(obj); health.ObservedGeneration(obj) })
		}
	})
}
