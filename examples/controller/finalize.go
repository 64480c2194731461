package main

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/syncline-io/syncline/sync"
)

// deletionRetry is the pause after a deletion that failed or was refused.
const deletionRetry = time.Minute

// finalize deletes the application with an operation like any other, and then lets the GitApp go. A sync that was
// running is Terminating by now, as being deleted is one of its inputs.
func (p *pass) finalize(ctx context.Context) (time.Duration, error) {
	last := p.app.Status.Operation
	if last.Request.Delete && last.Phase == sync.Succeeded {
		return 0, p.release(ctx)
	}
	leave, err := p.leavesObjects(ctx)
	if err != nil {
		return 0, err
	}
	if p.app.Status.Operation.Active() {
		if leave {
			p.app.Status.Operation = p.sc.Terminate(last)
		}
		// Ending the operation takes the finalizers off its hooks. Where that has become forbidden, waiting is no use.
		if after, err := p.advance(ctx); !leave || err == nil || errors.Is(err, sync.ErrUnavailable) {
			return after, err
		}
	}
	if leave {
		// Nobody would release a leftover hook later. Where that has become forbidden, waiting is no use.
		if err := p.sc.ReleaseHooks(ctx); errors.Is(err, sync.ErrUnavailable) {
			return 0, err
		}
		return 0, p.release(ctx)
	}
	return p.startDeletion(ctx), nil
}

// leavesObjects reports whether the deletion is to be passed over. A namespace that is being deleted loses the
// inventory and the account's rights, and accepts no hook: holding on would keep it for ever.
func (p *pass) leavesObjects(ctx context.Context) (bool, error) {
	if p.app.Spec.DeletionPolicy == Orphan {
		return true, nil
	}
	var namespace corev1.Namespace
	err := p.client.Get(ctx, client.ObjectKey{Name: p.app.Namespace}, &namespace)
	return namespace.DeletionTimestamp != nil, err
}

func (p *pass) startDeletion(ctx context.Context) time.Duration {
	status := p.app.Status
	last := status.Operation
	cutShort := errors.Is(last.Err(), sync.ErrTerminated) || errors.Is(last.Err(), sync.ErrSuperseded)
	if last.Request.Delete && !cutShort && status.Inputs == p.stored.Inputs {
		if left := deletionRetry - p.clock.Since(last.FinishedAt.Time); left > 0 {
			p.setReady(reasonDeletionBlocked, last.Message+"; "+waysOut)
			return left
		}
	}
	err := p.invalid
	if err == nil {
		req := sync.Request{Delete: true, Timeout: p.app.Spec.timeout()}
		_, err = p.start(ctx, req)
		// The directory often leaves Git before its GitApp goes. The hooks are then those that were last synced.
		if req.Revision = status.SyncedRevision; req.Revision != "" && isRenderError(err) {
			_, err = p.start(ctx, req)
		}
	}
	if err != nil {
		p.setReady(reasonDeletionBlocked, err.Error()+"; "+waysOut)
		return deletionRetry
	}
	return atOnce
}

const waysOut = "correct that, or set spec.deletionPolicy to DeleteWithoutHooks or Orphan"

func isRenderError(err error) bool {
	return slices.ContainsFunc(sync.Errors(err), func(e *sync.Error) bool { return e.Layer == sync.LayerRender })
}

func (p *pass) release(ctx context.Context) error {
	err := p.setFinalizer(ctx, false)
	p.released = err == nil
	return err
}

// setFinalizer patches a copy, since the server's answer would overwrite the status that this pass has changed.
func (p *pass) setFinalizer(ctx context.Context, wanted bool) error {
	changed, change := p.app.DeepCopy(), controllerutil.RemoveFinalizer
	if wanted {
		change = controllerutil.AddFinalizer
	}
	if !change(changed, finalizer) {
		return nil
	}
	if err := p.client.Patch(ctx, changed, client.MergeFromWithOptions(p.app, client.MergeFromWithOptimisticLock{})); err != nil {
		return overtaken(err)
	}
	p.app.ObjectMeta = changed.ObjectMeta
	return nil
}
