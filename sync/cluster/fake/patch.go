package fake

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	jsonpatch "gopkg.in/evanphx/json-patch.v4" // The server's version, which lets "replace" add a missing key.
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/utils/ptr"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Patch implements [cluster.Cluster] for JSON patches, merge patches, strategic merge patches of built-in kinds,
// and server-side apply. The only subresource is "status".
func (c *Cluster) Patch(ctx context.Context, req cluster.PatchRequest) (*unstructured.Unstructured, error) {
	obj, _, err := c.patchOne(ctx, req)
	return obj, err
}

// patchOne is Patch, and also reports whether the patch created the object.
func (c *Cluster) patchOne(ctx context.Context, req cluster.PatchRequest) (obj *unstructured.Unstructured, created bool, err error) {
	logged := Request{
		Verb:        VerbPatch,
		Key:         keyFor(req.GVK, req.Namespace, req.Name),
		Subresource: req.Subresource,
		DryRun:      len(req.Options.DryRun) > 0,
		PatchType:   req.Type,
		Patch:       string(req.Patch),
	}
	obj, err = serve(ctx, c, logged, func() (*unstructured.Unstructured, error) {
		w, err := c.requestWrite(req.GVK, logged, req.Options.FieldManager, req.Options.FieldValidation)
		if err != nil {
			return nil, err
		}
		if errs := metavalidation.ValidatePatchOptions(&req.Options, req.Type); len(errs) > 0 {
			return nil, invalidOptions("PatchOptions", errs)
		}
		if req.Type == types.ApplyPatchType {
			created = c.store.get(w.kind.key(req.Namespace, req.Name)) == nil
			return c.apply(w, req)
		}
		return c.patch(w, req)
	})
	return obj, created, err
}

func (c *Cluster) patch(w write, req cluster.PatchRequest) (*unstructured.Unstructured, error) {
	if _, err := w.kind.patcher(req.Type); err != nil {
		return nil, err
	}
	live, err := c.existing(w.kind, req.Namespace, req.Name)
	if err != nil {
		return nil, err
	}
	next, err := w.patched(live, req)
	if err != nil {
		return nil, err
	}
	return c.replace(w, live, next)
}

// patched returns live with the request's patch applied, for any type of patch but a server-side apply.
func (w write) patched(live *unstructured.Unstructured, req cluster.PatchRequest) (*unstructured.Unstructured, error) {
	edit, err := w.kind.patcher(req.Type)
	if err != nil {
		return nil, err
	}
	document, err := json.Marshal(live.Object)
	if err != nil {
		return nil, serverError(err)
	}
	if document, err = edit(document, req.Patch); err != nil {
		return nil, err
	}
	next, err := w.kind.decodeJSON(document, w.strict)
	if err != nil {
		return nil, apierrors.NewInvalid(w.kind.gvk.GroupKind(), req.Name, field.ErrorList{
			field.Invalid(field.NewPath("patch"), field.OmitValueType{}, err.Error()),
		})
	}
	return w.track(live, next), nil
}

// patcher returns the function that applies a type of patch, if the kind takes it.
func (k *kind) patcher(patchType types.PatchType) (func(document, patch []byte) ([]byte, error), error) {
	switch {
	case patchType == types.JSONPatchType:
		return applyJSONPatch, nil
	case patchType == types.MergePatchType:
		return applyMergePatch, nil
	case patchType == types.StrategicMergePatchType && !k.is(custom):
		return k.applyStrategicPatch, nil
	}
	return nil, refusal(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType,
		fmt.Sprintf("%s take no patch of type %q", k.resource(), patchType))
}

func applyJSONPatch(document, patch []byte) ([]byte, error) {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	patched, err := operations.Apply(document)
	if err != nil {
		return nil, refusal(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, err.Error())
	}
	return patched, nil
}

func applyMergePatch(document, patch []byte) ([]byte, error) {
	if err := requireJSONObject(patch); err != nil {
		return nil, err
	}
	patched, err := jsonpatch.MergePatch(document, patch)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return patched, nil
}

func (k *kind) applyStrategicPatch(document, patch []byte) ([]byte, error) {
	if err := requireJSONObject(patch); err != nil {
		return nil, err
	}
	tagged, err := strategicpatch.NewPatchMetaFromStruct(k.newTyped())
	if err != nil {
		return nil, serverError(err)
	}
	var rules strategicpatch.LookupPatchMeta = tagged
	if k.is(untyped) {
		rules = metadataRules{tagged}
	}
	patched, err := strategicpatch.StrategicMergePatchUsingLookupPatchMeta(document, patch, rules)
	if err != nil {
		return nil, serverError(err)
	}
	return patched, nil
}

func requireJSONObject(patch []byte) error {
	var content map[string]any
	if err := utiljson.Unmarshal(patch, &content); err != nil {
		return apierrors.NewBadRequest("the patch is not a JSON object: " + err.Error())
	}
	return nil
}

// metadataRules merges a kind of which only the metadata has a Go type: elsewhere, lists are replaced.
type metadataRules struct{ strategicpatch.LookupPatchMeta }

func (r metadataRules) LookupPatchMetadataForStruct(name string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	if name == "metadata" {
		return r.LookupPatchMeta.LookupPatchMetadataForStruct(name)
	}
	return r, strategicpatch.PatchMeta{}, nil
}

func (r metadataRules) LookupPatchMetadataForSlice(string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return r, strategicpatch.PatchMeta{}, nil
}

func (c *Cluster) apply(w write, req cluster.PatchRequest) (*unstructured.Unstructured, error) {
	live, err := c.existing(w.kind, req.Namespace, req.Name)
	creating := apierrors.IsNotFound(err) && w.subresource == ""
	if creating {
		live, err = w.kind.empty(), c.requireRight(VerbCreate, w.kind.key(req.Namespace, req.Name))
	}
	if err != nil {
		return nil, err
	}
	next, err := w.merge(live, req)
	if err != nil {
		return nil, err
	}
	if !creating {
		return c.replace(w, live, next)
	}
	if uid := next.GetUID(); uid != "" {
		return nil, preconditionFailed(w.kind, req.Name, "UID", string(uid), "")
	}
	key := w.kind.key(req.Namespace, req.Name)
	if next.GetNamespace() == "" {
		next.SetNamespace(key.Namespace)
	}
	if err := requireKey(next, key); err != nil {
		return nil, err
	}
	return c.insert(w, next)
}

// merge returns live with an applied configuration merged in.
func (w write) merge(live *unstructured.Unstructured, req cluster.PatchRequest) (*unstructured.Unstructured, error) {
	applied := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(req.Patch, &applied.Object); err != nil {
		return nil, apierrors.NewBadRequest("the patch is not a YAML object: " + err.Error())
	}
	merged, err := w.applyFields(live, applied, ptr.Deref(req.Options.Force, false))
	if err != nil {
		return nil, serverError(err)
	}
	next, err := w.kind.decode(merged.Object, false)
	if err != nil {
		return nil, serverError(err)
	}
	return next, nil
}

func refusal(code int32, reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}
