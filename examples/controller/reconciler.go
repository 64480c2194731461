package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// atOnce is the shortest RequeueAfter, as zero means never.
	atOnce = time.Millisecond
	// passTimeout bounds the engine's work in one reconcile. A step that is cut short keeps its progress.
	passTimeout = 5 * time.Minute
	// renewEvery is the longest pause between the steps of an operation. Its claim lapses after 30 seconds.
	renewEvery = 10 * time.Second
)

// reconciler looks after the GitApps of one shard.
type reconciler struct {
	// client must not read from a cache: a State older than the stored one could run a hook again.
	client   client.Client
	clock    clock.Clock
	recorder events.EventRecorder
	metrics  *metrics
	sessions *sessions
	shard    shard
	// interval is the time between comparisons when nothing happens.
	interval time.Duration
}

// Reconcile makes one pass over a GitApp, and stores its status once.
func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	after, err := r.reconcile(ctx, req.NamespacedName)
	if errors.Is(err, errOvertaken) {
		return ctrl.Result{RequeueAfter: atOnce}, nil
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: after}, nil
}

func (r *reconciler) reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	app := &GitApp{}
	err := r.client.Get(ctx, key, app)
	if client.IgnoreNotFound(err) != nil {
		return 0, err
	}
	if apierrors.IsNotFound(err) || app.deleting() && !slices.Contains(app.Finalizers, finalizer) {
		r.forget(key)
		return 0, nil
	}
	if !r.shard.selector.Matches(labels.Set(app.Labels)) {
		r.forget(key)
		return 0, r.handOver(ctx, app)
	}
	if r.sessions.replaced(app) {
		r.forget(key)
	}
	session, err := r.sessions.of(app)
	if err != nil {
		return 0, err
	}
	session.operating.Store(app.Status.Operation.Active())
	p := &pass{reconciler: r, session: session, app: app, stored: app.DeepCopy().Status}
	if p.awaitsHandover() {
		return handoverPoll, nil
	}
	bounded, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	after, err := p.run(bounded)
	if p.released {
		r.forget(key)
		return 0, nil
	}
	if errors.Is(err, errOvertaken) {
		return 0, err
	}
	// Also after an error, as the State has the progress that was made before it.
	if err = errors.Join(err, p.store(ctx)); err != nil && app.Status.Operation.Active() {
		r.sessions.wake(key, renewEvery) // after an error, controller-runtime ignores RequeueAfter and backs off for longer
	}
	return after, err
}

// errOvertaken is a write to a GitApp that has changed since it was read. The next pass begins from what is stored.
var errOvertaken = errors.New("the GitApp has changed")

func overtaken(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return errOvertaken
	}
	return err
}

// store writes the status under the resourceVersion that the pass read, and only then tells of it. It is never
// retried on a newer version, which could put this pass's State over a later one.
func (p *pass) store(ctx context.Context) error {
	if !equality.Semantic.DeepEqual(p.stored, p.app.Status) {
		if err := p.client.Status().Update(ctx, p.app); err != nil {
			return overtaken(err)
		}
	}
	p.announce()
	p.metrics.observe(p.app, p.stored)
	return nil
}

func (r *reconciler) forget(key types.NamespacedName) {
	r.sessions.drop(key)
	r.metrics.forget(key)
}
