package sync

import (
	"context"
	"errors"
	"slices"

	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// Healing is the part of a [State] by which its caller has a running operation undo drift. The operation does that
// itself, so it keeps its claim and its revision, and runs no hook again.
type Healing struct {
	// Enabled promises that the caller asks for heals. The operation then waits for an object that is deleted while
	// its wave is awaited, instead of failing.
	Enabled bool `json:"enabled,omitempty"`
	// Objects are applied again by the next step, which empties the list. It skips any that
	// [SyncContext.CompareWritten] would not find to differ.
	Objects []cluster.Key `json:"objects,omitempty"`
	// Failure says why the last heal did not restore every object. That does not fail the operation.
	Failure string `json:"failure,omitempty"`
}

// CompareWritten is [SyncContext.Compare] for the objects that a running operation has written or found in sync so far,
// against the operation's own revision. It has no objects if the operation is queued, is ending, deletes, or is a dry run.
func (sc *SyncContext) CompareWritten(ctx context.Context, state State) (Status, error) {
	status := Status{Revision: state.Revision, Digest: state.Digest}
	var err error
	if mayHeal(state) {
		var s *step
		if s, err = sc.resume(state, nil); err == nil {
			status.Objects, err = healer(s.crew).compare(ctx)
		}
	}
	status.sumUp(err != nil)
	return status, publish(err)
}

func mayHeal(state State) bool {
	inStage := slices.Contains([]string{pruning, applying, awaiting}, state.Cursor.Activity)
	return inStage && state.Phase == Running && len(state.Failures) == 0 && !state.Request.Delete && !state.Request.DryRun
}

// healer finds drift in the objects that a running operation has already written. It never moves the cursor, and adds
// nothing to the counts, so that an operation which only heals is still seen to be stuck.
type healer crew

func (h healer) compare(ctx context.Context) (objects []ObjectStatus, err error) {
	if same, err := crew(h).loadSchedule(ctx); err != nil || !same { // if the manifests have changed, the next step fails
		return nil, err
	}
	h.pass.confirmAll = true
	var errs []*fault.Error
	for _, d := range h.pass.decide(ctx, h.written(ctx)) {
		status := comparer{h.pass}.desiredStatus(ctx, d)
		if status.Sync == OutOfSync && !needsHealing(d) {
			status.Sync, status.Reason = Synced, ""
		}
		objects = append(objects, status)
		if d.Unknown != nil {
			errs = append(errs, d.Unknown)
		}
	}
	return objects, fault.Join(errs...)
}

// written returns the ordinary objects that the operation is done with, in the order of their writes.
func (h healer) written(ctx context.Context) (objects []*desired.Object) {
	p, here, cursor := h.pass, h.op.here(), h.op.state.Cursor
	for at, ok := p.schedule.First(); ok && at.Compare(here) < 0; at, ok = p.schedule.After(at) {
		objects = append(objects, p.schedule.Writes(at)...)
	}
	stage := p.schedule.Writes(here)
	done := min(cursor.Applied, len(stage))
	objects = append(objects, stage[:done]...)
	// Beyond the cursor, every step applies the objects whose dependencies are ready anyway. It skips those with the
	// operation's annotation, so only they need healing.
	ahead := lists.Filter(stage[done:], func(o *desired.Object) bool { return o.Ordinary() && crew(h).dependenciesOf(o) != nil })
	for i, seen := range p.reader.Observe(ctx, p.set, ahead) {
		if seen.Current() != nil && decide.WrittenBy(p.asked, ahead[i], seen.Live) {
			objects = append(objects, ahead[i])
		}
	}
	return lists.Filter(objects, (*desired.Object).Ordinary)
}

func needsHealing(d *decide.Decision) bool {
	if d.Current() == nil {
		return d.Action != decide.Unchanged && !removesItself(d.Object)
	}
	return d.Action != decide.Unchanged && d.Diff().Modified()
}

// removesItself holds for a Job with a time to live, which would run twice if it were created anew.
func removesItself(o *desired.Object) bool {
	_, limited := o.TimeToLive()
	return limited
}

// awaits reports whether a missing object of the stage is going to be healed.
func (h healer) awaits(o *desired.Object) bool {
	return h.op.state.Healing.Enabled && mayHeal(h.op.state) && !removesItself(o)
}

// heal applies the objects in the State's Healing again. It tries only once: the caller sees what still differs, and
// decides when to try again.
func (a *applier) heal(ctx context.Context) error {
	healing := &a.op.state.Healing
	var failure error
	if mayHeal(a.op.state) {
		failure = a.restoreAsked(ctx, healing.Objects)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	healing.Objects, healing.Failure = nil, ""
	if failure != nil && a.mayGoOn() {
		healing.Failure = message.Clip(publish(failure).Error())
		a.op.warn(fault.Warning{Message: "self-heal has failed, and the operation goes on: " + healing.Failure})
	}
	return nil
}

// restoreAsked restores the objects with the given keys, if the windows allow an automated sync.
func (a *applier) restoreAsked(ctx context.Context, keys []cluster.Key) error {
	if window := a.pass.sc.Window(Request{Automated: true}); !window.Allowed {
		return &WindowError{window}
	}
	asked := lists.Filter(healer(a.crew).written(ctx), func(o *desired.Object) bool { return slices.Contains(keys, o.Key) })
	return a.restore(ctx, asked, lists.Filter(a.pass.decide(ctx, asked), func(d *decide.Decision) bool { return d.Unknown != nil || needsHealing(d) }))
}

// catchUp restores the written objects that were changed or deleted in the cluster while the operation was paused. It leaves
// a change that one of the operation's hooks may have made, such as a token in a placeholder Secret. An object whose manifest
// has changed is left to fail the operation, as the hooks that have run knew only the old one.
func (a *applier) catchUp(ctx context.Context) error {
	written := healer(a.crew).written(ctx)
	restarting := lists.Filter(written, func(o *desired.Object) bool { return o.RestartsFor() != nil })
	// A workload with RestartOnChange is looked at again, once its ConfigMaps and Secrets have been restored.
	for _, objects := range [][]*desired.Object{written, restarting} {
		drifted := lists.Filter(a.pass.decide(ctx, objects), healer(a.crew).driftedInPause())
		if len(drifted) > 0 && !a.windowIsOpen() {
			return nil
		}
		if err := a.restore(ctx, objects, drifted); err != nil || len(drifted) == 0 {
			return err
		}
	}
	return nil
}

func (h healer) driftedInPause() func(*decide.Decision) bool {
	lastHooks, hooked := h.pass.schedule.LastWithHooks(h.op.here())
	return func(d *decide.Decision) bool {
		byHook := hooked && d.Object.Position().Compare(lastHooks) <= 0
		return d.Unknown == nil && needsHealing(d) && (d.Current() == nil || !byHook && !d.Anticipates() && len(d.ManifestEdits()) == 0)
	}
}

// restore writes the drifted ones of the objects that have been decided on.
func (a *applier) restore(ctx context.Context, asked []*desired.Object, drifted []*decide.Decision) (failures error) {
	p := a.pass
	if len(drifted) > 0 {
		failures = bookkeeper(a.crew).recordPlacesOf(ctx, asked)
	}
	for _, d := range drifted { // one at a time, as each may need the one before
		if ctx.Err() != nil || !a.mayGoOn() {
			break
		}
		failures = errors.Join(failures, a.noteHealed(a.write(ctx, []*decide.Decision{d})[0]))
	}
	for _, o := range asked { // the rest of the step decides on them as they are now
		delete(p.decisions, o)
	}
	return failures
}

// noteHealed returns why an object has not been restored, or nil.
func (a *applier) noteHealed(outcome write.Outcome) error {
	op, o := a.op, outcome.Decision.Object
	switch {
	case outcome.Err != nil:
		return outcome.Err
	case outcome.Unconfirmed:
		return o.Fault(fault.Newf(fault.Apply, fault.NeedsConfirmation, "it must be created anew, and its deletion must be confirmed"))
	case outcome.Blocked != "":
		return o.Fault(fault.Newf(fault.Apply, fault.Unavailable, "it cannot be created until the old object is gone: %s", outcome.Blocked))
	case !outcome.Changed:
		return nil
	}
	counts, task := op.state.Counts, a.pass.writeTask(outcome.Decision)
	op.report(task, OutcomeDone, "healed: "+task.explanation())
	op.state.Counts = counts
	if slices.Contains(a.pass.schedule.Writes(op.here()), o) { // its gate must not trust a status from before this write
		a.noteUnsettled(outcome)
		op.state.Cursor.AppliedAt = op.now()
	}
	return nil
}
