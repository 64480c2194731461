package health

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// kindTable finds values by group and kind. Its zero value is empty.
type kindTable[T any] struct {
	exact    map[schema.GroupKind][]T // the latest first
	patterns []kindPattern[T]         // the most exact first
}

type kindPattern[T any] struct {
	schema.GroupKind
	value T
}

// clone shares the slices, which add never writes to.
func (t kindTable[T]) clone() kindTable[T] {
	t.exact = maps.Clone(t.exact)
	return t
}

func (t *kindTable[T]) add(kind schema.GroupKind, value T) {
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

// matches yields the most exact match first.
func (t kindTable[T]) matches(kind schema.GroupKind) iter.Seq[T] {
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

// exactness ranks a name above any pattern, and patterns by how much they spell out.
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
