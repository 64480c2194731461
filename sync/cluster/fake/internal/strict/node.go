package strict

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

type object = map[string]any

// node is a field or list item of an object, which may be absent. It keeps the value that was there when it was looked up.
type node struct {
	value any
	path  *field.Path
	// parent and name say where a field's value is kept.
	parent *node
	name   string
	// errs collects the validation errors of the whole object.
	errs *field.ErrorList
}

func root(obj *unstructured.Unstructured) node {
	n := node{errs: &field.ErrorList{}}
	if obj != nil {
		n.value = obj.Object
	}
	return n
}

// at descends through field names that dots separate.
func (n node) at(path string) node {
	for name := range strings.SplitSeq(path, ".") {
		n = n.child(name, n.path.Child(name))
	}
	return n
}

// key descends to the entry of a map.
func (n node) key(name string) node { return n.child(name, n.path.Key(name)) }

func (n node) child(name string, path *field.Path) node {
	return node{value: n.fields()[name], path: path, parent: &n, name: name, errs: n.errs}
}

// as returns the node with other's path, for its errors. The server's errors name some fields differently from a manifest.
func (n node) as(other node) node {
	n.path = other.path
	return n
}

func (n node) index(i int) node {
	item := node{path: n.path.Index(i), errs: n.errs}
	if list, _ := n.value.([]any); i < len(list) {
		item.value = list[i]
	}
	return item
}

func (n node) items() []node {
	list, _ := n.value.([]any)
	items := make([]node, len(list))
	for i := range list {
		items[i] = n.index(i)
	}
	return items
}

func (n node) entries() (entries []node) {
	for _, name := range slices.Sorted(maps.Keys(n.fields())) {
		entries = append(entries, n.key(name))
	}
	return entries
}

// all returns the nodes with a value at each of the paths, in which "[]" stands for every item of a list.
func (n node) all(paths ...string) (found []node) {
	for _, path := range paths {
		head, rest, isList := strings.Cut(path, "[]")
		next := n
		if head = strings.TrimPrefix(head, "."); head != "" {
			next = n.at(head)
		}
		if isList {
			for _, item := range next.items() {
				found = append(found, item.all(rest)...)
			}
		} else if next.present() {
			found = append(found, next)
		}
	}
	return found
}

// texts returns the strings at the paths.
func (n node) texts(paths ...string) (texts []string) {
	for _, found := range n.all(paths...) {
		texts = append(texts, found.text())
	}
	return texts
}

func (n node) fields() object { value, _ := n.value.(object); return value }
func (n node) text() string   { value, _ := n.value.(string); return value }
func (n node) number() int64  { value, _ := n.value.(int64); return value }
func (n node) isTrue() bool   { return n.value == true }
func (n node) present() bool  { return n.value != nil }

// empty reports whether the node has no value, an empty string or a list without items.
func (n node) empty() bool {
	list, isList := n.value.([]any)
	return n.value == nil || n.value == "" || isList && len(list) == 0
}

func (n node) is(values ...string) bool { return slices.Contains(values, n.text()) }

func (n node) quantity() *resource.Quantity {
	quantity, _ := resource.ParseQuantity(n.text()) // Decoding has validated it. An absent quantity is zero.
	return &quantity
}

func (n node) labels() map[string]string {
	labels := map[string]string{}
	for name, value := range n.fields() {
		labels[name], _ = value.(string)
	}
	return labels
}

// set stores a field's value, and creates the objects above it. A nil value removes the field.
func (n node) set(value any) {
	if number, ok := value.(int); ok {
		value = int64(number)
	}
	if value == nil {
		delete(n.parent.fields(), n.name)
		return
	}
	n.parent.ensure()[n.name] = value
}

func (n node) ensure() object {
	if fields := n.fields(); fields != nil {
		return fields
	}
	above := n.parent.ensure()
	if above[n.name] == nil {
		above[n.name] = object{}
	}
	return above[n.name].(object)
}

// fill gives each empty field its default. The keys are paths, of which none lies below another.
func (n node) fill(defaults object) {
	for path, value := range defaults {
		if target := n.at(path); target.empty() {
			target.set(value)
		}
	}
}

// fillAll calls fill on each object that is present at a path, with the defaults for that path. It skips absent objects.
func (n node) fillAll(defaults map[string]object) {
	for path, fields := range defaults {
		for _, found := range n.all(path) {
			found.fill(fields)
		}
	}
}

func (n node) clone() any { return runtime.DeepCopyJSONValue(n.value) }

// equals compares two values, but for the fields at the ignored paths. Quantities are compared by amount.
func (n node) equals(other node, ignored ...string) bool {
	if reflect.DeepEqual(n.value, other.value) {
		return true
	}
	normal := func(original node) any {
		copied := node{value: original.clone()}
		for _, found := range copied.all(ignored...) {
			found.set(nil)
		}
		normalizeAmounts(copied.value)
		return copied.value
	}
	return reflect.DeepEqual(normal(n), normal(other))
}

func normalizeAmounts(value any) {
	for _, item := range (node{value: value}).items() {
		normalizeAmounts(item.value)
	}
	for _, entry := range (node{value: value}).entries() {
		if entry.name != "requests" && entry.name != "limits" {
			normalizeAmounts(entry.value)
			continue
		}
		for _, amount := range entry.entries() {
			amount.set(amount.quantity().MilliValue())
		}
	}
}
