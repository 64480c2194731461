package sync_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/internal/dependson"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func needs(keys ...cluster.Key) string {
	return fmt.Sprintf("%s: %q", dependson.Annotation, dependson.Format(keys...))
}

var dbKey = deploymentKey("db")

func TestAnUnreadyBranchHoldsNoIndependentOne(t *testing.T) {
	for _, option := range []string{"Replace=false", "ServerSideApply=true", "Replace=true"} {
		t.Run(option, func(t *testing.T) {
			docs := func(value string) []string {
				return []string{
					deployment("db", len(value)), configMap("a-after-db", value, needs(dbKey)), configMap("b-last", value, needs(configMapKey("a-after-db"))),
					configMap("z-free", value), configMap("c-after-free", value, needs(configMapKey("z-free"))),
					configMap("d-same", "", needs(configMapKey("z-free"))), configMap("e-last", value, needs(configMapKey("d-same"))),
				}
			}
			a := newApp(t).options(option)
			for _, value := range []string{"1", "22"} {
				a.desire(docs(value)...).cluster.Hold(dbKey)
				state := a.advance(a.advance(a.run(prune)))

				wait := a.waiting(state, sync.WaitForDependency, dbKey)
				assert.Contains(t, wait.Reason, "ConfigMap shop/a-after-db depends on it")
				assert.Equal(t, value, a.field(configMapKey("e-last"), "data", "value"))
				assert.NotContains(t, fmt.Sprint(a.writes()), "after-db")
				assert.NotContains(t, fmt.Sprint(a.writes()), "b-last")

				a.cluster.Release(dbKey)
				counts := a.succeeded(a.advance(state)).Counts
				assert.Equal(t, 7, counts.Created+counts.Updated+counts.Unchanged, "each object is reported once")
				written := slices.Sorted(slices.Values(a.writes()))
				assert.Equal(t, slices.Compact(slices.Clone(written)), written, "each object is written once")
			}
			if a.sync(prune); option != "Replace=true" {
				assert.Empty(t, a.cluster.Writes())
			}
		})
	}
}

func TestAnObjectThatRendersDifferentlyEachTimeIsWrittenOnce(t *testing.T) {
	a := newApp(t)
	a.cluster.Hold(dbKey)
	desire := func(random int) {
		a.desire(deployment("db", 1), configMap("a", "", needs(dbKey)), configMap("x", ""), configMap("b", fmt.Sprint(random), needs(configMapKey("x"))))
	}
	desire(0)
	state := a.run(prune)
	desire(1)
	a.advance(state)
	assert.Equal(t, "0", a.field(configMapKey("b"), "data", "value"))
}

func TestWhatAnObjectIsInOrNamesComesFirstEvenIfThatWaits(t *testing.T) {
	user := strings.Replace(deployment("web", 1), "image: web", "image: web, envFrom: [{configMapRef: {name: settings}}]", 1)
	a := newApp(t, deployment("db", 1), namespace("late", needs(dbKey)), configMap("late/inside", ""),
		widgetCRD("Namespaced", needs(dbKey)), widget("w", "{}"), configMap("settings", "", needs(dbKey)), user)
	a.cluster.Hold(dbKey)
	state := a.run(prune)
	require.Equal(t, []string{"create db"}, a.writes())

	a.cluster.Release(dbKey)
	a.succeeded(a.advance(state))
}

func TestDependenciesThatCannotBeMetAreRefused(t *testing.T) {
	x, z := configMapKey("x"), configMapKey("z")
	for want, docs := range map[string][]string{
		"ConfigMap shop/x -> ConfigMap shop/z -> ConfigMap shop/x": {configMap("x", "", needs(z)), configMap("z", "", needs(x))},
		"ConfigMap shop/x -> ConfigMap shop/x":                     {configMap("x", "", needs(x))},
		"Namespace new -> ConfigMap new/x -> Namespace new":        {namespace("new", needs(cluster.Key{Kind: "ConfigMap", Namespace: "new", Name: "x"})), configMap("new/x", "")},
		"written only in Sync wave 1":                              {configMap("x", "", needs(z)), configMap("z", "", wave(1))},
		"written only in Sync wave 0":                              {job("x", "v1", hook("PreSync"), needs(z)), configMap("z", "")},
		`the bad item "z"`:                                         {configMap("x", "", dependson.Annotation+": 'z'")},
	} {
		err := newApp(t, docs...).refusal(prune)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "app.yaml")
		assert.ErrorIs(t, err, sync.ErrInvalidInput)
	}
}

func TestAnOutsideObjectIsOnlyAwaited(t *testing.T) {
	a := newApp(t, configMap("x", "", needs(dbKey, widgetKey("w"))), configMap("free", ""))
	assert.Contains(t, a.plan(prune).String(), "depends on apps/Deployment shop/db, which does not exist")
	state := a.run(prune)
	assert.Contains(t, a.waiting(state, sync.WaitForDependency, dbKey).Reason, "it does not exist")

	a.cluster.Fail(dbKey, "broken")
	a.add(deployment("db", 1), widgetCRD("Namespaced"), widget("w", "{}"))
	a.clock.Step(time.Hour)
	state = a.advance(state)
	assert.Contains(t, a.waiting(state, sync.WaitForDependency, dbKey).Reason, "Degraded")

	require.NoError(t, a.cluster.Remove(dbKey))
	a.cluster.Release(dbKey)
	a.add(deployment("db", 1))
	a.succeeded(a.advance(state))
	a.sync(deletion)
	assert.True(t, a.exists(dbKey))
}

// The clock stands still, so only a watch can end the wait.
func TestAWaitForAnOutsideObjectOrApplicationWakesByWatch(t *testing.T) {
	a := newApp(t, configMap("x", "", needs(configMapKey("theirs"))))
	a.cfg.App.DependsOn = []sync.AppRef{{Name: "base"}}
	base := a.neighbour("base", "shop", deployment("db", 1))
	a.cluster.Hold(dbKey)
	a.cfg.OnEvent = func(e sync.Event) {
		switch {
		case e.Type != sync.EventWaiting:
		case strings.Contains(e.Message, "never been synced"):
			_, err := base.context().Sync(t.Context(), prune)
			assert.NoError(t, err)
		case strings.Contains(e.Message, "is not ready"):
			a.cluster.Release(dbKey)
		default:
			a.add(configMap("theirs", ""))
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := a.context().Sync(ctx, prune)
	require.NoError(t, err)
}

func TestAFailedDependencyFailsTheStageAndHoldsItsDependents(t *testing.T) {
	for name, breakIt := range map[string]func(a *app){
		"its health": func(a *app) { a.cluster.Fail(dbKey, "broken") },
		"its write":  func(a *app) { a.fail(fake.VerbPatch, dbKey, apierrors.NewBadRequest("no")) },
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, deployment("db", 1))
			a.sync(prune)
			breakIt(a.desire(deployment("db", 2), configMap("x", "", needs(dbKey))))
			state := a.run(prune)
			a.clock.Step(time.Minute)
			assert.Equal(t, sync.Failed, a.advance(state).Phase)
			assert.False(t, a.exists(configMapKey("x")))
		})
	}
}

func TestABrokenWriteHoldsOnlyItsOwnBranch(t *testing.T) {
	a := newApp(t, configMap("broken", ""), configMap("held", "", needs(configMapKey("broken"))),
		deployment("db", 1), configMap("repair", "", needs(dbKey)))
	a.fail(fake.VerbCreate, configMapKey("broken"), apierrors.NewServiceUnavailable("down"))
	state := a.start(prune)
	for range 2 {
		result, err := a.context().Step(t.Context(), state)
		require.Error(t, err)
		state = result.State
	}
	assert.True(t, a.exists(configMapKey("repair")))
	assert.False(t, a.exists(configMapKey("held")))
}

func TestHooksTakePartInDependencies(t *testing.T) {
	migrate := jobKey("migrate")
	a := newApp(t, deployment("db", 1), job("migrate", "v1", hook("Sync"), needs(dbKey)), configMap("x", "", needs(migrate)),
		job("goodbye", "v1", hook("PostDelete"), needs(dbKey)))
	a.cluster.Hold(migrate)
	state := a.run(prune)
	assert.Equal(t, []string{"create db", "create migrate"}, a.writes())

	a.cluster.Release(migrate)
	a.succeeded(a.advance(state))
	a.sync(sync.Request{Resources: []cluster.Key{configMapKey("x")}})
	a.sync(sync.Request{DryRun: true})
	a.sync(deletion)
}

func TestADependencyIsDeletedOnlyAfterItsDependentsAreGone(t *testing.T) {
	first := configMapKey("first")
	for name, tt := range map[string]struct {
		request sync.Request
		option  string
	}{"a prune": {request: prune}, "a deletion": {request: deletion}, "a prune that is last": {prune, "PruneLast=true"}} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, configMap("anchor", ""), deployment("db", 1), configMap("middle", "", needs(dbKey)),
				configMap("first", "", needs(configMapKey("middle")), opts(tt.option)))
			a.sync(prune)
			a.pin(first)
			state := a.desire(configMap("anchor", "")).run(tt.request)
			a.waiting(state, sync.WaitForDeletion, first)
			assert.Equal(t, []string{"delete first"}, a.writes())

			a.unpin(first)
			a.succeeded(a.advance(state))
			assert.Equal(t, []string{"delete first", "delete middle", "delete db"}, a.writes()[:3])
		})
	}
}

func TestAnOperatorWithDependenciesStillOutlivesItsObjects(t *testing.T) {
	a := newApp(t, configMap("settings", ""), deployment("operator", 1, needs(configMapKey("settings"))),
		widget("w", "{}"), deployment("client", 1, needs(widgetKey("w"))))
	a.add(widgetCRD("Namespaced"))
	a.sync(prune)
	a.pin(widgetKey("w"))
	a.waiting(a.run(deletion), sync.WaitForDeletion, widgetKey("w"))
	assert.Equal(t, []string{"delete client", "delete w"}, a.writes())
}

func TestAnObjectThatARemainingOneDependsOnIsNotPruned(t *testing.T) {
	middle := configMapKey("middle")
	for name, tt := range map[string]struct {
		before, after string
		kept          bool
	}{
		"a desired one":         {configMap("user", "", needs(middle)), configMap("user", "", needs(middle)), true},
		"a protected one":       {configMap("user", "", needs(middle), opts("Prune=false")), "", true},
		"one that has given up": {configMap("user", "", needs(middle)), configMap("user", ""), false},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, configMap("anchor", ""), deployment("db", 1), configMap("middle", "", needs(dbKey)), tt.before)
			a.sync(prune)
			a.desire(configMap("anchor", ""), tt.after).sync(prune)
			assert.Equal(t, tt.kept, a.exists(middle))
			assert.Equal(t, tt.kept, a.exists(dbKey))
			if !tt.kept {
				assert.Equal(t, []string{"patch user", "delete middle", "delete db"}, a.writes())
			}
		})
	}
}

func TestACycleAmongLiveObjectsKeepsNothing(t *testing.T) {
	a := newApp(t, configMap("anchor", ""), configMap("x", ""), configMap("z", "", needs(configMapKey("x"))))
	a.sync(prune)
	a.set(configMapKey("x"), dependson.Format(configMapKey("z")), "metadata", "annotations", dependson.Annotation)
	assert.Equal(t, 2, a.desire(configMap("anchor", "")).sync(prune).Counts.Deleted)
}

// randomGraph returns ConfigMaps, with a Deployment for every hundred, that each depend on up to three earlier ones.
// Their names say nothing about the order.
func randomGraph(n int) (docs []string, edges map[cluster.Key][]cluster.Key) {
	random := rand.New(rand.NewPCG(1, uint64(n))) // It has to be repeatable.
	keys, edges := make([]cluster.Key, n), map[cluster.Key][]cluster.Key{}
	for i, number := range random.Perm(n) {
		if keys[i] = configMapKey(fmt.Sprint("o", number)); i%100 == 0 {
			keys[i] = deploymentKey(keys[i].Name)
		}
		for range min(i, random.IntN(4)) {
			edges[keys[i]] = append(edges[keys[i]], keys[random.IntN(i)])
		}
		if annotation := needs(edges[keys[i]]...); i%100 == 0 {
			docs = append(docs, deployment(keys[i].Name, 1, annotation))
		} else {
			docs = append(docs, configMap(keys[i].Name, "", annotation))
		}
	}
	return docs, edges
}
