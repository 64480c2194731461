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

// structuredMerge runs structured-merge-diff, as the server does. It returns nil if no schema fits both documents, as
// when they have a field that is newer than the compiled-in schemas.
func (d documents) structuredMerge(marks marker) map[string]any {
	var converter managedfields.TypeConverter
	switch {
	case d.Schemas != nil:
		converter, _ = d.Schemas.converter()
	case d.normalizer.isTyped():
		converter = compiledInSchemas()
	}
	if converter == nil {
		return nil
	}
	// The marks are applied too. Without them the manager might seem to give up its last label, and the merge would
	// then also drop the labels that nobody owns.
	config, apply := marks.addAll(d.desired), d.applyByLibrary
	if isWide(d.live) || isWide(config) {
		apply = d.applyWide
	}
	applied := apply(converter, config)
	if applied == nil {
		return nil
	}
	merged, err := d.normalizer.content(applied)
	if err != nil {
		return nil
	}
	// The merge drops a map with its last key. The labels and annotations maps must stay, since the real object may still
	// have marks or a last-applied annotation in them, which normalising has removed.
	for _, field := range []string{"labels", "annotations"} {
		if lookup(merged, "metadata", field) == nil && lookup(d.live, "metadata", field) != nil {
			merged = with(merged, map[string]any{}, "metadata", field)
		}
	}
	return merged
}

func (d documents) applyByLibrary(converter managedfields.TypeConverter, config map[string]any) map[string]any {
	live, liveErr := converter.ObjectToTyped(&unstructured.Unstructured{Object: d.live}, typed.AllowDuplicates)
	desired, err := converter.ObjectToTyped(&unstructured.Unstructured{Object: config})
	managers, managersErr := d.managedFields()
	if liveErr != nil || err != nil || managersErr != nil {
		return nil
	}
	applied, _, err := (&merge.Updater{Converter: oneVersion{}}).Apply(live, desired, "", managers, appliedByUs, true)
	switch {
	case err != nil:
		return nil
	case applied == nil:
		return d.live
	default:
		return orNoFields(asFields(applied.AsValue().Unstructured()))
	}
}

// appliedByUs names this field manager in the merge. The other entries of managedFields are named by number.
const appliedByUs = "us"

func (in *input) managedFields() (fieldpath.ManagedFields, error) {
	managers := fieldpath.ManagedFields{}
	for i, w := range in.writers() {
		set := &fieldpath.Set{}
		if err := set.FromJSON(bytes.NewReader(toJSON(w.fields))); err != nil {
			return nil, err
		}
		name, applies := strconv.Itoa(i), w.Operation == "Apply"
		if w.Manager == in.Manager && applies && w.Subresource == "" {
			name = appliedByUs
		}
		managers[name] = fieldpath.NewVersionedSet(set, "", applies)
	}
	return managers, nil
}

// oneVersion treats every manager's fields as being of the object's API version, since only the server can convert.
type oneVersion struct{}

func (oneVersion) Convert(obj *typed.TypedValue, _ fieldpath.APIVersion) (*typed.TypedValue, error) {
	return obj, nil
}

func (oneVersion) IsMissingVersionError(error) bool { return false }
