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
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Adopt gives the application's marks to an object that the scan for adoption has found.
func (w Writer) Adopt(ctx context.Context, stray *unstructured.Unstructured) *fault.Error {
	key, owner := cluster.KeyOf(stray), w.App.Owner
	if denial := w.App.Forbids(decide.Write{Object: key, Action: decide.Mark, Live: stray}); denial != nil {
		return denial
	}
	if err := w.Turn.before(ctx, intent{key: key}); err != nil {
		return err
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

// ReleaseOwnHook is ReleaseHook for a hook that this operation has started. If a later operation has started the same
// object again, the finalizer is left for that operation to remove.
func (w Writer) ReleaseOwnHook(ctx context.Context, hook Ref) *fault.Error {
	return failure(fault.Hook, hook.Key, w.withLatest(ctx, hook, func(obj *unstructured.Unstructured) error {
		if starter := decide.OperationOf(obj); starter != "" && starter != w.Turn.Request.Operation {
			return nil
		}
		return w.removeFinalizer(ctx, obj)
	}))
}

// ReleaseUnneeded takes the engine's finalizer off the hooks among members, outside of any operation. It skips the
// hooks of the operation that has the claim, while the claim is live. If that operation is paused, it skips those that
// are not being deleted.
func (w Writer) ReleaseUnneeded(ctx context.Context, store inventory.Store, members []*unstructured.Unstructured) error {
	held := lists.Filter(members, func(obj *unstructured.Unstructured) bool { return object.HasFinalizer(obj, hooks.Finalizer) })
	if len(held) == 0 {
		return nil
	}
	current, _, unread := w.Reader.LatestInventory(ctx)
	if unread != nil {
		return unread
	}
	claim, isLive := current.Claim, IsLive(ctx, store, current)
	var errs []*fault.Error
	for _, obj := range held {
		needed := decide.OperationOf(obj) == claim.Operation && (isLive || claim.Activity == inventory.Paused && !object.IsTerminating(obj))
		if needed {
			continue
		}
		// A hook that has changed since it was listed is left to the next call.
		if err := w.removeFinalizer(ctx, obj); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			errs = append(errs, failure(fault.Hook, cluster.KeyOf(obj), err))
		}
	}
	return fault.Join(errs...)
}

// CleanUpHook takes the engine's finalizer off a hook. If due names a deletion for it, and the judge agrees, it also
// deletes the hook.
func (w Writer) CleanUpHook(ctx context.Context, hook Ref, due func(*unstructured.Unstructured) *decide.Deletion, judge *decide.Judge) *fault.Error {
	return failure(fault.Hook, hook.Key, w.withLatest(ctx, hook, func(obj *unstructured.Unstructured) error {
		deletion := due(obj)
		switch {
		case !w.App.Owner.Owns(obj):
			return nil
		case object.HasFinalizer(obj, hooks.Finalizer):
			return thenReadAgain(w.releaseFinalizer(ctx, obj))
		case deletion == nil:
			return nil
		}
		verdict := judge.MayDelete(*deletion)
		if verdict.Permit() == nil {
			return fault.Join(verdict.Err)
		}
		if err := w.Turn.before(ctx, intent{key: hook.Key, exists: true, needsClaim: true}); err != nil {
			return err
		}
		return w.delete(ctx, verdict.Permit())
	}))
}

// releaseFinalizer takes the engine's finalizer off a hook. Another operation's hook may still be running, so for such
// a hook it first checks that this operation may write. It does not take the claim, which an inventory in a terminating
// namespace could not store.
func (w Writer) releaseFinalizer(ctx context.Context, obj *unstructured.Unstructured) error {
	if w.Turn != nil && object.HasFinalizer(obj, hooks.Finalizer) && !decide.StartedBy(w.Turn.Request, obj) {
		if err := w.Turn.Look(ctx); err != nil {
			return err
		}
	}
	return w.removeFinalizer(ctx, obj)
}

func (w Writer) removeFinalizer(ctx context.Context, obj *unstructured.Unstructured) error {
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
