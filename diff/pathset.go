package diff

import (
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/schema"
)

// pathSet is a set of paths in an object, as a tree of hash tables. Its steps are written as in managedFields, with
// keys in the form that toJSON gives. The nil pathSet is empty.
type pathSet struct {
	// has is set if the path that ends here is in the set.
	has   bool
	below map[string]*pathSet
}

func (s *pathSet) holds() bool { return s != nil && s.has }

func (s *pathSet) at(member string) *pathSet {
	if s == nil {
		return nil
	}
	return s.below[member]
}

func (s *pathSet) hasBelow() bool { return s != nil && len(s.below) > 0 }

// reserve makes room for many branches at once.
func (s *pathSet) reserve(branches int) {
	if branches > fewItems {
		s.below = make(map[string]*pathSet, branches)
	}
}

// put adds the paths of inner below member. It does nothing if inner is empty.
func (s *pathSet) put(member string, inner *pathSet) {
	if inner.holds() || inner.hasBelow() {
		if s.below == nil {
			s.below = map[string]*pathSet{}
		}
		s.below[member] = inner
	}
}

// isWithin reports whether every path below s is also in other.
func (s *pathSet) isWithin(other *pathSet) bool {
	for member, inner := range s.below {
		if theirs := other.at(member); inner.has && !theirs.holds() || !inner.isWithin(theirs) {
			return false
		}
	}
	return true
}

// filter returns the paths of s for which keep is true. keep is told whether the path is in a and in b.
func (s *pathSet) filter(a, b *pathSet, keep func(inA, inB bool) bool) *pathSet {
	has := s.has && keep(a.holds(), b.holds())
	if !has && !s.hasBelow() {
		return nil
	}
	out := &pathSet{has: has}
	for member, inner := range s.below {
		out.put(member, inner.filter(a.at(member), b.at(member), keep))
	}
	return out
}

// absorb adds the paths of other, which must not be used afterwards.
func (s *pathSet) absorb(other *pathSet) {
	s.has = s.has || other.has
	for member, inner := range other.below {
		if own := s.at(member); own != nil {
			own.absorb(inner)
		} else {
			s.put(member, inner)
		}
	}
}

// shape is the type of a value in the schema of structured-merge-diff.
type shape struct {
	schema *schema.Schema
	schema.Atom
}

func (t shape) resolve(ref schema.TypeRef) shape {
	atom, _ := t.schema.Resolve(ref) // no value fits the zero Atom
	return shape{t.schema, atom}
}

// field returns the type of a field, and whether the schema has it by name.
func (t shape) field(name string) (inner shape, named bool) {
	if t.Map == nil {
		return shape{schema: t.schema}, false
	}
	if field, named := t.FindField(name); named {
		return t.resolve(field.Type), true
	}
	return t.resolve(t.Map.ElementType), false
}

func (t shape) item() shape {
	if t.List == nil {
		return shape{schema: t.schema}
	}
	return t.resolve(t.List.ElementType)
}

// of narrows a type that allows several forms to the value's form. Failing that, it prefers a map, then a scalar, then a list.
func (t shape) of(value any) shape {
	switch isList := asItems(value) != nil; {
	case isList && t.List != nil:
		t.Atom = schema.Atom{List: t.List}
	case isScalar(value) && t.Scalar != nil, t.Map == nil && t.Scalar != nil:
		t.Atom = schema.Atom{Scalar: t.Scalar}
	case t.Map != nil:
		t.Atom = schema.Atom{Map: t.Map}
	}
	return t
}

// isWhole reports whether a narrowed type is owned and replaced as a whole.
func (t shape) isWhole() bool {
	return t.Scalar != nil || t.Map != nil && t.Map.ElementRelationship == schema.Atomic || t.List != nil && t.List.ElementRelationship == schema.Atomic
}

// memberOf returns the step to an item of a list that is not owned whole, or "" if the item has no key.
func (t shape) memberOf(item any) string {
	if len(t.Keys) == 0 {
		if !isScalar(item) {
			return ""
		}
		return "v:" + string(toJSON(item))
	}
	fields, element := asFields(item), t.item().Map
	if fields == nil || element == nil {
		return ""
	}
	keys := make(map[string]any, len(t.Keys))
	for _, name := range t.Keys {
		if value, given := fields[name]; given {
			keys[name] = value
		} else if field, _ := element.FindField(name); field.Default != nil {
			keys[name] = field.Default
		}
	}
	if len(keys) == 0 {
		return ""
	}
	return keyMember(keys)
}

func keyMember(keys map[string]any) string {
	text := append(make([]byte, 0, 64), "k:{"...)
	for i, name := range sortedNames(make([]string, 0, fewItems), keys) {
		text = appendJSON(appendName(text, i, name), keys[name])
	}
	return string(append(text, '}'))
}

// pathsOf returns the paths that applying a value would own. A field that the schema names counts as soon as anything in it
// does. Of a list item whose key is repeated, only the item itself counts, and not its fields.
func (t shape) pathsOf(value any) *pathSet {
	t = t.of(value)
	set := &pathSet{has: t.isWhole()}
	if set.has {
		return set
	}
	set.reserve(len(asFields(value)) + len(asItems(value)))
	for name, inner := range asFields(value) {
		field, named := t.field(name)
		paths := field.pathsOf(inner)
		paths.has = paths.has || !named || paths.hasBelow() || inner == nil || asFields(inner) != nil && len(asFields(inner)) == 0
		set.put("f:"+name, paths)
	}
	for _, item := range asItems(value) {
		member, paths := t.memberOf(item), &pathSet{}
		if set.at(member) == nil {
			paths = t.item().pathsOf(item)
		}
		paths.has = true
		set.put(member, paths)
	}
	return set
}

// ownedPaths converts a manager's fields to a pathSet. Where the schema now says that a value is atomic, it drops the paths
// inside that value.
func (t shape) ownedPaths(fields fieldSet) *pathSet {
	set := &pathSet{has: isLeaf(fields) || fields["."] != nil}
	if isLeaf(fields) {
		return set
	}
	if narrowed := t.of(nil); narrowed.Scalar == nil && narrowed.isWhole() && !narrowed.isUntypedMap() {
		return &pathSet{has: true}
	}
	set.reserve(len(fields))
	for member, inner := range fields {
		if name, isField := strings.CutPrefix(member, "f:"); isField {
			field, named := t.field(name)
			paths := field.ownedPaths(asFields(inner))
			paths.has = paths.has || named
			set.put(member, paths)
		} else if member != "." {
			set.put(respeltMember(member), t.item().ownedPaths(asFields(inner)))
		}
	}
	return set
}

// isUntypedMap reports whether the type is a map whose content the schema does not describe.
func (t shape) isUntypedMap() bool {
	if t.Map == nil || t.Fields != nil {
		return false
	}
	element := t.Map.ElementType
	if element.NamedType != nil {
		return *element.NamedType == "__untyped_deduced_"
	}
	return element.Inlined.Scalar != nil && *element.Inlined.Scalar == schema.Untyped
}

// respeltMember returns the step to a list item as memberOf writes it.
func respeltMember(member string) string {
	prefix, text, _ := strings.Cut(member, ":")
	var key any
	if _, plain := plainKeys(make([]plainKey, 0, 2), text); plain || utiljson.Unmarshal([]byte(text), &key) != nil {
		return member
	}
	return prefix + ":" + string(toJSON(key))
}

// without returns a value without some paths. As on the server, a map or list that is emptied becomes null.
func (t shape) without(value any, paths *pathSet) any {
	if !paths.hasBelow() {
		return value
	}
	switch t = t.of(value); {
	case t.Scalar != nil:
		return value
	case t.isWhole():
		return nil
	}
	var items []any
	for _, item := range asItems(value) {
		if inner := paths.at(t.memberOf(item)); !inner.holds() {
			items = append(items, t.item().without(item, inner))
		}
	}
	fields := make(map[string]any, len(asFields(value)))
	for name, old := range asFields(value) {
		if inner := paths.at("f:" + name); !inner.holds() {
			field, _ := t.field(name)
			fields[name] = field.without(old, inner)
		}
	}
	switch {
	case len(items) > 0:
		return items
	case len(fields) > 0:
		return fields
	default:
		return nil
	}
}
