package diff

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/secret"
)

const (
	// firstMask stands for the desired value, and for a live one that equals it.
	firstMask = "++++++++"
	// secondMask stands for a live value that differs.
	secondMask = firstMask + "++++"
)

// Mask returns obj in a form that is safe to show. In a Secret it hides every value, the last-applied and digests
// annotations, the given annotations, any other annotation that is long or repeats a value, and every key that is not
// valid. In any kind it hides the fields that the annotation syncline.io/sensitive-fields lists. The result shares its
// unmasked maps and lists with obj.
//
// An annotation counts as long from 32 bytes on, or if it has a brace, a line break or text in base64, since it may
// be another tool's record of old values. Argo CD's and Helm's own settings are shown. A value of fewer than four
// bytes is recognised in an annotation only as base64.
func Mask(obj *unstructured.Unstructured, sensitiveAnnotations ...string) *unstructured.Unstructured {
	if obj == nil {
		return nil
	}
	m := newMasker(sensitiveAnnotations, obj)
	_, masked := m.mask(obj, nil, obj.Object)
	return &unstructured.Unstructured{Object: masked}
}

// IsMasked reports whether obj has values that were masked by [Mask] or in a diff. Such an object must not be
// applied: a mask is valid base64, so the server would store it in place of the value.
func IsMasked(obj *unstructured.Unstructured) bool {
	if !secret.Is(obj) {
		return hasMaskedCopies(obj)
	}
	for _, entries := range []any{obj.Object["data"], obj.Object["stringData"], lookup(obj.Object, "metadata", "annotations")} {
		for _, value := range asFields(entries) {
			if value == firstMask || value == secondMask {
				return true
			}
		}
	}
	return false
}

type masker struct {
	// values finds the Secret's values in a text. They are collected only if there is an annotation that could repeat one.
	values      func() secret.Finder
	annotations []string
	copies      secret.Fields
}

func newMasker(annotations []string, objs ...*unstructured.Unstructured) masker {
	values := sync.OnceValue(func() secret.Finder { return secret.ValuesOf(objs...).Finder() })
	return masker{values: values, annotations: annotations, copies: secret.FieldsOf(objs...)}
}

// mask hides the secret parts of the live and the desired form of obj. Values that differ get different masks.
func (m masker) mask(obj *unstructured.Unstructured, live, desired map[string]any) (_, _ map[string]any) {
	live, desired = maskCopies(m.copies, live, desired)
	if !secret.Resembles(obj) {
		return live, desired
	}
	for _, field := range fieldNames(live, desired) {
		switch {
		case field == "metadata" && areMaps(live[field], desired[field]):
			liveMask, desiredMask := m.maskMetadata(asFields(live[field]), asFields(desired[field]))
			live, desired = withFields(live, liveMask, field), withFields(desired, desiredMask, field)
		case field == "metadata" || secret.IsSensitiveField(obj, field):
			live, desired = maskField(live, desired, field)
		}
	}
	return maskKeys(live, desired, invalidKeys(live, desired, secret.IsKey))
}

func areMaps(live, desired any) bool {
	return (live == nil || asFields(live) != nil) && (desired == nil || asFields(desired) != nil)
}

func (m masker) maskMetadata(live, desired map[string]any) (_, _ map[string]any) {
	for _, field := range fieldNames(live, desired) {
		switch {
		case field == "annotations" && areMaps(live[field], desired[field]):
			liveMask, desiredMask := m.maskAnnotations(asFields(live[field]), asFields(desired[field]))
			live, desired = withFields(live, liveMask, field), withFields(desired, desiredMask, field)
		case field == "labels" && areMaps(live[field], desired[field]):
			liveMask, desiredMask := maskMetadataKeys(asFields(live[field]), asFields(desired[field]))
			live, desired = withFields(live, liveMask, field), withFields(desired, desiredMask, field)
		case field == "annotations" || secret.IsStrayMetadata(field):
			live, desired = maskField(live, desired, field)
		}
	}
	return maskKeys(live, desired, invalidKeys(live, desired, secret.IsKey))
}

func (m masker) maskAnnotations(live, desired map[string]any) (_, _ map[string]any) {
	live, desired = maps.Clone(live), maps.Clone(desired)
	for _, key := range fieldNames(live, desired) {
		if !isRecord(key) && !slices.Contains(m.annotations, key) && !m.shows(key, live[key]) && !m.shows(key, desired[key]) {
			continue
		}
		liveMask, desiredMask := masks(live[key], desired[key])
		if liveMask != nil {
			live[key] = liveMask
		}
		if desiredMask != nil {
			desired[key] = desiredMask
		}
	}
	return maskMetadataKeys(live, desired)
}

// shows reports whether an annotation's value may reveal the Secret. A map may: it is no valid annotation, and can be data
// that was indented too far. So may the value of an invalid key, which can be the rest of a Secret's value.
func (m masker) shows(key string, annotation any) bool {
	text := keyText(annotation)
	return asFields(annotation) != nil || !secret.IsMetadataKey(key) || secret.MayBeRecord(key, text) || text != "" && m.values().In(text)
}

// maskField masks one field of both objects. If it is a map, the valid keys stay visible.
func maskField(live, desired map[string]any, field string) (_, _ map[string]any) {
	liveMask, desiredMask := masks(live[field], desired[field])
	liveEntries, desiredEntries := asFields(live[field]), asFields(desired[field])
	unsafe := append(secret.UnsafeKeys(liveEntries), secret.UnsafeKeys(desiredEntries)...)
	maskedLive, maskedDesired := maps.Clone(liveEntries), maps.Clone(desiredEntries)
	for key, value := range liveEntries {
		maskedLive[key], _ = masks(value, desiredEntries[key])
	}
	for key, value := range desiredEntries {
		_, maskedDesired[key] = masks(nil, value)
	}
	maskedLive, maskedDesired = maskKeys(maskedLive, maskedDesired, unsafe)
	if maskedLive != nil {
		liveMask = maskedLive
	}
	if maskedDesired != nil {
		desiredMask = maskedDesired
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

func withFields(obj, fields map[string]any, name string) map[string]any {
	if fields == nil {
		return obj
	}
	return with(obj, fields, name)
}

func withPresent(obj map[string]any, value any, path ...string) map[string]any {
	if value == nil {
		return obj
	}
	return with(obj, value, path...)
}
