package diff

import (
	"encoding/json"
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
	last := m.lastApplied()
	recorded := last != nil
	m.unrecorded = !equalFields(last, withoutIdentity(m.desired))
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

// lastApplied returns nil if the annotation is missing or unusable.
func (m *Merge) lastApplied() map[string]any {
	if m.in.Live == nil {
		return nil
	}
	text, _ := lookup(m.in.Live.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation).(string)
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

// withRecord adds the last-applied annotation to an object or a patch, byte for byte as kubectl writes it.
func (m *Merge) withRecord(doc map[string]any) (map[string]any, error) {
	annotations := writable(asFields(lookup(m.in.Desired.Object, "metadata", "annotations")))
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	data, err := json.Marshal(with(m.in.Desired.Object, annotations, "metadata", "annotations"))
	if err != nil {
		return nil, err
	}
	record := string(data) + "\n"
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
