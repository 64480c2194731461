package diff_test

import (
	"maps"
	"slices"

	"pgregory.net/rapid"
)

// mutated returns a copy of obj with a few random edits outside its identity. Most leave it valid.
func mutated(t *rapid.T, obj *object, most int) *object {
	out := obj.DeepCopy()
	for range rapid.IntRange(0, most).Draw(t, "edits") {
		if places := placesIn(out.Object, nil); len(places) > 0 {
			at := places[rapid.Uint64().Draw(t, "place")*0x9e3779b97f4a7c15>>33%uint64(len(places))] // rapid favours the first
			at.fields[at.name] = editOf(t, at.fields[at.name])
			if at.fields[at.name] == nil && rapid.Bool().Draw(t, "absent") {
				delete(at.fields, at.name)
			}
		}
	}
	return out
}

type place struct {
	fields map[string]any
	name   string
}

func placesIn(value any, places []place) []place {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			switch {
			case name == "metadata":
				metadata, _ := value[name].(map[string]any)
				places = placesIn(metadata["labels"], places)
			case name != "apiVersion" && name != "kind" && name != "status":
				places = placesIn(value[name], append(places, place{value, name}))
			}
		}
	case []any:
		for _, item := range value {
			places = placesIn(item, places)
		}
	}
	return places
}

func editOf(t *rapid.T, value any) any {
	if rapid.IntRange(0, 7).Draw(t, "removal") == 5 {
		return nil
	}
	switch value := value.(type) {
	case string:
		return oneOf("2", "1000m", "eA==", "")(t)
	case int64:
		return oneOf(value+1, int64(0))(t)
	case bool:
		return !value
	case []any:
		if len(value) > 0 && rapid.Bool().Draw(t, "shorter") {
			return value[1:]
		}
		slices.Reverse(value)
	case map[string]any:
		return oneOf(value, map[string]any{})(t)
	}
	return value
}
