package write

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/fault"
)

// Disown takes the reference to the application's owner off the objects that have to outlive it.
func (w Writer) Disown(ctx context.Context, objects []*unstructured.Unstructured) *fault.Error {
	for _, obj := range objects {
		ref := RefOf(obj)
		if denial := w.App.Forbids(decide.Write{Object: ref.Key, Action: decide.Mark, Live: obj}); denial != nil {
			return denial
		}
		if err := w.withLatest(ctx, ref, func(latest *unstructured.Unstructured) error { return w.disown(ctx, latest) }); err != nil {
			return failure(fault.Prune, ref.Key, err)
		}
	}
	return nil
}

func (w Writer) disown(ctx context.Context, obj *unstructured.Unstructured) error {
	others, referenced := w.App.Owner.Controller.Amend(obj, false)
	if !referenced || !w.App.Owner.Owns(obj) {
		return nil
	}
	if err := w.Turn.before(ctx, intent{key: cluster.KeyOf(obj), exists: true}); err != nil {
		return err
	}
	return w.senderOn(obj).edit(ctx, fields{"ownerReferences": others}, nil)
}
