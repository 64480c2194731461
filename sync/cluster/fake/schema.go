package fake

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

const (
	preserveUnknownFields = "x-kubernetes-preserve-unknown-fields"
	embeddedResource      = "x-kubernetes-embedded-resource"
	listType              = "x-kubernetes-list-type"
	listMapKeys           = "x-kubernetes-list-map-keys"
)

func flagged(s *spec.Schema, extension string) bool {
	set, _ := s.Extensions.GetBool(extension)
	return set
}

// adaptSchema adds the fields that every resource has without declaring them. It also stops requiring fields that have a
// default, since only a strict cluster fills in defaults.
func adaptSchema(s *spec.Schema, resource bool) {
	s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return s.Properties[name].Default != nil })
	for name, property := range s.Properties {
		adaptSchema(&property, false)
		s.Properties[name] = property
	}
	if s.Items != nil && s.Items.Schema != nil {
		adaptSchema(s.Items.Schema, false)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		adaptSchema(s.AdditionalProperties.Schema, false)
	}
	if resource || flagged(s, embeddedResource) {
		s.SetProperty("apiVersion", *spec.StringProperty())
		s.SetProperty("kind", *spec.StringProperty())
		s.SetProperty("metadata", *metadataSchema())
	}
}

func openSchema() *spec.Schema {
	s := new(spec.Schema).Typed("object", "")
	s.AddExtension(preserveUnknownFields, true)
	return s
}

// metadataSchema declares the maps and lists that several managers can share.
func metadataSchema() *spec.Schema {
	finalizers := spec.ArrayProperty(spec.StringProperty())
	finalizers.AddExtension(listType, "set")

	owner := openSchema().SetProperty("uid", *spec.StringProperty())
	owner.AddExtension("x-kubernetes-map-type", "atomic")
	owners := spec.ArrayProperty(owner)
	owners.AddExtension(listType, "map")
	owners.AddExtension(listMapKeys, []any{"uid"})

	texts := *spec.MapProperty(spec.StringProperty())
	return openSchema().SetProperty("labels", texts).SetProperty("annotations", texts).
		SetProperty("finalizers", *finalizers).SetProperty("ownerReferences", *owners)
}

// typesFor returns the merge rules of an untyped kind. Where no schema gives them, maps merge and lists are atomic.
func typesFor(versions []*kind) managedfields.TypeConverter {
	models := map[string]*spec.Schema{}
	for _, k := range versions {
		models[k.gvk.Version] = modelOf(k)
	}
	types, err := managedfields.NewTypeConverter(models, false)
	if err != nil {
		return managedfields.NewDeducedTypeConverter()
	}
	return types
}

// modelOf returns the schema of an untyped kind as OpenAPI has it.
func modelOf(k *kind) *spec.Schema {
	model := openSchema()
	if k.schema == nil {
		adaptSchema(model, true)
	} else {
		*model = *k.schema
		model.Extensions = maps.Clone(model.Extensions)
	}
	model.AddExtension("x-kubernetes-group-version-kind", []any{
		map[string]any{"group": k.gvk.Group, "version": k.gvk.Version, "kind": k.gvk.Kind},
	})
	return model
}

// prune drops the fields that a schema does not know, and returns an error for each.
func prune(value any, s *spec.Schema, path string) (unknown []error) {
	switch value := value.(type) {
	case map[string]any:
		return pruneObject(value, s, path)
	case []any:
		if s.Items == nil || s.Items.Schema == nil {
			return nil
		}
		for i, item := range value {
			unknown = append(unknown, prune(item, s.Items.Schema, fmt.Sprintf("%s[%d]", path, i))...)
		}
	}
	return unknown
}

func pruneObject(content map[string]any, s *spec.Schema, path string) (unknown []error) {
	if path != "" {
		path += "."
	}
	open := flagged(s, preserveUnknownFields) || s.AdditionalProperties != nil && s.AdditionalProperties.Allows
	for _, name := range slices.Sorted(maps.Keys(content)) {
		property := propertySchema(s, name)
		switch {
		case property == nil && open:
		case property == nil:
			delete(content, name)
			unknown = append(unknown, fmt.Errorf("unknown field %q", path+name))
		case content[name] == nil && !property.Nullable:
			delete(content, name)
		default:
			unknown = append(unknown, prune(content[name], property, path+name)...)
		}
	}
	return unknown
}

func propertySchema(s *spec.Schema, name string) *spec.Schema {
	if property, declared := s.Properties[name]; declared {
		return &property
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Schema
	}
	return nil
}

// fillSchemaDefaults gives a default to each field that is absent, or null where the schema allows no null.
func fillSchemaDefaults(value any, s *spec.Schema) {
	switch value := value.(type) {
	case map[string]any:
		for name, property := range s.Properties {
			if _, given := value[name]; !given && property.Default != nil {
				value[name] = defaultOf(&property)
			}
		}
		for name := range value {
			if property := propertySchema(s, name); property != nil {
				value[name] = withDefaults(value[name], property)
			}
		}
	case []any:
		for i := 0; i < len(value) && s.Items != nil && s.Items.Schema != nil; i++ {
			value[i] = withDefaults(value[i], s.Items.Schema)
		}
	}
}

func withDefaults(value any, s *spec.Schema) any {
	if value == nil && !s.Nullable {
		value = defaultOf(s)
	}
	fillSchemaDefaults(value, s)
	return value
}

// defaultOf returns a copy of a schema's default, in which whole numbers are integers.
func defaultOf(s *spec.Schema) (value any) {
	document, _ := utiljson.Marshal(s.Default) // It was read from JSON.
	_ = utiljson.Unmarshal(document, &value)
	return value
}

// newViolations returns the schema violations that next has and live does not, so that a stricter schema does not freeze
// existing objects.
func newViolations(s *spec.Schema, live, next *unstructured.Unstructured) field.ErrorList {
	errs := violations(s, next)
	if live == nil || len(errs) == 0 {
		return errs
	}
	old := violations(s, live)
	return slices.DeleteFunc(errs, func(err *field.Error) bool {
		return slices.ContainsFunc(old, func(known *field.Error) bool { return known.Error() == err.Error() })
	})
}

func violations(s *spec.Schema, obj *unstructured.Unstructured) field.ErrorList {
	var errs field.ErrorList
	for _, err := range validate.NewSchemaValidator(s, nil, "", strfmt.Default).Validate(obj.Object).Errors {
		refused := field.Invalid(field.NewPath("<root>"), field.OmitValueType{}, err.Error())
		if violation, ok := errors.AsType[*openapierrors.Validation](err); ok {
			refused.Field, refused.BadValue = cmp.Or(strings.TrimPrefix(violation.Name, "."), refused.Field), violation.Value
			refused.Type = cmp.Or(causeTypes[violation.Code()], refused.Type)
		}
		errs = append(errs, refused)
	}
	return errs
}

// causeTypes holds the violations that a server reports as other than an invalid value.
var causeTypes = map[int32]field.ErrorType{
	openapierrors.EnumFailCode:          field.ErrorTypeNotSupported,
	openapierrors.InvalidTypeCode:       field.ErrorTypeTypeInvalid,
	openapierrors.MaxItemsFailCode:      field.ErrorTypeTooMany,
	openapierrors.RequiredFailCode:      field.ErrorTypeRequired,
	openapierrors.TooLongFailCode:       field.ErrorTypeTooLong,
	openapierrors.TooManyPropertiesCode: field.ErrorTypeTooMany,
}

// duplicates finds the items that repeat in lists of the types "set" and "map".
func duplicates(value any, s *spec.Schema, path *field.Path) (errs field.ErrorList) {
	fields, _ := value.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if property, declared := s.Properties[name]; declared {
			errs = append(errs, duplicates(fields[name], &property, path.Child(name))...)
		} else if other := propertySchema(s, name); other != nil {
			errs = append(errs, duplicates(fields[name], other, path.Key(name))...)
		}
	}
	items, _ := value.([]any)
	if s.Items == nil || s.Items.Schema == nil {
		return errs
	}
	seen := map[string]int{}
	for i, item := range items {
		if identity, has := identityOf(item, s); has {
			seen[identity]++
			if seen[identity] == 2 {
				errs = append(errs, field.Duplicate(path.Index(i), identity))
			}
		}
		errs = append(errs, duplicates(item, s.Items.Schema, path.Index(i))...)
	}
	return errs
}

// identityOf returns what must be unique about an item of a list, if anything must.
func identityOf(item any, list *spec.Schema) (identity string, has bool) {
	kind, _ := list.Extensions.GetString(listType)
	if fields, ok := item.(map[string]any); ok && kind == "map" {
		keys, _ := list.Extensions.GetStringSlice(listMapKeys)
		fields = maps.Clone(fields)
		maps.DeleteFunc(fields, func(name string, _ any) bool { return !slices.Contains(keys, name) })
		item = fields
	}
	return fmt.Sprint(item), kind == "map" || kind == "set"
}
