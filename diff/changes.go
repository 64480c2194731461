package diff

import (
	"strconv"
	"strings"
)

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// changesBetween lists where two JSON values differ. The list is empty only if they are equal.
func changesBetween(path string, before, after any) []Change {
	if equal(before, after) {
		return nil
	}
	switch before := before.(type) {
	case map[string]any:
		if after, ok := after.(map[string]any); ok {
			return fieldChanges(path, before, after)
		}
	case []any:
		if after, ok := after.([]any); ok {
			return itemChanges(path, before, after)
		}
	}
	return []Change{newChange(path, before, after)}
}

func fieldChanges(path string, before, after map[string]any) []Change {
	var changes []Change
	for _, name := range fieldNames(before, after) {
		live, desired := before[name], after[name]
		if equal(live, desired) {
			continue
		}
		if isLabelsOrAnnotations(name) && strings.HasSuffix(path, "/metadata") {
			// Show an object's first label as one added key, not as an added map.
			live, desired = orEmpty(live), orEmpty(desired)
		}
		changes = append(changes, changesBetween(path+"/"+pointerEscaper.Replace(name), live, desired)...)
	}
	return changes
}

func orEmpty(value any) any {
	if value == nil {
		return map[string]any{}
	}
	return value
}

func fieldNames(a, b map[string]any) []string {
	names := make([]string, 0, max(len(a), len(b)))
	for name := range a {
		if _, shared := b[name]; !shared {
			names = append(names, name)
		}
	}
	return sortedNames(names, b)
}

// itemChanges pairs list items by key where it can, so that an insertion does not show as a change to every item after
// it.
func itemChanges(path string, before, after []any) []Change {
	field, partners := pairByKey(before, after)
	if field == "" || field != "name" && len(before) == len(after) { // an edited port number shows as one change
		return positionChanges(path, before, after)
	}
	var changes []Change
	previous := -1
	for i, j := range partners {
		var counterpart any
		if j != unpaired {
			if j < previous {
				return []Change{newChange(path, before, after)} // reordered
			}
			counterpart, previous = after[j], j
		}
		changes = append(changes, changesBetween(itemPath(path, i), before[i], counterpart)...)
	}
	for j, paired := range pairedAmong(len(after), partners) {
		if !paired {
			changes = append(changes, newChange(itemPath(path, j), nil, after[j]))
		}
	}
	return changes
}

// positionChanges pairs list items by position. It skips the items with which both lists end, since an insertion or a
// removal has only shifted those.
func positionChanges(path string, before, after []any) []Change {
	b, a := len(before), len(after)
	for b > 0 && a > 0 && equal(before[b-1], after[a-1]) {
		b, a = b-1, a-1
	}
	var changes []Change
	for i := range max(b, a) {
		changes = append(changes, changesBetween(itemPath(path, i), itemAt(before[:b], i), itemAt(after[:a], i))...)
	}
	if len(changes) == 0 { // only nulls differ
		return []Change{newChange(path, before, after)}
	}
	return changes
}

func itemPath(path string, i int) string { return path + "/" + strconv.Itoa(i) }

func newChange(path string, before, after any) Change {
	change := Change{Path: path, Type: Changed, Live: toJSON(before), Desired: toJSON(after)}
	switch {
	case before == nil:
		change.Type = Added
	case after == nil:
		change.Type = Removed
	}
	return change
}
