package fake_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestEveryBuiltinKindCanBeAppliedAndDeleted(t *testing.T) {
	c := fake.New(fake.Config{})
	discovery, err := c.Discover(t.Context(), cluster.DiscoverRequest{})
	require.NoError(t, err)
	for _, resource := range discovery.Resources {
		gvk := resource.GVK
		if gvk.Kind == "CustomResourceDefinition" {
			continue
		}
		t.Run(gvk.String(), func(t *testing.T) {
			assert.Equal(t, gvk.Kind != "APIService", scheme.Scheme.Recognizes(gvk), "has a Go type")
			obj := manifest(t, gvk.GroupVersion().String(), gvk.Kind, "a", `{metadata: {labels: {k: v}}}`)
			applied := apply(t, c, obj)
			assert.NotEmpty(t, applied.GetManagedFields())
			assert.Equal(t, applied, apply(t, c, obj))
			require.NoError(t, c.Remove(cluster.KeyOf(obj)))
			assert.Nil(t, c.Object(cluster.KeyOf(obj)))
		})
	}
}

func TestAutoscalerKeepsItsMetricsThroughV1(t *testing.T) {
	c := fake.New(fake.Config{})
	v2 := create(t, c, manifest(t, "autoscaling/v2", "HorizontalPodAutoscaler", "a", `
spec: {maxReplicas: 3, metrics: [{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}}]}`))
	merge(t, c, manifest(t, "autoscaling/v1", "HorizontalPodAutoscaler", "a", "{}"), `{"spec": {"maxReplicas": 4}}`)

	got, err := get(t, c, v2)
	require.NoError(t, err)
	assert.EqualValues(t, 4, fieldOf(got, "spec", "maxReplicas"))
	assert.Equal(t, fieldOf(v2, "spec", "metrics"), fieldOf(got, "spec", "metrics"))
	assert.Empty(t, got.GetAnnotations())
}

func TestRequiredFieldWithADefaultMayBeLeftOut(t *testing.T) {
	c := fake.New(fake.Config{})
	create(t, c, widgetCRD(t, `{type: object, required: [a, b], properties: {a: {type: string}, b: {type: string, default: x}}}`))
	assert.True(t, apierrors.IsInvalid(c.Add(widget(t, `{b: x}`))))
	assert.Nil(t, create(t, c, widget(t, `{a: x}`)).Object["b"])
}

func TestCRDCannotRedefineAKind(t *testing.T) {
	c := fake.New(fake.Config{})
	rival := widgetCRD(t, "null")
	create(t, c, rival)
	rival.SetName("gadgets.example.com")
	fieldOf(rival, "spec", "names").(map[string]any)["plural"] = "gadgets"
	assert.ErrorContains(t, c.Add(rival), "Duplicate value")
}

func TestJobOrphansItsPodsUnlessToldOtherwise(t *testing.T) {
	for _, policy := range []*metav1.DeletionPropagation{nil, new(metav1.DeletePropagationBackground)} {
		c := fake.New(fake.Config{})
		job := create(t, c, manifest(t, "batch/v1", "Job", "a", "{}"))
		pod := manifest(t, "v1", "Pod", "a", "{}")
		pod.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(job, job.GroupVersionKind())})
		create(t, c, pod)
		require.NoError(t, c.Delete(t.Context(), cluster.DeleteRequest{
			GVK: job.GroupVersionKind(), Namespace: "default", Name: "a", Options: metav1.DeleteOptions{PropagationPolicy: policy},
		}))
		assert.Equal(t, policy == nil, c.Object(cluster.KeyOf(pod)) != nil)
	}
}

func TestDefaultNamespaceIsPermanent(t *testing.T) {
	assert.True(t, apierrors.IsForbidden(fake.New(fake.Config{}).Remove(cluster.Key{Kind: "Namespace", Name: "default"})))
}

func BenchmarkCreate(b *testing.B) {
	for _, obj := range []*object{configMap(b, ""), deployment(b, "")} {
		b.Run(obj.GetKind(), func(b *testing.B) {
			c := fake.New(fake.Config{})
			for i := 0; b.Loop(); i++ {
				obj.SetName(fmt.Sprint("item-", i))
				create(b, c, obj)
			}
		})
	}
}

func BenchmarkList10000(b *testing.B) {
	c := fake.New(fake.Config{})
	for i := range 10_000 {
		create(b, c, configMap(b, fmt.Sprint("item-", i)))
	}
	req := cluster.ListRequest{GVK: configMap(b, "").GroupVersionKind(), Namespace: "default"}
	for b.Loop() {
		_, err := c.List(b.Context(), req)
		require.NoError(b, err)
	}
}
