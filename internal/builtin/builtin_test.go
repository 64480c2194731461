package builtin_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/syncline-io/syncline/internal/builtin"
)

func ExampleCanonical() {
	fmt.Println(builtin.Canonical(reflect.TypeFor[corev1.Container](), map[string]any{
		"resources": map[string]any{"limits": map[string]any{"cpu": "1000m"}}, "tty": false, "args": []any{}, "novel": false,
	}))
	// Output: map[novel:false resources:map[limits:map[cpu:1]]] <nil>
}

func TestKindsAreToldApart(t *testing.T) {
	for gvk, want := range map[schema.GroupVersionKind]struct{ typed, custom bool }{
		{Group: "apps", Version: "v1", Kind: "Deployment"}:                               {typed: true},
		{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}: {},
		{Group: "gateway.networking.k8s.io", Version: "v1", Kind: "Gateway"}:             {custom: true},
	} {
		_, typed := builtin.Type(gvk)
		assert.Equal(t, want.typed, typed, gvk)
		assert.Equal(t, want.custom, builtin.IsCustom(gvk), gvk)
	}
}

func TestCheckSeparatesUnknownFieldsFromWrongTypes(t *testing.T) {
	container := reflect.TypeFor[corev1.Container]()
	unknown, err := builtin.Check(container, map[string]any{"Image": "a", "name": "b"})
	require.NoError(t, err)
	assert.Equal(t, `[unknown field "Image"]`, fmt.Sprint(unknown))
	_, err = builtin.Check(container, map[string]any{"tty": "yes"})
	assert.ErrorContains(t, err, "tty")
}

func TestFieldsAgreeWithStrategicPatchOnEveryType(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var check func(reflect.Type)
	check = func(owner reflect.Type) {
		if seen[owner] {
			return
		}
		seen[owner] = true
		for name, field := range builtin.Fields(owner) {
			_, meta, err := strategicpatch.PatchMetaFromStruct{T: owner}.LookupPatchMetadataForStruct(name)
			require.NoError(t, err)
			assert.Equal(t, meta.GetPatchMergeKey(), field.MergeKey, "%s.%s", owner, name)
			assert.Equal(t, fmt.Sprint(meta.GetPatchStrategies()), fmt.Sprint(field.Strategies), "%s.%s", owner, name)
			check(field.Type)
		}
	}
	for _, goType := range scheme.Scheme.AllKnownTypes() {
		check(goType)
	}
	assert.True(t, seen[reflect.TypeFor[corev1.HTTPGetAction]()], "inlined structs are followed")
}
