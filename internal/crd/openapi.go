package crd

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Models returns the named schemas of an OpenAPI v3 document.
func Models(openAPI []byte) (map[string]*spec.Schema, error) {
	var document struct {
		Components struct {
			Schemas map[string]*spec.Schema `json:"schemas"`
		} `json:"components"`
	}
	err := json.Unmarshal(openAPI, &document)
	return document.Components.Schemas, err
}

// ModelOf returns the schema of a kind, or nil.
func ModelOf(models map[string]*spec.Schema, gvk schema.GroupVersionKind) *spec.Schema {
	for _, model := range models {
		if model == nil {
			continue
		}
		kinds, _ := model.Extensions["x-kubernetes-group-version-kind"].([]any)
		if slices.ContainsFunc(kinds, func(item any) bool {
			named, _ := item.(map[string]any)
			return named["group"] == gvk.Group && named["version"] == gvk.Version && named["kind"] == gvk.Kind
		}) {
			return model
		}
	}
	return nil
}

// PublishedSchema returns the schema of a custom kind from its group's OpenAPI v3 document, or nil.
func PublishedSchema(openAPI []byte, gvk schema.GroupVersionKind) (*Schema, error) {
	models, err := Models(openAPI)
	root := ModelOf(models, gvk)
	if err != nil || root == nil {
		return nil, err
	}
	unlinkMetadata(root)
	return newSchema(root, gvk.Version)
}

// unlinkMetadata undoes the references to ObjectMeta that the server adds when it publishes a CRD's schema.
func unlinkMetadata(s *spec.Schema) {
	if s == nil {
		return
	}
	for name, property := range s.Properties {
		if name == "metadata" && (len(property.AllOf) > 0 || property.Ref.String() != "") {
			property = *new(spec.Schema).Typed("object", "")
		}
		unlinkMetadata(&property)
		s.Properties[name] = property
	}
	unlinkMetadata(itemSchema(s))
	unlinkMetadata(valueSchema(s))
}
