package write

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/fault"
)

// Disown takes the reference to the application's owner off the objects that have to outlive it.
func (w Writer) Disown(ctx context.Context, removals []*decide.Removal) *fault.Error {
	for _, r := range removals {
		if !r.Disown {
			continue
		}
		if denial := w.App.Forbids(decide.Write{Object: r.Key, Action: decide.Mark, Live: r.Live}); denial != nil {
			return denial
		}
		if err := w.withLatest(ctx, RefOf(r.Live), func(obj *unstructured.Unstructured) error { return w.disown(ctx, r, obj) }); err != nil {
			return failure(fault.Prune, r.Key, err)
		}
	}
	return nil
}

func (w Writer) disown(ctx context.Context, r *decide.Removal, obj *unstructured.Unstructured) error {
	others, referenced := w.App.Owner.Controller.Amend(obj, false)
	if !referenced || !w.App.Owner.Owns(obj) {
		return nil
	}
	if err := w.Turn.before(ctx, intent{key: r.Key, exists: true}); err != nil {
		return err
	}
	return w.senderOn(obj).edit(ctx, fields{"ownerReferences": others}, nil)
}
