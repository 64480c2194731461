package check_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/health/internal/check"
)

func ExampleFirst() {
	rule := check.First(check.NeedsStatus, func(obj check.Field) check.Result {
		return check.Resultf(check.Healthy, "%d members are online", obj.At("status.online").Count())
	})
	fmt.Println(rule(check.Read(nil, nil)).Message)
	fmt.Println(rule(check.Read(map[string]any{"status": map[string]any{"online": 3}}, nil)).Message)
	// Output:
	// waiting for the controller to report a status
	// 3 members are online
}

func TestFieldRecordsTheFirstWrongType(t *testing.T) {
	object := map[string]any{"spec": map[string]any{"name": "hunter2", "size": -1, "none": nil, "list": []any{"a", 2}}}
	for _, tc := range []struct {
		name    string
		read    func(spec check.Field)
		problem string
	}{
		{"the right type", func(f check.Field) { f.Get("name").Text() }, ""},
		{"absent", func(f check.Field) { f.At("absent.deeper").Count() }, ""},
		{"null", func(f check.Field) { f.Get("none").Items() }, ""},
		{"no boolean", func(f check.Field) { f.Get("name").IsTrue() }, "spec.name is not a boolean"},
		{"no time", func(f check.Field) { f.Get("name").Time() }, "spec.name is not a time"},
		{"negative", func(f check.Field) { f.Get("size").Count() }, "spec.size is not a count"},
		{"on the way", func(f check.Field) { f.At("name.first").Text() }, "spec.name is not a mapping"},
		{"in a list", func(f check.Field) { f.Get("list").Items()[1].Text() }, "spec.list[1] is not a string"},
		{"outside an enum", func(f check.Field) { f.Get("size").Enumerated("Small") }, "spec.size is not a string"},
		{"two", func(f check.Field) { f.Get("size").Text(); f.Get("name").Count() }, "spec.size is not a string"},
		{"lenient", func(f check.Field) { f.Lenient().Get("name").Count() }, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			root := check.Read(object, nil)
			tc.read(root.Get("spec"))
			assert.Equal(t, tc.problem, root.Problem())
		})
	}
}

func TestGenerationReaderReplacesTheConventionalOne(t *testing.T) {
	object := map[string]any{
		"metadata": map[string]any{"generation": 2},
		"status":   map[string]any{"observedGeneration": 2, "applied": "1"},
	}
	applied := func(obj check.Field) (int64, bool) { return obj.At("status.applied").Generation() }
	assert.Zero(t, check.Staleness(check.Read(object, nil)))
	assert.Equal(t, check.Progressing, check.Staleness(check.Read(object, applied)).Status)
	assert.Equal(t, check.Progressing, check.Staleness(check.Read(object, applied).Lenient()).Status)
}
