package kube_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
	"github.com/syncline-io/syncline/sync/render"
)

type wrappedDynamic struct{ dynamic.Interface }

// connectedDiscovery does not give away that it is a fake.
type connectedDiscovery struct{ discovery.DiscoveryInterface }

func (connectedDiscovery) RESTClient() rest.Interface {
	return discovery.NewDiscoveryClientForConfigOrDie(configFor(newServer(nil))).RESTClient()
}

func requireOnlyReads(t *testing.T, fake *dynamicfake.FakeDynamicClient) {
	t.Helper()
	require.NotEmpty(t, fake.Actions())
	for _, action := range fake.Actions() {
		require.Contains(t, []string{"get", "list", "watch"}, action.GetVerb(), action.GetResource())
	}
}

func TestCallsThatOnlyReadLeaveClientGosFakesAlone(t *testing.T) {
	for name, wrap := range map[string]func(*kube.Clients){
		"plain":   func(*kube.Clients) {},
		"wrapped": func(c *kube.Clients) { c.Dynamic = wrappedDynamic{c.Dynamic} },
		"both wrapped": func(c *kube.Clients) {
			c.Dynamic, c.Discovery = wrappedDynamic{c.Dynamic}, connectedDiscovery{c.Discovery}
		},
	} {
		t.Run(name, func(t *testing.T) {
			fake := dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), map[schema.GroupVersionResource]string{
				{Version: "v1", Resource: "configmaps"}: "ConfigMapList",
			})
			clients := kube.Clients{Dynamic: fake, Discovery: fakeDiscovery(&metav1.APIResourceList{
				GroupVersion: "v1", APIResources: []metav1.APIResource{{Name: "configmaps", Kind: "ConfigMap", Namespaced: true}},
			})}
			wrap(&clients)
			release := func(value, other string) *sync.SyncContext {
				const doc = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {value: %q}}\n"
				sc, err := sync.NewSyncContext(sync.Config{
					App: sync.App{Name: "shop", Namespace: "shop"}, Cluster: fromClients(t, clients),
					Renderer: render.Bytes("app.yaml", fmt.Appendf(nil, doc+doc, "changed", value, other, value)),
				})
				require.NoError(t, err)
				return sc
			}
			_, err := release("1", "old").Sync(t.Context(), sync.Request{})
			require.NoError(t, err)
			fake.ClearActions()

			sc := release("2", "new")
			status, err := sc.Compare(t.Context())
			require.NoError(t, err)
			require.Equal(t, sync.OutOfSync, status.Sync)
			plan, err := sc.Plan(t.Context(), sync.Request{Prune: true})
			require.NoError(t, err)
			require.ElementsMatch(t, []string{
				"Sync wave 0: Delete ConfigMap shop/old", "Sync wave 0: Update ConfigMap shop/changed", "Sync wave 0: Create ConfigMap shop/new",
			}, plan.Summary())
			for _, req := range []sync.Request{
				{DryRun: true, Prune: true}, {DryRun: true, Delete: true},
				{DryRun: true, Options: []string{"Replace=true"}}, {DryRun: true, Options: []string{"ServerSideApply=true"}},
			} {
				_, err = sc.Sync(t.Context(), req)
				require.NoError(t, err, "%+v", req)
			}
			requireOnlyReads(t, fake)
		})
	}
}

func TestADryRunOnClientGosFakesIsAnsweredFromTheStoredObject(t *testing.T) {
	clients, dry := fakeClients(object(widget, "shop", "a")), []string{metav1.DryRunAll}
	fake := clients.Dynamic.(*dynamicfake.FakeDynamicClient)
	fake.PrependReactor("get", "namespaces", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, errors.New("broken") })
	c := fromClients(t, clients)

	_, err := c.Create(t.Context(), cluster.CreateRequest{Object: object(widget, "shop", "a"), Options: metav1.CreateOptions{DryRun: dry}})
	require.True(t, apierrors.IsAlreadyExists(err), err)
	_, err = c.Update(t.Context(), cluster.UpdateRequest{Object: object(widget, "shop", "b"), Options: metav1.UpdateOptions{DryRun: dry}})
	require.True(t, apierrors.IsNotFound(err), err)
	err = c.Delete(t.Context(), cluster.DeleteRequest{GVK: widget, Namespace: "shop", Name: "b", Options: metav1.DeleteOptions{DryRun: dry}})
	require.True(t, apierrors.IsNotFound(err), err)

	req := cluster.PatchRequest{GVK: widget, Namespace: "shop", Name: "a", Options: metav1.PatchOptions{DryRun: dry}}
	for patchType, patch := range map[types.PatchType]string{
		types.MergePatchType: `{"spec": 1}`, types.ApplyPatchType: "spec: 1", types.JSONPatchType: `[{"op": "add", "path": "/spec", "value": 1}]`,
	} {
		req.Type, req.Patch = patchType, []byte(patch)
		answer, err := c.Patch(t.Context(), req)
		require.NoError(t, err, patchType)
		require.Equal(t, int64(1), answer.Object["spec"], patchType)
	}
	req.Type = types.StrategicMergePatchType
	_, err = c.Patch(t.Context(), req)
	require.ErrorContains(t, err, "sync/cluster/fake")
	requireOnlyReads(t, fake)
}

func TestAWrappedRealClientStillSendsItsDryRuns(t *testing.T) {
	s := newServer(func(w http.ResponseWriter, _ *http.Request) { answerReview(w, `{"allowed": true}`) })
	c := fromClients(t, kube.Clients{Dynamic: wrappedDynamic{dynamic.NewForConfigOrDie(configFor(s))}, Discovery: fakeDiscovery()})
	_, err := c.Authorize(t.Context(), cluster.AuthorizeRequest{Verb: "get", Resource: "pods"})
	require.NoError(t, err)
	_, requests := s.seen()
	require.Equal(t, []string{"POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews?dryRun=All"}, requests)
}
