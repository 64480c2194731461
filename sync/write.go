package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// writeAttempts bounds how often one step reads and writes an object that keeps changing.
const writeAttempts = 8

// errOutdated says that the live object is no longer as it was read, so the decision must be made again.
var errOutdated = errors.New("the object keeps changing while it is written")

// written is how the attempt to write one target ended: with the task that was done, with a wait or with an error.
type written struct {
	task Task
	wait *Wait
	err  *Error
}

// write carries out the decision on t, deciding again whenever the live object turns out to have changed.
func (p *pass) write(ctx context.Context, t *target) written {
	var result written
	var begun *Task
	for range writeAttempts {
		d := p.decide(ctx, t)
		result = written{task: p.taskOf(t, d)}
		if begun != nil {
			result.task = *begun
		}
		if result.err = p.obstacle(t, d); result.err != nil || d.action == ActionUnchanged {
			return result
		}
		if isTerminating(t.live) && !holdsHookFinalizer(t.live) {
			result.wait = deletionWait(t.live)
			return result
		}
		obj, err := p.send(ctx, t, d)
		switch {
		case err == nil:
			if t.live, t.changed = obj, true; !p.request.DryRun {
				p.seen.note(obj)
			}
			return result
		case errors.Is(err, errOutdated):
			begun = new(result.task) // the first of its requests is done
			p.reread(ctx, t)
		case isStale(err, t.live):
			p.reread(ctx, t)
		case apierrors.IsInvalid(err) && p.recreatesWhenInvalid(t, d):
			d.set(ActionRecreate, CommandDeleteAndCreate, "the server refuses to change it in place")
			p.checkLive(t, d)
		default:
			result.err = p.writeError(t, err)
			return result
		}
	}
	result.err = t.fault(newError(layerOf(t), ErrUnavailable, errOutdated))
	return result
}

func (p *pass) obstacle(t *target, d *decision) *Error {
	if d.patched && !p.request.DryRun && (p.inventory == nil || !slices.Contains(p.inventory.Patched, t.key)) {
		// It appeared after the inventory was written. The next step records it first.
		return t.fault(newError(LayerApply, ErrUnavailable, errOutdated))
	}
	return d.blocker()
}

func (p *pass) recreatesWhenInvalid(t *target, d *decision) bool {
	return (d.action == ActionUpdate || d.action == ActionReplace) && !d.patched && p.mayRecreate(t)
}

// isStale reports whether a write failed only because the object was not as it had been read.
func isStale(err error, live *unstructured.Unstructured) bool {
	replaced := slices.ContainsFunc(causesOf(err), func(c metav1.StatusCause) bool { return c.Field == "metadata.uid" })
	return replaced || apierrors.IsConflict(err) && fieldConflicts(err) == nil ||
		apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && live != nil
}

func (p *pass) writeError(t *target, err error) *Error {
	failure := t.fault(requestError(layerOf(t), err))
	if apierrors.IsNotFound(err) && strings.HasPrefix(err.Error(), "namespaces ") {
		failure.Err = fmt.Errorf("%w: %s", err, namespaceAdvice)
	}
	if failure.Code == ErrRefused && t.definition != nil && t.definition.changed {
		// The server may still be using the CRD's previous schema. If so, the next step succeeds.
		failure.Code = ErrUnavailable
	}
	return failure
}

func layerOf(t *target) Layer {
	if t.spec.Hook {
		return LayerHook
	}
	return LayerApply
}

// send makes the requests of one decision. It returns errOutdated after one that only prepares the write.
func (p *pass) send(ctx context.Context, t *target, d *decision) (*unstructured.Unstructured, error) {
	w := p.writerFor(t, d)
	switch {
	case t.live != nil && holdsHookFinalizer(t.live) && (d.action == ActionRecreate || isTerminating(t.live)):
		// An operation that was never finished has left it.
		return nil, thenAgain(p.releaseFinalizer(ctx, t.live))
	case d.action == ActionRecreate:
		return nil, thenAgain(p.deleteToRecreate(ctx, t, d))
	case d.write.Create != nil:
		return w.create(ctx, d.write.Create)
	case d.command == CommandClientSideApply:
		return w.patch(ctx, types.MergePatchType, d.write.Patch)
	case d.command == CommandServerSideApply:
		return applyServerSide(ctx, w, d)
	}
	obj, err := d.merge.Replacement()
	if err != nil {
		return nil, err
	}
	if d.command == CommandCreate {
		return w.create(ctx, obj)
	}
	return w.update(ctx, withFinalizersOf(obj, t.live))
}

func thenAgain(err error) error {
	if err != nil {
		return err
	}
	return errOutdated
}

func applyServerSide(ctx context.Context, w writer, d *decision) (*unstructured.Unstructured, error) {
	if d.write.Migrate != nil && w.dryRun {
		return tryBeforeMigration(ctx, w, d)
	}
	if d.write.Migrate != nil {
		migrator := w
		migrator.strict = false
		if _, err := migrator.patch(ctx, types.JSONPatchType, d.write.Migrate); err != nil {
			return nil, err
		}
	}
	return applyOrRepair(ctx, w, d)
}

// tryBeforeMigration disregards conflicts with the managers whose fields a real run would have taken over by then.
func tryBeforeMigration(ctx context.Context, w writer, d *decision) (*unstructured.Unstructured, error) {
	obj, err := applyOrRepair(ctx, w, d)
	conflict := fieldConflicts(err)
	if conflict == nil || slices.ContainsFunc(conflict.Conflicts, func(c FieldConflict) bool {
		return c.Manager != w.manager && !slices.Contains(d.migrateFrom, c.Manager)
	}) {
		return obj, err
	}
	w.forceConflicts = true
	return applyOrRepair(ctx, w, d)
}

func applyOrRepair(ctx context.Context, w writer, d *decision) (*unstructured.Unstructured, error) {
	obj, err := w.patch(ctx, types.ApplyPatchType, d.write.Apply)
	if d.write.Repair == nil || !apierrors.IsInvalid(err) {
		return obj, err
	}
	if obj, err = w.patch(ctx, types.MergePatchType, d.write.Repair); w.dryRun {
		return obj, err
	}
	return nil, thenAgain(err)
}

// withFinalizersOf keeps a replacement from dropping what controllers need in order to clean up.
func withFinalizersOf(obj, live *unstructured.Unstructured) *unstructured.Unstructured {
	finalizers := live.GetFinalizers()
	for _, finalizer := range obj.GetFinalizers() {
		if !slices.Contains(finalizers, finalizer) {
			finalizers = append(finalizers, finalizer)
		}
	}
	obj = withOwnMetadata(obj)
	obj.SetFinalizers(finalizers)
	return obj
}
