package fake_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var errInjected = errors.New("injected")

func TestRequestsAreRecorded(t *testing.T) {
	c := fake.New(fake.Config{})
	obj := create(t, c, deployment(t, "web"))
	create(t, c, manifest(t, "v1", "Namespace", "shop", "{}"))
	_, err := c.Discover(t.Context(), cluster.DiscoverRequest{})
	require.NoError(t, err)
	for _, namespace := range []string{"default", ""} {
		_, err = c.List(t.Context(), cluster.ListRequest{GVK: obj.GroupVersionKind(), Namespace: namespace})
		require.NoError(t, err)
	}
	_, err = c.Update(t.Context(), cluster.UpdateRequest{Object: obj, Subresource: "status", Options: metav1.UpdateOptions{DryRun: []string{"All"}}})
	require.NoError(t, err)
	require.Error(t, c.Delete(t.Context(), cluster.DeleteRequest{GVK: obj.GroupVersionKind(), Namespace: "shop", Name: "absent"}))

	assert.Equal(t, "[create apps/Deployment default/web create Namespace shop discover "+
		"list apps/Deployment default list apps/Deployment update apps/Deployment default/web status (dry run) "+
		"delete apps/Deployment shop/absent]", fmt.Sprint(c.Requests()))
	assert.Equal(t, "[create apps/Deployment default/web create Namespace shop delete apps/Deployment shop/absent]", fmt.Sprint(c.Writes()))
	c.ResetRequests()
	assert.Empty(t, c.Requests())
}

func TestInterceptedRequestHasEffectOnlyIfTheReplyIsLost(t *testing.T) {
	for name, tc := range map[string]struct {
		intercept func(*fake.Cluster, func(fake.Request) error) func()
		stored    bool
	}{
		"request": {(*fake.Cluster).Intercept, false},
		"reply":   {(*fake.Cluster).InterceptReply, true},
	} {
		t.Run(name, func(t *testing.T) {
			c := fake.New(fake.Config{})
			obj := configMap(t, "a")
			remove := tc.intercept(c, func(fake.Request) error { return errInjected })

			created, err := c.Create(t.Context(), cluster.CreateRequest{Object: obj})
			require.ErrorIs(t, err, errInjected)
			assert.Nil(t, created)
			assert.Equal(t, tc.stored, c.Object(cluster.KeyOf(obj)) != nil)

			stream, err := c.Watch(t.Context(), cluster.WatchRequest{GVK: obj.GroupVersionKind()})
			require.ErrorIs(t, err, errInjected)
			assert.Nil(t, stream)

			remove()
			create(t, c, configMap(t, "b"))
		})
	}
}

func TestInterceptorMayUseTheClusterAndRemoveItself(t *testing.T) {
	c := fake.New(fake.Config{})
	obj := create(t, c, configMap(t, "a"))
	var remove func()
	remove = c.Intercept(func(r fake.Request) error {
		remove()
		return c.Edit(r.Key, "alice", func(obj *object) { obj.SetLabels(map[string]string{"k": "v"}) })
	})
	seen := 0
	c.Intercept(func(fake.Request) error { seen++; return nil })

	got, err := get(t, c, obj)
	require.NoError(t, err)
	assert.Equal(t, "v", got.GetLabels()["k"])
	assert.Equal(t, 1, seen)
}

func TestContextCancelledByAnInterceptorStopsTheRequest(t *testing.T) {
	c := fake.New(fake.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.Intercept(func(fake.Request) error { cancel(); return nil })
	obj := configMap(t, "a")
	_, err := c.Create(ctx, cluster.CreateRequest{Object: obj})
	require.ErrorIs(t, err, context.Canceled)
	assert.Nil(t, c.Object(cluster.KeyOf(obj)))
}
