package diff

import "slices"

// side says in which document a path was found.
type side uint8

const (
	inLive side = 1 << iota
	inPredicted
	inBoth = inLive | inPredicted
)

// selection is a set of paths, as a tree. The nil selection is empty.
type selection struct {
	// whole is set where a path ends.
	whole bool
	inner map[branch]*selection
}

// branch is a step of a selection. A position in one document may be another item in the other, so a step to an item
// without a key also says which document it refers to.
type branch struct {
	step
	side side
}

func (s *selection) add(p path, found side) *selection {
	if s == nil {
		s = &selection{inner: map[branch]*selection{}}
	}
	if len(p) == 0 {
		s.whole = true
		return s
	}
	for _, in := range []side{inLive, inPredicted} {
		if b := (branch{p[0], in}); p[0].byPosition() && found&in != 0 {
			s.inner[b] = s.inner[b].add(p[1:], found)
		}
	}
	if b := (branch{step: p[0]}); !p[0].byPosition() {
		s.inner[b] = s.inner[b].add(p[1:], found)
	}
	return s
}

func selectionOf(paths []path) *selection { return (*selection)(nil).addAll(paths) }

func (s *selection) addAll(paths []path) *selection {
	for _, p := range paths {
		s = s.add(p, inBoth)
	}
	return s
}

func (s *selection) isWhole() bool { return s != nil && s.whole }

// union changes neither selection, and may share parts with them.
func (s *selection) union(other *selection) *selection {
	switch {
	case other == nil || s.isWhole():
		return s
	case s == nil || other.whole:
		return other
	}
	out := &selection{inner: map[branch]*selection{}}
	for _, part := range []*selection{s, other} {
		for b, inner := range part.inner {
			out.inner[b] = out.inner[b].union(inner)
		}
	}
	return out
}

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
	for b, inner := range s.inner {
		if b.isItem {
			continue
		}
		if out[b.field] = inner.restoreValue(b.in(live), out[b.field]); out[b.field] == nil {
			delete(out, b.field)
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
	out, origins := []any{}, []int{}
	for i, j := range pairItems(live, target) {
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
	// A live item that is selected whole is put back after the item that it follows. If the lists have one length and
	// no keys, it is put back at its position.
	byPosition := len(live) == len(target) && keyField(liveItems, targetItems) == ""
	at := 0
	for j, item := range live {
		if item.selected.isWhole() {
			if byPosition {
				at = min(j, len(out))
			}
			out, origins = slices.Insert(out, at, item.value), slices.Insert(origins, at, j)
		}
		if i := slices.Index(origins, j); i >= 0 {
			at = i + 1
		}
	}
	if len(out) == 0 && (targetItems == nil || liveItems == nil && len(targetItems) > 0) {
		return nil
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
		out[i] = selectedItem{item, s.inner[branch{step{isItem: true, index: i}, in}]}
	}
	for _, field := range keyFields {
		for key, i := range uniqueKeys(field, items) {
			out[i].selected = out[i].selected.union(s.inner[branch{step: step{isItem: true, field: field, key: key}}])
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
	for b, inner := range s.inner {
		if b.isItem {
			continue
		}
		if out[b.field] = inner.removeFrom(out[b.field]); out[b.field] == nil {
			delete(out, b.field)
		}
	}
	if len(out) == 0 {
		return nil
	}
	return out
}
