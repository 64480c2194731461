package operator

import (
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// kind is the user's type of resource, and where in it the Status is.
type kind struct {
	schema.GroupVersionKind
	goType reflect.Type
	// whole is the index path of the resource's Status field, and ours the path from there to the embedded [Status].
	whole, ours []int
}

func kindOf(example client.Object, scheme *runtime.Scheme) (kind, error) {
	k := kind{goType: reflect.TypeOf(example)}
	if k.goType == nil || k.goType.Kind() != reflect.Pointer || k.goType.Elem().Kind() != reflect.Struct {
		return k, fmt.Errorf("the kind of resource must be given as a pointer to a struct, not as %T", example)
	}
	k.goType = k.goType.Elem()
	status, found := k.goType.FieldByName("Status")
	if found {
		k.whole = status.Index
		k.ours, found = findStatus(status.Type)
	}
	if !found {
		return k, fmt.Errorf("%T needs a field Status, a struct that embeds operator.Status with the tag `json:\",inline\"`", example)
	}
	var err error
	if k.GroupVersionKind, err = apiutil.GVKForObject(k.empty(), scheme); err != nil {
		return k, fmt.Errorf("add %T to the manager's scheme: %w", example, err)
	}
	return k, nil
}

// findStatus returns the path to the Status that a type is or embeds.
func findStatus(t reflect.Type) (path []int, found bool) {
	if t == reflect.TypeFor[Status]() {
		return nil, true
	}
	for i := 0; t.Kind() == reflect.Struct && i < t.NumField(); i++ {
		if field := t.Field(i); field.Anonymous {
			if rest, found := findStatus(field.Type); found {
				return append([]int{i}, rest...), true
			}
		}
	}
	return nil, false
}

func (k kind) empty() client.Object { return reflect.New(k.goType).Interface().(client.Object) }

func (k kind) wholeStatus(resource client.Object) reflect.Value {
	return reflect.ValueOf(resource).Elem().FieldByIndex(k.whole)
}

func (k kind) sameStatus(a, b client.Object) bool {
	return sameJSON(k.wholeStatus(a).Addr().Interface(), k.wholeStatus(b).Addr().Interface())
}

func (k kind) status(resource client.Object) *Status {
	status := k.wholeStatus(resource)
	for _, i := range k.ours {
		status = status.Field(i)
	}
	return status.Addr().Interface().(*Status)
}

// The finalizer and the annotations are named after the resource's API group.
const (
	finalizerName = "delete"
	// Each new value of these annotations asks for one sync, or one hard refresh.
	syncAnnotation    = "sync"
	refreshAnnotation = "refresh"
	// confirmAnnotation holds the ID of the one operation whose deletions it approves.
	confirmAnnotation  = "confirm"
	deletionAnnotation = "deletion-policy"
)

func (k kind) qualified(name string) string { return k.Group + "/" + name }
