package health

import (
	"cmp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Catalog returns the custom kinds that have a rule of their own, sorted by group and kind. Some are patterns, as
// [Registry.With] takes them.
func Catalog() []schema.GroupKind {
	var all []schema.GroupKind
	for _, e := range catalogEntries() {
		all = append(all, e.groupKinds()...)
	}
	slices.SortFunc(all, func(a, b schema.GroupKind) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
	})
	return all
}

// entry gives some kinds of one group their rule. Each project's file has a function that returns its entries, and
// is named in an index.
type entry struct {
	group      string
	kinds      []string
	rule       rule
	generation generationReader // nil for the conventional one
}

// kinds begins an entry. The group and the names may be patterns.
func kinds(group string, names ...string) entry { return entry{group: group, kinds: names} }

// by sets the rules, which are asked in order.
func (e entry) by(rules ...rule) entry {
	e.rule = first(rules...)
	return e
}

// observing replaces the way in which the blocks and [ObservedGeneration] find the kinds' observed generation.
func (e entry) observing(generation generationReader) entry {
	e.generation = generation
	return e
}

func (e entry) groupKinds() []schema.GroupKind {
	all := make([]schema.GroupKind, len(e.kinds))
	for i, kind := range e.kinds {
		all[i] = schema.GroupKind{Group: e.group, Kind: kind}
	}
	return all
}

func catalogEntries() []entry { return slices.Concat(catalogAToJ(), catalogKToZ()) }

// catalogTable is built when the first custom object is read, and never changes.
var catalogTable = sync.OnceValue(func() (table kindTable[entry]) {
	for _, e := range catalogEntries() {
		for _, kind := range e.groupKinds() {
			table.add(kind, e)
		}
	}
	return table
})

// catalogued returns the zero entry for a kind that is not in the catalogue.
func catalogued(kind schema.GroupKind) entry {
	if !isBuiltIn(kind.Group) {
		for e := range catalogTable().matches(kind) {
			return e
		}
	}
	return entry{}
}
