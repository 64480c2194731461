package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// oraclePath leads to a value by field names and list indexes.
type oraclePath []string

func (p oraclePath) String() string { return "/" + strings.Join(p, "/") }

func (p oraclePath) child(step string) oraclePath { return append(slices.Clone(p), step) }

// in returns the value that the path leads to.
func (p oraclePath) in(value any) (_ any, found bool) {
	for _, step := range p {
		switch parent := value.(type) {
		case map[string]any:
			if value, found = parent[step]; !found {
				return nil, false
			}
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i >= len(parent) {
				return nil, false
			}
			value = parent[i]
		default:
			return nil, false
		}
	}
	return value, true
}

// set replaces a value whose parent exists.
func (p oraclePath) set(root, value any) {
	last := p[len(p)-1]
	switch parent, _ := p[:len(p)-1].in(root); parent := parent.(type) {
	case map[string]any:
		parent[last] = value
	case []any:
		i, _ := strconv.Atoi(last)
		parent[i] = value
	}
}

// place is the same for like values in different objects, such as the ports of any container.
func (p oraclePath) place() string {
	var names []string
	for _, step := range p {
		if _, err := strconv.Atoi(step); err == nil {
			names[len(names)-1] += "[]"
		} else {
			names = append(names, step)
		}
	}
	return strings.Join(names[max(0, len(names)-3):], ".")
}

// oracleVisit calls visit for value and for all within it, in a fixed order.
func oracleVisit(path oraclePath, value any, visit func(oraclePath, any)) {
	visit(path, value)
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			oracleVisit(path.child(name), value[name], visit)
		}
	case []any:
		for i, item := range value {
			oracleVisit(path.child(strconv.Itoa(i)), item, visit)
		}
	}
}

// oracleDifferences returns where two values differ. Lists of different lengths differ as a whole.
func oracleDifferences(path oraclePath, a, b any) (paths []oraclePath) {
	aFields, aIsMap := a.(map[string]any)
	bFields, bIsMap := b.(map[string]any)
	aItems, _ := a.([]any)
	bItems, _ := b.([]any)
	switch {
	case reflect.DeepEqual(a, b):
	case (aIsMap || a == nil) && (bIsMap || b == nil) && len(aFields)+len(bFields) > 0:
		names := slices.AppendSeq(slices.Collect(maps.Keys(aFields)), maps.Keys(bFields))
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			paths = append(paths, oracleDifferences(path.child(name), aFields[name], bFields[name])...)
		}
	case len(aItems) > 0 && len(aItems) == len(bItems):
		for i := range aItems {
			paths = append(paths, oracleDifferences(path.child(strconv.Itoa(i)), aItems[i], bItems[i])...)
		}
	default:
		paths = append(paths, path)
	}
	return paths
}

func oracleJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // all values here came from JSON
	}
	return data
}

// oracleEditor makes random edits. It knows no kind: it borrows what other objects have in the same place, which
// yields valid enums, restated defaults and rival choices.
type oracleEditor struct {
	random *rand.Rand
	seen   map[string][]any
}

func (e *oracleEditor) learn(obj *unstructured.Unstructured) {
	oracleVisit(nil, oracleContent(obj), func(path oraclePath, value any) {
		e.seen[path.place()] = append(e.seen[path.place()], value)
	})
}

func (e *oracleEditor) borrow(path oraclePath) any {
	if values := e.seen[path.place()]; len(values) > 0 {
		return runtime.DeepCopyJSONValue(oraclePick(e.random, values))
	}
	return nil
}

func oraclePick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// edit returns an edited copy and what was done, or nil if this try changed nothing.
func (e *oracleEditor) edit(obj *unstructured.Unstructured) (*unstructured.Unstructured, string) {
	verb := oraclePick(e.random, []string{"change", "add", "remove", "reorder"})
	var paths []oraclePath
	oracleVisit(nil, oracleContent(obj), func(path oraclePath, value any) {
		if oracleEditable(path) && oracleSuits(verb, value) {
			paths = append(paths, path)
		}
	})
	if verb == "add" || len(paths) == 0 {
		verb, paths = "add", append(paths, oraclePath{"metadata", oraclePick(e.random, []string{"labels", "annotations"})})
	}
	path, edited := oraclePick(e.random, paths), obj.DeepCopy()
	value, _ := path.in(edited.Object)
	switch verb {
	case "change":
		path.set(edited.Object, e.changed(path, value))
	case "add":
		path.set(edited.Object, e.extended(path, value))
	case "remove":
		oracleRemove(edited.Object, path)
	case "reorder":
		items, _ := value.([]any)
		e.random.Shuffle(len(items), reflect.Swapper(items))
	}
	if reflect.DeepEqual(obj.Object, edited.Object) {
		return nil, ""
	}
	old, _ := path.in(obj.Object)
	value, _ = path.in(edited.Object)
	return edited, fmt.Sprintf("%s %s: %.300s -> %.300s", verb, path, oracleJSON(old), oracleJSON(value))
}

// oracleEditable leaves out the object's identity.
func oracleEditable(path oraclePath) bool {
	if len(path) == 0 || path[0] == "apiVersion" || path[0] == "kind" {
		return false
	}
	return path[0] != "metadata" || len(path) > 1 && (path[1] == "labels" || path[1] == "annotations")
}

func oracleSuits(verb string, value any) bool {
	items, isList := value.([]any)
	_, isMap := value.(map[string]any)
	return verb == "change" || verb == "remove" || verb == "add" && (isList || isMap) || verb == "reorder" && len(items) > 1
}

func oracleRemove(root map[string]any, path oraclePath) {
	above, last := path[:len(path)-1], path[len(path)-1]
	switch parent, _ := above.in(root); parent := parent.(type) {
	case map[string]any:
		delete(parent, last)
	case []any:
		i, _ := strconv.Atoi(last)
		above.set(root, slices.Delete(parent, i, i+1))
	}
}

// changed returns a borrowed value, a near one, or now and then a blank.
func (e *oracleEditor) changed(path oraclePath, value any) any {
	switch roll := e.random.IntN(10); {
	case value == nil || roll < 4:
		return e.borrow(path)
	case roll == 4 && !strings.HasSuffix(path.place(), "[]"):
		return oraclePick(e.random, []any{nil, oracleEmpty(value)})
	default:
		return e.nudged(value)
	}
}

func oracleEmpty(like any) any {
	switch like.(type) {
	case map[string]any:
		return map[string]any{}
	case []any:
		return []any{}
	default:
		return reflect.Zero(reflect.TypeOf(like)).Interface()
	}
}

// nudged changes a scalar a little, or about half of the scalars directly in a map.
func (e *oracleEditor) nudged(value any) any {
	switch value := value.(type) {
	case string:
		// Four characters keep base64 valid, and a leading digit keeps a quantity or duration so.
		return oraclePick(e.random, []string{value + "edit", "1" + value})
	case int64:
		return value + 1
	case float64:
		return value * 2
	case bool:
		return !value
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if !oracleSuits("add", value[name]) && e.random.IntN(2) == 0 {
				value[name] = e.nudged(value[name])
			}
		}
	}
	return value
}

// extended gives a list one more item, or a map one more field.
func (e *oracleEditor) extended(path oraclePath, value any) any {
	if items, isList := value.([]any); isList {
		item := e.borrow(path.child("0"))
		if item == nil {
			return items
		}
		if e.random.IntN(2) == 0 {
			item = e.nudged(item)
		}
		return slices.Insert(items, e.random.IntN(len(items)+1), item)
	}
	fields, _ := value.(map[string]any)
	if fields == nil {
		fields = map[string]any{}
	}
	for range 5 {
		other, _ := e.borrow(path).(map[string]any)
		maps.DeleteFunc(other, func(name string, _ any) bool { return fields[name] != nil })
		if len(other) > 0 {
			name := oraclePick(e.random, slices.Sorted(maps.Keys(other)))
			fields[name] = other[name]
			return fields
		}
	}
	fields[fmt.Sprint("extra", e.random.IntN(3))] = "more"
	return fields
}
