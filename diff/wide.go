package diff

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/schema"
)

// structured-merge-diff keeps its sets in sorted slices, so its cost grows with the square of the keys in a map or the
// items in a list. This file gives the same outcome with hash tables, and a property test holds it to that.

// mostForLibrary is the most keys or items that any one map or list may have for structured-merge-diff to merge the object.
const mostForLibrary = 128

func isWide(value any) bool {
	fields, items := asFields(value), asItems(value)
	if len(fields)+len(items) > mostForLibrary {
		return true
	}
	for _, inner := range fields {
		if isWide(inner) {
			return true
		}
	}
	return slices.ContainsFunc(items, isWide)
}

// applyWide returns the live object after a server-side apply of config, or nil if one of them does not fit the schema.
// It also gives up when the context ends.
func (d documents) applyWide(converter managedfields.TypeConverter, config map[string]any) map[string]any {
	empty, err := converter.ObjectToTyped(&unstructured.Unstructured{Object: map[string]any{"apiVersion": d.live["apiVersion"], "kind": d.live["kind"]}})
	if err != nil {
		return nil
	}
	root := shape{schema: empty.Schema()}.resolve(empty.TypeRef())
	if !root.fits(d.live, true) || !root.fits(config, false) || d.ctx.Err() != nil {
		return nil
	}
	merged, owned := root.merge(d.live, config), root.pathsOf(config)
	var last *pathSet
	for _, w := range d.writers() {
		if paths := root.ownedPaths(w.fields); w.Manager == d.Manager && w.Operation == "Apply" && w.Subresource == "" {
			last = paths
		} else {
			owned.absorb(paths)
		}
	}
	if d.ctx.Err() != nil {
		return nil
	}
	return orNoFields(asFields(root.prune(merged, last, owned)))
}

// prune removes the fields that the manager last applied, with all that is inside them, unless someone owns them now.
func (t shape) prune(merged any, last, owned *pathSet) any {
	if last == nil || last.isWithin(owned) {
		return merged
	}
	all := t.pathsOf(merged)
	unclaimed := all.filter(t.pathsOf(t.without(merged, last)), owned, func(stays, isOwned bool) bool { return !stays && !isOwned })
	withdrawn := all.filter(t.pathsOf(t.without(merged, unclaimed)), last, func(stays, wasOurs bool) bool { return !stays && wasOurs })
	return t.without(merged, withdrawn)
}

// fits reports whether a value has the type. With repeats, items may share a key.
func (t shape) fits(value any, repeats bool) bool {
	switch t = t.of(value); {
	case t.Atom == schema.Atom{}:
		return false
	case value == nil:
		return true
	case t.Scalar != nil:
		return fitsScalar(*t.Scalar, value)
	case t.List != nil:
		return asItems(value) != nil && t.itemsFit(asItems(value), repeats)
	}
	for name, inner := range asFields(value) {
		if field, _ := t.field(name); !field.fits(inner, repeats) {
			return false
		}
	}
	return asFields(value) != nil
}

func (t shape) itemsFit(items []any, repeats bool) bool {
	seen := map[string]bool{}
	for _, item := range items {
		if !t.isWhole() {
			member := t.memberOf(item)
			if member == "" || seen[member] && !repeats {
				return false
			}
			seen[member] = true
		}
		if !t.item().fits(item, repeats) {
			return false
		}
	}
	return true
}

func fitsScalar(kind schema.Scalar, value any) bool {
	switch value.(type) {
	case string:
		return kind == schema.Untyped || kind == schema.String
	case bool:
		return kind == schema.Untyped || kind == schema.Boolean
	case int64, float64:
		return kind == schema.Untyped || kind == schema.Numeric
	default:
		return false
	}
}

// merge lays config over live. Both must fit the type.
func (t shape) merge(live, config any) any {
	t = t.of(config)
	liveFields, liveItems := asFields(live), asItems(live)
	switch {
	case t.isWhole():
		return config
	case t.List != nil && len(liveItems) > 0:
		return t.mergeItems(liveItems, asItems(config))
	case t.Map != nil && len(liveFields) > 0:
		out := writable(liveFields)
		for name, value := range asFields(config) {
			field, _ := t.field(name)
			out[name] = field.merge(liveFields[name], value)
		}
		return out
	default:
		return config
	}
}

// mergeItems merges two lists, and puts the applied items in the order of config. A live item that is not applied stays
// after the applied item that it follows, as far as the applied items are in that order already.
func (t shape) mergeItems(live, config []any) []any {
	applied, members := make(map[string]int, len(config)), make([]string, len(live))
	for i, item := range config {
		applied[t.memberOf(item)] = i
	}
	// An applied item replaces live ones that repeat its key, and takes nothing from them.
	counterparts, isLive := make([]any, len(config)), make([]bool, len(config))
	for j, item := range live {
		members[j] = t.memberOf(item)
		if i, shared := applied[members[j]]; shared && isLive[i] {
			counterparts[i] = nil
		} else if shared {
			counterparts[i], isLive[i] = item, true
		}
	}
	out, done, nextShared := make([]any, 0, max(len(live), len(config))), 0, 0
	takeUpTo := func(end int) {
		for ; done < end; done++ {
			out = append(out, t.item().merge(counterparts[done], config[done]))
		}
	}
	for j, item := range live {
		for nextShared = max(nextShared, done); nextShared < len(config) && !isLive[nextShared]; {
			nextShared++
		}
		switch i, shared := applied[members[j]]; {
		case !shared:
			out = append(out, item)
		case i == nextShared:
			takeUpTo(i + 1)
		case nextShared == len(config): // item repeats the key of one that is already merged
			takeUpTo(min(done+1, len(config)))
		}
	}
	takeUpTo(len(config))
	return out
}
