package diff

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Immutable returns an Invalid error for a change that needs a new object, but that the server does not refuse: it accepts
// the write and keeps the old value. The cases are a headless Service that is to get an address, and a new spec for a
// CertificateSigningRequest. [Merge.Confirm] returns the same error in place of a dry run.
func (m *Merge) Immutable() error {
	kind := m.input.normalizer.gvk.GroupKind()
	var errs field.ErrorList
	for _, name := range m.input.silentlyFrozen() {
		if slices.ContainsFunc(m.Result().Changes, func(c Change) bool { return strings.HasPrefix(c.Path+"/", "/spec/"+name+"/") }) {
			errs = append(errs, field.Invalid(field.NewPath("spec", name), field.OmitValueType{}, validation.FieldImmutableErrorMsg))
		}
	}
	if errs == nil {
		return nil
	}
	return apierrors.NewInvalid(kind, m.input.Live.GetName(), errs)
}

// silentlyFrozen returns the fields of the live object's spec whose changes the server would ignore without an error.
func (in *input) silentlyFrozen() []string {
	switch {
	case in.Live == nil || in.Desired == nil:
		return nil
	case in.asksForAnAddress():
		return []string{"clusterIP"}
	case in.normalizer.gvk.GroupKind() == schema.GroupKind{Group: "certificates.k8s.io", Kind: "CertificateSigningRequest"}:
		return []string{"request", "signerName", "usages", "expirationSeconds"}
	default:
		return nil
	}
}

func isHeadless(service map[string]any) bool {
	return lookup(service, "spec", "clusterIP") == corev1.ClusterIPNone
}

// asksForAnAddress reports whether the live object is a headless Service, and the manifest leaves its address to the server.
func (in *input) asksForAnAddress() bool {
	manifest := in.Desired.Object
	return in.normalizer.gvk.GroupKind() == serviceKind && in.Live != nil && isHeadless(in.Live.Object) &&
		isBlank(lookup(manifest, "spec", "clusterIP")) && keepsAddress(manifest, nil)
}

// withoutStaleNone takes "clusterIP: None" out of a merge if no other field manager has set it. The server never fills
// that value in, so it is left from an earlier manifest, even if no record of that remains.
func (d documents) withoutStaleNone(m merging) merging {
	if !d.asksForAnAddress() || d.find.reachOf(ownershipOf(d.Live, d.Manager, d.MigrateFrom).theirs, d.live, fieldPath("spec", "clusterIP")) != ownsNothing {
		return m
	}
	guess := m.guessDefaults
	m.merged = without(m.merged, "spec", "clusterIP")
	m.guessDefaults = func() map[string]any { return without(guess(), "spec", "clusterIP") }
	return m
}
