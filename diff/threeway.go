package diff

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// ErrTooLarge is the error for a manifest that does not fit in the last-applied annotation.
var ErrTooLarge = errors.New("the manifest is too large for the last-applied annotation")

// ThreeWay merges the desired object into the live one as a client-side apply does. A field that the live object's
// last-applied annotation has and the manifest lacks is removed; other live-only fields stay.
func ThreeWay(in Input) (*Merge, error) {
	return newMerge(in, (*Merge).threeWay)
}

func (m *Merge) threeWay() error {
	manifest := withoutIdentity(m.desired)
	last := manifest
	if !m.recordsManifest() {
		last = m.lastApplied()
	}
	recorded := last != nil
	m.unrecorded = !equalFields(last, manifest)
	var owners ownership
	if m.last = last; !recorded {
		m.digests = m.liveDigests()
		owners = ownershipOf(m.in.Live, m.in.Manager, nil)
		last = m.ownedContent(owners.applied)
	}
	if err := m.predict(m.mergeLocally(last, owners.theirs)); err != nil {
		return err
	}
	// A difference that no edit to the manifest accounts for is drift, or else the server rewriting a value.
	m.doubtful = m.doubtful || m.touches() && (!m.unrecorded || !recorded)
	return nil
}

// recordsManifest reports whether the last-applied annotation is the very text that would be written now, so that
// decoding it could only give the manifest again. The live values are compared all the same.
func (m *Merge) recordsManifest() bool {
	text := m.lastAppliedText()
	given := lookup(m.in.Desired.Object, "metadata", "annotations")
	if text == "" || given != nil && asFields(given) == nil { // a record does not keep malformed annotations
		return false
	}
	record, err := m.appendLastApplied(make([]byte, 0, len(text)))
	return err == nil && string(record) == text
}

func (m *Merge) lastAppliedText() string {
	if m.in.Live == nil {
		return ""
	}
	text, _ := lookup(m.in.Live.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation).(string)
	return text
}

// appendLastApplied spells the manifest's record byte for byte as kubectl does.
func (m *Merge) appendLastApplied(out []byte) ([]byte, error) {
	annotations := without(asFields(lookup(m.in.Desired.Object, "metadata", "annotations")), corev1.LastAppliedConfigAnnotation)
	e := encoder{escapeHTML: true}
	out = e.fields(out, with(m.in.Desired.Object, orNoFields(annotations), "metadata", "annotations"))
	return append(out, '\n'), e.err
}

// lastApplied returns nil if the annotation is missing or unusable.
func (m *Merge) lastApplied() map[string]any {
	text := m.lastAppliedText()
	if text == "" {
		return nil
	}
	var last map[string]any
	if err := utiljson.Unmarshal([]byte(text), &last); err != nil || last == nil {
		return nil
	}
	last, err := m.normalizer.manifest(last)
	if err != nil {
		return nil
	}
	return withoutIdentity(last)
}

// withRecord adds the last-applied annotation to an object or a patch.
func (m *Merge) withRecord(doc map[string]any) (map[string]any, error) {
	data, err := m.appendLastApplied(make([]byte, 0, typicalSize))
	if err != nil {
		return nil, err
	}
	record := string(data)
	if size := m.annotationsSize(record); size > validation.TotalAnnotationSizeLimitB {
		return nil, fmt.Errorf("%w: the annotations would take %d bytes of at most %d",
			ErrTooLarge, size, validation.TotalAnnotationSizeLimitB)
	}
	return with(doc, record, "metadata", "annotations", corev1.LastAppliedConfigAnnotation), nil
}

func (m *Merge) annotationsSize(record string) int {
	size := len(corev1.LastAppliedConfigAnnotation) + len(record)
	for key, value := range asFields(lookup(m.withMarks(m.merged, nil), "metadata", "annotations")) {
		size += len(key) + len(keyText(value))
	}
	return size
}
