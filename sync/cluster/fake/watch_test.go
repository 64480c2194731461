package fake_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func watchFrom(t *testing.T, c *fake.Cluster, like *object, resourceVersion string) (watch.Interface, error) {
	return c.Watch(t.Context(), cluster.WatchRequest{GVK: like.GroupVersionKind(), Options: metav1.ListOptions{ResourceVersion: resourceVersion}})
}

func TestWatchSeesExistingObjectsAndTheirRelease(t *testing.T) {
	c := fake.New(fake.Config{})
	obj := deployment(t, "web")
	c.Hold(cluster.KeyOf(obj))
	create(t, c, obj)
	stream, err := watchFrom(t, c, obj, "")
	require.NoError(t, err)
	c.Release(cluster.KeyOf(obj))

	for _, want := range []string{"ADDED Progressing", "MODIFIED Healthy"} {
		event := <-stream.ResultChan()
		assert.Equal(t, want, fmt.Sprint(event.Type, " ", health.Assess(event.Object.(*object)).Status))
	}
}

func TestWatchEndsAfterItsLastEventWhenTheKindGoes(t *testing.T) {
	c := fake.New(fake.Config{})
	crd := create(t, c, widgetCRD(t, "null"))
	obj := create(t, c, widget(t, "{}"))
	stream, err := watchFrom(t, c, obj, obj.GetResourceVersion())
	require.NoError(t, err)
	require.NoError(t, c.Remove(cluster.KeyOf(crd)))

	var seen []watch.EventType
	for event := range stream.ResultChan() {
		seen = append(seen, event.Type)
	}
	assert.Equal(t, []watch.EventType{watch.Deleted}, seen)
}

func TestUnreadWatchLosesNothingWhileHistoryExpires(t *testing.T) {
	const objects = 10_001
	c := fake.New(fake.Config{Namespaces: []string{"big"}})
	obj := create(t, c, configMap(t, "first"))
	start := obj.GetResourceVersion()
	stream, err := watchFrom(t, c, obj, start)
	require.NoError(t, err)

	obj = configMap(t, "")
	obj.SetNamespace("big")
	obj.SetGenerateName("item-")
	for range objects {
		create(t, c, obj)
	}
	require.NoError(t, c.Remove(cluster.Key{Kind: "Namespace", Name: "big"}))

	seen := map[watch.EventType]int{}
	for range 2 * objects {
		seen[(<-stream.ResultChan()).Type]++
	}
	assert.Equal(t, map[watch.EventType]int{watch.Added: objects, watch.Deleted: objects}, seen)
	_, err = watchFrom(t, c, obj, start)
	assert.True(t, apierrors.IsResourceExpired(err), err)
}

func TestWatchRefusesAnImpossibleResourceVersion(t *testing.T) {
	for version, want := range map[string]metav1.StatusReason{"soon": metav1.StatusReasonBadRequest, "999": metav1.StatusReasonTimeout} {
		_, err := watchFrom(t, fake.New(fake.Config{}), configMap(t, ""), version)
		assert.Equal(t, want, apierrors.ReasonForError(err), version)
	}
}

func TestWatchShowsAnObjectAsGetDoesAfterItsSchemaLostAField(t *testing.T) {
	c := fake.New(fake.Config{})
	crd := create(t, c, widgetCRD(t, "{type: object, properties: {size: {type: integer}}}"))
	obj := create(t, c, widget(t, "{size: 1}"))
	_, err := patch(t, c, crd, types.JSONPatchType, `[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties"}]`)
	require.NoError(t, err)
	stream, err := watchFrom(t, c, obj, "")
	require.NoError(t, err)
	assert.NotContains(t, (<-stream.ResultChan()).Object.(*object).Object, "size")
}
