package check

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// KindTable finds values by group and kind, in which "*" stands for any text. Its zero value is empty.
type KindTable[T any] struct {
	exact    map[schema.GroupKind][]T // the latest first
	patterns []kindPattern[T]         // the most exact first
}

type kindPattern[T any] struct {
	schema.GroupKind
	value T
}

// Clone returns a table that can be added to without changing t. The two share slices, which Add never writes to.
func (t KindTable[T]) Clone() KindTable[T] {
	t.exact = maps.Clone(t.exact)
	return t
}

// Add gives a kind one more value. An empty kind stands for every kind of the group.
func (t *KindTable[T]) Add(kind schema.GroupKind, value T) {
	kind.Kind = cmp.Or(kind.Kind, "*")
	if strings.Contains(kind.Group+kind.Kind, "*") {
		t.patterns = slices.Concat([]kindPattern[T]{{kind, value}}, t.patterns)
		slices.SortStableFunc(t.patterns, func(a, b kindPattern[T]) int {
			return cmp.Or(cmp.Compare(exactness(b.Group), exactness(a.Group)), cmp.Compare(exactness(b.Kind), exactness(a.Kind)))
		})
		return
	}
	if t.exact == nil {
		t.exact = map[schema.GroupKind][]T{}
	}
	t.exact[kind] = slices.Concat([]T{value}, t.exact[kind])
}

// Matches yields the values that match a kind: the most exact first, and of equals the one added last.
func (t KindTable[T]) Matches(kind schema.GroupKind) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, value := range t.exact[kind] {
			if !yield(value) {
				return
			}
		}
		for _, p := range t.patterns {
			if fits(p.Group, kind.Group) && fits(p.Kind, kind.Kind) && !yield(p.value) {
				return
			}
		}
	}
}

// exactness ranks a name without "*" above any pattern, and patterns by their number of other characters.
func exactness(pattern string) int {
	if stars := strings.Count(pattern, "*"); stars > 0 {
		return len(pattern) - stars
	}
	return math.MaxInt
}

// fits reports whether text matches the pattern, in which only "*" is special.
func fits(pattern, text string) bool {
	literal, rest, wild := strings.Cut(pattern, "*")
	text, found := strings.CutPrefix(text, literal)
	if !wild || !found {
		return found && text == ""
	}
	for {
		if literal, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(text, literal)
		}
		if _, text, found = strings.Cut(text, literal); !found {
			return false
		}
	}
}
