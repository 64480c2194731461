package diff

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// managedEntry is an item of managedFields, as it was decoded.
type managedEntry map[string]any

func entriesOf(obj *unstructured.Unstructured) []any {
	if obj == nil {
		return nil
	}
	return asItems(lookup(obj.Object, "metadata", "managedFields"))
}

func (e managedEntry) manager() string  { return keyText(e["manager"]) }
func (e managedEntry) fields() fieldSet { return asFields(e["fieldsV1"]) }
func (e managedEntry) applies() bool {
	return e["operation"] == string(metav1.ManagedFieldsOperationApply)
}

// direct reports whether the write went to the object itself, and not to a subresource.
func (e managedEntry) direct() bool { return e["subresource"] == nil }

func (e managedEntry) with(name string, value any) managedEntry { return with(e, value, name) }

// apartFromFinalizers splits an Update entry of managedFields into its finalizers and the rest, either of which may be
// missing. A tool that is also a controller, as Flux is, adds finalizers by an update, and needs them for as long as it runs.
func (e managedEntry) apartFromFinalizers() (rest, finalizers []managedEntry) {
	at := []string{"f:metadata", "f:finalizers"}
	if e.applies() || !hasMember(e.fields(), at...) {
		return []managedEntry{e}, nil
	}
	if fields := less(e.fields(), setAt(at, nil)); len(fields) > 0 {
		rest = []managedEntry{e.with("fieldsV1", fields)}
	}
	return rest, []managedEntry{e.with("fieldsV1", setAt(at, asFields(lookup(e.fields(), at...))))}
}

// setAt returns a set that has only one path, given by members, with inner at its end.
func setAt(members []string, inner fieldSet) fieldSet {
	return with(nil, orNoFields(inner), members...)
}

// fieldMembers turns the names of fields into members of a set.
func fieldMembers(names []string) []string {
	members := make([]string, len(names))
	for i, name := range names {
		members[i] = "f:" + name
	}
	return members
}

func hasMember(set fieldSet, members ...string) bool { return lookup(set, members...) != nil }

// joined is the exact union of two sets. An empty set stands for the value itself, which is written as "." once the set has
// other members.
func joined(a, b fieldSet) fieldSet {
	switch {
	case a == nil:
		return b
	case b == nil || len(a)+len(b) == 0:
		return a
	case len(a) == 0:
		return with(b, fieldSet{}, ".")
	case len(b) == 0:
		return with(a, fieldSet{}, ".")
	}
	out := draft{fields: a}
	for member, inner := range b {
		out.set(member, joined(asFields(a[member]), asFields(inner)))
	}
	return out.fields
}

// less returns set without the members of taken. Where a path of taken ends, everything below it is removed too. So is a
// map or list that has lost all its members.
func less(set, taken fieldSet) fieldSet {
	out := draft{fields: set}
	for member, inner := range taken {
		own, owned := set[member].(fieldSet)
		switch {
		case !owned:
		case isLeaf(asFields(inner)):
			out.remove(member)
		default:
			if rest := less(own, asFields(inner)); isLeaf(rest) && !sameFields(rest, own) {
				out.remove(member)
			} else {
				out.set(member, rest)
			}
		}
	}
	return out.fields
}

// put adds a path to a set, in place. Use it only on a set that is still being built, and so is not shared.
func put(set fieldSet, members []string, inner fieldSet) {
	last := len(members) - 1
	for _, member := range members[:last] {
		if set[member] == nil {
			set[member] = fieldSet{}
		}
		set = asFields(set[member])
	}
	set[members[last]] = writable(inner)
}

// itemFinder returns a function that gives the member of set that stands for a list item, or "".
func itemFinder(set fieldSet) func(item any) string {
	const ownName = "#"
	named := make(fieldSet, len(set))
	for member, inner := range set {
		named[member] = with(asFields(inner), member, ownName)
	}
	members := newItemMembers(named)
	return func(item any) string {
		found, _ := members.find(item)
		return keyText(found[ownName])
	}
}

// byMember returns the fields or the items of a value by the members that stand for them in set.
func byMember(set fieldSet, value any) map[string]any {
	out := make(map[string]any, len(set))
	if items := asItems(value); len(items) > 0 {
		find := itemFinder(set)
		for _, item := range items {
			out[find(item)] = item
		}
	}
	for name, inner := range asFields(value) {
		out["f:"+name] = inner
	}
	return out
}

// namesItems reports whether a set describes a list whose items are owned one by one.
func namesItems(set fieldSet) bool {
	for member := range set {
		if member != "." {
			return !strings.HasPrefix(member, "f:")
		}
	}
	return false
}
