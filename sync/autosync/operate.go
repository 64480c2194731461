package autosync

import (
	"context"
	"slices"
	gosync "sync"

	"github.com/syncline-io/syncline/sync"
)

// This file has what a loop does for its running operation, beside stepping it.

// rollbackContext is the SyncContext of one rollback.
type rollbackContext struct {
	operation string
	sc        *sync.SyncContext
}

func (r *run) startRollback(ctx context.Context, decision Decision) {
	state, err := r.loop.ledger.StartRollback(ctx, decision.Rollback)
	if err != nil && ctx.Err() != nil {
		return
	}
	r.memory = decision.Started(state, err)
	if err != nil {
		r.emitError(err)
		return
	}
	r.operation, r.finished, r.at.step, r.renders.pinned = state, false, r.now(), nil
}

// operate makes a call with the SyncContext that renders the running operation's own revision and source.
func (r *run) operate(ctx context.Context, history History, call func(*sync.SyncContext) error) error {
	if id := r.operation.ID; id == history.Hold.Operation && id != r.rollback.operation {
		sc, err := r.loop.ledger.ContextFor(ctx, r.operation)
		if err != nil {
			return err
		}
		r.rollback = rollbackContext{operation: id, sc: sc}
	}
	if r.rollback.operation == r.operation.ID && r.rollback.sc != r.loop.ledger.sc {
		return call(r.rollback.sc)
	}
	r.renders.operating = true
	defer func() { r.renders.operating = false }()
	return call(r.sc)
}

// compareWritten checks the objects that the running operation has written for drift, once after each comparison. It reuses
// that comparison if it showed no drift.
func (r *run) compareWritten(ctx context.Context, history History) {
	op, due := r.operation, r.writtenDue
	r.writtenDue = false
	if due || !op.Active() {
		r.written = sync.Status{}
	}
	if !due || !op.Active() || !r.cfg.Policy.SelfHeal || r.cfg.Policy.Paused {
		return
	}
	if r.comparison.Sync == sync.Synced && r.comparison.Digest == op.Digest {
		r.written = r.comparison
		return
	}
	err := r.operate(ctx, history, func(sc *sync.SyncContext) (err error) {
		r.written, err = sc.CompareWritten(ctx, op)
		return err
	})
	if err != nil && ctx.Err() == nil && r.compareErr == nil {
		r.emitError(err)
	}
}

func (r *run) passOnHealing(healing sync.Healing) {
	if !r.operation.Active() {
		return
	}
	if len(healing.Objects) > 0 && len(r.operation.Healing.Objects) == 0 {
		// No watch reports a heal that fails, so the next comparison is asked for here.
		r.written, r.at.step, r.at.compare = sync.Status{}, r.now(), earliest(r.at.compare, r.now().Add(statusGap))
	}
	r.operation.Healing = healing
}

// dependencyWatch follows what the running operation waits for outside the application.
type dependencyWatch struct {
	waits   []sync.Wait
	cancel  context.CancelFunc
	running gosync.WaitGroup
}

func (w *dependencyWatch) stop() {
	if w.cancel != nil {
		w.cancel()
	}
	w.running.Wait()
}

func (r *run) watchDependencies(ctx context.Context, step sync.Result) {
	w := &r.dependencies
	waits := slices.DeleteFunc(slices.Clone(step.State.Waiting), func(wait sync.Wait) bool {
		return wait.For != sync.WaitForDependency && wait.For != sync.WaitForApplication
	})
	if slices.Equal(waits, w.waits) {
		return
	}
	w.stop()
	w.waits = waits
	if len(waits) == 0 {
		return
	}
	ctx, w.cancel = context.WithCancel(ctx)
	w.running.Go(func() {
		r.loop.ledger.sc.WatchDependencies(ctx, step, func() { r.loop.ask(func(asked *requests) { asked.dependencyChange = true }) })
	})
}
