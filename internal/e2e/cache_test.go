package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/cache"
	"github.com/syncline-io/syncline/sync/cluster/clustertest"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

func TestCacheConforms(t *testing.T) {
	t.Parallel()
	c := cache.New(plane.Cluster(), cache.Options{})
	defer c.Close()
	clustertest.Run(t, clustertest.Config{Cluster: c})
}

// cacheAs returns a cache for a user, and the recorder of what it sends.
func cacheAs(t *testing.T, user *controlplane.User) (*cache.Cluster, *controlplane.Recorder) {
	inner, recorder := user.RecordedCluster(t, kube.Options{})
	c := cache.New(inner, cache.Options{})
	t.Cleanup(c.Close)
	return c, recorder
}

func cacheMembers(namespace string) cluster.ListRequest {
	return cluster.ListRequest{
		GVK: corev1.SchemeGroupVersion.WithKind("Secret"), Namespace: namespace, Cached: true,
		Options: metav1.ListOptions{LabelSelector: tracking.SetLabel + "=shop"},
	}
}

func cacheAddMember(t *testing.T, namespace, name string) {
	kubeCreate(t, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: %s, labels: {%s: shop}}}", namespace, name, tracking.SetLabel))
}

// cacheAwaitMemory waits until a list has so many items and needs no request.
func cacheAwaitMemory(t *testing.T, c *cache.Cluster, recorder *controlplane.Recorder, namespace string, items int) {
	controlplane.Eventually(t, func(ctx context.Context) error {
		recorder.Reset()
		list, err := c.List(ctx, cacheMembers(namespace))
		if err == nil && (len(list.Items) != items || len(recorder.Requests()) > 0) {
			return fmt.Errorf("%d items after the requests %v", len(list.Items), recorder.Requests())
		}
		return err
	})
}

func TestCacheOfAnAccountLimitedToOneNamespace(t *testing.T) {
	t.Parallel()
	ns, other := plane.Namespace(t), plane.Namespace(t)
	cacheAddMember(t, other, "hidden")
	c, recorder := cacheAs(t, plane.ServiceAccount(t, ns, policyRule("secrets", "list", "watch")))
	req := cacheMembers(ns)
	stream, err := c.Watch(t.Context(), cluster.WatchRequest{GVK: req.GVK, Namespace: ns, Options: req.Options})
	require.NoError(t, err)
	defer stream.Stop()

	cacheAddMember(t, ns, "token")
	assert.Equal(t, "token", (<-stream.ResultChan()).Object.(metav1.Object).GetName())
	cacheAwaitMemory(t, c, recorder, ns, 1)
	for _, beyond := range []string{other, ""} {
		_, err = c.List(t.Context(), cacheMembers(beyond))
		assert.True(t, apierrors.IsForbidden(err), err)
	}
}

func TestCacheOfAnAccountThatMayNotWatch(t *testing.T) {
	t.Parallel()
	ns := plane.Namespace(t)
	c, _ := cacheAs(t, plane.ServiceAccount(t, ns, policyRule("secrets", "list")))
	req := cacheMembers(ns)
	_, err := c.Watch(t.Context(), cluster.WatchRequest{GVK: req.GVK, Namespace: ns, Options: req.Options})
	assert.True(t, apierrors.IsForbidden(err), err)
	for i := range 3 {
		cacheAddMember(t, ns, fmt.Sprint("token-", i))
		list, err := c.List(t.Context(), req)
		require.NoError(t, err)
		assert.Len(t, list.Items, i+1)
	}
}

func TestCacheShowsNothingToAnImpersonatedUser(t *testing.T) {
	t.Parallel()
	ns := plane.Namespace(t)
	cacheAddMember(t, ns, "token")
	c, recorder := cacheAs(t, plane.User)
	cacheAwaitMemory(t, c, recorder, ns, 1)
	user, err := c.Impersonate(cluster.ImpersonateRequest{User: "system:serviceaccount:" + ns + ":default"})
	require.NoError(t, err)

	req := cacheMembers(ns)
	_, err = user.List(t.Context(), req)
	assert.True(t, apierrors.IsForbidden(err), err)
	_, err = user.Get(t.Context(), cluster.GetRequest{GVK: req.GVK, Namespace: ns, Name: "token", Cached: true})
	assert.True(t, apierrors.IsForbidden(err), err)
	_, err = user.(cluster.Watcher).Watch(t.Context(), cluster.WatchRequest{GVK: req.GVK, Namespace: ns, Options: req.Options})
	assert.True(t, apierrors.IsForbidden(err), err)
}
