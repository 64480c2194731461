package diff

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/secret"
)

const (
	// firstMask stands for the desired value, and for a live one that equals it.
	firstMask = "++++++++"
	// secondMask stands for a live value that differs.
	secondMask = firstMask + "++++"
)

// Mask returns obj in a form that is safe to show, sharing its unmasked parts. In a Secret it hides every value, the
// last-applied annotation, the given annotations and any other that repeats a value. Other objects are returned as
// they are.
func Mask(obj *unstructured.Unstructured, sensitiveAnnotations ...string) *unstructured.Unstructured {
	m := masker{values: secret.ValuesOf(obj), annotations: sensitiveAnnotations}
	_, masked := m.mask(obj, nil, obj.Object)
	return &unstructured.Unstructured{Object: masked}
}

// IsMasked reports whether obj is a Secret that went through [Mask] or a diff. A mask happens to be valid base64, so
// the server would accept it in place of the value.
func IsMasked(obj *unstructured.Unstructured) bool {
	if !secret.Is(obj) {
		return false
	}
	for _, field := range []string{"data", "stringData"} {
		for _, value := range asFields(obj.Object[field]) {
			if value == firstMask || value == secondMask {
				return true
			}
		}
	}
	return false
}

type masker struct {
	values      secret.Values
	annotations []string
}

// mask hides the secret parts of two forms of obj, keeping apart those that differ.
func (m masker) mask(obj *unstructured.Unstructured, live, desired map[string]any) (_, _ map[string]any) {
	if obj.GetKind() != "Secret" {
		return live, desired
	}
	live, desired = m.maskAnnotations(live, desired)
	for _, field := range fieldNames(live, desired) {
		if isSensitiveField(obj, field) {
			live, desired = maskField(live, desired, field)
		}
	}
	return live, desired
}

// isSensitiveField also holds for a misspelt field or API version, whose values are no less secret.
func isSensitiveField(obj *unstructured.Unstructured, field string) bool {
	if !secret.Is(obj) {
		return strings.EqualFold(field, "data") || strings.EqualFold(field, "stringData")
	}
	return !slices.Contains([]string{"apiVersion", "immutable", "kind", "metadata", "type"}, field)
}

func (m masker) maskAnnotations(live, desired map[string]any) (_, _ map[string]any) {
	liveAll := asFields(lookup(live, "metadata", "annotations"))
	desiredAll := asFields(lookup(desired, "metadata", "annotations"))
	for _, key := range fieldNames(liveAll, desiredAll) {
		if key == corev1.LastAppliedConfigAnnotation || slices.Contains(m.annotations, key) ||
			m.values.In(keyText(liveAll[key])) || m.values.In(keyText(desiredAll[key])) {
			liveMask, desiredMask := masks(liveAll[key], desiredAll[key])
			live = withPresent(live, liveMask, "metadata", "annotations", key)
			desired = withPresent(desired, desiredMask, "metadata", "annotations", key)
		}
	}
	return live, desired
}

// maskField keeps the keys of a map visible.
func maskField(live, desired map[string]any, field string) (_, _ map[string]any) {
	liveMask, desiredMask := masks(live[field], desired[field])
	liveEntries, desiredEntries := asFields(live[field]), asFields(desired[field])
	if liveEntries != nil {
		masked := map[string]any{}
		for key, value := range liveEntries {
			masked[key], _ = masks(value, desiredEntries[key])
		}
		liveMask = masked
	}
	if desiredEntries != nil {
		masked := map[string]any{}
		for key, value := range desiredEntries {
			_, masked[key] = masks(nil, value)
		}
		desiredMask = masked
	}
	return withPresent(live, liveMask, field), withPresent(desired, desiredMask, field)
}

func masks(live, desired any) (liveMask, desiredMask any) {
	if desired != nil {
		desiredMask = firstMask
	}
	switch {
	case live == nil:
	case desired == nil || equal(live, desired):
		liveMask = firstMask
	default:
		liveMask = secondMask
	}
	return liveMask, desiredMask
}

func withPresent(obj map[string]any, value any, path ...string) map[string]any {
	if value == nil {
		return obj
	}
	return with(obj, value, path...)
}
