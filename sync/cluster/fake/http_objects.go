package fake

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/sync/cluster"
)

// resourcePath is what follows the group and version in a URL.
type resourcePath struct {
	namespace, plural, name, subresource string
}

func parseResourcePath(path []string) (p resourcePath) {
	// In namespaces/NAME/X, X is a resource in that namespace, unless it is one of the Namespace's own subresources.
	if len(path) > 2 && path[0] == "namespaces" && path[2] != statusSubresource && path[2] != "finalize" {
		p.namespace, path = path[1], path[2:]
	}
	p.plural = path[0]
	if len(path) > 1 {
		p.name, p.subresource = path[1], strings.Join(path[2:], "/")
	}
	return p
}

// resourceCall is a request for the objects of one kind.
type resourceCall struct {
	httpCall
	resourcePath
	kind *kind
	// metadataOnly is set if the client asks for PartialObjectMetadata.
	metadataOnly bool
}

func (h httpCall) routeResource(ctx context.Context, gv schema.GroupVersion, path []string) (any, error) {
	at := parseResourcePath(path)
	if gv == authorizationv1.SchemeGroupVersion {
		return h.review(ctx, at)
	}
	k, err := locked(h.cluster, func() (*kind, error) { return h.kindAt(gv, at) })
	if err != nil {
		return nil, err
	}
	form, err := h.acceptedForm(metav1.SchemeGroupVersion.WithKind(partialKind), metav1.SchemeGroupVersion.WithKind(partialListKind))
	if err != nil {
		return nil, err
	}
	r := resourceCall{httpCall: h, resourcePath: at, kind: k, metadataOnly: form != ""}
	if r.name == "" {
		return r.routeCollection(ctx)
	}
	return r.routeObject(ctx)
}

// kindAt finds the kind that a URL leads to. It does so in a broken group too, so that the request is recorded before it
// fails.
func (h httpCall) kindAt(gv schema.GroupVersion, at resourcePath) (*kind, error) {
	for _, k := range h.cluster.kinds.servedIn(gv) {
		inScope := k.is(namespaced) == (at.namespace != "") || at.namespace == "" && at.name == ""
		if k.plural == at.plural && inScope {
			return k, nil
		}
	}
	return nil, cmp.Or(h.cluster.kinds.outage(gv), h.unknownPath())
}

func (r resourceCall) routeCollection(ctx context.Context) (any, error) {
	switch method := r.request.Method; {
	case method == http.MethodGet:
		return r.listOrWatch(ctx)
	case r.kind.is(namespaced) && r.namespace == "":
	case method == http.MethodPost:
		return r.create(ctx)
	case method == http.MethodDelete && slices.Contains(r.kind.verbs(), string(VerbDeleteCollection)):
		return r.deleteCollection(ctx)
	}
	return nil, r.methodNotAllowed()
}

// verbsByMethod holds the verbs of requests that name an object.
var verbsByMethod = map[string]Verb{
	http.MethodGet: VerbGet, http.MethodPost: VerbCreate, http.MethodPut: VerbUpdate, http.MethodPatch: VerbPatch, http.MethodDelete: VerbDelete,
}

func (r resourceCall) routeObject(ctx context.Context) (any, error) {
	switch verb := verbsByMethod[r.request.Method]; {
	case verb == "":
	case verb == VerbGet && r.kind.gvk == podKind && r.subresource == logSubresource:
		return r.log(ctx)
	case r.subresource != "" && !slices.Contains(r.kind.subresources(), r.subresource):
		return serve(ctx, r.cluster, r.logged(verb), func() (any, error) { return nil, r.missingSubresource() })
	case verb == VerbGet:
		return r.answer(r.get(ctx))
	case verb == VerbUpdate:
		return r.answer(r.update(ctx))
	case verb == VerbPatch:
		return r.patch(ctx)
	case verb == VerbDelete && r.subresource == "":
		return r.delete(ctx)
	}
	return nil, r.methodNotAllowed()
}

// missingSubresource returns the error for a subresource that is not served: NotFound if a real server lacks it too, and
// otherwise an error that says the fake does not model it.
func (r resourceCall) missingSubresource() error {
	if r.kind.is(custom) || r.subresource == statusSubresource || r.subresource == scaleSubresource {
		return refusal(http.StatusNotFound, metav1.StatusReasonNotFound, fmt.Sprintf(
			"the server could not find the requested resource: %s have no subresource %q", r.kind.resource(), r.subresource))
	}
	return notModelled(fmt.Sprintf("the subresource %q of %s", r.subresource, r.kind.resource()))
}

func (r resourceCall) logged(verb Verb) Request {
	return Request{Verb: verb, Key: r.kind.key(r.namespace, r.name), Subresource: r.subresource, DryRun: r.request.URL.Query().Has("dryRun")}
}

// answer gives an object the form that the client has asked for.
func (r resourceCall) answer(obj *unstructured.Unstructured, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return r.content(obj), nil
}

func (r resourceCall) content(obj *unstructured.Unstructured) map[string]any {
	if r.metadataOnly {
		return partialContent(obj)
	}
	return obj.Object
}

func (r resourceCall) get(ctx context.Context) (*unstructured.Unstructured, error) {
	return serve(ctx, r.cluster, r.logged(VerbGet), func() (*unstructured.Unstructured, error) {
		k, err := r.cluster.kinds.reach(r.kind.gvk)
		if err != nil {
			return nil, err
		}
		live, err := r.cluster.existing(k, r.namespace, r.name)
		if err != nil || r.subresource != scaleSubresource {
			return live, err
		}
		return k.scaleOf(live)
	})
}

// readTarget decodes the object to write, which must agree with the URL.
func (r resourceCall) readTarget(gvk schema.GroupVersionKind) (*unstructured.Unstructured, error) {
	obj, err := r.readObject(gvk)
	if err != nil {
		return nil, err
	}
	if obj.GetNamespace() == "" || !r.kind.is(namespaced) {
		obj.SetNamespace(r.namespace)
	}
	if obj.GetNamespace() != r.namespace {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the object's namespace is %q, but the request's is %q", obj.GetNamespace(), r.namespace))
	}
	if r.name != "" && obj.GetName() != r.name {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the object's name is %q, but the request's is %q", obj.GetName(), r.name))
	}
	return obj, nil
}

func (r resourceCall) create(ctx context.Context) (_ any, err error) {
	var req cluster.CreateRequest
	req.Object, err = r.readTarget(r.kind.gvk)
	if err = cmp.Or(err, r.readQuery(&req.Options)); err != nil {
		return nil, err
	}
	req.Options.FieldManager = r.fieldManager(req.Options.FieldManager)
	obj, err := r.cluster.Create(ctx, req)
	if err != nil {
		return nil, err
	}
	return createdAnswer(r.content(obj)), nil
}

func (r resourceCall) update(ctx context.Context) (_ *unstructured.Unstructured, err error) {
	req, gvk := cluster.UpdateRequest{Subresource: r.subresource}, r.kind.gvk
	if r.subresource == scaleSubresource {
		gvk = scaleGVK
	}
	req.Object, err = r.readTarget(gvk)
	if err = cmp.Or(err, r.readQuery(&req.Options)); err != nil {
		return nil, err
	}
	req.Options.FieldManager = r.fieldManager(req.Options.FieldManager)
	if r.subresource == scaleSubresource {
		return r.cluster.updateScale(ctx, r.kind.gvk, req)
	}
	return r.cluster.Update(ctx, req)
}

func (r resourceCall) patch(ctx context.Context) (any, error) {
	req := cluster.PatchRequest{
		GVK: r.kind.gvk, Namespace: r.namespace, Name: r.name, Subresource: r.subresource,
		Type: types.PatchType(r.mediaType()), Patch: r.body,
	}
	if err := r.readQuery(&req.Options); err != nil {
		return nil, err
	}
	if req.Type != types.ApplyPatchType {
		req.Options.FieldManager = r.fieldManager(req.Options.FieldManager)
	}
	if r.subresource == scaleSubresource {
		return r.answer(r.cluster.patchScale(ctx, req))
	}
	obj, created, err := r.cluster.patchOne(ctx, req)
	if err == nil && created {
		return createdAnswer(r.content(obj)), nil
	}
	return r.answer(obj, err)
}

func (r resourceCall) readDeleteOptions() (options metav1.DeleteOptions, err error) {
	if len(r.body) > 0 {
		err = r.readBody(&options)
	} else {
		err = r.readQuery(&options)
	}
	return options, err
}

// delete deletes the object. It answers with the object if that is still terminating, and otherwise with a Status.
func (r resourceCall) delete(ctx context.Context) (any, error) {
	options, err := r.readDeleteOptions()
	if err != nil {
		return nil, err
	}
	remaining, err := r.cluster.deleteOne(ctx, cluster.DeleteRequest{GVK: r.kind.gvk, Namespace: r.namespace, Name: r.name, Options: options})
	if err != nil || remaining != nil {
		return r.answer(remaining, err)
	}
	details := &metav1.StatusDetails{Group: r.kind.gvk.Group, Kind: r.kind.plural, Name: r.name}
	return metav1.Status{TypeMeta: statusTypeMeta, Status: metav1.StatusSuccess, Details: details}, nil
}
