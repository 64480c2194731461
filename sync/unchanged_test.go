package sync_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

func TestARepeatedComparisonCostsLittle(t *testing.T) {
	const files = 2
	_, sc := largeApp(t, files)
	allocations := testing.AllocsPerRun(3, func() {
		status, err := sc.Compare(t.Context())
		require.NoError(t, err)
		require.Len(t, status.Objects, 10*files)
	})
	assert.Less(t, allocations/(10*files), 50.0, "allocations for each object, of which recalling its decision takes more")
}

func TestARepeatedComparisonMissesNoChange(t *testing.T) {
	docs := []string{configMap("a", "1"), deployment("web", 1), widgetCRD("Namespaced"), widget("w", "{size: 1}")}
	for name, change := range map[string]func(cachedApp){
		"an edit":                    func(a cachedApp) { a.set(configMapKey("a"), "by hand", "data", "value") },
		"a deletion":                 func(a cachedApp) { require.NoError(a.t, a.cluster.Remove(configMapKey("a"))) },
		"a status":                   func(a cachedApp) { a.set(deploymentKey("web"), int64(0), "status", "availableReplicas") },
		"a manifest":                 func(a cachedApp) { a.desire(append([]string{configMap("a", "2")}, docs[1:]...)...) },
		"a manifest that has moved":  func(a cachedApp) { a.desire(append([]string{"# moved\n" + docs[0]}, docs[1:]...)...) },
		"a manifest that has gone":   func(a cachedApp) { a.desire(docs[1:]...) },
		"an object of another kind":  func(a cachedApp) { a.neighbour("shop", "shop", append(docs, job("j", "image"))...).sync(prune) },
		"an object of the same kind": func(a cachedApp) { a.neighbour("shop", "shop", append(docs, configMap("b", "1"))...).sync(prune) },
		"a lost inventory":           func(a cachedApp) { require.NoError(a.t, a.cluster.Remove(a.sc.Inventory())) },
	} {
		t.Run(name, func(t *testing.T) {
			inCachedApp(t, docs, func(t *testing.T, a cachedApp) {
				a.clock.Step(time.Minute) // the Widget settles
				before := a.status()
				a.status().Objects[0].Sync = "the caller's to change"
				require.Equal(t, before, a.status())
				change(a)
				synctest.Wait()
				a.cfg.Cluster = a.cluster
				got, want := a.status(), a.compare()
				assert.Equal(t, want, got)
				assert.NotEqual(t, before, got)
			})
		})
	}
}

func TestARepeatedComparisonSeesWhatACRDChanges(t *testing.T) {
	inCachedApp(t, []string{configMap("a", "1")}, func(t *testing.T, a cachedApp) {
		a.add(widgetCRD("Namespaced"))
		a.desire(widget("w", "{size: 1}")).sync(prune)
		a.clock.Step(time.Minute)
		for range 3 {
			synctest.Wait()
			require.Equal(t, sync.Synced, a.status().Sync)
		}
		_, err := a.cfg.Cluster.Patch(t.Context(), cluster.PatchRequest{
			GVK: widgetCRDKey.GroupKind().WithVersion("v1"), Name: widgetCRDKey.Name, Type: types.JSONPatchType,
			Patch: []byte(`[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/size"}]`),
		})
		require.NoError(t, err)
		before := a.status()
		a.cfg.Cluster = a.cluster
		assert.Equal(t, a.compare(), before)
		assert.True(t, before.Sync != sync.Synced || len(before.Warnings) > 0, "the field is gone")
	})
}

func TestARepeatedComparisonFollowsTheTime(t *testing.T) {
	t.Run("an object settles", func(t *testing.T) {
		inCachedApp(t, []string{widgetCRD("Namespaced"), widget("w", "{size: 1}")}, func(t *testing.T, a cachedApp) {
			a.cfg.SettleTime = time.Hour
			a.sc = a.context()
			require.False(t, a.status().Ready())
			a.clock.Step(2 * time.Hour)
			assert.True(t, a.status().Ready())
		})
	})
	t.Run("an assessor changes its mind", func(t *testing.T) {
		inCachedApp(t, []string{configMap("a", "1")}, func(t *testing.T, a cachedApp) {
			verdict := health.Healthy
			a.cfg.Health = a.cfg.Health.With(configMapKey("a").GroupKind(), health.AssessorFunc(func(*unstructured.Unstructured) health.Result {
				return health.Result{Status: verdict}
			}))
			a.sc = a.context()
			require.Equal(t, health.Healthy, a.status().Health)
			verdict = health.Degraded
			assert.Equal(t, health.Degraded, a.status().Health)
		})
	})
}
