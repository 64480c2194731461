package render

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"
)

// Objects renders fixed objects. It copies them, so later changes to them have no effect. Lists are flattened.
//
// An unstructured object may hold any Go values that encoding/json accepts. A typed object of a built-in kind needs
// no apiVersion or kind. Typed objects lose what they carry only because a Go struct cannot leave it out: an empty
// status, a null creationTimestamp, a targetPort of zero.
//
// Errors come from Render, and name the object by its place among the arguments, as "objects[0]".
func Objects(objs ...runtime.Object) Renderer {
	l := newLoader(Limits{MaxObjects: math.MaxInt})
	for i, obj := range objs {
		l.addRuntimeObject(fmt.Sprintf("objects[%d]", i), obj)
	}
	return Func(func(ctx context.Context, req Request) (Result, error) {
		if err := refuseRevision("", req); err != nil {
			return Result{}, err
		}
		fixed, err := l.finish(ctx)
		result := Result{Warnings: slices.Clone(fixed.Warnings)}
		for _, m := range fixed.Manifests {
			result.Manifests = append(result.Manifests, Manifest{Object: m.Object.DeepCopy()})
		}
		return result, err
	})
}

func (l *loader) addRuntimeObject(place string, obj runtime.Object) {
	object, err := toJSONObject(obj)
	if err != nil {
		l.fail(Origin{File: place}, err)
		return
	}
	l.addObject(place, &yaml.Node{}, object)
}

func toJSONObject(obj runtime.Object) (map[string]any, error) {
	if v := reflect.ValueOf(obj); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, errors.New("the object is nil")
	}
	if u, ok := obj.(runtime.Unstructured); ok {
		object, err := throughJSON(u.UnstructuredContent())
		if _, ok := obj.(*unstructured.UnstructuredList); ok && err == nil && isUnset(object["kind"]) {
			object["apiVersion"], object["kind"] = "v1", "List"
		}
		return object, err
	}
	object, err := throughJSON(obj)
	if err != nil {
		return nil, err
	}
	if isUnset(object["apiVersion"]) || isUnset(object["kind"]) {
		kinds, _, err := scheme.Scheme.ObjectKinds(obj)
		if err != nil {
			return nil, fmt.Errorf("%T is not a built-in type: set its apiVersion and kind", obj)
		}
		object["apiVersion"], object["kind"] = kinds[0].ToAPIVersionAndKind()
	}
	if meta.IsListType(obj) {
		return object, convertItems(obj, object)
	}
	dropZeroValues(object)
	return object, nil
}

// convertItems converts each item on its own, so that it gets its kind and loses its zero values.
func convertItems(list runtime.Object, object map[string]any) error {
	objs, err := meta.ExtractList(list)
	if err != nil {
		return err
	}
	items, _ := object["items"].([]any)
	for i := range min(len(items), len(objs)) {
		if item, err := toJSONObject(objs[i]); err == nil {
			items[i] = item
		} else if raw, ok := items[i].(map[string]any); ok {
			// Raw bytes, or a custom type whose kind the List implies.
			dropZeroValues(raw)
		}
	}
	return nil
}

// throughJSON makes a deep copy that holds only JSON types.
func throughJSON(value any) (map[string]any, error) {
	var object map[string]any
	data, err := json.Marshal(value)
	if err == nil {
		err = kjson.Unmarshal(data, &object)
	}
	// No other error is passed on, because they quote values.
	if unsupported, ok := errors.AsType[*json.UnsupportedTypeError](err); ok {
		return nil, fmt.Errorf("the object holds a Go %s, which JSON cannot express", unsupported.Type)
	}
	if err != nil {
		return nil, errors.New("the object holds a value that JSON cannot express, such as NaN or a cycle")
	}
	if object == nil {
		object = map[string]any{}
	}
	return object, nil
}

// dropZeroValues removes the fields that a Go struct cannot leave out, such as an empty status. They would otherwise be
// applied, and then differ from what the server fills in.
func dropZeroValues(object map[string]any) {
	if isZero(object["status"]) {
		delete(object, "status")
	}
	dropNullTimestamps(object)
	switch object["kind"] {
	case "StatefulSet":
		for _, claim := range mappingsAt(object, "spec", "volumeClaimTemplates") {
			dropZeroValues(claim)
		}
	case "Service":
		for _, port := range mappingsAt(object, "spec", "ports") {
			if isZero(port["targetPort"]) {
				delete(port, "targetPort")
			}
		}
	}
}

func dropNullTimestamps(value any) {
	switch v := value.(type) {
	case map[string]any:
		if metadata, ok := v["metadata"].(map[string]any); ok && metadata["creationTimestamp"] == nil {
			delete(metadata, "creationTimestamp")
		}
		for _, child := range v {
			dropNullTimestamps(child)
		}
	case []any:
		for _, child := range v {
			dropNullTimestamps(child)
		}
	}
}

func mappingsAt(object map[string]any, path ...string) []map[string]any {
	items, _ := valueAt(object, path...).([]any)
	var mappings []map[string]any
	for _, item := range items {
		if mapping, ok := item.(map[string]any); ok {
			mappings = append(mappings, mapping)
		}
	}
	return mappings
}

func isZero(value any) bool {
	fields, ok := value.(map[string]any)
	if !ok {
		return value == nil || reflect.ValueOf(value).IsZero()
	}
	for _, field := range fields {
		if !isZero(field) {
			return false
		}
	}
	return true
}
