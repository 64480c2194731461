package health_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/health"
)

// kindState is an object of some kind, given by its fields in flow style, and the judgement expected of it.
type kindState struct {
	name, fields string
	want         health.Status
	message      string
}

// checkKindStates also checks that a new object of the kind is Progressing, and that no wrong type makes its rule panic.
func checkKindStates(t *testing.T, apiVersion, kind string, states []kindState) {
	t.Helper()
	header := "apiVersion: " + apiVersion + ", kind: " + kind
	for _, state := range append(states, kindState{name: "new", fields: "spec: {}", want: health.Progressing}) {
		t.Run(kind+" "+state.name, func(t *testing.T) {
			obj := object(t, header, state.fields)
			got := health.Assess(obj)
			assert.Equal(t, state.want, got.Status, got.Message)
			assert.Contains(t, got.Message, state.message)
			assert.Equal(t, object(t, header, state.fields), obj, "the object must not change")

			for _, place := range slotsOf(obj.Object) {
				for _, junk := range []any{nil, "junk", true, -0.5, []any{nil}, map[string]any{}} {
					place.set(junk)
					assert.NotPanics(t, func() { health.Assess(obj) }, "%v", obj.Object)
				}
				place.set(place.value)
			}
		})
	}
}
