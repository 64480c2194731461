package diff

import "slices"

// merging is the outcome of merging a manifest into a live object.
type merging struct {
	merged map[string]any
	// guessDefaults returns merged with the cleared fields that the server would probably fill in again.
	guessDefaults func() map[string]any
	// repeats describes the list items that the manifest has more than once.
	repeats []string
	// displaces is set if the merge removes a live value that this field manager never set.
	displaces bool
}

// mergeLocally runs the [merger]. last holds the fields that are removed if the manifest lacks them, unless they are
// also in theirs, the fields of other managers.
func (d documents) mergeLocally(last map[string]any, theirs fieldSet) merging {
	root, strict := d.normalizer.root(), merger{}
	root.theirs = theirs
	merged := strict.fields(root, last, d.desired, d.live)
	slices.Sort(strict.repeats)
	return merging{
		merged: merged, repeats: slices.Compact(strict.repeats), displaces: strict.displaced,
		guessDefaults: func() map[string]any { return (&merger{lenient: true}).fields(root, last, d.desired, d.live) },
	}
}

// merger predicts an apply from three documents: what was last applied, what is desired and what is live.
//
// It follows the patch strategies of the Kubernetes types as kubectl does, and the tests compare it with
// strategicpatch. docs/diff.md lists the deliberate differences. strategicpatch itself cannot be used: it pairs ports
// by number alone, mishandles repeated keys and fails on fields that it does not know. jsonmergepatch rounds large
// integers.
type merger struct {
	// lenient keeps the fields that only the live object has, if an apply would clear them but the server would probably
	// fill them in again.
	lenient bool

	// repeats describes the list items that the manifest has more than once.
	repeats []string
	// displaced is set once a desired value has pushed out a live one that this field manager never set.
	displaced bool
}

func (m *merger) value(n node, last, desired, live any) any {
	switch typed := desired.(type) {
	case map[string]any:
		if !n.has("replace") {
			return m.fields(n, asFields(last), typed, asFields(live))
		}
	case []any:
		if n.has("merge") {
			return m.keyedItems(n, asItems(last), typed, asItems(live))
		}
		if slices.EqualFunc(typed, asItems(live), same) && asItems(live) != nil {
			return live
		}
		if m.lenient && len(typed) == len(asItems(live)) {
			return m.itemsInPlace(n, asItems(last), typed, asItems(live))
		}
	}
	return desired
}

// fields merges one map. To save copies, it returns live itself if nothing changes, and desired itself if live is nil.
func (m *merger) fields(n node, last, desired, live map[string]any) map[string]any {
	out := draft{fields: live}
	if live == nil {
		out.fields = orNoFields(desired)
	} else if !sameFields(last, desired) {
		for name := range last {
			if _, stays := desired[name]; !stays {
				m.withdraw(n, &out, name, last[name])
			}
		}
	}
	for name, value := range desired {
		switch value.(type) {
		case nil:
			out.remove(name)
		case map[string]any, []any:
			out.set(name, m.value(n.field(name), last[name], value, live[name]))
		default:
			out.set(name, value)
		}
	}
	size := len(out.fields)
	dropOtherAlternatives(alternatives[n.typeName()], desired, &out)
	if n.switchesUnion(desired, live) {
		out.removeIf(func(name string) bool { return desired[name] == nil })
	}
	m.displaced = m.displaced || len(out.fields) < size
	return out.fields
}

// withdraw removes from out a field that was applied before and is no longer desired.
func (m *merger) withdraw(n node, out *draft, name string, last any) {
	live, inner := out.fields[name], n.field(name)
	switch {
	case asFields(live) != nil && (name == "metadata" || n.name == "metadata" && isLabelsOrAnnotations(name)):
		// Others write labels and annotations too, so only ours are removed. The emptied map stays, since it may hold
		// marks.
		out.set(name, m.fields(inner, asFields(last), nil, asFields(live)))
		if n.goType == nil && len(asFields(out.fields[name])) == 0 {
			out.remove(name)
		}
	case asItems(live) != nil && n.typeName() == "ObjectMeta":
		// Others add finalizers and owner references too, so only ours are removed.
		out.set(name, m.keyedItems(inner, asItems(last), nil, asItems(live)))
	case inner.theirs != nil:
		out.set(name, m.sharedRest(inner, last, live))
	case name == "serviceAccountName" && n.typeName() == "PodSpec":
		// The server would restore the name from the deprecated serviceAccount field.
		out.remove("serviceAccount")
		out.remove(name)
	default:
		out.remove(name)
	}
}

// sharedRest returns what stays of a value that another field manager owns too, in whole or in part.
func (m *merger) sharedRest(n node, last, live any) any {
	switch {
	case len(n.theirs) == 0:
		return live
	case asFields(live) != nil:
		return m.fields(n, asFields(last), nil, asFields(live))
	case asItems(live) != nil && n.has("merge"):
		return m.keyedItems(n, asItems(last), nil, asItems(live))
	default:
		return live
	}
}

func dropOtherAlternatives(alternatives []string, desired map[string]any, out *draft) {
	if !slices.ContainsFunc(alternatives, func(name string) bool { return desired[name] != nil }) {
		return
	}
	for _, name := range alternatives {
		if desired[name] == nil {
			out.remove(name)
		}
	}
}

// itemsInPlace merges two atomic lists of one length item by item, which keeps the defaults that the live items have.
func (m *merger) itemsInPlace(n node, last, desired, live []any) []any {
	out := make([]any, len(desired))
	for i := range desired {
		out[i] = m.value(node{goType: n.goType}, itemAt(last, i), desired[i], live[i])
	}
	return out
}
