package cache

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"
)

// The labels of an ApplySet's members and of its parent, which is the inventory.
const (
	memberLabel    = "applyset.kubernetes.io/part-of"
	inventoryLabel = "applyset.kubernetes.io/id"
	// historyLabel is the label of the ConfigMap in which package autosync keeps a history.
	historyLabel = "syncline.io/history"
)

// cachedLabels are the labels that have shared watches. An object with several is cached under the first.
var cachedLabels = []string{inventoryLabel, historyLabel, memberLabel}

// emptySet stands for a label whose value is empty, since "" stands for no label. No label can have this value.
const emptySet = "="

// revision is a resource version. The API server's are numbers that grow with every write to a kind. A kind whose
// resource versions are not numbers is not cached.
type revision uint64

func parseRevision(text string) (revision, bool) {
	number, err := strconv.ParseUint(text, 10, 64)
	return revision(number), err == nil
}

func (r revision) String() string { return strconv.FormatUint(uint64(r), 10) }

// objectName identifies an object among those of its kind.
type objectName struct{ namespace, name string }

func nameOf(obj *unstructured.Unstructured) objectName {
	return objectName{obj.GetNamespace(), obj.GetName()}
}

func (n objectName) compare(other objectName) int {
	return cmp.Or(cmp.Compare(n.namespace, other.namespace), cmp.Compare(n.name, other.name))
}

// setOf returns the value of a label, or "" if the object lacks it.
func setOf(obj *unstructured.Unstructured, label string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "labels", label)
	if set, ok := value.(string); ok {
		return cmp.Or(set, emptySet)
	}
	return ""
}

// labelOf returns the label by which an object is cached, if it has one.
func labelOf(obj *unstructured.Unstructured) string {
	for _, label := range cachedLabels {
		if setOf(obj, label) != "" {
			return label
		}
	}
	return ""
}

// place is a selection of a feed's objects, by the value of the feed's label (set), namespace and name. An
// empty field selects all.
type place struct{ set, namespace, name string }

func (p place) holds(n objectName, set string) bool {
	return set != "" && (p.set == "" || p.set == set) && (p.namespace == "" || p.namespace == n.namespace) && (p.name == "" || p.name == n.name)
}

// placesOf yields, once each, every selection that matches an object with this name and label value.
func placesOf(n objectName, set string) iter.Seq[place] {
	return func(yield func(place) bool) {
		for _, set := range [...]string{set, ""} {
			for _, name := range [...]string{n.name, ""} {
				if !yield(place{set, "", name}) || n.namespace != "" && !yield(place{set, n.namespace, name}) {
					return
				}
			}
		}
	}
}

// query is what a list or a watch selects.
type query struct {
	gvk schema.GroupVersionKind
	// label is one of cachedLabels, if the request selects by it and no other.
	label string
	place
	// otherLabels is the selector of a request that selects by any other label, and otherFields is set if it selects
	// by a field beside the name, or is malformed.
	otherLabels labels.Selector
	otherFields bool
}

func parseQuery(gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) query {
	q := query{gvk: gvk, place: place{namespace: namespace}}
	if options.FieldSelector != "" {
		selector, err := fields.ParseSelector(options.FieldSelector)
		if err == nil && len(selector.Requirements()) == 1 {
			q.name, _ = selector.RequiresExactMatch("metadata.name")
		}
		q.otherFields = q.name == ""
	}
	if options.LabelSelector == "" {
		return q
	}
	if set, ok := strings.CutPrefix(options.LabelSelector, memberLabel+"="); ok && isPlainValue(set) { // parsing would take longer than the read
		q.label, q.set = memberLabel, set
		return q
	}
	selector, err := labels.Parse(options.LabelSelector)
	if err != nil {
		q.otherFields = true
		return q
	}
	if all, _ := selector.Requirements(); len(all) == 1 && slices.Contains(cachedLabels, all[0].Key()) {
		if set, exact := selector.RequiresExactMatch(all[0].Key()); exact {
			q.label, q.set = all[0].Key(), cmp.Or(set, emptySet)
		} else if all[0].Operator() == selection.Exists {
			q.label = all[0].Key()
		}
	}
	if q.label == "" {
		q.otherLabels = selector
	}
	return q
}

// isPlainValue reports whether value is a valid label value with only the characters of an ApplySet's ID.
func isPlainValue(value string) bool {
	return value != "" && len(value) <= validation.LabelValueMaxLength && strings.Trim(value, "-_") == value && !strings.ContainsFunc(value, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
	})
}
