// Package builtin knows the kinds that are compiled into Kubernetes.
package builtin

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	kjson "sigs.k8s.io/json"
)

// Type returns the Go struct of a built-in kind. CustomResourceDefinition and APIService have none here, as their
// types live in the servers' modules.
func Type(gvk schema.GroupVersionKind) (reflect.Type, bool) {
	// Programs add their own kinds to client-go's scheme, and those must not be taken for built-in ones.
	t, ok := scheme.Scheme.AllKnownTypes()[gvk]
	if !ok || !strings.HasPrefix(t.PkgPath(), "k8s.io/api/") {
		return nil, false
	}
	return t, true
}

// IsCustom reports whether the kind is defined by a CRD or an extension server.
func IsCustom(gvk schema.GroupVersionKind) bool {
	_, typed := Type(gvk)
	return !typed && gvk.Group != "apiextensions.k8s.io" && gvk.Group != "apiregistration.k8s.io"
}

// Check decodes obj into t as the API server would. A value of the wrong type is an error. Fields that t lacks
// are only returned, because a newer server may know them.
func Check(t reflect.Type, obj map[string]any) (unknownFields []error, err error) {
	if shapeOf(t).fits(obj) {
		return nil, nil
	}
	return decode(t, obj)
}

func decode(t reflect.Type, obj map[string]any) (unknownFields []error, err error) {
	data, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	return kjson.UnmarshalStrict(data, reflect.New(t).Interface(), kjson.DisallowUnknownFields)
}

// Canonical returns obj as the API server would store it: 1000m becomes 1, and empty optional values are dropped. Fields
// that t lacks are kept, and nothing is added. The result shares with obj whatever needs no change.
func Canonical(t reflect.Type, obj map[string]any) (map[string]any, error) {
	if spelt, result := shapeOf(t).spell(obj); result != undecided {
		if fields, ok := spelt.(map[string]any); ok {
			return fields, nil
		}
	}
	return convert(t, obj)
}

// convert makes obj canonical by passing it through its Go type. That is the reference, but is many times slower than
// [shape.spell].
func convert(t reflect.Type, obj map[string]any) (map[string]any, error) {
	typed := reflect.New(t).Interface()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj, typed); err != nil {
		// The JSON decoder names the field, which the converter does not.
		if _, named := decode(t, obj); named != nil {
			return nil, named
		}
		return nil, errors.New("a value does not fit the type of its field")
	}
	stored, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return nil, err
	}
	return respellFields(t, obj, stored), nil
}

func respellFields(t reflect.Type, written, stored map[string]any) map[string]any {
	fields := Fields(t)
	out := make(map[string]any, len(written))
	for name, value := range written {
		field, known := fields[name]
		if t != nil && t.Kind() == reflect.Map {
			field.Type = t.Elem()
		}
		storedValue, survived := stored[name]
		switch {
		case survived && !isNothing(storedValue):
			out[name] = respell(field.Type, value, storedValue)
		case survived || isNothing(value):
		case !known || !isZero(value): // to a newer server, false may differ from absent
			out[name] = value
		}
	}
	return out
}

func respell(t reflect.Type, written, stored any) any {
	switch stored := stored.(type) {
	case map[string]any:
		fields, _ := written.(map[string]any)
		return respellFields(t, fields, stored)
	case []any:
		if items, ok := written.([]any); ok && len(items) == len(stored) {
			for i := range stored {
				stored[i] = respell(t, items[i], stored[i])
			}
		}
	case int64:
		if number, ok := written.(int64); ok {
			return number // the converter wraps one that is out of range, where the server refuses it
		}
	}
	return stored
}

// isNothing reports whether a value is null or an empty list, which the server stores as an absent field.
func isNothing(value any) bool {
	items, isList := value.([]any)
	return value == nil || isList && len(items) == 0
}

func isZero(value any) bool {
	if fields, ok := value.(map[string]any); ok {
		return len(fields) == 0
	}
	return isNothing(value) || reflect.ValueOf(value).IsZero()
}
