package sync

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/syncline-io/syncline/sync/internal/fault"
)

// queuer is the activity of an operation that finds another in its way, or depends on other applications. It waits
// until it may write, and then plans afresh, as the others may have changed the cluster.
type queuer crew

func (q queuer) run(ctx context.Context) (transition, error) {
	p, op := q.pass, q.op
	if err := q.awaitApps(ctx); err != nil || len(op.waits) > 0 {
		return stay, err
	}
	holder, err := p.writer.Turn.Await(ctx)
	if err != nil {
		return stay, err
	}
	if holder != nil {
		op.wait(Wait{For: WaitForOperation, Object: p.asked.Inventory, Reason: fmt.Sprintf(
			"the operation %s of %s has held the application since %s", holder.Operation, holder.Holder, holder.Since.UTC().Format(time.RFC3339))}, "")
		return stay, nil
	}
	if !crew(q).windowIsOpen() {
		return stay, nil
	}
	if err := q.repinPast(ctx); err != nil || op.paused {
		return stay, err
	}
	return q.planAfresh(ctx)
}

func (q queuer) planAfresh(ctx context.Context) (transition, error) {
	p, op := q.pass, q.op
	p.asked.Adopt = p.sc.cfg.App.Adopt
	p.startOver()
	if snapshot, err := p.reader.Snapshot(ctx, p.set); err == nil && len(hookRunner(q).leftOver(snapshot.Members)) > 0 {
		_ = hookRunner(q).releaseLeftOver(ctx, snapshot.Members) // the end of the operation tries again, and reports a failure
		p.startOver()
	}
	prepared, refusal := planner{p}.prepareAsExpected(ctx, op.state.Review)
	if slices.ContainsFunc(fault.All(refusal), func(err *fault.Error) bool { return err.Code == fault.PlanChanged }) {
		p.startOver() // a plan tolerates some failed requests, so one of them may be the cause, and must not end the operation
		prepared, refusal = planner{p}.prepareAsExpected(ctx, op.state.Review)
	}
	if refusal == nil {
		refusal = q.missingKinds(prepared)
	}
	if refusal != nil {
		_ = p.writer.Turn.Look(ctx) // another operation may have come in between, and be the real cause
		return stay, refusal
	}
	if err := prepared.removals.TransientError(); err != nil && !op.state.Cursor.Troubled {
		return stay, err // a plan that is made without seeing a kind prunes none of it, so that is worth a second try
	}
	op.state.Counts, op.state.Waiting = Counts{}, nil
	// The State is stored first, or a replay would plan afresh after the operation's own writes, and find another plan.
	op.paused = op.paused || p.request.ExpectPlan != ""
	return q.begin(prepared), nil
}

// begin returns the first activity of an operation that has been planned.
func (q queuer) begin(op prepared) transition {
	switch {
	case op.nothingToDelete:
		return toFinishing
	case q.pass.request.DryRun: // a dry run marks nothing, so it keeps Adopt set and goes on scanning
		return toFirstStage
	case len(op.strays) > 0:
		return toAdopting
	default:
		q.pass.asked.Adopt = false
		return toFirstStage
	}
}

// mustQueue reports whether a new operation first has to deal with an unfinished operation, with hooks that such an
// operation has left, or with other applications.
func (q queuer) mustQueue(op prepared) bool {
	return !q.pass.request.DryRun && (q.pass.asked.AwaitsApps || op.removals.Inventory.Claim.Unfinished() || len(hookRunner(q).leftOver(op.removals.Members)) > 0)
}
