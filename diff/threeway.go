package diff

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// ErrTooLarge is the error for a manifest that does not fit in the last-applied annotation.
var ErrTooLarge = errors.New("the manifest is too large for the last-applied annotation")

// ThreeWay merges the desired object into the live one as a client-side apply does. A field that is in the live
// object's last-applied annotation but not in the manifest is removed. Other fields that only the live object has stay.
func ThreeWay(in Input) (*Merge, error) { return ThreeWayContext(context.Background(), in) }

// ThreeWayContext is [ThreeWay], but gives up with the cause of ctx when that ends. The Merge does not keep ctx.
func ThreeWayContext(ctx context.Context, in Input) (*Merge, error) { return newMerge(ctx, in, false) }

func (d documents) predictThreeWay() (p prediction, v verdict, err error) {
	manifest := withoutIdentity(d.desired)
	last := manifest
	if !d.isLastApplied() {
		last = d.readLastApplied()
	}
	recorded := last != nil
	p.unrecorded = !equalFields(last, manifest)
	var owners ownership
	switch {
	case !recorded: // a server-side apply may have written the object, and then managedFields stands in
		p.last.digests = d.liveDigests()
		owners = ownershipOf(d.Live, d.Manager, nil)
		last = d.ownedContent(owners.applied)
	case p.unrecorded:
		p.last.manifest = last
	default:
		p.last.current = true
	}
	m := d.mergeLocally(last, owners.theirs)
	p.displaces, p.warnings = m.displaces, m.repeats
	p.edit, v, err = d.assess(m, p.last)
	// A difference that no change to the manifest explains is either drift or a value that the server rewrites.
	v.doubtful = v.doubtful || p.edit.isVisible() && (p.last.current || !recorded)
	return p, v, err
}

// isLastApplied reports whether the last-applied annotation is exactly the text that this apply would write, which
// saves decoding it.
func (in *input) isLastApplied() bool {
	text := in.lastAppliedText()
	given := lookup(in.Desired.Object, "metadata", "annotations")
	if text == "" || given != nil && asFields(given) == nil { // annotations that are not a map are left out of the text
		return false
	}
	record, err := in.newLastApplied()
	return err == nil && record == text
}

func (in *input) lastAppliedText() string {
	text, _ := in.liveAnnotation(corev1.LastAppliedConfigAnnotation).(string)
	return text
}

// newLastApplied encodes the manifest for the last-applied annotation, byte for byte as kubectl does.
func (in *input) newLastApplied() (string, error) {
	annotations := without(asFields(lookup(in.Desired.Object, "metadata", "annotations")), corev1.LastAppliedConfigAnnotation)
	var text strings.Builder
	err := json.NewEncoder(&text).Encode(with(in.Desired.Object, orNoFields(annotations), "metadata", "annotations"))
	return text.String(), err
}

// readLastApplied returns the normalised manifest in the last-applied annotation, without its name and namespace. It
// returns nil if the annotation is missing or damaged.
func (in *input) readLastApplied() map[string]any {
	text := in.lastAppliedText()
	if text == "" {
		return nil
	}
	var last map[string]any
	if err := utiljson.Unmarshal([]byte(text), &last); err != nil || last == nil {
		return nil
	}
	last, err := in.normalizer.manifest(last)
	if err != nil {
		return nil
	}
	return withoutIdentity(last)
}
