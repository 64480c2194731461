package diff

import (
	"slices"
	"strings"
)

// A server-side apply that removes the last member of a map or list leaves null in its place, also where the manifest
// has {} or []. A custom kind's schema refuses that, and elsewhere it can have another meaning. So such a change is
// made by a patch.

// emptier finds the maps and lists that a merge empties.
type emptier struct {
	// keep leaves the emptied maps and lists in place, empty. Otherwise they become null, as on the server.
	keep bool
	// members collects the fields that the manager owned in the emptied maps and lists.
	members fieldSet
}

// withEmptied returns merged with its emptied maps and lists kept or made null, and the fields that were in them. ours
// is what the manager owned before.
func (d documents) withEmptied(ours fieldSet, merged map[string]any, keep bool) (map[string]any, fieldSet) {
	e := emptier{keep: keep, members: fieldSet{}}
	return asFields(e.walk(nil, ours, d.live, d.desired, merged)), e.members
}

func (e emptier) walk(at []string, ours fieldSet, live, desired, merged any) any {
	if isLeaf(ours) || same(live, merged) {
		return merged
	}
	if items, isList := merged.([]any); isList {
		find, inLive, inDesired := itemFinder(ours), byMember(ours, live), byMember(ours, desired)
		return mapItems(items, func(item any) any {
			member := find(item)
			return e.walk(append(slices.Clip(at), member), asFields(ours[member]), inLive[member], inDesired[member], item)
		})
	}
	out := draft{fields: asFields(merged)}
	if out.fields == nil {
		return merged
	}
	for member, inner := range ours {
		name, isField := strings.CutPrefix(member, "f:")
		if !isField || isLeaf(asFields(inner)) {
			continue
		}
		below, before, wanted := append(slices.Clip(at), member), asFields(live)[name], asFields(desired)[name]
		switch after, present := out.fields[name]; {
		case size(before) > 0 && size(after) == 0 && !isScalar(after) && (wanted != nil || present && !isNullIn(desired, name)):
			put(e.members, below, asFields(inner))
			out.set(name, e.inPlaceOf(before))
		case present:
			out.set(name, e.walk(below, asFields(inner), before, wanted, after))
		}
	}
	return out.fields
}

func (e emptier) inPlaceOf(before any) any {
	switch {
	case !e.keep:
		return nil
	case asItems(before) != nil:
		return []any{}
	default:
		return map[string]any{}
	}
}

func size(value any) int { return len(asFields(value)) + len(asItems(value)) }

func isNullIn(fields any, name string) bool {
	value, present := asFields(fields)[name]
	return present && value == nil
}

// afterEmptying returns the migration that also gives up the members of the maps and lists that a write empties. It
// returns nil if there are none, or if null in their place means the same, so that the write can be an apply.
func (d documents) afterEmptying(m migration, merged map[string]any) *migration {
	nulled, members := d.withEmptied(m.ours.fields(), merged, false)
	if len(members) == 0 {
		return nil
	}
	meant, err := d.normalizer.canonical(merged)
	if err != nil {
		return nil
	}
	if stored, err := d.normalizer.canonical(nulled); err != nil || equalFields(meant, stored) {
		return nil
	}
	m.ours, m.due = m.ours.with("fieldsV1", less(m.ours.fields(), members)), true
	return &m
}
