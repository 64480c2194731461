package autosync_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
)

var healing = autosync.Policy{SelfHeal: true}

func TestDriftIsHealedSelectivelyAfterFiveSeconds(t *testing.T) {
	for name, drift := range map[string]func(*world){
		"an edit":    func(w *world) { w.edit(settings, "by hand") },
		"a deletion": func(w *world) { require.NoError(w.t, w.cluster.Remove(settings)) },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, healing, func(t *testing.T, w *world) {
				w.commit(setting("one"), configMap("other", "x"), hook("PreSync"))
				w.start()
				w.pass(20 * time.Second)
				drift(w)
				assert.Equal(t, 5200*time.Millisecond, w.untilValue("one"))
				assert.Equal(t, []cluster.Key{settings}, w.loop.Status().Operation.Request.Resources)
				assert.Equal(t, 1, w.hookRuns())
				assert.Equal(t, []string{"r1"}, w.revisions())
			})
		})
	}
}

func TestADeletedNamespaceIsHealed(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		w.cfg.Sync.App.Options = []string{"CreateNamespace=true"}
		w.commit(setting("one"))
		w.start()
		require.NoError(t, w.cluster.Remove(cluster.Key{Kind: "Namespace", Name: "shop"}))
		assert.Less(t, w.untilValue("one"), 7*time.Second)
		assert.NotNil(t, w.cluster.Object(historyKey))
		assert.Empty(t, w.eventsOf(autosync.EventError))
	})
}

func TestHealingBacksOffUntilANewRevisionOrLastingCalm(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		fight := func(desired string, rounds int) (pauses []time.Duration) {
			for range rounds {
				w.pass(2 * time.Second)
				w.edit(settings, "by hand")
				pauses = append(pauses, w.untilValue(desired).Truncate(time.Second))
			}
			return pauses
		}
		w.commit(setting("one"))
		w.start()
		assert.Equal(t, seconds(5, 10, 20, 40, 80, 160, 300, 300), fight("one", 8))

		w.edit(settings, "by hand")
		w.push(setting("two"))
		assert.Equal(t, "two", w.value(settings), "a new revision does not wait for the back-off")
		assert.Equal(t, seconds(5, 10), fight("two", 2))

		w.pass(9 * time.Minute)
		w.restart()
		assert.Equal(t, seconds(20), fight("two", 1), "neither a short calm nor a restart resets it")
		w.pass(10 * time.Minute)
		assert.Equal(t, seconds(5), fight("two", 1))
	})
}

func TestAFightNamesTheOtherManagerAndNoSecretValue(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
		key := cluster.Key{Kind: "Secret", Namespace: "shop", Name: "ca"}
		w.commit("apiVersion: v1\nkind: Secret\nmetadata: {name: ca}\ndata: {value: " + encode("placeholder") + "}")
		w.start()
		for range 3 {
			assert.Empty(t, w.eventsOf(autosync.EventFight))
			w.set(key, "ca-injector", encode("injected"), "data", "value")
			w.until(func() bool { return w.value(key) == encode("placeholder") })
		}
		events := w.eventsOf(autosync.EventFight)
		require.Len(t, events, 1)
		fight := *events[0].Fight
		assert.Equal(t, "/data/value of Secret shop/ca has been taken back from ca-injector 3 times: "+
			"if ca-injector is meant to change this, add the ignore rule and set RespectIgnoreDifferences=true", events[0].Message)
		assert.Equal(t, diff.RemedyIgnore, fight.Advice.Remedy)
		assert.Equal(t, []autosync.Fight{fight}, w.loop.Status().Decision.Fights)

		everything, err := json.Marshal([]any{w.events, w.loop.Status(), w.history()})
		require.NoError(t, err)
		for _, value := range []string{"placeholder", "injected", encode("placeholder"), encode("injected")} {
			assert.NotContains(t, string(everything), value)
		}

		w.cfg.Sync.App.IgnoreDifferences = []diff.IgnoreRule{*fight.Advice.Rule}
		w.restart()
		w.set(key, "ca-injector", encode("injected"), "data", "value")
		w.pass(14 * time.Minute)
		assert.Equal(t, encode("injected"), w.value(key), "the remedy ends the fight")
		assert.Empty(t, w.loop.Status().Decision.Fights)
	})
}

func TestAFailedHealIsRetriedWithoutLimit(t *testing.T) {
	inWorld(t, autosync.Policy{SelfHeal: true, Retry: autosync.Retry{Limit: new(0)}}, func(t *testing.T, w *world) {
		w.commit(setting("one"), hook("PreSync"))
		w.start()
		permit := w.forbid(settings)
		w.edit(settings, "by hand")
		w.pass(time.Minute)
		assert.Equal(t, seconds(0, 6, 11, 21, 41), w.attempts())
		assert.Empty(t, w.eventsOf(autosync.EventFight), "nothing was taken back")
		permit()
		w.untilValue("one")
		assert.Equal(t, 1, w.hookRuns())
	})
}

func TestDriftOfManyObjectsIsHealedInOneRoundOfSmallOperations(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		var manifests []string
		var keys []cluster.Key
		for i := range 210 {
			keys = append(keys, configMapKey(fmt.Sprint("part-", i)))
			manifests = append(manifests, configMap(keys[i].Name, "one"))
		}
		w.commit(manifests...)
		w.start()
		for _, key := range keys {
			w.edit(key, "by hand")
		}
		w.pass(6 * time.Second)
		assert.False(t, slices.ContainsFunc(keys, func(key cluster.Key) bool { return w.value(key) != "one" }))
		assert.Equal(t, seconds(0, 6, 6), w.attempts())
		assert.Less(t, len(w.eventsOf(autosync.EventCompared)), 12)
	})
}

func TestStatusChurnCostsNoRenderAndFewComparisons(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		w.commit(deployment("shop"))
		w.start()
		w.pass(15 * time.Second)
		before := len(w.eventsOf(autosync.EventCompared))
		for i := range 300 {
			w.set(web, "controller", int64(i), "status", "collisionCount")
			w.pass(200 * time.Millisecond)
		}
		assert.Len(t, w.renders(), 1)
		assert.LessOrEqual(t, len(w.eventsOf(autosync.EventCompared))-before, 8)

		w.cluster.Fail(web, "no progress")
		seen := w.until(func() bool { return w.loop.Status().Comparison.Health == health.Degraded })
		assert.LessOrEqual(t, seen, 10*time.Second)
	})
}
