package sync

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/tracking"
)

// prune begins a wave by removing the objects that go in it, a kind at a time. A failure stops the wave.
func (s *step) prune(ctx context.Context) error {
	due, all, err := s.removalsHere(ctx)
	if err != nil {
		return err
	}
	if s.request.Delete {
		// One unconfirmed object holds the whole deletion.
		s.holdForConfirmation(all)
	} else {
		s.holdForConfirmation(due)
	}
	if s.paused {
		return nil
	}
	if len(due) > 0 || len(s.desired.byStage[s.here()]) > 0 {
		s.emitHere(Event{Type: EventWaveStarted, Message: s.here().String()})
	}
	if err := s.removeByKind(ctx, due); err != nil {
		return err
	}
	if s.state.Cursor.Failed {
		s.failStage()
	} else {
		s.state.Cursor.Activity = applying
	}
	return nil
}

func (s *step) removeByKind(ctx context.Context, due []*removal) error {
	for len(due) > 0 && !s.state.Cursor.Failed {
		kind := due[0].key.GroupKind()
		ofKind := func(r *removal) bool { return r.key.GroupKind() == kind }
		batch := filter(due, ofKind)
		due = slices.DeleteFunc(due, ofKind)
		var err error
		if isContainer(kind) {
			err = s.removeContainers(ctx, kind)
		} else {
			err = s.removeBatch(ctx, batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removeContainers judges them afresh, as something inside may just have turned out to stay. The Namespace that holds
// the inventory goes after the others, so that a failure leaves the inventory.
func (s *step) removeContainers(ctx context.Context, kind schema.GroupKind) error {
	fresh, _, err := s.removalsHere(ctx)
	if err != nil {
		return err
	}
	if err := s.releaseLeftoverHooks(ctx); err != nil {
		return err
	}
	home := namespaceKey(s.cfg.App.InventoryNamespace)
	batch := filter(fresh, func(r *removal) bool { return r.key.GroupKind() == kind && !s.unconfirmed(r) })
	if err := s.removeBatch(ctx, filter(batch, func(r *removal) bool { return r.key != home })); err != nil || s.state.Cursor.Failed {
		return err
	}
	return s.removeBatch(ctx, filter(batch, func(r *removal) bool { return r.key == home }))
}

// removesHere reports whether the wave had anything to remove when the operation started.
func (s *step) removesHere() bool {
	cursor := s.state.Cursor
	return cursor.Phase == hooks.Cleanup ||
		(cursor.Phase == hooks.Sync || cursor.Phase == hooks.Delete) && slices.Contains(cursor.PruneIn, cursor.Wave)
}

// removalsHere returns the removals of this wave in order, and those of every wave.
func (s *step) removalsHere(ctx context.Context) (here, all []*removal, err error) {
	mayBeHeld := s.request.Delete && s.state.Cursor.Activity == pruning && !s.confirmed()
	if !s.removesHere() && !mayBeHeld {
		return nil, nil, nil
	}
	removals, err := s.findRemovals(ctx)
	if err == nil {
		err = removals.passingError()
	}
	if err != nil {
		return nil, nil, err
	}
	schedule := s.schedule()
	all = inRemovalOrder(removals.due())
	return filter(all, func(r *removal) bool {
		at, scheduled := schedule.positionOf(r, s.request.Delete)
		return scheduled && at == s.here()
	}), all, nil
}

func (s *step) holdForConfirmation(removals []*removal) {
	for _, r := range filter(removals, s.unconfirmed) {
		s.wait(Wait{For: WaitForConfirmation, Object: r.key, Reason: "its deletion must be confirmed"}, "")
	}
}

func (s *step) removeBatch(ctx context.Context, batch []*removal) error {
	batch = filter(batch, func(r *removal) bool { return r.release || !isTerminating(r.live) || holdsHookFinalizer(r.live) })
	var passing []*Error
	for i, result := range inParallel(s.cfg.Concurrency, batch, func(r *removal) written { return s.remove(ctx, r) }) {
		s.invalidate(inventory.PairOf(batch[i].key))
		switch {
		case result.err == nil:
			s.report(result.task, OutcomeDone, result.task.explanation())
		case result.err.mayPass():
			passing = append(passing, result.err)
		default:
			s.failTask(result.task, result.err)
		}
	}
	if s.state.Cursor.Failed {
		return nil
	}
	return join(passing)
}

// remove deletes or releases one object. If that has changed since it was judged, it is judged again.
func (p *pass) remove(ctx context.Context, r *removal) written {
	task, err := p.removalTask(r), errOutdated
	if denial := p.forbidsRemoval(r); denial != nil {
		return written{task: task, err: denial}
	}
	for range writeAttempts {
		if err = p.sendRemoval(ctx, r); err == nil || apierrors.IsNotFound(err) {
			return written{task: task}
		}
		if !isStale(err, r.live) && !errors.Is(err, errOutdated) {
			break
		}
		var live *unstructured.Unstructured
		if live, err = p.get(ctx, r.key, r.live.GroupVersionKind().Version); err != nil {
			break
		}
		if live == nil || live.GetUID() != r.live.GetUID() {
			return written{task: task} // the object that was judged is gone
		}
		if r = p.rejudge(r, live); r.keep != "" {
			return written{task: p.removalTask(r)}
		}
		err = errOutdated
	}
	return written{task: task, err: requestError(LayerPrune, err).on(r.key)}
}

func (p *pass) rejudge(old *removal, live *unstructured.Unstructured) *removal {
	r := p.judge(live, old.release)
	switch {
	case !r.release && !p.owner.Owns(live):
		r.stays(true, "it no longer belongs to this application")
	case !p.isUndesired(live):
		r.stays(true, "it has become a hook")
	case p.unconfirmed(r):
		r.stays(false, "its deletion now needs confirmation")
	}
	return r
}

func (p *pass) sendRemoval(ctx context.Context, r *removal) error {
	switch {
	case r.release:
		return p.release(ctx, r.live)
	case holdsHookFinalizer(r.live) && !p.request.DryRun:
		return thenAgain(p.releaseFinalizer(ctx, r.live))
	default:
		return p.writerOn(r.live).delete(ctx, p.propagation())
	}
}

func (p *pass) releaseWriter(live *unstructured.Unstructured) writer {
	w := p.writerOn(live)
	w.manager = p.ownManager()
	return w
}

// releaseMerge is the apply of nothing, which takes back all that the application's manager owns.
func (p *pass) releaseMerge(live *unstructured.Unstructured) (*diff.Merge, error) {
	nothing := &unstructured.Unstructured{}
	nothing.SetGroupVersionKind(live.GroupVersionKind())
	nothing.SetNamespace(live.GetNamespace())
	nothing.SetName(live.GetName())
	return diff.ServerSide(diff.Input{
		Desired: nothing, Live: live, Manager: p.ownManager(), SensitiveAnnotations: p.cfg.SensitiveAnnotations,
		Marks: diff.Marks{Stamps: map[string]string{tracking.RunAnnotation: ""}},
	})
}

// release gives up the application's fields. Where the object cannot do without them, their values stay.
func (p *pass) release(ctx context.Context, live *unstructured.Unstructured) error {
	merge, err := p.releaseMerge(live)
	if err != nil {
		return err
	}
	write, err := merge.Write()
	if err != nil || write.IsEmpty() {
		return err
	}
	w := p.releaseWriter(live)
	if _, err = applyServerSide(ctx, w, &decision{write: write}); !apierrors.IsInvalid(err) || isStale(err, live) {
		return err
	}
	others := slices.DeleteFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == w.manager })
	if len(others) == 0 {
		others = []metav1.ManagedFieldsEntry{{}} // an empty list would mean "no change"
	}
	return patchMetadata(ctx, w, "managedFields", others)
}

// patchMetadata sets one list in the metadata of the live object as it was read.
func patchMetadata[T string | metav1.ManagedFieldsEntry](ctx context.Context, w writer, field string, items []T) error {
	patch, err := json.Marshal(map[string]map[string]any{
		"metadata": {"resourceVersion": w.live.GetResourceVersion(), field: items},
	})
	if err == nil {
		_, err = w.patch(ctx, types.MergePatchType, patch)
	}
	return err
}
