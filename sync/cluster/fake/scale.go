package fake

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/syncline-io/syncline/sync/cluster"
)

const scaleSubresource = "scale"

var scaleGVK = autoscalingv1.SchemeGroupVersion.WithKind("Scale")

// scalePaths says where a kind keeps what its scale subresource shows, in the form that a CRD has for it.
type scalePaths struct {
	Spec     string `json:"specReplicasPath"`
	Status   string `json:"statusReplicasPath"`
	Selector string `json:"labelSelectorPath"`
}

// builtinScale returns the paths behind a built-in kind's scale subresource, or nil if it has none.
func builtinScale(gk schema.GroupKind) *scalePaths {
	switch gk.String() {
	case "Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps", "ReplicationController":
		return &scalePaths{Spec: ".spec.replicas", Status: ".status.replicas", Selector: ".spec.selector"}
	}
	return nil
}

func splitPath(path string) []string {
	return strings.Split(strings.TrimPrefix(path, "."), ".")
}

// scaleOf returns the Scale of an object, without managed fields.
func (k *kind) scaleOf(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if k.scale == nil {
		return nil, apierrors.NewNotFound(k.resource(), obj.GetName()+"/"+scaleSubresource)
	}
	wanted, found, _ := unstructured.NestedInt64(obj.Object, splitPath(k.scale.Spec)...)
	if !found && !k.is(custom) {
		wanted = 1 // the server's default
	}
	actual, _, _ := unstructured.NestedInt64(obj.Object, splitPath(k.scale.Status)...)
	scale := &autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{
			Name: obj.GetName(), Namespace: obj.GetNamespace(), UID: obj.GetUID(),
			ResourceVersion: obj.GetResourceVersion(), CreationTimestamp: obj.GetCreationTimestamp(),
		},
		Spec:   autoscalingv1.ScaleSpec{Replicas: int32(wanted)},
		Status: autoscalingv1.ScaleStatus{Replicas: int32(actual), Selector: k.selectorText(obj)},
	}
	scale.SetGroupVersionKind(scaleGVK)
	return &unstructured.Unstructured{Object: contentOf(scale)}, nil
}

func (k *kind) selectorText(obj *unstructured.Unstructured) string {
	path := splitPath(k.scale.Selector)
	if k.is(custom) {
		text, _, _ := unstructured.NestedString(obj.Object, path...)
		return text
	}
	if k.gvk.Group == "" {
		set, _, _ := unstructured.NestedStringMap(obj.Object, path...)
		return labels.Set(set).String()
	}
	var selector metav1.LabelSelector
	content, _, _ := unstructured.NestedMap(obj.Object, path...)
	if len(content) == 0 || runtime.DefaultUnstructuredConverter.FromUnstructured(content, &selector) != nil {
		return ""
	}
	return metav1.FormatLabelSelector(&selector)
}

// scaleEdit returns the Scale as a request changes it. Its write w has the kind Scale, and not the scaled object's kind.
type scaleEdit func(w write, live *unstructured.Unstructured) (*unstructured.Unstructured, error)

func (c *Cluster) updateScale(ctx context.Context, parent schema.GroupVersionKind, req cluster.UpdateRequest) (*unstructured.Unstructured, error) {
	key := keyFor(parent, req.Object.GetNamespace(), req.Object.GetName())
	logged := Request{Verb: VerbUpdate, Key: key, DryRun: len(req.Options.DryRun) > 0}
	return c.serveScale(ctx, parent, logged, req.Options.FieldManager, func(w write, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		if errs := metavalidation.ValidateUpdateOptions(&req.Options); len(errs) > 0 {
			return nil, invalidOptions("UpdateOptions", errs)
		}
		next, err := w.kind.decode(req.Object.Object, false)
		if err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
		return w.track(live, next), nil
	})
}

func (c *Cluster) patchScale(ctx context.Context, req cluster.PatchRequest) (*unstructured.Unstructured, error) {
	key := keyFor(req.GVK, req.Namespace, req.Name)
	logged := Request{Verb: VerbPatch, Key: key, DryRun: len(req.Options.DryRun) > 0, PatchType: req.Type, Patch: string(req.Patch)}
	return c.serveScale(ctx, req.GVK, logged, req.Options.FieldManager, func(w write, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		if errs := metavalidation.ValidatePatchOptions(&req.Options, req.Type); len(errs) > 0 {
			return nil, invalidOptions("PatchOptions", errs)
		}
		if req.Type == types.ApplyPatchType {
			return w.merge(live, req)
		}
		return w.patched(live, req)
	})
}

func (c *Cluster) serveScale(
	ctx context.Context, parent schema.GroupVersionKind, logged Request, manager string, edit scaleEdit,
) (*unstructured.Unstructured, error) {
	logged.Subresource = scaleSubresource
	return serve(ctx, c, logged, func() (*unstructured.Unstructured, error) {
		w, err := c.requestWrite(parent, Request{DryRun: logged.DryRun}, manager, "")
		if err != nil {
			return nil, err
		}
		w.subresource = scaleSubresource
		live, err := c.existing(w.kind, logged.Key.Namespace, logged.Key.Name)
		if err != nil {
			return nil, err
		}
		next, err := w.rescaled(live, edit)
		if err != nil {
			return nil, serverError(err)
		}
		if next, err = c.replace(w, live, next); err != nil {
			return nil, err
		}
		return w.kind.scaleOf(next)
	})
}

// rescaled returns live with the replicas of its edited Scale, and with their new owners.
func (w write) rescaled(live *unstructured.Unstructured, edit scaleEdit) (*unstructured.Unstructured, error) {
	k := w.kind
	before, err := k.scaleOf(live)
	if err != nil {
		return nil, err
	}
	owners := k.scaleOwners(live)
	entries, err := owners.ToSubresource()
	if err != nil {
		return nil, err
	}
	before.SetManagedFields(entries)
	w.kind = k.scaleKind()
	after, err := edit(w, before)
	if err != nil {
		return nil, err
	}
	var scale autoscalingv1.Scale
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(after.Object, &scale); err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("not a valid Scale: %v", err))
	}
	if errs := validation.ValidateNonnegativeField(int64(scale.Spec.Replicas), field.NewPath("spec", "replicas")); len(errs) > 0 {
		return nil, apierrors.NewInvalid(scaleGVK.GroupKind(), live.GetName(), errs)
	}
	if cmp.Or(scale.UID, live.GetUID()) != live.GetUID() {
		return nil, preconditionFailed(k, live.GetName(), "UID", string(scale.UID), string(live.GetUID()))
	}
	if entries, err = owners.ToParent(scale.ManagedFields); err != nil {
		return nil, err
	}
	next := live.DeepCopy()
	next.SetManagedFields(entries)
	next.SetResourceVersion(scale.ResourceVersion)
	return next, unstructured.SetNestedField(next.Object, int64(scale.Spec.Replicas), splitPath(k.scale.Spec)...)
}

// scaleOwners translates the ownership of replicas between an object and its Scale.
func (k *kind) scaleOwners(live *unstructured.Unstructured) *managedfields.ScaleHandler {
	var path fieldpath.Path
	for _, name := range splitPath(k.scale.Spec) {
		path = append(path, fieldpath.PathElement{FieldName: &name})
	}
	paths := managedfields.ResourcePathMappings{}
	for _, apiVersion := range k.apiVersions {
		paths[apiVersion] = path
	}
	return managedfields.NewScaleHandler(live.GetManagedFields(), k.gvk.GroupVersion(), paths)
}

// scaleKind returns the kind of k's Scale. It is untyped, because client-go has no merge rules for it.
func (k *kind) scaleKind() *kind {
	scale := &kind{gvk: scaleGVK, plural: k.plural + "/" + scaleSubresource, traits: untyped | k.traits&(namespaced|custom)}
	scale.apiVersions, scale.types = apiVersionsOf([]*kind{scale}), typesFor([]*kind{scale})
	return scale
}
