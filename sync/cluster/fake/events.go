package fake

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	coreEventGVK = corev1.SchemeGroupVersion.WithKind("Event")
	newEventGVK  = eventsv1.SchemeGroupVersion.WithKind("Event")
)

// eventFieldNames holds, by their names in the core group, the fields that events.k8s.io names otherwise.
var eventFieldNames = map[string]string{
	"count":              "deprecatedCount",
	"firstTimestamp":     "deprecatedFirstTimestamp",
	"involvedObject":     "regarding",
	"lastTimestamp":      "deprecatedLastTimestamp",
	"message":            "note",
	"reportingComponent": "reportingController",
	"source":             "deprecatedSource",
}

// twinOf returns an Event as the other of its two groups shows it, and nil for any other object. A server stores one
// object for both groups. The fake stores two, and writes and removes them together.
func (c *Cluster) twinOf(obj *unstructured.Unstructured) *unstructured.Unstructured {
	var other schema.GroupVersionKind
	switch obj.GroupVersionKind() {
	case coreEventGVK:
		other = newEventGVK
	case newEventGVK:
		other = coreEventGVK
	default:
		return nil
	}
	twin := &unstructured.Unstructured{Object: maps.Clone(obj.Object)}
	twin.SetGroupVersionKind(other)
	for from, to := range eventFieldNames {
		if other == coreEventGVK {
			from, to = to, from
		}
		setOrDelete(twin.Object, to, obj.Object[from])
		delete(twin.Object, from)
	}
	// This copies the content, and cannot fail, as the fields have the same types in both groups.
	twin, _ = c.kinds.of(twin).decode(twin.Object, false)
	return twin
}
