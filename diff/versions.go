package diff

import (
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// rename is a field that has another place in another API version.
type rename struct{ from, to []string }

// autoscalerRenames map fields of autoscaling/v1 to their paths in the later versions. The server's own conversion does not
// remove these fields when they leave the manifest, since it fills in a default metric on the way.
var autoscalerRenames = []rename{
	{[]string{"spec", "targetCPUUtilizationPercentage"}, []string{"spec", "metrics"}},
	{[]string{"metadata", "annotations", "autoscaling.alpha.kubernetes.io/metrics"}, []string{"spec", "metrics"}},
	{[]string{"metadata", "annotations", "autoscaling.alpha.kubernetes.io/behavior"}, []string{"spec", "behavior"}},
}

// isOtherVersion reports whether a record was made in another API version than the manifest's.
func (d documents) isOtherVersion(apiVersion any) bool {
	return keyText(apiVersion) != "" && apiVersion != d.desired["apiVersion"]
}

// renamesFrom returns the fields of an API version that are known to have another place in the manifest's.
func (d documents) renamesFrom(apiVersion any) (renames []rename) {
	const first = "autoscaling/v1"
	switch {
	case !d.isOtherVersion(apiVersion) || d.normalizer.gvk.GroupKind() != schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}:
	case apiVersion == first:
		return autoscalerRenames
	case d.desired["apiVersion"] == first:
		for _, r := range autoscalerRenames {
			renames = append(renames, rename{from: r.to, to: r.from})
		}
	}
	return renames
}

// restated returns an entry's fields by the paths that they have in the live object, as far as those are known.
func (d documents) restated(e managedEntry) fieldSet {
	set := e.fields()
	for _, r := range d.renamesFrom(e["apiVersion"]) {
		if from := fieldMembers(r.from); hasMember(e.fields(), from...) {
			set = joined(less(set, setAt(from, nil)), setAt(fieldMembers(r.to), nil))
		}
	}
	// The server stores a Secret's stringData as data, but an apply of stringData does not come to own the keys in data.
	if keys := asFields(set["f:stringData"]); len(keys) > 0 && d.normalizer.gvk.GroupKind() == (schema.GroupKind{Kind: "Secret"}) {
		set = joined(without(set, "f:stringData"), fieldSet{"f:data": keys})
	}
	return set
}

// inOneVersion returns the entries in the manifest's API version. A manager has an entry for each version in which it
// has updated the object, and those become one.
func (d documents) inOneVersion(entries []managedEntry) (out []managedEntry) {
	for _, e := range entries {
		fields := d.restated(e)
		i := slices.IndexFunc(out, func(other managedEntry) bool {
			return other.manager() == e.manager() && other.applies() == e.applies() && other["subresource"] == e["subresource"]
		})
		if i < 0 {
			out = append(out, e.with("apiVersion", d.desired["apiVersion"]).with("fieldsV1", fields))
		} else {
			out[i] = out[i].with("fieldsV1", joined(out[i].fields(), fields))
		}
	}
	return out
}

// restatedWhereExact moves an entry to the manifest's API version if all its fields exist at the same paths in that
// version. A migration fills in that version's defaults, and the server discards managedFields if an entry's version has no
// place for them.
func (d documents) restatedWhereExact(entries []managedEntry) (_ []managedEntry, moved bool) {
	var exact, rest []managedEntry
	for _, e := range entries {
		if other := d.isOtherVersion(e["apiVersion"]); !other || isAllIn(e.fields(), d.Live.Object) {
			exact, moved = append(exact, e), moved || other
		} else {
			rest = append(rest, e)
		}
	}
	if !moved {
		return entries, false
	}
	return append(d.inOneVersion(exact), rest...), true
}

func isAllIn(set fieldSet, value any) bool {
	if isLeaf(set) {
		return true
	}
	present := byMember(set, value)
	for member, inner := range set {
		if part, found := present[member]; member != "." && (!found || !isAllIn(asFields(inner), part)) {
			return false
		}
	}
	return true
}

// isConversionFailure reports whether the server has failed an apply because it cannot show the object in an API version
// that managedFields names: the CRD has dropped that version, or its schema does not fit the object any more. A conversion
// webhook that is down, and a manifest that does not fit its own version, are other failures.
func isConversionFailure(err error) bool {
	if !apierrors.IsInternalError(err) {
		return false
	}
	says := func(texts ...string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(err.Error(), text) })
	}
	return !says("conversion webhook", "calling webhook", "failed to create typed") &&
		says("invalid group/version", "failed to convert", "field not declared in schema", ": expected ")
}
