package inventory

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	formatVersion = 1
	dataKey       = "inventory.json"

	// The marks of an ApplySet parent (KEP-3659).
	idLabel              = "applyset.kubernetes.io/id"
	toolingAnnotation    = "applyset.kubernetes.io/tooling"
	kindsAnnotation      = "applyset.kubernetes.io/contains-group-kinds"
	namespacesAnnotation = "applyset.kubernetes.io/additional-namespaces"
	tooling              = "syncline/v1"
)

var configMap = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}

// ErrUnusable is the error for a ConfigMap that cannot serve as the application's inventory. It is left as it is.
var ErrUnusable = errors.New("not usable as this application's inventory")

type document struct {
	Version     int    `json:"version"`
	App         string `json:"app"`
	Destination string `json:"destination"`
	Contents
}

// SetID returns the id of the ApplySet whose parent is the store's ConfigMap.
func (s Store) SetID() string {
	key := s.Key()
	sum := sha256.Sum256([]byte(key.Name + "." + key.Namespace + "." + key.Kind + "." + key.Group))
	return "applyset-" + base64.RawURLEncoding.EncodeToString(sum[:]) + "-v1"
}

func (s Store) decode(obj *unstructured.Unstructured) (Contents, error) {
	if obj.GetLabels()[idLabel] != s.SetID() {
		return Contents{}, fmt.Errorf("%w: it lacks the label %s=%s; rename it or the application", ErrUnusable, idLabel, s.SetID())
	}
	doc, err := parse(obj)
	switch {
	case doc.Version > formatVersion: // its other fields need not decode
		return Contents{}, fmt.Errorf("%w: it has format %d and this release reads %d; upgrade", ErrUnusable, doc.Version, formatVersion)
	case err != nil || doc.Version != formatVersion:
		return Contents{}, fmt.Errorf("%w: %s is damaged (%w); restore it, or delete the ConfigMap and sync",
			ErrUnusable, dataKey, cmp.Or(err, errors.New("no version")))
	case doc.App != s.App || doc.Destination != s.Destination:
		return Contents{}, fmt.Errorf("%w: it belongs to %s in %s; rename the application", ErrUnusable, doc.App, doc.Destination)
	}
	return doc.Contents, nil
}

func parse(obj *unstructured.Unstructured) (doc document, err error) {
	text, _, _ := unstructured.NestedString(obj.Object, "data", dataKey)
	err = json.Unmarshal([]byte(text), &doc)
	return doc, err
}

// encode returns the ConfigMap that records contents. It keeps whatever others have added to stored, which may be nil.
func (s Store) encode(stored *unstructured.Unstructured, contents Contents) (*unstructured.Unstructured, error) {
	text, err := json.Marshal(document{Version: formatVersion, App: s.App, Destination: s.Destination, Contents: contents})
	if err != nil {
		return nil, err
	}
	obj := cmp.Or(stored, &unstructured.Unstructured{Object: map[string]any{}}).DeepCopy()
	obj.SetGroupVersionKind(configMap)
	obj.SetNamespace(s.Namespace)
	obj.SetName(s.Key().Name)
	if references, differs := s.Controller.Amend(obj, true); differs {
		obj.SetOwnerReferences(references)
	}

	var kinds []string
	for _, pair := range contents.Pairs {
		kinds = append(kinds, pair.GroupKind().String())
	}
	set := func(value string, path ...string) error {
		return unstructured.SetNestedField(obj.Object, value, path...)
	}
	return obj, errors.Join(
		set(string(text), "data", dataKey),
		set(s.SetID(), "metadata", "labels", idLabel),
		set(tooling, "metadata", "annotations", toolingAnnotation),
		set(strings.Join(union(kinds, nil, cmp.Compare), ","), "metadata", "annotations", kindsAnnotation),
		set(strings.Join(minus(contents.namespaces(), []string{s.Namespace}), ","), "metadata", "annotations", namespacesAnnotation),
	)
}

// decodeBinary reads the JSON under a key of binaryData. It leaves into as it is if there is no such key.
func decodeBinary(obj *unstructured.Unstructured, key string, into any) error {
	text, found, _ := unstructured.NestedString(obj.Object, "binaryData", key)
	if !found {
		return nil
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("%w: %s in its binaryData is damaged (%w); remove that key while no operation runs", ErrUnusable, key, err)
	}
	return nil
}

func encodeBinary(into *unstructured.Unstructured, key string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return unstructured.SetNestedField(into.Object, base64.StdEncoding.EncodeToString(data), "binaryData", key)
}
