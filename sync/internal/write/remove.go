package write

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// NeedsRequest reports whether a removal that is due has anything to send.
func NeedsRequest(r *decide.Removal) bool {
	return r.Release || r.Permit() != nil || object.HasFinalizer(r.Live, hooks.Finalizer)
}

// Remove deletes one object, or releases the application's fields in it. If the object has changed since it was
// judged, it is judged again. The result is the removal that was carried out, or the one that now keeps the object.
func (w Writer) Remove(ctx context.Context, r *decide.Removal, judge *decide.Judge) (*decide.Removal, *fault.Error) {
	if denial := w.App.Forbids(r.Write()); denial != nil {
		return r, denial
	}
	if !w.Dry {
		defer w.Reader.Relist(inventory.PairOf(r.Key))
	}
	for range attempts {
		if err := w.Turn.before(ctx, intent{key: r.Key, exists: true, needsClaim: true}); err != nil {
			return r, err
		}
		err := w.sendRemoval(ctx, r)
		if err == nil || apierrors.IsNotFound(err) {
			return r, nil
		}
		var current *unstructured.Unstructured
		if isStale(err, r.Live) || errors.Is(err, errReadAgain) {
			current, err = w.Reader.Get(ctx, r.Key, r.Live.GroupVersionKind().Version)
		}
		if err != nil {
			return r, fault.OfRequest(fault.Prune, err).For(r.Key)
		}
		if current == nil || current.GetUID() != r.Live.GetUID() {
			return r, nil // the object that was judged is gone
		}
		if r = judge.Rejudge(decide.Deletion{Live: current, Release: r.Release}); r.NeedsConfirmation {
			r.Verdict = decide.Verdict{Keep: "its deletion now needs confirmation"}
		}
		if !r.Due() {
			return r, r.Err
		}
	}
	return r, fault.New(fault.Prune, fault.Unavailable, errReadAgain).For(r.Key)
}

func (w Writer) sendRemoval(ctx context.Context, r *decide.Removal) error {
	switch {
	case r.Release:
		return w.release(ctx, r.Live)
	case object.HasFinalizer(r.Live, hooks.Finalizer) && !w.Dry:
		return thenReadAgain(w.releaseFinalizer(ctx, r.Live))
	case r.Permit() == nil: // someone else has deleted it meanwhile
		return nil
	default:
		return w.delete(ctx, r.Permit())
	}
}

func (w Writer) releaseSender(current *unstructured.Unstructured) sender {
	s := w.senderOn(current)
	s.manager = w.App.PatchManager
	return s
}

// releaseMerge is the server-side apply of an empty manifest, which gives up all the fields of the application's manager.
func (w Writer) releaseMerge(current *unstructured.Unstructured) (*diff.Merge, error) {
	nothing := &unstructured.Unstructured{}
	nothing.SetGroupVersionKind(current.GroupVersionKind())
	nothing.SetNamespace(current.GetNamespace())
	nothing.SetName(current.GetName())
	return diff.ServerSide(diff.Input{
		Desired: nothing, Live: current, Manager: w.App.PatchManager, SensitiveAnnotations: w.App.SensitiveAnnotations,
		Marks: diff.Marks{Stamps: map[string]string{tracking.RunAnnotation: ""}},
	})
}

// release gives up the application's fields. Where the object would be invalid without them, their values stay.
func (w Writer) release(ctx context.Context, current *unstructured.Unstructured) error {
	merge, err := w.releaseMerge(current)
	if err != nil {
		return err
	}
	s := w.releaseSender(current)
	write, err := merge.Unblock(ctx, dryRunner{sender: s, answers: w.Answers}).Write()
	if err != nil || write.IsEmpty() {
		return err
	}
	if _, err = applyServerSide(ctx, s, write, nil); !apierrors.IsInvalid(err) || isStale(err, current) {
		return err
	}
	others := slices.DeleteFunc(current.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == s.manager })
	if len(others) == 0 {
		others = []metav1.ManagedFieldsEntry{{}} // an empty list would mean "no change"
	}
	return s.edit(ctx, fields{"managedFields": others}, nil)
}

// RemovalDiff returns what a removal would take away. It is empty if that cannot be worked out, which is no error:
// the status of an extraneous object does not rest on it.
func (w Writer) RemovalDiff(ctx context.Context, r *decide.Removal) diff.Result {
	if r.Release {
		merge, err := w.releaseMerge(r.Live)
		if err != nil {
			return diff.Result{}
		}
		_ = merge.Confirm(ctx, dryRunner{sender: w.releaseSender(r.Live), answers: w.Answers}) // else the local result stands
		return merge.Result()
	}
	marks := diff.Marks{
		Labels:      map[string]string{tracking.SetLabel: ""},
		Annotations: map[string]string{tracking.IDAnnotation: "", tracking.RunAnnotation: ""},
	}
	merge, err := diff.ThreeWay(diff.Input{Live: r.Live, Marks: marks, SensitiveAnnotations: w.App.SensitiveAnnotations})
	if err != nil {
		return diff.Result{}
	}
	return merge.Result()
}
