package diff_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/diff"
)

var strategies = []func(diff.Input) (*diff.Merge, error){diff.ThreeWay, diff.ServerSide}

// reference is a three-way merge by apimachinery.
type reference func(t *rapid.T, last, desired, live []byte) []byte

func strategic(typed any) reference {
	return func(t *rapid.T, last, desired, live []byte) []byte {
		meta, err := strategicpatch.NewPatchMetaFromStruct(typed)
		require.NoError(t, err)
		patch, err := strategicpatch.CreateThreeWayMergePatch(last, desired, live, meta, true)
		require.NoError(t, err)
		merged, err := strategicpatch.StrategicMergePatch(live, patch, typed)
		require.NoError(t, err)
		return encode(t, withoutDirectives(parse(string(merged)).Object))
	}
}

// withoutDirectives drops the nulls and directives that strategicpatch leaves in an item which it has to add again.
func withoutDirectives(value any) any {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(name string, inner any) bool { return inner == nil || strings.HasPrefix(name, "$") })
		for name, inner := range value {
			value[name] = withoutDirectives(inner)
		}
	case []any:
		value = slices.DeleteFunc(value, func(item any) bool { return partsOf(item)["$patch"] == "delete" })
		for _, item := range value {
			withoutDirectives(item)
		}
		return value
	}
	return value
}

func jsonMerge(t *rapid.T, last, desired, live []byte) []byte {
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(last, desired, live)
	require.NoError(t, err)
	merged, err := jsonpatch.MergePatch(live, patch)
	require.NoError(t, err)
	return merged
}

func TestThreeWayAgreesWithApimachinery(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		draw      func(*rapid.T) *object
		reference reference
	}{
		"Deployment":  {plainDeployment, strategic(appsv1.Deployment{})},
		"Service":     {plainService, strategic(corev1.Service{})},
		"custom kind": {plainWidget, jsonMerge},
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			last, desired, live := c.draw(t), c.draw(t), c.draw(t)
			want := c.reference(t, encode(t, last.Object), encode(t, desired.Object), encode(t, live.Object))

			merge := threeWay(t, diff.Input{Desired: desired, Live: recorded(t, live, last)})
			require.NoError(t, merge.Confirm(t.Context(), withoutDefaults{t}))
			got := patched(t, recorded(t, live, last), merge)
			unstructured.RemoveNestedField(got.Object, "metadata", "annotations")
			require.Equal(t, string(want) != string(encode(t, live.Object)), merge.Result().Modified())
			expected := parse(string(want))
			if live.GetKind() != "Widget" {
				for _, result := range []*object{expected, got} {
					settleAccidentalOrder(last.Object, desired.Object, live.Object, result.Object)
				}
			}
			require.Equal(t, expected, got, "last    %s\ndesired %s\nlive    %s", encode(t, last), encode(t, desired), encode(t, live))
		}))
	}
}

// settleAccidentalOrder moves the items of other writers to the end of each list in result that both loses and gains
// an item. There strategicpatch reuses the slot of the lost item, which by accident puts the new one behind theirs.
func settleAccidentalOrder(last, desired, live, result any) {
	lastParts, desiredParts, liveParts := partsOf(last), partsOf(desired), partsOf(live)
	var loses, gains bool
	for name := range lastParts {
		loses = loses || desiredParts[name] == nil && liveParts[name] != nil
	}
	for name, part := range partsOf(result) {
		gains = gains || liveParts[name] == nil
		settleAccidentalOrder(lastParts[name], desiredParts[name], liveParts[name], part)
	}
	if items, isList := result.([]any); isList && loses && gains {
		foreign := func(item any) bool { return desiredParts[itemName(item)] == nil }
		ours := slices.DeleteFunc(slices.Clone(items), foreign)
		theirs := slices.DeleteFunc(slices.Clone(items), func(item any) bool { return !foreign(item) })
		copy(items, slices.Concat(ours, theirs))
	}
}

// partsOf returns the fields of a map, or the items of a list by name.
func partsOf(value any) map[string]any {
	parts, _ := value.(map[string]any)
	if items, isList := value.([]any); isList {
		parts = map[string]any{}
		for _, item := range items {
			parts[itemName(item)] = item
		}
	}
	return parts
}

func itemName(item any) string {
	name, _ := partsOf(item)["name"].(string)
	return name
}

// withoutDefaults is a server that stores what it is sent.
type withoutDefaults struct{ t *rapid.T }

func (s withoutDefaults) DryRun(_ context.Context, req diff.DryRunRequest) (*object, error) {
	data, err := jsonpatch.MergePatch(encode(s.t, req.Live.Object), req.Patch)
	return parse(string(data)), err
}

func TestAWriteSettlesTheDifference(t *testing.T) {
	for name, draw := range map[string]func(*rapid.T) *object{
		"Deployment": awkwardDeployment, "Service": awkwardService, "custom kind": awkwardWidget,
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			in := diff.Input{Desired: draw(t), Live: draw(t), Marks: marks}
			in.Live = recorded(t, in.Live, rapid.SampledFrom([]*object{draw(t), in.Live, in.Desired}).Draw(t, "last"))
			merge := threeWay(t, in)
			require.Equal(t, merge.Result().Modified(), merge.Result().Unified("web") != "")
			for _, change := range merge.Result().Changes {
				require.NotEmpty(t, change.Path)
				require.NotEqual(t, change.Live, change.Desired)
			}

			original := in.Live
			in.Live = patched(t, in.Live, merge)
			again := threeWay(t, in)
			require.Empty(t, lines(again), "desired %s\nlive    %s", encode(t, in.Desired), encode(t, original))
			require.True(t, writeOf(t, again).IsEmpty())
		}))
	}
}

// wellFormed has an object for each kind that is treated specially.
var wellFormed = []*object{
	deployment(`spec: {strategy: {type: Recreate}, template: {metadata: {labels: {a: b}}, spec: {volumes: [{name: v, emptyDir: {}}],
		containers: [{name: c, ports: [{containerPort: 1}], resources: {limits: {cpu: 1}}}]}}}`),
	kind("apps/v1", "DaemonSet")("spec: {updateStrategy: {type: OnDelete}}"),
	kind("v1", "Endpoints")("subsets: [{addresses: [{ip: a}], ports: [{port: 1}]}]"),
	kind("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration")("webhooks: [{name: a, clientConfig: {caBundle: ''}}]"),
	service("spec: {clusterIP: '', ports: [{name: a, port: 1}]}"),
	secret("metadata: {annotations: {a: b}}, data: {a: eA==}, stringData: {b: x}"),
	widget(`metadata: {finalizers: [a], managedFields: [
		{manager: us, operation: Apply, fieldsV1: {'f:spec': {'f:list': {'k:{"name":"a"}': {.: {}}}}}},
		{manager: us, operation: Update, fieldsType: FieldsV1, fieldsV1: {'f:spec': {}}},
		{manager: them, operation: Update, fieldsV1: {'f:metadata': {'f:finalizers': {'v:"a"': {}}}}}]}, spec: {list: [{name: a}]}`),
}

// damaged copies value with some of its parts replaced by arbitrary ones.
func damaged(t *rapid.T, value any) any {
	part := func(inner any) any {
		if rapid.IntRange(0, 7).Draw(t, "damage") == 3 {
			return anyValue(t, 2, []string{"name", "type", "port", "labels"})
		}
		return damaged(t, inner)
	}
	switch value := value.(type) {
	case map[string]any:
		out := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			out[name] = part(value[name])
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i := range value {
			out[i] = part(value[i])
		}
		return out
	default:
		return value
	}
}

func TestMalformedInputNeitherPanicsNorChanges(t *testing.T) {
	handlers := utilruntime.ErrorHandlers
	utilruntime.ErrorHandlers = nil // apimachinery logs damaged managedFields
	t.Cleanup(func() { utilruntime.ErrorHandlers = handlers })
	rapid.Check(t, func(t *rapid.T) {
		base := rapid.SampledFrom(wellFormed).Draw(t, "base")
		draw := func() *object { return &object{Object: damaged(t, base.Object).(map[string]any)} }
		desired, live := draw(), draw()
		if rapid.Bool().Draw(t, "alike") {
			live = desired.DeepCopy()
		}
		_ = unstructured.SetNestedField(live.Object, string(encode(t, draw().Object)), "metadata", "annotations", lastApplied)
		originals := []*object{desired.DeepCopy(), live.DeepCopy()}
		diff.IsMasked(diff.Mask(desired))
		for _, strategy := range strategies {
			if merge, err := strategy(diff.Input{Desired: desired, Live: live, Manager: "us", Marks: marks}); err == nil {
				_ = merge.Confirm(t.Context(), answering(draw()))
				_, _ = merge.Write()
				_, _ = merge.Replacement()
				require.Equal(t, merge.Result().Modified(), merge.Result().Unified("web") != "")
			}
		}
		require.Equal(t, originals, []*object{desired, live})
	})
}
