package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
)

// finish cleans up and ends the operation. After a failure it needs no manifests, so that a broken source cannot
// keep an operation from ending.
func (s *step) finish(ctx context.Context) error {
	var err error
	if !s.request.DryRun {
		err = s.cleanUp(ctx)
	}
	if err != nil {
		errs := Errors(err)
		retry := slices.ContainsFunc(errs, func(e *Error) bool { return e.mayPass() || e.Layer == LayerRender })
		if retry && !s.passed(s.deadline()) {
			return err
		}
		for _, failure := range errs {
			s.record(failure)
		}
	}
	s.state.Phase, s.state.Message = Succeeded, s.successMessage()
	if len(s.state.Failures) > 0 {
		s.state.Phase, s.state.Message = Failed, clip(Errors(s.state.Err())[0].Error())
	}
	s.state.FinishedAt = s.now()
	s.emitHere(Event{Type: EventFinished, Message: fmt.Sprintf("%s: %s", s.state.Phase, s.state.Message)})
	return nil
}

func (s *step) successMessage() string {
	if s.request.DryRun {
		return "dry run: " + s.state.Counts.String()
	}
	return s.state.Counts.String()
}

func (s *step) cleanUp(ctx context.Context) error {
	if len(s.state.Failures) == 0 {
		if _, err := s.inputChanged(ctx); err != nil {
			return err
		}
	}
	if len(s.state.Failures) > 0 {
		return s.cleanUpAfterFailure(ctx)
	}
	removals, err := s.findRemovals(ctx)
	if err == nil {
		err = removals.passingError()
	}
	if err != nil {
		return err
	}
	if missed := s.missedRemovals(removals); len(missed) > 0 {
		for _, failure := range missed {
			s.record(failure)
		}
		return s.cleanUpHooks(ctx, removals.members)
	}
	if err := s.cleanUpHooks(ctx, removals.members); err != nil {
		return err
	}
	if err := s.settleInventory(ctx, removals); err != nil {
		return err
	}
	s.reportKept(removals)
	return nil
}

// cleanUpAfterFailure does not add to the failure that the inventory cannot be read, which may well be its cause.
func (s *step) cleanUpAfterFailure(ctx context.Context) error {
	found, err := s.survey(ctx)
	if err == nil {
		err = found.passingError()
	}
	if err != nil && (!Errors(err)[0].mayPass() || len(s.state.Hooks) == 0 && s.passed(s.deadline())) {
		err = nil
	}
	return errors.Join(err, s.cleanUpHooks(ctx, found.members))
}

// missedRemovals keeps a prune from succeeding while something that it should have removed may remain.
func (s *step) missedRemovals(removals removalSet) (errs []*Error) {
	errs = s.unlisted(removals)
	for _, r := range removals.due() {
		if !isTerminating(r.live) && (!s.request.Delete || s.inventory.Exists() || !specOf(r.live).Hook) {
			failure := newError(LayerPrune, ErrIncomplete, errors.New("it was not to be seen, or had to stay, when its wave ran: run the operation again"))
			errs = append(errs, failure.on(r.key))
		}
	}
	return errs
}

func (p *pass) unlisted(removals removalSet) (errs []*Error) {
	if (p.request.Prune || p.request.Delete) && len(p.request.Resources) == 0 {
		for _, spot := range removals.blind {
			errs = append(errs, newError(LayerPrune, ErrIncomplete, fmt.Errorf("objects may remain: %w", spot.err.Err)))
		}
	}
	return errs
}

func (s *step) reportKept(removals removalSet) {
	reported := map[cluster.Key]bool{}
	for _, result := range s.objects {
		reported[result.Object] = result.Action == ActionKeep
	}
	for _, r := range removals.all {
		if r.keep != "" && s.request.selects(r.key) && !reported[r.key] {
			task := s.removalTask(r)
			s.report(task, OutcomeDone, task.explanation())
		}
	}
}

// cleanUpHooks carries out the delete policies, and takes the finalizer off any hook that still has it: one started
// by a step whose State was lost, or by an operation that was never finished.
func (s *step) cleanUpHooks(ctx context.Context, members []*unstructured.Unstructured) error {
	due := filter(members, func(obj *unstructured.Unstructured) bool {
		return specOf(obj).Hook && (holdsHookFinalizer(obj) || s.discards(obj))
	})
	var errs []*Error
	for i, err := range inParallel(s.cfg.Concurrency, due, func(obj *unstructured.Unstructured) error {
		return s.withLatest(ctx, cluster.KeyOf(obj), obj.GroupVersionKind().Version, obj.GetUID(), s.cleanUpHook)
	}) {
		key := cluster.KeyOf(due[i])
		known := slices.ContainsFunc(s.state.Failures, func(f Failure) bool { return f.Object == key && f.Code == ErrRefused })
		if err != nil && !known {
			errs = append(errs, hookError(key, err))
		}
	}
	return join(errs)
}

func (s *step) cleanUpHook(ctx context.Context, obj *unstructured.Unstructured) error {
	switch {
	case !s.owner.Owns(obj):
		return nil
	case holdsHookFinalizer(obj):
		return thenAgain(s.releaseFinalizer(ctx, obj))
	case s.discards(obj) && !s.hookHoldsMore(ctx, obj):
		return s.writerOn(obj).delete(ctx, s.propagation())
	default:
		return nil
	}
}

// discards reports whether the end of this operation deletes a hook's object.
func (s *step) discards(obj *unstructured.Unstructured) bool {
	forbidden := len(s.policy.denials) > 0 || s.forbids(cluster.KeyOf(obj)) != nil // the project has changed
	if !s.startedHere(obj) || isTerminating(obj) || forbidden {
		return false
	}
	runs := s.runsWhere(func(run HookRun) bool { return run.UID == obj.GetUID() })
	switch {
	case s.state.Phase == Terminating && (len(runs) == 0 || runs[len(runs)-1].Outcome == HookTerminated):
		return true
	case slices.ContainsFunc(s.state.Hooks, func(run HookRun) bool { return run.Outcome == HookAbandoned }):
		return false // a hook that is still running may need the others
	case len(s.state.Failures) > 0:
		return len(runs) > 0 && specOf(obj).DeletesOn(hooks.HookFailed)
	default:
		return specOf(obj).DeletesOn(hooks.HookSucceeded)
	}
}

// settleInventory forgets the places where nothing is desired and nothing is left. A deletion forgets them all.
func (s *step) settleInventory(ctx context.Context, removals removalSet) error {
	if s.request.Delete {
		if err := s.store.Delete(ctx, *s.inventory); err != nil {
			return s.inventoryError(err)
		}
		return nil
	}
	// The inventory's own namespace is written before the inventory, and may be all that there is.
	var add inventory.Contents
	if len(s.desired.targets) == 1 && !s.desired.targets[0].implied && s.housesInventory(s.desired.targets[0]) {
		add = s.placesInUse(s.desired.targets)
	}
	settled, err := s.store.Change(ctx, *s.inventory, add, s.inventory.Minus(s.placesToRemember(removals)))
	if err != nil {
		return s.inventoryError(err)
	}
	s.inventory = &settled
	return nil
}

func (s *step) placesToRemember(removals removalSet) inventory.Contents {
	keep := s.placesInUse(slices.Concat(s.desired.objects, s.desired.targets))
	for _, obj := range removals.members {
		keep.Pairs = append(keep.Pairs, inventory.PairOf(cluster.KeyOf(obj)))
	}
	for _, obj := range removals.patched {
		keep.Patched = append(keep.Patched, cluster.KeyOf(obj))
	}
	// An object that was only patched goes on protecting the application's Namespace or CRD that holds it.
	for _, r := range filter(removals.all, func(r *removal) bool { return isContainer(r.key.GroupKind()) }) {
		keep.Patched = append(keep.Patched, filter(removals.foreign, contentOf(r.live))...)
	}
	unsure := func(pair inventory.Pair) bool {
		return s.desired.unscoped[pair.GroupKind()] || slices.ContainsFunc(removals.blind, func(spot blindSpot) bool { return spot.pair == pair })
	}
	keep.Pairs = append(keep.Pairs, filter(s.inventory.Pairs, unsure)...)
	keep.Patched = append(keep.Patched, filter(s.inventory.Patched, func(key cluster.Key) bool { return unsure(inventory.PairOf(key)) })...)
	return keep
}
