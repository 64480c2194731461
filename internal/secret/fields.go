package secret

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// FieldsAnnotation lists the fields of an object that hold a copy of a Secret's value, with commas between. Each is a JSON
// pointer, in which a list item is given by its name and a comma is "~2". The annotation stays on the live object, so the
// fields are still masked after the Secret has changed or the manifest is gone. It is a stored format.
const FieldsAnnotation = "syncline.io/sensitive-fields"

var (
	stepEscaper   = strings.NewReplacer("~", "~0", "/", "~1", ",", "~2")
	stepUnescaper = strings.NewReplacer("~0", "~", "~1", "/", "~2", ",")
)

// Fields is a tree of paths, by the keys of maps and the names of list items. A tree without branches is a whole value.
type Fields map[string]Fields

// FieldsOf returns the fields that any of objs lists in its [FieldsAnnotation], or nil.
func FieldsOf(objs ...*unstructured.Unstructured) (fields Fields) {
	for _, obj := range objs {
		if obj == nil {
			continue
		}
		for written := range strings.SplitSeq(annotation(obj, FieldsAnnotation), ",") {
			// Space at the end may be layout, or part of a key.
			for _, pointer := range []string{written, strings.TrimSpace(written)} {
				if steps, ok := strings.CutPrefix(pointer, "/"); ok && !isIdentity(pointer) && steps != "metadata" {
					fields = fields.with(strings.Split(steps, "/"))
				}
			}
		}
	}
	return fields
}

func (f Fields) with(steps []string) Fields {
	if len(steps) == 0 {
		return nil
	}
	if f == nil {
		f = Fields{}
	}
	step := stepUnescaper.Replace(steps[0])
	if inner, known := f[step]; !known || inner != nil {
		f[step] = inner.with(steps[1:])
	}
	return f
}

func isIdentity(pointer string) bool {
	return slices.Contains([]string{"/apiVersion", "/kind", "/metadata/name", "/metadata/generateName", "/metadata/namespace"}, pointer)
}

// NameOf returns the name of a list's item, or "".
func NameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

// Each visits the values that the fields select in value.
func (f Fields) Each(value any, visit func(any)) {
	if f == nil {
		visit(value)
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for step, inner := range f {
			inner.Each(value[step], visit)
		}
	case []any:
		for _, item := range value {
			if inner, selected := f[NameOf(item)]; selected {
				inner.Each(item, visit)
			}
		}
	}
}

// addCopies collects the values of the fields that an object's annotation lists.
func (v *Values) addCopies(obj *unstructured.Unstructured) {
	if fields := FieldsOf(obj); fields != nil {
		fields.Each(obj.Object, v.addLeaves)
	}
}

// shortestInName is the shortest value that is looked for in keys and item names. A value such as "data" would hide every
// map with that key.
const shortestInName = 8

// Copies finds the values of Secrets in other objects.
type Copies struct{ inValues, inNames Finder }

// CopiesOf prepares the search for the values, as they are and in the encodings that templates commonly give them.
func CopiesOf(texts []string) Copies {
	var values Values
	for _, text := range texts {
		values.addLeaves(text)
		if len(text) >= shortestFragment {
			values.add(url.QueryEscape(text))
		}
	}
	values = slices.DeleteFunc(values, func(s spelling) bool { return strings.TrimSpace(s.text) == "" })
	long := slices.DeleteFunc(slices.Clone(values), func(s spelling) bool { return len(s.text) < shortestInName })
	return Copies{inValues: values.Finder(), inNames: long.Finder()}
}

// Mark adds the fields of obj that show one of the values to its [FieldsAnnotation].
func (c Copies) Mark(obj *unstructured.Unstructured) {
	var pointers []string
	for field, value := range obj.Object {
		if !IsSensitiveField(obj, field) {
			pointers = append(pointers, c.find("/"+stepEscaper.Replace(field), value)...)
		}
	}
	if len(pointers) == 0 {
		return
	}
	if given := annotation(obj, FieldsAnnotation); given != "" {
		pointers = append(pointers, strings.Split(given, ",")...)
	}
	metadata, _ := obj.Object["metadata"].(map[string]any)
	if metadata != nil && metadata["annotations"] == nil {
		delete(metadata, "annotations")
	}
	// This fails only for metadata that the server refuses anyway.
	_ = unstructured.SetNestedField(obj.Object, listWithinLimit(pointers), "metadata", "annotations", FieldsAnnotation)
}

// longestFieldList is the most bytes in the FieldsAnnotation. It leaves most of an object's room for annotations to others.
const longestFieldList = 16 << 10

// listWithinLimit joins the pointers with commas. While the list is too long, it replaces the deepest pointers with their
// parents.
func listWithinLimit(pointers []string) string {
	for {
		slices.Sort(pointers)
		pointers = slices.Compact(pointers)
		deepest := 0
		for _, pointer := range pointers {
			deepest = max(deepest, strings.Count(pointer, "/"))
		}
		list, shortened := strings.Join(pointers, ","), false
		if len(list) <= longestFieldList {
			return list
		}
		for i, pointer := range pointers {
			if deepest > 1 && strings.Count(pointer, "/") == deepest && path.Dir(pointer) != "/metadata" {
				pointers[i], shortened = pointer[:strings.LastIndexByte(pointer, '/')], true
			}
		}
		if !shortened {
			return list
		}
	}
}

func (c Copies) find(pointer string, value any) []string {
	switch value := value.(type) {
	case nil, bool:
		return nil
	case map[string]any:
		return c.findInMap(pointer, value)
	case []any:
		return c.findInList(pointer, value)
	}
	text := fmt.Sprint(value)
	decoded, _ := base64.StdEncoding.DecodeString(text) // as much of it as is base64
	if !isIdentity(pointer) && (c.inValues.In(text) || c.inValues.In(string(decoded))) {
		return []string{pointer}
	}
	return nil
}

func (c Copies) findInMap(pointer string, fields map[string]any) (pointers []string) {
	for key, value := range fields {
		if pointer != "/metadata" && c.inNames.In(key) {
			return []string{pointer}
		}
		pointers = append(pointers, c.find(pointer+"/"+stepEscaper.Replace(key), value)...)
	}
	return pointers
}

// findInList returns the pointers to the fields in a list that show a value. It returns the whole list if such an item
// cannot be given by its name, since an index may shift.
func (c Copies) findInList(pointer string, items []any) (pointers []string) {
	whole := false
	for _, item := range items {
		name := NameOf(item)
		at := pointer + "/" + stepEscaper.Replace(name)
		found := c.find(at, item)
		if name != "" && !c.inNames.In(name) {
			found = slices.DeleteFunc(found, func(pointer string) bool { return pointer == at+"/name" })
		} else if len(found) > 0 {
			whole = true
		}
		pointers = append(pointers, found...)
	}
	if whole {
		return []string{pointer}
	}
	return pointers
}
