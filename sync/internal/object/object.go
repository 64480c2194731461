// Package object answers small questions about one Kubernetes object, be it a manifest or a live object. It never
// changes an object: manifests and live objects share memory with each other and with later calls.
package object

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/internal/dependson"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
)

// KindOf returns the object's group and kind.
func KindOf(obj *unstructured.Unstructured) schema.GroupKind {
	return obj.GroupVersionKind().GroupKind()
}

// Field returns the value at a path without copying it. It is zero if the path is missing or holds another type.
func Field[T any](fields map[string]any, path ...string) T {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
	typed, _ := value.(T)
	return typed
}

// Annotations returns the object's annotations. GetAnnotations would return none if one of them is null.
func Annotations(obj *unstructured.Unstructured) map[string]string {
	annotations, _, _ := unstructured.NestedNullCoercingStringMap(obj.Object, "metadata", "annotations")
	return annotations
}

// HookSpec returns the wave and hook settings of a live object, leaving out any that are invalid.
func HookSpec(obj *unstructured.Unstructured) hooks.Spec {
	spec, _ := hooks.Parse(Annotations(obj))
	return spec
}

// OwnOptions returns the sync options in a live object's annotations. If a value is invalid, the Set's Understood is false.
func OwnOptions(obj *unstructured.Unstructured) options.Set {
	own, _ := options.ParseResource(Annotations(obj))
	return own
}

// DependsOn returns the objects that a live object depends on, leaving out any item that is invalid.
func DependsOn(obj *unstructured.Unstructured) []cluster.Key {
	keys, _ := dependson.Parse(Field[string](obj.Object, "metadata", "annotations", dependson.Annotation))
	return keys
}

// WithOwnMetadata returns a copy in which the direct fields of metadata can be set. All else is shared with obj.
func WithOwnMetadata(obj *unstructured.Unstructured) *unstructured.Unstructured {
	fields := maps.Clone(obj.Object)
	fields["metadata"] = maps.Clone(Field[map[string]any](fields, "metadata"))
	return &unstructured.Unstructured{Object: fields}
}

// IsTerminating reports whether obj has been deleted and is not gone yet. A nil object is not.
func IsTerminating(obj *unstructured.Unstructured) bool {
	return obj != nil && obj.GetDeletionTimestamp() != nil
}

// HasFinalizer reports whether obj has the finalizer. A nil object has none.
func HasFinalizer(obj *unstructured.Unstructured, finalizer string) bool {
	return obj != nil && slices.Contains(obj.GetFinalizers(), finalizer)
}

// NeedsController reports whether obj has a finalizer that neither the garbage collector nor the engine will remove.
func NeedsController(obj *unstructured.Unstructured) bool {
	return slices.ContainsFunc(obj.GetFinalizers(), func(finalizer string) bool {
		return finalizer != metav1.FinalizerDeleteDependents && finalizer != metav1.FinalizerOrphanDependents && finalizer != hooks.Finalizer
	})
}

// AwaitsCollector reports whether obj is being deleted, and waits only for the cluster's own controllers, such as
// the garbage collector.
func AwaitsCollector(obj *unstructured.Unstructured) bool {
	return IsTerminating(obj) && !NeedsController(obj) && !HasFinalizer(obj, hooks.Finalizer)
}

// ContentOf returns the test for whether an object is inside a Namespace, or is of the kind that a CRD defines.
func ContentOf(container *unstructured.Unstructured) func(cluster.Key) bool {
	if KindOf(container) == Namespace {
		name := container.GetName()
		return func(key cluster.Key) bool { return key.Namespace == name }
	}
	kind := crd.Defines(container)
	return func(key cluster.Key) bool { return key.GroupKind() == kind }
}

// VolumeOf returns the PersistentVolume that obj names, if obj is a PersistentVolumeClaim.
func VolumeOf(obj *unstructured.Unstructured) (volume cluster.Key, named bool) {
	name := Field[string](obj.Object, "spec", "volumeName")
	return Key(Volume, "", name), name != "" && KindOf(obj) == Claim
}

// OtherWriters returns the field managers, other than the given one, that own fields of obj at or below a path such as
// "spec". It leaves out writes to the status.
func OtherWriters(obj *unstructured.Unstructured, manager string, path ...string) (others []string) {
	for _, item := range Field[[]any](obj.Object, "metadata", "managedFields") {
		entry, _ := item.(map[string]any)
		fields := Field[map[string]any](entry, "fieldsV1")
		for _, name := range path {
			fields = Field[map[string]any](fields, "f:"+name)
		}
		if name := Field[string](entry, "manager"); name != manager && entry["subresource"] != "status" && len(fields) > 0 {
			others = append(others, name)
		}
	}
	slices.Sort(others)
	return slices.Compact(others)
}

// LastWrite returns when a field manager last changed obj, and whether it owns any of its fields. A nil object has none.
func LastWrite(obj *unstructured.Unstructured, manager string) (at time.Time, found bool) {
	if obj == nil {
		return at, false
	}
	// GetManagedFields would convert every entry's whole set of fields.
	for _, item := range Field[[]any](obj.Object, "metadata", "managedFields") {
		if entry, _ := item.(map[string]any); entry["manager"] == manager {
			found = true
			if written, err := time.Parse(time.RFC3339, Field[string](entry, "time")); err == nil && written.After(at) {
				at = written
			}
		}
	}
	return at, found
}
