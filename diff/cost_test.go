package diff_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/testkit"
)

// collection is a map or a list of any size, at one place in an object.
type collection struct {
	name string
	// object is JSON with a verb for the entries, and entry has one for the entry's number and one for its value.
	object, entry string
	// member is the entry in managedFields, with a verb for the number. It is empty for a list that is owned whole.
	member string
	// at leads to the collection in managedFields, and each selects every value in it.
	at   []string
	each string
}

const (
	podJSON    = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": {"containers": [{"name": "web", %s}]}}`
	widgetJSON = `{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "web"}, "spec": {%s}}`
	keyJSON    = `"k%[1]d": "%[2]s"`
	keyMember  = `"f:k%d": {}`
)

var (
	inContainer = []string{"f:spec", "f:containers", `k:{"name":"web"}`}
	collections = []collection{
		{"keys/ConfigMap", `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}, "data": {%s}}`, keyJSON, keyMember, []string{"f:data"}, ".data[]"},
		{"keys/Secret", `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "web", "annotations": {"a": "note"}}, "data": {%s}}`, keyJSON, keyMember, []string{"f:data"}, ".data[]"},
		{"keys/labels", `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web", "labels": {%s}}}`, keyJSON, keyMember, []string{"f:metadata", "f:labels"}, ".metadata.labels[]"},
		{"keys/annotations", `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "web", "annotations": {%s}}}`, keyJSON, keyMember, []string{"f:metadata", "f:annotations"}, ".metadata.annotations[]"},
		{"keys/custom", fmt.Sprintf(widgetJSON, `"texts": {%s}`), keyJSON, keyMember, []string{"f:spec", "f:texts"}, ".spec.texts[]"},
		{
			"items/ports", `{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": [%s]}}`,
			`{"name": "p%[1]d", "port": %[1]d, "targetPort": "%[2]s"}`, `"k:{\"port\":%d,\"protocol\":\"TCP\"}": {".": {}, "f:name": {}, "f:port": {}, "f:targetPort": {}}`,
			[]string{"f:spec", "f:ports"}, ".spec.ports[].targetPort",
		},
		{
			"items/env", fmt.Sprintf(podJSON, `"env": [%s]`), `{"name": "V%d", "value": "%s"}`, `"k:{\"name\":\"V%d\"}": {".": {}, "f:name": {}, "f:value": {}}`,
			append(inContainer[:3:3], "f:env"), ".spec.containers[].env[]",
		},
		{
			"items/keyed", fmt.Sprintf(widgetJSON, `"keyed": [%s]`), `{"name": "n%d", "texts": {"a": "%s"}}`,
			`"k:{\"name\":\"n%d\",\"protocol\":\"TCP\"}": {".": {}, "f:name": {}, "f:texts": {"f:a": {}}}`, []string{"f:spec", "f:keyed"}, ".spec.keyed[].texts",
		},
		{"items/set", fmt.Sprintf(widgetJSON, `"set": [%s]`), `"%d%s"`, `"v:\"%dYWFh\"": {}`, []string{"f:spec", "f:set"}, ".spec.set[]"},
		{
			"items/atomic", `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": {"tolerations": [%s]}}`,
			`{"key": "k%d", "effect": "NoSchedule", "value": "%s"}`, "", []string{"f:spec", "f:tolerations"}, ".spec.tolerations[].value",
		},
	}
)

// The values are valid in a Secret too.
const oldValue, newValue = "YWFh", "YmJi"

func (c collection) with(numbers []int, value string) *object {
	entries := make([]string, len(numbers))
	for i, n := range numbers {
		entries[i] = fmt.Sprintf(c.entry, n, value)
	}
	return parse(fmt.Sprintf(c.object, strings.Join(entries, ", ")))
}

// applied returns the object as a manager has left it. The fake is not used, as its server-side apply is not linear.
func (c collection) applied(t testing.TB, way, manager string, numbers []int) *object {
	var members []string
	for _, n := range numbers {
		if c.member != "" {
			members = append(members, fmt.Sprintf(c.member, n))
		}
	}
	fields := parse("{" + strings.Join(members, ", ") + "}").Object
	for _, member := range slices.Backward(c.at) {
		fields = map[string]any{member: fields}
	}
	live := c.with(numbers, oldValue)
	if way == "three-way" {
		live = recorded(t, live, live)
	} else {
		merge, err := diff.ServerSide(diff.Input{Desired: live, Manager: "us", Marks: diff.Marks{Digests: diff.DigestsAnnotation}})
		require.NoError(t, err)
		live = parse(string(writeOf(t, merge).Apply))
	}
	live.Object["metadata"].(map[string]any)["managedFields"] = []any{
		map[string]any{"manager": manager, "operation": "Apply", "apiVersion": live.GetAPIVersion(), "fieldsType": "FieldsV1", "fieldsV1": fields},
	}
	return live
}

// scattered returns the numbers from 1 to n in an order that is neither sorted nor random.
func scattered(n int) (numbers []int) {
	for i := range n {
		numbers = append(numbers, i*7919%n+1)
	}
	return numbers
}

// change gives the input for a collection of n entries.
type change func(t testing.TB, c collection, way string, n int) diff.Input

func changed(t testing.TB, c collection, way string, n int) diff.Input {
	return diff.Input{Live: c.applied(t, way, "us", scattered(n)), Desired: c.with(scattered(n), newValue)}
}

var changes = map[string]change{
	"changed": changed,
	"added": func(t testing.TB, c collection, way string, n int) diff.Input {
		return diff.Input{Live: c.applied(t, way, "us", scattered(n)[n/2:]), Desired: c.with(scattered(n), oldValue)}
	},
	"removed": func(t testing.TB, c collection, way string, n int) diff.Input {
		return diff.Input{Live: c.applied(t, way, "us", scattered(n)), Desired: c.with(scattered(n)[n/2:], oldValue)}
	},
	"reordered": func(t testing.TB, c collection, way string, n int) diff.Input {
		return diff.Input{Live: c.applied(t, way, "us", scattered(n)), Desired: c.with(slices.Sorted(slices.Values(scattered(n))), newValue)}
	},
	"taken over": func(t testing.TB, c collection, way string, n int) diff.Input {
		live := c.applied(t, way, "helm", scattered(n))
		return diff.Input{Live: live, Desired: c.with(scattered(n)[n/2:], newValue), TakeFieldsFrom: []string{"helm"}}
	},
	"ignored by jq": func(t testing.TB, c collection, way string, n int) diff.Input {
		in := diff.Input{Live: c.applied(t, way, "us", scattered(n)), Desired: c.with(scattered(n)[1:], newValue)}
		in.Ignore, in.RespectIgnore = compiled(t, byJQ(c.each)), true
		return in
	},
	"ignored by manager": func(t testing.TB, c collection, way string, n int) diff.Input {
		desired := c.with(scattered(n), newValue)
		live := c.applied(t, way, "them", scattered(n))
		live = annotated(t, recorded(t, live, desired), diff.DigestsAnnotation, "")
		rule := diff.IgnoreRule{Group: "*", Kind: "*", ManagedFieldsManagers: []string{"them"}}
		return diff.Input{Live: live, Desired: desired, Ignore: compiled(t, rule), RespectIgnore: true}
	},
}

// echo is a server that stores what it is given.
type echo struct{ stored *object }

func (e echo) DryRun(context.Context, diff.DryRunRequest) (*object, error) { return e.stored, nil }

// useMerge makes every call that the engine or the tool makes for an object that differs.
func useMerge(t testing.TB, way string, in diff.Input) {
	in.Manager, in.Marks = "us", diff.Marks{Digests: diff.DigestsAnnotation}
	merge, err := ways[way](in)
	require.NoError(t, err)
	require.NotZero(t, len(merge.Result().Changes)+len(merge.Result().Ignored))
	require.NoError(t, merge.Confirm(t.Context(), echo{in.Desired}))
	if _, err = merge.Write(); !errors.Is(err, diff.ErrTooLarge) {
		require.NoError(t, err)
	}
	_, err = merge.Replacement()
	require.NoError(t, err)
	assert.Equal(t, merge.Result().Modified(), merge.Result().Unified("web") != "")
}

// oneRuleEach has a rule for each entry of a collection.
func oneRuleEach(way string, c collection, rule func(i int) diff.IgnoreRule) testkit.Work {
	return func(t testing.TB, n int) func() {
		in, rules := changed(t, c, way, n), make([]diff.IgnoreRule, n)
		for i := range rules {
			rules[i] = rule(i)
		}
		return func() {
			in.Ignore, in.RespectIgnore = compiled(t, rules...), true
			useMerge(t, way, in)
			require.Empty(t, in.Ignore.Unused([]*object{in.Desired, in.Live}))
		}
	}
}

// manyObjects has a rule for each of many objects, and as many rules that match none.
func manyObjects(way string) testkit.Work {
	return func(t testing.TB, n int) func() {
		var rules []diff.IgnoreRule
		var objects []*object
		for i := range n {
			name := fmt.Sprint("web-", i)
			rules = append(rules, diff.IgnoreRule{Kind: "ConfigMap", Name: name, JSONPointers: []string{"/data/a"}, JQPathExpressions: []string{".data.b"}},
				diff.IgnoreRule{Kind: fmt.Sprint("Kind", i), ManagedFieldsManagers: []string{name}})
			for _, obj := range []*object{configMap("data: {a: x, b: x}"), configMap("data: {a: z, b: z}")} {
				obj.SetName(name)
				objects = append(objects, obj)
			}
		}
		return func() {
			ignore := compiled(t, rules...)
			for pair := range slices.Chunk(objects, 2) {
				useMerge(t, way, diff.Input{Desired: pair[0], Live: pair[1], Ignore: ignore})
			}
			require.Len(t, ignore.Unused(objects), n)
		}
	}
}

func growingWork(t testing.TB) map[string]testkit.Work {
	work, schemas := map[string]testkit.Work{}, widgetSchemas(t, false)
	keys, env := collections[0], collections[6]
	for way := range ways {
		for _, c := range collections {
			for name, change := range changes {
				work[way+"/"+c.name+"/"+name] = func(t testing.TB, n int) func() {
					in := change(t, c, way, n)
					if in.Desired.GetKind() == "Widget" {
						in.Schemas = schemas
					}
					return func() { useMerge(t, way, in) }
				}
			}
		}
		work[way+"/rules/pointers"] = oneRuleEach(way, env, func(i int) diff.IgnoreRule { return byPointer(fmt.Sprintf("/spec/containers/0/env/%d/value", i)) })
		work[way+"/rules/jq"] = oneRuleEach(way, keys, func(i int) diff.IgnoreRule { return byJQ(fmt.Sprint(".data.k", i+1)) })
		work[way+"/rules/managers"] = oneRuleEach(way, env, func(i int) diff.IgnoreRule {
			return diff.IgnoreRule{Kind: "Pod", ManagedFieldsManagers: []string{fmt.Sprint("manager-", i)}, JSONPointers: []string{"/spec/containers/0/env/0"}}
		})
		work[way+"/rules/objects"] = manyObjects(way)
	}
	return work
}

func TestCostIsLinear(t *testing.T) {
	work := growingWork(t)
	for _, name := range slices.Sorted(maps.Keys(work)) {
		size := 40
		if strings.HasPrefix(name, "server-side") && !strings.HasSuffix(name, "objects") {
			size = 130 // both sizes are then too wide for structured-merge-diff, and too large to be recorded in full
		}
		t.Run(name, func(t *testing.T) { testkit.RequireLinear(t, size, work[name]) })
	}
}

func BenchmarkGrowth(b *testing.B) {
	work := growingWork(b)
	for _, name := range slices.Sorted(maps.Keys(work)) {
		size := 400
		if strings.Contains(name, "/keys/") {
			size = 800
		}
		b.Run(name, func(b *testing.B) { testkit.Growth(b, size, work[name]) })
	}
}

func TestARuleForAnItemOfDeeplyNestedListsCostsLittle(t *testing.T) {
	nested := func(value string) *object {
		return spec("l: " + strings.Repeat("[", 60) + value + strings.Repeat("]", 60))
	}
	merge := threeWay(t, diff.Input{Desired: nested("1"), Live: nested("2"), Ignore: compiled(t, byJQ(".. | numbers"))})
	assert.False(t, merge.Result().Modified())
	assert.Len(t, merge.Result().Ignored, 1)
}

func TestIgnoredValuesStayWithTheirItemsInALongListWithoutKeys(t *testing.T) {
	list := func(numbers []int, value string) *object {
		items := make([]string, len(numbers))
		for i, n := range numbers {
			items[i] = fmt.Sprintf("{row: %d, column: %d, shared: x, v: %s}", n/40, n%40, strings.ReplaceAll(value, "#", fmt.Sprint(n)))
		}
		return spec("l: [" + strings.Join(items, ", ") + "]")
	}
	before := slices.Sorted(slices.Values(scattered(2000)))
	after := scattered(2000)[100:]
	live := list(before, "live-#")
	merge := threeWay(t, diff.Input{Desired: list(after, "ours"), Live: live, Ignore: compiled(t, byJQ(".spec.l[].v")), RespectIgnore: true})
	assert.Equal(t, list(after, "live-#").Object["spec"], patched(t, live, merge).Object["spec"])
}
