package sync

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// collectorPatience is how long a last wave that is not awaited still gives the garbage collector, which holds even
// a childless object for a moment. The object is then gone, and out of the inventory, when the sync returns.
const collectorPatience = 5 * time.Second

// awaitDeletions is the part of the gate that waits for the objects which the wave has removed.
func (s *step) awaitDeletions(ctx context.Context, gated bool) error {
	patienceEnds := s.state.Cursor.AppliedAt.Add(collectorPatience)
	if !gated && s.passed(patienceEnds) {
		return nil
	}
	if gated && s.stillAwaitsDeletion(ctx) {
		return nil
	}
	removals, _, err := s.removalsHere(ctx)
	for _, r := range filter(removals, func(r *removal) bool { return !r.release && isTerminating(r.live) }) {
		if gated || awaitsCollector(r.live) {
			s.wait(*deletionWait(r.live), r.live.GroupVersionKind().Version)
		}
		if !gated {
			s.lookAgainBy(patienceEnds)
		}
	}
	return err
}

// stillAwaitsDeletion looks only at the objects that the last step named, which spares a listing of every kind.
func (s *step) stillAwaitsDeletion(ctx context.Context) (still bool) {
	for _, w := range s.state.Waiting {
		if w.For != WaitForDeletion || s.desired.byKey[w.Object] != nil && !s.request.Delete {
			continue
		}
		resource, unserved := s.kinds.find(ctx, w.Object.GroupKind().WithVersion(""))
		if unserved != nil {
			continue
		}
		if obj, _ := s.get(ctx, w.Object, resource.GVK.Version); isTerminating(obj) { // the listing reports any error
			s.wait(*deletionWait(obj), resource.GVK.Version)
			still = true
		}
	}
	return still
}

// awaitsCollector reports whether obj is deleted, and only the cluster's own controllers have yet to finish that.
func awaitsCollector(obj *unstructured.Unstructured) bool {
	return isTerminating(obj) && !slices.ContainsFunc(obj.GetFinalizers(), func(finalizer string) bool {
		return finalizer != metav1.FinalizerDeleteDependents && finalizer != metav1.FinalizerOrphanDependents
	})
}
