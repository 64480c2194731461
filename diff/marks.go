package diff

// Marks are the labels and annotations that the caller keeps on an object for its own use, such as a tracking ID.
// They are written to the object's metadata, and never count as a difference. They stay out of the last-applied
// annotation, so that kubectl apply does not remove them.
type Marks struct {
	// Labels and Annotations are written whenever the live object lacks them.
	Labels      map[string]string
	Annotations map[string]string
	// Stamps are annotations that are written only together with a difference, so they never cause a write. An empty
	// value is not written.
	Stamps map[string]string
	// IgnoredLabels are the keys of labels that never count as a difference, but are set or removed as the manifest
	// has them.
	IgnoredLabels []string
	// Digests is the key of the annotation in which a server-side apply records what it sent: [DigestsAnnotation], with
	// a suffix if several managers apply to one object. Without it, later comparisons cannot tell a change's [Cause].
	Digests string
}

// marker adds the marks of one write to an object or a patch.
type marker struct {
	*Marks
	// digests is the value of the digests annotation, or "".
	digests string
	// stamped is set if the write carries a difference, and therefore the Stamps.
	stamped bool
}

// addAll returns doc with every mark.
func (m marker) addAll(doc map[string]any) map[string]any { return m.addMissing(doc, nil) }

// addMissing returns doc with the marks that live lacks, and doc itself if there are none.
func (m marker) addMissing(doc, live map[string]any) map[string]any {
	metadata := draft{fields: asFields(doc["metadata"])}
	labels, annotations := draft{fields: asFields(metadata.fields["labels"])}, draft{fields: asFields(metadata.fields["annotations"])}
	setMissing(&labels, m.Labels, asFields(lookup(live, "metadata", "labels")))
	present := asFields(lookup(live, "metadata", "annotations"))
	setMissing(&annotations, m.Annotations, present)
	setMissing(&annotations, map[string]string{m.Digests: m.digests}, present)
	if m.stamped {
		setMissing(&annotations, m.Stamps, present)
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

func setMissing(to *draft, marks map[string]string, present map[string]any) {
	for key, value := range marks {
		if value != "" && present[key] != value {
			to.set(key, value)
		}
	}
}
