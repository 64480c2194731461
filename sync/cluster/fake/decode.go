package fake

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"
)

// newTyped returns the kind's Go type, or for an untyped kind one that holds its metadata.
func (k *kind) newTyped() runtime.Object {
	if !k.is(untyped) {
		if typed, err := scheme.Scheme.New(k.gvk); err == nil {
			return typed
		}
	}
	return &metav1.PartialObjectMetadata{}
}

// empty returns what a new object is compared with: the zero value of the kind.
func (k *kind) empty() *unstructured.Unstructured {
	obj := &unstructured.Unstructured{Object: contentOf(k.newTyped())}
	obj.SetGroupVersionKind(k.gvk)
	return obj
}

// decode returns a copy of content in the form in which a server would store it.
func (k *kind) decode(content map[string]any, strict bool) (*unstructured.Unstructured, error) {
	document, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	return k.decodeJSON(document, strict)
}

func (k *kind) decodeJSON(document []byte, strict bool) (*unstructured.Unstructured, error) {
	read := k.readTyped
	if k.is(untyped) {
		read = k.readUntyped
	}
	content, unknown, err := read(document)
	if err == nil && strict && len(unknown) > 0 {
		err = runtime.NewStrictDecodingError(unknown)
	}
	if err != nil {
		return nil, fmt.Errorf("not a valid %s in version %q: %w", k.gvk.Kind, k.gvk.Version, err)
	}
	obj := &unstructured.Unstructured{Object: content}
	obj.SetAPIVersion(k.gvk.GroupVersion().String())
	if !k.is(namespaced) {
		obj.SetNamespace("")
	}
	k.fillDefaults(obj)
	return obj, nil
}

func (k *kind) readTyped(document []byte) (content map[string]any, unknown []error, err error) {
	typed := k.newTyped()
	if unknown, err = strictjson.UnmarshalStrict(document, typed, strictjson.DisallowUnknownFields); err != nil {
		return nil, nil, err
	}
	if secret, ok := typed.(*corev1.Secret); ok {
		foldStringData(secret)
	}
	content, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return content, unknown, err
}

func foldStringData(secret *corev1.Secret) {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for name, value := range secret.StringData {
		secret.Data[name] = []byte(value)
	}
	secret.StringData = nil
}

func (k *kind) readUntyped(document []byte) (content map[string]any, unknown []error, err error) {
	if err := strictjson.UnmarshalCaseSensitivePreserveInts(document, &content); err != nil {
		return nil, nil, err
	}
	metadata, err := json.Marshal(map[string]any{"metadata": content["metadata"]})
	if err != nil {
		return nil, nil, err
	}
	result, unknown, err := k.readTyped(metadata)
	if err != nil {
		return nil, nil, err
	}
	if k.schema != nil {
		unknown = append(unknown, pruneObject(content, k.schema, "")...)
	}
	for name, value := range without(content, "metadata") {
		result[name] = value
	}
	return result, unknown, nil
}

// contentOf converts a pointer to one of the API's own structs, which cannot fail.
func contentOf(typed any) map[string]any {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		panic(fmt.Sprintf("fake: convert %T: %v", typed, err))
	}
	return content
}
