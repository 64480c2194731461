package diff

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Between returns the difference between two manifests of one object, masked as by [Mask] except that a value which
// has changed gets another mask. Either may be nil. A change has base's value as Live, and head's as Desired.
//
// The manifests are compared as they are written, without defaults. Only what no apply writes is left out, such as the
// status, and a Secret's stringData counts as its data.
func Between(base, head *unstructured.Unstructured, sensitiveAnnotations ...string) Result {
	before, after := asWritten(base), asWritten(head)
	if (before == nil) == (after == nil) && equalFields(before, after) {
		return Result{}
	}
	result := Result{ofManifests: true}
	result.before, result.after = newMasker(sensitiveAnnotations, base, head).mask(cmp.Or(head, base), before, after)
	switch {
	case base == nil:
		result.Changes = []Change{{Type: Added}}
	case head == nil:
		result.Changes = []Change{{Type: Removed}}
	default:
		result.Changes = fieldChanges("", result.before, result.after)
	}
	if !result.Modified() {
		return Result{}
	}
	return result
}

// asWritten returns a manifest without what no apply writes, such as its status. It leaves a Secret with invalid values as
// it is, so that the revision which corrects them can be compared.
func asWritten(manifest *unstructured.Unstructured) map[string]any {
	if manifest == nil {
		return nil
	}
	if content, err := newNormalizer(manifest.GroupVersionKind(), Input{}).content(manifest.Object); err == nil {
		return content
	}
	return manifest.Object
}
