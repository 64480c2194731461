package diff

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/syncline-io/syncline/internal/crd"
)

// Schemas are a cluster's schemas for one group version. They are safe for concurrent use.
type Schemas struct {
	models map[string]*spec.Schema
	// converter is made when it is first needed, since that takes longer than parsing.
	converter func() (managedfields.TypeConverter, error)
}

// ParseSchemas reads an OpenAPI v3 document, as an API server publishes one for each group version.
func ParseSchemas(openAPI []byte) (*Schemas, error) {
	models, err := crd.Models(openAPI)
	if err != nil {
		return nil, fmt.Errorf("reading the OpenAPI document: %w", err)
	}
	return &Schemas{models: models, converter: sync.OnceValues(func() (managedfields.TypeConverter, error) {
		return managedfields.NewTypeConverter(models, false)
	})}, nil
}

func (s *Schemas) rootOf(gvk schema.GroupVersionKind) *spec.Schema {
	if s == nil {
		return nil
	}
	return crd.ModelOf(s.models, gvk)
}

// spellQuantities rewrites the quantities of a custom resource in canonical form. Its schema marks them by their
// pattern.
func spellQuantities(s *spec.Schema, value any) any {
	if s == nil {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		out := draft{fields: value}
		for name, inner := range value {
			if property, declared := s.Properties[name]; declared {
				inner = spellQuantities(&property, inner)
			} else if s.AdditionalProperties != nil {
				inner = spellQuantities(s.AdditionalProperties.Schema, inner)
			}
			out.set(name, inner)
		}
		return out.fields
	case []any:
		if s.Items == nil {
			return value
		}
		return mapItems(value, func(item any) any { return spellQuantities(s.Items.Schema, item) })
	}
	if strings.Contains(s.Pattern, "[KMGTPE]i") {
		return spellQuantity(value)
	}
	return value
}

// respellAs decodes a scalar as T and encodes it again, which gives its canonical form. A value that is no valid T is
// returned as it is.
func respellAs[T any](value any) any {
	var typed T
	var spelt string
	if json.Unmarshal(toJSON(value), &typed) != nil || json.Unmarshal(toJSON(&typed), &spelt) != nil {
		return value
	}
	return spelt
}
