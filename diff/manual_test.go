package diff_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/diff"
)

func TestLookingForManualFieldsCostsAnUntouchedObjectNothing(t *testing.T) {
	writtenBy := func(manager string) diff.Input {
		return diff.Input{Desired: configMap("data: {a: one}"), Live: configMap(
			"data: {a: one, b: two}, metadata: {managedFields: [{manager: " + manager + ", operation: Update, fieldsV1: {f:data: {f:b: {}}}}]}")}
	}
	assert.Len(t, diff.ManualFields(t.Context(), writtenBy("kubectl-edit")), 1)
	untouched := writtenBy("operator")
	assert.Zero(t, testing.AllocsPerRun(10, func() { diff.ManualFields(t.Context(), untouched) }))
}
