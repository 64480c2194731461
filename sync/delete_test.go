package sync_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var deletion = sync.Request{Delete: true}

func TestAnApplicationIsDeletedInReverseWavesBetweenItsHooks(t *testing.T) {
	a := newApp(t, namespace("fresh"), configMap("low", "", wave(-1)), deployment("high", 1, wave(3)),
		job("leftover", "v1", hook("PreSync")), job("pre", "v1", hook("PreDelete")), job("post", "v1", "helm.sh/hook: post-delete"))
	a.cfg.App.Namespace = "fresh"
	a.sync(prune)
	high := cluster.Key{Group: "apps", Kind: "Deployment", Namespace: "fresh", Name: "high"}
	a.pin(high)

	state := a.run(deletion)
	a.waiting(state, sync.WaitForDeletion, high)
	a.unpin(high)
	a.succeeded(a.advance(state))
	assert.Equal(t, []string{"create pre", "delete high", "delete leftover", "delete low", "create post", "delete fresh"},
		a.writes(fake.VerbCreate, fake.VerbDelete))

	a.sync(deletion)
	assert.Empty(t, a.cluster.Writes(), "an application that is gone runs no hooks")
}

func TestDeletionTakesTheInventoryAndLeavesCRDsAndTheCreatedNamespace(t *testing.T) {
	a := newApp(t, widgetCRD("Namespaced"), widget("w", "{}")).options("CreateNamespace=true")
	a.sync(prune)
	assert.Equal(t, sync.Counts{Deleted: 1, Kept: 1}, a.sync(deletion).Counts)
	assert.Equal(t, []string{"delete w"}, a.writes())
	assert.False(t, a.exists(inventoryKey))
}

func TestOneUnconfirmedObjectHoldsTheWholeDeletion(t *testing.T) {
	for name, live := range map[string]string{"live": opts("Delete=confirm"), "by Prune": opts("Prune=confirm"), "desired": "a: b"} {
		t.Run(name, func(t *testing.T) {
			docs := []string{configMap("x", "", live), configMap("z", "", wave(1)), job("pre", "v1", hook("PreDelete"))}
			a := newApp(t, docs...)
			a.sync(prune)
			if name == "desired" {
				a.docs[0] = configMap("x", "", opts("Delete=confirm"))
			}
			state := a.run(deletion)
			a.waiting(state, sync.WaitForConfirmation, configMapKey("x"))
			assert.Empty(t, a.writes())
			assert.Equal(t, 2, a.succeeded(a.advance(a.context().Confirm(state))).Counts.Deleted)
		})
	}
}

func TestADeletionThatCannotFinishKeepsTheInventory(t *testing.T) {
	t.Run("a hook fails", func(t *testing.T) {
		a := newApp(t, stays, job("pre", "v1", hook("PreDelete")), job("page", "v1", hook("SyncFail")))
		a.sync(prune)
		a.cluster.Fail(jobKey("pre"), "no backup")
		a.failed(a.run(deletion), sync.ErrDegraded)
		assert.Equal(t, []string{"create pre"}, a.writes(fake.VerbCreate, fake.VerbDelete))
		assert.True(t, a.exists(inventoryKey))
	})
	t.Run("a kind cannot be listed", func(t *testing.T) {
		a := newApp(t, stays, deployment("web", 1))
		a.sync(prune)
		a.fail(fake.VerbList, deploymentKey(""), errForbidden)
		a.failed(a.run(deletion), sync.ErrIncomplete)
		assert.Contains(t, a.inventory(), "Deployment")
	})
}

func TestADeletionFindsItsObjectsWithoutAnInventory(t *testing.T) {
	a := newApp(t, deployment("web", 1), job("pre", "v1", hook("PreDelete")))
	a.sync(prune)
	assert.NoError(t, a.cluster.Remove(inventoryKey))
	a.sync(deletion)
	assert.False(t, a.exists(deploymentKey("web")))
}

func TestNoHookRunsBeforeADeletionIsConfirmed(t *testing.T) {
	a := newApp(t, namespace("extra", opts("Delete=confirm")), job("post", "v1", hook("PostDelete")))
	a.sync(prune)
	a.waiting(a.run(deletion), sync.WaitForConfirmation, namespaceKey("extra"))
	assert.Empty(t, a.writes())
}
