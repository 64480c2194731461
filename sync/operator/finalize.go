package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

// deletionRetry is the pause after a deletion that failed or was refused.
const deletionRetry = time.Minute

func (p *pass) deletionPolicy() DeletionPolicy {
	return cmp.Or(p.app.Deletion, DeletionPolicy(p.annotation(deletionAnnotation)), Delete)
}

// finalize deletes the application with an operation like any other, and then removes the resource's finalizer. A sync that
// was running is Terminating by now.
func (p *pass) finalize(ctx context.Context) (time.Duration, error) {
	last, policy := p.status.Operation, p.deletionPolicy()
	if last.Request.Delete && last.Phase == sync.Succeeded {
		return 0, p.releaseAfterDeletion(ctx)
	}
	if err := p.noteOrphaning(ctx); err != nil {
		return 0, err
	}
	if policy == Orphan || p.status.Orphaning {
		return p.leave(ctx)
	}
	var err error
	if p.doomed, err = p.namespaceIsDoomed(ctx); err != nil {
		return 0, err
	}
	if p.doomed {
		return p.goWithNamespace(ctx)
	}
	p.source = p.deletionSource(ctx)
	if last.Active() && !p.unconfigured {
		return p.advance(ctx)
	}
	return p.attemptDeletion(ctx), nil
}

// namespaceIsDoomed reports whether the resource's namespace is being deleted. It is false if the account may
// not read the namespace.
func (p *pass) namespaceIsDoomed(ctx context.Context) (bool, error) {
	if p.key.Namespace == "" {
		return false, nil
	}
	var namespace metav1.PartialObjectMetadata // this type needs no entry in the scheme
	namespace.SetGroupVersionKind(namespaceKind)
	err := p.server.Get(ctx, client.ObjectKey{Name: p.key.Namespace}, &namespace)
	if apierrors.IsForbidden(err) {
		return false, nil
	}
	return namespace.DeletionTimestamp != nil, err
}

// goWithNamespace finalizes a resource whose namespace is being deleted, without holding that deletion up. Such a namespace
// accepts no hook, may lose the account's rights at any moment, and deletes the objects in it by itself. If the resource
// owns its objects, one attempt is made to delete those in other namespaces.
func (p *pass) goWithNamespace(ctx context.Context) (time.Duration, error) {
	last := p.status.Operation
	if !p.owned() || p.invalid != nil || last.Request.Delete && last.Done() && !wasSuperseded(last) {
		return p.leave(ctx)
	}
	p.source = withoutDeleteHooks(p.deletionSource(ctx))
	var after time.Duration
	var err error
	if last.Active() {
		if last.Request.Timeout != deletionRetry { // it began before the namespace was deleted, and may wait for ever
			p.terminate()
		}
		after, err = p.advance(ctx)
	} else {
		after, err = atOnce, p.startDeletion(ctx, deletionRetry)
	}
	if err == nil || errors.Is(err, sync.ErrUnavailable) {
		return after, err
	}
	return 0, p.releaseHooksAndResource(ctx)
}

// leave removes the resource's finalizer without deleting any more objects. First it ends the running operation, which takes
// the finalizers off its hooks.
func (p *pass) leave(ctx context.Context) (time.Duration, error) {
	if p.status.Operation.Active() {
		p.terminate()
		if after, err := p.advance(ctx); err == nil || errors.Is(err, sync.ErrUnavailable) { // if it is forbidden, waiting is no use
			return after, err
		}
	}
	return 0, p.releaseHooksAndResource(ctx)
}

// attemptDeletion starts a deletion unless one has just failed, and says what blocks it.
func (p *pass) attemptDeletion(ctx context.Context) time.Duration {
	last := p.status.Operation
	if last.Request.Delete && !wasSuperseded(last) && p.status.Inputs == p.stored.Inputs {
		if left := deletionRetry - p.options.Clock.Since(last.FinishedAt.Time); left > 0 {
			p.setReady(reasonDeletionBlocked, last.Message+"; "+p.waysOut())
			return left
		}
	}
	err := p.invalid
	if policy := p.deletionPolicy(); policy != Delete && policy != DeleteWithoutHooks {
		err = fmt.Errorf("there is no deletion policy %q", policy)
	}
	if err == nil {
		err = p.startDeletion(ctx, p.policy.Timeout.Duration)
	}
	if err != nil {
		p.setReady(reasonDeletionBlocked, err.Error()+"; "+p.waysOut())
		return deletionRetry
	}
	return atOnce
}

// startDeletion starts the operation that deletes the application. If the latest manifests are refused, it tries again with
// none, or with the revision that was last synced.
func (p *pass) startDeletion(ctx context.Context, timeout time.Duration) error {
	req := sync.Request{Delete: true, Timeout: timeout}
	_, err := p.start(ctx, req)
	switch {
	case err == nil || errors.Is(err, sync.ErrUnavailable) && !isRenderError(err):
		return err
	case p.app.Objects != nil && (!p.status.DeleteHooks || p.doomed): // the inventory is enough
		p.pinned = render.Objects()
		p.source = p.pinned
	case p.status.SyncedRevision != "" && isRenderError(err): // manifests often leave their source before a deletion
		req.Revision = p.status.SyncedRevision
	default:
		return err
	}
	_, err = p.start(ctx, req)
	return err
}

func (p *pass) waysOut() string {
	setting := "the deletion policy"
	if p.app.Deletion == "" {
		setting = "the annotation " + p.kind.qualified(deletionAnnotation)
	}
	return fmt.Sprintf("correct that, or set %s to %s or %s", setting, DeleteWithoutHooks, Orphan)
}

func isRenderError(err error) bool {
	return slices.ContainsFunc(sync.Errors(err), func(e *sync.Error) bool { return e.Layer == sync.LayerRender })
}

// releaseAfterDeletion removes the finalizer after a successful deletion. If the resource owns its objects, it first
// releases the hooks once more, as the garbage collector may have deleted the inventory early.
func (p *pass) releaseAfterDeletion(ctx context.Context) error {
	if p.owned() {
		return p.releaseHooksAndResource(ctx)
	}
	return p.release(ctx)
}

// releaseHooksAndResource takes the finalizers off the hooks, which nobody would do later, and then off the resource. It
// waits only for a cluster that is unavailable: if the request is forbidden, waiting is no use.
func (p *pass) releaseHooksAndResource(ctx context.Context) error {
	p.source = p.fullSource()
	if p.deletionPolicy() == DeleteWithoutHooks {
		p.source = render.Objects()
	}
	if err := p.sc.ReleaseHooks(ctx); errors.Is(err, sync.ErrUnavailable) {
		return err
	}
	return p.release(ctx)
}

func (p *pass) release(ctx context.Context) (err error) {
	if p.owned() && (p.deletionPolicy() == Orphan || p.status.Orphaning) {
		err = p.orphanAndRelease(ctx)
	} else {
		err = p.setFinalizer(ctx, false)
	}
	p.released = err == nil
	return err
}
