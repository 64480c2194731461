package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// finisher cleans up and ends the operation. After a failure it needs no manifests, so that a broken source cannot
// keep an operation from ending.
type finisher crew

func (f finisher) run(ctx context.Context) error {
	op := f.op
	if err := f.cleanUp(ctx); err != nil {
		errs := fault.All(err)
		if slices.ContainsFunc(errs, (*fault.Error).Transient) && !op.passed(op.deadline()) {
			return err
		}
		op.record(errs...)
	}
	if len(op.state.Failures) > 0 {
		_ = f.pass.writer.Turn.Release(ctx, inventory.Ended) // else the claim lapses
	}
	op.state.Phase, op.state.Message = Succeeded, op.state.Counts.String()
	if len(op.state.Failures) > 0 {
		// The other failures of a superseded operation may have been caused by the later operation.
		first := max(slices.IndexFunc(op.state.Failures, func(f Failure) bool { return f.Code == ErrSuperseded }), 0)
		op.state.Phase, op.state.Message = Failed, message.Clip(op.state.Failures[first].err().Error())
	} else if f.pass.request.DryRun {
		op.state.Message = "dry run: " + op.state.Message
	}
	op.state.FinishedAt = op.now()
	op.emit(Event{Type: EventFinished, Message: fmt.Sprintf("%s: %s", op.state.Phase, op.state.Message)})
	return nil
}

func (f finisher) cleanUp(ctx context.Context) error {
	if len(f.op.state.Failures) == 0 {
		if _, err := crew(f).loadSchedule(ctx); err != nil {
			return err
		}
	}
	if len(f.op.state.Failures) > 0 {
		if err := bookkeeper(f).rememberHooks(ctx); err != nil && err.Transient() && !f.op.passed(f.op.deadline()) {
			return err
		}
		return f.cleanUpAfterFailure(ctx)
	}
	removals, _, err := f.pass.findRemovals(ctx)
	if err == nil {
		err = removals.TransientError()
	}
	if err != nil {
		return err
	}
	outdated, err := f.outdatedWrites(ctx, removals.Members)
	if err != nil {
		return err
	}
	shortfalls := slices.Concat(f.missedRemovals(removals), outdated, f.pass.unreviewedCleanUps(ctx, removals.Members))
	if err := f.pass.writer.Turn.Confirm(ctx, len(shortfalls) > 0); err != nil {
		return err
	}
	f.op.record(shortfalls...)
	if err := hookRunner(f).cleanUp(ctx, removals.Members); err != nil || len(f.op.state.Failures) > 0 {
		return err
	}
	if err := bookkeeper(f).settle(ctx, removals); err != nil {
		return err
	}
	f.reportKept(removals)
	return nil
}

// cleanUpAfterFailure cleans up the hooks of an operation that has failed. An inventory that cannot be read is not
// reported as a further failure, as it may well be the cause of the first.
func (f finisher) cleanUpAfterFailure(ctx context.Context) error {
	found, unread := f.pass.reader.Snapshot(ctx, f.pass.set)
	gaps := found.TransientError()
	if f.op.state.Cursor.Troubled { // a kind that keeps failing must not delay the next operation, which releases any hook of that kind
		gaps = found.Outage()
	}
	err := errors.Join(fault.Join(unread), gaps)
	if err != nil && (!fault.All(err)[0].Transient() || len(f.op.state.Hooks) == 0 && f.op.passed(f.op.deadline())) {
		err = nil
	}
	return errors.Join(err, hookRunner(f).cleanUp(ctx, found.Members))
}

// missedRemovals keeps an operation from succeeding while something that it should have removed may remain.
func (f finisher) missedRemovals(removals decide.Removals) (errs []*fault.Error) {
	req := f.pass.request
	if (req.Prune || req.Delete) && len(req.Resources) == 0 {
		for _, gap := range removals.Gaps {
			errs = append(errs, fault.Newf(fault.Prune, fault.Incomplete, "objects may remain: %w", gap.Err.Err))
		}
	}
	for _, r := range removals.Due() {
		// The deletion of an application that is already gone leaves the hooks of its last deletion alone.
		excused := req.DryRun || !req.Delete && f.pass.schedule.PutsOff(r.Key) || req.Delete && r.Hook && !removals.Inventory.Exists()
		if !excused && !object.IsTerminating(r.Live) {
			errs = append(errs, fault.Newf(fault.Prune, fault.Incomplete,
				"it has not been deleted, because it appeared, lost its protection or could be judged only after its wave had run: run the operation again").For(r.Key))
		}
	}
	return errs
}

// reportKept reports the objects that are not desired and stay. It warns of those that the plan meant to prune, and
// that were still in use when they were to be deleted.
func (f finisher) reportKept(removals decide.Removals) {
	p := f.pass
	for _, r := range removals.All {
		if r.Due() && !p.request.DryRun && p.schedule.PutsOff(r.Key) && !object.IsTerminating(r.Live) {
			r.Verdict = decide.Verdict{Keep: "a workload or a pod still used it when it was to be pruned", Use: &decide.Use{}}
		}
		if r.Due() || !p.asked.Selects(r.Key) || p.request.DryRun && r.PutOff() {
			continue
		}
		f.op.done(p.keptTask(r))
		if r.Use != nil {
			f.op.state.Counts.InUse++
		}
		if r.PutOff() {
			f.op.warn(keptWarning(r))
		}
	}
}
