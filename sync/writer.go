package sync

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
)

// writer sends the writes for one object. Every write of the engine's passes through it, so this is where a dry run
// is made one and where a Secret's values are kept out of the server's errors.
type writer struct {
	cluster cluster.Cluster
	key     cluster.Key
	// desired is nil for an object that is only deleted or released, and live for one that does not exist.
	desired, live *unstructured.Unstructured
	// sensitive names the annotations that are as secret as a Secret's values.
	sensitive []string

	manager        string
	strict         bool
	forceConflicts bool
	dryRun         bool
}

func (p *pass) writerFor(t *target, d *decision) writer {
	return writer{
		cluster: p.policy.writes, key: t.key, desired: t.object, live: t.live, sensitive: p.cfg.SensitiveAnnotations,
		manager: p.managerOf(t, d), strict: t.is(options.Validate), forceConflicts: t.is(options.ForceConflicts),
		dryRun: p.request.DryRun,
	}
}

func (p *pass) writerOn(live *unstructured.Unstructured) writer {
	return writer{
		cluster: p.policy.writes, key: cluster.KeyOf(live), live: live, sensitive: p.cfg.SensitiveAnnotations,
		manager: p.cfg.FieldManager, dryRun: p.request.DryRun,
	}
}

// settings sums up what, beside the request's body, decides the server's answer.
func (w writer) settings() string { return fmt.Sprint(w.manager, w.strict, w.forceConflicts) }

func (w writer) dryRunOption() []string {
	if w.dryRun {
		return []string{metav1.DryRunAll}
	}
	return nil
}

func (w writer) validation() string {
	if w.strict {
		return metav1.FieldValidationStrict
	}
	return metav1.FieldValidationIgnore
}

func (w writer) redact(err error) error {
	if err == nil {
		return nil
	}
	return append(secret.ValuesOf(w.desired, w.live), secret.AnnotationsOf(w.sensitive, w.desired, w.live)...).Redact(err)
}

func (w writer) create(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	created, err := w.cluster.Create(ctx, cluster.CreateRequest{Object: obj, Options: metav1.CreateOptions{
		DryRun: w.dryRunOption(), FieldManager: w.manager, FieldValidation: w.validation(),
	}})
	return created, w.redact(err)
}

// update puts obj in place of the live object as it was read.
func (w writer) update(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	obj = withOwnMetadata(obj)
	obj.SetResourceVersion(w.live.GetResourceVersion())
	updated, err := w.cluster.Update(ctx, cluster.UpdateRequest{Object: obj, Options: metav1.UpdateOptions{
		DryRun: w.dryRunOption(), FieldManager: w.manager, FieldValidation: w.validation(),
	}})
	return updated, w.redact(err)
}

func (w writer) patch(ctx context.Context, patchType types.PatchType, patch []byte) (*unstructured.Unstructured, error) {
	subject := w.desired
	if subject == nil {
		subject = w.live
	}
	req := cluster.PatchRequest{
		GVK: subject.GroupVersionKind(), Namespace: w.key.Namespace, Name: w.key.Name, Type: patchType, Patch: patch,
		Options: metav1.PatchOptions{DryRun: w.dryRunOption(), FieldManager: w.manager, FieldValidation: w.validation()},
	}
	if patchType == types.ApplyPatchType {
		req.Options.Force = &w.forceConflicts
	}
	patched, err := w.cluster.Patch(ctx, req)
	return patched, w.redact(err)
}

// delete removes the live object only as it was read, so that whatever was checked about it still holds.
func (w writer) delete(ctx context.Context, propagation metav1.DeletionPropagation) error {
	return w.redact(w.cluster.Delete(ctx, cluster.DeleteRequest{
		GVK: w.live.GroupVersionKind(), Namespace: w.key.Namespace, Name: w.key.Name,
		Options: metav1.DeleteOptions{
			DryRun:            w.dryRunOption(),
			PropagationPolicy: &propagation,
			Preconditions:     &metav1.Preconditions{UID: new(w.live.GetUID()), ResourceVersion: new(w.live.GetResourceVersion())},
		},
	}))
}

func (p *pass) propagation() metav1.DeletionPropagation {
	switch p.appOption(options.PrunePropagationPolicy).Value {
	case options.Background:
		return metav1.DeletePropagationBackground
	case options.Orphan:
		return metav1.DeletePropagationOrphan
	default:
		return metav1.DeletePropagationForeground
	}
}
