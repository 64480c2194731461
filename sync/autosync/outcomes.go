package autosync

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// This file has what the history keeps beside its entries: failures, PreSync hooks and health.

func isRecorded(op sync.State) bool { return op.Done() && isFull(op.Request) }

// notePreSync records the last PreSync hook that an ended operation ran with success or left running, as LastPreSync.
func (h *History) notePreSync(op sync.State) (changed bool) {
	changed = h.closePreSync(op.ID)
	for _, run := range slices.Backward(op.Hooks) {
		if run.Phase == hooks.PreSync && (run.Outcome == sync.HookSucceeded || run.Outcome == sync.HookAbandoned) {
			return h.keepPreSync(h.preSyncOf(op, run)) || changed
		}
	}
	return changed
}

// openPreSync records that a running operation has started a PreSync hook, as OpenPreSync.
func (h *History) openPreSync(op sync.State) (changed bool) {
	i := slices.IndexFunc(op.Hooks, func(run sync.HookRun) bool { return run.Phase == hooks.PreSync })
	if i < 0 || h.OpenPreSync.Operation == op.ID {
		return false
	}
	h.closePreSync(op.ID)
	h.OpenPreSync = h.preSyncOf(op, op.Hooks[i])
	return true
}

// closePreSync clears OpenPreSync. It assumes that the hook succeeded, unless the hook belongs to the given operation,
// whose State has the real outcome.
func (h *History) closePreSync(operation string) (changed bool) {
	open := h.OpenPreSync
	if open.Operation != "" && open.Operation != operation {
		h.keepPreSync(open)
	}
	h.OpenPreSync = PreSync{}
	return open.Operation != ""
}

func (h *History) keepPreSync(hook PreSync) (changed bool) {
	if last := h.LastPreSync; last.Operation == hook.Operation || last.StartedAt.After(hook.StartedAt) {
		return false
	}
	h.LastPreSync = hook
	return true
}

func (h History) preSyncOf(op sync.State, run sync.HookRun) PreSync {
	return PreSync{Hook: run.Object, Operation: op.ID, Revision: op.Revision, StartedAt: run.StartedAt.UTC(), After: h.latest().ID}
}

// noteFailure records a failed operation as LastFailure. It skips one that has only made way for another, unless it is a
// rollback.
func (h *History) noteFailure(req RecordRequest) (changed bool) {
	op := req.State
	failure := Failure{
		Operation: op.ID, Revision: op.Revision, FinishedAt: op.FinishedAt.UTC(), After: h.latest().ID,
		Automated: op.Request.Automated, InitiatedBy: message.ClipTo(req.InitiatedBy, longestMessage),
		Code: codeOf(op), Message: message.ClipTo(op.Message, longestMessage),
	}
	if h.Hold.Operation == op.ID {
		failure.RollbackTo, failure.InitiatedBy = h.Hold.Entry, h.Hold.InitiatedBy
		changed, h.Hold.Running = h.Hold.Running, false
	} else if failure.Code == sync.ErrSuperseded || failure.Code == sync.ErrTerminated && !op.Turn.Begun {
		return false
	}
	if h.LastFailure.Operation == op.ID || h.LastFailure.FinishedAt.After(failure.FinishedAt) {
		return changed
	}
	h.LastFailure = failure
	return true
}

func codeOf(op sync.State) sync.Code {
	switch err := op.Err(); {
	case err == nil:
		return ""
	case errors.Is(err, sync.ErrSuperseded):
		return sync.ErrSuperseded
	case errors.Is(err, sync.ErrTerminated):
		return sync.ErrTerminated
	default:
		return op.Failures[0].Code
	}
}

// RecordHealth sets [Entry.Healthy] on the latest entry if its objects are in sync and healthy now. A sync without Wait
// returns before that is known. RecordHealth uses the given comparison if it is of the entry's revision. Otherwise, as for
// the zero Status, it renders and compares the entry.
func (l *Ledger) RecordHealth(ctx context.Context, status sync.Status) error {
	history, err := l.History(ctx)
	if err == nil {
		_, err = l.recordHealth(ctx, history, status)
	}
	return err
}

func (l *Ledger) recordHealth(ctx context.Context, history History, status sync.Status) (_ History, err error) {
	entry := history.latest()
	if entry.ID == 0 || entry.Healthy {
		return history, nil
	}
	if !entry.isOf(status) && entry.Revision != "" {
		if status, err = l.compareEntry(ctx, history, entry.ID); err != nil {
			return history, fmt.Errorf("finding out whether entry %d is healthy: %w", entry.ID, err)
		}
	}
	if !entry.isOf(status) || !isHealthy(status) {
		return history, nil
	}
	return l.update(ctx, history, func(h *History) (bool, error) { return h.noteHealthy(entry.Operation), nil })
}

func (h *History) noteHealthy(operation string) (changed bool) {
	i := slices.IndexFunc(h.Entries, func(e Entry) bool { return e.Operation == operation && !e.Healthy })
	if i >= 0 {
		h.Entries = slices.Clone(h.Entries) // the loaded entries may be the Store's own
		h.Entries[i].Healthy = true
	}
	return i >= 0
}

func (l *Ledger) compareEntry(ctx context.Context, history History, id int64) (sync.Status, error) {
	entry, err := l.restorable(ctx, history, id)
	if err != nil {
		return sync.Status{}, err
	}
	sc, err := l.contextOf(ctx, entry)
	switch {
	case errors.Is(err, ErrSourceChanged): // the entry cannot be rolled back to, so its health does not matter
		return sync.Status{}, nil
	case err != nil:
		return sync.Status{}, err
	default:
		return sc.At(entry.Revision).Compare(ctx)
	}
}

func (e Entry) isOf(status sync.Status) bool {
	return status.Digest != "" && status.Digest == e.Digest && status.Revision == e.Revision
}

// isHealthy is [sync.Status.Ready] without regard to the objects that are left to prune.
func isHealthy(status sync.Status) bool {
	extraneous := map[cluster.Key]bool{}
	for _, o := range status.Objects {
		if o.Extraneous {
			extraneous[o.Object] = true
		}
	}
	compared := status.Sync == sync.Synced || status.Sync == sync.OutOfSync
	return compared && !slices.ContainsFunc(status.Unmet(), func(w sync.Wait) bool { return !extraneous[w.Object] })
}

// recordHealth notes that the latest entry has become healthy. A failure to do so does not stop the loop. If the source has
// a newer revision, finding out costs a render and a comparison, which are made only if a rollback may need the answer.
func (r *run) recordHealth(ctx context.Context, history History, decision Decision) History {
	entry := history.latest()
	if entry.ID == 0 || entry.Healthy || r.operation.Active() || r.unwritten != nil {
		return history
	}
	healthy := isHealthy(r.comparison)
	occasion := fmt.Sprint(entry.Operation, r.comparison.Digest, r.comparedAt.Truncate(r.cfg.Interval))
	lastChance := decision.Action == ActionSync && decision.Reason == ReasonNewRevision
	switch {
	case entry.isOf(r.comparison) && healthy && r.joinsWrites() && decision.Action == ActionWait && r.memory.Awaited && !decision.Memory.Awaited:
		r.foundHealthy = entry.Operation // written with the checkpoint, which is about to change
		return history
	case entry.isOf(r.comparison):
	case r.cfg.Policy.RollbackOnFailure && (lastChance || healthy && occasion != r.healthSeen):
		r.healthSeen = occasion
	default:
		return history
	}
	updated, err := r.recent.recordHealth(ctx, history, r.comparison)
	if err != nil && ctx.Err() == nil {
		r.emitError(err)
	}
	if err != nil {
		return history
	}
	return updated
}
