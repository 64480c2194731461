package diff

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// fieldSet is a decoded managedFields tree. Its members are "f:name" for a field, "k:{keys}" and "v:value" for list
// items, and "." for the place itself. It carries enough of the schema to be read without one.
type fieldSet = map[string]any

// appliedFields returns what manager owns in obj through server-side apply, or nil.
func appliedFields(obj *unstructured.Unstructured, manager string) fieldSet {
	if obj == nil {
		return nil
	}
	for _, item := range asItems(lookup(obj.Object, "metadata", "managedFields")) {
		entry := asFields(item)
		if entry["manager"] == manager && entry["operation"] == string(metav1.ManagedFieldsOperationApply) &&
			entry["subresource"] == nil {
			return asFields(entry["fieldsV1"])
		}
	}
	return nil
}

func isLeaf(set fieldSet) bool { return len(set) == 0 || len(set) == 1 && set["."] != nil }

// ownedContent returns the part of the live content that set names.
func (m *Merge) ownedContent(set fieldSet) map[string]any {
	if isLeaf(set) {
		return nil
	}
	return asFields(extract(set, "", m.live))
}

func extract(set fieldSet, name string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		if len(set) == 0 && !isLabelsOrAnnotations(name) && name != "metadata" {
			return value // owned whole
		}
		out := map[string]any{}
		for field, inner := range value {
			if member, owned := set["f:"+field]; owned {
				out[field] = extract(asFields(member), field, inner)
			}
		}
		return out
	case []any:
		// A list that is owned whole is replaced whole, so its items need not be known.
		out, members := []any{}, newItemMembers(set)
		for _, item := range value {
			if member, owned := members.find(item); owned {
				out = append(out, extract(with(member, fieldSet{}, "."), "", item))
			}
		}
		return out
	default:
		return value
	}
}

// describes reports whether set names exactly the places in value.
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
	for member := range set {
		if _, present := fields[strings.TrimPrefix(member, "f:")]; !present && member != "." {
			return false
		}
	}
	for name, value := range fields {
		member, owned := set["f:"+name]
		if owned && !describes(asFields(member), value) || !owned && !isHollow(value) {
			return false
		}
	}
	return true
}

// isHollow holds for a value that has no place to own.
func isHollow(value any) bool {
	for _, inner := range asFields(value) {
		if !isHollow(inner) {
			return false
		}
	}
	items, isList := value.([]any)
	return value == nil || asFields(value) != nil || isList && len(items) == 0
}

// itemMembers finds the member of a set that stands for a list item.
type itemMembers struct {
	keyFields []string
	byText    map[string]fieldSet
}

func newItemMembers(set fieldSet) itemMembers {
	members := itemMembers{byText: make(map[string]fieldSet, len(set))}
	for member, inner := range set {
		prefix, text, _ := strings.Cut(member, ":")
		var key any
		if prefix != "k" && prefix != "v" || utiljson.Unmarshal([]byte(text), &key) != nil {
			continue
		}
		if prefix == "k" && len(asFields(key)) > len(members.keyFields) {
			members.keyFields = fieldNames(asFields(key), nil)
		}
		members.byText[string(toJSON(key))] = asFields(inner)
	}
	return members
}

func (m itemMembers) find(item any) (fieldSet, bool) {
	if m.keyFields != nil {
		key := map[string]any{}
		for _, name := range m.keyFields {
			if value := asFields(item)[name]; value != nil {
				key[name] = value
			} else if name == "protocol" {
				key[name] = "TCP"
			}
		}
		item = key
	}
	member, ok := m.byText[string(toJSON(item))]
	return member, ok
}
