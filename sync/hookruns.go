package sync

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// hookRunner follows each hook from its start to its clean-up. A hook keeps the engine's finalizer until its outcome
// is in a stored State, so that no crash can make it run twice.
type hookRunner crew

func isRunning(run HookRun) bool { return run.Outcome == HookRunning }

// hasStarted reports whether o is a hook that the operation has already started in o's phase.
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

// runsWhere returns the hook runs that match, as pointers into the State.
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
	switch result := judge.of(ctx, present, h.pass.assess(present)); {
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

// end records a hook's outcome. It pauses the step, so that the outcome is stored before the hook's object can be deleted.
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

// terminate records an outcome for every hook that has none. Running hooks are deleted at the finish,
// once the State is stored.
func (h hookRunner) terminate(ctx context.Context) (transition, error) {
	if err := h.follow(ctx); err != nil {
		return stay, err
	}
	h.endAll(HookTerminated, "the operation was terminated")
	h.op.record(fault.Newf(fault.Operation, fault.Terminated, "terminated in %s", h.op.here()))
	return toGivingUp, nil
}
