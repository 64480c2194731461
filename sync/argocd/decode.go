package argocd

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decode fills the struct that target points to, and reports whether the document had its shape.
// Unlike a strict decoder it names every unknown and mistyped field, not only the first.
func (d *document) decode(target any) bool {
	before := len(d.faults)
	d.checkShape("", d.Object.Object, reflect.TypeOf(target))
	d.checkWriting("", d.node)
	if len(d.faults) > before {
		return false
	}
	data, err := json.Marshal(d.Object.Object)
	if err == nil {
		err = json.Unmarshal(data, target)
	}
	if err != nil {
		d.fail("spec", "%w", err)
	}
	return err == nil
}

func (d *document) checkShape(at field, value any, want reflect.Type) {
	if want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	if value == nil || want == reflect.TypeFor[unread]() {
		return
	}
	if custom, ok := reflect.New(want).Interface().(json.Unmarshaler); ok {
		data, _ := json.Marshal(value) // A render holds only JSON's types.
		if err := custom.UnmarshalJSON(data); err != nil {
			d.fail(at, "%w", err)
		}
		return
	}
	if got := reflect.TypeOf(value).Kind(); shapeName(got) != shapeName(want.Kind()) {
		d.fail(at, "is %s, not %s%s", shapeName(got), shapeName(want.Kind()), quotingHint(got, want.Kind()))
		return
	}
	switch value := value.(type) {
	case []any:
		for i, member := range value {
			if member == nil {
				d.fail(at.index(i), "is empty")
			}
			d.checkShape(at.index(i), member, want.Elem())
		}
	case map[string]any:
		d.checkMapping(at, value, want)
	}
}

func (d *document) checkMapping(at field, mapping map[string]any, want reflect.Type) {
	known := jsonFields(want)
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		if want.Kind() == reflect.Map {
			d.checkShape(at.key(key), mapping[key], want.Elem())
		} else if fieldType, ok := known[key]; ok {
			d.checkShape(at.key(key), mapping[key], fieldType)
		} else {
			d.fail(at.key(key), "unknown field: %s", suggest(key, slices.Sorted(maps.Keys(known))))
		}
	}
}

// checkWriting refuses two mistakes that are tolerated in a manifest but would silently lose a rule: a repeated key, and a
// negation such as !name without quotes, which YAML takes for the tag of an empty value.
func (d *document) checkWriting(at field, node *yaml.Node) {
	if node == nil || at == "status" {
		return
	}
	if strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!") {
		d.fail(at, `starts with "!": put it in quotes`)
	}
	seen := map[string]int{}
	for i, child := range node.Content {
		if node.Kind == yaml.SequenceNode {
			d.checkWriting(at.index(i), child)
		} else if i%2 == 0 {
			if line, repeated := seen[child.Value]; repeated && child.Value != "<<" {
				d.fail(at.key(child.Value), "is already given on line %d", line)
			}
			seen[child.Value] = child.Line
			d.checkWriting(at.key(child.Value), node.Content[i+1])
		}
	}
}

func jsonFields(t reflect.Type) map[string]reflect.Type {
	if t.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]reflect.Type{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields[name] = f.Type
		}
	}
	return fields
}

func shapeName(kind reflect.Kind) string {
	switch kind {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "a boolean"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a mapping"
	default:
		return "a number"
	}
}

func quotingHint(got, want reflect.Kind) string {
	if want == reflect.String && got != reflect.Slice && got != reflect.Map {
		return ": put it in quotes"
	}
	return ""
}

func suggest(key string, known []string) string {
	loosely := func(s string) string {
		return strings.TrimSuffix(strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(s)), "s")
	}
	for _, name := range known {
		if loosely(name) == loosely(key) {
			return "write " + name
		}
	}
	return "the fields here are " + strings.Join(known, ", ")
}
