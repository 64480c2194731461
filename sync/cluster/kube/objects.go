package kube

import (
	"context"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Get implements [cluster.Cluster].
func (c *Cluster) Get(ctx context.Context, req cluster.GetRequest) (*unstructured.Unstructured, error) {
	t := target{gvk: req.GVK, namespace: req.Namespace, name: req.Name}
	if err := t.requireName(); err != nil {
		return nil, err
	}
	return c.exchange(ctx, t, true, func(at endpoint) (*unstructured.Unstructured, error) {
		return at.on(c.objects).Get(ctx, req.Name, req.Options)
	})
}

// Create implements [cluster.Cluster]. The object needs a name or a generateName.
func (c *Cluster) Create(ctx context.Context, req cluster.CreateRequest) (*unstructured.Unstructured, error) {
	t, err := targetOf(req.Object)
	if err != nil {
		return nil, err
	}
	if t.name == "" && req.Object.GetGenerateName() == "" {
		missing := field.Required(field.NewPath("metadata", "name"), "give the object a name or a generateName")
		return nil, apierrors.NewInvalid(t.gvk.GroupKind(), "", field.ErrorList{missing})
	}
	t.name = "" // The name is not in the URL, and the server knows best which names a kind allows.
	return c.exchange(ctx, t, len(req.Options.DryRun) > 0, func(at endpoint) (*unstructured.Unstructured, error) {
		return c.writer(ctx, at, req.Options.DryRun).Create(sending(ctx, req.Object), at.body(req.Object), req.Options)
	})
}

// Update implements [cluster.Cluster].
func (c *Cluster) Update(ctx context.Context, req cluster.UpdateRequest) (*unstructured.Unstructured, error) {
	t, err := targetOf(req.Object)
	if err != nil {
		return nil, err
	}
	if err := t.requireName(); err != nil {
		return nil, err
	}
	t.subresource = req.Subresource
	return c.exchange(ctx, t, len(req.Options.DryRun) > 0, func(at endpoint) (*unstructured.Unstructured, error) {
		return c.writer(ctx, at, req.Options.DryRun).Update(sending(ctx, req.Object), at.body(req.Object), req.Options, t.subresources()...)
	})
}

// Patch implements [cluster.Cluster].
func (c *Cluster) Patch(ctx context.Context, req cluster.PatchRequest) (*unstructured.Unstructured, error) {
	t := target{gvk: req.GVK, namespace: req.Namespace, name: req.Name, subresource: req.Subresource}
	if err := t.requireName(); err != nil {
		return nil, err
	}
	return c.exchange(ctx, t, len(req.Options.DryRun) > 0, func(at endpoint) (*unstructured.Unstructured, error) {
		return c.writer(ctx, at, req.Options.DryRun).Patch(patching(ctx, req.GVK, req.Patch), req.Name, req.Type, req.Patch, req.Options, t.subresources()...)
	})
}

// Delete implements [cluster.Cluster].
func (c *Cluster) Delete(ctx context.Context, req cluster.DeleteRequest) error {
	t := target{gvk: req.GVK, namespace: req.Namespace, name: req.Name}
	if err := t.requireName(); err != nil {
		return err
	}
	return c.route(ctx, t, func(at endpoint) error {
		return c.slots.do(ctx, func() error { return c.writer(ctx, at, req.Options.DryRun).Delete(ctx, req.Name, req.Options) })
	})
}

// exchange sends a request that returns one object, within the bound on requests in flight. A harmless one, which changes
// nothing, is tried again after a transient failure.
func (c *Cluster) exchange(
	ctx context.Context, t target, harmless bool, request func(endpoint) (*unstructured.Unstructured, error),
) (*unstructured.Unstructured, error) {
	do := c.slots.do
	if harmless {
		do = c.slots.doHarmless
	}
	var answer *unstructured.Unstructured
	err := c.route(ctx, t, func(at endpoint) error {
		return do(ctx, func() (err error) {
			answer, err = request(at)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return answer, nil
}

func targetOf(obj *unstructured.Unstructured) (target, error) {
	if obj == nil {
		return target{}, apierrors.NewBadRequest("the request holds no object")
	}
	gvk := obj.GroupVersionKind()
	if gvk.Version == "" || gvk.Kind == "" {
		return target{}, apierrors.NewBadRequest("the object needs a kind and a well-formed apiVersion")
	}
	return target{gvk: gvk, namespace: obj.GetNamespace(), name: obj.GetName()}, nil
}

// body returns obj as it is sent. It is a shallow copy, because client-go's encoder rewrites apiVersion and kind in
// place, which would race with the object's other readers.
func (e endpoint) body(obj *unstructured.Unstructured) *unstructured.Unstructured {
	content := maps.Clone(obj.Object)
	if meta, ok := content["metadata"].(map[string]any); ok && !e.resource.Namespaced {
		meta = maps.Clone(meta)
		delete(meta, "namespace")
		content["metadata"] = meta
	}
	return &unstructured.Unstructured{Object: content}
}
