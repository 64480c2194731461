package kube_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	discoveryfake "k8s.io/client-go/discovery/fake"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	metadatafake "k8s.io/client-go/metadata/fake"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

func fakeDiscovery(lists ...*metav1.APIResourceList) *discoveryfake.FakeDiscovery {
	return &discoveryfake.FakeDiscovery{Fake: &clienttesting.Fake{Resources: lists}}
}

func resourceList(r cluster.Resource) *metav1.APIResourceList {
	return &metav1.APIResourceList{
		GroupVersion: r.GVK.GroupVersion().String(),
		APIResources: []metav1.APIResource{{Name: r.Plural, Kind: r.GVK.Kind, Namespaced: r.Namespaced}},
	}
}

func fakeClients(objects ...runtime.Object) kube.Clients {
	listKinds := map[schema.GroupVersionResource]string{widget.GroupVersion().WithResource("widgets"): "WidgetList"}
	return kube.Clients{
		Dynamic:   dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), listKinds, objects...),
		Discovery: fakeDiscovery(resourceList(widgets), resourceList(zones)),
	}
}

func fromClients(t *testing.T, clients kube.Clients) *kube.Cluster {
	t.Helper()
	c, err := kube.NewFromClients(clients, kube.Options{})
	require.NoError(t, err)
	return c
}

func TestConstructorsRefuseBadArguments(t *testing.T) {
	_, err := kube.NewFromClients(kube.Clients{}, kube.Options{MaxInFlight: -1, PageSize: -1})
	for _, culprit := range []string{"Clients.Dynamic", "Clients.Discovery", "Options.MaxInFlight", "Options.PageSize"} {
		assert.ErrorContains(t, err, culprit)
	}
	_, err = kube.New(nil, kube.Options{})
	assert.ErrorContains(t, err, "nil")
	_, err = kube.New(configFor(newServer(nil)), kube.Options{PageSize: -1})
	assert.ErrorContains(t, err, "Options.PageSize")
	_, err = kube.New(&rest.Config{Host: "https://127.0.0.1", TLSClientConfig: rest.TLSClientConfig{CAData: []byte("junk")}}, kube.Options{})
	assert.ErrorContains(t, err, "configuring the client for https://127.0.0.1")
}

func TestFakeClientsServeEveryVerb(t *testing.T) {
	ctx := t.Context()
	c := fromClients(t, fakeClients())
	stream, err := c.Watch(ctx, cluster.WatchRequest{GVK: widget, Namespace: "shop"})
	require.NoError(t, err)
	defer stream.Stop()

	obj, err := c.Create(ctx, cluster.CreateRequest{Object: object(widget, "shop", "a")})
	require.NoError(t, err)
	obj.SetLabels(map[string]string{"updated": "yes"})
	_, err = c.Update(ctx, cluster.UpdateRequest{Object: obj})
	require.NoError(t, err)
	_, err = c.Patch(ctx, cluster.PatchRequest{
		GVK: widget, Namespace: "shop", Name: "a", Type: types.MergePatchType, Patch: []byte(`{"metadata":{"labels":{"patched":"yes"}}}`),
	})
	require.NoError(t, err)
	obj, err = c.Get(ctx, cluster.GetRequest{GVK: widget, Namespace: "shop", Name: "a"})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"updated": "yes", "patched": "yes"}, obj.GetLabels())
	list, err := c.List(ctx, cluster.ListRequest{GVK: widget})
	require.NoError(t, err)
	assert.Equal(t, []unstructured.Unstructured{*obj}, list.Items)
	require.NoError(t, verbs["delete"](ctx, c, obj))
	assert.True(t, apierrors.IsNotFound(get(ctx, c, widget)))

	for _, want := range []watch.EventType{watch.Added, watch.Modified, watch.Modified, watch.Deleted} {
		assert.Equal(t, want, (<-stream.ResultChan()).Type)
	}
}

func TestMetadataOnlyListWithAndWithoutAMetadataClient(t *testing.T) {
	whole := object(widget, "shop", "a")
	whole.Object["spec"] = "large"
	scheme := runtime.NewScheme()
	require.NoError(t, metav1.AddMetaToScheme(scheme))
	withMetadata := fakeClients()
	withMetadata.Metadata = metadatafake.NewSimpleMetadataClient(scheme, &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: whole.GetAPIVersion(), Kind: whole.GetKind()},
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "a"},
	})
	for name, clients := range map[string]kube.Clients{"with": withMetadata, "without": fakeClients(whole)} {
		t.Run(name, func(t *testing.T) {
			list, err := fromClients(t, clients).List(t.Context(), cluster.ListRequest{GVK: widget, Namespace: "shop", MetadataOnly: true})
			require.NoError(t, err)
			assert.Equal(t, []unstructured.Unstructured{*object(widget, "shop", "a")}, list.Items)
		})
	}
}

func TestWatchEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stream, err := fromClients(t, fakeClients()).Watch(ctx, cluster.WatchRequest{GVK: widget})
	require.NoError(t, err)
	cancel()
	_, open := <-stream.ResultChan()
	assert.False(t, open)
	assert.NotPanics(t, stream.Stop)
}

func TestEndedContextFailsEveryVerb(t *testing.T) {
	c := fromClients(t, fakeClients(object(widget, "shop", "a")))
	require.NoError(t, get(t.Context(), c, widget))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, send := range verbs {
		assert.ErrorIs(t, send(ctx, c, object(widget, "shop", "a")), context.Canceled, name)
	}
	_, err := c.Discover(ctx, cluster.DiscoverRequest{})
	assert.ErrorIs(t, err, context.Canceled)
}
