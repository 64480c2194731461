package autosync_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/windows"
)

var (
	rollingBack = autosync.Policy{RollbackOnFailure: true, Prune: true, SelfHeal: true, Retry: autosync.Retry{Limit: new(1)}}
	smoke       = cluster.Key{Group: "batch", Kind: "Job", Namespace: "shop", Name: "smoke"}
	smokeTest   = strings.ReplaceAll(hook("PostSync"), "migrate", "smoke")
)

// pushBad commits a revision whose PostSync hook fails.
func (w *world) pushBad(manifests ...string) {
	w.cluster.Fail(smoke, "the shop is down")
	w.push(append(manifests, smokeTest)...)
}

func (w *world) says() string { return w.loop.Status().Decision.Message }

// dieAt makes every request fail from the nth on, until the returned function is called.
func (w *world) dieAt(n int, afterIt bool) (dead *atomic.Bool, revive func()) {
	var requests atomic.Int64
	dead = &atomic.Bool{}
	before := w.cluster.Intercept(func(fake.Request) error {
		reached := requests.Add(1) > int64(n)
		if wasDead := dead.Swap(reached); wasDead || reached && !afterIt {
			return errors.New("the process is dead")
		}
		return nil
	})
	after := w.cluster.InterceptReply(func(fake.Request) error {
		if dead.Load() {
			return errors.New("the reply is lost")
		}
		return nil
	})
	return dead, func() { before(); after() }
}

// atEveryRequest runs a scene once for each request, and for each way to die there. The scene calls finish with its goal.
func atEveryRequest(t *testing.T, policy autosync.Policy, scene func(t *testing.T, w *world, finish func(act func(), goal func() bool))) {
	stride := testkit.CrashStride()
	for n, died := 0, true; died && !t.Failed(); n += stride {
		for _, afterIt := range []bool{false, true} {
			inWorld(t, policy, func(t *testing.T, w *world) {
				w.cfg.Sync.Concurrency = 1
				scene(t, w, func(act func(), goal func() bool) {
					dead, revive := w.dieAt(n, afterIt)
					act()
					w.until(func() bool { return dead.Load() || goal() })
					died = dead.Load()
					w.stop()
					revive()
					w.start()
					w.until(goal)
				})
				if t.Failed() || !died && afterIt {
					t.Logf("at request %d, after it: %t", n, afterIt)
				}
			})
		}
	}
}

func TestTheLastRetryIsFollowedByOneRollbackToTheLatestHealthyRevision(t *testing.T) {
	inWorld(t, rollingBack, func(t *testing.T, w *world) {
		w.commit(setting("one"))
		w.start()
		lastWave := strings.Replace(deployment("shop"), `"-1"`, `"0"`, 1)
		w.cluster.Hold(web)
		w.push(setting("two"), lastWave) // it succeeds, and never becomes healthy
		w.pushBad(setting("three"))
		assert.Equal(t, "three", w.value(settings))
		assert.Equal(t, 5*time.Second, w.untilValue("one"))

		w.pass(time.Minute)
		w.restart()
		w.pass(5 * time.Minute)
		history := w.history()
		assert.Equal(t, []string{"r1", "r2", "r1"}, w.revisions())
		assert.Equal(t, []bool{true, false, true}, []bool{history.Entries[0].Healthy, history.Entries[1].Healthy, history.Entries[2].Healthy})
		assert.Equal(t, int64(1), history.Entries[2].RollbackTo)
		assert.Equal(t, "r3", history.Hold.Revision)
		assert.Equal(t, "r3", history.LastFailure.Revision)
		assert.Equal(t, sync.ErrDegraded, history.LastFailure.Code)
		assert.Contains(t, history.LastFailure.Message, "the shop is down")
		assert.Regexp(t, "revision r3 failed .*the shop is down.*rolled back to entry 1", w.says())
		assert.Len(t, w.attempts(), 4)

		w.push(setting("four"))
		assert.Equal(t, "four", w.value(settings))
		assert.Zero(t, w.history().Hold)
		assert.Empty(t, w.eventsOf(autosync.EventError))
	})
}

func TestHealthIsRecordedWhenItComesAfterTheSync(t *testing.T) {
	for name, meanwhile := range map[string]func(*world){
		"by the watch":                        func(w *world) { w.cluster.Release(web) },
		"after a commit that changes nothing": func(w *world) { w.push(deployment("shop")); w.cluster.Release(web) },
		"while no loop ran":                   func(w *world) { w.stop(); w.cluster.Release(web); w.commit(deployment("next")); w.start() },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, rollingBack, func(t *testing.T, w *world) {
				w.cluster.Hold(web)
				w.commit(deployment("shop"))
				w.start()
				w.pass(time.Minute)
				require.False(t, w.history().Entries[0].Healthy)
				meanwhile(w)
				w.pass(11 * time.Second)
				assert.True(t, w.history().Entries[0].Healthy)
			})
		})
	}
}

func TestWhenThereIsNoRollbackTheLoopSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		before, fail func(*world)
		why          string
	}{
		"a timeout alone": {why: "only timed out", fail: func(w *world) {
			w.cluster.Hold(smoke)
			w.push(setting("two"), smokeTest)
		}},
		"a PreSync hook": {why: "batch/Job shop/migrate of revision r2 has run", fail: func(w *world) { w.pushBad(setting("two"), hook("PreSync")) }},
		"a PreSync hook of an earlier attempt": {why: "may have migrated data", fail: func(w *world) {
			w.pushBad(setting("two"), hook("PreSync"))
			w.stop()
			w.cluster.Fail(migrate, "the column exists")
			w.start()
		}},
		"a PreSync hook of a revision in between": {why: "of revision r2 has run", fail: func(w *world) {
			w.pushBad(setting("two"), hook("PreSync"))
			w.pushBad(setting("three"))
		}},
		"a failure that changed nothing": {why: "would change nothing", fail: func(w *world) {
			w.cluster.Fail(migrate, "no database")
			w.push(setting("two"), hook("PreSync"))
		}},
		"a refusal": {why: "no failed operation", fail: func(w *world) { w.push(configMap("Not_A_Name", "two")) }},
		"no healthy entry": {why: "seen healthy", fail: func(w *world) { w.pushBad(setting("two")) },
			before: func(w *world) { w.cluster.Hold(web); w.commit(deployment("shop")) }},
		"no revisions": {why: "has no revisions", before: func(w *world) { w.plain = true }, fail: func(w *world) { w.pushBad(setting("two")) }},
	} {
		t.Run(name, func(t *testing.T) {
			policy := rollingBack
			policy.SelfHeal, policy.Timeout = false, metav1.Duration{Duration: 10 * time.Second}
			inWorld(t, policy, func(t *testing.T, w *world) {
				if w.commit(setting("one")); c.before != nil {
					c.before(w)
				}
				w.start()
				c.fail(w)
				w.untilReason(autosync.ReasonGaveUp)
				w.pass(time.Minute)
				assert.Contains(t, w.says(), "not rolled back, because")
				assert.Contains(t, w.says(), c.why)
				assert.Zero(t, w.history().Hold)
				assert.Len(t, w.history().Entries, 1)
			})
		})
	}
}

func TestSelfHealGoesOnRetryingWhereThereIsNoRollback(t *testing.T) {
	inWorld(t, rollingBack, func(t *testing.T, w *world) {
		w.commit(setting("one"))
		w.start()
		w.cluster.Fail(migrate, "no database")
		w.push(setting("two"), hook("PreSync"))
		w.pass(time.Minute)
		assert.Greater(t, len(w.attempts()), 4)
		w.cluster.Release(migrate)
		w.untilValue("two")
	})
}

func TestARollbackThatFailsIsNotRepeated(t *testing.T) {
	inWorld(t, rollingBack, func(t *testing.T, w *world) {
		w.commit(setting("one"), smokeTest)
		w.start()
		w.pushBad(setting("two"))
		w.untilReason(autosync.ReasonRolledBack)
		w.restart()
		w.pass(10 * time.Minute)
		assert.Len(t, w.eventsOf(autosync.EventFinished), 4)
		assert.Contains(t, w.says(), "the rollback to entry 1 has failed")
		assert.Equal(t, int64(1), w.history().LastFailure.RollbackTo)
		assert.False(t, w.history().Hold.Running)
	})
}

func TestARollbackThatWaitsIsHealedAndYieldsOnlyToANewRevision(t *testing.T) {
	inWorld(t, rollingBack, func(t *testing.T, w *world) {
		w.commit(setting("one"), hook("PostSync"))
		w.start()
		w.cluster.Hold(migrate)
		w.pushBad(setting("two"))
		w.untilValue("one")
		id := w.loop.Status().Operation.ID
		w.edit(settings, "by hand")
		w.pass(11 * time.Minute)
		assert.Equal(t, "one", w.value(settings))
		assert.Equal(t, id, w.loop.Status().Operation.ID)
		w.push(setting("three"))
		assert.Equal(t, "three", w.value(settings))
	})
}

func TestARollbackWaitsForItsSourceAndForAWindowAndRestoresParameters(t *testing.T) {
	inWorld(t, rollingBack, func(t *testing.T, w *world) {
		var reachable atomic.Bool
		w.cfg.RendererFor = func(context.Context, autosync.Source) (render.Renderer, error) {
			if !reachable.Load() {
				return nil, render.ErrUnreachable
			}
			return w.repository, nil
		}
		w.cfg.Sync.Windows = []windows.Window{{Kind: windows.Deny, Schedule: "1 12 * * *", Duration: "2m", Applications: []string{"*"}, ManualSync: true}}
		w.commit(setting("one"))
		w.start()
		w.cfg.Source.Parameters = []byte(`{"path": "new"}`)
		w.restart()
		w.pushBad(setting("two"))
		w.pass(70 * time.Second)
		assert.Len(t, w.eventsOf(autosync.EventError), 2, "one try every 30 seconds")
		reachable.Store(true)
		assert.Equal(t, 110*time.Second, w.untilValue("one"))
		assert.Empty(t, w.history().Entries[1].Source.Parameters)
	})
}

func TestATerminatedOrSupersededSyncIsNotRolledBack(t *testing.T) {
	for name, end := range map[string]func(*world, sync.State) sync.State{
		"terminated": func(w *world, state sync.State) sync.State { return w.syncContext().Terminate(state) },
		"superseded": func(w *world, state sync.State) sync.State {
			w.edit(settings, "by hand")
			w.syncByHand(sync.Request{Resources: []cluster.Key{settings}})
			w.clock.Step(time.Minute)
			return state
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.commit(setting("one"))
			w.syncByHand(sync.Request{Wait: true})
			w.commit(setting("two"), smokeTest)
			w.cluster.Hold(smoke)
			state, err := w.syncContext().Start(t.Context(), sync.Request{})
			require.NoError(t, err)
			result, err := w.syncContext().Step(t.Context(), state)
			require.NoError(t, err)
			result, _ = w.syncContext().Resume(t.Context(), end(w, result.State))
			require.Equal(t, sync.Failed, result.State.Phase)
			_, err = w.ledger().Record(t.Context(), autosync.RecordRequest{State: result.State})
			require.NoError(t, err)
			_, err = w.ledger().Rollback(t.Context(), autosync.RollbackRequest{Failed: state.ID})
			require.ErrorIs(t, err, autosync.ErrNoRollback)
			assert.Equal(t, name == "terminated", w.history().LastFailure.Code == sync.ErrTerminated)
		})
	}
}

func TestARollbackOnFailureNeedsARetryLimit(t *testing.T) {
	assert.ErrorIs(t, autosync.Policy{RollbackOnFailure: true, Retry: autosync.Retry{Limit: new(-1)}}.Validate(), sync.ErrInvalidInput)
}

func TestARollbackOnFailureEndsTheSameWhereverTheLoopDies(t *testing.T) {
	policy := rollingBack
	policy.Retry.Limit = new(0)
	for _, migrates := range []bool{false, true} {
		t.Run(fmt.Sprint("with a PreSync hook: ", migrates), func(t *testing.T) {
			t.Parallel()
			atEveryRequest(t, policy, func(t *testing.T, w *world, finish func(func(), func() bool)) {
				w.commit(setting("one"), hook("PostSync"))
				w.start()
				if migrates {
					finish(func() { w.pushBad(setting("two"), hook("PreSync")) }, func() bool { return strings.Contains(w.says(), "migrated") })
					assert.Equal(t, "two", w.value(settings))
					assert.Zero(t, w.history().Hold)
					return
				}
				var runs atomic.Int64
				w.cluster.InterceptReply(func(r fake.Request) error {
					if r.Verb == fake.VerbCreate && r.Key == migrate && !r.DryRun {
						runs.Add(1)
					}
					return nil
				})
				finish(func() { w.pushBad(setting("two")) }, func() bool { return w.reason() == autosync.ReasonRolledBack })
				assert.Equal(t, "one", w.value(settings))
				assert.Equal(t, []string{"r1", "r1"}, w.revisions())
				assert.Equal(t, int64(1), runs.Load(), "the rollback's hook")
				assert.Equal(t, "r2", w.history().Hold.Revision)
				assert.Empty(t, w.cluster.Object(migrate).GetFinalizers())
			})
		})
	}
}
