package write

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// deleteToRecreate deletes the live object of a decision. If it has to wait first, it deletes nothing and says why in blocked.
func (w Writer) deleteToRecreate(ctx context.Context, d *decide.Decision) (blocked string, err error) {
	permit := d.Deletion.Permit()
	if !d.Object.Spec.Hook {
		if err := w.checkReplacement(ctx, d); err != nil {
			return "", fmt.Errorf("not deleted, because its replacement would be refused: %w", err)
		}
	}
	if err := w.expandClaims(ctx, d); err != nil {
		return "", err
	}
	if permit.SparesClaims() {
		if blocked, err := w.disownClaims(ctx, d.Live); blocked != "" || err != nil {
			return blocked, err
		}
	}
	return "", thenReadAgain(w.delete(ctx, permit))
}

// checkReplacement makes sure that the server would accept the new object.
func (w Writer) checkReplacement(ctx context.Context, d *decide.Decision) error {
	wantsNewPorts, err := w.tryReplacement(ctx, d)
	if err != nil || !wantsNewPorts {
		return err
	}
	// A dry run does not check that a node port is free, so this is a real update. The server allocates ports before it
	// validates the rest, so an update that is invalid for other reasons has shown that the ports are free.
	service, err := d.Merge.Replacement()
	if err == nil {
		_, err = w.senderFor(d).update(ctx, service)
	}
	aboutPorts := slices.ContainsFunc(fault.Causes(err), func(c metav1.StatusCause) bool {
		return strings.HasSuffix(strings.ToLower(c.Field), "nodeport")
	})
	if apierrors.IsInvalid(err) && !aboutPorts {
		return nil
	}
	return err
}

// tryReplacement creates the new object in a dry run. The server admits and validates an object before it notices that
// the name is taken, so AlreadyExists means success. It also tries the resizing of a StatefulSet's PVCs.
func (w Writer) tryReplacement(ctx context.Context, d *decide.Decision) (wantsNewPorts bool, err error) {
	obj, err := d.Merge.Replacement()
	if err != nil {
		return false, fault.New(fault.Validation, fault.InvalidInput, err)
	}
	probe, wantsNewPorts := withoutHeldAllocations(obj, d.Live)
	if _, err = w.senderFor(d).dryly().create(ctx, probe); apierrors.IsAlreadyExists(err) {
		err = nil
	}
	if err == nil {
		err = w.tryExpansion(ctx, d)
	}
	return wantsNewPorts, err
}

// withoutHeldAllocations returns a Service without the cluster IPs and node ports that the live Service holds, and
// reports whether it asks for other node ports.
func withoutHeldAllocations(obj, current *unstructured.Unstructured) (_ *unstructured.Unstructured, wantsNewPorts bool) {
	if object.KindOf(obj) != object.Service {
		return obj, false
	}
	obj = obj.DeepCopy()
	spec, liveSpec := object.Field[fields](obj.Object, "spec"), object.Field[fields](current.Object, "spec")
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
func eachNodePort(spec fields, drop func(port int64) bool) {
	visit := func(in fields, name string) {
		if port, set := in[name].(int64); set && drop(port) {
			delete(in, name)
		}
	}
	visit(spec, "healthCheckNodePort")
	for _, item := range object.Field[[]any](spec, "ports") {
		port, _ := item.(fields)
		visit(port, "nodePort")
	}
}

// disownClaims takes a StatefulSet out of the owners of its PVCs, so that the garbage collector deletes only its pods.
// The retention policy is changed first, or the StatefulSet's controller would put the owner back.
func (w Writer) disownClaims(ctx context.Context, statefulSet *unstructured.Unstructured) (blocked string, err error) {
	claims, err := w.Reader.Claims(ctx, statefulSet.GetNamespace())
	switch owns := decide.OwnsClaims(statefulSet); {
	case apierrors.IsForbidden(err) && !owns:
		return "", nil
	case err != nil:
		return "", fmt.Errorf("not deleted, because its PVCs might be deleted too: %w", err)
	case owns:
		retain := fields{"persistentVolumeClaimRetentionPolicy": fields{"whenDeleted": "Retain"}}
		return "", thenReadAgain(w.senderOn(statefulSet).edit(ctx, fields{}, retain))
	}
	observed := object.Field[int64](statefulSet.Object, "status", "observedGeneration")
	isOwner := func(owner metav1.OwnerReference) bool { return owner.UID == statefulSet.GetUID() }
	for i := range claims {
		owners := claims[i].GetOwnerReferences()
		if !slices.ContainsFunc(owners, isOwner) {
			continue
		}
		if observed > 0 && observed < statefulSet.GetGeneration() {
			return "its controller has yet to see that its PVCs are to stay", nil
		}
		if err := w.senderOn(&claims[i]).edit(ctx, fields{"ownerReferences": slices.DeleteFunc(owners, isOwner)}, nil); err != nil {
			return "", fmt.Errorf("not deleted, because the PVC %s would be deleted too: %w", claims[i].GetName(), err)
		}
	}
	return "", nil
}
