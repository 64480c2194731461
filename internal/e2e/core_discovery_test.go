package e2e

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// coreAliasCluster serves one kind under a second name too, as servers did while Ingress changed its group.
type coreAliasCluster struct {
	cluster.Cluster
	alias, real schema.GroupVersionKind
}

func (c coreAliasCluster) Discover(ctx context.Context, req cluster.DiscoverRequest) (*cluster.Discovery, error) {
	discovery, err := c.Cluster.Discover(ctx, req)
	if err != nil {
		return nil, err
	}
	resource, err := discovery.Find(c.real)
	resource.GVK = c.alias
	return &cluster.Discovery{Resources: append(slices.Clone(discovery.Resources), resource), Failed: discovery.Failed}, err
}

func (c coreAliasCluster) resolve(gvk schema.GroupVersionKind) schema.GroupVersionKind {
	if gvk == c.alias {
		return c.real
	}
	return gvk
}

// serve sends a request about the real kind, and answers in the kind that was asked for.
func (c coreAliasCluster) serve(
	asked schema.GroupVersionKind, send func(schema.GroupVersionKind) (*unstructured.Unstructured, error),
) (*unstructured.Unstructured, error) {
	obj, err := send(c.resolve(asked))
	if err == nil {
		obj.SetGroupVersionKind(asked)
	}
	return obj, err
}

func (c coreAliasCluster) Get(ctx context.Context, req cluster.GetRequest) (*unstructured.Unstructured, error) {
	return c.serve(req.GVK, func(gvk schema.GroupVersionKind) (*unstructured.Unstructured, error) {
		req.GVK = gvk
		return c.Cluster.Get(ctx, req)
	})
}

func (c coreAliasCluster) Patch(ctx context.Context, req cluster.PatchRequest) (*unstructured.Unstructured, error) {
	return c.serve(req.GVK, func(gvk schema.GroupVersionKind) (*unstructured.Unstructured, error) {
		req.GVK = gvk
		return c.Cluster.Patch(ctx, req)
	})
}

func (c coreAliasCluster) Create(ctx context.Context, req cluster.CreateRequest) (*unstructured.Unstructured, error) {
	return c.serve(req.Object.GroupVersionKind(), func(gvk schema.GroupVersionKind) (*unstructured.Unstructured, error) {
		req.Object = req.Object.DeepCopy()
		req.Object.SetGroupVersionKind(gvk)
		return c.Cluster.Create(ctx, req)
	})
}

func (c coreAliasCluster) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	asked := req.GVK
	req.GVK = c.resolve(asked)
	list, err := c.Cluster.List(ctx, req)
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(asked)
	}
	return list, nil
}

func (c coreAliasCluster) Delete(ctx context.Context, req cluster.DeleteRequest) error {
	req.GVK = c.resolve(req.GVK)
	return c.Cluster.Delete(ctx, req)
}

func TestObjectThatMovesToAnotherGroupIsKept(t *testing.T) {
	t.Parallel()
	oldKind := schema.GroupVersionKind{Group: "legacy.example.com", Version: "v1", Kind: "Ingress"}
	newKind := schema.GroupVersionKind{Group: "networking.k8s.io", Version: "v1", Kind: "Ingress"}
	ingress := func(kind schema.GroupVersionKind, name string) string {
		return coreObject(kind.GroupVersion().String()+" Ingress", name, "spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}")
	}
	for name, test := range map[string]struct {
		oldStillServed bool
		metadata       string
	}{
		"both groups are served":     {true, "labels: {}"},
		"it also moves to next wave": {true, `annotations: {argocd.argoproj.io/sync-wave: "1"}`},
		"the old group is gone":      {false, "labels: {}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, ingress(oldKind, "web"))
			a.config.Cluster = coreAliasCluster{Cluster: a.cluster, alias: oldKind, real: newKind}
			key := a.key("networking.k8s.io/Ingress", "web")
			a.sync(sync.Request{})
			uid := a.live(key).GetUID()
			require.Equal(t, []string{"Ingress.legacy.example.com"}, coreInventory(a))

			if !test.oldStillServed {
				a.config.Cluster = a.cluster
			}
			a.setManifests(coreWithMetadata(ingress(newKind, "web"), test.metadata))
			assert.Len(t, a.compare().Objects, 1)
			assert.Empty(t, coreNamesDone(a.sync(sync.Request{Prune: true}), sync.ActionDelete))
			assert.Equal(t, uid, a.live(key).GetUID())
			assert.Equal(t, []string{"Ingress.networking.k8s.io"}, coreInventory(a))
			a.requireSettled()
		})
	}
	t.Run("and one left behind is pruned", func(t *testing.T) {
		t.Parallel()
		a := newApp(t, ingress(oldKind, "web"), ingress(oldKind, "left"))
		a.config.Cluster = coreAliasCluster{Cluster: a.cluster, alias: oldKind, real: newKind}
		a.sync(sync.Request{})
		a.setManifests(ingress(newKind, "web"))
		assert.Equal(t, []string{"left"}, coreNamesDone(a.sync(sync.Request{Prune: true}), sync.ActionDelete))
		coreRequireIntact(a, a.key("networking.k8s.io/Ingress", "web"))
	})
}

// coreGapCluster leaves one group version out of discovery.
type coreGapCluster struct {
	cluster.Cluster
	gap schema.GroupVersion
	// silent does not even report it as failed.
	silent bool
}

func (c coreGapCluster) Discover(ctx context.Context, req cluster.DiscoverRequest) (*cluster.Discovery, error) {
	discovery, err := c.Cluster.Discover(ctx, req)
	if err != nil {
		return nil, err
	}
	failed := map[schema.GroupVersion]error{c.gap: errors.New("the group did not answer")}
	if c.silent {
		clear(failed)
	}
	maps.Copy(failed, discovery.Failed)
	served := slices.DeleteFunc(slices.Clone(discovery.Resources), func(r cluster.Resource) bool { return r.GVK.GroupVersion() == c.gap })
	return &cluster.Discovery{Resources: served, Failed: failed}, nil
}

// coreOpenGap makes a group version undiscoverable, and its requests fail as the Cluster contract says.
func coreOpenGap(a *testApp, gap schema.GroupVersion) (closeGap func()) {
	a.config.Cluster = coreGapCluster{Cluster: a.cluster, gap: gap}
	stop := a.intercept(func(call clusterCall) error {
		if call.key.Group == gap.Group {
			return apierrors.NewServiceUnavailable("the group did not answer")
		}
		return nil
	})
	return func() {
		stop()
		a.config.Cluster = a.cluster
	}
}

func coreRequireNoDeletion(a *testApp) {
	a.t.Helper()
	for _, write := range a.recorder.Writes() {
		require.NotEqual(a.t, "DELETE", write.Method, write.Path)
	}
}

func TestDiscoveryGapPrunesNothingOfItsKind(t *testing.T) {
	t.Parallel()
	rbac := schema.GroupVersion{Group: "rbac.authorization.k8s.io", Version: "v1"}
	settings := coreConfigMap("settings", 0, "x")
	appWithRole := func(t *testing.T) (*testApp, cluster.Key) {
		key := objectKey(rbac.Group+"/ClusterRole", "", controlplane.UniqueName(t))
		coreRemoveAtEnd(t, key)
		a := newApp(t, settings, coreObject(rbac.String()+" ClusterRole", key.Name, ""))
		a.sync(sync.Request{})
		return a, key
	}
	requireUnknown := func(a *testApp) {
		status, err := a.tryCompare()
		require.Error(a.t, err)
		assert.Equal(a.t, sync.Unknown, status.Sync)
		assert.Equal(a.t, sync.Synced, coreStatusOf(a.t, status, a.key("ConfigMap", "settings")).Sync)
	}
	// stepInGap goes as far as the engine will, which may be nowhere.
	stepInGap := func(a *testApp, state sync.State) sync.State {
		for range 5 {
			result, _ := a.tryStep(state)
			state = result.State
		}
		coreRequireNoDeletion(a)
		return state
	}

	t.Run("a desired cluster-scoped kind", func(t *testing.T) {
		t.Parallel()
		a, _ := appWithRole(t)
		closeGap := coreOpenGap(a, rbac)
		requireUnknown(a)
		_, err := a.trySync(sync.Request{Prune: true})
		require.ErrorIs(t, err, sync.ErrUnavailable)
		coreRequireNoDeletion(a)
		closeGap()
		a.requireSettled()
	})
	t.Run("a desired kind that goes unmentioned", func(t *testing.T) {
		t.Parallel()
		a, _ := appWithRole(t)
		a.config.Cluster = coreGapCluster{Cluster: a.cluster, gap: rbac, silent: true}
		requireUnknown(a)
		_, err := a.trySync(sync.Request{Prune: true})
		require.ErrorIs(t, err, sync.ErrKindNotServed)

		a.setOptions("SkipDryRunOnMissingResource=true")
		stepInGap(a, a.start(sync.Request{Prune: true}))
		assert.Contains(t, coreInventory(a), "ClusterRole."+rbac.Group)
		a.config.Cluster = a.cluster
		a.requireSettled()
	})
	t.Run("a gap that opens during the operation", func(t *testing.T) {
		t.Parallel()
		a, _ := appWithRole(t)
		state := a.start(sync.Request{Prune: true})
		closeGap := coreOpenGap(a, rbac)
		state = stepInGap(a, state)
		closeGap()
		coreFinish(a, state)
		coreRequireNoDeletion(a)
		a.requireSettled()
	})
	t.Run("a kind that only the inventory names", func(t *testing.T) {
		t.Parallel()
		a, role := appWithRole(t)
		a.setManifests(settings)
		state := a.start(sync.Request{Prune: true})
		closeGap := coreOpenGap(a, rbac)
		requireUnknown(a)
		assert.NotEqual(t, sync.Succeeded, stepInGap(a, state).Phase)
		assert.Contains(t, coreInventory(a), "ClusterRole."+rbac.Group)
		closeGap()
		a.sync(sync.Request{Prune: true})
		coreAwaitGone(a, role)
	})
	t.Run("a group that the application does not use", func(t *testing.T) {
		t.Parallel()
		a := newApp(t, settings, coreConfigMap("old", 0, "x"))
		coreOpenGap(a, rbac)
		a.sync(sync.Request{})
		a.setManifests(settings)
		a.sync(sync.Request{Prune: true, Wait: true})
		a.requireSettled()
	})
}

func TestKindWhoseCRDIsGoneLeavesTheInventory(t *testing.T) {
	t.Parallel()
	widgets := newCoreWidgets(t, "Namespaced")
	widgets.install(t)
	a := newApp(t, coreConfigMap("settings", 0, "x"), widgets.object("one", "{size: 1}"))
	a.sync(sync.Request{})
	a.kubectl(widgets.definition(), "delete", "--filename=-")

	a.setManifests(coreConfigMap("settings", 0, "x"))
	controlplane.Eventually(t, func(context.Context) error { // the server's discovery lags behind the deletion
		_, err := a.trySync(sync.Request{Prune: true})
		if kinds := coreInventory(a); err == nil && len(kinds) > 1 {
			return errors.New("the inventory has " + strings.Join(kinds, ", "))
		}
		return err
	})
	a.requireSettled()
}
