package autosync_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var (
	pruning      = autosync.Policy{Prune: true}
	inventoryKey = configMapKey("syncline-shop")
	guardedKey   = configMapKey("old")
	guarded      = configMap("old", "x", "argocd.argoproj.io/sync-options: Prune=confirm")
)

// pipeline is an operation of another process, which the test steps.
type pipeline struct {
	w     *world
	sc    *sync.SyncContext
	state sync.State
}

func (w *world) pipeline(req sync.Request) *pipeline {
	cfg := w.cfg.Sync
	cfg.Holder = "pipeline"
	sc, err := sync.NewSyncContext(cfg)
	require.NoError(w.t, err)
	state, err := sc.Start(w.t.Context(), req)
	require.NoError(w.t, err)
	return &pipeline{w, sc, state}
}

// step goes on until the operation waits or ends.
func (p *pipeline) step() *pipeline {
	for again := true; again; again = p.state.Active() && len(p.state.Waiting) == 0 {
		result, err := p.sc.Step(p.w.t.Context(), p.state)
		require.NoError(p.w.t, err)
		p.state = result.State
	}
	return p
}

func (p *pipeline) stepFor(d time.Duration) {
	for ; d > 0 && p.step().state.Active(); d -= time.Second {
		p.w.pass(time.Second)
	}
}

// finish records the operation a moment after its end, as another process would.
func (p *pipeline) finish() {
	p.stepFor(time.Minute)
	require.Equal(p.w.t, sync.Succeeded, p.state.Phase, p.state.Message)
	p.w.pass(2 * time.Second)
	_, err := p.w.ledger().Record(p.w.t.Context(), autosync.RecordRequest{State: p.state})
	require.NoError(p.w.t, err)
}

func (w *world) claim() sync.Claim {
	status, err := w.syncContext().Compare(w.t.Context())
	require.NoError(w.t, err)
	return status.Claim
}

func (w *world) untilReason(want autosync.Reason) time.Duration {
	w.t.Helper()
	return w.until(func() bool { return w.reason() == want })
}

// awaitingConfirmation has a loop whose sync of r2 waits before its PostSync hook.
func (w *world) awaitingConfirmation() {
	w.commit(setting("one"), guarded)
	w.start()
	w.push(setting("two"), hook("PostSync"))
	w.until(func() bool { return strings.Contains(w.loop.Status().Operation.Message, "confirm") })
}

func TestALoopWaitsForAnotherOperationAndDoesNotRepeatIt(t *testing.T) {
	inWorld(t, pruning, func(t *testing.T, w *world) {
		w.commit(setting("one"), hook("PreSync"))
		w.cluster.Hold(migrate)
		other := w.pipeline(sync.Request{}).step()
		w.start()
		other.stepFor(2 * time.Minute)
		assert.Equal(t, autosync.ReasonOtherOperation, w.reason())
		assert.Contains(t, w.loop.Status().Decision.Message, "of pipeline, which has held the application since 2030-03-04T12:00:00Z")
		assert.Len(t, w.eventsOf(autosync.EventDecided), 1, "a renewal is no news")
		assert.NotEmpty(t, w.cluster.Object(migrate).GetFinalizers())

		w.cluster.Release(migrate)
		other.finish()
		w.pass(time.Minute)
		assert.Equal(t, autosync.ReasonSynced, w.reason())
		assert.Empty(t, w.attempts())
		assert.Equal(t, 1, w.hookRuns())
	})
}

func TestAnOperationThatFindsAnotherInItsWayIsWithdrawn(t *testing.T) {
	for name, endsAtOnce := range map[string]bool{"which is still running": false, "which has ended": true} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, pruning, func(t *testing.T, w *world) {
				w.commit(setting("one"))
				var other *pipeline
				record := w.cfg.OnEvent
				w.cfg.OnEvent = func(event autosync.Event) {
					record(event)
					if decision := event.Status.Decision; decision.Request.Revision != "r2" || other != nil {
						return
					}
					if other = w.pipeline(sync.Request{}).step(); endsAtOnce {
						_, err := w.ledger().Record(t.Context(), autosync.RecordRequest{State: other.state})
						assert.NoError(t, err)
					}
				}
				w.start()
				if !endsAtOnce {
					w.cluster.Hold(migrate)
				}
				w.push(setting("two"), hook("PreSync"))
				require.Equal(t, endsAtOnce, other.state.Done())
				other.stepFor(time.Second)
				w.cluster.Release(migrate)
				other.finish()
				w.pass(time.Minute)
				assert.Equal(t, autosync.ReasonSynced, w.reason())
				assert.Equal(t, 1, w.hookRuns())
				assert.Equal(t, []string{"r1", "r2"}, w.revisions())
			})
		})
	}
}

func TestAHookRunsOnceWhenADeletionIsConfirmedBesideTheLoop(t *testing.T) {
	for name, req := range map[string]sync.Request{
		"by a whole sync":                       {},
		"by an automated one":                   {Automated: true},
		"by a selective one, which lacks hooks": {Resources: []cluster.Key{guardedKey}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, autosync.Policy{Prune: true, Retry: autosync.Retry{Limit: new(0)}}, func(t *testing.T, w *world) {
				w.awaitingConfirmation()
				w.cluster.Hold(migrate)
				req.Prune, req.Confirmed = true, true
				other := w.pipeline(req)
				other.stepFor(time.Minute)
				w.cluster.Release(migrate)
				other.finish()
				w.pass(time.Minute)
				assert.Equal(t, autosync.ReasonSynced, w.reason())
				assert.Equal(t, 1, w.hookRuns())
				assert.Equal(t, []string{"r1", "r2"}, w.revisions())
			})
		})
	}
}

func TestASupersededSyncIsNoFailure(t *testing.T) {
	for name, history := range map[string]autosync.History{"with a history": {Token: "1"}, "without": {}} {
		t.Run(name, func(t *testing.T) {
			in := syncedAtNoon()
			in.Status, in.History, in.Policy.Retry.Limit = compared("r2", rewritten), history, new(0)
			for range 3 {
				decision := autosync.Decide(in)
				require.Equal(t, autosync.ActionSync, decision.Action, decision.Message)
				assert.Zero(t, decision.Memory.Failures)
				attempt(&in, decision, sync.Failed)
				in.Operation.Turn.Begun, in.Operation.Failures = true, []sync.Failure{{Code: sync.ErrSuperseded}}
			}
		})
	}
}

func TestAClaimIsJudgedWhateverItsHoldersClockSays(t *testing.T) {
	for name, skew := range map[string]time.Duration{"ahead": time.Hour, "right": 0, "behind": -time.Hour} {
		t.Run(name, func(t *testing.T) {
			in := syncedAtNoon()
			renew := func() { in.Status.Claim = sync.Claim{Operation: "x", Holder: "pipeline", RenewedAt: in.Now.Add(skew)} }
			renew()
			in.Memory = autosync.Decide(in).Memory
			in.Status = compared("r2", rewritten)
			var decision autosync.Decision
			for range 6 {
				in.Now = in.Now.Add(10 * time.Second)
				renew()
				decision = autosync.Decide(in)
				require.Equal(t, autosync.ReasonOtherOperation, decision.Reason)
				in.Memory = decision.Memory
			}
			assert.Equal(t, 32*time.Second, decision.At.Sub(in.Now))
			in.Now = decision.At
			assert.Equal(t, autosync.ActionSync, autosync.Decide(in).Action)
		})
	}
}

func TestALapsedClaimDoesNotHoldALoopForLong(t *testing.T) {
	for killedAgo, most := range map[time.Duration]time.Duration{0: 35 * time.Second, time.Hour: time.Second} {
		inWorld(t, pruning, func(t *testing.T, w *world) {
			w.commit(setting("one"), hook("PreSync"))
			w.cluster.Hold(migrate)
			w.pipeline(sync.Request{}).step()
			w.clock.Step(killedAgo)
			w.commit(setting("two"))
			w.start()
			assert.Less(t, w.untilValue("two"), most)
		})
	}
}

func TestALoopWithNothingToSyncReleasesLeftoverHooks(t *testing.T) {
	inWorld(t, pruning, func(t *testing.T, w *world) {
		w.commit(setting("one"), hook("PostSync"))
		w.cluster.Hold(migrate)
		w.pipeline(sync.Request{}).step()
		w.start()
		took := w.until(func() bool { return len(w.cluster.Object(migrate).GetFinalizers()) == 0 })
		assert.Equal(t, 32*time.Second, took)
		assert.Empty(t, w.attempts())
	})
}

func TestAStoppedLoopGivesUpItsClaimAndDoesNotUndoWhatRanSince(t *testing.T) {
	inWorld(t, autosync.Policy{Prune: true, SelfHeal: true}, func(t *testing.T, w *world) {
		w.commit(setting("one"), hook("PreSync"))
		w.cluster.Hold(migrate)
		w.start()
		assert.False(t, w.claim().Paused)
		w.stop()
		assert.True(t, w.claim().Paused)

		w.cluster.Release(migrate)
		w.commit(setting("two"), configMap("new", "x"))
		other := w.pipeline(sync.Request{Prune: true}).step()
		require.True(t, other.state.Done(), other.state.Message)
		other.finish()
		w.cluster.ResetRequests()
		w.start()
		w.pass(time.Minute)
		assert.Equal(t, autosync.ReasonSynced, w.reason())
		for _, write := range w.cluster.Writes() {
			assert.Equal(t, historyKey, write.Key)
		}
	})
}

func TestRenewalsOfItsOwnClaimCauseNoComparison(t *testing.T) {
	inWorld(t, pruning, func(t *testing.T, w *world) {
		w.commit(setting("one"), hook("PreSync"))
		w.cluster.Hold(migrate)
		w.start()
		w.pass(30 * time.Second)
		before := len(w.eventsOf(autosync.EventCompared))
		w.pass(2 * time.Minute)
		assert.Len(t, w.eventsOf(autosync.EventCompared), before)
		assert.LessOrEqual(t, w.clock.Since(w.claim().RenewedAt), 20*time.Second)
	})
}

func TestAStateOfAnotherClusterIsDropped(t *testing.T) {
	inWorld(t, pruning, func(t *testing.T, w *world) {
		w.awaitingConfirmation()
		w.stop()
		history := w.history()
		var checkpoint struct {
			Memory    autosync.Memory `json:"memory"`
			Operation sync.State      `json:"operation"`
		}
		require.NoError(t, json.Unmarshal(history.Loop, &checkpoint))
		checkpoint.Operation.Turn.Cluster, checkpoint.Operation.Turn.Inventory = "elsewhere", "another"
		var err error
		history.Loop, err = json.Marshal(checkpoint)
		require.NoError(t, err)
		document, err := json.Marshal(map[string]any{"version": 1, "entries": history.Entries, "loop": history.Loop})
		require.NoError(t, err)
		w.set(historyKey, "restore", string(document), "data", "history.json")

		w.start()
		w.until(func() bool { op := w.loop.Status().Operation; return op.Active() && op.ID != checkpoint.Operation.ID })
		require.Len(t, w.eventsOf(autosync.EventError), 1)
		assert.ErrorIs(t, w.eventsOf(autosync.EventError)[0].Err, sync.ErrUnusableState)
	})
}

func TestALoopReleasesItsHookWhenTheNamespaceIsBeingDeleted(t *testing.T) {
	inWorld(t, pruning, func(t *testing.T, w *world) {
		w.commit(setting("one"), hook("PreSync"))
		w.cluster.Hold(migrate)
		w.start()
		namespace := w.cluster.Object(cluster.Key{Kind: "Namespace", Name: "shop"})
		require.NoError(t, w.cluster.Delete(t.Context(), cluster.DeleteRequest{GVK: namespace.GroupVersionKind(), Name: "shop", Options: metav1.DeleteOptions{}}))
		require.NotNil(t, w.cluster.Object(migrate))
		assert.Less(t, w.until(func() bool { return w.cluster.Object(migrate) == nil }), time.Minute)
	})
}

func TestARollbackWaitsForTheLoopsClaimAndHolds(t *testing.T) {
	inWorld(t, autosync.Policy{Prune: true, SelfHeal: true}, func(t *testing.T, w *world) {
		w.commit(setting("one"))
		w.start()
		w.cluster.Hold(migrate)
		w.push(setting("two"), hook("PostSync"))
		w.untilValue("two")

		w.cfg.Sync.Holder = "pipeline"
		state, err := w.ledger().StartRollback(t.Context(), autosync.RollbackRequest{ID: 1})
		require.NoError(t, err)
		rollback := (&pipeline{w, w.syncContext(), state}).step()
		require.Equal(t, sync.WaitForOperation, rollback.state.Waiting[0].For)
		rollback.finish()
		w.pass(5 * time.Minute)
		assert.Equal(t, "one", w.value(settings))
		assert.Equal(t, autosync.ReasonRolledBack, w.reason())
		assert.Equal(t, []string{"r1", "r1"}, w.revisions())
	})
}

func TestAnEmptyRenderIsNoObstacleWhileNothingWouldBePruned(t *testing.T) {
	inWorld(t, pruning, func(t *testing.T, w *world) {
		w.commit(configMap("settings", "one", "argocd.argoproj.io/sync-options: Prune=false"))
		w.start()
		w.push(hook("Sync"))
		assert.Equal(t, autosync.ReasonNotPruned, w.reason())
	})
}

func isWrite(req fake.Request) bool {
	return req.Verb == fake.VerbCreate || req.Verb == fake.VerbUpdate || req.Verb == fake.VerbPatch
}
