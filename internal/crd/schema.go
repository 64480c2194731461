package crd

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

const preserveUnknown = "x-kubernetes-preserve-unknown-fields"

// Schema is the structural schema of one version of a custom kind.
type Schema struct{ root *spec.Schema }

// SchemaOf returns the schema of one version of a CRD, or nil if the CRD has none for that version.
func SchemaOf(crd *unstructured.Unstructured, version string) (*Schema, error) {
	value, _, _ := unstructured.NestedFieldNoCopy(findVersion(crd, version), "schema", "openAPIV3Schema")
	if value == nil {
		return nil, nil
	}
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	root := &spec.Schema{}
	if err := json.Unmarshal(data, root); err != nil {
		return nil, err
	}
	return newSchema(root, version)
}

func newSchema(root *spec.Schema, version string) (*Schema, error) {
	if !adapt(root) {
		return nil, fmt.Errorf("the schema of %s uses $ref or another keyword that a CRD may not", version)
	}
	root.Required = slices.DeleteFunc(root.Required, func(name string) bool { return name == "status" })
	return &Schema{root: root}, nil
}

// adapt rewrites a schema in place with what its x-kubernetes extensions imply. It returns false for a schema that could
// hold a $ref, on which the validator panics.
func adapt(s *spec.Schema) bool {
	if s == nil {
		return true
	}
	usable := s.Ref.String() == "" && len(s.PatternProperties)+len(s.Dependencies) == 0 && s.AdditionalItems == nil &&
		(s.Items == nil || len(s.Items.Schemas) == 0)
	if isSet(s, "x-kubernetes-int-or-string") {
		s.Type = spec.StringOrArray{"integer", "string"}
	}
	if items := itemSchema(s); items != nil && isSet(s, preserveUnknown) {
		items.AddExtension(preserveUnknown, true)
	}
	for name, property := range s.Properties {
		usable = adapt(&property) && usable
		s.Properties[name] = property
	}
	for _, alternative := range slices.Concat(s.AllOf, s.AnyOf, s.OneOf) {
		usable = adapt(&alternative) && usable
	}
	return usable && adapt(s.Not) && adapt(itemSchema(s)) && adapt(valueSchema(s))
}

// Findings are the reasons why a server would refuse an object.
type Findings struct {
	// UnknownFields are refused as the object is decoded.
	UnknownFields []string
	// Violations break the schema. The server checks them later, so a webhook or the live object's other fields may still
	// fix them.
	Violations []string
}

// Check validates obj as the server does after defaulting, except for its status and for CEL rules.
func (s *Schema) Check(obj *unstructured.Unstructured) Findings {
	var findings Findings
	fields := maps.Clone(obj.Object)
	delete(fields, "status")
	prepared := findings.prepare(s.root, "", fields)
	for _, err := range validate.NewSchemaValidator(s.root, nil, "", strfmt.Default).Validate(prepared).Errors {
		findings.Violations = append(findings.Violations, err.Error())
	}
	slices.Sort(findings.UnknownFields)
	slices.Sort(findings.Violations)
	return findings
}

// prepare returns value with the defaults filled in and nulls dropped, and notes the fields that s does not know.
func (f *Findings) prepare(s *spec.Schema, path string, value any) any {
	if s == nil {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		if len(s.Type) == 0 || s.Type.Contains("object") {
			return f.prepareFields(s, path, value)
		}
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = f.prepare(itemSchema(s), fmt.Sprintf("%s[%d]", path, i), item)
		}
		return out
	}
	return value
}

func (f *Findings) prepareFields(s *spec.Schema, path string, fields map[string]any) map[string]any {
	isResource := path == "" || isSet(s, "x-kubernetes-embedded-resource")
	open := isSet(s, preserveUnknown) || s.AdditionalProperties != nil
	out := make(map[string]any, len(fields))
	for name, value := range fields {
		inner := valueSchema(s)
		if property, declared := s.Properties[name]; declared {
			inner = &property
		}
		switch {
		case isResource && (name == "apiVersion" || name == "kind" || name == "metadata"), inner == nil && open:
			out[name] = value
		case inner == nil:
			f.UnknownFields = append(f.UnknownFields, fmt.Sprintf("unknown field %q", (path + "." + name)[1:]))
		case value != nil || inner.Nullable:
			out[name] = f.prepare(inner, path+"."+name, value)
		}
	}
	for name, property := range s.Properties {
		if _, given := out[name]; !given && property.Default != nil {
			out[name] = f.prepare(&property, path+"."+name, property.Default)
		}
	}
	return out
}

func isSet(s *spec.Schema, extension string) bool {
	set, _ := s.Extensions.GetBool(extension)
	return set
}

func itemSchema(s *spec.Schema) *spec.Schema {
	if s.Items == nil {
		return nil
	}
	return s.Items.Schema
}

func valueSchema(s *spec.Schema) *spec.Schema {
	if s.AdditionalProperties == nil {
		return nil
	}
	return s.AdditionalProperties.Schema
}
