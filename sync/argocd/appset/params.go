package appset

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	yamlv2 "go.yaml.in/yaml/v2"
	"sigs.k8s.io/yaml"
)

// params is one set of parameters: nested for Go templates, and otherwise strings with dotted names.
// Values have the Go types that they have in Argo CD, since a template can tell: every number is a float64, and
// labels, annotations and values are a map[string]string, in which a missing key is "".
type params = map[string]any

// scope lists the parameter sets that fill a string, which is filled once with each. The second generator of a matrix has
// one for each matrix around it, outermost first, and each also holds the parameters of the later ones.
type scope []params

// within returns the scope extended by p. Where p and the outer scope have the same parameter, the outer value wins.
func (e *expander) within(outer scope, p params) (scope, error) {
	inner := make(scope, 0, len(outer)+1)
	for _, earlier := range append(slices.Clip(outer), nil) {
		both, err := e.override(p, earlier)
		if err != nil {
			return nil, err
		}
		inner = append(inner, both)
	}
	return inner, nil
}

// override returns a copy of base with top merged into it.
func (e *expander) override(base, top params) (params, error) {
	if err := e.budget.handle([]any{base, top}); err != nil {
		return nil, err
	}
	return overlaid(base, top).(params), nil
}

func overlaid(base, top any) any {
	baseStrings, baseIsStrings := base.(map[string]string)
	if topStrings, ok := top.(map[string]string); ok && baseIsStrings {
		merged := maps.Clone(baseStrings)
		maps.Copy(merged, topStrings)
		return merged
	}
	baseFields, baseIsMapping := asMapping(base)
	topFields, topIsMapping := asMapping(top)
	if !baseIsMapping || !topIsMapping {
		return clone(top)
	}
	merged := make(map[string]any, len(baseFields)+len(topFields))
	for key, value := range topFields {
		merged[key] = overlaid(baseFields[key], value)
	}
	for key, value := range baseFields {
		if _, done := merged[key]; !done {
			merged[key] = clone(value)
		}
	}
	return merged
}

func asMapping(value any) (map[string]any, bool) {
	if texts, ok := value.(map[string]string); ok {
		fields := make(map[string]any, len(texts))
		for key, text := range texts {
			fields[key] = text
		}
		return fields, true
	}
	fields, ok := value.(map[string]any)
	return fields, ok
}

// clone returns a deep copy of the maps and lists in a value, which a template function could change.
func clone(value any) any {
	switch value := value.(type) {
	case map[string]string:
		return maps.Clone(value)
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, field := range value {
			copied[key] = clone(field)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = clone(item)
		}
		return copied
	}
	return value
}

// flatten returns each scalar of p as a string, under its dotted name. An item of a list is named by its index.
func (e *expander) flatten(p params) (params, error) {
	if err := e.budget.handle(p); err != nil {
		return nil, err
	}
	flat := params{}
	return flat, e.flattenInto(flat, "", p)
}

func (e *expander) flattenInto(flat params, prefix string, value any) error {
	if err := e.budget.spend(len(prefix)); err != nil {
		return err
	}
	fields, isMapping := asMapping(value)
	if list := reflect.ValueOf(value); list.Kind() == reflect.Slice {
		fields = make(map[string]any, list.Len())
		for i := range list.Len() {
			fields[strconv.Itoa(i)] = list.Index(i).Interface()
		}
	} else if !isMapping {
		flat[prefix[:len(prefix)-1]] = fmt.Sprint(value)
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if err := e.flattenInto(flat, prefix+key+".", fields[key]); err != nil {
			return err
		}
	}
	return nil
}

// shaped returns nested parameters as they are for Go templates, and otherwise flattened to dotted names.
func (e *expander) shaped(p params) (params, error) {
	if e.spec.GoTemplate {
		return p, e.budget.handle(p)
	}
	return e.flatten(p)
}

// yamlToJSON converts the first document, unless its aliases would make it too large.
func yamlToJSON(data []byte) ([]byte, error) {
	var shared any
	if err := yamlv2.Unmarshal(data, &shared); err != nil {
		return nil, err
	}
	if _, err := measure(shared); err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(data)
}

func readYAML(data []byte) (value any, err error) {
	if data, err = yamlToJSON(data); err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

func isEmpty(value any) bool {
	v := reflect.ValueOf(value)
	return !v.IsValid() || v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0
}
