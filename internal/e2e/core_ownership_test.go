package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// coreVersions returns the resource versions, which any write changes.
func coreVersions(a *testApp, keys ...cluster.Key) (versions []string) {
	a.t.Helper()
	for _, key := range keys {
		versions = append(versions, a.live(key).GetResourceVersion())
	}
	return versions
}

// coreCopyMarks creates a ConfigMap with the marks of another object, as controllers that copy metadata do.
func coreCopyMarks(a *testApp, from cluster.Key, name string) cluster.Key {
	a.t.Helper()
	original := a.live(from)
	marks := fmt.Sprintf("labels: {%s: %q}, annotations: {%s: %q}",
		corePartOf, original.GetLabels()[corePartOf], coreTrackingID, original.GetAnnotations()[coreTrackingID])
	a.kubectl(coreWithMetadata(coreObject("v1 ConfigMap", name, ""), marks), "create", "--filename=-")
	return a.key("ConfigMap", name)
}

func TestApplicationsOfOneNameLeaveEachOtherAlone(t *testing.T) {
	t.Parallel()
	coreForEachAccount(t, func(t *testing.T, a *testApp) {
		other := newApp(t, coreConfigMap("settings", 0, "theirs"), coreConfigMap("old", 0, "theirs"))
		other.sync(sync.Request{})
		theirs := []cluster.Key{other.key("ConfigMap", "settings"), other.key("ConfigMap", "old"), other.key("ConfigMap", "syncline-shop")}
		before := coreVersions(other, theirs...)

		a.setManifests(coreConfigMap("settings", 0, "ours"), coreConfigMap("old", 0, "ours"))
		a.sync(sync.Request{Prune: true})
		a.setManifests(coreConfigMap("settings", 0, "ours"))
		assert.Equal(t, []string{"old"}, coreNamesDone(a.sync(sync.Request{Prune: true}), sync.ActionDelete))
		a.sync(sync.Request{Delete: true})

		assert.False(t, a.exists(a.key("ConfigMap", "settings")))
		assert.False(t, a.exists(a.key("ConfigMap", "syncline-shop")))
		assert.Equal(t, before, coreVersions(other, theirs...))
		other.requireSettled()
	})
}

func TestApplicationsOfOneNameShareAThirdNamespace(t *testing.T) {
	t.Parallel()
	third, role := plane.Namespace(t), controlplane.UniqueName(t)
	objectsOf := func(owner string) ([]string, []cluster.Key) {
		roleKey := objectKey("rbac.authorization.k8s.io/ClusterRole", "", role+owner)
		coreRemoveAtEnd(t, roleKey)
		return []string{
			coreConfigMap("home", 0, owner),
			coreWithMetadata(coreConfigMap(owner, 0, owner), "namespace: "+third),
			coreObject("rbac.authorization.k8s.io/v1 ClusterRole", roleKey.Name, ""),
		}, []cluster.Key{objectKey("ConfigMap", third, owner), roleKey}
	}
	ourManifests, ours := objectsOf("ours")
	theirManifests, theirs := objectsOf("theirs")
	a, other := newApp(t, ourManifests...), newApp(t, theirManifests...)
	other.sync(sync.Request{Prune: true})
	before := coreVersions(other, theirs...)

	a.sync(sync.Request{Prune: true})
	a.requireSettled()
	other.requireSettled()
	assert.Contains(t, coreInventory(a), "ConfigMap in "+third)

	a.setManifests(ourManifests[0])
	a.sync(sync.Request{Prune: true})
	for _, key := range ours {
		coreAwaitGone(a, key)
	}
	a.sync(sync.Request{Delete: true})
	assert.Equal(t, before, coreVersions(other, theirs...))
	other.requireSettled()
}

func TestObjectWantedByTwoApplicationsOfOneNameIsReportedAsShared(t *testing.T) {
	t.Parallel()
	third := plane.Namespace(t)
	key := objectKey("ConfigMap", third, "contested")
	first := newApp(t, coreWithMetadata(coreConfigMap("contested", 0, "first"), "namespace: "+third))
	second := newApp(t, coreWithMetadata(coreConfigMap("contested", 0, "second"), "namespace: "+third))
	first.sync(sync.Request{})
	before := coreVersions(first, key)

	warnings := second.compare().Warnings
	require.Len(t, warnings, 1)
	assert.Equal(t, key, warnings[0].Object)

	second.setOptions("FailOnSharedResource=true")
	_, err := second.trySync(sync.Request{})
	require.ErrorIs(t, err, sync.ErrNotOwned)
	second.setOptions()
	second.sync(sync.Request{Delete: true})
	assert.Equal(t, before, coreVersions(first, key))
}

func TestCopiedMarksProveNothing(t *testing.T) {
	t.Parallel()
	coreForEachAccount(t, func(t *testing.T, a *testApp) {
		a.setManifests(coreConfigMap("settings", 0, "x"))
		settings := a.key("ConfigMap", "settings")
		a.sync(sync.Request{})
		copied := coreCopyMarks(a, settings, "copy")
		a.requireSettled()

		for name, manifests := range map[string]string{
			"nothing":       "",
			"comments":      "# all gone\n---\n",
			"an empty list": "{apiVersion: v1, kind: List, items: []}",
			"only a hook":   coreWithMetadata(coreObject("v1 ConfigMap", "hook", ""), "annotations: {argocd.argoproj.io/hook: PreSync}"),
		} {
			a.setManifests(manifests)
			_, err := a.trySync(sync.Request{Prune: true})
			assert.ErrorIs(t, err, sync.ErrEmpty, name)
			require.Empty(t, a.recorder.Writes(), name)
		}

		a.setManifests()
		result := a.sync(sync.Request{Prune: true, AllowEmpty: true})
		assert.Equal(t, []string{"settings"}, coreNamesDone(result, sync.ActionDelete))
		coreRequireIntact(a, copied)
	})
}

func TestOwnershipIsCheckedAgainAtDeletion(t *testing.T) {
	t.Parallel()
	moved := coreConfigMap("moved", 0, "x")
	takeOver := func(a *testApp) {
		other := newAppIn(a.t, a.namespace, moved)
		other.config.App.Name = "other"
		other.sync(sync.Request{})
	}
	for name, change := range map[string]func(a *testApp){
		"another application takes it over": takeOver,
		"it is replaced by a stranger's": func(a *testApp) {
			a.kubectl(moved, "replace", "--force", "--filename=-")
		},
		"it loses its tracking id": func(a *testApp) {
			a.edit(a.key("ConfigMap", "moved"), `{"metadata": {"annotations": {"`+coreTrackingID+`": null}}}`)
		},
		"it is protected": func(a *testApp) {
			a.edit(a.key("ConfigMap", "moved"), `{"metadata": {"annotations": {"argocd.argoproj.io/sync-options": "Prune=false"}}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, coreConfigMap("stays", 0, "x"), moved)
			a.sync(sync.Request{})
			a.setManifests(coreConfigMap("stays", 0, "x"))
			a.before("delete", a.key("ConfigMap", "moved"), func() { change(a) })
			a.sync(sync.Request{Prune: true})
			coreRequireIntact(a, a.key("ConfigMap", "moved"))
		})
	}
	t.Run("another application takes it over between start and step", func(t *testing.T) {
		t.Parallel()
		a := newApp(t, coreConfigMap("stays", 0, "x"), moved)
		a.sync(sync.Request{})
		a.setManifests(coreConfigMap("stays", 0, "x"))
		state := a.start(sync.Request{Prune: true})
		takeOver(a)
		coreFinish(a, state)
		coreRequireIntact(a, a.key("ConfigMap", "moved"))
	})
	t.Run("a harmless edit does not save it", func(t *testing.T) {
		t.Parallel()
		a := newApp(t, coreConfigMap("stays", 0, "x"), moved)
		key := a.key("ConfigMap", "moved")
		a.sync(sync.Request{})
		a.setManifests(coreConfigMap("stays", 0, "x"))
		a.before("delete", key, func() { a.edit(key, `{"data": {"value": "edited"}}`) })
		a.sync(sync.Request{Prune: true})
		coreAwaitGone(a, key)
	})
}

func TestSharedNamespaceStaysWhileAnotherApplicationNamesIt(t *testing.T) {
	t.Parallel()
	home := coreConfigMap("home", 0, "x")
	prune := func(a *testApp) {
		a.setManifests(home)
		a.sync(sync.Request{Prune: true})
	}
	remove := func(a *testApp) { a.sync(sync.Request{Delete: true}) }
	objectIn := func(shared string) string {
		return coreWithMetadata(coreConfigMap("guest", 0, "x"), "namespace: "+shared)
	}
	definition := func(shared string) string { return coreObject("v1 Namespace", shared, "") }

	for name, test := range map[string]struct {
		guest func(shared string) string
		leave func(*testApp)
	}{
		"pruned while the other has an object in it":  {objectIn, prune},
		"deleted while the other has an object in it": {objectIn, remove},
		"deleted while the other defines it too":      {definition, remove},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shared := plane.NamespaceName(t)
			a, other := newApp(t, home, definition(shared)), newApp(t, home, test.guest(shared))
			other.config.App.Name = "other"
			a.sync(sync.Request{})
			other.sync(sync.Request{})
			a.sync(sync.Request{})

			test.leave(a)
			coreRequireIntact(a, objectKey("Namespace", "", shared))
		})
	}
	t.Run("pruned once the other has left", func(t *testing.T) {
		t.Parallel()
		shared := plane.NamespaceName(t)
		key := objectKey("Namespace", "", shared)
		a, other := newApp(t, home, definition(shared)), newApp(t, home, objectIn(shared))
		a.setOptions(corePromptPruning)
		a.sync(sync.Request{})
		other.sync(sync.Request{})
		prune(a)
		coreRequireIntact(a, key)

		prune(other)
		assert.Equal(t, []string{shared}, coreNamesDone(a.sync(sync.Request{Prune: true}), sync.ActionDelete))
	})
}

func TestNamespaceInTheManifestsHoldsTheInventory(t *testing.T) {
	t.Parallel()
	for name, wave := range map[string]int{"in the same wave": 0, "in a later wave than its contents": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			namespace := plane.NamespaceName(t)
			key, settings := objectKey("Namespace", "", namespace), coreConfigMap("settings", 0, "x")
			metadata := fmt.Sprintf(`labels: {team: shop}, annotations: {argocd.argoproj.io/sync-wave: "%d"}`, wave)
			a := newAppIn(t, namespace, settings, coreWithMetadata(coreObject("v1 Namespace", namespace, ""), metadata))
			assert.Equal(t, sync.OutOfSync, a.compare().Sync)

			assert.Equal(t, sync.Counts{Created: 2}, a.sync(sync.Request{}).State.Counts)
			assert.Equal(t, "shop", a.live(key).GetLabels()["team"])
			assert.Equal(t, []string{"ConfigMap", "Namespace"}, coreInventory(a))
			a.requireSettled()

			a.setManifests()
			a.sync(sync.Request{Prune: true, AllowEmpty: true})
			coreRequireIntact(a, key)
		})
	}
}

func TestNamespaceThatHoldsTheInventoryGoesLast(t *testing.T) {
	t.Parallel()
	namespace := plane.NamespaceName(t)
	a := newAppIn(t, namespace, coreConfigMap("settings", -1, "x"), coreObject("v1 Namespace", namespace, ""))
	a.sync(sync.Request{})
	assert.Equal(t, []string{"settings", namespace}, coreNamesDone(a.sync(sync.Request{Delete: true}), sync.ActionDelete))
	assert.False(t, a.exists(objectKey("Namespace", "", namespace)))
}

func TestTerminatingNamespaceIsCreatedAnewWithTheInventory(t *testing.T) {
	t.Parallel()
	namespace := plane.NamespaceName(t)
	a := newAppIn(t, namespace, coreConfigMap("settings", 0, "x"), coreObject("v1 Namespace", namespace, ""))
	a.sync(sync.Request{})
	a.kubectl("", "delete", "namespace", namespace, "--wait=false")

	assert.Equal(t, sync.Counts{Created: 2}, a.sync(sync.Request{}).State.Counts)
	assert.Equal(t, []string{"ConfigMap", "Namespace"}, coreInventory(a))
	a.requireSettled()
}
