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
	// whole is set where a path ends. A position means nothing across documents, so for an item without a key it
	// says in which of them the item is selected.
	whole side
	inner map[step]*selection
}

func (s *selection) add(p path, found side) *selection {
	if s == nil {
		s = &selection{}
	}
	if len(p) == 0 {
		s.whole |= found
		return s
	}
	if s.inner == nil {
		s.inner = map[step]*selection{}
	}
	s.inner[p[0]] = s.inner[p[0]].add(p[1:], found)
	return s
}

func (s *selection) addAll(paths []path) *selection {
	for _, p := range paths {
		s = s.add(p, inBoth)
	}
	return s
}

// restore returns target with the selected values as live has them, absent ones too. A path into an item that only
// one of the two has does nothing: that item is added or removed whole.
func (s *selection) restore(live, target map[string]any) map[string]any {
	if s == nil {
		return target
	}
	return asFields(s.restoreValue(live, target))
}

func (s *selection) restoreValue(live, target any) any {
	switch {
	case s.whole != 0:
		return live
	case asItems(live) != nil && (target == nil || asItems(target) != nil), live == nil && asItems(target) != nil:
		return s.restoreItems(asItems(live), asItems(target))
	case target != nil && asFields(target) == nil:
		return target
	}
	out := writable(asFields(target))
	for st, inner := range s.inner {
		if st.isItem {
			continue
		}
		if out[st.field] = inner.restoreValue(st.in(live), out[st.field]); out[st.field] == nil {
			delete(out, st.field)
		}
	}
	if len(out) == 0 && (target == nil || live == nil && len(asFields(target)) > 0) {
		return nil // it was there only to hold what is selected
	}
	return out
}

func (s *selection) restoreItems(live, target []any) any {
	out := make([]any, 0, len(target))
	taken := map[step]bool{}
	for i, item := range target {
		for _, st := range s.stepsTo(target, i) {
			inner, counterpart := s.inner[st], st.in(live)
			switch {
			case st.byPosition() && inner.whole&inPredicted != 0:
				item = nil
			case st.byPosition() && inner.whole != 0:
			case inner.whole != 0:
				item, taken[st] = counterpart, true
			case counterpart != nil && item != nil:
				item = inner.restoreValue(counterpart, item)
			}
		}
		if item != nil {
			out = append(out, item)
		}
	}
	for i, item := range live {
		steps := s.stepsTo(live, i)
		selected := slices.ContainsFunc(steps, func(st step) bool {
			return s.inner[st].whole&inLive != 0 || s.inner[st].whole != 0 && !st.byPosition()
		})
		if selected && !slices.ContainsFunc(steps, func(st step) bool { return taken[st] }) {
			out = slices.Insert(out, min(i, len(out)), item)
		}
	}
	if len(out) == 0 && (target == nil || live == nil) {
		return nil
	}
	return out
}

// stepsTo returns the steps of the selection that lead to an item.
func (s *selection) stepsTo(items []any, i int) (steps []step) {
	candidates := []step{{isItem: true, index: i}}
	for _, field := range keyFields {
		candidates = append(candidates, itemStep(field, items, i))
	}
	for _, st := range candidates {
		if s.inner[st] != nil {
			steps = append(steps, st)
		}
	}
	return steps
}

// removeFrom returns value without the selected fields, and without the maps that held nothing else.
func (s *selection) removeFrom(value any) any {
	switch {
	case s == nil:
		return value
	case s.whole != 0 || value == nil:
		return nil
	case asItems(value) != nil:
		items := slices.Clone(asItems(value))
		for i := range items {
			for _, st := range s.stepsTo(items, i) {
				items[i] = s.inner[st].removeFrom(items[i])
			}
		}
		return items
	case len(asFields(value)) == 0:
		return value
	}
	out := writable(asFields(value))
	for st, inner := range s.inner {
		if out[st.field] = inner.removeFrom(out[st.field]); out[st.field] == nil {
			delete(out, st.field)
		}
	}
	if len(out) == 0 {
		return nil
	}
	return out
}
