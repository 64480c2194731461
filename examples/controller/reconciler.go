package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/operator"
)

// reconciler looks after the GitApps of one shard.
type reconciler struct {
	// client must not read GitApps from the cache, which has only those of the shard.
	client   client.Client
	syncer   *operator.Syncer
	factory  *factory
	handover *handover
}

// Reconcile hands a GitApp to the Syncer, if it belongs to this shard and no other shard may still be stepping its operation.
func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	app := &GitApp{}
	err := r.client.Get(ctx, req.NamespacedName, app)
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	shard := r.handover.shard
	if apierrors.IsNotFound(err) || !shard.selector.Matches(labels.Set(app.Labels)) {
		r.syncer.Forget(req.NamespacedName)
		r.handover.forget(req.NamespacedName)
		if app.Status.Shard != shard.lease {
			return ctrl.Result{}, nil
		}
		return ctrl.Result{}, r.storeShard(ctx, app, "") // tells the next shard that no step of this one is under way
	}
	switch {
	case r.handover.isAwaited(app):
		return ctrl.Result{RequeueAfter: handoverPoll}, nil
	case app.Status.Operation.Active() && app.Status.Shard != shard.lease: // stored before the first step
		if err := r.storeShard(ctx, app, shard.lease); err != nil {
			return ctrl.Result{}, err
		}
	}
	app.Status.Shard = shard.lease
	return r.syncer.Sync(ctx, app, r.describe(app))
}

func (r *reconciler) storeShard(ctx context.Context, app *GitApp, lease string) error {
	app.Status.Shard = lease
	return client.IgnoreNotFound(r.client.Status().Update(ctx, app))
}

func (r *reconciler) describe(app *GitApp) operator.App {
	spec := app.Spec
	return operator.App{
		Inputs: inputsOf(app),
		Configure: func(ctx context.Context, config *sync.Config) error {
			if err := r.factory.configure(ctx, app, config); err != nil {
				return reconcile.TerminalError(err) // it makes no request, so only another spec can help
			}
			return nil
		},
		Policy: &autosync.Policy{
			Paused: spec.Automated == nil, SelfHeal: spec.Automated != nil && spec.Automated.SelfHeal,
			Prune: spec.Prune, AllowEmpty: spec.AllowEmpty, Timeout: metav1.Duration{Duration: spec.timeout()},
		},
		Deletion: cmp.Or(spec.DeletionPolicy, operator.Delete),
	}
}

// inputsOf is a digest of what an operation depends on. A change of anything else, such as automation, does not disturb
// a running one. The digest is stored, so its text must stay as it is.
func inputsOf(app *GitApp) string {
	spec, deletion := app.Spec, ""
	if app.DeletionTimestamp != nil {
		deletion = "deleting " + string(spec.DeletionPolicy)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %t %t %q", spec.Source, spec.Options, spec.Prune, spec.AllowEmpty, deletion))
	return fmt.Sprintf("%x", sum[:8])
}
