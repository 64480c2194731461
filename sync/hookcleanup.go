package sync

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// This file has the part of the hookRunner that removes the hooks' finalizers, and carries out their delete policies.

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
		ended[i].Released = true
		if err == nil {
			continue
		}
		op.record(err)
		if op.state.Cursor.Activity != finishing && op.state.Phase != Terminating {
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
// Namespace or a CRD from ever being deleted.
func (h hookRunner) releaseLeftOver(ctx context.Context, members []*unstructured.Unstructured) error {
	return fault.Join(lists.InParallel(h.pass.sc.cfg.Concurrency, h.leftOver(members), func(obj *unstructured.Unstructured) *fault.Error {
		return h.pass.writer.ReleaseHook(ctx, write.RefOf(obj))
	})...)
}

// cleanUp carries out the delete policies, and takes the finalizer off any hook that still has it: one started by a
// step whose State was lost, or by an operation that was never finished. If another operation has taken over or comes
// first, it only releases this operation's own hooks.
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
	if len(containers) > 0 { // whether a Namespace or CRD may be deleted depends on what has stayed inside it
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

// dueDeletion returns the deletion of a hook that is due at the end of this operation, or nil. A hook is deleted by one
// of its policies, or because the application has been deleted.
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

// duePolicy returns the hook's delete policy whose condition is met at the end of this operation, or "". A hook that is
// terminated while it runs counts as failed, whatever its policies.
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

// ReleaseHooks takes Syncline's finalizer off the hooks that no operation needs any more, as after one that was killed.
// Every operation does that too. It is for a caller that has no reason to start one: see [Status.HoldsHooks].
func (sc *SyncContext) ReleaseHooks(ctx context.Context) error {
	p, err := sc.newPass(newID(), Request{}, sc.cfg.Clock.Now())
	if err != nil {
		return publish(err)
	}
	if denials := sc.policy.denials; len(denials) > 0 {
		return publish(fault.Join(denials...))
	}
	p.asked.Adopt = false
	_ = p.loadSet(ctx) // the manifests matter only if the inventory is lost
	snapshot, unread := p.reader.Snapshot(ctx, p.set)
	if unread != nil {
		return publish(unread)
	}
	return publish(errors.Join(p.writer.ReleaseUnneeded(ctx, sc.live.Store, snapshot.Members), snapshot.TransientError()))
}
