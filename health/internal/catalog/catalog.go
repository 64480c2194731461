// Package catalog has the health rules of well-known custom kinds. The index leads from an API group to its rules,
// which are in a file named after the product or its theme.
package catalog

import (
	"cmp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health/internal/check"
)

// Kinds returns the kinds that have a rule, sorted by group and kind. In both, "*" stands for any text.
func Kinds() []schema.GroupKind {
	var all []schema.GroupKind
	forEachKind(func(kind schema.GroupKind, _ entry) { all = append(all, kind) })
	slices.SortFunc(all, func(a, b schema.GroupKind) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
	})
	return all
}

// RuleFor returns the rule of a kind, or nil if the catalogue has none.
func RuleFor(kind schema.GroupKind) check.Rule { return find(kind).rule }

// GenerationReaderFor returns how to find a kind's observed generation, or nil if it is in the conventional places.
func GenerationReaderFor(kind schema.GroupKind) check.GenerationReader { return find(kind).generation }

// entry gives a rule to some kinds of an API group. It is written as kinds(...).by(...).
type entry struct {
	kinds      []string
	rule       check.Rule
	generation check.GenerationReader // nil for the conventional one
}

// kinds begins an entry. In a name, "*" stands for any text.
func kinds(names ...string) entry { return entry{kinds: names} }

// by sets the rules, which are asked in order until one gives a status.
func (e entry) by(rules ...check.Rule) entry {
	e.rule = check.First(rules...)
	return e
}

// observing sets how the kinds' observed generation is found.
func (e entry) observing(generation check.GenerationReader) entry {
	e.generation = generation
	return e
}

func forEachKind(visit func(schema.GroupKind, entry)) {
	for _, row := range index {
		for _, e := range row.entries() {
			for _, kind := range e.kinds {
				visit(schema.GroupKind{Group: row.group, Kind: kind}, e)
			}
		}
	}
}

// entriesByKind is built on first use, so the catalogue costs nothing at start-up.
var entriesByKind = sync.OnceValue(func() (table check.KindTable[entry]) {
	forEachKind(table.Add)
	return table
})

// find returns the most exact entry for a kind, or the zero entry.
func find(kind schema.GroupKind) entry {
	for e := range entriesByKind().Matches(kind) {
		return e
	}
	return entry{}
}
