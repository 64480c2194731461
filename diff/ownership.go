package diff

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// fieldSet is a decoded fieldsV1 tree of managedFields. Its members are "f:name" for a field, "k:{keys}" and "v:value"
// for list items, and "." for the value itself. It can be read without a schema.
type fieldSet = map[string]any

// ownership is an object's managedFields as one manager sees them.
type ownership struct {
	// applied is what the manager owns through server-side apply, or nil.
	applied fieldSet
	// theirs is what all others own.
	theirs fieldSet
}

// ownershipOf splits an object's managedFields into what manager has applied and what others own. The fields of the
// predecessors, which the manager is about to take over, count as nobody's.
func ownershipOf(obj *unstructured.Unstructured, manager string, predecessors []string) (o ownership) {
	for _, item := range entriesOf(obj) {
		switch e := managedEntry(asFields(item)); {
		case !e.direct() || e.manager() != manager && !slices.Contains(predecessors, e.manager()):
			o.theirs = unite(o.theirs, e.fields())
		case e.applies() && e.manager() == manager:
			o.applied = e.fields()
		}
	}
	return o
}

func unite(a, b fieldSet) fieldSet {
	if a == nil {
		return b
	}
	out := draft{fields: a}
	for member, inner := range b {
		out.set(member, unite(asFields(a[member]), asFields(inner)))
	}
	return out.fields
}

func isLeaf(set fieldSet) bool { return len(set) == 0 || len(set) == 1 && set["."] != nil }

// ownedContent returns the part of the live content that set names.
func (d documents) ownedContent(set fieldSet) map[string]any {
	if isLeaf(set) {
		return nil
	}
	return asFields(extract(set, d.normalizer.root(), d.live))
}

// isOwnedByField reports whether a map's fields are owned one by one. An empty set for such a map means that an empty
// map was applied. For any other map it means that the map is owned whole.
func isOwnedByField(n node) bool {
	return n.name == "metadata" || isLabelsOrAnnotations(n.name) || strings.HasSuffix(n.typeName(), "Strategy")
}

// withoutDefault drops the default that the server adds to an atomic built-in struct, since no apply can remove it.
func withoutDefault(n node, fields map[string]any) map[string]any {
	switch {
	case n.typeName() == "ObjectFieldSelector" && fields["apiVersion"] == "v1":
		return without(fields, "apiVersion")
	case n.typeName() == "ResourceFieldSelector" && fields["divisor"] == "0":
		return without(fields, "divisor")
	case n.typeName() == "RoleRef":
		return without(fields, "apiGroup")
	default:
		return fields
	}
}

func extract(set fieldSet, n node, value any) any {
	switch value := value.(type) {
	case map[string]any:
		if len(set) == 0 && !isOwnedByField(n) {
			return withoutDefault(n, value) // owned whole
		}
		return extractFields(set, n, value)
	case []any:
		// A list that is owned whole is replaced whole, so its items need not be known.
		out, members := []any{}, newItemMembers(set)
		for _, item := range value {
			member, owned := members.find(item)
			switch {
			case !owned:
			case asFields(item) != nil:
				out = append(out, extractFields(member, n, asFields(item)))
			default:
				out = append(out, extract(member, n, item))
			}
		}
		return out
	}
	return value
}

func extractFields(set fieldSet, n node, fields map[string]any) map[string]any {
	out := draft{fields: orNoFields(fields)}
	for name, inner := range fields {
		switch member, owned := set["f:"+name]; {
		case !owned:
			out.remove(name)
		case asFields(inner) != nil || asItems(inner) != nil:
			out.set(name, extract(asFields(member), n.field(name), inner))
		}
	}
	return out.fields
}

// describes reports whether set names exactly the fields and list items of value.
func describes(set fieldSet, value any) bool {
	if isLeaf(set) {
		return true
	}
	if items, ok := value.([]any); ok {
		members := newItemMembers(set)
		for _, item := range items {
			if member, owned := members.find(item); !owned || !describes(member, item) {
				return false
			}
		}
		return len(items) == len(members.byText)
	}
	return describesFields(set, asFields(value))
}

func describesFields(set fieldSet, fields map[string]any) bool {
	members := 0
	if _, itself := set["."]; itself {
		members++
	}
	for name, value := range fields {
		member, owned := set["f:"+name]
		if owned && !describes(asFields(member), value) || !owned && !isHollow(value) {
			return false
		}
		if owned {
			members++
		}
	}
	return members == len(set)
}

// isHollow reports whether a value has no field or item that a manager could own.
func isHollow(value any) bool {
	for _, inner := range asFields(value) {
		if !isHollow(inner) {
			return false
		}
	}
	items, isList := value.([]any)
	return value == nil || asFields(value) != nil || isList && len(items) == 0
}
