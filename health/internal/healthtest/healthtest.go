// Package healthtest has what the tests of health and of its rules share: objects written on one line, and ways to
// damage them.
package healthtest

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/testkit"
)

// Object builds an object from "apiVersion: ..., kind: ..." and further fields, all in YAML's flow style.
func Object(t require.TestingT, header, fields string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte("{"+header+", "+fields+"}"), &obj.Object))
	return obj
}

// Conditions returns the fields of an object whose status has only the listed conditions.
func Conditions(list string) string { return "status: {conditions: [" + list + "]}" }

// Become sets the apiVersion and kind of obj to a kind of the catalogue. A "*" in the group or kind becomes a fixed word.
func Become(obj *unstructured.Unstructured, kind schema.GroupKind) *unstructured.Unstructured {
	obj.SetAPIVersion(strings.ReplaceAll(kind.Group, "*", "any") + "/v1")
	obj.SetKind(strings.ReplaceAll(kind.Kind, "*", "Any"))
	return obj
}

// Slot is a value in an object, and the way to replace it.
type Slot struct {
	Key   string // empty for an item of a list
	Value any
	Set   func(any)
}

// Slots returns every value in a mapping or a list, at any depth.
func Slots(value any) []Slot {
	var slots []Slot
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			slots = append(append(slots, Slot{key, v[key], func(x any) { v[key] = x }}), Slots(v[key])...)
		}
	case []any:
		for i := range v {
			slots = append(append(slots, Slot{"", v[i], func(x any) { v[i] = x }}), Slots(v[i])...)
		}
	}
	return slots
}

// AssessSoundly assesses obj, and fails the test for a status that does not exist or a Final that is not Degraded.
func AssessSoundly(t require.TestingT, obj *unstructured.Unstructured) health.Result {
	health.ObservedGeneration(obj) // must not panic
	got := health.Assess(obj)
	if got.Status != "" && health.Worst(got.Status) != got.Status || got.Final && got.Status != health.Degraded {
		require.Failf(t, "impossible result", "%+v for %v", got, obj.Object)
	}
	return got
}

// Case is an object, as [Object] takes it, with the status that it must get and a part of the message. It is an
// alias, so that go vet accepts rows without the names of the fields.
type Case = struct {
	Name, Header, Fields string
	Want                 health.Status
	Message              string
}

// Check assesses the object of each case, which must not change.
func Check(t *testing.T, cases []Case) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.Name, func(t *testing.T) {
			obj := Object(t, tc.Header, tc.Fields)
			got := health.Assess(obj)
			assert.Equal(t, tc.Want, got.Status, got.Message)
			assert.Contains(t, got.Message, tc.Message)
			assert.Equal(t, Object(t, tc.Header, tc.Fields), obj, "the object must not change")
		})
	}
}

// CheckWrongTypes gives a value of each case's object another type. That must leave the status as it was, or make it
// Unknown. The values under the exempt keys are left alone.
func CheckWrongTypes(t *testing.T, cases []Case, exempt ...string) {
	t.Helper()
	junk := []any{"junk", true, 0.5, []any{int64(1)}, map[string]any{"junk": "junk"}, struct{}{}, []string{"junk"}}
	testkit.Check(t, func(t *rapid.T) {
		for _, tc := range cases {
			obj := Object(t, tc.Header, tc.Fields)
			target := rapid.SampledFrom(Slots(obj.Object)).Draw(t, "slot")
			value := rapid.SampledFrom(junk).Draw(t, "value")
			if slices.Contains(exempt, target.Key) || reflect.TypeOf(value) == reflect.TypeOf(target.Value) {
				continue
			}
			target.Set(value)
			if got := AssessSoundly(t, obj); tc.Want != health.Unknown {
				require.Contains(t, []health.Status{tc.Want, health.Unknown}, got.Status, "%s: %v", tc.Name, obj.Object)
			}
		}
	})
}
