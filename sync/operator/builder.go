// Package operator makes a Kubernetes operator of a function that returns a custom resource's objects.
//
// The objects are applied in waves, with hooks, and then kept that way: drift is healed, and what the function no longer
// returns is pruned. A finalizer deletes them in order. The resource's status, which must embed [Status], gets kstatus
// conditions and all that another replica needs to go on with an operation.
//
// [For] sets up a whole controller. A reconciler of your own calls [Syncer.Sync] instead.
package operator

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Builder sets up the controller of one kind.
type Builder[T client.Object] struct {
	mgr     manager.Manager
	kind    T
	options Options
	// additions are applied to the builder of [Syncer.Controller].
	additions []func(*builder.Builder)
}

// For begins a controller for the resources of one kind, such as &Database{}. The kind must be in the manager's scheme.
func For[T client.Object](mgr manager.Manager, kind T, options Options) *Builder[T] {
	return &Builder[T]{mgr: mgr, kind: kind, options: options}
}

// Named names the controller, which must be unique in the process. The default is the kind in lower case, so two kinds of
// one name in different API groups need it.
func (b *Builder[T]) Named(name string) *Builder[T] {
	b.additions = append(b.additions, func(c *builder.Builder) { c.Named(name) })
	return b
}

// Watches also reconciles for changes to another kind, such as the Secrets that the function reads. The objects that
// the function returns are watched without it.
func (b *Builder[T]) Watches(kind client.Object, events handler.EventHandler, options ...builder.WatchesOption) *Builder[T] {
	b.additions = append(b.additions, func(c *builder.Builder) { c.Watches(kind, events, options...) })
	return b
}

// Complete adds the controller to the manager. The function is each resource's [App.Objects]. It may set the fields of
// the resource's status that are your own.
func (b *Builder[T]) Complete(objects func(context.Context, T) ([]client.Object, error)) error {
	return b.CompleteWith(func(resource T) App {
		return App{Objects: func(ctx context.Context) ([]client.Object, error) { return objects(ctx, resource) }}
	})
}

// CompleteWith is [Builder.Complete] for a resource that needs more of an [App], such as a Renderer or a policy.
func (b *Builder[T]) CompleteWith(describe func(T) App) error {
	s, err := New(b.mgr, b.kind, b.options)
	if err != nil {
		return err
	}
	controller := s.Controller()
	for _, add := range b.additions {
		add(controller)
	}
	return controller.Complete(reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		stored := s.kind.empty()
		err := s.client.Get(ctx, req.NamespacedName, stored)
		if err == nil {
			stored, err = s.latest(ctx, stored)
		}
		if apierrors.IsNotFound(err) {
			s.Forget(req.NamespacedName)
		}
		if err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		resource := stored.DeepCopyObject().(T)
		return s.reconcile(ctx, resource, stored, describe(resource))
	}))
}
