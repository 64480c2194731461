package sync_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var (
	accountKey = keyIn("", "ServiceAccount")
	ownerKey   = accountKey("orders")
	classKey   = cluster.Key{Group: "storage.k8s.io", Kind: "StorageClass", Name: "orders"}

	waysToApply = []string{"ServerSideApply=false", "ServerSideApply=true", "Replace=true", "CreateOnly=true"}
)

// owned makes a new ServiceAccount the application's owner.
func (a *app) owned() *app {
	a.add(manifest("v1", "ServiceAccount", ownerKey.Name, nil, ""))
	return a.ownedBy(ownerKey)
}

func (a *app) ownedBy(key cluster.Key) *app {
	obj := a.cluster.Object(key)
	a.cfg.App.Owner = &sync.Owner{APIVersion: obj.GetAPIVersion(), Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, UID: obj.GetUID()}
	return a
}

func (a *app) deleteOwner(propagation metav1.DeletionPropagation) {
	a.t.Helper()
	owner := a.cfg.App.Owner
	require.NoError(a.t, a.cluster.Delete(a.t.Context(), cluster.DeleteRequest{
		GVK: (&metav1.TypeMeta{APIVersion: owner.APIVersion, Kind: owner.Kind}).GroupVersionKind(), Namespace: owner.Namespace, Name: owner.Name,
		Options: metav1.DeleteOptions{PropagationPolicy: &propagation},
	}))
}

func (a *app) owners(key cluster.Key) (uids []types.UID) {
	a.t.Helper()
	require.True(a.t, a.exists(key), key)
	for _, reference := range a.cluster.Object(key).GetOwnerReferences() {
		uids = append(uids, reference.UID)
	}
	return uids
}

func (a *app) requireOwned(want bool, keys ...cluster.Key) {
	a.t.Helper()
	for _, key := range keys {
		if !want {
			require.NotContains(a.t, a.owners(key), a.cfg.App.Owner.UID, key)
			continue
		}
		require.Equal(a.t, []types.UID{a.cfg.App.Owner.UID}, a.owners(key), key)
		require.NotNil(a.t, metav1.GetControllerOf(a.cluster.Object(key)), key)
	}
}

func (a *app) reference(to cluster.Key, controller bool) map[string]any {
	obj := a.cluster.Object(to)
	return map[string]any{"apiVersion": obj.GetAPIVersion(), "kind": to.Kind, "name": to.Name, "uid": string(obj.GetUID()), "controller": controller}
}

// settle syncs, and requires that nothing is left to do.
func (a *app) settle() {
	a.t.Helper()
	a.sync(prune)
	require.Equal(a.t, sync.Synced, a.compare().Sync)
}

func storageClass(name string) string {
	return manifest("storage.k8s.io/v1", "StorageClass", name, nil, "provisioner: example.com/disks")
}

func TestOnlyWhatMayGoWithTheOwnerRefersToIt(t *testing.T) {
	t.Parallel()
	for _, way := range waysToApply {
		t.Run(way, func(t *testing.T) {
			a := newApp(t,
				configMap("plain", ""), configMap("unpruned", "", opts("Prune=false")), job("migrate", "v1", hook("PreSync")),
				configMap("kept", "", opts("Delete=false")), configMap("asked", "", opts("Delete=confirm")), configMap("misspelt", "", opts("Delet=false")),
				configMap("helm", "", "helm.sh/resource-policy: keep"), configMap("other/far", ""), storageClass("orders"),
				configMap("theirs", "", opts("ServerSideApply=true,Validate=false,Replace=false")),
			).options(way).owned()
			a.add(configMap("theirs", ""))
			a.settle()
			going := []cluster.Key{a.context().Inventory(), configMapKey("plain"), configMapKey("unpruned"), jobKey("migrate")}
			staying := []cluster.Key{
				configMapKey("kept"), configMapKey("asked"), configMapKey("misspelt"), configMapKey("helm"), configMapKey("theirs"),
				{Kind: "ConfigMap", Namespace: "other", Name: "far"}, classKey,
			}
			a.requireOwned(true, going...)
			require.Nil(t, a.cluster.Object(going[1]).GetOwnerReferences()[0].BlockOwnerDeletion)

			a.deleteOwner(metav1.DeletePropagationBackground)
			a.requireOwned(false, staying...)
			for _, key := range going {
				require.False(t, a.exists(key), key)
			}
		})
	}
}

func TestAClusterScopedOwnerReachesEverywhereButSparesWhatHoldsProtectedObjects(t *testing.T) {
	a := newApp(t, namespace("made"), configMap("made/x", ""), storageClass("fast"), widgetCRD("Namespaced"))
	a.add(storageClass("orders"))
	a.ownedBy(classKey).settle()
	inside, fast := cluster.Key{Kind: "ConfigMap", Namespace: "made", Name: "x"}, classKey
	fast.Name = "fast"
	a.requireOwned(true, a.context().Inventory(), namespaceKey("made"), inside, fast)
	a.requireOwned(false, widgetCRDKey)

	a.docs[1] = configMap("made/x", "", opts("Delete=false"))
	a.settle()
	a.deleteOwner(metav1.DeletePropagationBackground)
	a.requireOwned(false, namespaceKey("made"), inside)
	require.False(t, a.exists(fast))
}

func TestTheReferenceFollowsProtection(t *testing.T) {
	t.Parallel()
	key := configMapKey("x")
	for _, way := range waysToApply {
		t.Run(way, func(t *testing.T) {
			a := newApp(t, configMap("x", "")).options(way).owned()
			a.settle()
			for _, protect := range []func(){
				func() { a.desire(configMap("x", "", opts("Delete=false"))) },
				func() { a.options(way, "Delete=false") },
			} {
				protect()
				a.settle()
				a.requireOwned(false, key)
				a.desire(configMap("x", "")).options(way).settle()
				a.requireOwned(true, key)
			}
			a.set(key, "keep", "metadata", "annotations", "helm.sh/resource-policy")
			a.settle()
			a.requireOwned(way == "Replace=true", key) // which removes the annotation
		})
	}
}

func TestAHookThatDoesNotRunLosesItsReferenceToo(t *testing.T) {
	a := newApp(t, job("once", "v1", hook("PreSync"), "syncline.io/hook-when: changed"), configMap("x", "")).owned()
	a.settle()
	a.options("Delete=false").settle()
	a.requireOwned(false, jobKey("once"))
}

func TestOtherOwnersAreNoDriftAndKeepAnObject(t *testing.T) {
	for _, way := range waysToApply[:2] {
		a := newApp(t, configMap("x", ""), widget("x", "{}"), configMap("alone", "")).options(way).owned()
		a.add(widgetCRD("Namespaced"), configMap("second", ""))
		a.settle()
		shared := []cluster.Key{configMapKey("x"), widgetKey("x")}
		for _, key := range shared {
			a.set(key, []any{a.reference(configMapKey("second"), false), a.reference(ownerKey, true)}, "metadata", "ownerReferences")
		}
		require.Equal(t, sync.Synced, a.compare().Sync, way)
		a.sync(prune)
		require.Empty(t, a.cluster.Writes(), way)

		a.desire(configMap("x", "2"), widget("x", "{size: 2}")).settle()
		require.Equal(t, []string{"delete alone"}, a.writes(fake.VerbDelete))
		a.desire(configMap("new", "")).sync(prune)
		for _, key := range shared {
			require.Len(t, a.owners(key), 2, way)
		}
	}
}

func TestOwnersOfDifferentKindsShareNothing(t *testing.T) {
	database := newApp(t, configMap("data", ""), job("migrate", "v1", hook("PreSync"))).owned()
	database.settle()
	cache, plain := database.neighbour("shop", "shop", configMap("cache", "")), database.neighbour("shop", "shop", configMap("plain", ""))
	cache.add(configMap("orders", ""))
	cache.ownedBy(configMapKey("orders"))
	require.Equal(t, inventoryKey, plain.context().Inventory())
	require.Equal(t, configMapKey("syncline-shop.serviceaccount-fb814b7cb9"), database.context().Inventory())
	require.Equal(t, "ServiceAccount/shop:/ConfigMap:shop/data", database.field(configMapKey("data"), "metadata", "annotations", "argocd.argoproj.io/tracking-id"))

	_, err := cache.context().Step(t.Context(), database.start(prune))
	require.ErrorIs(t, err, sync.ErrUnusableState)
	for _, doc := range database.docs {
		require.ErrorIs(t, cache.desire(doc).refusal(prune), sync.ErrNotOwned)
	}
	cache.desire(configMap("cache", "")).cfg.App.DependsOn = []sync.AppRef{{Name: "ServiceAccount/shop"}}
	for _, other := range []*app{cache, plain} {
		other.settle()
		other.sync(deletion)
		require.Len(t, other.writes(fake.VerbDelete), 1)
	}
	require.Equal(t, sync.Synced, database.compare().Sync)
	database.requireOwned(true, jobKey("migrate"))
}

func TestWithAnOwnerOnlyUnownedObjectsAreTakenOver(t *testing.T) {
	for _, way := range waysToApply[:2] {
		a := newApp(t).options(way).owned()
		a.add(configMap("free", ""), configMap("earlier", ""), configMap("protected", ""), configMap("theirs", ""), configMap("second", ""))
		a.set(configMapKey("earlier"), []any{a.reference(ownerKey, true)}, "metadata", "ownerReferences")
		a.set(configMapKey("protected"), []any{a.reference(ownerKey, true)}, "metadata", "ownerReferences")
		a.set(configMapKey("theirs"), []any{a.reference(configMapKey("second"), true)}, "metadata", "ownerReferences")
		a.desire(configMap("free", ""), configMap("earlier", ""), configMap("protected", "", opts("Delete=false"))).settle()
		a.requireOwned(true, configMapKey("free"), configMapKey("earlier"))
		a.requireOwned(false, configMapKey("protected"))

		a.desire(append(a.docs, configMap("theirs", ""))...)
		require.ErrorContains(t, a.refusal(prune), "controlled by the ConfigMap second")
		a.options(way, "TakeOver=always").settle()
		a.requireOwned(false, configMapKey("theirs"))
	}
}

func TestAManifestMayCarryTheReference(t *testing.T) {
	for _, way := range waysToApply {
		a := newApp(t).options(way).owned()
		carrying := func(doc string) string {
			return strings.Replace(doc, "metadata: {", "metadata: {ownerReferences: [{apiVersion: v1, kind: ServiceAccount, name: orders, uid: '"+
				string(a.cfg.App.Owner.UID)+"', controller: true, blockOwnerDeletion: true}], ", 1)
		}
		a.desire(carrying(configMap("x", "")), carrying(configMap("other/far", "")), carrying(configMap("kept", "", opts("Delete=false")))).settle()
		a.requireOwned(true, configMapKey("x"))
		require.True(t, *a.cluster.Object(configMapKey("x")).GetOwnerReferences()[0].BlockOwnerDeletion)
		a.requireOwned(false, configMapKey("kept"), cluster.Key{Kind: "ConfigMap", Namespace: "other", Name: "far"})
	}
}

func TestAnOwnerThatIsCreatedAnewTakesOver(t *testing.T) {
	for _, way := range waysToApply {
		a := newApp(t, configMap("x", ""), configMap("dropped", ""), job("once", "v1", hook("PreSync"), "syncline.io/hook-when: changed")).options(way).owned()
		a.settle()
		// As before the garbage collector has noticed: the objects still name the earlier owner.
		a.add(manifest("v1", "ServiceAccount", "successor", nil, ""))
		a.cfg.App.Owner.UID = a.cluster.Object(accountKey("successor")).GetUID()
		a.desire(a.docs[0], a.docs[2]).settle()
		a.requireOwned(true, configMapKey("x"), a.context().Inventory())
		require.False(t, a.exists(configMapKey("dropped")))
		require.NotContains(t, a.writes(), "create once")
	}

	a := newApp(t, configMap("other/far", "")).owned()
	a.settle()
	a.deleteOwner(metav1.DeletePropagationOrphan)
	a.owned().settle()
	a.requireOwned(true, a.context().Inventory())
}

func TestWhatAnOperationKeepsOutlivesTheOwner(t *testing.T) {
	for _, request := range []sync.Request{prune, deletion} {
		a := newApp(t, configMap("x", ""), configMap("plain", "")).owned()
		a.settle()
		a.set(configMapKey("x"), "keep", "metadata", "annotations", "helm.sh/resource-policy")
		require.Contains(t, a.desire(configMap("plain", "")).plan(request).String(), "its owner reference is removed")
		dry := request
		dry.DryRun = true
		a.sync(dry)
		a.requireOwned(true, configMapKey("x"))

		a.sync(request)
		a.deleteOwner(metav1.DeletePropagationBackground)
		require.True(t, a.exists(configMapKey("x")))
		require.False(t, a.exists(configMapKey("plain")))
	}
}

func TestADeletionFinishesWhatTheGarbageCollectorHasBegun(t *testing.T) {
	far := cluster.Key{Kind: "ConfigMap", Namespace: "other", Name: "far"}
	a := newApp(t, configMap("x", ""), configMap("other/far", ""), storageClass("orders"), job("last", "v1", hook("PreDelete"))).owned()
	a.settle()
	a.pin(ownerKey)
	a.deleteOwner(metav1.DeletePropagationForeground)
	require.False(t, a.exists(a.context().Inventory()))

	a.before(fake.VerbDelete, far, func() { a.requireOwned(false, jobKey("last"), a.context().Inventory()) })
	a.sync(deletion)
	for _, key := range []cluster.Key{far, classKey, jobKey("last"), a.context().Inventory()} {
		require.False(t, a.exists(key), key)
	}
}

func TestOwnerReferencesEndTheSameWhereverTheyAreInterrupted(t *testing.T) {
	t.Parallel()
	for _, req := range []sync.Request{prune, deletion} {
		for request, died := 0, true; died; request += testkit.CrashStride() {
			for _, c := range []crash{{request, false, false}, {request, false, true}, {request, true, false}, {request, true, true}} {
				a := newApp(t, configMap("freed", ""), configMap("bound", "", opts("Delete=false")), configMap("dropped", ""), configMap("left", "")).owned()
				a.cfg.Concurrency = 1
				a.sync(prune)
				a.set(configMapKey("left"), "keep", "metadata", "annotations", "helm.sh/resource-policy")
				a.desire(configMap("freed", "", opts("Delete=false,ServerSideApply=true")), configMap("bound", ""))
				var state sync.State
				state, died = a.stepUntilCrash(a.start(req), c)
				a.succeeded(a.advance(state))
				require.False(t, a.exists(configMapKey("dropped")), "%+v", c)
				a.requireOwned(false, configMapKey("freed"), configMapKey("left"))
				a.requireOwned(!req.Delete, configMapKey("bound"))
			}
		}
	}
}

func TestAnOwnerAllowsTheLongestNames(t *testing.T) {
	a := newApp(t, configMap("x", "")).owned()
	a.cfg.App.Namespace, a.cfg.App.InventoryNamespace = strings.Repeat("n", 63), "shop"
	a.cfg.App.Owner.Kind, a.cfg.App.Owner.Namespace = "K"+strings.Repeat("k", 62), "other"
	var inventories []cluster.Key
	for _, end := range []string{"a", "b"} {
		a.cfg.App.Name = strings.Repeat("a", 139) + "." + strings.Repeat("a", 112) + end
		a.desire(configMap("shop/"+end, "")).settle()
		inventories = append(inventories, a.context().Inventory())
	}
	require.NotEqual(t, inventories[0], inventories[1])
}

func TestAMalformedOwnerIsRefused(t *testing.T) {
	a := newApp(t)
	a.cfg.App.Owner = &sync.Owner{APIVersion: "a/b/c", Namespace: "No"}
	_, err := sync.NewSyncContext(a.cfg)
	require.ErrorIs(t, err, sync.ErrInvalidInput)
	for _, field := range []string{"APIVersion", "Kind", "Namespace", "a Name and a UID"} {
		require.ErrorContains(t, err, field)
	}
}

func TestNothingRefersToARemoteOwner(t *testing.T) {
	t.Parallel()
	for _, way := range waysToApply {
		t.Run(way, func(t *testing.T) {
			a := newApp(t, configMap("a", ""), configMap("b", ""), job("migrate", "v1", hook("PreSync"))).options(way).owned()
			a.settle()
			inventory := a.context().Inventory()
			a.cfg.App.Owner.Remote = true
			a.settle()
			require.Equal(t, inventory, a.context().Inventory(), "the identity stays")
			a.deleteOwner(metav1.DeletePropagationBackground)
			for _, key := range []cluster.Key{inventory, configMapKey("a"), configMapKey("b"), jobKey("migrate")} {
				require.Empty(t, a.owners(key), key)
			}
			a.sync(sync.Request{Delete: true})
			require.False(t, a.exists(configMapKey("a")))
		})
	}
}
