package builtin

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// Use is an object's use of a field that a supported server may lack, or drop because a feature gate is off.
type Use struct {
	Kind schema.GroupVersionKind
	// Path is a JSON pointer with * for the items of a list.
	Path string
	// Word is the field's value if that is a single word, since a server may replace a value behind a feature gate with its
	// default.
	Word string
}

// Uses says of each use whether it sets a value, as opposed to null or an empty list or map.
type Uses map[Use]bool

// ownGroups are the API groups of the compiled-in types. Another release of Kubernetes has other kinds and versions in them.
var ownGroups = sync.OnceValue(func() map[string]bool {
	groups := map[string]bool{}
	for gvk := range scheme.Scheme.AllKnownTypes() {
		groups[gvk.Group] = groups[gvk.Group] || !IsCustom(gvk)
	}
	return groups
})

// Doubtful returns the fields that an object uses and that some supported servers may not store, so that the actual server
// must be asked. It covers only Kubernetes' own API groups, and most objects have none. A Secret never has any, as a
// misplaced key in it may be confidential.
func Doubtful(obj *unstructured.Unstructured) Uses {
	gvk := obj.GroupVersionKind()
	if IsCustom(gvk) && !ownGroups()[gvk.Group] || gvk.GroupKind() == (schema.GroupKind{Kind: "Secret"}) {
		return nil
	}
	_, typed := Type(gvk)
	f := finder{kind: gvk, typed: typed}
	f.search(baseField{inner: baseTypeOf(gvk)}, obj.Object)
	return f.found
}

// Dropped returns the sorted paths of the doubtful fields that a manifest sets and the stored object lacks. A field that
// is gone as a whole is named without its parts.
func Dropped(manifest, stored *unstructured.Unstructured) (paths []string) {
	wanted := Doubtful(manifest)
	if len(wanted) == 0 {
		return nil
	}
	if goType, typed := Type(manifest.GroupVersionKind()); typed { // no server stores such values as tty: false
		canonical, err := Canonical(goType, manifest.Object)
		if err != nil {
			return nil
		}
		wanted = Doubtful(&unstructured.Unstructured{Object: canonical})
	}
	kept, gone := Doubtful(stored), map[string]bool{}
	for use, setsValue := range wanted {
		if setsValue && !kept[use] {
			gone[use.Path] = true
		}
	}
	for path := range gone {
		if parent := path[:strings.LastIndex(path, "/")]; !gone[parent] {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// finder walks an object together with its type in the baseline, and collects the fields that the baseline lacks.
type finder struct {
	kind schema.GroupVersionKind
	// typed is set if the kind has a Go type. Without one, nothing tells whether a server stores false or 0.
	typed bool
	path  []string
	found Uses
}

func (f *finder) enter(step string) { f.path = append(f.path, step) }
func (f *finder) leave()            { f.path = f.path[:len(f.path)-1] }

func (f *finder) search(field baseField, value any) {
	if field.inner == nil {
		return
	}
	switch value := value.(type) {
	case []any:
		f.enter("*")
		for _, item := range value {
			f.search(field, item)
		}
		f.leave()
	case map[string]any:
		for name, inner := range value {
			f.enter(name)
			if field.isMap {
				f.search(baseField{inner: field.inner}, inner)
			} else if member, certain := field.inner[name]; certain {
				f.search(member, inner)
			} else {
				f.note(f.pointer(), inner)
			}
			f.leave()
		}
	}
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (f *finder) pointer() string {
	var text strings.Builder
	for _, step := range f.path {
		text.WriteString("/" + pointerEscapes.Replace(step))
	}
	return text.String()
}

// note records a doubtful field and all below it, and reports whether any of that sets a value.
func (f *finder) note(path string, value any) (setsValue bool) {
	use := Use{Kind: f.kind, Path: path}
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			setsValue = f.note(path+"/*", item) || setsValue
		}
	case map[string]any:
		for name, inner := range value {
			setsValue = f.note(path+"/"+pointerEscapes.Replace(name), inner) || setsValue
		}
	case string:
		setsValue = value != ""
		if !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) }) {
			use.Word = value
		}
	default:
		setsValue = f.typed || !isZero(value)
	}
	if f.found == nil {
		f.found = Uses{}
	}
	f.found[use] = f.found[use] || setsValue
	return setsValue
}
