package sync

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/options"
)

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
	probe, wantsNewPorts := withoutHeldAllocations(obj, t.live)
	dry := w
	dry.dryRun = true
	if _, err = dry.create(ctx, probe); apierrors.IsAlreadyExists(err) {
		err = nil
	}
	if err == nil && wantsNewPorts {
		err = tryNodePorts(ctx, w, withFinalizersOf(obj, t.live))
	}
	if err != nil {
		return fmt.Errorf("not deleted, because its replacement would be refused: %w", err)
	}
	return nil
}

// tryNodePorts sends a real update, as a dry run does not check that a node port can be had. The server allocates
// ports before it validates the rest, so an update that is invalid for other reasons has shown that it can.
func tryNodePorts(ctx context.Context, w writer, service *unstructured.Unstructured) error {
	_, err := w.update(ctx, service)
	aboutPorts := slices.ContainsFunc(causesOf(err), func(c metav1.StatusCause) bool {
		return strings.HasSuffix(strings.ToLower(c.Field), "nodeport")
	})
	if apierrors.IsInvalid(err) && !aboutPorts {
		return nil
	}
	return err
}

// withoutHeldAllocations leaves out the addresses and ports of a Service that only its predecessor is using, and
// reports whether it asks for other node ports.
func withoutHeldAllocations(obj, live *unstructured.Unstructured) (_ *unstructured.Unstructured, wantsNewPorts bool) {
	if obj.GroupVersionKind().GroupKind() != (schema.GroupKind{Kind: "Service"}) {
		return obj, false
	}
	obj = obj.DeepCopy()
	spec, _ := obj.Object["spec"].(map[string]any)
	liveSpec, _ := live.Object["spec"].(map[string]any)
	for _, field := range []string{"clusterIP", "clusterIPs"} {
		if reflect.DeepEqual(spec[field], liveSpec[field]) && liveSpec["clusterIP"] != "None" {
			delete(spec, field)
		}
	}
	held := map[int64]bool{0: true}
	eachNodePort(liveSpec, func(port int64) bool { held[port] = true; return false })
	eachNodePort(spec, func(port int64) bool { wantsNewPorts = wantsNewPorts || !held[port]; return held[port] })
	return obj, wantsNewPorts
}

// eachNodePort visits the node ports of a Service's spec, and removes those for which drop is true.
func eachNodePort(spec map[string]any, drop func(port int64) bool) {
	visit := func(fields map[string]any, name string) {
		if port, set := fields[name].(int64); set && drop(port) {
			delete(fields, name)
		}
	}
	visit(spec, "healthCheckNodePort")
	ports, _ := spec["ports"].([]any)
	for _, item := range ports {
		fields, _ := item.(map[string]any)
		visit(fields, "nodePort")
	}
}
