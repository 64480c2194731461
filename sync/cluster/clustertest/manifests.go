package clustertest

import (
	"encoding/json"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

var (
	configMapKind = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}
	secretKind    = schema.GroupVersionKind{Version: "v1", Kind: "Secret"}
)

// literal unwraps the result of converting one of the suite's own manifests.
func literal[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("clustertest: malformed manifest: %v", err))
	}
	return value
}

func toJSON(text string) []byte {
	return literal(yaml.YAMLToJSON([]byte(text)))
}

func fromJSON(document []byte) map[string]any {
	var content map[string]any
	err := utiljson.Unmarshal(document, &content)
	return literal(content, err)
}

func parse(text string) map[string]any {
	return fromJSON(toJSON(text))
}

// with returns a copy of obj into which a change, in YAML, is merged.
func with(obj *object, change string) *object {
	return &object{Object: fromJSON(literal(jsonpatch.MergePatch(literal(json.Marshal(obj.Object)), toJSON(change))))}
}

func manifest(gvk schema.GroupVersionKind, namespace, name, content string) *object {
	obj := &object{Object: parse(content)}
	obj.SetGroupVersionKind(gvk)
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return obj
}

func newNamespace() *object {
	return manifest(schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, "", uniqueName(), "{}")
}

func (s *scene) configMap(name, content string) *object {
	return manifest(configMapKind, s.namespace, name, content)
}

// secret is for lists and watches: unlike ConfigMaps, a new namespace is given none.
func (s *scene) secret(name, content string) *object {
	return manifest(secretKind, s.namespace, name, content)
}

func (s *scene) held(name string) *object {
	return s.configMap(name, `{metadata: {finalizers: [`+finalizer+`]}}`)
}

func (s *scene) deployment() *object {
	return manifest(schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}, s.namespace, "web", `
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: example.invalid/main}]`)
}

// containers is a change to a Deployment.
func containers(list string) string {
	return `{spec: {template: {spec: {containers: ` + list + `}}}}`
}

func containersOf(deployment *object) map[string]*object {
	items, _, _ := unstructured.NestedSlice(deployment.Object, "spec", "template", "spec", "containers")
	byName := map[string]*object{}
	for _, item := range items {
		content, _ := item.(map[string]any)
		byName[fmt.Sprint(content["name"])] = &object{Object: content}
	}
	return byName
}

func ownedBy(obj *object, owners ...*object) *object {
	var references []metav1.OwnerReference
	for _, owner := range owners {
		references = append(references, metav1.OwnerReference{
			APIVersion:         owner.GetAPIVersion(),
			Kind:               owner.GetKind(),
			Name:               owner.GetName(),
			UID:                owner.GetUID(),
			BlockOwnerDeletion: new(true),
		})
	}
	obj.SetOwnerReferences(references)
	return obj
}

func namesOf(list *unstructured.UnstructuredList) []string {
	var names []string
	for _, item := range list.Items {
		names = append(names, item.GetName())
	}
	return names
}

// managersOf returns sorted entries such as "alice Apply" and "bob Update status".
func managersOf(obj *object) []string {
	var managers []string
	for _, entry := range obj.GetManagedFields() {
		text := entry.Manager + " " + string(entry.Operation)
		if entry.Subresource != "" {
			text += " " + entry.Subresource
		}
		managers = append(managers, text)
	}
	slices.Sort(managers)
	return managers
}

func dryRun() []string { return []string{metav1.DryRunAll} }

func as(manager string) metav1.PatchOptions { return metav1.PatchOptions{FieldManager: manager} }

// errorOf drops the result of a call that is meant to fail.
func errorOf[T any](_ T, err error) error { return err }
