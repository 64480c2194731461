package autosync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncline-io/syncline/sync"
)

// run is one call of [Loop.Run]. Only one goroutine at a time touches it.
type run struct {
	loop    *Loop
	cfg     *Config
	sc      *sync.SyncContext
	renders *renders
	// recent is the loop's Ledger with reads from the cache, if there is one. confirmed is set if this turn's history was
	// read from the server. missing is set from when no history was found until the next checkpoint.
	recent             *Ledger
	confirmed, missing bool
	at                 schedule

	memory    Memory
	operation sync.State
	// restored is set once the checkpoint of an earlier run has been read, and finished once the operation's end has
	// been recorded. saved is the checkpoint as it was last stored.
	restored, finished bool
	saved              []byte
	stepFailingSince   time.Time
	// unrecorded are the operations that have ended and are not in the history yet. unwritten is the error from writing the
	// history, if the loop continues in spite of it.
	unrecorded []sync.State
	unwritten  error

	// rollback steps the running operation, if that is a rollback.
	rollback rollbackContext
	// written is the comparison of the objects that the running operation has written. writtenDue is set if it must be made
	// again.
	written    sync.Status
	writtenDue bool
	// healthSeen identifies the entry, desired state and poll interval for which the entry's health was last checked.
	healthSeen string
	// foundHealthy is the operation whose entry the next checkpoint marks as healthy.
	foundHealthy string
	dependencies dependencyWatch

	comparison           sync.Status
	comparedAt           time.Time
	compareErr, storeErr error
	decision             Decision
}

func newRun(l *Loop) (*run, error) {
	r := &run{loop: l, cfg: &l.ledger.cfg, renders: &renders{renderer: l.ledger.cfg.Sync.Renderer, clock: l.ledger.cfg.Sync.Clock}}
	cfg := r.cfg.Sync
	r.recent = l.ledger.recentLedger()
	cfg.Renderer = r.renders
	r.at.poll = r.now()
	r.comparedAt = r.at.poll
	var err error
	if r.sc, err = sync.NewSyncContext(cfg); err != nil {
		return nil, err
	}
	r.note(l.takeRequests(), false)
	return r, nil
}

func (r *run) now() time.Time { return r.cfg.Sync.Clock.Now() }

func (r *run) publish() Status {
	status := Status{
		Comparison: r.comparison, ComparedAt: r.comparedAt, Err: errors.Join(r.compareErr, r.storeErr),
		Decision: r.decision, Operation: r.operation,
	}
	r.loop.mu.Lock()
	defer r.loop.mu.Unlock()
	r.loop.status = status
	return status
}

// turn does the work that is due, and reports whether an operation is running afterwards.
func (r *run) turn(ctx context.Context) (running bool) {
	now := r.now()
	fresh := due(r.at.poll, now) || due(r.at.decide, now) || due(r.at.resume, now)
	// Compare before each step of a queued operation: it may get the claim in that step, and by then it may be needless.
	compares := fresh || due(r.at.compare, now) || waitsFor(r.operation, sync.WaitForOperation)
	if compares {
		r.compare(ctx, fresh)
	}
	r.unwritten = nil
	err := r.advance(ctx, fresh)
	if compares && (r.restored || errors.Is(err, ErrUnusableHistory)) {
		r.releaseHooks(ctx)
	}
	if ctx.Err() == nil {
		r.noteStoreError(err, now)
		r.publish()
	}
	return r.operation.Active()
}

// noteStoreError reports a failure to read or write the history, and schedules the next attempt. Only stopping, the error
// of advance, keeps the loop from deciding and stepping until then.
func (r *run) noteStoreError(stopping error, began time.Time) {
	r.storeErr, r.at.resume = cmp.Or(stopping, r.unwritten), (time.Time{})
	if r.storeErr == nil {
		r.at.troubleSince = time.Time{}
		return
	}
	r.at.troubleSince = earliest(r.at.troubleSince, began)
	if again := afterOutage(r.at.troubleSince, r.now()); stopping != nil {
		r.at.resume = again
	} else {
		r.at.compare = earliest(r.at.compare, again)
	}
	r.emitError(r.storeErr)
}

// releaseHooks releases the hooks that a killed operation has left behind. The loop's own operations release their hooks
// themselves.
func (r *run) releaseHooks(ctx context.Context) {
	if !r.comparison.HoldsHooks || r.operation.Active() || r.operation.Done() && !r.finished || r.decision.Reason == ReasonOtherOperation {
		return
	}
	if err := r.sc.ReleaseHooks(ctx); err != nil && ctx.Err() == nil {
		r.emitError(err)
	}
}

func (r *run) compare(ctx context.Context, fresh bool) {
	r.at.compare = (time.Time{})
	if fresh {
		r.renders.kept, r.at.decide = false, time.Time{}
		r.at.poll = r.now().Add(jitter(r.cfg.Interval))
	}
	status, err := r.sc.Compare(ctx)
	if ctx.Err() != nil {
		return
	}
	r.comparison, r.compareErr, r.comparedAt = status, err, r.now()
	r.writtenDue = true
	r.renders.empty.confirmIfHarmless(status)
	r.emit(Event{Type: EventCompared, Message: fmt.Sprintf("%s and %s", status.Sync, status.Health)})
	if err != nil {
		r.emitError(err)
	}
}

// advance decides, stores the checkpoint, and steps the operation. It stops at an error of the Store, since without the
// history it could undo a rollback.
func (r *run) advance(ctx context.Context, fresh bool) error {
	history, err := r.load(ctx)
	if err != nil {
		return err
	}
	r.compareWritten(ctx, history)
	decision := r.decide(history)
	if !fresh && (decision.Action != ActionWait || decision.Memory.Revision != r.memory.Revision) {
		// Render again first: someone may have synced a newer commit than the last render's, and that sync must not be undone.
		r.at.decide = r.now()
		return nil
	}
	if decision.Action != ActionWait && !r.confirmed {
		if history, err = r.loop.ledger.History(ctx); err != nil {
			return err
		}
		decision = r.decide(history)
	}
	if ctx.Err() != nil { // the comparison was cut short
		return context.Cause(ctx)
	}
	history = r.recordHealth(ctx, history, decision)
	r.act(ctx, decision)
	if decision.Action == ActionRollback { // the rollback has stored its hold, so read the history again
		if history, err = r.loop.ledger.History(ctx); err != nil {
			return err
		}
	}
	if decision.Action == ActionSync || decision.Action == ActionRollback { // decide again: retry if refused, or else wait
		r.act(ctx, r.decide(history))
	}
	if history, err = r.save(ctx, history); err != nil {
		return err
	}
	switch {
	case history.Hold.Operation != r.memory.Hold, history.latest().Operation != r.memory.Entry:
		// A rollback has begun, or a sync has ended, while Start was planning.
		r.at.decide = r.now()
	case r.operation.Active() && due(r.at.step, r.now()):
		return r.step(ctx, history)
	}
	return nil
}

func (r *run) decide(history History) Decision {
	generation := r.memory.Generation
	failed := r.memory.Owed && r.memory.Failures > 0 && !r.operation.Active() && r.comparison.Revision == r.memory.Revision
	// Count an edit that no comparison shows as a new generation: a correction of the manifests that failed, or an edit to
	// a hook or to a missing object.
	if failed && r.renders.changed || r.renders.edited {
		generation++
	}
	return Decide(Input{
		Policy: r.cfg.Policy, Memory: r.memory, Now: r.now(), Status: r.comparison, CompareErr: r.compareErr, Operation: r.operation,
		Written: r.written, History: history, Window: r.sc.Window(sync.Request{Automated: true}), Generation: generation,
		doubt: r.renders.empty.longestDoubt(),
	})
}

func (r *run) act(ctx context.Context, decision Decision) {
	settled := decision.Reason == ReasonSynced || decision.Reason == ReasonNotPruned
	applies := decision.Action == ActionSync && decision.Reason != ReasonUnused
	if settled || applies || decision.Memory.Generation != r.memory.Generation {
		r.renders.forgetEdit()
	}
	r.memory = decision.Memory
	if r.comparison.Sync == sync.Unknown { // a comparison that reuses the last render must not put off the next render
		r.at.decide = earliest(r.at.decide, decision.At)
	} else {
		r.at.decide = decision.At
	}
	r.announce(decision)
	switch decision.Action {
	case ActionSync:
		r.start(ctx, decision)
	case ActionTerminate:
		r.operation, r.at.step = r.sc.Terminate(r.operation), r.now()
	case ActionRollback:
		r.startRollback(ctx, decision)
	case ActionWait:
		r.passOnHealing(decision.Healing)
	}
}

func (r *run) start(ctx context.Context, decision Decision) {
	r.renders.pin(r.now())
	r.renders.operating = true
	state, err := r.sc.Start(ctx, decision.Request)
	r.renders.operating = false
	if err != nil && ctx.Err() != nil {
		return
	}
	decision.now = r.now() // Start may have been slow, and the pause after a refusal begins now
	r.memory, r.renders.changed = decision.Started(state, err), false
	if err != nil {
		r.emitError(err)
		return
	}
	r.operation, r.finished, r.at.step = state, false, r.now()
}

func (r *run) step(ctx context.Context, history History) error {
	result := sync.Result{State: r.operation}
	err := r.operate(ctx, history, func(sc *sync.SyncContext) (err error) {
		result, err = sc.Step(ctx, r.operation)
		return err
	})
	r.operation = result.State
	r.watchDependencies(ctx, result)
	now := r.now()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, sync.ErrUnusableState):
		r.operation, r.at.step, r.at.decide = sync.State{}, time.Time{}, now.Add(defaultFirstPause)
	case err != nil:
		r.stepFailingSince = earliest(r.stepFailingSince, now)
		r.at.step = now.Add(min(max(now.Sub(r.stepFailingSince), soon), statusGap))
	case r.operation.Done():
		r.stepFailingSince, r.at.step, r.at.compare, r.renders.pinned = time.Time{}, time.Time{}, now, nil
	case len(r.operation.Waiting) == 0: // the step returned only to have its State stored
		r.stepFailingSince, r.at.step = time.Time{}, now
	default:
		r.stepFailingSince, r.at.step = time.Time{}, now.Add(result.RequeueAfter)
	}
	if err != nil {
		r.emitError(err)
	}
	_, err = r.save(ctx, history)
	return err
}
