// Package crd reads CustomResourceDefinitions and checks custom objects against them.
package crd

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GVK is the kind of a CustomResourceDefinition.
var GVK = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

// Defines returns the kind that a CRD defines.
func Defines(crd *unstructured.Unstructured) schema.GroupKind {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return schema.GroupKind{Group: group, Kind: kind}
}

// Namespaced reports whether the objects of a CRD live in namespaces.
func Namespaced(crd *unstructured.Unstructured) bool {
	scope, _, _ := unstructured.NestedString(crd.Object, "spec", "scope")
	return scope != "Cluster"
}

// Serves reports whether a CRD has the version and serves it.
func Serves(crd *unstructured.Unstructured, version string) bool {
	return findVersion(crd, version)["served"] == true
}

func findVersion(crd *unstructured.Unstructured, name string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := value.([]any)
	for _, item := range versions {
		if version, _ := item.(map[string]any); version["name"] == name {
			return version
		}
	}
	return nil
}
