package render

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/secret"
)

// Validate checks what the engine relies on: the object has an apiVersion, a kind, and a name or generateName; these,
// its namespace, and the values of its labels and annotations and those of a built-in workload's templates are strings;
// it is not a List; and it holds only the JSON types that an unstructured object may.
//
// It returns every fault, each an [*Error], joined. It knows nothing of the kind's schema.
func (m Manifest) Validate() error {
	if m.Object == nil {
		return errors.Join(&Error{Origin: m.Origin, Err: errors.New("the manifest has no object")})
	}
	object := m.Object.Object
	var flaws []flaw
	if isList(object) {
		flaws = []flaw{{err: errors.New("a List is not an object: return its items")}}
	} else if flaws = flawsOf(object); len(flaws) == 0 {
		flaws = foreignValue(object, nil)
	}
	errs := make([]error, len(flaws))
	for i, f := range flaws {
		errs[i] = &Error{Origin: m.Origin, Err: aboutObject(object, f.err)}
	}
	return errors.Join(errs...)
}

// flaw is what is wrong at a path of keys in an object.
type flaw struct {
	path []string
	err  error
}

func flawAt(path []string, format string, args ...any) []flaw {
	return []flaw{{path: path, err: fmt.Errorf("%s %s", strings.Join(path, "."), fmt.Sprintf(format, args...))}}
}

func flawsOf(object map[string]any) []flaw {
	flaws := slices.Concat(checkAPIVersion(object), requiredString(object, "kind"), checkMetadata(object))
	for _, path := range templateMaps(object) {
		flaws = append(flaws, checkValues(object, path)...)
	}
	return flaws
}

// templateMaps returns the paths of the labels and annotations in the pod and job templates of a built-in kind. What
// a custom kind keeps under these names is up to its schema.
func templateMaps(object map[string]any) (paths [][]string) {
	apiVersion, _ := object["apiVersion"].(string)
	if group, _, _ := strings.Cut(apiVersion, "/"); group != "v1" && group != "apps" && group != "batch" {
		return nil
	}
	for _, template := range [][]string{
		{"spec", "template"}, {"spec", "jobTemplate"}, {"spec", "jobTemplate", "spec", "template"}, {"template"},
	} {
		for _, name := range []string{"labels", "annotations"} {
			paths = append(paths, slices.Concat(template, []string{"metadata", name}))
		}
	}
	return paths
}

// fillNulls makes each label and annotation without a value an empty one, as the API server does. A chart prints
// such a key for a value that is not set. It returns one flaw for each mapping that it has changed.
func fillNulls(object map[string]any) (filled []flaw) {
	for _, path := range append(templateMaps(object), []string{"metadata", "labels"}, []string{"metadata", "annotations"}) {
		values, _ := valueAt(object, path...).(map[string]any)
		var keys []string
		for key, value := range values {
			if value == nil {
				values[key], keys = "", append(keys, key)
			}
		}
		slices.Sort(keys)
		if len(keys) > 0 {
			filled = append(filled, flawAt(path, `has no value for %q, which is read as ""`, keys[:min(len(keys), maxNamedKeys)])...)
		}
	}
	return filled
}

func checkAPIVersion(object map[string]any) []flaw {
	if apiVersion, _ := object["apiVersion"].(string); apiVersion != "" {
		if gv, err := schema.ParseGroupVersion(apiVersion); err != nil || gv.Version == "" {
			return flawAt([]string{"apiVersion"}, `is neither "version" nor "group/version"`)
		}
	}
	return requiredString(object, "apiVersion")
}

func checkMetadata(object map[string]any) []flaw {
	if flaws := optionalMapping(object, "metadata"); flaws != nil {
		return flaws
	}
	checkName := requiredString
	if !isUnset(valueAt(object, "metadata", "generateName")) {
		checkName = optionalString
	}
	return slices.Concat(
		checkName(object, "metadata", "name"),
		optionalString(object, "metadata", "generateName"),
		optionalString(object, "metadata", "namespace"),
		optionalMapping(object, "metadata", "labels"),
		checkValues(object, []string{"metadata", "labels"}),
		optionalMapping(object, "metadata", "annotations"),
		checkValues(object, []string{"metadata", "annotations"}),
	)
}

func requiredString(object map[string]any, path ...string) []flaw {
	if isUnset(valueAt(object, path...)) {
		return flawAt(path, "is missing")
	}
	return optionalString(object, path...)
}

func optionalString(object map[string]any, path ...string) []flaw {
	value := valueAt(object, path...)
	if _, ok := value.(string); ok || value == nil {
		return nil
	}
	return flawAt(path, "is %s, not a string: put it in quotes", typeName(value))
}

func optionalMapping(object map[string]any, path ...string) []flaw {
	value := valueAt(object, path...)
	if _, ok := value.(map[string]any); ok || value == nil {
		return nil
	}
	return flawAt(path, "is %s, not a mapping", typeName(value))
}

// maxNamedKeys keeps the errors about one mapping, and the search for their lines, within bounds.
const maxNamedKeys = 20

// checkValues reports the labels or annotations at path whose values are not strings. For one such value, Unstructured's
// getters drop the whole mapping.
func checkValues(object map[string]any, path []string) []flaw {
	values, _ := valueAt(object, path...).(map[string]any)
	var keys []string
	for key, value := range values {
		if _, ok := value.(string); !ok {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	var flaws []flaw
	for i, key := range keys {
		if i == maxNamedKeys {
			return append(flaws, flawAt(path, "has %d more values that are not strings", len(keys)-i)...)
		}
		flaws = append(flaws, flaw{
			path: slices.Concat(path, []string{key}),
			err:  fmt.Errorf("%s[%q] is %s, not a string: put it in quotes", strings.Join(path, "."), key, typeName(values[key])),
		})
	}
	return flaws
}

// maxValidDepth ends the walk of a value that contains itself. The API server refuses deeper JSON too.
const maxValidDepth = 10_000

// foreignValue finds a value on which Unstructured's DeepCopy would panic, or that JSON cannot hold.
func foreignValue(value any, path []string) []flaw {
	if len(path) > maxValidDepth {
		return flawAt(path[:1], "is nested too deeply, or contains itself")
	}
	switch v := value.(type) {
	case nil, string, bool, int64:
	case float64:
		if !isFinite(v) {
			return flawAt(path, "is not a finite number")
		}
	case map[string]any:
		for key, child := range v {
			if flaws := foreignValue(child, append(path, key)); flaws != nil {
				return flaws
			}
		}
	case []any:
		for i, child := range v {
			if flaws := foreignValue(child, append(path, strconv.Itoa(i))); flaws != nil {
				return flaws
			}
		}
	default:
		return flawAt(path, "is %s, not a JSON type: convert the object with render.Objects", typeName(value))
	}
	return nil
}

func valueAt(object map[string]any, path ...string) any {
	var value any = object
	for _, key := range path {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	return value
}

func isUnset(value any) bool { return value == nil || value == "" }

func nameOf(object map[string]any) string {
	name, _ := valueAt(object, "metadata", "name").(string)
	prefix, _ := valueAt(object, "metadata", "generateName").(string)
	return cmp.Or(name, prefix)
}

func aboutObject(object map[string]any, err error) error {
	kind, _ := object["kind"].(string)
	return about(kind, nameOf(object), secret.KeysOf(&unstructured.Unstructured{Object: object}).Redact(err))
}

func typeName(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case int64, float64:
		return "a number"
	case []any:
		return "a list"
	case map[string]any:
		return "a mapping"
	}
	return fmt.Sprintf("a Go %T", value)
}
