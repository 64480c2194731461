package sync_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/testkit/flaky"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/cache"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

// throughCache puts a cache between the application and its cluster, and returns the cache's watches.
func (a *app) throughCache(config flaky.Config) *flaky.Cluster {
	watches := flaky.New(a.cluster, config)
	cached := cache.New(watches, cache.Options{})
	a.t.Cleanup(cached.Close)
	a.cfg.Cluster = cached
	return watches
}

// sent returns the requests since the last call. It leaves out discovery, which package kube remembers.
func (a *app) sent() (requests []string) {
	for _, r := range a.cluster.Requests() {
		if r.Verb != fake.VerbDiscover {
			requests = append(requests, r.String())
		}
	}
	a.cluster.ResetRequests()
	return requests
}

// cachedApp is an application that has been synced, and whose objects are all in the cache.
type cachedApp struct {
	*app
	sc      *sync.SyncContext
	watches *flaky.Cluster
}

func inCachedApp(t *testing.T, docs []string, test func(*testing.T, cachedApp)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		a := cachedApp{app: newApp(t, docs...)}
		a.watches = a.throughCache(flaky.Config{})
		a.sc = a.context()
		a.sync(prune)
		a.status()
		synctest.Wait()
		a.sent()
		a.events = nil
		test(t, a)
	})
}

func (a cachedApp) status() sync.Status {
	a.t.Helper()
	status, err := a.sc.Compare(a.t.Context())
	require.NoError(a.t, err)
	return status
}

func (a cachedApp) syncNow(req sync.Request) sync.Result {
	a.t.Helper()
	result, err := a.sc.Sync(a.t.Context(), req)
	require.NoError(a.t, err)
	return result
}

func TestWithACacheWhatIsUnchangedCostsNoRequest(t *testing.T) {
	docs := []string{
		configMap("a", "1"), configMap("b", "1", opts("ServerSideApply=true")), deployment("web", 1, wave(1)), lease("leader"),
		widgetCRD("Namespaced"), widget("w", "{size: 1}", opts("ServerSideApply=true")),
	}
	inCachedApp(t, docs, func(t *testing.T, a cachedApp) {
		assert.Equal(t, sync.Synced, a.status().Sync)
		got, events := a.syncNow(prune), a.events
		assert.Empty(t, a.sent())

		a.cfg.Cluster, a.events = a.cluster, nil
		want, err := a.context().Sync(t.Context(), prune)
		require.NoError(t, err)
		assert.Equal(t, want.Objects, got.Objects)
		assert.Equal(t, want.State.Counts, got.State.Counts)
		require.Len(t, events, len(a.events))
		for i, event := range events {
			assert.Equal(t, []any{a.events[i].Type, a.events[i].Message, got.State.ID}, []any{event.Type, event.Message, event.SyncID})
		}
	})
}

func TestADifferenceIsRememberedUntilTheObjectOrItsManifestChanges(t *testing.T) {
	inCachedApp(t, []string{configMap("a", "1"), configMap("b", "1")}, func(t *testing.T, a cachedApp) {
		a.set(configMapKey("a"), "by hand", "data", "value")
		synctest.Wait()
		first := a.status()
		require.Equal(t, sync.OutOfSync, first.Sync)
		a.sent()
		assert.Equal(t, first, a.status())
		assert.Empty(t, a.sent())

		a.desire(configMap("a", "by hand"), configMap("b", "2"))
		verdicts := a.status().Objects
		assert.Equal(t, []sync.Verdict{sync.Synced, sync.OutOfSync}, []sync.Verdict{verdicts[0].Sync, verdicts[1].Sync})
		a.syncNow(prune)
		assert.Equal(t, "2", a.field(configMapKey("b"), "data", "value"))
		assert.Equal(t, sync.Synced, a.status().Sync)
	})
}

func TestAComparisonWithoutTheRightToADryRunIsNotRemembered(t *testing.T) {
	inCachedApp(t, []string{configMap("a", "1")}, func(t *testing.T, a cachedApp) {
		a.set(configMapKey("a"), "by hand", "data", "value")
		synctest.Wait()
		grant := a.cluster.Forbid(fake.VerbPatch, configMapKey("a").GroupKind(), "shop")
		require.Equal(t, sync.OutOfSync, a.status().Sync)
		grant()
		a.sent()
		a.status()
		assert.Len(t, a.sent(), 1, "the dry run that may take the difference back")
		a.status()
		assert.Empty(t, a.sent())
	})
}

func TestACacheThatIsBehindMisleadsNoWrite(t *testing.T) {
	docs := []string{configMap("a", "1"), configMap("b", "1")}
	t.Run("an absence is confirmed", func(t *testing.T) {
		inCachedApp(t, docs, func(t *testing.T, a cachedApp) {
			a.watches.Hold()
			a.desire(append(docs, configMap("c", "1"))...)
			a.neighbour("shop", "shop", a.docs...).sync(prune)
			assert.Equal(t, sync.Synced, a.status().Sync)
		})
	})
	t.Run("a deletion is judged by what the server has", func(t *testing.T) {
		inCachedApp(t, docs, func(t *testing.T, a cachedApp) {
			a.watches.Hold()
			a.set(configMapKey("b"), "Prune=false", "metadata", "annotations", "argocd.argoproj.io/sync-options")
			a.desire(docs[0])
			a.syncNow(prune)
			assert.Empty(t, a.writes(fake.VerbDelete))
		})
	})
	t.Run("a sync that has work sees all drift, and the latest claim", func(t *testing.T) {
		inCachedApp(t, docs, func(t *testing.T, a cachedApp) {
			a.watches.Hold()
			a.neighbour("shop", "shop", configMap("a", "other"), docs[1]).sync(prune)
			a.desire(docs[0], configMap("b", "2"))
			a.syncNow(prune)
			assert.Equal(t, "1", a.field(configMapKey("a"), "data", "value"))
		})
	})
	t.Run("a hard refresh passes over the cache", func(t *testing.T) {
		inCachedApp(t, docs, func(t *testing.T, a cachedApp) {
			a.watches.Hold()
			a.set(configMapKey("a"), "by hand", "data", "value")
			require.Equal(t, sync.Synced, a.status().Sync)
			a.sc.HardRefresh()
			assert.Equal(t, sync.OutOfSync, a.status().Sync)
		})
	})
}

func TestAGateWaitsOnTheCacheAndOpensOnTheServer(t *testing.T) {
	web := deploymentKey("web")
	inCachedApp(t, []string{deployment("web", 1), configMap("late", "1", wave(1))}, func(t *testing.T, a cachedApp) {
		a.cluster.Hold(web)
		state := a.desire(deployment("web", 2), configMap("late", "2", wave(1))).run(prune)
		a.waiting(state, sync.WaitForHealth, web)
		synctest.Wait()
		a.sent()
		state = a.advance(state)
		a.waiting(state, sync.WaitForHealth, web)
		assert.NotContains(t, a.sent(), "list apps/Deployment shop")

		a.cluster.Release(web)
		synctest.Wait()
		a.watches.Hold()
		a.cluster.Hold(web)
		a.set(web, int64(3), "spec", "replicas")
		require.Equal(t, health.Healthy, a.status().Health, "the cache is behind")
		a.waiting(a.advance(state), sync.WaitForHealth, web)
	})
}

func TestAnAutomatedInstallMeetsAnObjectThatHasComeSinceTheComparison(t *testing.T) {
	for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true"} {
		a := newApp(t, configMap("a", "ours"), configMap("b", "ours")).options(option, "FailOnSharedResource=true")
		a.throughCache(flaky.Config{})
		sc := a.context()
		_, err := sc.Compare(t.Context())
		require.NoError(t, err)
		a.neighbour("rival", "shop", configMap("a", "theirs")).sync(prune)
		_, err = sc.Sync(t.Context(), sync.Request{Automated: true})
		require.ErrorIs(t, err, sync.ErrNotOwned, option)
		assert.Equal(t, "theirs", a.field(configMapKey("a"), "data", "value"), option)
	}
}

func TestAnAutomatedInstallWaitsForAnOperationThatHasBegunSinceTheComparison(t *testing.T) {
	a := newApp(t, deployment("web", 1))
	a.cluster.Hold(deploymentKey("web"))
	a.cfg.Holder = "rival"
	rival := a.context()
	a.cfg.Holder = "late"
	a.throughCache(flaky.Config{})
	sc := a.context()
	_, err := sc.Compare(t.Context())
	require.NoError(t, err)
	first, err := rival.Start(t.Context(), sync.Request{Wait: true})
	require.NoError(t, err)
	_, err = rival.Step(t.Context(), first)
	require.NoError(t, err)

	a.cluster.ResetRequests()
	state, err := sc.Start(t.Context(), sync.Request{Automated: true})
	require.NoError(t, err)
	result, err := sc.Step(t.Context(), state)
	require.NoError(t, err)
	result, err = sc.Step(t.Context(), result.State) // the first has paused to have its place in the queue stored
	require.NoError(t, err)
	require.Len(t, result.State.Waiting, 1)
	assert.Equal(t, sync.WaitForOperation, result.State.Waiting[0].For)
	assert.Empty(t, a.cluster.Writes())
}

// largeApp has the objects of docs/performance.md, ten in each file, and has been synced through a cache.
func largeApp(t testing.TB, files int) (*app, *sync.SyncContext) {
	dir := fstest.MapFS{}
	for f := range files {
		name := func(i int) string { return fmt.Sprintf("o%d-%d", f, i) }
		docs := []string{manifest("v1", "Secret", name(0), nil, "stringData: {key: "+name(0)+"}")}
		for i := range 5 {
			docs = append(docs, configMap(name(i), strings.Repeat(name(i), 1024)[:1024]))
		}
		for i := range 2 {
			docs = append(docs, deployment(name(i), 0), manifest("v1", "Service", name(i), nil, "spec: {clusterIP: None, ports: [{port: 80}]}"))
		}
		dir[name(0)+".yaml"] = &fstest.MapFile{Data: []byte(strings.Join(docs, "\n---\n"))}
	}
	a := newApp(t)
	a.cfg.Renderer, a.cfg.OnEvent = render.Dir(dir, render.DirOptions{}), nil
	a.throughCache(flaky.Config{})
	sc := a.context()
	require.Eventually(t, func() bool {
		_, err := sc.Sync(t.Context(), prune)
		return assert.NoError(t, err) && len(a.sent()) == 0
	}, 10*time.Minute, 10*time.Millisecond)
	return a, sc
}

func TestAnUnchangedObjectIsNotComparedAgain(t *testing.T) {
	const files = 5
	a, sc := largeApp(t, files)
	allocations := testing.AllocsPerRun(3, func() {
		_, err := sc.Sync(t.Context(), prune)
		require.NoError(t, err)
	})
	assert.Empty(t, a.sent())
	assert.Less(t, allocations/(10*files), 190.0, "allocations for each object, which are 240 if it is compared")
}

func BenchmarkUnchangedSyncWithCache(b *testing.B) {
	_, sc := largeApp(b, 100)
	b.ReportAllocs()
	for b.Loop() {
		_, err := sc.Sync(b.Context(), prune)
		require.NoError(b, err)
	}
}
