package operator

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// This file has the writes to the resource itself.

// errOvertaken says that the resource has changed or gone since it was read. The next pass begins from what is stored.
var errOvertaken = errors.New("the resource has changed")

func overtaken(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return errOvertaken
	}
	return err
}

// store writes the status under the resourceVersion that the pass read, and only then records events and metrics. The write
// is never retried on a newer version, which could put this pass's State over a later one.
func (p *pass) store(ctx context.Context) error {
	if !p.kind.sameStatus(p.storedResource, p.resource) {
		if err := p.writeStatus(ctx); err != nil {
			return err
		}
	}
	active := p.status.Operation.Active()
	p.operating.Store(active)
	if !active && !p.deleting() {
		p.atRest = p.resource.DeepCopyObject().(client.Object)
	}
	if !p.doomed { // a namespace that is being deleted accepts no event
		p.announce()
	}
	p.observe()
	return nil
}

// writeStatus updates the status subresource. It tells a CRD that cannot hold the status from a conflict with another
// writer, as only a conflict is worth another pass at once.
func (p *pass) writeStatus(ctx context.Context) error {
	sent := p.status.DeepCopy()
	switch err := p.client.Status().Update(ctx, p.resource); {
	case apierrors.IsNotFound(err) && p.server.Get(ctx, p.key, p.kind.empty()) == nil:
		return fmt.Errorf("the status of the %s %s cannot be written: give its CRD the status subresource: %w", p.kind.Kind, p.key, err)
	case err != nil:
		return overtaken(err)
	case !sameJSON(sent, p.status):
		return fmt.Errorf("the server has dropped a part of the status of the %s %s: generate its CRD again, and apply that", p.kind.Kind, p.key)
	default:
		return nil
	}
}

// sameJSON compares two values as they would be stored, where a time has less precision and an empty list is none.
func sameJSON(a, b any) bool {
	first, firstErr := asStored(a)
	second, secondErr := asStored(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// asStored encodes a value. A byte that is not UTF-8 is sent as an escape, and comes back as the replacement character.
func asStored(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	return bytes.ReplaceAll(text, []byte(`\ufffd`), []byte("\ufffd")), err
}

// setFinalizer adds or removes the operator's finalizer. It patches a copy of the resource, since the server's answer would
// overwrite the status that this pass has changed.
func (p *pass) setFinalizer(ctx context.Context, wanted bool) error {
	finalizer, change := p.kind.qualified(finalizerName), controllerutil.RemoveFinalizer
	if controllerutil.ContainsFinalizer(p.resource, finalizer) == wanted {
		return nil
	}
	if wanted {
		change = controllerutil.AddFinalizer
	}
	changed := p.resource.DeepCopyObject().(client.Object)
	change(changed, finalizer)
	if err := p.client.Patch(ctx, changed, client.MergeFromWithOptions(p.resource, client.MergeFromWithOptimisticLock{})); err != nil {
		return overtaken(err)
	}
	p.resource.SetFinalizers(changed.GetFinalizers())
	p.resource.SetResourceVersion(changed.GetResourceVersion())
	return nil
}
