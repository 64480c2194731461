package render_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/sync/render"
)

func widget(spec any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "x.io/v1", "kind": "Widget", "metadata": map[string]any{"name": "a"}, "spec": spec,
	}}
}

// gadget is a typed object that client-go's scheme does not know.
type gadget struct{ corev1.ConfigMap }

func TestObjectsBecomePlainManifests(t *testing.T) {
	named := metav1.ObjectMeta{Name: "a"}
	const plainConfigMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	const plainWidget = "{apiVersion: x.io/v1, kind: Widget, metadata: {name: a}, spec: 1}"
	for _, tc := range []struct {
		name string
		obj  runtime.Object
		want string
	}{
		{"Go values", widget(map[string]any{"count": 3, "list": []string{"b"}, "map": map[string]float32{"c": 0.5}}),
			"{apiVersion: x.io/v1, kind: Widget, metadata: {name: a}, spec: {count: 3, list: [b], map: {c: 0.5}}}"},
		{"typed", &corev1.ConfigMap{ObjectMeta: named}, plainConfigMap},
		{"empty status and targetPort", &corev1.Service{ObjectMeta: named, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}},
			"{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}]}}"},
		{"claim templates", &appsv1.StatefulSet{ObjectMeta: named, Spec: appsv1.StatefulSetSpec{VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: named}}}},
			`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}, spec: {selector: null, serviceName: "", updateStrategy: {},
			template: {metadata: {}, spec: {containers: null}}, volumeClaimTemplates: [{metadata: {name: a}, spec: {resources: {}}}]}}`},
		{"typed custom kind", &gadget{corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "x.io/v1", Kind: "Gadget"}, ObjectMeta: named}},
			"{apiVersion: x.io/v1, kind: Gadget, metadata: {name: a}}"},
		{"typed List", &corev1.ConfigMapList{Items: []corev1.ConfigMap{{ObjectMeta: named}}}, plainConfigMap},
		{"List of typed objects", &corev1.List{Items: []runtime.RawExtension{{Object: &corev1.ConfigMap{ObjectMeta: named}}}}, plainConfigMap},
		{"List of raw objects", &corev1.List{Items: []runtime.RawExtension{{Raw: []byte(configMapJSON("a"))}}}, plainConfigMap},
		{"unstructured List", &unstructured.UnstructuredList{Items: []unstructured.Unstructured{*widget(1)}}, plainWidget},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := mustRender(t, render.Objects(tc.obj)).Manifests
			require.Len(t, got, 1)
			assert.Equal(t, mustRender(t, text(tc.want)).Manifests[0].Object, got[0].Object)
		})
	}
}

func TestObjectsAreCopiedBothWays(t *testing.T) {
	obj := widget(1)
	r := render.Objects(obj)
	obj.SetName("changed")
	mustRender(t, r).Manifests[0].Object.SetName("changed")
	assert.Equal(t, "a", mustRender(t, r).Manifests[0].Object.GetName())
}

func TestObjectsReportsEveryBadArgument(t *testing.T) {
	got := mustFail(t, render.Objects(widget(1), nil, (*corev1.Pod)(nil), &corev1.Pod{}, &gadget{}, widget(func() {}), widget(math.NaN())))
	assert.Equal(t, `objects[1]: the object is nil
objects[2]: the object is nil
objects[3]: Pod: metadata.name is missing
objects[4]: *render_test.gadget is not a built-in type: set its apiVersion and kind
objects[5]: the object holds a Go func(), which JSON cannot express
objects[6]: the object holds a value that JSON cannot express, such as NaN or a cycle`, got)
}

func TestValidate(t *testing.T) {
	cycle := map[string]any{}
	cycle["self"] = cycle
	for _, tc := range []struct {
		name string
		obj  *unstructured.Unstructured
		want string
	}{
		{"nil", nil, "a.go:7: the manifest has no object"},
		{"empty", &unstructured.Unstructured{}, "a.go:7: apiVersion is missing\na.go:7: kind is missing\na.go:7: metadata.name is missing"},
		{"List", &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}, "a.go:7: List: a List is not an object"},
		{"Go int", widget([]any{1}), "a.go:7: Widget/a: spec.0 is a Go int, not a JSON type"},
		{"NaN", widget(math.NaN()), "spec is not a finite number"},
		{"cycle", widget(cycle), "spec is nested too deeply"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			err := render.Manifest{Object: tc.obj, Origin: render.Origin{File: "a.go", Line: 7}}.Validate()
			require.ErrorContains(t, err, tc.want)
			var typed *render.Error
			require.ErrorAs(t, err, &typed)
			assert.Equal(t, 7, typed.Origin.Line)
		})
	}
}
