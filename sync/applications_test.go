package sync_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func dependentApp(t *testing.T, docs ...string) (a, base *app) {
	a = newApp(t, docs...)
	a.cfg.App.DependsOn = []sync.AppRef{{Namespace: "other", Name: "base"}}
	return a, a.neighbour("base", "other")
}

func TestAnApplicationWaitsUntilAnotherHasSucceededAndIsReady(t *testing.T) {
	a, base := dependentApp(t, widget("w", "{}"))
	inventory, db := base.context().Inventory(), cluster.Key{Group: "apps", Kind: "Deployment", Namespace: "other", Name: "db"}
	base.desire(widgetCRD("Namespaced"), deployment("db", 1), job("check", "v1", hook("PostSync")))
	assert.Contains(t, a.plan(prune).String(), "Once the application other/base is ready")
	state := a.start(prune)
	waitsBecause := func(reason string) {
		t.Helper()
		a.cluster.ResetRequests()
		state = a.advance(state)
		assert.Contains(t, a.waiting(state, sync.WaitForApplication, inventory).Reason, reason)
		assert.Empty(t, a.cluster.Writes())
	}
	waitsBecause("other/base has never been synced")

	a.cluster.Hold(db)
	running := base.run(prune)
	waitsBecause("has not finished its operation " + running.ID)

	base.failed(base.advance(base.context().Terminate(running)), sync.ErrTerminated)
	base.sync(sync.Request{Resources: []cluster.Key{db}})
	waitsBecause("has not succeeded in its last sync")

	base.desire(base.docs[:2]...).sync(sync.Request{}) // it changes no object
	waitsBecause("is not ready: apps/Deployment other/db")

	a.cluster.Release(db)
	a.succeeded(a.advance(state))
	assert.True(t, a.exists(widgetKey("w")))
}

func TestAKindThatTheAwaitedApplicationsLackIsRefusedBeforeAnyWrite(t *testing.T) {
	a, base := dependentApp(t, configMap("first", ""), widget("w", "{}"))
	base.desire(configMap("c", "")).sync(prune)
	a.failed(a.run(prune), sync.ErrInvalidInput)
	assert.Empty(t, a.cluster.Writes())
}

func TestHealsAndDeletionsWaitForNoApplication(t *testing.T) {
	a, _ := dependentApp(t, configMap("c", ""))
	a.sync(sync.Request{Automated: true, Resources: []cluster.Key{configMapKey("c")}})
	a.sync(deletion)
}

func TestAnOperationThatWaitsForAnApplicationIsSupersededByALaterOne(t *testing.T) {
	a, _ := dependentApp(t, configMap("c", ""))
	state := a.run(prune)
	a.neighbour("shop", "shop", configMap("c", "later")).sync(prune)
	a.failed(a.advance(state), sync.ErrSuperseded)
}

func TestAnApplicationIsFoundBesideOurOwnInventory(t *testing.T) {
	a, base := dependentApp(t, configMap("c", ""))
	a.cfg.App.InventoryNamespace, base.cfg.App.InventoryNamespace = "default", "default"
	base.desire(configMap("c", "")).sync(prune)
	a.sync(prune)
}

func TestAnApplicationThatMayNotBeReadFailsTheOperation(t *testing.T) {
	a, base := dependentApp(t, configMap("c", ""))
	base.desire(deployment("db", 1)).sync(prune)
	a.cluster.Forbid(fake.VerbList, dbKey.GroupKind(), "other")
	state := a.run(prune)
	a.failed(state, sync.ErrRefused)
	assert.Contains(t, state.Message, "reading the application other/base")
}

func TestAnApplicationCannotDependOnItself(t *testing.T) {
	a := newApp(t)
	a.cfg.App.DependsOn = []sync.AppRef{{Name: "shop"}, {Name: "Bad"}}
	_, err := sync.NewSyncContext(a.cfg)
	require.ErrorContains(t, err, "cannot depend on itself")
	require.ErrorContains(t, err, `"shop/Bad"`)
}

func TestAPlanIsDrawnWithItsStagesAndEdges(t *testing.T) {
	role := cluster.Key{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Name: `a"]<b>`}
	a, _ := dependentApp(t, deployment("db", 1), configMap("c", "", needs(dbKey, role)), job("page", "v1", hook("SyncFail")))
	assert.Equal(t, `flowchart TD
  app0(["application other/base"])
  subgraph stage0["Sync wave 0"]
    task0["Create apps/Deployment shop/db"]
    task1["Create ConfigMap shop/c"]
  end
  app0 ==> stage0
  subgraph stage1["SyncFail wave 0"]
    task2["Create batch/Job shop/page"]
  end
  stage0 -. after a failure .-> stage1
  task0 --> task1
  awaited3(["rbac.authorization.k8s.io/ClusterRole a#34;#93;#60;b#62;"])
  awaited3 --> task1
`, a.plan(prune).Mermaid())
}
