package diff

import (
	"reflect"
	"strconv"
	"unsafe"
)

// finder follows paths through documents. It indexes each long list on first use, so that a path costs the same however
// long its lists are. It recognises a list by its address, as documents never change. The zero finder is ready to use, by
// one goroutine.
type finder struct {
	lists   map[listAddress]*listIndex
	members map[unsafe.Pointer]itemMembers
	// differs has the answers of [digests.differAt] about the one manifest that the finder is used with.
	differs map[hasher]bool
}

type listAddress struct {
	first  *any
	length int
}

// listIndex is what a finder knows of one list.
type listIndex struct {
	keyField string
	// positions has, for each field that has been asked about, the first item with each key.
	positions map[string]map[string]int
}

// remembered returns the value of key in *memory, and computes it if there is none.
func remembered[K comparable, V any](memory *map[K]V, key K, compute func() V) V {
	value, known := (*memory)[key]
	if !known {
		value = compute()
		if *memory == nil {
			*memory = map[K]V{}
		}
		(*memory)[key] = value
	}
	return value
}

func (f *finder) indexOf(items []any) *listIndex {
	return remembered(&f.lists, listAddress{&items[0], len(items)}, func() *listIndex { return &listIndex{keyField: keyField(items)} })
}

// stepTo returns the step to a list item, by its key if the list has one.
func (f *finder) stepTo(items []any, i int) step {
	if len(items) <= fewItems {
		return itemStep(keyField(items), items, i)
	}
	return itemStep(f.indexOf(items).keyField, items, i)
}

// position returns the index of the item that a step leads to, or -1.
func (f *finder) position(s step, items []any) int {
	if s.byPosition() || len(items) <= fewItems {
		return s.position(items)
	}
	positions := remembered(&f.indexOf(items).positions, s.field, func() map[string]int {
		first := make(map[string]int, len(items))
		for i := len(items) - 1; i >= 0; i-- {
			first[keyText(asFields(items[i])[s.field])] = i
		}
		return first
	})
	if i, found := positions[s.key]; found {
		return i
	}
	return -1
}

// at returns the value at a path, or nil.
func (f *finder) at(value any, p ...step) any {
	for _, s := range p {
		if !s.isItem {
			value = asFields(value)[s.field]
		} else if i := f.position(s, asItems(value)); i >= 0 {
			value = asItems(value)[i]
		} else {
			return nil
		}
	}
	return value
}

// resolve turns the tokens of a JSON pointer into a path in doc. The path may go through a field that doc lacks, but
// not through a list item that it lacks.
func (f *finder) resolve(doc any, tokens []string) (path, bool) {
	p := make(path, 0, len(tokens))
	for _, token := range tokens {
		items, isList := doc.([]any)
		if !isList {
			p, doc = append(p, step{field: token}), asFields(doc)[token]
			continue
		}
		i, err := strconv.Atoi(token)
		if err != nil || i < 0 || i >= len(items) {
			return nil, false
		}
		p, doc = append(p, f.stepTo(items, i)), items[i]
	}
	return p, true
}

// member returns the entry for a list item in a managedFields set.
func (f *finder) member(set fieldSet, item any) (fieldSet, bool) {
	if len(set) <= fewItems {
		return newItemMembers(set).find(item)
	}
	return remembered(&f.members, reflect.ValueOf(set).UnsafePointer(), func() itemMembers { return newItemMembers(set) }).find(item)
}
