package autosync_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/dependson"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/windows"
)

var early, beside, theirs = configMapKey("early"), configMapKey("beside"), configMapKey("theirs")

func inWave(n int) string { return fmt.Sprintf(`argocd.argoproj.io/sync-wave: "%d"`, n) }

func needing(key cluster.Key) string {
	return fmt.Sprintf("%s: %q", dependson.Annotation, dependson.Format(key))
}

// stuckRollout starts a sync that waits for the Deployment, with an object before it, one beside it and one after it.
func (w *world) stuckRollout(more ...string) (id string) {
	w.cluster.Hold(web)
	w.commit(append(more, hook("PreSync"), configMap("early", "one", inWave(-2)), deployment("shop"), configMap("beside", "one", inWave(-1)), setting("one"))...)
	w.start()
	w.pass(time.Second)
	require.True(w.t, w.loop.Status().Operation.Active())
	return w.loop.Status().Operation.ID
}

func (w *world) remove(keys ...cluster.Key) {
	for _, key := range keys {
		require.NoError(w.t, w.cluster.Remove(key))
	}
}

func (w *world) finishRollout(id string) {
	w.t.Helper()
	w.cluster.Release(web)
	w.untilReason(autosync.ReasonSynced)
	require.Len(w.t, w.history().Entries, 1)
	assert.Equal(w.t, id, w.history().Entries[0].Operation)
	assert.Equal(w.t, 1, w.hookRuns())
}

func TestAWaitingOperationHealsWhatItHasWritten(t *testing.T) {
	held := configMapKey("held")
	for name, branches := range map[string][]string{"at a gate": nil, "in a branch": {configMap("held", "one", inWave(-1), needing(web))}} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, healing, func(t *testing.T, w *world) {
				id := w.stuckRollout(branches...)
				counts := w.loop.Status().Operation.Counts
				w.remove(early, beside, web)
				took := w.until(func() bool { return w.value(early) == "one" })
				assert.True(t, took >= 5*time.Second && took <= 16*time.Second, took)
				assert.Equal(t, "one", w.value(beside))
				assert.NotNil(t, w.cluster.Object(web))
				w.pass(time.Minute)
				assert.Nil(t, w.cluster.Object(settings))
				assert.Nil(t, w.cluster.Object(held))
				assert.Equal(t, counts, w.loop.Status().Operation.Counts, "a heal is no progress")
				w.finishRollout(id)
				assert.Empty(t, w.eventsOf(autosync.EventError))
			})
		})
	}
}

func TestWithoutSelfHealAWaitingOperationHealsNothing(t *testing.T) {
	inWorld(t, autosync.Policy{Retry: autosync.Retry{Limit: new(0)}}, func(t *testing.T, w *world) {
		w.stuckRollout()
		w.remove(early)
		w.pass(time.Minute)
		assert.Nil(t, w.cluster.Object(early))
		w.remove(beside)
		w.pass(time.Second)
		assert.ErrorIs(t, w.loop.Status().Operation.Err(), sync.ErrVanished)
	})
}

func TestAWaitingOperationHealsFromItsOwnRevision(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		w.cluster.Hold(smoke)
		w.commit(setting("one"), smokeTest)
		w.start()
		w.push(setting("two"))
		w.restart()
		w.edit(settings, "by hand")
		w.pass(20 * time.Second)
		assert.Equal(t, "one", w.value(settings))

		w.push("[unclosed")
		w.remove(settings)
		assert.Less(t, w.untilValue("one"), 30*time.Second)
	})
}

func TestHealingInAnOperationBacksOffAndFindsFights(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		w.stuckRollout()
		for _, pause := range seconds(5, 10, 20, 40) {
			w.edit(early, "by hand")
			took := w.until(func() bool { return w.value(early) == "one" })
			assert.True(t, took >= pause && took <= pause+11*time.Second, "%s, with a pause of %s", took, pause)
		}
		require.Len(t, w.loop.Status().Decision.Fights, 1)
		assert.Equal(t, 4, w.loop.Status().Decision.Fights[0].Count)
		w.push(configMap("early", "two"))
		assert.Equal(t, "two", w.value(early), "an operation that only heals is stuck")
	})
}

func TestAHealThatFailsDoesNotFailItsOperation(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		id := w.stuckRollout()
		permit := w.forbid(early)
		w.edit(early, "by hand")
		w.pass(3 * time.Minute)
		assert.Contains(t, w.says(), "no role allows it")
		assert.Empty(t, w.eventsOf(autosync.EventFight))
		permit()
		w.until(func() bool { return w.value(early) == "one" })
		w.finishRollout(id)
	})
}

func TestHealingInAnOperationWaitsForAWindow(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		w.cfg.Sync.Windows = []windows.Window{{Kind: windows.Deny, Schedule: "1 12 * * *", Duration: "2m", Applications: []string{"*"}}}
		w.stuckRollout()
		w.pass(time.Minute)
		w.remove(early)
		assert.Equal(t, 119*time.Second, w.until(func() bool { return w.value(early) == "one" }))
	})
}

func TestAJobThatRemovedItselfIsNotRunAgainByAWaitingOperation(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		job := strings.NewReplacer("argocd.argoproj.io/hook: PostSync", inWave(-2), "spec: {template", "spec: {ttlSecondsAfterFinished: 600, template")
		w.stuckRollout(job.Replace(smokeTest))
		w.remove(smoke)
		w.pass(time.Minute)
		assert.Nil(t, w.cluster.Object(smoke))
	})
}

func TestASupersededOperationHealsNothing(t *testing.T) {
	w := newWorld(t)
	w.cluster.Hold(web)
	w.commit(configMap("early", "one", inWave(-2)), deployment("shop"), setting("one"))
	sc := w.syncContext()
	state, err := sc.Start(t.Context(), sync.Request{})
	require.NoError(t, err)
	result, err := sc.Step(t.Context(), state)
	require.NoError(t, err)
	result.State.Healing.Objects = []cluster.Key{settings}
	result, err = sc.Step(t.Context(), result.State)
	require.NoError(t, err)
	assert.Nil(t, w.cluster.Object(settings), "a later wave is not written on request")

	w.commit(configMap("early", "two"))
	w.syncByHand(sync.Request{})
	result.State.Healing.Objects = []cluster.Key{early}
	result, _ = sc.Resume(t.Context(), result.State)
	require.ErrorIs(t, result.State.Err(), sync.ErrSuperseded)
	assert.Equal(t, "two", w.value(early))
}

func TestAHealThatWaitsDoesNotHoldUpTheNext(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		w.addTheirs()
		w.commit(setting("one"), configMap("held", "one", needing(theirs)))
		w.start()
		w.remove(theirs, configMapKey("held"))
		w.pass(20 * time.Second)
		require.True(t, w.loop.Status().Operation.Active())
		w.remove(settings)
		assert.Less(t, w.untilValue("one"), 30*time.Second)
	})
}

func TestHealingInAnOperationEndsTheSameWhereverTheLoopDies(t *testing.T) {
	t.Parallel()
	atEveryRequest(t, healing, func(t *testing.T, w *world, finish func(func(), func() bool)) {
		w.cfg.Sync.PollInterval = time.Minute
		id := w.stuckRollout()
		finish(func() { w.edit(early, "by hand"); w.remove(beside) }, func() bool { return w.value(early) == "one" && w.value(beside) == "one" })
		assert.Nil(t, w.cluster.Object(settings))
		w.finishRollout(id)
	})
}

func TestAFightIsCountedAcrossCommits(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		commits := 0
		commit := func() { commits++; w.push(setting("one"), configMap("other", fmt.Sprint(commits))) }
		w.commit(setting("one"))
		w.start()
		for range 2 {
			w.edit(settings, "by hand")
			w.untilValue("one")
			commit()
		}
		w.edit(settings, "by hand")
		commit() // which takes it back before self-heal does
		require.Len(t, w.eventsOf(autosync.EventFight), 1)
		for range 3 {
			w.pass(4 * time.Minute)
			commit()
		}
		assert.Empty(t, w.loop.Status().Decision.Fights, "commits do not keep a fight alive")
	})
}

func (w *world) addTheirs() {
	require.NoError(w.t, w.cluster.Add(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: theirs.Namespace, Name: theirs.Name}}))
}

// syncBase syncs the application that the world's may depend on.
func (w *world) syncBase() {
	cfg := w.cfg.Sync
	cfg.App, cfg.Renderer = sync.App{Name: "base", Namespace: "shop"}, render.Bytes("base.yaml", []byte(deployment("base")))
	sc, err := sync.NewSyncContext(cfg)
	require.NoError(w.t, err)
	_, err = sc.Sync(w.t.Context(), sync.Request{})
	require.NoError(w.t, err)
}

func TestAWaitForAnOutsideObjectSurvivesARestartAndWakesByWatch(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		w.cfg.Sync.PollInterval = time.Hour
		w.commit(configMap("settings", "one", needing(theirs)), hook("PreSync"))
		w.start()
		w.pass(time.Minute)
		w.restart()
		w.pass(13 * time.Second)
		w.addTheirs()
		assert.LessOrEqual(t, w.untilValue("one"), 200*time.Millisecond)
		assert.Equal(t, 1, w.hookRuns())
	})
}

func TestNewDesiredStateReplacesAWaitForADependency(t *testing.T) {
	for _, plain := range []bool{false, true} {
		t.Run(fmt.Sprint("no revisions: ", plain), func(t *testing.T) {
			inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
				w.plain = plain
				w.cluster.Hold(web)
				dependent := configMap("settings", "one", inWave(-1), needing(web))
				w.commit(deployment("broken"), dependent)
				w.start()
				w.pass(time.Minute)
				w.push(deployment("mended"), dependent)
				assert.Len(t, w.attempts(), 2)

				w.pass(time.Minute)
				w.push(deployment("mended"), configMap("settings", "one", inWave(-1)))
				assert.Less(t, w.untilValue("one"), 4*time.Minute)
			})
		})
	}
}

func TestAWaitForAnApplicationTakesTheLatestRevisionAndWakesByWatch(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		w.cfg.Sync.PollInterval, w.cfg.Sync.App.DependsOn = time.Hour, []sync.AppRef{{Name: "base"}}
		w.commit(setting("one"))
		w.start()
		w.push(setting("two"))
		assert.Equal(t, "r2", w.loop.Status().Operation.Revision, "it has nothing to lose, so it is replaced at once")
		w.restart()
		w.cluster.Hold(web)
		w.syncBase()
		w.pass(15 * time.Second)
		assert.Contains(t, w.loop.Status().Operation.Message, "is not ready")
		w.cluster.ResetRequests()
		w.pass(15 * time.Second)
		assert.Empty(t, w.cluster.Writes())

		w.cluster.Release(web)
		assert.LessOrEqual(t, w.untilValue("two"), 200*time.Millisecond)
		assert.Equal(t, []string{"r2"}, w.revisions())
		assert.Zero(t, w.history().LastFailure)
	})
}

func TestAnApplicationThatIsLateUsesUpNoRetries(t *testing.T) {
	policy := autosync.Policy{Timeout: metav1.Duration{Duration: 10 * time.Second}, Retry: autosync.Retry{Limit: new(0)}}
	inWorld(t, policy, func(t *testing.T, w *world) {
		w.cfg.Sync.App.DependsOn = []sync.AppRef{{Name: "base"}}
		w.commit(setting("one"))
		w.start()
		w.pass(35 * time.Second)
		assert.Len(t, w.attempts(), 4)
		w.syncBase()
		assert.Less(t, w.untilValue("one"), time.Second)
	})
}
