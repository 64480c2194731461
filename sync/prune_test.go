package sync_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var stays = configMap("stays", "")

func TestARemovedManifestIsPrunedOnlyWithPruneOn(t *testing.T) {
	a := newApp(t, stays, deployment("web", 1))
	a.sync(prune)
	assert.Equal(t, sync.Counts{Unchanged: 1, Kept: 1}, a.desire(stays).sync(sync.Request{}).Counts)
	web, _ := a.compare().Object(deploymentKey("web"))
	assert.True(t, web.Extraneous && web.Sync == sync.OutOfSync && web.Diff.Modified())
	assert.Contains(t, a.inventory(), "Deployment")

	assert.Equal(t, sync.Counts{Unchanged: 1, Deleted: 1}, a.sync(prune).Counts)
	assert.Equal(t, sync.Synced, a.compare().Sync)
	assert.NotContains(t, a.inventory(), "Deployment")
}

func TestPrunesGoInMirroredWavesAndEachIsAwaited(t *testing.T) {
	a := newApp(t, configMap("one", "", wave(1)), configMap("two", "", wave(2)), configMap("seven", "", wave(7)),
		configMap("last", "", wave(7), opts("PruneLast=true")))
	a.sync(prune)
	a.pin(configMapKey("seven"))
	a.pin(configMapKey("two"))

	state := a.desire(configMap("new", "", wave(2))).run(prune)
	a.waiting(state, sync.WaitForDeletion, configMapKey("seven"))
	a.unpin(configMapKey("seven"))
	state = a.advance(state)
	a.waiting(state, sync.WaitForDeletion, configMapKey("two"))
	a.unpin(configMapKey("two"))
	a.succeeded(a.advance(state))
	assert.Equal(t, []string{"delete seven", "delete two", "create new", "delete one", "delete last"}, a.writes())
}

func TestWhatIsKept(t *testing.T) {
	for name, tt := range map[string]struct {
		annotation, appOption string
		edit                  func(*app)
		pruned, deleted       bool
	}{
		"nothing said":                {annotation: "a: b", pruned: true, deleted: true},
		"Prune=false":                 {annotation: opts("Prune=false"), deleted: true},
		"Delete=false":                {annotation: opts("Delete=false"), pruned: true},
		"the application says no":     {annotation: "a: b", appOption: "Prune=false", deleted: true},
		"the resource overrides that": {annotation: opts("Prune=true"), appOption: "Prune=false", pruned: true, deleted: true},
		"Helm's keep":                 {annotation: "helm.sh/resource-policy: keep"},
		"a misspelt option":           {annotation: opts("Prun=false")},
		"a bad value, added later": {annotation: "a: b", edit: func(a *app) {
			a.set(configMapKey("x"), "Prune=no", "metadata", "annotations", "argocd.argoproj.io/sync-options")
		}},
		"Skip, added later": {annotation: "a: b", edit: func(a *app) {
			a.set(configMapKey("x"), "Skip", "metadata", "annotations", "argocd.argoproj.io/hook")
		}},
		"an owner": {annotation: "a: b", edit: func(a *app) {
			a.set(configMapKey("x"), []any{map[string]any{"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "1"}}, "metadata", "ownerReferences")
		}},
		"an id of another object": {annotation: "a: b", edit: func(a *app) {
			a.set(configMapKey("x"), "shop:/ConfigMap:shop/y", "metadata", "annotations", "argocd.argoproj.io/tracking-id")
		}},
		"the label of another inventory": {annotation: "a: b", edit: func(a *app) {
			a.set(configMapKey("x"), "applyset-other-v1", "metadata", "labels", "applyset.kubernetes.io/part-of")
		}},
	} {
		for request, gone := range map[*sync.Request]bool{{Prune: true}: tt.pruned, {Delete: true}: tt.deleted} {
			t.Run(name, func(t *testing.T) {
				a := newApp(t, stays, configMap("x", "", tt.annotation)).options(tt.appOption)
				a.sync(prune)
				if tt.edit != nil {
					tt.edit(a)
				}
				a.desire(stays).sync(*request)
				assert.Equal(t, gone, !a.exists(configMapKey("x")), "%+v", request)
			})
		}
	}
}

func TestAPlanSaysWhichOptionKeptAnObject(t *testing.T) {
	a := newApp(t, stays, configMap("x", "", opts("Prune=false"))).options("Prune=true")
	a.sync(prune)
	assert.Contains(t, a.desire(stays).plan(prune).String(), "Prune=false on the resource overrides Prune=true on the application")
	assert.Contains(t, a.plan(sync.Request{Delete: true}).String(), "does not keep it when the application is deleted")
}

func TestPruningEverythingNeedsPermission(t *testing.T) {
	a := newApp(t, configMap("a", ""))
	a.sync(prune)
	copied := a.cluster.Object(configMapKey("a"))
	copied.SetName("copy")
	copied.SetResourceVersion("")
	copied.SetUID("")
	require.NoError(t, a.cluster.Add(copied))

	assert.ErrorIs(t, a.desire().refusal(prune), sync.ErrEmpty)
	assert.ErrorIs(t, a.desire(job("only", "v1", hook("PreSync"))).refusal(prune), sync.ErrEmpty)
	a.desire().sync(sync.Request{Prune: true, AllowEmpty: true})
	assert.Equal(t, []string{"delete a"}, a.writes())
}

func TestOwnershipIsCheckedAgainAtDeletion(t *testing.T) {
	key := configMapKey("x")
	for name, tt := range map[string]struct {
		interfere func(*app)
		survives  bool
	}{
		"taken over": {func(a *app) { _, _ = a.neighbour("b", "shop", configMap("x", "")).context().Sync(t.Context(), prune) }, true}, // The object's survival shows that it worked.
		"protected": {func(a *app) {
			a.set(key, "Prune=false", "metadata", "annotations", "argocd.argoproj.io/sync-options")
		}, true},
		"replaced": {func(a *app) { _ = a.cluster.Remove(key); a.add(configMap("x", "")) }, true},
		"edited":   {func(a *app) { a.set(key, "new", "data", "value") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, stays, configMap("x", ""))
			a.sync(prune)
			a.before(fake.VerbDelete, key, func() { tt.interfere(a) })
			a.desire(stays).sync(prune)
			assert.Equal(t, tt.survives, a.exists(key))
		})
	}
}

func TestAnObjectIsForgottenOnlyWhenItIsGone(t *testing.T) {
	a := newApp(t, stays, deployment("web", 1))
	a.sync(prune)
	stop := a.fail(fake.VerbDelete, deploymentKey("web"), errForbidden)
	a.failed(a.desire(stays).run(prune), sync.ErrRefused)
	assert.Contains(t, a.inventory(), "Deployment")

	stop()
	a.pin(deploymentKey("web"))
	a.sync(prune)
	assert.Contains(t, a.inventory(), "Deployment")

	a.unpin(deploymentKey("web"))
	a.sync(prune)
	assert.NotContains(t, a.inventory(), "Deployment")
}

func TestTheLastWaveGivesTheGarbageCollectorAMoment(t *testing.T) {
	a := newApp(t, stays, configMap("x", ""))
	a.sync(prune)
	a.cfg.Cluster = slowCollector{a.cluster}
	state := a.desire(stays).run(prune)
	a.waiting(state, sync.WaitForDeletion, configMapKey("x"))
	a.clock.Step(5 * time.Second)
	a.succeeded(a.advance(state))
}

// slowCollector shows deleted ConfigMaps as a server does before its garbage collector has run.
type slowCollector struct{ *fake.Cluster }

func (c slowCollector) Delete(ctx context.Context, req cluster.DeleteRequest) error {
	err := c.Edit(configMapKey(req.Name), "test", func(obj *unstructured.Unstructured) { obj.SetFinalizers([]string{"example.com/pin"}) })
	req.Options.Preconditions = nil
	return errors.Join(err, c.Cluster.Delete(ctx, req))
}

func (c slowCollector) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	list, err := c.Cluster.List(ctx, req)
	for i := 0; err == nil && i < len(list.Items); i++ {
		if list.Items[i].GetDeletionTimestamp() != nil {
			list.Items[i].SetFinalizers([]string{"foregroundDeletion"})
		}
	}
	return list, err
}

func TestABrokenGroupHarmsOnlyItsOwnObjects(t *testing.T) {
	a := newApp(t, stays, configMap("old", ""), widget("w", "{}"))
	a.add(widgetCRD("Cluster"))
	a.sync(prune)
	restore := a.cluster.BreakGroup("example.com", errDown)

	status, err := a.context().Compare(t.Context())
	require.ErrorIs(t, err, sync.ErrUnavailable)
	assert.Equal(t, sync.Unknown, status.Sync)
	assert.Equal(t, sync.Synced, status.Objects[0].Sync)
	assert.ErrorIs(t, a.refusal(prune), sync.ErrUnavailable)

	a.failed(a.desire(stays, configMap("new", "")).run(prune), sync.ErrIncomplete)
	assert.Equal(t, []string{"delete old", "create new"}, a.writes())
	a.sync(sync.Request{})
	assert.Contains(t, a.inventory(), "Widget")

	restore()
	a.sync(prune)
	assert.Equal(t, []string{"delete w"}, a.writes())
}

func TestAGroupThatFailsDiscoveryForAMomentIsStillPruned(t *testing.T) {
	a := newApp(t, stays, deployment("web", 1, wave(-1)))
	a.sync(prune)
	restore, answers := a.cluster.BreakGroup("apps", errDown), 0
	a.cluster.Intercept(func(r fake.Request) error {
		if r.Verb != fake.VerbDiscover {
			return nil
		}
		if answers++; answers == 4 {
			restore()
		}
		return nil
	})
	a.desire(stays).sync(prune)
	assert.Equal(t, []string{"delete web"}, a.writes())
}

func TestAKindThatIsGoneIsForgotten(t *testing.T) {
	a := newApp(t, stays, widget("w", "{}"))
	a.add(widgetCRD("Namespaced"))
	a.sync(prune)
	require.NoError(t, a.cluster.Remove(widgetCRDKey))
	a.desire(stays).sync(prune)
	assert.NotContains(t, a.inventory(), "Widget")
}

func TestACRDGoesOnlyByItsOwnWish(t *testing.T) {
	for name, tt := range map[string]struct {
		annotation string
		after      []string
		gone       bool
	}{
		"silent":                  {"a: b", nil, false},
		"willing":                 {opts("Prune=true"), nil, true},
		"willing, but still used": {opts("Prune=true"), []string{widget("w", "{}")}, false},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, stays, widgetCRD("Namespaced", tt.annotation), widget("w", "{}")).options("Prune=true")
			a.sync(prune)
			a.desire(append(tt.after, stays)...).sync(prune)
			assert.Equal(t, tt.gone, !a.exists(widgetCRDKey))
			status := a.compare()
			assert.Equal(t, sync.Synced, status.Sync)
			assert.Equal(t, tt.gone, len(status.Warnings) == 0)
		})
	}
}

func TestANamespaceStaysWhileAnyoneNeedsIt(t *testing.T) {
	for name, tt := range map[string]struct {
		prepare func(*app)
		because string
	}{
		"unused":             {func(*app) {}, ""},
		"a desired object":   {func(a *app) { a.docs = append(a.docs, configMap("team/x", "")) }, "would delete ConfigMap team/x"},
		"a neighbour in it":  {func(a *app) { a.neighbour("b", "team", stays).sync(prune) }, "team/syncline-b"},
		"a neighbour's part": {func(a *app) { a.neighbour("b", "other", configMap("team/b", "")).sync(prune) }, "other/syncline-b"},
		"a neighbour's manifest": {func(a *app) {
			a.neighbour("b", "other", namespace("team")).sync(prune)
			a.desire(stays, namespace("team")).sync(prune)
			a.desire(stays)
		}, "other/syncline-b"},
		"a kept object": {func(a *app) {
			a.set(cluster.Key{Kind: "ConfigMap", Namespace: "team", Name: "x"}, "keep", "metadata", "annotations", "helm.sh/resource-policy")
		}, "would delete ConfigMap team/x"},
		"no way to tell": {func(a *app) { a.fail(fake.VerbList, cluster.Key{Kind: "ConfigMap"}, errForbidden) }, "cannot be checked"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, stays, namespace("team"), configMap("team/x", ""))
			a.sync(prune)
			tt.prepare(a.desire(stays))
			task, _ := a.plan(prune).Task(namespaceKey("team"))
			assert.Contains(t, task.Reason, tt.because)
			a.sync(prune)
			assert.Equal(t, tt.because != "", a.exists(namespaceKey("team")))
		})
	}
}

func TestApplicationsOfOneNameKeepApart(t *testing.T) {
	a := newApp(t, stays, configMap("default/a", ""))
	b := a.neighbour("shop", "other", stays, configMap("default/b", ""))
	a.sync(prune)
	b.sync(prune)
	assert.Empty(t, a.plan(prune).Changes())
	a.sync(sync.Request{Delete: true})
	assert.ElementsMatch(t, []string{"delete stays", "delete a"}, a.writes())
	assert.Equal(t, sync.Synced, b.compare().Sync)
}

func TestConfirmationHoldsTheWholeWave(t *testing.T) {
	held := func(t *testing.T) (*app, sync.State) {
		a := newApp(t, stays, configMap("x", "", opts("Prune=confirm")))
		a.sync(prune)
		a.desire(stays).sync(sync.Request{}) // without pruning there is nothing to confirm
		state := a.desire(stays, configMap("new", "")).run(prune)
		a.waiting(state, sync.WaitForConfirmation, configMapKey("x"))
		require.Empty(t, a.writes())
		return a, state
	}
	t.Run("the caller confirms", func(t *testing.T) {
		a, state := held(t)
		a.succeeded(a.advance(a.context().Confirm(state)))
		assert.Equal(t, []string{"delete x", "create new"}, a.writes())
	})
	t.Run("only an approval since the start counts", func(t *testing.T) {
		a, state := held(t)
		a.cfg.App.DeletionApproved = a.clock.Now().Add(-2 * time.Second)
		a.waiting(a.advance(state), sync.WaitForConfirmation, configMapKey("x"))
		a.cfg.App.DeletionApproved = a.clock.Now().Truncate(time.Second)
		a.succeeded(a.advance(state))
	})
	t.Run("a blocking call returns", func(t *testing.T) {
		a, _ := held(t)
		result, err := a.context().Sync(t.Context(), prune)
		require.ErrorIs(t, err, sync.ErrNeedsConfirmation)
		_, err = a.context().Resume(t.Context(), a.context().Confirm(result.State))
		assert.NoError(t, err)
	})
}

func TestANamespaceDoesNotTakeAlongWhatIsHeldBack(t *testing.T) {
	inside := cluster.Key{Kind: "ConfigMap", Namespace: "team", Name: "x"}
	t.Run("unconfirmed, in a later wave", func(t *testing.T) {
		a := newApp(t, stays, namespace("team", wave(5)), configMap("team/x", "", opts("Prune=confirm")))
		a.sync(prune)
		a.waiting(a.desire(stays).run(prune), sync.WaitForConfirmation, namespaceKey("team"))
		assert.True(t, a.exists(inside))
	})
	t.Run("protected at the last moment", func(t *testing.T) {
		a := newApp(t, stays, namespace("team"), configMap("team/x", ""))
		a.sync(prune)
		a.before(fake.VerbDelete, inside, func() { a.set(inside, "keep", "metadata", "annotations", "helm.sh/resource-policy") })
		a.desire(stays).sync(prune)
		assert.True(t, a.exists(inside))
	})
}

func TestAHealAfterTheInventoryIsLostRecordsEveryPlace(t *testing.T) {
	a := newApp(t, configMap("c", "1"), deployment("web", 1))
	a.sync(prune)
	require.NoError(t, a.cluster.Remove(inventoryKey))
	a.set(configMapKey("c"), "edited", "data", "value")
	a.sync(sync.Request{Automated: true, Resources: []cluster.Key{configMapKey("c")}})

	a.desire(configMap("c", "1")).sync(prune)
	require.False(t, a.exists(deploymentKey("web")))
}
