package diff

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/syncline-io/syncline/internal/builtin"
)

// normalizer brings the documents of one object to a common form.
type normalizer struct {
	gvk   schema.GroupVersionKind
	marks Marks
	// goType is nil unless the kind is built in.
	goType reflect.Type
	// knownTypes and model give the types of a custom resource's fields. Either may be nil.
	knownTypes []KnownType
	model      *spec.Schema
}

func newNormalizer(gvk schema.GroupVersionKind, in Input) normalizer {
	goType, _ := builtin.Type(gvk)
	return normalizer{gvk: gvk, marks: in.Marks, goType: goType, knownTypes: in.KnownTypes, model: in.Schemas.rootOf(gvk)}
}

func (n normalizer) isTyped() bool { return n.goType != nil }

// content returns the part of an object that an apply is about: all but its status, the server's metadata and the
// marks.
func (n normalizer) content(obj map[string]any) (map[string]any, error) {
	out := draft{fields: obj}
	out.remove("status")
	out.set("metadata", n.metadata(asFields(obj["metadata"])))
	if apiVersion, kind := n.gvk.ToAPIVersionAndKind(); obj["apiVersion"] != apiVersion || obj["kind"] != kind {
		out.set("apiVersion", apiVersion)
		out.set("kind", kind)
	}
	obj = out.fields
	switch n.gvk.GroupKind() {
	case schema.GroupKind{Kind: "Secret"}:
		return foldStringData(obj)
	case schema.GroupKind{Kind: "Endpoints"}:
		return sortEndpoints(obj), nil
	}
	if n.isTyped() {
		obj = withAccountName(obj)
	}
	return obj, nil
}

func (n normalizer) metadata(metadata map[string]any) map[string]any {
	out := draft{fields: orNoFields(metadata)}
	for _, name := range serverMetadata {
		out.remove(name)
	}
	if labels := (draft{fields: asFields(metadata["labels"])}); labels.fields != nil {
		for key := range n.marks.Labels {
			labels.remove(key)
		}
		out.set("labels", labels.fields)
	}
	if annotations := (draft{fields: asFields(metadata["annotations"])}); annotations.fields != nil {
		annotations.removeIf(n.isBookkeeping)
		out.set("annotations", annotations.fields)
	}
	return out.fields
}

func (n normalizer) isBookkeeping(annotation string) bool {
	_, marked := n.marks.Annotations[annotation]
	_, stamped := n.marks.Stamps[annotation]
	return marked || stamped || isRecord(annotation)
}

// isRecord reports whether an annotation is the last-applied or a digests annotation.
func isRecord(annotation string) bool {
	return annotation == corev1.LastAppliedConfigAnnotation || strings.HasPrefix(annotation, DigestsAnnotation)
}

// withAccountName sets serviceAccountName in a pod spec that has only the deprecated serviceAccount. The server copies
// that to serviceAccountName once, and from then on would ignore every change to serviceAccount.
func withAccountName(obj map[string]any) map[string]any {
	for _, path := range [][]string{
		{"spec"}, {"template", "spec"}, {"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"},
	} {
		pod := asFields(lookup(obj, path...))
		if account := keyText(pod["serviceAccount"]); account != "" && keyText(pod["serviceAccountName"]) == "" {
			return with(obj, with(pod, account, "serviceAccountName"), path...)
		}
	}
	return obj
}

// manifest is like content, for a manifest. It also drops the fields that a manifest may have but an apply does not
// set.
func (n normalizer) manifest(obj map[string]any) (map[string]any, error) {
	obj, err := n.content(obj)
	if err != nil {
		return nil, err
	}
	switch n.gvk.GroupKind() {
	case schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}:
		if obj["aggregationRule"] != nil {
			obj = without(obj, "rules") // they belong to the aggregation controller
		}
	case schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}:
		if lookup(obj, "spec", "preserveUnknownFields") == false {
			obj = without(obj, "spec", "preserveUnknownFields") // the server does not store false
		}
	}
	obj = n.withoutBlanks(obj)
	// Templates write null for a field that they omit. So in a built-in kind, null must not clear what others have set.
	return asFields(tidy(obj, "", n.isTyped())), nil
}

// canonical rewrites normalised content so that values with the same meaning, such as 1000m and 1, are equal.
func (n normalizer) canonical(obj map[string]any) (map[string]any, error) {
	for _, key := range n.marks.IgnoredLabels {
		obj = without(obj, "metadata", "labels", key)
	}
	if n.isTyped() {
		return builtin.Canonical(n.goType, obj)
	}
	obj = spellKnownTypes(n.knownTypes, n.gvk.GroupKind(), asFields(tidy(obj, "", false)))
	return asFields(spellQuantities(n.model, obj)), nil
}

var serverMetadata = []string{
	"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "generation", "managedFields",
	"resourceVersion", "selfLink", "uid",
}

// withoutServerMetadata drops the metadata that the server sets. It always copies obj and its metadata, so that the caller
// may set a resourceVersion on the result.
func withoutServerMetadata(obj map[string]any) map[string]any {
	metadata := writable(asFields(obj["metadata"]))
	for _, name := range serverMetadata {
		delete(metadata, name)
	}
	return with(obj, metadata, "metadata")
}

// withoutIdentity drops the name and namespace, which no apply can change or remove.
func withoutIdentity(obj map[string]any) map[string]any { return draftWithoutIdentity(obj).fields }

// ownable drops what managedFields never lists: the name, namespace, apiVersion and kind.
func ownable(obj map[string]any) map[string]any {
	out := draftWithoutIdentity(obj)
	out.remove("apiVersion")
	out.remove("kind")
	return out.fields
}

func draftWithoutIdentity(obj map[string]any) draft {
	out, metadata := draft{fields: obj}, draft{fields: asFields(obj["metadata"])}
	metadata.remove("name")
	metadata.remove("namespace")
	if metadata.copied {
		out.set("metadata", metadata.fields)
	}
	return out
}

// tidy returns the value of the named field without null or empty parts in any metadata, at any depth. With dropNulls
// it also drops all other null fields.
func tidy(value any, name string, dropNulls bool) any {
	switch typed := value.(type) {
	case map[string]any:
		out := draft{fields: orNoFields(typed)}
		for field, inner := range typed {
			if tidied := tidy(inner, field, dropNulls); isClutter(name, field, tidied, dropNulls) {
				out.remove(field)
			} else if !same(tidied, inner) {
				out.set(field, tidied)
			}
		}
		return out.fields
	case []any:
		if typed == nil {
			return []any{}
		}
		if out := mapItems(typed, func(item any) any { return tidy(item, "", dropNulls) }); !sameItems(out, typed) {
			return out
		}
	}
	return value
}

func isClutter(parent, field string, value any, dropNulls bool) bool {
	if value == nil {
		return dropNulls || parent == "metadata" || field == "metadata"
	}
	fields, isMap := value.(map[string]any)
	return parent == "metadata" && isLabelsOrAnnotations(field) && isMap && len(fields) == 0
}

// sortEndpoints sorts the subsets, addresses and ports of an Endpoints object, whose order has no meaning.
func sortEndpoints(obj map[string]any) map[string]any {
	subsets := slices.Clone(asItems(obj["subsets"]))
	if len(subsets) == 0 {
		return obj
	}
	for i := range subsets {
		subset := writable(asFields(subsets[i]))
		for _, field := range []string{"addresses", "notReadyAddresses", "ports"} {
			items := slices.Clone(asItems(subset[field]))
			for j, item := range items {
				if field == "ports" && asFields(item)["protocol"] == nil {
					items[j] = with(asFields(item), "TCP", "protocol")
				}
			}
			if len(items) > 0 {
				subset[field] = sortByJSON(items)
			}
		}
		subsets[i] = subset
	}
	return with(obj, sortByJSON(subsets), "subsets")
}

func sortByJSON(items []any) []any {
	slices.SortFunc(items, func(a, b any) int { return bytes.Compare(toJSON(a), toJSON(b)) })
	return items
}
