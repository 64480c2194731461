package diff

import "fmt"

// itemID identifies an item of a list that is merged by key.
type itemID struct {
	key, secondKey string
	// repeat tells apart items with the same keys, which the server allows in lists such as env.
	repeat int
}

// keyedList is a list with the identity of each item.
type keyedList struct {
	items    []any
	ids      []itemID
	position map[itemID]int
}

func newKeyedList(n node, items []any) keyedList {
	list := keyedList{items: items, ids: make([]itemID, len(items)), position: make(map[itemID]int, len(items))}
	rules := n.itemRules()
	seen := make(map[itemID]int, len(items))
	for i, item := range items {
		first := itemID{key: keyText(item)}
		if n.mergeKey != "" {
			first = itemID{key: keyText(asFields(item)[n.mergeKey]), secondKey: rules.secondKeyDefault}
			if second := keyText(asFields(item)[rules.secondKey]); second != "" {
				first.secondKey = second
			}
		}
		id := first
		id.repeat = seen[first]
		seen[first]++
		list.ids[i], list.position[id] = id, i
	}
	return list
}

func keyText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	default:
		return fmt.Sprint(value)
	}
}

func (l keyedList) has(id itemID) bool {
	_, ok := l.position[id]
	return ok
}

func (l keyedList) get(id itemID) any {
	if i, ok := l.position[id]; ok {
		return l.items[i]
	}
	return nil
}

// keyedItems merges a list by key. Desired items take the desired order, and the items of other writers keep their
// places among them.
func (m *merger) keyedItems(n node, lastItems, desiredItems, liveItems []any) []any {
	last, desired, live := newKeyedList(n, lastItems), newKeyedList(n, desiredItems), newKeyedList(n, liveItems)
	theirs := newItemMembers(n.theirs)
	foreign := m.foreignItems(n.itemRules(), theirs, last, desired, live)
	out := make([]any, 0, len(desiredItems)+len(foreign))
	for i, id := range desired.ids {
		if id.repeat == 1 {
			m.repeats = append(m.repeats, fmt.Sprintf("%s has more than one entry for %q", n.name, id.key))
		}
		at, exists := live.position[id]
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
	return out
}

// foreignItems returns the positions of the live items that belong to other writers and can stay. One that would
// shadow a desired item, make the list invalid or is a hand-edited form of a desired item gives way.
func (m *merger) foreignItems(rules itemRules, theirs itemMembers, last, desired, live keyedList) []int {
	claimed := claimedAliases(rules, last, desired, live)
	var positions []int
	for i, id := range live.ids {
		if desired.has(itemID{key: id.key, secondKey: id.secondKey}) || last.has(id) && !theirs.hold(live.items[i]) {
			continue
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
