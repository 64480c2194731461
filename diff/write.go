package diff

import (
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Write holds the requests that carry out a [Merge], with the real values of Secrets. A patch that depends on live
// values includes the resourceVersion. After a conflict, read the object and merge again.
type Write struct {
	// Create is the object that a client-side apply creates. It shares maps and lists with the desired object.
	Create *unstructured.Unstructured
	// Patch is the JSON merge patch of a client-side apply. If the live object lacks only [Marks], it holds only those.
	Patch []byte

	// Migrate, if set, is a JSON patch of managedFields to send before Apply.
	Migrate []byte
	// Apply is the body of a server-side apply.
	Apply []byte
	// Repair, if set, is a JSON merge patch to send if the server refuses Apply as invalid. It makes the same change, and
	// also clears the fields that an apply cannot, such as the defaulted rollingUpdate of a Deployment that changes to
	// Recreate. After sending it, merge again. In a dry run, where Apply cannot build on Migrate, it stands in for both.
	Repair []byte
	// RepairFirst is set if Repair is to be sent at once, in place of Migrate and Apply. That is so if the change empties a
	// map or list, where an apply would leave null, or if it removes fields that were added by hand.
	RepairFirst bool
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
	case m.input.Desired == nil:
		return Write{}, nil
	case m.input.serverSide:
		return m.serverSideWrite()
	case m.input.Live == nil:
		obj, err := m.withLastApplied(m.marker().addAll(m.input.wholeManifest()))
		if err != nil {
			return Write{}, err
		}
		return Write{Create: &unstructured.Unstructured{Object: obj}}, nil
	default:
		return m.clientSideWrite()
	}
}

// Replacement returns the whole desired object with its marks, for a create. It has the last-applied annotation if that
// fits. With [Input.RespectIgnore], ignored fields have their live values. It shares maps and lists with the desired object.
func (m *Merge) Replacement() (*unstructured.Unstructured, error) { return m.whole(false) }

// Update is like [Merge.Replacement], for an update of the live object. It also keeps what the server and controllers
// have filled in, such as a Job's selector or the volume of a PersistentVolumeClaim.
//
// These fields are kept:
//
//   - a Service's clusterIP, clusterIPs, ipFamilies and node ports;
//   - a PersistentVolumeClaim's volumeName, a PersistentVolume's claimRef, and the annotations of their binding;
//   - a Job's generated selector and labels, a Pod's nodeName, and a Node's podCIDR and providerID;
//   - the caBundle of a webhook configuration, CRD or APIService;
//   - what admission has added to a Pod, a PersistentVolumeClaim or a Job's template;
//   - an Ingress's default class, a ClusterRole's aggregated rules, and a ServiceAccount's token.
func (m *Merge) Update() (*unstructured.Unstructured, error) { return m.whole(true) }

func (m *Merge) whole(sameObject bool) (*unstructured.Unstructured, error) {
	if m.input.Desired == nil {
		return nil, errors.New("there is no manifest to create or replace the object with")
	}
	obj, err := m.prediction.replacement(&m.input, sameObject)
	if err != nil {
		return nil, m.input.redact(err)
	}
	obj = m.marker().addAll(obj)
	recorded, err := m.withLastApplied(obj)
	if err == nil {
		obj = recorded
	} else if !errors.Is(err, ErrTooLarge) {
		return nil, err
	}
	return &unstructured.Unstructured{Object: obj}, nil
}

// replacement returns the manifest with the values that must not be overwritten: filled fields as an apply would leave
// them, and the live values that respected ignore rules select.
func (p prediction) replacement(in *input, sameObject bool) (map[string]any, error) {
	if in.Live == nil {
		return in.wholeManifest(), nil
	}
	c, _, err := p.compare(in)
	if err != nil {
		return nil, err
	}
	applied := p.edit.write.merged
	if applied == nil { // the apply changes nothing
		applied = c.live
	}
	content := c.filledPlaces(sameObject).restore(applied, c.desired)
	if in.RespectIgnore {
		ignored, err := c.selectIgnored(c.desired)
		if err != nil {
			return nil, err
		}
		content = ignored.restore(c.live, content)
	}
	if equalFields(content, c.desired) {
		return in.wholeManifest(), nil
	}
	return withoutServerMetadata(content), nil
}

// wholeManifest returns the manifest as it was written, without the server's metadata and the last-applied annotation.
func (in *input) wholeManifest() map[string]any {
	return without(withoutServerMetadata(in.Desired.Object), "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
}

func (m *Merge) needsContent() bool { return m.verdict.needsContent(m.input.RespectIgnore) }

func (m *Merge) marker() marker {
	return marker{Marks: &m.input.Marks, digests: m.prediction.digests, stamped: m.needsContent()}
}

// mergePatch returns the changes to the object's content and marks, or nothing if it is up to date. If the manifest
// is not the one that was last applied, the patch has all of its changes, even those that show as no difference.
func (m *Merge) mergePatch() (patch map[string]any) {
	if e := m.prediction.edit; m.needsContent() || m.prediction.unrecorded {
		patch = e.patch(e.write)
	} else {
		patch = e.labelsPatch(m.input.Marks.IgnoredLabels)
	}
	return m.marker().addMissing(patch, m.input.Live.Object)
}

func (m *Merge) clientSideWrite() (w Write, err error) {
	patch := m.mergePatch()
	if m.prediction.unrecorded {
		if patch, err = m.withLastApplied(patch); err != nil {
			return Write{}, err
		}
	}
	if len(patch) > 0 || m.Result().Modified() { // if only a webhook makes the difference, an empty patch calls it
		w.Patch, err = json.Marshal(m.input.withResourceVersion(patch))
	}
	return w, err
}

func (m *Merge) serverSideWrite() (w Write, err error) {
	in, p := &m.input, &m.prediction
	if in.Live != nil && !p.unrecorded && !m.needsContent() && len(m.mergePatch()) == 0 {
		return Write{}, nil
	}
	w.RepairFirst = p.history.afterEmptying != nil || p.edit.reverts && m.Result().Modified()
	if p.displaces && m.needsContent() || p.migration != nil || w.RepairFirst {
		patch := in.withResourceVersion(m.mergePatch())
		if p.history.afterEmptying != nil {
			patch = with(patch, p.history.afterEmptying, "metadata", "managedFields")
		}
		if w.Repair, err = json.Marshal(patch); err != nil {
			return Write{}, err
		}
	}
	desired, err := in.normalizer.manifest(in.Desired.Object)
	if err != nil {
		return Write{}, in.redact(err)
	}
	doc := m.applyConfiguration(p.edit.write.applied(desired))
	// A repeated live value is right only for this version of the object. Likewise, an ignored field that agrees with
	// the manifest now may have been changed by the time the apply arrives.
	if p.edit.write.repeated != nil || in.Live != nil && in.RespectIgnore && len(in.rules) > 0 {
		doc = in.withResourceVersion(doc)
	}
	w.Migrate = p.history.beforeApply
	w.Apply, err = json.Marshal(doc)
	return w, err
}

// applyConfiguration returns the body of a server-side apply. With the UID in it, the apply fails if the object has
// just been deleted, and does not create it again.
func (m *Merge) applyConfiguration(content map[string]any) map[string]any {
	doc := m.marker().addAll(content)
	if live := m.input.Live; live != nil && live.GetUID() != "" {
		doc = with(doc, string(live.GetUID()), "metadata", "uid")
	}
	return doc
}

// withResourceVersion makes a patch fail with a conflict if the object has changed since it was read.
func (in *input) withResourceVersion(patch map[string]any) map[string]any {
	if version := in.Live.GetResourceVersion(); version != "" {
		return with(patch, version, "metadata", "resourceVersion")
	}
	return patch
}

// withLastApplied adds the last-applied annotation to an object or a patch. The error may be [ErrTooLarge].
func (m *Merge) withLastApplied(doc map[string]any) (map[string]any, error) {
	record, err := m.input.newLastApplied()
	if err != nil {
		return nil, err
	}
	if size := m.annotationsSize() + len(corev1.LastAppliedConfigAnnotation) + len(record); size > validation.TotalAnnotationSizeLimitB {
		return nil, fmt.Errorf("%w: the annotations would take %d bytes of at most %d",
			ErrTooLarge, size, validation.TotalAnnotationSizeLimitB)
	}
	return with(doc, record, "metadata", "annotations", corev1.LastAppliedConfigAnnotation), nil
}

// annotationsSize returns the bytes that the object's annotations take after the apply, without the last-applied one.
func (m *Merge) annotationsSize() (size int) {
	merged := m.prediction.edit.merged
	if merged == nil { // the apply changes nothing
		merged = map[string]any{"metadata": m.input.normalizer.metadata(asFields(m.input.Live.Object["metadata"]))}
	}
	for key, value := range asFields(lookup(m.marker().addAll(merged), "metadata", "annotations")) {
		size += len(key) + len(keyText(value))
	}
	return size
}
