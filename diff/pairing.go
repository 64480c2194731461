package diff

import (
	"cmp"
	"slices"
)

const unpaired = -1

// pairByKey returns the [keyField] of two lists and, for each item of a, the position of the item of b that has the same
// key, or unpaired. It returns nothing if there is no such field.
func pairByKey(a, b []any) (field string, partners []int) {
	for _, field := range keyFields {
		if len(a) > 0 && asFields(a[0])[field] == nil {
			continue
		}
		if positions := indexBy(field, b); positions != nil {
			if partners, told := partnersIn(positions, field, a); told {
				return field, partners
			}
		}
	}
	return "", nil
}

// partnersIn returns the position that positions has for each item's key, and reports whether the field tells the items
// apart. It overwrites the entries of positions.
func partnersIn(positions map[string]int, field string, items []any) (partners []int, told bool) {
	partners = make([]int, len(items))
	for i, item := range items {
		key := keyText(asFields(item)[field])
		j, known := positions[key]
		if key == "" || j == unpaired {
			return nil, false
		}
		partners[i], positions[key] = unpaired, unpaired
		if known {
			partners[i] = j
		}
	}
	return partners, true
}

// pairedAmong reports, for each position in a list of the given length, whether partners contains it.
func pairedAmong(length int, partners []int) []bool {
	paired := make([]bool, length)
	for _, j := range partners {
		if j != unpaired {
			paired[j] = true
		}
	}
	return paired
}

// uniqueKeys returns the position of the item with each value in the field, or unpaired if several have it.
func uniqueKeys(field string, items []any) map[string]int {
	positions := make(map[string]int, len(items))
	for i, item := range items {
		key := keyText(asFields(item)[field])
		if _, taken := positions[key]; taken || key == "" {
			i = unpaired
		}
		positions[key] = i
	}
	return positions
}

// pairByLikeness pairs items that have no key: first those that are most alike, and among those the nearest. Pairing by
// position alone would give an ignored value to the next item whenever the manifest gains or loses one.
func pairByLikeness(live, target []selectedItem) []int {
	live, target = withoutSelectedFields(live, target)
	partners, taken := slices.Repeat([]int{unpaired}, len(target)), make([]bool, len(live))
	for i := range min(len(live), len(target)) {
		if likeness(live[i], target[i]) == identical {
			partners[i], taken[i] = i, true
		}
	}
	type candidate struct{ i, j, likeness, distance int }
	var candidates []candidate
	for i, rivals := range rivalsOf(live, target, partners, taken) {
		for _, j := range rivals {
			if alike := likeness(live[j], target[i]); alike > 0 || alike == 0 && i == j {
				candidates = append(candidates, candidate{i, j, alike, max(i-j, j-i)})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(b.likeness-a.likeness, a.distance-b.distance) })
	for _, c := range candidates {
		if partners[c.i] == unpaired && !taken[c.j] {
			partners[c.i], taken[c.j] = c.j, true
		}
	}
	return partners
}

// mostRivals is the most live items that a target item is compared with for each of its values.
const mostRivals = 32

// rivalsOf returns, for each unpaired target item, the positions of the unpaired live items that are worth comparing with
// it, in order: those that share a value or the position with it. If many items have one value, it takes only some: the nth
// target item with that value is compared with the live ones around the nth.
func rivalsOf(live, target []selectedItem, partners []int, taken []bool) [][]int {
	holders := map[trait][]int{}
	for j, item := range live {
		if !taken[j] {
			for _, t := range traitsOf(item.value, len(live)) {
				holders[t] = append(holders[t], j)
			}
		}
	}
	rivals, seen := make([][]int, len(target)), map[trait]int{}
	for i, item := range target {
		if partners[i] != unpaired {
			continue
		}
		if i < len(live) && !taken[i] {
			rivals[i] = []int{i}
		}
		for _, t := range traitsOf(item.value, len(live)) {
			all := holders[t]
			first := max(min(seen[t]-mostRivals/2, len(all)-mostRivals), 0)
			rivals[i] = append(rivals[i], all[first:min(first+mostRivals, len(all))]...)
			seen[t]++
		}
		slices.Sort(rivals[i])
		rivals[i] = slices.Compact(rivals[i])
	}
	return rivals
}

// trait is the value of one of an item's fields, as JSON. If field is empty, it is the value of the whole item.
type trait struct{ field, value string }

// traitsOf returns the values by which similar items are looked up. All items get the same trait if the live list is short
// enough to compare every pair.
func traitsOf(item any, liveItems int) []trait {
	if liveItems <= mostRivals {
		return []trait{{}}
	}
	traits := []trait{{value: string(toJSON(item))}}
	for name, value := range asFields(item) {
		traits = append(traits, trait{name, string(toJSON(value))})
	}
	return traits
}

// withoutSelectedFields removes from every item the fields that are selected in any item. Ignored fields may differ
// freely, so they do not help to recognise an item.
func withoutSelectedFields(live, target []selectedItem) (_, _ []selectedItem) {
	var selected *selection
	all := slices.Concat(live, target)
	for _, item := range all {
		if !item.selected.isWhole() {
			selected = selected.absorb(item.selected)
		}
	}
	for i := range all {
		all[i].value = selected.removeFrom(all[i].value)
	}
	return all[:len(live)], all[len(live):]
}

const (
	distinct  = -1
	identical = 1 << 20
)

// likeness counts the fields in which two items agree. An item that is selected whole would hide any item paired with
// it, so it counts as alike only if the live item has all of the target's values.
func likeness(live, target selectedItem) int {
	liveFields, targetFields := asFields(live.value), asFields(target.value)
	agreeing := 0
	for name, value := range targetFields {
		if equal(value, liveFields[name]) {
			agreeing++
		}
	}
	switch {
	case live.selected.isWhole() || target.selected.isWhole():
		if agreeing == 0 || agreeing < len(targetFields) {
			return distinct
		}
		return agreeing
	case equal(live.value, target.value):
		return identical
	case liveFields["name"] != nil && targetFields["name"] != nil && !equal(liveFields["name"], targetFields["name"]):
		return distinct
	default:
		return agreeing
	}
}
