package sync

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/preflight"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// This file has the part of the applier that deals with the outcomes of its writes.

// settle reports the outcomes of a batch's writes. It returns the transient errors, unless the stage has failed anyway.
func (a *applier) settle(ctx context.Context, outcomes []write.Outcome, repeated bool) (next transition, err error) {
	var unsettled []write.Outcome
	for _, outcome := range outcomes {
		o := outcome.Decision.Object
		a.excuse(&outcome)
		switch {
		case outcome.Err != nil && outcome.Err.Transient():
			unsettled = append(unsettled, outcome)
		case outcome.Err != nil && a.awaitsPredecessor(ctx, outcome):
		case outcome.Err != nil:
			a.op.failTask(a.pass.writeTask(outcome.Decision), outcome.Err)
			if o.Implied && a.op.stageHasFailed() {
				next = toGivingUp // without the destination, not even a SyncFail hook can run
			}
		case outcome.Untried != "":
			a.op.report(a.pass.writeTask(outcome.Decision), OutcomeUnverified, outcome.Untried)
		case outcome.Unconfirmed:
			a.op.waitForConfirmation(o.Key)
		case outcome.Blocked != "":
			a.op.wait(Wait{For: WaitForDeletion, Object: o.Key, Reason: outcome.Blocked, Recreating: a.isRecreated(outcome.Decision)}, o.GVK().Version)
		default:
			a.noteWritten(outcome, repeated)
		}
	}
	var errs []*fault.Error
	if err := bookkeeper(a.crew).rememberJobs(ctx, outcomes); err != nil && !a.op.stageHasFailed() {
		errs = append(errs, err)
	}
	for _, outcome := range unsettled {
		if a.op.stageHasFailed() {
			a.op.failTask(a.pass.writeTask(outcome.Decision), outcome.Err)
		} else {
			errs = append(errs, outcome.Err)
		}
	}
	return next, fault.Join(errs...)
}

// awaitsPredecessor pauses the step, and reports true, if the server may have refused a write only because an object of
// the same kind that the stage has pruned is not gone yet.
func (a *applier) awaitsPredecessor(ctx context.Context, outcome write.Outcome) bool {
	if outcome.Err.Code != fault.Refused || fault.LacksRight(outcome.Err) || fault.IsOwnFault(outcome.Err) {
		return false
	}
	remaining, _ := pruner(a.crew).predecessors(ctx, outcome.Decision.Object.Key.GroupKind()) // after an error the refusal stands
	if len(a.op.waits) == 0 {
		pruner(a.crew).awaitGone(remaining)
	}
	return len(remaining) > 0
}

// isRecreated reports whether the operation deletes the object and creates it anew. That includes an object which an
// earlier step has deleted, so that only its creation is left.
func (a *applier) isRecreated(d *decide.Decision) bool {
	return d.Action == decide.Recreate || slices.ContainsFunc(a.op.state.Waiting, func(w Wait) bool { return w.Recreating && w.Object == d.Object.Key })
}

// excuse turns the server's refusal of a write into a transient error, or in a dry run into an untried write, if it may
// be due only to the moment at which the server was asked.
func (a *applier) excuse(outcome *write.Outcome) {
	p, o := a.pass, outcome.Decision.Object
	switch {
	case outcome.Err == nil || outcome.Err.Code != fault.Refused:
	case a.mayHaveOutrunServer(outcome): // if so, the next step succeeds
		outcome.Err.Code = fault.Unavailable
	case p.request.DryRun:
		if outcome.Untried = a.course.Excuse(o, outcome.Err.Err); outcome.Untried != "" {
			outcome.Err = nil
		}
	}
}

// mayHaveOutrunServer reports whether a refused object needs one that this step has only just written. The server
// validates and admits from caches, which may still have a CRD's previous schema, or lack a new PriorityClass.
func (a *applier) mayHaveOutrunServer(outcome *write.Outcome) bool {
	o := outcome.Decision.Object
	if o.Definition != nil && a.justWritten[o.Definition.Key] {
		return true
	}
	byAdmission := apierrors.IsForbidden(outcome.Err.Err) && !fault.LacksRight(outcome.Err)
	return byAdmission && slices.ContainsFunc(desired.Needs(o.Body), func(key cluster.Key) bool { return a.justWritten[key] })
}

func (a *applier) noteWritten(outcome write.Outcome, repeated bool) {
	p, d := a.pass, outcome.Decision
	if !p.omits(d) && (d.Action != decide.Unchanged || !repeated) {
		task := p.writeTask(d)
		if d.Action == decide.Create && a.isRecreated(d) {
			task.Action, task.Reason = ActionRecreate, "created anew, now that the old object is gone"
		}
		a.op.done(task)
	}
	if p.request.DryRun {
		return
	}
	if d.Object.Spec.Hook && !d.Skipped {
		hookRunner(a.crew).start(d.Object, outcome.Live)
	}
	if outcome.Changed && d.Diff().Modified() {
		for _, warning := range preflight.DroppedFields(d, outcome.Live) {
			a.op.warn(warning)
		}
	}
	a.noteUnsettled(outcome)
	switch kind := d.Object.Key.GroupKind(); {
	case outcome.Changed && kind == object.CRD:
		a.justWritten[d.Object.Key] = true
		a.forgetKind(d.Object)
	case outcome.Changed && desired.IsPrerequisite(kind):
		a.justWritten[d.Object.Key] = true
	}
	if d.Action == decide.Recreate && object.IsContainer(d.Object.Key.GroupKind()) {
		inside := object.ContentOf(d.Object.Body)
		p.reader.Forget(inside)
		maps.DeleteFunc(p.decisions, func(o *desired.Object, _ *decide.Decision) bool { return inside(o.Key) })
	}
	d.Compact()
	d.Live = nil // the object as it was before the write is of no more use, and takes as much memory as the new one
}

// noteUnsettled records in the cursor, for the stage's gate, that an object's status may be out of date after a write.
func (a *applier) noteUnsettled(outcome write.Outcome) {
	p, d := a.pass, outcome.Decision
	if outcome.Changed && lacksGeneration(outcome.Live) {
		a.op.state.Cursor.Unsettled = true
	}
	degraded := func(obj *unstructured.Unstructured) bool {
		return p.sc.cfg.Health.Assess(obj).Status == health.Degraded
	}
	if outcome.Changed && d.Live != nil && degraded(d.Live) && !degraded(outcome.Live) {
		a.op.state.Cursor.Relapse = true
	}
}
