package diff

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/builtin"
)

// KnownType says that a field of a custom resource has a built-in Kubernetes type, so that two ways of writing one
// value, such as 1000m and 1, compare equal.
type KnownType struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	// Field is a dotted path, such as "spec.template.spec". It passes through every item of a list.
	Field string `json:"field"`
	// Type is "core/Quantity", "meta/v1/Duration", or "core/v1/" and a name such as PodSpec or ResourceList.
	Type string `json:"type"`
}

var rolloutPodSpec = KnownType{Group: "argoproj.io", Kind: "Rollout", Field: "spec.template.spec", Type: "core/v1/PodSpec"}

// Validate returns an error if the KnownType is incomplete, or names a type that does not exist.
func (k KnownType) Validate() error {
	switch {
	case k.Group == "" || k.Kind == "" || k.Field == "":
		return errors.New("a known type needs the group and kind of a custom resource, and a field")
	case spellerOf(k.Type) == nil:
		return fmt.Errorf("the known type %q of %s does not exist: use core/Quantity, meta/v1/Duration or one like core/v1/PodSpec", k.Type, k.Field)
	default:
		return nil
	}
}

func spellKnownTypes(known []KnownType, kind schema.GroupKind, obj map[string]any) map[string]any {
	for _, k := range append([]KnownType{rolloutPodSpec}, known...) {
		if k.Group != kind.Group || k.Kind != kind.Kind {
			continue
		}
		if spell := spellerOf(k.Type); spell != nil {
			obj = asFields(spellAt(obj, strings.Split(k.Field, "."), spell))
		}
	}
	return obj
}

func spellAt(value any, fields []string, spell func(any) any) any {
	switch {
	case asItems(value) != nil:
		return mapItems(asItems(value), func(item any) any { return spellAt(item, fields, spell) })
	case len(fields) == 0:
		return spell(value)
	case asFields(value)[fields[0]] == nil:
		return value
	default:
		return with(asFields(value), spellAt(asFields(value)[fields[0]], fields[1:], spell), fields[0])
	}
}

func spellQuantity(value any) any { return respellAs[resource.Quantity](value) }

// spellerOf returns the function that rewrites a value of the named type in canonical form, or nil for an unknown name.
func spellerOf(name string) func(any) any {
	switch name {
	case "core/Quantity":
		return spellQuantity
	case "meta/v1/Duration":
		return respellAs[metav1.Duration]
	case "core/v1/ResourceList":
		return func(value any) any {
			wrapped := spellStruct(reflect.TypeFor[corev1.ResourceRequirements](), map[string]any{"limits": value})
			return asFields(wrapped)["limits"]
		}
	}
	t, known := coreStructs()[name]
	if !known {
		return nil
	}
	return func(value any) any { return spellStruct(t, value) }
}

func spellStruct(t reflect.Type, value any) any {
	spelt, err := builtin.Canonical(t, asFields(value))
	if err != nil || asFields(value) == nil {
		return value
	}
	return spelt
}

// coreStructs maps names such as "core/v1/PodSpec" to the structs of the core group that manifests can contain.
var coreStructs = sync.OnceValue(func() map[string]reflect.Type {
	found := map[string]reflect.Type{}
	var visit func(reflect.Type)
	visit = func(t reflect.Type) {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		name := "core/v1/" + t.Name()
		if t.Kind() != reflect.Struct || t.PkgPath() != reflect.TypeFor[corev1.Pod]().PkgPath() || found[name] != nil {
			return
		}
		found[name] = t
		for field := range t.Fields() {
			visit(field.Type)
		}
	}
	for _, root := range []any{
		corev1.Pod{}, corev1.PodTemplate{}, corev1.Service{}, corev1.PersistentVolume{}, corev1.PersistentVolumeClaim{},
		corev1.LimitRange{}, corev1.ResourceQuota{}, corev1.Node{},
	} {
		visit(reflect.TypeOf(root))
	}
	return found
})
