package fake_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

type object = unstructured.Unstructured

// manifest returns an object in the default namespace, with the rest of its content given in YAML.
func manifest(t testing.TB, apiVersion, kind, name, content string) *object {
	t.Helper()
	obj := &object{}
	require.NoError(t, yaml.Unmarshal([]byte(content), &obj.Object))
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(kind)
	obj.SetNamespace("default")
	obj.SetName(name)
	return obj
}

func configMap(t testing.TB, name string) *object {
	return manifest(t, "v1", "ConfigMap", name, "{}")
}

func deployment(t testing.TB, name string) *object {
	return manifest(t, "apps/v1", "Deployment", name, `{spec: {replicas: 2, template: {spec: {containers: [{name: main, image: web}]}}}}`)
}

func widgetCRD(t testing.TB, schema string) *object {
	return manifest(t, "apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", `
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: `+schema+`}}]`)
}

func widget(t testing.TB, content string) *object {
	return manifest(t, "example.com/v1", "Widget", "a", content)
}

func create(t testing.TB, c *fake.Cluster, obj *object) *object {
	t.Helper()
	created, err := c.Create(t.Context(), cluster.CreateRequest{Object: obj})
	require.NoError(t, err)
	return created
}

func get(t testing.TB, c *fake.Cluster, obj *object) (*object, error) {
	return c.Get(t.Context(), cluster.GetRequest{GVK: obj.GroupVersionKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()})
}

func patch(t testing.TB, c *fake.Cluster, obj *object, patchType types.PatchType, body string) (*object, error) {
	return c.Patch(t.Context(), cluster.PatchRequest{
		GVK:       obj.GroupVersionKind(),
		Namespace: obj.GetNamespace(),
		Name:      obj.GetName(),
		Type:      patchType,
		Patch:     []byte(body),
		Options:   metav1.PatchOptions{FieldManager: "test", FieldValidation: metav1.FieldValidationStrict},
	})
}

func merge(t testing.TB, c *fake.Cluster, obj *object, body string) *object {
	t.Helper()
	patched, err := patch(t, c, obj, types.MergePatchType, body)
	require.NoError(t, err)
	return patched
}

func apply(t testing.TB, c *fake.Cluster, obj *object) *object {
	t.Helper()
	body, err := obj.MarshalJSON()
	require.NoError(t, err)
	applied, err := patch(t, c, obj, types.ApplyPatchType, string(body))
	require.NoError(t, err)
	return applied
}

func fieldOf(obj *object, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	return value
}
