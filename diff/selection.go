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
	inner []subtree
	// index has the position of each branch in inner. It is nil while inner is short enough to search.
	index map[branch]int
	// itemFields lists, once each, the key fields of the steps in inner that lead to list items. "" stands for a step by
	// position.
	itemFields []string
}

// branch is a step of a selection. A position in one document may be another item in the other, so a step to an item
// without a key also says which document it refers to.
type branch struct {
	step
	side side
}

// subtree is what is selected beyond one branch.
type subtree struct {
	branch
	selected *selection
}

func (s *selection) position(b branch) (int, bool) {
	if s.index != nil {
		i, found := s.index[b]
		return i, found
	}
	i := slices.IndexFunc(s.inner, func(t subtree) bool { return t.branch == b })
	return i, i >= 0
}

func (s *selection) get(b branch) *selection {
	if i, found := s.position(b); found {
		return s.inner[i].selected
	}
	return nil
}

// slot returns a pointer to what is selected beyond a branch. It adds the branch if the selection lacks it.
func (s *selection) slot(b branch) **selection {
	if i, found := s.position(b); found {
		return &s.inner[i].selected
	}
	s.inner = append(s.inner, subtree{branch: b})
	if b.isItem && !slices.Contains(s.itemFields, b.field) {
		s.itemFields = append(s.itemFields, b.field)
	}
	if len(s.inner) > fewItems && s.index == nil {
		s.index = map[branch]int{}
	}
	for i := len(s.index); s.index != nil && i < len(s.inner); i++ {
		s.index[s.inner[i].branch] = i
	}
	return &s.inner[len(s.inner)-1].selected
}

func (s *selection) add(p path, found side) *selection {
	if s == nil {
		s = &selection{}
	}
	if len(p) == 0 {
		s.whole = true
		return s
	}
	b := branch{step: p[0]}
	if b.byPosition() {
		b.side = found
	}
	inner := s.slot(b)
	*inner = (*inner).add(p[1:], found)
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

// union returns the paths that are in either selection. It changes neither, and the result may share parts with them.
func (s *selection) union(other *selection) *selection {
	switch {
	case other == nil || other == s || s.isWhole():
		return s
	case s == nil || other.whole:
		return other
	}
	out := &selection{}
	for _, part := range []*selection{s, other} {
		for _, t := range part.inner {
			inner := out.slot(t.branch)
			*inner = (*inner).union(t.selected)
		}
	}
	return out
}

// absorb adds the paths of other to s, in place. s must share no part with another selection.
func (s *selection) absorb(other *selection) *selection {
	if other == nil {
		return s
	}
	if s == nil {
		s = &selection{}
	}
	s.whole = s.whole || other.whole
	for _, t := range other.inner {
		inner := s.slot(t.branch)
		*inner = (*inner).absorb(t.selected)
	}
	return s
}
