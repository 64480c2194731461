package operator

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/render"
)

// This file has the Renderers that a pass gives to the engine.

// fullSource renders all that the App has.
func (p *pass) fullSource() render.Renderer {
	given := slices.DeleteFunc([]render.Renderer{p.app.Renderer, p.config.Renderer}, func(r render.Renderer) bool { return r == nil })
	if p.app.Objects != nil {
		given = append(given, render.Func(p.renderObjects))
	}
	if len(given) == 1 {
		return given[0]
	}
	return render.Func(func(context.Context, render.Request) (render.Result, error) {
		return render.Result{}, reconcile.TerminalError(fmt.Errorf(
			"the operator's App has %d sources of objects: set one of Objects, Renderer and, in Configure, the Config's Renderer", len(given)))
	})
}

func (p *pass) renderObjects(ctx context.Context, req render.Request) (render.Result, error) {
	objects, err := p.app.Objects(ctx)
	if err != nil {
		return render.Result{}, err
	}
	named := make([]runtime.Object, len(objects))
	for i, obj := range objects {
		named[i] = withKind(obj, p.mgr.GetScheme())
	}
	result, err := render.Objects(named...).Render(ctx, req)
	if err == nil {
		p.status.DeleteHooks = slices.ContainsFunc(result.Manifests, isDeleteHook)
	}
	return result, err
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
	spec, _ := hooks.Parse(m.Object.GetAnnotations()) // the engine reports what is wrong with them
	return slices.Contains(spec.Phases, hooks.PreDelete) || slices.Contains(spec.Phases, hooks.PostDelete)
}

// withoutDeleteHooks is for a namespace that accepts no more objects.
func withoutDeleteHooks(source render.Renderer) render.Renderer {
	return render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		result, err := source.Render(ctx, req)
		result.Manifests = slices.DeleteFunc(slices.Clone(result.Manifests), isDeleteHook)
		return result, err
	})
}

// renderShared has a [render.Cache] return the very Result that it keeps, as it would to the engine itself.
func renderShared(ctx context.Context, source render.Renderer, req render.Request) (render.Result, error) {
	if cache, ok := source.(interface {
		RenderShared(ctx context.Context, req render.Request) (render.Result, error)
	}); ok {
		return cache.RenderShared(ctx, req)
	}
	return source.Render(ctx, req)
}

// isTerminal reports whether the source has said that only another spec can help.
func isTerminal(err error) bool { return errors.Is(err, reconcile.TerminalError(nil)) }
