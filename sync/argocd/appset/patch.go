package appset

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

// helmValues is the one mapping that a generator's template replaces as a whole.
const helmValues = "valuesObject"

// withDefaults returns a generator's own template, with its empty fields taken from the ApplicationSet's template. The
// result shares memory with both.
func withDefaults(own, defaults map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, defaults)
	for key, value := range own {
		ownFields, isMapping := value.(map[string]any)
		defaultFields, hasDefaults := defaults[key].(map[string]any)
		if isMapping && hasDefaults && key != helmValues {
			merged[key] = withDefaults(ownFields, defaultFields)
		} else if !isEmpty(value) || defaults[key] == nil {
			merged[key] = value
		}
	}
	return merged
}

// patch fills templatePatch and merges it into an application, whose project stays as it is.
func (e *expander) patch(app map[string]any, p params) error {
	text, err := e.templates.fill(e.spec.TemplatePatch, scope{p})
	if err != nil {
		return err
	}
	data, err := yamlToJSON([]byte(text))
	if err != nil {
		return fmt.Errorf("once it is filled: %w", err)
	}
	var patch map[string]any
	if json.Unmarshal(data, &patch) != nil {
		return errors.New("is not a mapping once it is filled")
	}
	project, _, _ := unstructured.NestedFieldNoCopy(app, "spec", "project")
	mergePatch(app, patch, "")
	if spec, ok := app["spec"].(map[string]any); ok {
		spec["project"] = project
		if project == nil {
			delete(spec, "project")
		}
	}
	return nil
}

// mergePatch applies a strategic merge patch for an Application: null deletes, and every list but the finalizers is
// replaced. at is the path of target.
func mergePatch(target, patch map[string]any, at string) {
	if patch["$patch"] == "replace" || patch["$patch"] == "delete" {
		clear(target)
	}
	for key, value := range patch {
		fields, isMapping := value.(map[string]any)
		items, isList := value.([]any)
		switch {
		case key == "$patch":
		case value == nil || fields["$patch"] == "delete":
			delete(target, key)
		case isMapping:
			inner, ok := target[key].(map[string]any)
			if !ok {
				inner = map[string]any{}
			}
			mergePatch(inner, fields, at+"."+key)
			target[key] = inner
		case isList && at == ".metadata" && key == "finalizers":
			earlier, _ := target[key].([]any)
			target[key] = slices.Concat(items, earlier)
		default:
			target[key] = value
		}
	}
}
