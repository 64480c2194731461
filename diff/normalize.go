package diff

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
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
	// knownTypes and model tell the types of a custom kind's fields. Either may be nil.
	knownTypes []KnownType
	model      *spec.Schema
}

func (n normalizer) isTyped() bool {
	_, typed := builtin.Type(n.gvk)
	return typed
}

// content returns the part of a document that an apply is about, without what the server and the marks add.
func (n normalizer) content(obj map[string]any) (map[string]any, error) {
	obj = withoutServerMetadata(obj)
	delete(obj, "status")
	obj["apiVersion"], obj["kind"] = n.gvk.ToAPIVersionAndKind()
	obj = without(obj, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	for key := range asFields(lookup(obj, "metadata", "annotations")) {
		if strings.HasPrefix(key, DigestsAnnotation) {
			obj = without(obj, "metadata", "annotations", key)
		}
	}
	for key := range n.marks.Labels {
		obj = without(obj, "metadata", "labels", key)
	}
	for _, marks := range []map[string]string{n.marks.Annotations, n.marks.Stamps} {
		for key := range marks {
			obj = without(obj, "metadata", "annotations", key)
		}
	}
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

// withAccountName completes a pod that has only the deprecated serviceAccount. The server copies that to
// serviceAccountName once, and from then on would undo every change to it.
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

// manifest is content for a document that someone wrote, as opposed to one that the server returned.
func (n normalizer) manifest(obj map[string]any) (map[string]any, error) {
	obj, err := n.content(obj)
	if err != nil {
		return nil, err
	}
	switch n.gvk.GroupKind() {
	case schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}:
		if obj["aggregationRule"] != nil {
			delete(obj, "rules") // they belong to the aggregation controller
		}
	case schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}:
		if lookup(obj, "spec", "preserveUnknownFields") == false {
			obj = without(obj, "spec", "preserveUnknownFields") // never stored
		}
		obj = withoutBlank(obj, "spec", "conversion", "webhook", "clientConfig", "caBundle")
	case schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}:
		obj = withoutBlank(obj, "spec", "caBundle")
	case schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"},
		schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}:
		obj = withoutBlankBundles(obj)
	case schema.GroupKind{Kind: "Service"}:
		obj = withoutBlank(obj, "spec", "clusterIP")
	}
	// Templates leave null behind for what they omit, so in a built-in kind it must not clear what others set.
	return asFields(tidy(obj, "", n.isTyped())), nil
}

// withoutBlank drops a field that the manifest leaves empty for the server or a controller to fill in.
func withoutBlank(obj map[string]any, path ...string) map[string]any {
	if value := lookup(obj, path...); value != nil && value != "" {
		return obj
	}
	return without(obj, path...)
}

func withoutBlankBundles(obj map[string]any) map[string]any {
	webhooks := slices.Clone(asItems(obj["webhooks"]))
	if len(webhooks) == 0 {
		return obj
	}
	for i, webhook := range webhooks {
		if fields := asFields(webhook); fields != nil {
			webhooks[i] = withoutBlank(fields, "clientConfig", "caBundle")
		}
	}
	return with(obj, webhooks, "webhooks")
}

// comparable spells content so that equal meaning gives equal values.
func (n normalizer) comparable(obj map[string]any) (map[string]any, error) {
	for _, key := range n.marks.IgnoredLabels {
		obj = without(obj, "metadata", "labels", key)
	}
	if t, typed := builtin.Type(n.gvk); typed {
		return builtin.Canonical(t, obj)
	}
	obj = spellKnownTypes(n.knownTypes, n.gvk.GroupKind(), asFields(tidy(obj, "", false)))
	return asFields(spellQuantities(n.model, obj)), nil
}

func withoutServerMetadata(obj map[string]any) map[string]any {
	metadata := writable(asFields(obj["metadata"]))
	for _, name := range []string{
		"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "generation", "managedFields",
		"resourceVersion", "selfLink", "uid",
	} {
		delete(metadata, name)
	}
	return with(obj, metadata, "metadata")
}

// tidy copies the value of the named field without the empty parts of any metadata in it and, if asked, without
// null fields.
func tidy(value any, name string, dropNulls bool) any {
	switch value := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(value))
		for field, inner := range value {
			inner = tidy(inner, field, dropNulls)
			if !isClutter(name, field, inner, dropNulls) {
				out[field] = inner
			}
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = tidy(item, "", dropNulls)
		}
		return out
	default:
		return value
	}
}

func isClutter(parent, field string, value any, dropNulls bool) bool {
	if value == nil {
		return dropNulls || parent == "metadata" || field == "metadata"
	}
	fields, isMap := value.(map[string]any)
	return parent == "metadata" && isLabelsOrAnnotations(field) && isMap && len(fields) == 0
}

// foldStringData moves a Secret's stringData into its data. Errors name keys, never values.
func foldStringData(obj map[string]any) (map[string]any, error) {
	data := map[string]any{}
	for _, field := range []string{"data", "stringData"} {
		entries, ok := obj[field].(map[string]any)
		if !ok && obj[field] != nil {
			return nil, fmt.Errorf("%s must be a map", field)
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			plain, err := secretBytes(field, key, entries[key])
			if err != nil {
				return nil, err
			}
			data[key] = base64.StdEncoding.EncodeToString(plain)
		}
	}
	hadData := obj["data"] != nil || obj["stringData"] != nil
	obj = without(obj, "stringData")
	if hadData {
		obj = with(obj, data, "data")
	}
	return obj, nil
}

func secretBytes(field, key string, value any) ([]byte, error) {
	text, ok := value.(string)
	if !ok && value != nil {
		return nil, fmt.Errorf("%s[%q] must be a string: put it in quotes", field, key)
	}
	if field == "stringData" {
		return []byte(text), nil
	}
	plain, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, fmt.Errorf("data[%q] is not base64: encode it, or move it to stringData", key)
	}
	return plain, nil
}

// sortEndpoints removes the order of subsets, addresses and ports, which means nothing.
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
