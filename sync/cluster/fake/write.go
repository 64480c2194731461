package fake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/syncline-io/syncline/sync/cluster"
)

const statusSubresource = "status"

// write says how an object is being written.
type write struct {
	kind        *kind
	subresource string
	manager     string
	time        time.Time
	dryRun      bool
	strict      bool
	// control is set for a write by the test, such as Add or Edit, which may set status along with the rest.
	control bool
}

func (c *Cluster) controlWrite(k *kind, manager string) write {
	return write{kind: k, manager: manager, time: c.clock.Now(), strict: true, control: true}
}

func (c *Cluster) controllerWrite(k *kind) write {
	return write{kind: k, manager: controllerManager, time: c.clock.Now()}
}

func (c *Cluster) requestWrite(gvk schema.GroupVersionKind, req Request, manager, validation string) (write, error) {
	k, err := c.kinds.reach(gvk)
	if err != nil {
		return write{}, err
	}
	if req.Subresource != "" && (req.Subresource != statusSubresource || !k.is(hasStatus)) {
		return write{}, apierrors.NewNotFound(k.resource(), req.Key.Name+"/"+req.Subresource)
	}
	return write{
		kind:        k,
		subresource: req.Subresource,
		manager:     cmp.Or(manager, defaultManager),
		time:        c.clock.Now(),
		dryRun:      req.DryRun,
		strict:      validation == metav1.FieldValidationStrict,
	}, nil
}

// Create implements [cluster.Cluster].
func (c *Cluster) Create(ctx context.Context, req cluster.CreateRequest) (*unstructured.Unstructured, error) {
	if req.Object == nil {
		return nil, apierrors.NewBadRequest("an object is required")
	}
	logged := Request{Verb: VerbCreate, Key: cluster.KeyOf(req.Object), DryRun: len(req.Options.DryRun) > 0}
	return serve(ctx, c, logged, func() (*unstructured.Unstructured, error) {
		w, err := c.requestWrite(req.Object.GroupVersionKind(), logged, req.Options.FieldManager, req.Options.FieldValidation)
		if err != nil {
			return nil, err
		}
		if errs := metavalidation.ValidateCreateOptions(&req.Options); len(errs) > 0 {
			return nil, invalidOptions("CreateOptions", errs)
		}
		return c.create(w, req.Object)
	})
}

func (c *Cluster) create(w write, given *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	next, err := w.kind.decode(given.Object, w.strict)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if next.GetResourceVersion() != "" && !w.control && !w.dryRun {
		return nil, serverError(errors.New("a new object must not have a resourceVersion"))
	}
	return c.insert(w, w.track(w.kind.empty(), next))
}

// Update implements [cluster.Cluster]. The only subresource is "status".
func (c *Cluster) Update(ctx context.Context, req cluster.UpdateRequest) (*unstructured.Unstructured, error) {
	if req.Object == nil {
		return nil, apierrors.NewBadRequest("an object is required")
	}
	logged := Request{
		Verb:        VerbUpdate,
		Key:         cluster.KeyOf(req.Object),
		Subresource: req.Subresource,
		DryRun:      len(req.Options.DryRun) > 0,
	}
	return serve(ctx, c, logged, func() (*unstructured.Unstructured, error) {
		w, err := c.requestWrite(req.Object.GroupVersionKind(), logged, req.Options.FieldManager, req.Options.FieldValidation)
		if err != nil {
			return nil, err
		}
		if errs := metavalidation.ValidateUpdateOptions(&req.Options); len(errs) > 0 {
			return nil, invalidOptions("UpdateOptions", errs)
		}
		return c.update(w, req.Object)
	})
}

func (c *Cluster) update(w write, given *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	next, err := w.kind.decode(given.Object, w.strict)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	live, err := c.existing(w.kind, next.GetNamespace(), next.GetName())
	if err != nil {
		return nil, err
	}
	if uid := next.GetUID(); uid != "" && uid != live.GetUID() {
		return nil, preconditionFailed(w.kind, live.GetName(), "UID", string(uid), string(live.GetUID()))
	}
	if next.GetResourceVersion() == "" && w.kind.updateNeedsVersion() {
		return nil, apierrors.NewInvalid(w.kind.gvk.GroupKind(), live.GetName(), field.ErrorList{
			field.Invalid(field.NewPath("metadata", "resourceVersion"), "", "must be specified for an update"),
		})
	}
	return c.replace(w, live, w.track(live, next))
}

func invalidOptions(name string, errs field.ErrorList) error {
	return apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: name}, "", errs)
}

func preconditionFailed(k *kind, name, what, wanted, actual string) error {
	return apierrors.NewConflict(k.resource(), name, fmt.Errorf("precondition failed: the %s is %q, not %q", what, actual, wanted))
}

// serverError gives err the form in which a server reports it: as it is if it has a status, and else as a 500.
func serverError(err error) error {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		return err
	}
	return refusal(http.StatusInternalServerError, metav1.StatusReasonUnknown, err.Error())
}
