package write

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Adopt gives a stray object the application's marks.
func (w Writer) Adopt(ctx context.Context, stray *unstructured.Unstructured) *fault.Error {
	key, owner := cluster.KeyOf(stray), w.App.Owner
	if denial := w.App.Forbids(decide.Write{Object: key, Action: decide.Mark, Live: stray}); denial != nil {
		return denial
	}
	return failure(fault.Apply, key, w.withLatest(ctx, RefOf(stray), func(obj *unstructured.Unstructured) error {
		if !w.Reader.IsStray(obj) || owner.Owns(obj) {
			return nil
		}
		return w.senderOn(obj).edit(ctx, fields{
			"labels": fields{tracking.SetLabel: owner.Set}, "annotations": fields{tracking.IDAnnotation: owner.ID(key)},
		}, nil)
	}))
}

// ReleaseHook takes the engine's finalizer off a hook.
func (w Writer) ReleaseHook(ctx context.Context, hook Ref) *fault.Error {
	return failure(fault.Hook, hook.Key, w.withLatest(ctx, hook, func(obj *unstructured.Unstructured) error { return w.releaseFinalizer(ctx, obj) }))
}

// CleanUpHook takes the engine's finalizer off a hook. If a delete policy has come true for it, and the judge agrees,
// it also deletes the hook.
func (w Writer) CleanUpHook(ctx context.Context, hook Ref, due func(*unstructured.Unstructured) hooks.DeletePolicy, judge *decide.Judge) *fault.Error {
	return failure(fault.Hook, hook.Key, w.withLatest(ctx, hook, func(obj *unstructured.Unstructured) error {
		policy := due(obj)
		switch {
		case !w.App.Owner.Owns(obj):
			return nil
		case object.HasFinalizer(obj, hooks.Finalizer):
			return thenReadAgain(w.releaseFinalizer(ctx, obj))
		case policy == "":
			return nil
		}
		verdict := judge.MayDelete(decide.Deletion{Purpose: decide.ToCleanUpHook, Live: obj, Policy: policy})
		if permit := verdict.Permit(); permit != nil {
			return w.delete(ctx, permit)
		}
		return fault.Join(verdict.Err)
	}))
}

func (w Writer) releaseFinalizer(ctx context.Context, obj *unstructured.Unstructured) error {
	if !object.HasFinalizer(obj, hooks.Finalizer) {
		return nil
	}
	others := slices.DeleteFunc(obj.GetFinalizers(), func(finalizer string) bool { return finalizer == hooks.Finalizer })
	if err := w.senderOn(obj).edit(ctx, fields{"finalizers": others}, nil); err != nil {
		return fmt.Errorf("the finalizer %s could not be removed: %w", hooks.Finalizer, err)
	}
	return nil
}

func failure(layer fault.Layer, key cluster.Key, err error) *fault.Error {
	if err == nil {
		return nil
	}
	return fault.OfRequest(layer, err).For(key)
}

// ChangeInventory adds entries to the inventory and removes others. It writes only if that alters something, and a
// dry Writer never does.
func (w Writer) ChangeInventory(ctx context.Context, store inventory.Store, add, remove inventory.Contents) *fault.Error {
	current, unread := w.Reader.Inventory(ctx)
	if unread != nil || w.Dry {
		return unread
	}
	changed, err := store.Change(ctx, current, add, remove)
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%w: %s", err, NamespaceAdvice)
	}
	if err != nil {
		return live.InventoryError(store, err)
	}
	w.Reader.NoteInventory(changed)
	return nil
}

// DeleteInventory deletes the inventory, unless it has changed since it was read. A dry Writer does nothing.
func (w Writer) DeleteInventory(ctx context.Context, store inventory.Store) *fault.Error {
	current, unread := w.Reader.Inventory(ctx)
	if unread != nil || w.Dry {
		return unread
	}
	if err := store.Delete(ctx, current); err != nil {
		return live.InventoryError(store, err)
	}
	return nil
}
