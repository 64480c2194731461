package builtin

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// form is how a Go type is spelt in JSON.
type form int

const (
	// opaque is any type whose canonical form only the unstructured converter can give.
	opaque form = iota
	text
	boolean
	integer
	binary
	quantity
	intOrString
	timestamp
	list
	dictionary
	structure
)

// shape describes a Go type for [shape.spell]. It is worked out once, which saves reflection on every value.
type shape struct {
	form    form
	element *shape
	members map[string]member
}

// member is a field of a struct.
type member struct {
	shape *shape
	// dropsNull and dropsZero say whether null, and the type's zero value, are stored as no field at all.
	dropsNull, dropsZero bool
}

// shapes remembers the outcome of shapeOf for each type, which never changes.
var shapes sync.Map

func shapeOf(t reflect.Type) *shape {
	known, ok := shapes.Load(t)
	if !ok {
		known, _ = shapes.LoadOrStore(t, shapeBuilder{}.build(t))
	}
	return known.(*shape)
}

// shapeBuilder builds shapes. It remembers those that it has begun, as a type may contain itself.
type shapeBuilder map[reflect.Type]*shape

func (b shapeBuilder) build(t reflect.Type) *shape {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if s, begun := b[t]; begun {
		return s
	}
	s := &shape{form: formOf(t)}
	b[t] = s
	switch s.form {
	case list, dictionary:
		s.element = b.build(t.Elem())
	case structure:
		if s.members = map[string]member{}; !b.addMembers(s.members, t) {
			s.form = opaque
		}
	}
	return s
}

func formOf(t reflect.Type) form {
	switch pointer := reflect.PointerTo(t); {
	case t == reflect.TypeFor[resource.Quantity]():
		return quantity
	case t == reflect.TypeFor[intstr.IntOrString]():
		return intOrString
	case t == reflect.TypeFor[metav1.Time]():
		return timestamp
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()), pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		return opaque
	}
	switch t.Kind() {
	case reflect.String:
		return text
	case reflect.Bool:
		return boolean
	case reflect.Int, reflect.Int32, reflect.Int64:
		return integer
	case reflect.Struct:
		return structure
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return binary
		}
		return list
	case reflect.Map:
		if t.Elem().Kind() != reflect.Pointer && formOf(t.Elem()) != list {
			return dictionary
		}
	}
	return opaque
}

// addMembers adds the fields of the struct t to members. It returns false if one lacks a JSON name, or repeats another's.
func (b shapeBuilder) addMembers(members map[string]member, t reflect.Type) bool {
	for field := range t.Fields() {
		tag := strings.Split(field.Tag.Get("json"), ",")
		_, taken := members[tag[0]]
		switch {
		case tag[0] == "" && field.Anonymous && formOf(field.Type) == structure:
			if !b.addMembers(members, field.Type) {
				return false
			}
		case tag[0] == "" || tag[0] == "-" || taken:
			return false
		default:
			members[tag[0]] = b.member(field.Type, tag[1:])
		}
	}
	return true
}

func (b shapeBuilder) member(t reflect.Type, options []string) member {
	m, kind := member{shape: b.build(t)}, t.Kind()
	m.dropsZero = slices.Contains(options, "omitempty") && kind != reflect.Pointer && kind != reflect.Struct
	m.dropsNull = m.dropsZero || m.shape.form == timestamp ||
		m.shape.form != opaque && (kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice)
	if slices.Contains(options, "omitzero") && kind != reflect.Pointer {
		m.shape = &shape{form: opaque}
	}
	return m
}
