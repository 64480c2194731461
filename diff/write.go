package diff

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Write holds the requests that carry out a [Merge], with the real values of Secrets. Every patch that rests on
// live values is conditional on the resourceVersion: after a conflict, read the object and merge again.
type Write struct {
	// Create is the object that a client-side apply creates. It shares parts with the desired object.
	Create *unstructured.Unstructured
	// Patch is the JSON merge patch of a client-side apply. If only marks are missing, it holds only those.
	Patch []byte

	// Migrate, if set, is a JSON patch of managedFields to send before Apply.
	Migrate []byte
	// Apply is the body of a server-side apply.
	Apply []byte
	// Repair, if set, is a JSON merge patch to send if the server finds Apply invalid. It also clears what an apply
	// cannot, such as the defaulted rollingUpdate of a Deployment that changes to Recreate. Merge again after it.
	Repair []byte
}

// IsEmpty reports whether there is nothing to send.
func (w Write) IsEmpty() bool { return w.Create == nil && w.Patch == nil && w.Apply == nil }

// Format prints only the sizes of the requests, for every verb, so that logging a Write cannot show a Secret.
func (w Write) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "{create:%t bytes of patch:%d migrate:%d apply:%d repair:%d}",
		w.Create != nil, len(w.Patch), len(w.Migrate), len(w.Apply), len(w.Repair))
}

// Write returns what to send to the server. The error may be [ErrTooLarge].
func (m *Merge) Write() (Write, error) {
	switch {
	case m.in.Desired == nil || m.dormant != nil:
		return Write{}, nil
	case m.serverSide:
		return m.serverSideWrite()
	case m.in.Live == nil:
		obj, err := m.withRecord(m.whole())
		if err != nil {
			return Write{}, err
		}
		return Write{Create: &unstructured.Unstructured{Object: obj}}, nil
	default:
		return m.clientSideWrite()
	}
}

// Replacement returns the whole desired object with its marks, to create or to put in place of the live one. It has
// the last-applied annotation if that fits, and the live values of fields that are respected. It shares parts with
// the desired object.
func (m *Merge) Replacement() (*unstructured.Unstructured, error) {
	if m.in.Desired == nil {
		return nil, errors.New("no object is desired")
	}
	m, err := m.awake()
	if err != nil {
		return nil, err
	}
	obj := m.whole()
	switch content, err := m.replacement(); {
	case err != nil:
		return nil, m.redact(err)
	case content != nil:
		obj = m.withMarks(withoutServerMetadata(content), nil)
	}
	recorded, err := m.withRecord(obj)
	if err == nil {
		obj = recorded
	} else if !errors.Is(err, ErrTooLarge) {
		return nil, err
	}
	return &unstructured.Unstructured{Object: obj}, nil
}

func (m *Merge) whole() map[string]any {
	obj := without(withoutServerMetadata(m.in.Desired.Object), "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return m.withMarks(obj, nil)
}

func (m *Merge) clientSideWrite() (w Write, err error) {
	patch := m.withMarks(m.contentPatch(), m.in.Live.Object)
	if m.unrecorded {
		if patch, err = m.withRecord(patch); err != nil {
			return Write{}, err
		}
	}
	if len(patch) > 0 || m.result.Modified() { // an empty patch lets a webhook make the change
		w.Patch, err = m.conditional(patch)
	}
	return w, err
}

func (m *Merge) serverSideWrite() (w Write, err error) {
	if m.in.Live != nil && !m.unrecorded && !m.changesContent() && len(m.contentPatch()) == 0 && !m.lacksMarks() {
		return Write{}, nil
	}
	if m.displaced && m.changesContent() {
		if w.Repair, err = m.conditional(m.withMarks(m.fullPatch(m.intent), m.in.Live.Object)); err != nil {
			return Write{}, err
		}
	}
	w.Migrate = m.migration
	// A respected field that agrees with the manifest now may have been changed by the time the apply arrives.
	if m.intent.copies || m.in.Live != nil && m.in.RespectIgnore && len(m.rules) > 0 {
		w.Apply, err = m.conditional(m.configuration(m.intent))
	} else {
		w.Apply, err = marshal(m.configuration(m.intent))
	}
	return w, err
}

func (m *Merge) conditional(patch map[string]any) ([]byte, error) {
	if version := m.in.Live.GetResourceVersion(); version != "" {
		patch = with(patch, version, "metadata", "resourceVersion")
	}
	return marshal(patch)
}

// contentPatch sends a manifest that is new to the object in full, even if it makes no difference at the moment.
func (m *Merge) contentPatch() map[string]any {
	if m.changesContent() || m.unrecorded {
		return m.fullPatch(m.intent)
	}
	patch := map[string]any{}
	for _, key := range m.in.Marks.IgnoredLabels {
		path := []string{"metadata", "labels", key}
		if value := lookup(m.merged, path...); !equal(value, lookup(m.live, path...)) {
			patch = with(patch, value, path...)
		}
	}
	return patch
}

func (m *Merge) fullPatch(of intent) map[string]any { return mergePatch(m.live, of.merged) }

// changesContent also holds where the only differences are ignored, unless those are respected.
func (m *Merge) changesContent() bool {
	return m.result.Modified() || len(m.ignored) > 0 && !m.in.RespectIgnore
}

// withMarks adds to an object or a patch the marks that live lacks.
func (m *Merge) withMarks(doc, live map[string]any) map[string]any {
	metadata := draft{fields: asFields(doc["metadata"])}
	labels, annotations := draft{fields: asFields(metadata.fields["labels"])}, draft{fields: asFields(metadata.fields["annotations"])}
	addMarks(&labels, m.in.Marks.Labels, asFields(lookup(live, "metadata", "labels")))
	present := asFields(lookup(live, "metadata", "annotations"))
	addMarks(&annotations, m.in.Marks.Annotations, present)
	addMarks(&annotations, map[string]string{m.in.Marks.Digests: m.record}, present)
	if m.changesContent() {
		addMarks(&annotations, m.in.Marks.Stamps, present)
	}
	if labels.copied {
		metadata.set("labels", labels.fields)
	}
	if annotations.copied {
		metadata.set("annotations", annotations.fields)
	}
	if !metadata.copied {
		return doc
	}
	return with(doc, metadata.fields, "metadata")
}

func addMarks(to *draft, marks map[string]string, present map[string]any) {
	for key, value := range marks {
		if value != "" && present[key] != value {
			to.set(key, value)
		}
	}
}

func (m *Merge) lacksMarks() bool { return len(m.withMarks(nil, m.in.Live.Object)) > 0 }
