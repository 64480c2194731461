package diff

// This file applies a selection to documents.

// restore returns target with each selected field set to its value in live, or removed if live lacks it. A path into a
// list item that only one of the two has does nothing: that item is added or removed whole.
func (s *selection) restore(live, target map[string]any) map[string]any {
	return asFields(s.restoreValue(live, target))
}

func (s *selection) restoreValue(live, target any) any {
	switch {
	case s == nil:
		return target
	case s.whole:
		return live
	case asItems(live) != nil && (target == nil || asItems(target) != nil), live == nil && asItems(target) != nil:
		return s.restoreItems(asItems(live), asItems(target))
	case target != nil && asFields(target) == nil:
		return target
	}
	out := writable(asFields(target))
	for _, t := range s.inner {
		if t.isItem {
			continue
		}
		if out[t.field] = t.selected.restoreValue(t.in(live), out[t.field]); out[t.field] == nil {
			delete(out, t.field)
		}
	}
	if len(out) == 0 && (target == nil || live == nil && len(asFields(target)) > 0) {
		return nil // the map held only selected fields
	}
	return out
}

// restoreItems is restore for a list. What is selected in an item of one list is also selected in the item that it is
// paired with.
func (s *selection) restoreItems(liveItems, targetItems []any) any {
	live, target := s.ofItems(liveItems, inLive), s.ofItems(targetItems, inPredicted)
	field, partners := pairByKey(targetItems, liveItems)
	if field == "" {
		partners = pairByLikeness(live, target)
	}
	out, origins := make([]any, 0, len(target)), make([]int, 0, len(target))
	for i, j := range partners {
		item, selected := target[i].value, target[i].selected
		if j != unpaired {
			selected = selected.union(live[j].selected)
			live[j].selected = selected
			item = selected.restoreValue(live[j].value, item)
		}
		if !selected.isWhole() {
			out, origins = append(out, item), append(origins, j)
		}
	}
	if len(live) == len(target) && field == "" {
		out = putBackInPlace(live, out)
	} else {
		out = putBackInOrder(live, out, origins)
	}
	if len(out) == 0 && (targetItems == nil || liveItems == nil && len(targetItems) > 0) {
		return nil
	}
	return out
}

// putBackInPlace inserts the live items that are selected whole into others, each at its live position. This suits two
// lists that have the same length and no keys.
func putBackInPlace(live []selectedItem, others []any) []any {
	out := make([]any, 0, len(live))
	for j, item := range live {
		if item.selected.isWhole() {
			before := min(j-len(out), len(others))
			out, others = append(append(out, others[:before]...), item.value), others[before:]
		}
	}
	return append(out, others...)
}

// putBackInOrder inserts the live items that are selected whole into others, each after the item that it follows in the
// live list. origins has the live position of each item of others.
func putBackInOrder(live []selectedItem, others []any, origins []int) []any {
	stays, out := pairedAmong(len(live), origins), make([]any, 0, len(others))
	putBackFrom := func(j int) {
		for ; j < len(live) && !stays[j]; j++ {
			if live[j].selected.isWhole() {
				out = append(out, live[j].value)
			}
		}
	}
	putBackFrom(0)
	for i, item := range others {
		out = append(out, item)
		if origins[i] != unpaired {
			putBackFrom(origins[i] + 1)
		}
	}
	return out
}

// selectedItem is a list item, and what is selected of it.
type selectedItem struct {
	value    any
	selected *selection
}

func (s *selection) ofItems(items []any, in side) []selectedItem {
	out := make([]selectedItem, len(items))
	for i, item := range items {
		out[i].value = item
	}
	for _, field := range s.itemFields {
		var positions map[string]int
		if field != "" {
			positions = uniqueKeys(field, items)
		}
		for i, item := range items {
			var selected *selection
			if at := (step{isItem: true, field: field}); field == "" {
				at.index = i
				selected = s.get(branch{at, in}).union(s.get(branch{at, inBoth}))
			} else if at.key = keyText(asFields(item)[field]); positions[at.key] == i {
				selected = s.get(branch{step: at})
			}
			out[i].selected = out[i].selected.union(selected)
		}
	}
	return out
}

// removeFrom returns value without the selected fields, and without the maps that held nothing else.
func (s *selection) removeFrom(value any) any {
	switch {
	case s == nil:
		return value
	case s.whole || value == nil:
		return nil
	case asItems(value) != nil:
		items := []any{}
		for _, item := range s.ofItems(asItems(value), inPredicted) {
			items = append(items, item.selected.removeFrom(item.value))
		}
		return items
	case len(asFields(value)) == 0:
		return value
	}
	out := writable(asFields(value))
	for name, old := range asFields(value) {
		if inner := s.get(branch{step: step{field: name}}); inner != nil {
			if out[name] = inner.removeFrom(old); out[name] == nil {
				delete(out, name)
			}
		}
	}
	if len(out) == 0 {
		return nil
	}
	return out
}
