package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// ownerCreate creates an object from a manifest, and makes it the application's owner.
func ownerCreate(app *testApp, key cluster.Key, manifest string) {
	app.kubectl(manifest, "create", "--filename=-")
	obj := app.live(key)
	app.config.App.Owner = &sync.Owner{APIVersion: obj.GetAPIVersion(), Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, UID: obj.GetUID()}
}

func ownerCreateAccount(app *testApp) {
	ownerCreate(app, app.key("ServiceAccount", "orders"), coreObject("v1 ServiceAccount", "orders", ""))
}

func ownerRequire(app *testApp, owned bool, keys ...cluster.Key) {
	app.t.Helper()
	for _, key := range keys {
		controller := metav1.GetControllerOf(app.live(key))
		require.Equal(app.t, owned, controller != nil && controller.UID == app.config.App.Owner.UID, key)
	}
}

func TestObjectsGoWithTheirOwnerUnlessTheyAreProtected(t *testing.T) {
	t.Parallel()
	widgets := newCoreWidgets(t, "Namespaced")
	widgets.install(t)
	eachWayToWrite(t, func(t *testing.T, app *testApp) {
		// The account has no right on the owner.
		app.actAs(plane.ServiceAccount(t, app.namespace, rbacv1.PolicyRule{
			APIGroups: []string{"", widgets.group}, Resources: []string{"configmaps", "secrets", "widgets"},
			Verbs: []string{"get", "list", "watch", "create", "update", "patch", "delete"},
		}))
		app.config.SettleTime = -1
		ownerCreateAccount(app)
		lasting := []string{widgets.object("w", "{size: 1}"), optPassword("first", optSync("CreateOnly=true"))}
		going := []cluster.Key{app.syncContext().Inventory(), widgets.key(app, "w"), app.key("Secret", "password"), app.key("ConfigMap", "bound")}
		freed, dropped := app.key("ConfigMap", "freed"), app.key("ConfigMap", "dropped")
		release := func(manifests ...string) {
			app.setManifests(append(manifests, lasting...)...)
			app.plan(sync.Request{Prune: true})
			app.sync(sync.Request{Prune: true, DryRun: true})
			app.sync(sync.Request{Prune: true})
			require.Equal(t, sync.Synced, app.compare().Sync)
			if app.config.App.Options[0] != "Replace=true" {
				app.requireSettled()
			}
		}
		release(optConfigMap("freed", "a: one"), optConfigMap("bound", "a: one", optSync("Delete=false")), optConfigMap("dropped", "a: one"))
		ownerRequire(app, true, freed, dropped)

		second := []string{optConfigMap("freed", "a: one", optSync("Delete=false")), optConfigMap("bound", "a: one")}
		release(second...)
		optAwaitGone(t, dropped)
		ownerRequire(app, true, going...)

		app.kubectl("", "delete", "serviceaccount", "orders", "--cascade=orphan")
		ownerCreateAccount(app)
		release(second...)
		ownerRequire(app, true, going...)

		app.kubectl("", "delete", "serviceaccount", "orders")
		optAwaitGone(t, going[0], going[2], going[3])
		ownerRequire(app, false, freed)
	})
}

func TestAReferenceToAnEarlierOwnerIsReplaced(t *testing.T) {
	t.Parallel()
	eachWayToWrite(t, func(t *testing.T, app *testApp) {
		app.setManifests(optConfigMap("c", "a: one"), optConfigMap("once", "a: one", optSync("CreateOnly=true")))
		for _, uid := range []types.UID{"earlier", "later"} {
			// The garbage collector cannot look up a kind that is not served, so it does not come first.
			app.config.App.Owner = &sync.Owner{APIVersion: "unserved.example.com/v1", Kind: "Database", Namespace: app.namespace, Name: "orders", UID: uid}
			require.Empty(t, app.plan(sync.Request{}).Warnings)
			app.sync(sync.Request{DryRun: true})
			app.sync(sync.Request{})
			ownerRequire(app, true, app.key("ConfigMap", "c"), app.key("ConfigMap", "once"), app.syncContext().Inventory())
			require.Equal(t, sync.Synced, app.compare().Sync)
		}
	})
}

func TestAClusterScopedOwnerInForegroundDeletionIsTornDown(t *testing.T) {
	t.Parallel()
	app, name := newApp(t), controlplane.UniqueName(t)
	role := func(name string) cluster.Key { return objectKey("rbac.authorization.k8s.io/ClusterRole", "", name) }
	owner, child := role(name), role(name+"-child")
	ownerCreate(app, owner, coreWithMetadata(coreObject("rbac.authorization.k8s.io/v1 ClusterRole", name, ""), "finalizers: [example.com/teardown]"))
	asked := app.key("ConfigMap", "asked")
	app.setManifests(coreObject("rbac.authorization.k8s.io/v1 ClusterRole", child.Name, ""), optConfigMap("asked", "a: one", optSync("Delete=confirm")),
		optConfigMap("last", "a: one", "argocd.argoproj.io/hook: PreDelete"))
	app.sync(sync.Request{})
	app.requireSettled()
	inventory := app.syncContext().Inventory()
	ownerRequire(app, true, child, inventory)

	app.kubectl("", "delete", "clusterrole", name, "--cascade=foreground", "--wait=false")
	optAwaitGone(t, child, inventory)
	coreRequireIntact(app, asked)
	app.sync(sync.Request{Delete: true, Confirmed: true})
	app.edit(owner, `{"metadata": {"finalizers": null}}`)
	optAwaitGone(t, owner, asked, inventory, app.key("ConfigMap", "last"))
}
