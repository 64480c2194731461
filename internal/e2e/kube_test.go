package e2e

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/clustertest"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

// kubeCreate creates an object as the administrator, and returns the request that deletes it.
func kubeCreate(t *testing.T, manifest string) cluster.DeleteRequest {
	t.Helper()
	obj := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(manifest), obj))
	_, err := plane.Cluster().Create(t.Context(), cluster.CreateRequest{Object: obj})
	require.NoError(t, err)
	return cluster.DeleteRequest{GVK: obj.GroupVersionKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

func TestKubeConforms(t *testing.T) {
	t.Parallel()
	clustertest.Run(t, clustertest.Config{Cluster: plane.Cluster()})
}

func TestKubeFollowsACRDComingAndGoing(t *testing.T) {
	t.Parallel()
	ns := plane.Namespace(t)
	c, recorder := plane.RecordedCluster(t, kube.Options{})
	widget := schema.GroupVersionKind{Group: controlplane.UniqueName(t) + ".test", Version: "v1", Kind: "Widget"}
	get := func(ctx context.Context) error {
		_, err := c.Get(ctx, cluster.GetRequest{GVK: widget, Namespace: ns, Name: "absent"})
		return err
	}
	require.True(t, meta.IsNoMatchError(get(t.Context())))

	crd := kubeCreate(t, fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`, widget.Group))
	controlplane.Eventually(t, func(ctx context.Context) error {
		_, err := c.List(ctx, cluster.ListRequest{GVK: widget, Namespace: ns})
		return err
	})

	recorder.Reset()
	err := get(t.Context())
	assert.True(t, apierrors.IsNotFound(err) && !meta.IsNoMatchError(err), "the kind is served: %v", err)
	assert.Len(t, recorder.Requests(), 1, "a missing object is no reason for discovery")

	require.NoError(t, plane.Cluster().Delete(t.Context(), crd))
	controlplane.Eventually(t, func(ctx context.Context) error {
		if err := get(ctx); !meta.IsNoMatchError(err) {
			return fmt.Errorf("the kind still seems served: %w", err)
		}
		return nil
	})
}

// Not parallel: while a group is unavailable, no namespace finishes deleting.
func TestKubeIsUnharmedByAnUnavailableAPIService(t *testing.T) {
	ns := plane.Namespace(t)
	broken := schema.GroupVersion{Group: controlplane.UniqueName(t) + ".test", Version: "v1"}
	awaitFailure := func(t *testing.T, c cluster.Cluster, want bool) {
		controlplane.Eventually(t, func(ctx context.Context) error {
			found, err := c.Discover(ctx, cluster.DiscoverRequest{Refresh: true})
			if err == nil && (found.Failed[broken] != nil) != want {
				err = errors.New("discovery does not reflect the APIService yet")
			}
			return err
		})
	}
	// Its Service does not exist, so there is no address to dial.
	service := kubeCreate(t, fmt.Sprintf(`
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.%[1]s}
spec: {group: %[1]s, version: v1, groupPriorityMinimum: 100, versionPriority: 1, service: {namespace: %[2]s, name: absent}}`,
		broken.Group, ns))
	defer func() {
		require.NoError(t, plane.Cluster().Delete(t.Context(), service))
		awaitFailure(t, plane.Cluster(), false)
	}()

	legacy, err := kube.NewFromClients(kube.Clients{
		Dynamic:   dynamic.NewForConfigOrDie(plane.Config()),
		Discovery: discovery.NewDiscoveryClientForConfigOrDie(plane.Config()).WithLegacy(),
	}, kube.Options{})
	require.NoError(t, err)
	for name, c := range map[string]*kube.Cluster{"aggregated": plane.Cluster(), "legacy": legacy} {
		t.Run(name, func(t *testing.T) {
			awaitFailure(t, c, true)
			_, err := c.List(t.Context(), cluster.ListRequest{GVK: broken.WithKind("Sample")})
			assert.True(t, apierrors.IsServiceUnavailable(err), err)
			_, err = c.Get(t.Context(), cluster.GetRequest{GVK: corev1.SchemeGroupVersion.WithKind("Namespace"), Name: ns})
			require.NoError(t, err)
			_, err = c.List(t.Context(), cluster.ListRequest{GVK: corev1.SchemeGroupVersion.WithKind("Sample")})
			assert.True(t, meta.IsNoMatchError(err), err)
		})
	}
}

func TestKubeReadsRealPages(t *testing.T) {
	t.Parallel()
	ns := plane.Namespace(t)
	for i := range 7 {
		kubeCreate(t, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: s%d}, stringData: {a: b}}", ns, i))
	}
	c, recorder := plane.RecordedCluster(t, kube.Options{PageSize: 3})
	req := cluster.ListRequest{GVK: corev1.SchemeGroupVersion.WithKind("Secret"), Namespace: ns}
	whole, err := c.List(t.Context(), req)
	require.NoError(t, err)
	require.Len(t, whole.Items, 7)
	assert.Contains(t, whole.Items[6].Object, "data")

	recorder.Reset()
	req.MetadataOnly = true
	req.Options = metav1.ListOptions{ResourceVersion: whole.GetResourceVersion(), ResourceVersionMatch: metav1.ResourceVersionMatchExact}
	partial, err := c.List(t.Context(), req)
	require.NoError(t, err)
	assert.Len(t, recorder.Requests(), 3)
	assert.Empty(t, partial.GetContinue())
	assert.Equal(t, whole.GetResourceVersion(), partial.GetResourceVersion())
	require.Len(t, partial.Items, 7)
	for i, item := range partial.Items {
		assert.Equal(t, map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": whole.Items[i].Object["metadata"]}, item.Object)
	}
}

func TestKubeAuthorizesAsRBACDoes(t *testing.T) {
	t.Parallel()
	ns := plane.Namespace(t)
	account := plane.ServiceAccount(t, ns,
		rbacv1.PolicyRule{Verbs: []string{"delete"}, APIGroups: []string{"apps"}, Resources: []string{"deployments"}, ResourceNames: []string{"web"}},
		rbacv1.PolicyRule{Verbs: []string{"get"}, APIGroups: []string{""}, Resources: []string{"namespaces"}})
	c, recorder := account.RecordedCluster(t, kube.Options{})
	for req, want := range map[cluster.AuthorizeRequest]bool{
		{Verb: "delete", Group: "apps", Resource: "deployments", Namespace: ns, Name: "web"}:        true,
		{Verb: "patch", Group: "apps", Resource: "deployments", Namespace: ns, Name: "web"}:         false,
		{Verb: "delete", Group: "apps", Resource: "deployments", Namespace: ns, Name: "db"}:         false,
		{Verb: "delete", Group: "apps", Resource: "deployments", Namespace: "default", Name: "web"}: false,
		{Verb: "get", Resource: "namespaces", Name: ns}:                                             true,
		{Verb: "get", Resource: "namespaces", Name: "default"}:                                      false,
	} {
		allowed, err := c.Authorize(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, want, allowed, req)
	}
	assert.Empty(t, recorder.Writes())
	_, err := c.Get(t.Context(), cluster.GetRequest{GVK: corev1.SchemeGroupVersion.WithKind("Namespace"), Name: ns})
	assert.NoError(t, err, "a Role allows a request for its own Namespace")
}
