package diff

import "slices"

// withKnownDefaults puts back the removed fields that the server would fill in again with the value they have now. The
// server does not publish its defaults, so this knows only the few that manifests often write out.
func (c comparison) withKnownDefaults(predicted map[string]any) map[string]any {
	if !c.normalizer.isTyped() {
		return predicted
	}
	defaults := slices.DeleteFunc(differing(nil, c.before, predicted), func(p path) bool {
		return c.find.at(predicted, p...) != nil || !c.isDefault(p, asFields(c.find.at(predicted, p[:len(p)-1]...)))
	})
	return selectionOf(defaults).restore(c.before, predicted)
}

// isDefault reports whether the live value at p is the server's default. holder is the map that the field is in.
func (c comparison) isDefault(p path, holder map[string]any) bool {
	value, last := c.find.at(c.before, p...), p[len(p)-1]
	switch kind := c.normalizer.gvk.Kind; last.field {
	case "protocol":
		return value == "TCP" && (holder["port"] != nil || holder["containerPort"] != nil)
	case "targetPort":
		return kind == "Service" && equal(value, holder["port"])
	default:
		return kind == "Secret" && len(p) == 1 && last.field == "type" && value == "Opaque"
	}
}

// defaultsGuesser guesses which fields the server fills in again after a structured merge has cleared them.
type defaultsGuesser struct {
	find    *finder
	desired map[string]any
	last    lastApply
}

// withLikelyDefaults returns merged with the defaults that the server would probably add. Where a list or map is
// replaced whole, the fields that only the live one has are taken for defaults, unless the manifest has just dropped
// them. ours and theirs are what this field manager and all others own at the path.
func (g defaultsGuesser) withLikelyDefaults(at path, ours, theirs fieldSet, live, merged any) any {
	if live == nil || equal(live, merged) {
		return merged
	}
	isWhole := func(set fieldSet) bool { return set != nil && len(set) == 0 }
	if isWhole(ours) && (g.last.digests.exist() || asItems(live) != nil) || isWhole(theirs) && asItems(live) != nil {
		return g.filledIn(at, live, merged)
	}
	switch merged := merged.(type) {
	case map[string]any:
		out := writable(merged)
		for name, inner := range merged {
			member := "f:" + name
			out[name] = g.withLikelyDefaults(at.then(step{field: name}), asFields(ours[member]), asFields(theirs[member]), asFields(live)[name], inner)
		}
		return out
	case []any:
		out, field := make([]any, len(merged)), keyField(merged, asItems(live))
		ourItems, theirItems := newItemMembers(ours), newItemMembers(theirs)
		for i, item := range merged {
			s := itemStep(field, merged, i)
			ourItem, _ := ourItems.find(item)
			theirItem, _ := theirItems.find(item)
			out[i] = g.withLikelyDefaults(at.then(s), ourItem, theirItem, g.find.at(live, s), item)
		}
		return out
	default:
		return merged
	}
}

func (g defaultsGuesser) filledIn(at path, live, merged any) any {
	switch merged := merged.(type) {
	case map[string]any:
		out := writable(merged)
		for name, inner := range asFields(live) {
			below := at.then(step{field: name})
			if merged[name] != nil {
				out[name] = g.filledIn(below, inner, merged[name])
			} else if g.last.causeAt(g.find, below, g.desired) != CauseManifest {
				out[name] = inner
			}
		}
		return out
	case []any:
		out, field := make([]any, len(merged)), keyField(merged, asItems(live))
		for i, item := range merged {
			s := itemStep(field, merged, i)
			var counterpart any
			if field != "" {
				counterpart = g.find.at(live, s)
			}
			if counterpart == nil && field != "name" && len(merged) == len(asItems(live)) {
				counterpart = asItems(live)[i] // the item has no key, or its key, such as a port, was edited
			}
			out[i] = g.filledIn(at.then(s), counterpart, item)
		}
		return out
	default:
		return merged
	}
}
