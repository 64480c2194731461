package diff

import (
	"bytes"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/merge"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

var compiledInSchemas = sync.OnceValue(func() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(scheme.Scheme)
})

// structuredMerge runs the server's own algorithm on the live content. It returns nil if no schema fits both
// documents, as when the server is newer than the compiled-in ones.
func (m *Merge) structuredMerge() map[string]any {
	var converter managedfields.TypeConverter
	switch {
	case m.in.Schemas != nil:
		converter, _ = m.in.Schemas.converter()
	case m.normalizer.isTyped():
		converter = compiledInSchemas()
	}
	if converter == nil {
		return nil
	}
	live, liveErr := converter.ObjectToTyped(&unstructured.Unstructured{Object: m.live}, typed.AllowDuplicates)
	// Without the marks we might seem to give up our last label, and the merge would drop those that nobody owns.
	desired, err := converter.ObjectToTyped(&unstructured.Unstructured{Object: m.withMarks(m.desired, nil)})
	managers, managersErr := m.managedFields()
	if liveErr != nil || err != nil || managersErr != nil {
		return nil
	}
	applied, _, err := (&merge.Updater{Converter: oneVersion{}}).Apply(live, desired, "", managers, appliedByUs, true)
	switch {
	case err != nil:
		return nil
	case applied == nil:
		return m.live
	}
	merged, err := m.normalizer.content(asFields(applied.AsValue().Unstructured()))
	if err != nil {
		return nil
	}
	// The merge drops a map when its last key goes, but these may still hold the records of other appliers.
	for _, field := range []string{"labels", "annotations"} {
		if lookup(merged, "metadata", field) == nil && lookup(m.live, "metadata", field) != nil {
			merged = with(merged, map[string]any{}, "metadata", field)
		}
	}
	return merged
}

// appliedByUs cannot collide with the other entries' names, which are numbers.
const appliedByUs = "us"

func (m *Merge) managedFields() (fieldpath.ManagedFields, error) {
	managers := fieldpath.ManagedFields{}
	for i, w := range m.writers() {
		set := &fieldpath.Set{}
		if err := set.FromJSON(bytes.NewReader(toJSON(w.fields))); err != nil {
			return nil, err
		}
		name, applies := strconv.Itoa(i), w.Operation == "Apply"
		if w.Manager == m.in.Manager && applies && w.Subresource == "" {
			name = appliedByUs
		}
		managers[name] = fieldpath.NewVersionedSet(set, "", applies)
	}
	return managers, nil
}

// oneVersion takes every manager's fields as being of the version at hand. Only the server can convert.
type oneVersion struct{}

func (oneVersion) Convert(obj *typed.TypedValue, _ fieldpath.APIVersion) (*typed.TypedValue, error) {
	return obj, nil
}

func (oneVersion) IsMissingVersionError(error) bool { return false }

// withLikelyDefaults guesses what the server makes of a structured merge: where a list or map is replaced whole, the
// fields that only the live one has are probably defaults, unless the manifest has just dropped them. ours and theirs
// are the ownership at this place.
func (m *Merge) withLikelyDefaults(at path, ours, theirs fieldSet, live, merged any) any {
	if live == nil || equal(live, merged) {
		return merged
	}
	isWhole := func(set fieldSet) bool { return set != nil && len(set) == 0 }
	if isWhole(ours) && (m.digests != nil || asItems(live) != nil) || isWhole(theirs) && asItems(live) != nil {
		return m.filledIn(at, live, merged)
	}
	switch merged := merged.(type) {
	case map[string]any:
		out := writable(merged)
		for name, inner := range merged {
			member := "f:" + name
			out[name] = m.withLikelyDefaults(at.then(step{field: name}), asFields(ours[member]), asFields(theirs[member]), asFields(live)[name], inner)
		}
		return out
	case []any:
		out, field := make([]any, len(merged)), keyField(merged, asItems(live))
		ourItems, theirItems := newItemMembers(ours), newItemMembers(theirs)
		for i, item := range merged {
			s := itemStep(field, merged, i)
			ourItem, _ := ourItems.find(item)
			theirItem, _ := theirItems.find(item)
			out[i] = m.withLikelyDefaults(at.then(s), ourItem, theirItem, s.in(live), item)
		}
		return out
	default:
		return merged
	}
}

func (m *Merge) filledIn(at path, live, merged any) any {
	switch merged := merged.(type) {
	case map[string]any:
		out := writable(merged)
		for name, inner := range asFields(live) {
			below := at.then(step{field: name})
			if merged[name] != nil {
				out[name] = m.filledIn(below, inner, merged[name])
			} else if m.causeAt(below) != CauseManifest {
				out[name] = inner
			}
		}
		return out
	case []any:
		out, field := make([]any, len(merged)), keyField(merged, asItems(live))
		for i, item := range merged {
			s := itemStep(field, merged, i)
			var counterpart any
			if field != "" {
				counterpart = s.in(live)
			}
			if counterpart == nil && field != "name" && len(merged) == len(asItems(live)) {
				counterpart = asItems(live)[i] // it has no key, or one such as a port that may itself be what changed
			}
			out[i] = m.filledIn(at.then(s), counterpart, item)
		}
		return out
	default:
		return merged
	}
}
