package sync_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var patchOnly = opts("ServerSideApply=true,Validate=false")

func TestANamespaceStaysForAnObjectThatWasOnlyPatched(t *testing.T) {
	theirs := cluster.Key{Kind: "ConfigMap", Namespace: "other", Name: "theirs"}
	for _, request := range []sync.Request{prune, deletion} {
		a := newApp(t, stays, namespace("other"), configMap("other/theirs", "ours", patchOnly))
		a.add(configMap("other/theirs", "theirs"))
		a.sync(prune)
		a.desire(stays).sync(request)
		a.sync(request)
		assert.True(t, a.exists(theirs), "%+v", request)
	}
}

func TestACRDStaysWhileItsObjectsCannotBeListed(t *testing.T) {
	a := newApp(t, stays, widgetCRD("Namespaced", opts("Prune=true")), widget("w", "{}", opts("Prune=false")))
	a.sync(prune)
	a.fail(fake.VerbList, widgetKey(""), errForbidden)
	a.failed(a.desire(stays).run(sync.Request{Prune: true, DryRun: true}), sync.ErrIncomplete)
	a.failed(a.run(prune), sync.ErrIncomplete)
	assert.True(t, a.exists(widgetKey("w")))
}

func TestAHookThatHoldsMoreThanHooksIsNeverDeleted(t *testing.T) {
	for name, tt := range map[string]struct {
		docs    []string
		deleted bool
	}{
		"a Namespace with an object": {[]string{namespace("extra", hook("PreSync")), configMap("extra/x", "")}, false},
		"a CRD with an object":       {[]string{widgetCRD("Namespaced", hook("PreSync"), policy("HookSucceeded")), widget("w", "{}")}, false},
		"the destination":            {[]string{namespace("shop", hook("PreSync"), policy("HookSucceeded")), configMap("other/x", "")}, false},
		"a Namespace for hooks":      {[]string{namespace("extra", hook("PreSync"), policy("BeforeHookCreation")), job("extra/j", "v1", hook("PreSync")), stays}, true},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, tt.docs...)
			a.sync(prune)
			a.sync(prune)
			assert.Equal(t, tt.deleted, slices.Contains(a.writes(), "delete extra"))
			assert.Equal(t, tt.deleted, len(a.writes(fake.VerbDelete)) > 0)
		})
	}
}

func TestTheInventorysNamespaceGoesAfterTheOthers(t *testing.T) {
	a := newApp(t, namespace("shop"), namespace("extra"), stays)
	a.sync(prune)
	stop := a.fail(fake.VerbDelete, namespaceKey("extra"), errForbidden)
	a.failed(a.run(deletion), sync.ErrRefused)
	require.True(t, a.exists(inventoryKey))

	stop()
	a.desire().sync(deletion)
	assert.Equal(t, []string{"delete extra", "delete shop"}, a.writes())
}

func TestACRDIsDeletedAfterEveryWave(t *testing.T) {
	a := newApp(t, widgetCRD("Namespaced", wave(5), opts("Delete=true")), configMap("mid", "", wave(3)), widget("w", "{}"))
	a.sync(prune)
	a.sync(deletion)
	assert.Equal(t, []string{"delete mid", "delete w", "delete widgets.example.com"}, a.writes())
}

func TestADestinationThatCreateNamespaceProvidesIsNotDeleted(t *testing.T) {
	a := newApp(t, namespace("shop"), stays)
	a.sync(prune)
	a.options("CreateNamespace=true").desire(stays).sync(deletion)
	assert.Equal(t, []string{"delete stays"}, a.writes())
}

func TestAnAbandonedHookHoldsUpNothing(t *testing.T) {
	abandon := func(t *testing.T, name string) *app {
		a := newApp(t, stays, namespace("extra"), job(name, "v1", hook("PreSync")))
		a.cluster.Hold(jobKey("h"))
		a.cluster.Hold(cluster.Key{Group: "batch", Kind: "Job", Namespace: "extra", Name: "h"})
		require.False(t, a.run(prune).Done())
		return a
	}
	t.Run("its Namespace is pruned", func(t *testing.T) {
		a := abandon(t, "extra/h")
		a.desire(stays, next).sync(prune)
		assert.False(t, a.exists(namespaceKey("extra")))
	})
	t.Run("it is deleted and becomes ordinary", func(t *testing.T) {
		a := abandon(t, "h")
		require.NoError(t, a.cluster.Remove(jobKey("h")))
		assert.Equal(t, 1, a.desire(job("h", "v2")).sync(sync.Request{}).Counts.Created)
	})
}
