package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// itemID identifies an item of a list that is merged by key.
type itemID struct {
	key, secondKey string
	// repeat tells apart items with the same keys, which the server allows in lists such as env.
	repeat int
}

// keyedList is a list with the identity of each item.
type keyedList struct {
	items []any
	ids   []itemID
	// index is nil for a list that is short enough to search.
	index map[itemID]int
}

func newKeyedList(n node, rules itemRules, items []any) keyedList {
	list := keyedList{items: items, ids: make([]itemID, 0, len(items))}
	var repeats map[itemID]int
	if len(items) > fewItems {
		list.index = make(map[itemID]int, len(items))
	}
	for i, item := range items {
		id := identify(n.mergeKey, rules, item)
		if list.has(id) {
			if repeats == nil {
				repeats = map[itemID]int{}
			}
			repeats[id]++
			id.repeat = repeats[id]
		}
		list.ids = append(list.ids, id)
		if list.index != nil {
			list.index[id] = i
		}
	}
	return list
}

func identify(mergeKey string, rules itemRules, item any) itemID {
	if mergeKey == "" {
		return itemID{key: keyText(item)}
	}
	id := itemID{key: keyText(asFields(item)[mergeKey])}
	if rules.secondKey != "" {
		id.secondKey = cmp.Or(keyText(asFields(item)[rules.secondKey]), rules.secondKeyDefault)
	}
	return id
}

func keyText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case int64:
		return strconv.FormatInt(value, 10)
	default:
		return fmt.Sprint(value)
	}
}

func (l keyedList) position(id itemID) (int, bool) {
	if l.index != nil {
		i, ok := l.index[id]
		return i, ok
	}
	i := slices.Index(l.ids, id)
	return i, i >= 0
}

func (l keyedList) has(id itemID) bool {
	_, ok := l.position(id)
	return ok
}

func (l keyedList) get(id itemID) any {
	if i, ok := l.position(id); ok {
		return l.items[i]
	}
	return nil
}

// keyedItems merges a list by key. Desired items take the desired order, and the items of other writers keep their
// places among them.
func (m *merger) keyedItems(n node, lastItems, desiredItems, liveItems []any) []any {
	rules := n.itemRules()
	desired, live := newKeyedList(n, rules, desiredItems), newKeyedList(n, rules, liveItems)
	last := desired
	if !sameItems(lastItems, desiredItems) {
		last = newKeyedList(n, rules, lastItems)
	}
	theirs := newItemMembers(n.theirs)
	foreign := m.foreignItems(rules, theirs, last, desired, live)
	out := make([]any, 0, len(desiredItems)+len(foreign))
	for i, id := range desired.ids {
		if id.repeat == 1 {
			m.repeats = append(m.repeats, fmt.Sprintf("%s has more than one entry for %q", n.name, id.key))
		}
		at, exists := live.position(id)
		for exists && len(foreign) > 0 && foreign[0] < at {
			out, foreign = append(out, liveItems[foreign[0]]), foreign[1:]
		}
		item := desiredItems[i]
		if fields := asFields(item); fields != nil {
			n.theirs, _ = theirs.find(live.get(id))
			item = m.fields(n, asFields(last.get(id)), fields, asFields(live.get(id)))
		}
		out = append(out, item)
	}
	for _, at := range foreign {
		out = append(out, liveItems[at])
	}
	return sharing(out, liveItems, desiredItems)
}

// sharing returns the first of the lists that has the same items as items, so that no copy is kept. If none has, it returns
// items.
func sharing(items []any, lists ...[]any) []any {
	for _, list := range lists {
		if list != nil && slices.EqualFunc(items, list, same) {
			return list
		}
	}
	return items
}

// foreignItems returns the positions of the live items that others have added and that can stay. An item cannot stay if
// it would shadow a desired item, would make the list invalid, or is a desired item whose key was edited by hand.
func (m *merger) foreignItems(rules itemRules, theirs itemMembers, last, desired, live keyedList) []int {
	var claimed map[string]bool
	var positions []int
	for i, id := range live.ids {
		if desired.has(itemID{key: id.key, secondKey: id.secondKey}) || last.has(id) && !theirs.hold(live.items[i]) {
			continue
		}
		if claimed == nil {
			claimed = claimedAliases(rules, last, desired, live)
		}
		alias := keyText(asFields(live.items[i])[rules.alias])
		unnamedBesideOthers := rules.aliasRequired && len(desired.items) > 0 && (alias == "" || claimed[""])
		if claimed[alias] || unnamedBesideOthers {
			m.displaced = true
			continue
		}
		positions = append(positions, i)
	}
	return positions
}

func claimedAliases(rules itemRules, last, desired, live keyedList) map[string]bool {
	if rules.alias == "" {
		return nil
	}
	claimed := map[string]bool{}
	for i, id := range desired.ids {
		alias := keyText(asFields(desired.items[i])[rules.alias])
		edited := last.has(id) && !live.has(id)
		if edited || rules.aliasRequired || rules.aliasUnique && alias != "" {
			claimed[alias] = true
		}
	}
	return claimed
}
