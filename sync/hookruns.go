package sync

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// hookRunner follows each hook from its start to its clean-up. A hook keeps the engine's finalizer until its outcome
// is in a stored State, so that no crash can make it run twice.
type hookRunner crew

func isRunning(run HookRun) bool { return run.Outcome == HookRunning }

// hasStarted is false for an object that is no hook.
func (h hookRunner) hasStarted(o *desired.Object) bool {
	return o.Spec.Hook && slices.ContainsFunc(h.op.state.Hooks, func(run HookRun) bool { return run.Object == o.Key && run.Phase == o.Phase })
}

func (h hookRunner) start(o *desired.Object, written *unstructured.Unstructured) {
	run := HookRun{
		Object: o.Key, Version: o.GVK().Version, UID: written.GetUID(),
		Phase: o.Phase, Wave: o.Spec.Wave, StartedAt: h.op.now(), Outcome: HookRunning,
	}
	if runsWhenChanged(o) {
		run.ID, run.Digest = o.Occasion.ID, tracking.Annotation(written, tracking.HookDigestAnnotation)
	}
	h.op.state.Hooks = append(h.op.state.Hooks, run)
}

// runsWhere returns pointers into the State.
func (h hookRunner) runsWhere(match func(HookRun) bool) (runs []*HookRun) {
	for i, run := range h.op.state.Hooks {
		if match(run) {
			runs = append(runs, &h.op.state.Hooks[i])
		}
	}
	return runs
}

// follow looks at every running hook, and either records its outcome or waits for it.
func (h hookRunner) follow(ctx context.Context) error {
	type reading struct {
		obj *unstructured.Unstructured
		err error
	}
	running := h.runsWhere(isRunning)
	var transient []*fault.Error
	for i, r := range lists.InParallel(h.pass.sc.cfg.Concurrency, running, func(run *HookRun) (r reading) {
		r.obj, r.err = h.pass.reader.Get(ctx, run.Object, run.Version)
		return r
	}) {
		if r.err == nil || apierrors.IsNotFound(r.err) {
			h.followOne(ctx, running[i], r.obj)
		} else if failure := fault.OfRequest(fault.Hook, r.err).For(running[i].Object); failure.Transient() {
			transient = append(transient, failure)
		} else {
			h.fail(running[i], failure.Code, "its outcome cannot be read: "+r.err.Error())
		}
	}
	return fault.Join(transient...)
}

func (h hookRunner) followOne(ctx context.Context, run *HookRun, obj *unstructured.Unstructured) {
	if obj == nil || obj.GetUID() != run.UID {
		h.fail(run, fault.Vanished, "it was deleted before its outcome was known")
		return
	}
	// A hook that is being deleted may have ended first, as a Job with a time to live does.
	present := object.WithOwnMetadata(obj)
	present.SetDeletionTimestamp(nil)
	judge := readiness{pass: h.pass, changedBy: run.StartedAt.Time, changed: true}
	switch result := judge.of(ctx, present, h.pass.sc.cfg.Health.Assess(present)); {
	case result.Status == health.Healthy:
		h.end(run, HookSucceeded, result.Message)
	case result.Status == health.Degraded || result.Status == health.Unknown:
		h.fail(run, fault.Degraded, crew(h).explain(ctx, obj, result))
	case object.IsTerminating(obj):
		h.fail(run, fault.Vanished, "it was deleted while it was running")
	default:
		crew(h).waitUntilReady(ctx, WaitForHook, obj, result)
	}
}

func (h hookRunner) fail(run *HookRun, code fault.Code, reason string) {
	h.end(run, HookFailed, reason)
	h.op.record(fault.Newf(fault.Hook, code, "the %s hook failed: %s", run.Phase, reason).At(run.Object, h.pass.source.OriginOf(run.Object)))
}

// end pauses the step, so that the outcome is stored before the object that proves it can go.
func (h hookRunner) end(run *HookRun, outcome HookOutcome, reason string) {
	run.Outcome, run.Message, h.op.paused = outcome, message.Clip(reason), true
	h.op.emit(Event{Type: EventHookFinished, Hook: new(*run), Message: fmt.Sprintf("hook %s: %s", run.Object, outcome)})
}

func (h hookRunner) endAll(outcome HookOutcome, reason string) {
	for _, run := range h.runsWhere(isRunning) {
		h.end(run, outcome, reason)
	}
}

// drain is the activity after a failure. It lets the hooks that are still running come to their end.
func (h hookRunner) drain(ctx context.Context) (transition, error) {
	if err := h.follow(ctx); err != nil || h.op.paused {
		return stay, err
	}
	return toSyncFail, nil
}

// terminate settles the outcome of every hook. The running ones are deleted at the finish, once that is stored.
func (h hookRunner) terminate(ctx context.Context) (transition, error) {
	if err := h.follow(ctx); err != nil {
		return stay, err
	}
	h.endAll(HookTerminated, "the operation was terminated")
	h.op.record(fault.Newf(fault.Operation, fault.Terminated, "terminated in %s", h.op.here()))
	return toGivingUp, nil
}

// releaseStored begins a step. It removes the finalizer of every hook whose outcome is in the State that the step was given.
func (h hookRunner) releaseStored(ctx context.Context) (next transition, err error) {
	op := h.op
	ended := h.runsWhere(func(run HookRun) bool { return !isRunning(run) && !run.Released })
	if len(ended) > 0 {
		_ = bookkeeper(h).rememberHooks(ctx) // the end of the operation tries again
	}
	var transient []*fault.Error
	for i, err := range lists.InParallel(h.pass.sc.cfg.Concurrency, ended, func(run *HookRun) *fault.Error {
		return h.pass.writer.ReleaseOwnHook(ctx, write.Ref{Key: run.Object, Version: run.Version, UID: run.UID})
	}) {
		if err != nil && err.Transient() && !op.passed(op.deadline()) {
			transient = append(transient, err)
			continue
		}
		if ended[i].Released = true; err == nil {
			continue
		}
		if op.record(err); op.state.Cursor.Activity != finishing && op.state.Phase != Terminating {
			next = toDraining
		}
	}
	return next, fault.Join(transient...)
}

// leftOver returns the hooks of other operations that still have the finalizer.
func (h hookRunner) leftOver(members []*unstructured.Unstructured) []*unstructured.Unstructured {
	return lists.Filter(members, func(obj *unstructured.Unstructured) bool {
		return object.HasFinalizer(obj, hooks.Finalizer) && !decide.StartedBy(h.pass.asked, obj)
	})
}

// releaseLeftOver takes the finalizer off the hooks of operations that were never finished, which would keep a
// Namespace or a CRD from ever going.
func (h hookRunner) releaseLeftOver(ctx context.Context, members []*unstructured.Unstructured) error {
	return fault.Join(lists.InParallel(h.pass.sc.cfg.Concurrency, h.leftOver(members), func(obj *unstructured.Unstructured) *fault.Error {
		return h.pass.writer.ReleaseHook(ctx, write.RefOf(obj))
	})...)
}

// cleanUp carries out the delete policies, and takes the finalizer off any hook that still has it: one started by a
// step whose State was lost, or by an operation that was never finished. When it is another operation's turn, it only
// releases this one's own hooks.
func (h hookRunner) cleanUp(ctx context.Context, members []*unstructured.Unstructured) error {
	if h.pass.request.DryRun {
		return nil
	}
	due := lists.Filter(members, func(obj *unstructured.Unstructured) bool {
		return (object.HasFinalizer(obj, hooks.Finalizer) || h.dueDeletion(obj) != nil) && object.HookSpec(obj).Hook
	})
	if len(due) == 0 {
		return nil
	}
	if err := h.pass.writer.Turn.Look(ctx); err != nil && crew(h).obstacle() != write.NoObstacle {
		return fault.Join(lists.InParallel(h.pass.sc.cfg.Concurrency, due, func(obj *unstructured.Unstructured) *fault.Error {
			return h.pass.writer.ReleaseOwnHook(ctx, write.RefOf(obj))
		})...)
	}
	isContainer := func(obj *unstructured.Unstructured) bool { return object.IsContainer(object.KindOf(obj)) }
	containers := lists.Filter(due, isContainer)
	errs := h.cleanUpAtOnce(ctx, slices.DeleteFunc(due, isContainer))
	if len(containers) > 0 { // whether a Namespace or CRD may go depends on what has stayed inside it
		h.pass.reader.RelistAll()
		errs = append(errs, h.cleanUpAtOnce(ctx, containers)...)
	}
	return fault.Join(slices.DeleteFunc(errs, func(err *fault.Error) bool { // the same refusal may have failed the operation
		return err != nil && slices.ContainsFunc(h.op.state.Failures, func(f Failure) bool { return f.Object == err.Object && f.Code == ErrRefused })
	})...)
}

func (h hookRunner) cleanUpAtOnce(ctx context.Context, due []*unstructured.Unstructured) []*fault.Error {
	judge := h.pass.newJudge(ctx)
	return lists.InParallel(h.pass.sc.cfg.Concurrency, due, func(obj *unstructured.Unstructured) *fault.Error {
		return h.pass.writer.CleanUpHook(ctx, write.RefOf(obj), h.dueDeletion, judge)
	})
}

// dueDeletion returns nil unless the end of this operation deletes a hook: by one of its policies, or because the
// application has been deleted.
func (h hookRunner) dueDeletion(obj *unstructured.Unstructured) *decide.Deletion {
	project := h.pass.sc.policy
	owed := len(h.op.state.Failures) == 0 && h.pass.standsForIdleHook(obj)
	if !decide.StartedBy(h.pass.asked, obj) && !owed || object.IsTerminating(obj) ||
		len(project.denials) > 0 || project.forbids(cluster.KeyOf(obj)) != nil { // the project may have changed
		return nil
	}
	if policy := h.duePolicy(obj); policy != "" {
		return &decide.Deletion{Purpose: decide.ToCleanUpHook, Live: obj, Policy: policy}
	}
	if h.pass.request.Delete && len(h.op.state.Failures) == 0 {
		return &decide.Deletion{Purpose: decide.ToUninstall, Live: obj}
	}
	return nil
}

// duePolicy returns the delete policy that the end of this operation makes come true for a hook, or "". A hook that
// is terminated while it runs counts as failed, whatever its policies.
func (h hookRunner) duePolicy(obj *unstructured.Unstructured) (policy hooks.DeletePolicy) {
	state := &h.op.state
	var outcome HookOutcome // empty if the State that had the run was lost
	if runs := h.runsWhere(func(run HookRun) bool { return run.UID == obj.GetUID() }); len(runs) > 0 {
		outcome = runs[len(runs)-1].Outcome
	}
	switch terminating := state.Phase == Terminating; {
	case terminating && (outcome == "" || outcome == HookTerminated):
		return hooks.HookFailed
	case terminating && outcome == HookSucceeded:
		return ""
	case slices.ContainsFunc(state.Hooks, func(run HookRun) bool { return run.Outcome == HookAbandoned }):
		return "" // a hook that is still running may need the others
	case len(state.Failures) == 0:
		policy = hooks.HookSucceeded
	case outcome != "":
		policy = hooks.HookFailed
	}
	if !object.HookSpec(obj).DeletesOn(policy) {
		return ""
	}
	return policy
}
