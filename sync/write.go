package sync

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/options"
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
		if result.err = p.obstacle(t, d); result.err != nil || d.action == ActionNone {
			return result
		}
		if isTerminating(t.live) && !t.abandonedHook() {
			result.wait = deletionWait(t.live)
			return result
		}
		obj, err := p.send(ctx, t, d)
		switch {
		case err == nil:
			t.live, t.changed = obj, true
			return result
		case errors.Is(err, errOutdated):
			begun = new(result.task) // the first of its requests is done
			p.reread(ctx, t)
		case isStale(err, t.live):
			p.reread(ctx, t)
		case apierrors.IsInvalid(err) && p.recreatesWhenInvalid(t, d):
			d.set(ActionRecreate, CommandDeleteAndCreate, "the server refuses to change it in place")
			p.checkRival(t, d)
		default:
			result.err = p.writeError(t, err)
			return result
		}
	}
	result.err = t.fault(newError(layerOf(t), ErrUnavailable, errOutdated))
	return result
}

func (p *pass) obstacle(t *target, d *decision) *Error {
	if d.patched && !p.request.DryRun && !slices.Contains(p.inventory.Patched, t.key) {
		// It appeared after the inventory was written. The next step records it first.
		return t.fault(newError(LayerApply, ErrUnavailable, errOutdated))
	}
	return d.blocker()
}

// abandonedHook reports whether only our own finalizer, left by an earlier run, may be keeping a hook's object.
func (t *target) abandonedHook() bool {
	return t.spec.Hook && holdsHookFinalizer(t.live)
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
	case t.live != nil && t.abandonedHook() && (d.action == ActionRecreate || isTerminating(t.live)):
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
	if d.write.Migrate != nil && !w.dryRun {
		migrator := w
		migrator.strict = false
		if _, err := migrator.patch(ctx, types.JSONPatchType, d.write.Migrate); err != nil {
			return nil, err
		}
	}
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

func (p *pass) deleteToRecreate(ctx context.Context, t *target, d *decision) error {
	if t.spec.Hook {
		return p.writerFor(t, d).delete(ctx, p.propagation())
	}
	if err := p.tryReplacement(ctx, t, d); err != nil {
		return err
	}
	return p.writerFor(t, d).delete(ctx, metav1.DeletePropagationBackground)
}

// tryReplacement makes sure that the server would accept the new object. It admits and validates an object before
// it notices that the name is taken, so that answer is the one to hope for.
func (p *pass) tryReplacement(ctx context.Context, t *target, d *decision) error {
	obj, err := d.merge.Replacement()
	if err == nil && !t.is(options.Replace) {
		_, err = d.merge.Write() // an apply must fit its annotation too
	}
	if err != nil {
		return newError(LayerValidation, ErrInvalidInput, err)
	}
	w := p.writerFor(t, d)
	w.dryRun = true
	if _, err := w.create(ctx, withoutHeldAllocations(obj, t.live)); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("not deleted, because its replacement would be refused: %w", err)
	}
	return nil
}

// withoutHeldAllocations leaves out the addresses and ports of a Service that only its predecessor is using.
func withoutHeldAllocations(obj, live *unstructured.Unstructured) *unstructured.Unstructured {
	if obj.GroupVersionKind().GroupKind() != (schema.GroupKind{Kind: "Service"}) {
		return obj
	}
	obj = obj.DeepCopy()
	spec, _ := obj.Object["spec"].(map[string]any)
	liveSpec, _ := live.Object["spec"].(map[string]any)
	for _, field := range []string{"clusterIP", "clusterIPs", "healthCheckNodePort"} {
		if reflect.DeepEqual(spec[field], liveSpec[field]) && liveSpec["clusterIP"] != "None" {
			delete(spec, field)
		}
	}
	ports, _ := spec["ports"].([]any)
	livePorts, _ := liveSpec["ports"].([]any)
	for _, item := range ports {
		port, _ := item.(map[string]any)
		if slices.ContainsFunc(livePorts, func(held any) bool {
			heldPort, _ := held.(map[string]any)
			return reflect.DeepEqual(heldPort["nodePort"], port["nodePort"])
		}) {
			delete(port, "nodePort")
		}
	}
	return obj
}
