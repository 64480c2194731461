package cel_test

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/health/cel"
	"github.com/syncline-io/syncline/internal/testkit"
)

func compile(t *testing.T, rules ...cel.Rule) health.Assessor {
	t.Helper()
	assessor, err := cel.Compile(rules)
	require.NoError(t, err)
	return assessor
}

func object(t *testing.T, apiVersion, kind, fields string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte("{"+fields+"}"), &obj.Object))
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(kind)
	return obj
}

func TestExpressionsDecideInOrder(t *testing.T) {
	const stale = "metadata: {generation: 2}, status: {observedGeneration: 1, paused: true}"
	tests := []struct {
		name    string
		rule    cel.Rule
		fields  string
		status  health.Status
		message string
	}{
		{"suspended first", cel.Rule{Suspended: "true", InProgress: "true", Failed: "true", Current: "true"}, "", health.Suspended, "suspended is true"},
		{"then in progress", cel.Rule{Suspended: "false", InProgress: "true", Failed: "true", Current: "true"}, "", health.Progressing, "inProgress is true"},
		{"then failed", cel.Rule{InProgress: "false", Failed: "true", Current: "true"}, "", health.Degraded, "failed is true"},
		{"then current", cel.Rule{Failed: "false", Current: "true"}, "", health.Healthy, "current is true"},
		{"none true", cel.Rule{Current: "false"}, "", health.Progressing, "not true yet"},
		{"later ones are not evaluated", cel.Rule{InProgress: "true", Current: "status.absent"}, "", health.Progressing, "inProgress"},

		{"stale status", cel.Rule{Failed: "status.absent", Current: "true"}, stale, health.Progressing, "generation 2"},
		{"status ahead", cel.Rule{Current: "true"}, "metadata: {generation: 1}, status: {observedGeneration: 2}", health.Progressing, "generation 1"},
		{"same generation", cel.Rule{Current: "true"}, "metadata: {generation: 2}, status: {observedGeneration: 2}", health.Healthy, ""},
		{"observed generation is no integer", cel.Rule{Current: "true"}, "metadata: {generation: 2}, status: {observedGeneration: '1'}", health.Healthy, ""},
		{"no generation", cel.Rule{Current: "true"}, "status: {observedGeneration: 1}", health.Healthy, ""},
		{"suspended by an unobserved spec", cel.Rule{Suspended: "spec.paused", Current: "true"}, stale + ", spec: {paused: true}", health.Suspended, ""},
		{"suspended by a stale status", cel.Rule{Suspended: "status.paused", Current: "true"}, stale, health.Progressing, "generation 2"},

		{"absent field", cel.Rule{Failed: "status.broken", Current: "true"}, "status: {}", health.Unknown, "health rule 1 (example.com/v1 Widget): evaluating failed: no such key: broken"},
		{"absent status", cel.Rule{Current: "status.ready"}, "", health.Unknown, "status"},
		{"no boolean", cel.Rule{Current: "'True'"}, "", health.Unknown, "type string, not bool"},
		{"unknown function", cel.Rule{Current: "kind.shout()"}, "", health.Unknown, "shout"},

		{"optional syntax", cel.Rule{Current: "status.?a.?b.orValue(true)"}, "status: {}", health.Healthy, ""},
		{"numbers of two types", cel.Rule{Current: "status.ready > 1.5"}, "status: {ready: 2}", health.Healthy, ""},
		{"extensions", cel.Rule{Current: "kind.lowerAscii() == 'widget' && sets.contains([1, 2], [1]) && base64.encode(b'a') == 'YQ=='"}, "", health.Healthy, ""},
		{"conditions", cel.Rule{Current: "status.conditions.filter(c, c.type == 'Ready').all(c, c.status == 'True')"}, "status: {conditions: [{type: Ready, status: 'True'}]}", health.Healthy, ""},

		{"message", cel.Rule{Current: "false", Message: "'at ' + status.step"}, "status: {step: copy}", health.Progressing, "at copy"},
		{"optional message", cel.Rule{Current: "true", Message: "status.?step"}, "status: {step: copy}", health.Healthy, "copy"},
		{"absent optional message", cel.Rule{Current: "true", Message: "status.?step"}, "status: {}", health.Healthy, "current is true"},
		{"null message", cel.Rule{Current: "true", Message: "status.step"}, "status: {step: null}", health.Healthy, "current is true"},
		{"failing message", cel.Rule{Current: "true", Message: "status.step"}, "status: {}", health.Unknown, "evaluating message"},
		{"message is no string", cel.Rule{Current: "true", Message: "1"}, "", health.Unknown, "type int, not string"},

		{"too much work", cel.Rule{Current: "spec.l.all(a, spec.l.all(b, spec.l.all(c, a + b + c > 0))) || true"}, "spec: {l: [" + strings.Repeat("1,", 200) + "]}", health.Unknown, "limit exceeded"},
		{"too much memory", cel.Rule{Current: "[kind]" + strings.Repeat(".map(s, s + s + s + s)", 13) + ".size() == 1"}, "", health.Unknown, "limit exceeded"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			tt.rule.APIVersion, tt.rule.Kind = "example.com/v1", "Widget"
			got := compile(t, tt.rule).Assess(object(t, "example.com/v1", "Widget", tt.fields))
			assert.Equal(t, tt.status, got.Status, got.Message)
			assert.Contains(t, got.Message, tt.message)
		})
	}
}

func TestGenerationsCountHoweverTheyWereDecoded(t *testing.T) {
	assessor := compile(t, cel.Rule{APIVersion: "example.com/v1", Current: "true"})
	for _, observed := range []any{1, int32(1), int64(1), 1.0, json.Number("1")} {
		obj := object(t, "example.com/v1", "Widget", "metadata: {generation: 2}")
		obj.Object["status"] = map[string]any{"observedGeneration": observed}
		assert.Equal(t, health.Progressing, assessor.Assess(obj).Status, "%T", observed)
	}
}

func TestRulesMatchByGroupAndKind(t *testing.T) {
	assessor := compile(t,
		cel.Rule{APIVersion: "example.com/v1", Current: "false"},
		cel.Rule{APIVersion: "example.com/v1", Kind: "Widget", Current: "true"},
		cel.Rule{APIVersion: "v1", Kind: "configmap", Current: "true"},
	)
	assert.Equal(t, health.Healthy, assessor.Assess(object(t, "example.com/v2", "Widget", "")).Status)
	assert.Equal(t, health.Progressing, assessor.Assess(object(t, "example.com/v1", "Gadget", "")).Status)
	assert.Equal(t, health.Healthy, assessor.Assess(object(t, "v1", "ConfigMap", "")).Status)
	assert.Zero(t, assessor.Assess(object(t, "sub.example.com/v1", "Widget", "")))
	assert.Zero(t, assessor.Assess(object(t, "v1", "Pod", "")))
	assert.Zero(t, assessor.Assess(object(t, "", "ConfigMap", "")))
	assert.Zero(t, assessor.Assess(&unstructured.Unstructured{}))
	assert.Zero(t, assessor.Assess(nil))
}

func TestResultsShowNoValueOfASecret(t *testing.T) {
	for rule, status := range map[cel.Rule]health.Status{
		{Current: "data[data.token] == ''"}:                              health.Unknown,
		{Current: "data[string(base64.decode(data.token))] == ''"}:       health.Unknown,
		{Current: "has(data.token)", Message: "data.token"}:              health.Healthy,
		{Current: "false", Message: "string(base64.decode(data.token))"}: health.Progressing,
	} {
		rule.APIVersion, rule.Kind = "v1", "Secret"
		got := compile(t, rule).Assess(object(t, "v1", "Secret", "data: {token: c3dvcmRmaXNo}"))
		assert.Equal(t, status, got.Status)
		assert.Contains(t, got.Message, "health rule 1 (v1 Secret)")
		assert.NotRegexp(t, "c3dvcmRmaXNo|swordfish", got.Message)
	}
}

func TestCompileReportsEveryFault(t *testing.T) {
	assessor, err := cel.Compile([]cel.Rule{
		{APIVersion: "example.com/v1", Kind: "Widget", Current: "a ==", Failed: "b = 1"},
		{APIVersion: "example.com/v2", Kind: "Widget", Current: " "},
		{Current: "true"},
		{APIVersion: "example.com", Current: "true"},
		{APIVersion: "*.example.com/v1", Current: "true"},
		{APIVersion: "example.com/v1", Kind: "*", Current: "true"},
	})
	require.Error(t, err)
	assert.Nil(t, assessor)
	want := []string{
		`health rule 1 (example.com/v1 Widget): failed "b = 1": at 1:3: `,
		`health rule 1 (example.com/v1 Widget): current "a ==": at 1:5: `,
		`health rule 2 (example.com/v2 Widget): current is required`,
		`health rule 2 (example.com/v2 Widget): health rule 1 (example.com/v1 Widget) covers the same`,
		`health rule 3: apiVersion is required`,
		`health rule 4 (example.com): apiVersion must be group/version`,
		`health rule 5 (*.example.com/v1): apiVersion must be group/version`,
		`health rule 6 (example.com/v1 *): kind must be the name of one kind`,
	}
	lines := strings.Split(err.Error(), "\n")
	require.Len(t, lines, len(want))
	for i, line := range lines {
		assert.Contains(t, line, want[i])
	}
}

func TestOneAssessorServesManyGoroutines(t *testing.T) {
	assessor := compile(t, cel.Rule{APIVersion: "example.com/v1", Current: "status.l.all(n, n > 0)"})
	obj := object(t, "example.com/v1", "Widget", "status: {l: [1, 2]}")
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { assert.Equal(t, health.Healthy, assessor.Assess(obj).Status) })
	}
	group.Wait()
}

func anyValue(depth int) *rapid.Generator[any] {
	leaf := rapid.SampledFrom([]any{nil, true, false, "", "yes", int64(1), int64(2), 1.5, []any{}})
	if depth == 0 {
		return leaf
	}
	keys := rapid.SampledFrom([]string{"ready", "generation", "observedGeneration"})
	return rapid.OneOf(leaf, rapid.MapOfN(keys, anyValue(depth-1), 0, 3).AsAny())
}

func TestOnlyATrueCurrentMakesAnObjectHealthy(t *testing.T) {
	assessor := compile(t, cel.Rule{APIVersion: "example.com/v1", Current: "status.ready"})
	testkit.Check(t, func(t *rapid.T) {
		obj := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "example.com/v1", "kind": "Widget",
			"metadata": anyValue(2).Draw(t, "metadata"), "status": anyValue(2).Draw(t, "status"),
		}}
		before := obj.DeepCopy()
		got := assessor.Assess(obj)
		ready, _, _ := unstructured.NestedBool(obj.Object, "status", "ready")
		assert.True(t, ready || got.Status == health.Progressing || got.Status == health.Unknown, got)
		assert.Equal(t, before, obj)
	})
}
