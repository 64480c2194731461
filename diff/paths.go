package diff

import (
	"slices"
	"strings"
)

// step is one element of a path: a field of a map, or an item of a list. An item is found by its key if the list has
// one, so that a path means the same item in the live and in the desired object.
type step struct {
	// field is the name of a map's field. With isItem, it is the item's field whose value is key, or "" if index finds the
	// item.
	field  string
	isItem bool
	key    string
	index  int
}

type path []step

func fieldPath(names ...string) path {
	p := make(path, len(names))
	for i, name := range names {
		p[i] = step{field: name}
	}
	return p
}

func (p path) then(s step) path { return append(slices.Clip(p), s) }

func (s step) byPosition() bool { return s.isItem && s.field == "" }

// position returns the index of the item that the step leads to, or -1.
func (s step) position(items []any) int {
	switch {
	case !s.byPosition():
		return slices.IndexFunc(items, func(item any) bool { return keyText(asFields(item)[s.field]) == s.key })
	case s.index < len(items):
		return s.index
	default:
		return -1
	}
}

func (s step) in(value any) any {
	if !s.isItem {
		return asFields(value)[s.field]
	}
	if i := s.position(asItems(value)); i >= 0 {
		return asItems(value)[i]
	}
	return nil
}

// in returns the value at the path, or nil. It searches each list on the way, so for more than a few paths use a [finder].
func (p path) in(value any) any {
	for _, s := range p {
		value = s.in(value)
	}
	return value
}

// keyFields are the fields that key the lists of Kubernetes, the most common first.
var keyFields = []string{"name", "mountPath", "containerPort", "port", "ip", "topologyKey"}

// namesItem reports whether a path ends at a list item, or at a field that may be part of an item's key.
func (p path) namesItem() bool {
	last := p[len(p)-1]
	return last.isItem || len(p) > 1 && p[len(p)-2].isItem && (last.field == "protocol" || slices.Contains(keyFields, last.field))
}

// keyField returns a field that tells apart the items of each of the lists, or "".
func keyField(lists ...[]any) string {
	for _, field := range keyFields {
		if !slices.ContainsFunc(lists, func(items []any) bool { return !tellsApart(field, items) }) {
			return field
		}
	}
	return ""
}

// tellsApart reports whether every item has a value in the field, and no two have the same.
func tellsApart(field string, items []any) bool {
	if len(items) > fewItems {
		return indexBy(field, items) != nil
	}
	keys := make([]string, 0, fewItems)
	for _, item := range items {
		key := keyText(asFields(item)[field])
		if key == "" || slices.Contains(keys, key) {
			return false
		}
		keys = append(keys, key)
	}
	return true
}

// indexBy maps each item's value in the field to the item's position. It returns nil if a value is missing or repeated.
func indexBy(field string, items []any) map[string]int {
	if len(items) > 0 && asFields(items[0])[field] == nil {
		return nil
	}
	index := make(map[string]int, len(items))
	for i, item := range items {
		key := keyText(asFields(item)[field])
		if _, taken := index[key]; taken || key == "" {
			return nil
		}
		index[key] = i
	}
	return index
}

func itemStep(field string, items []any, i int) step {
	if field == "" {
		return step{isItem: true, index: i}
	}
	return step{isItem: true, field: field, key: keyText(asFields(items[i])[field])}
}

var pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")

func pointerTokens(pointer string) []string {
	tokens := strings.Split(pointer, "/")[1:]
	for i := range tokens {
		tokens[i] = pointerUnescaper.Replace(tokens[i])
	}
	return tokens
}

// differing returns the deepest paths at which two values differ.
func differing(at path, a, b any) (paths []path) {
	if equal(a, b) {
		return nil
	}
	aItems, bItems := asItems(a), asItems(b)
	switch {
	case asFields(a) != nil && asFields(b) != nil:
		for _, name := range fieldNames(asFields(a), asFields(b)) {
			if inA, inB := asFields(a)[name], asFields(b)[name]; !same(inA, inB) {
				paths = append(paths, differing(at.then(step{field: name}), inA, inB)...)
			}
		}
	case aItems != nil && bItems != nil:
		paths = differingItems(at, aItems, bItems)
	}
	if len(paths) == 0 {
		return []path{at}
	}
	return paths
}

// differingItems returns the deepest paths at which two lists differ. It returns nothing if their items cannot be paired,
// or differ only in order.
func differingItems(at path, a, b []any) (paths []path) {
	field, partners := pairByKey(a, b)
	if field == "" {
		for i := 0; i < len(a) && len(a) == len(b); i++ {
			paths = append(paths, differing(at.then(step{isItem: true, index: i}), a[i], b[i])...)
		}
		return paths
	}
	for i, j := range partners {
		if j == unpaired {
			paths = append(paths, at.then(itemStep(field, a, i)))
		} else if !same(a[i], b[j]) {
			paths = append(paths, differing(at.then(itemStep(field, a, i)), a[i], b[j])...)
		}
	}
	for j, paired := range pairedAmong(len(b), partners) {
		if !paired {
			paths = append(paths, at.then(itemStep(field, b, j)))
		}
	}
	return paths
}
