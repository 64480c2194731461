package diff

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// bundlePlace says where a kind has a caBundle that a controller may inject. If list is set, fields is the path within
// each item of that list. For a kind without a caBundle, fields is nil.
func bundlePlace(kind schema.GroupKind) (list string, fields []string) {
	switch kind {
	case schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}:
		return "", []string{"spec", "conversion", "webhook", "clientConfig", "caBundle"}
	case schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}:
		return "", []string{"spec", "caBundle"}
	case schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"},
		schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}:
		return "webhooks", []string{"clientConfig", "caBundle"}
	default:
		return "", nil
	}
}

// bundlePaths returns the paths at which obj has, or could have, an injected caBundle.
func bundlePaths(kind schema.GroupKind, obj map[string]any) (paths []path) {
	list, fields := bundlePlace(kind)
	switch {
	case fields == nil:
		return nil
	case list == "":
		return []path{fieldPath(fields...)}
	}
	items := asItems(obj[list])
	for i := range items {
		paths = append(paths, slices.Concat(fieldPath(list).then(itemStep("name", items, i)), fieldPath(fields...)))
	}
	return paths
}

// withoutBlankBundles drops each caBundle that a manifest leaves empty.
func withoutBlankBundles(kind schema.GroupKind, obj map[string]any) map[string]any {
	switch list, fields := bundlePlace(kind); {
	case fields == nil:
		return obj
	case list == "":
		return withoutBlank(obj, fields...)
	case len(asItems(obj[list])) == 0:
		return obj
	default:
		return with(obj, mapItems(asItems(obj[list]), func(item any) any {
			if asFields(item) == nil {
				return item
			}
			return withoutBlank(asFields(item), fields...)
		}), list)
	}
}
