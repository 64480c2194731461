package diff

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// bundlePlace says where a kind has a certificate authority that a controller injects: at the fields, which start
// from each item of a list if one is named. Other kinds have no fields.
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

// bundlePaths returns where obj has, or could have, an injected certificate authority.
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

// withoutBlankBundles drops the certificate authorities that a manifest leaves empty.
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
