package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

// This file has the Renderers that a pass gives to the engine.

// fullSource returns the App's one source of objects, or a Renderer that fails if it has none or several.
func (p *pass) fullSource() render.Renderer {
	given := slices.DeleteFunc([]render.Renderer{p.app.Renderer, p.config.Renderer}, func(r render.Renderer) bool { return r == nil })
	if p.app.Objects != nil {
		given = append(given, render.Func(p.renderObjects))
	}
	if len(given) == 1 {
		return given[0]
	}
	return failing(reconcile.TerminalError(fmt.Errorf(
		"the operator's App has %d sources of objects: set one of Objects, Renderer and, in Configure, the Config's Renderer", len(given))))
}

func (p *pass) renderObjects(ctx context.Context, req render.Request) (render.Result, error) {
	objects, err := p.callFunction(ctx)
	if err != nil {
		return render.Result{}, err
	}
	named := make([]runtime.Object, len(objects))
	for i, obj := range objects {
		if obj == p.resource {
			return render.Result{}, reconcile.TerminalError(fmt.Errorf("objects[%d] is the %s itself: leave it out", i, p.kind.Kind))
		}
		named[i] = withKind(obj, p.mgr.GetScheme())
	}
	result, err := render.Objects(named...).Render(ctx, req)
	if err != nil {
		return result, err
	}
	p.status.DeleteHooks = slices.ContainsFunc(result.Manifests, isDeleteHook)
	return result, nil
}

// callFunction calls App.Objects, and undoes whatever that does to Syncline's part of the status.
func (p *pass) callFunction(ctx context.Context) (objects []client.Object, err error) {
	defer p.status.restore(p.status.DeepCopy())
	defer catchPanic("the operator's function", p.config.Logger, &err)
	return p.app.Objects(ctx)
}

// catchPanic is deferred around the code of an operator's author. It turns a panic into an error, which shows in the status
// and leaves the resource a way to be deleted.
func catchPanic(what string, log logr.Logger, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%s has panicked: %v", what, cause)
		log.Error(*err, "recovered from a panic", "stack", string(debug.Stack()))
	}
}

// deletionSource returns the Renderer for a deletion. App.Objects is called once for the whole deletion, which may remove
// what that function reads. Its failure counts only if there are delete hooks: the inventory lists the other objects.
func (p *pass) deletionSource(ctx context.Context) render.Renderer {
	switch {
	case p.deletionPolicy() == DeleteWithoutHooks:
		return render.Objects()
	case p.app.Objects == nil:
		return p.fullSource()
	case p.pinned != nil && p.status.Operation.Active():
		return p.pinned
	}
	result, err := p.fullSource().Render(ctx, render.Request{})
	if err != nil && p.status.DeleteHooks {
		p.pinned = nil
		return failing(err)
	}
	var objects []runtime.Object
	for _, m := range result.Manifests {
		if err == nil && (!isDeleteHook(m) || !p.hasLostNamespace(ctx, m, result.Manifests)) {
			objects = append(objects, m.Object)
		}
	}
	p.pinned = render.Objects(objects...)
	return p.pinned
}

var namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")

// hasLostNamespace reports whether a hook is in one of the application's own Namespaces that has been or is being deleted.
// Such a hook can never run, and what it was to clean up is deleted too.
func (p *pass) hasLostNamespace(ctx context.Context, hook render.Manifest, all []render.Manifest) bool {
	name := cmp.Or(hook.Object.GetNamespace(), p.config.App.Namespace)
	if !slices.ContainsFunc(all, func(m render.Manifest) bool {
		return m.Object.GroupVersionKind() == namespaceKind && m.Object.GetName() == name
	}) {
		return false
	}
	namespace, err := p.config.Cluster.Get(ctx, cluster.GetRequest{GVK: namespaceKind, Name: name})
	return apierrors.IsNotFound(err) || err == nil && namespace.GetDeletionTimestamp() != nil
}

func failing(err error) render.Renderer {
	return render.Func(func(context.Context, render.Request) (render.Result, error) { return render.Result{}, err })
}

// withKind returns a typed object with the apiVersion and kind that the scheme has for it. What the scheme lacks is left
// to render.Objects, which knows the built-in kinds and says what is wrong with the rest.
func withKind(obj client.Object, scheme *runtime.Scheme) runtime.Object {
	if v := reflect.ValueOf(obj); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() || obj.GetObjectKind().GroupVersionKind().Kind != "" {
		return obj
	}
	gvk, err := apiutil.GVKForObject(obj, scheme)
	if err != nil {
		return obj
	}
	named := obj.DeepCopyObject()
	named.GetObjectKind().SetGroupVersionKind(gvk)
	return named
}

func isDeleteHook(m render.Manifest) bool {
	spec, _ := hooks.Parse(m.Object.GetAnnotations()) // the engine reports malformed annotations
	return slices.Contains(spec.Phases, hooks.PreDelete) || slices.Contains(spec.Phases, hooks.PostDelete)
}

// withoutDeleteHooks leaves the delete hooks out of a source, for a namespace that accepts no more objects. If the source
// fails it renders nothing, since only the hooks needed it.
func withoutDeleteHooks(source render.Renderer) render.Renderer {
	return render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		result, err := source.Render(ctx, req)
		if err != nil {
			return render.Result{}, ctx.Err()
		}
		result.Manifests = slices.DeleteFunc(slices.Clone(result.Manifests), isDeleteHook)
		return result, nil
	})
}

// renderShared renders source. A [render.Cache] returns the Result that it keeps and not a copy, as it does for the engine.
func renderShared(ctx context.Context, source render.Renderer, req render.Request) (render.Result, error) {
	if cache, ok := source.(interface {
		RenderShared(ctx context.Context, req render.Request) (render.Result, error)
	}); ok {
		return cache.RenderShared(ctx, req)
	}
	return source.Render(ctx, req)
}

// isTerminal reports whether err is a reconcile.TerminalError, by which a source says that only another spec can help.
func isTerminal(err error) bool { return errors.Is(err, reconcile.TerminalError(nil)) }
