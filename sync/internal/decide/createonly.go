package decide

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/dependson"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// steeringAnnotations say whether and when an object is deleted. They are read from the live object once its manifest is gone.
var steeringAnnotations = []string{options.SyncAnnotation, options.CompareAnnotation, hooks.WaveAnnotation, dependson.Annotation, "helm.sh/resource-policy"}

const onlyCreated = "it exists, and is only ever created"

// leaveAsCreated decides on an existing object that is only ever created. Its content is neither compared nor written.
// If it is the application's and no hook, its marks and protections are updated from the manifest, as a later prune
// reads them from the live object.
func (c Decider) leaveAsCreated(d *Decision) {
	d.set(Unchanged, "", onlyCreated)
	adopted := c.App.Owner.Inherits(d.Live) && c.App.refusesTakeOver(d.Object.Options, d.Live) == nil
	if d.Object.Spec.Hook || !c.App.created(d.Live) && !adopted {
		d.Skipped = true
		return
	}
	marks, metadata := c.marks(d), map[string]any{}
	follow := func(field, key, wanted, present string) {
		if wanted == present {
			return
		}
		if metadata[field] == nil {
			metadata[field] = map[string]any{}
		}
		var value any
		if wanted != "" {
			value = wanted
		}
		object.Field[map[string]any](metadata, field)[key] = value
	}
	follow("labels", tracking.SetLabel, marks.Labels[tracking.SetLabel], tracking.Label(d.Live, tracking.SetLabel))
	follow("annotations", tracking.IDAnnotation, marks.Annotations[tracking.IDAnnotation], tracking.Annotation(d.Live, tracking.IDAnnotation))
	for _, key := range steeringAnnotations {
		// An annotation that someone has added by hand stays, as it does in any apply.
		if wanted := tracking.Annotation(d.Object.Body, key); wanted != "" || ownsAnnotation(d.Live, c.App.FieldManager, key) {
			follow("annotations", key, wanted, tracking.Annotation(d.Live, key))
		}
	}
	if metadata["annotations"] != nil {
		follow("annotations", corev1.LastAppliedConfigAnnotation, amendedRecord(d.Live, d.Object.Body), "")
	}
	if controller := c.App.Owner.Controller; controller != nil {
		if references, differs := controller.Amend(d.Live, c.goesWithOwner(d)); differs {
			metadata["ownerReferences"] = references
		}
	}
	if len(metadata) > 0 {
		metadata["resourceVersion"] = d.Live.GetResourceVersion()
		d.Write.Patch, _ = json.Marshal(map[string]any{"metadata": metadata}) // strings and references always encode
		d.Manager = c.App.FieldManager
		d.set(Mark, ByClientSideApply, "it is only ever created, so just its marks, wave and sync options are brought up to date")
		c.checkPermission(d)
	}
}

// amendedRecord returns the live object's last-applied annotation with the manifest's steering annotations, so that a
// later apply removes those that have left the manifest. It is empty if the object has no such record.
func amendedRecord(current, manifest *unstructured.Unstructured) string {
	var applied unstructured.Unstructured
	if applied.UnmarshalJSON([]byte(tracking.Annotation(current, corev1.LastAppliedConfigAnnotation))) != nil {
		return ""
	}
	for _, key := range steeringAnnotations {
		if value := tracking.Annotation(manifest, key); value != "" {
			_ = unstructured.SetNestedField(applied.Object, value, "metadata", "annotations", key) // a malformed record stays as it is
		}
	}
	record, _ := applied.MarshalJSON() // it was JSON before
	return string(record)
}

// ownsAnnotation reports whether managedFields gives an annotation to a field manager.
func ownsAnnotation(obj *unstructured.Unstructured, manager, key string) bool {
	return ownsMetadata(obj, manager, "f:annotations", "f:"+key)
}

func ownsMetadata(obj *unstructured.Unstructured, manager, field, member string) bool {
	return slices.ContainsFunc(object.Field[[]any](obj.Object, "metadata", "managedFields"), func(item any) bool {
		entry, _ := item.(map[string]any)
		return entry["manager"] == manager && object.Field[any](entry, "fieldsV1", "f:metadata", field, member) != nil
	})
}
