package autosync_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/windows"
)

func TestACommitIsSyncedAtThePollOrOnRefresh(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		w.commit(setting("one"), hook("PreSync"))
		w.start()
		assert.Equal(t, "one", w.value(settings))
		assert.Equal(t, sync.Synced, w.loop.Status().Comparison.Sync)
		assert.Len(t, w.renders(), 1, "comparing, starting and every step share a render")

		w.commit(setting("two"))
		assert.InDelta(t, 180, w.untilValue("two").Seconds(), 18.2)
		w.push(setting("three"))
		assert.Equal(t, "three", w.value(settings))
		assert.Equal(t, []string{"r1", "r2", "r3"}, w.revisions())
		assert.Len(t, w.eventsOf(autosync.EventFinished), 3)
		assert.Empty(t, w.eventsOf(autosync.EventError))

		w.loop.HardRefresh()
		w.pass(0)
		renders := w.renders()
		assert.True(t, renders[len(renders)-1].HardRefresh)
		assert.False(t, renders[len(renders)-2].HardRefresh)
	})
}

func TestTheFirstSyncMayCreateTheNamespaceOfTheHistory(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		w.cfg.Sync.App = sync.App{Name: "shop", Namespace: "new", Options: []string{"CreateNamespace=true"}}
		w.commit(setting("one"), hook("PreSync"))
		w.start()
		assert.Equal(t, []string{"r1"}, w.revisions())
		assert.Empty(t, w.eventsOf(autosync.EventError))
	})
}

func TestWithoutSelfHealOnlyNewDesiredStateIsSynced(t *testing.T) {
	for _, plain := range []bool{false, true} {
		t.Run(fmt.Sprint("no revisions: ", plain), func(t *testing.T) {
			inWorld(t, autosync.Policy{Prune: true}, func(t *testing.T, w *world) {
				w.plain = plain
				extra := configMapKey("extra")
				w.commit(setting("one"))
				w.start()
				w.push(setting("two"))
				assert.Equal(t, "two", w.value(settings))
				w.push(setting("two"), configMap("extra", "x"))
				assert.Equal(t, "x", w.value(extra))

				w.edit(settings, "by hand")
				require.NoError(t, w.cluster.Remove(extra))
				w.pass(4 * time.Minute)
				w.restart()
				w.pass(time.Minute)
				assert.Equal(t, "by hand", w.value(settings))
				assert.Nil(t, w.cluster.Object(extra))
				assert.Equal(t, autosync.ReasonSelfHealOff, w.reason())

				w.push(configMap("extra", "y"))
				assert.Nil(t, w.cluster.Object(settings))
			})
		})
	}
}

func TestARevisionThatChangedNothingIsNoExcuseToHeal(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		w.commit(setting("one"), hook("PreSync"))
		w.start()
		w.push(setting("one"), hook("PreSync"))
		w.stop()
		w.edit(settings, "by hand")
		w.start()
		w.pass(time.Minute)
		assert.Equal(t, "by hand", w.value(settings))
		assert.Equal(t, 1, w.hookRuns())
	})
}

func TestASyncByHandCountsAsSynced(t *testing.T) {
	inWorld(t, autosync.Policy{SelfHeal: true}, func(t *testing.T, w *world) {
		w.commit(setting("one"), hook("PreSync"))
		w.syncByHand(sync.Request{})
		w.edit(settings, "by hand")
		w.start()
		w.untilValue("one")
		assert.Equal(t, 1, w.hookRuns())

		w.commit(setting("two"))
		w.syncByHand(sync.Request{})
		w.pass(time.Minute)
		assert.Equal(t, "two", w.value(settings), "the loop's last render is older, and is not synced")
		assert.Len(t, w.attempts(), 1)
	})
}

func TestAFailingRendererDeletesNothingAndIsAskedAgainWithBackoff(t *testing.T) {
	inWorld(t, autosync.Policy{Prune: true, AllowEmpty: true, SelfHeal: true}, func(t *testing.T, w *world) {
		w.commit(setting("one"))
		w.start()
		w.change(func() { w.broken, w.requests = true, nil })
		w.loop.Refresh()
		for i := range 90 {
			w.pass(time.Second)
			w.edit(settings, fmt.Sprint(i))
		}
		var asked []time.Duration
		for _, req := range w.renders() {
			asked = append(asked, req.Time.Sub(noon))
		}
		assert.Equal(t, seconds(0, 5, 10, 20, 40, 80), asked)
		assert.Equal(t, sync.Unknown, w.loop.Status().Comparison.Sync)
		require.ErrorContains(t, w.loop.Status().Err, "the source does not answer")
		assert.Equal(t, "89", w.value(settings))

		w.change(func() { w.broken = false })
		w.untilValue("one")
		assert.NoError(t, w.loop.Status().Err)
	})
}

func TestEverythingIsPrunedOnlyWithAllowEmpty(t *testing.T) {
	inWorld(t, autosync.Policy{Prune: true}, func(t *testing.T, w *world) {
		w.commit(setting("one"))
		w.start()
		w.push("")
		assert.Equal(t, autosync.ReasonEmpty, w.reason())
		assert.Equal(t, "one", w.value(settings))
		w.cfg.Policy.AllowEmpty = true
		w.restart()
		w.pass(10 * time.Second) // for the empty file
		assert.Nil(t, w.cluster.Object(settings))
	})
}

func TestTheClockChangesDesiredStateAtItsBoundary(t *testing.T) {
	inWorld(t, autosync.Policy{Prune: true}, func(t *testing.T, w *world) {
		dusk, dawn := noon.Add(70*time.Second), noon.Add(100*time.Second)
		w.cfg.Sync.Renderer = render.Transform(w.repository, func(_ context.Context, req render.Request, result *render.Result) error {
			switch {
			case req.Time.Before(dusk):
				result.ValidUntil = dusk
			case req.Time.Before(dawn):
				result.ValidUntil, result.Manifests = dawn, result.Manifests[:1]
				return unstructured.SetNestedField(result.Manifests[0].Object.Object, "night", "data", "value")
			}
			return nil
		})
		w.commit(setting("day"), configMap("extra", "x"))
		w.start()
		assert.Equal(t, 70*time.Second, w.untilValue("night"))
		assert.Nil(t, w.cluster.Object(configMapKey("extra")))
		assert.Equal(t, 30*time.Second, w.untilValue("day"))
		assert.Equal(t, "x", w.value(configMapKey("extra")))
	})
}

func TestASyncWaitsForItsWindow(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		w.cfg.Sync.Windows = []windows.Window{{Kind: windows.Deny, Schedule: "0 12 * * *", Duration: "1m", Applications: []string{"*"}, ManualSync: true}}
		w.commit(setting("one"))
		w.start()
		assert.Equal(t, autosync.ReasonWindow, w.reason())
		assert.Equal(t, time.Minute, w.untilValue("one"))
	})
}

func TestDeletionsAreConfirmedOnTheRunningLoop(t *testing.T) {
	inWorld(t, autosync.Policy{Prune: true}, func(t *testing.T, w *world) {
		precious := configMapKey("precious")
		w.commit(setting("one"), configMap("precious", "x", "argocd.argoproj.io/sync-options: Prune=confirm"))
		w.start()
		earlier := w.loop.Status().Operation.ID
		w.push(setting("one"))
		w.pass(30 * time.Second)
		require.ErrorIs(t, w.loop.Confirm(earlier), sync.ErrInvalidInput)
		require.NotNil(t, w.cluster.Object(precious))

		require.NoError(t, w.loop.Confirm(w.loop.Status().Operation.ID))
		w.pass(0)
		assert.Nil(t, w.cluster.Object(precious))
	})
}

func TestARestartGoesOnWithTheOperationAndRepeatsNoHook(t *testing.T) {
	inWorld(t, autosync.Policy{SelfHeal: true}, func(t *testing.T, w *world) {
		w.cluster.Hold(migrate)
		w.commit(setting("one"), hook("PostSync"))
		w.start()
		operation := w.loop.Status().Operation.ID
		w.restart()
		assert.Equal(t, autosync.ReasonRunning, w.reason())
		w.cluster.Release(migrate)
		w.pass(time.Second)
		w.restart()
		w.pass(time.Minute)
		require.Len(t, w.history().Entries, 1)
		assert.Equal(t, operation, w.history().Entries[0].Operation)
		assert.Equal(t, 1, w.hookRuns())
	})
}

func TestTheFirstOperationIsStoredBeforeItsFirstHookRuns(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		var stored autosync.History
		w.once(func(r fake.Request) bool { return r.Key == migrate && r.Verb == fake.VerbCreate && !r.DryRun }, func() { stored = w.history() })
		w.commit(setting("one"), hook("PreSync"))
		w.start()
		w.untilValue("one")
		assert.Contains(t, string(stored.Loop), w.loop.Status().Operation.ID)
		assert.Len(t, w.cluster.Object(historyKey).GetOwnerReferences(), 1)
	})
}

func TestObjectsThatMatchAreTakenOverSoThatTheyCanBePruned(t *testing.T) {
	inWorld(t, autosync.Policy{Prune: true}, func(t *testing.T, w *world) {
		for _, name := range []string{"settings", "old"} {
			require.NoError(t, w.cluster.Add(&corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Data: map[string]string{"value": "one"},
			}))
		}
		w.commit(setting("one"), configMap("old", "one"))
		w.start()
		w.push(setting("one"))
		w.until(func() bool { return w.cluster.Object(configMapKey("old")) == nil })
	})
}

func TestStoppingInTheMiddleOfAStepStoresItsProgress(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		var last sync.State
		w.cfg.Sync.Checkpoint = func(_ context.Context, state sync.State) error { last = state; return nil }
		w.commit(deployment("shop"), setting("one"))
		ctx, cancel := context.WithCancel(t.Context())
		w.once(func(req fake.Request) bool { return req.Verb == fake.VerbCreate && req.Key == settings }, cancel)
		loop, err := autosync.NewLoop(w.cfg)
		require.NoError(t, err)
		require.NoError(t, loop.Run(ctx))
		assert.Equal(t, sync.Running, last.Phase)
		assert.Equal(t, 0, last.Cursor.Wave)

		w.start()
		require.Len(t, w.history().Entries, 1)
		assert.Equal(t, last.ID, w.history().Entries[0].Operation)
	})
}

func TestAStoredOperationThatCannotGoOnIsStartedAnew(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		w.cluster.Hold(web)
		w.commit(deployment("shop"), setting("one"))
		w.start()
		w.stop()
		w.set(historyKey, "someone", strings.Replace(w.document(), `"Awaiting"`, `"Dozing"`, 1), "data", "history.json")
		w.cluster.Release(web)
		w.start()
		w.untilValue("one")
		assert.ErrorIs(t, w.eventsOf(autosync.EventError)[0].Err, sync.ErrInvalidInput)
	})
}

func TestNothingIsSyncedWhileTheHistoryIsUnusable(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		w.commit(setting("one"))
		w.start()
		w.set(historyKey, "someone", "{", "data", "history.json")
		w.push(setting("two"))
		w.pass(time.Minute)
		assert.Equal(t, "one", w.value(settings))
		assert.Equal(t, sync.OutOfSync, w.loop.Status().Comparison.Sync)
		require.ErrorIs(t, w.loop.Status().Err, autosync.ErrUnusableHistory)
		assert.Len(t, w.eventsOf(autosync.EventError), 5, "at 0, 5, 10, 20 and 40 seconds")

		require.NoError(t, w.cluster.Remove(historyKey))
		w.untilValue("two")
	})
}

func TestAClusterWithoutWatchesIsPolled(t *testing.T) {
	inWorld(t, autosync.Policy{SelfHeal: true}, func(t *testing.T, w *world) {
		w.cfg.Sync.Cluster, w.cfg.Interval = struct{ cluster.Cluster }{w.cluster}, 20*time.Second
		w.commit(setting("one"))
		w.start()
		w.edit(settings, "by hand")
		assert.InDelta(t, 25, w.untilValue("one").Seconds(), 2.2)
	})
}

func TestALoopRunsOnlyOnceAtATime(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		w.commit(setting("one"))
		w.start()
		assert.ErrorContains(t, w.loop.Run(t.Context()), "running already")
	})
}

func TestManyLoopsShareAClusterAndSpreadTheirPolls(t *testing.T) {
	inWorld(t, autosync.Policy{SelfHeal: true}, func(t *testing.T, w *world) {
		const apps = 200
		var sources []*repository
		for i := range apps {
			source := &repository{commits: []string{configMap(fmt.Sprint("of-", i), "one")}}
			sources = append(sources, source)
			w.cfg.Sync.App.Name, w.cfg.Sync.Renderer = fmt.Sprint("app-", i), source
			w.start()
		}
		w.pass(15 * time.Second)
		w.cluster.ResetRequests()
		w.pass(185 * time.Second)
		assert.Empty(t, w.cluster.Writes())
		assert.LessOrEqual(t, len(w.cluster.Requests()), 6*apps)
		moments := map[time.Time]bool{}
		for i, source := range sources {
			assert.Equal(t, "one", w.value(configMapKey(fmt.Sprint("of-", i))))
			require.Len(t, source.renders(), 2)
			moments[source.renders()[1].Time] = true
		}
		assert.Greater(t, len(moments), apps/4)
	})
}
