package diff

import (
	"context"
	"slices"
	"strings"
)

// ManualFields returns the fields of the live object that were added by hand, each as the change that would remove it.
// They are those that [Input.RevertManual] removes, as far as that can be told without the server. Secrets are masked.
// It returns nil for input that cannot be compared, and at once for an object that kubectl has never written.
//
// These never count:
//
//   - the annotation of "kubectl rollout restart", the status, finalizers, and annotations that protect from
//     deletion;
//   - what ignore rules select, what another manager owns too, and what the server fills in, such as a node port;
//   - a count from "kubectl scale" where replicas had no owner, since the server records none then;
//   - the fields of [Input.MigrateFrom];
//   - after kubectl's create, run, expose, replace or client-side apply, which also own the server's defaults,
//     everything but list items, labels, annotations and data.
func ManualFields(ctx context.Context, in Input) []Change {
	if in.Desired == nil || !slices.ContainsFunc(entriesOf(in.Live), in.isManual) {
		return nil
	}
	checked, err := newInput(in, false)
	if err != nil {
		return nil
	}
	d, err := checked.normalize()
	d.ctx = ctx
	if err != nil {
		return nil
	}
	unedited := lastApply{current: true}
	reverted, err := d.withoutManual(d.live, unedited)
	if err != nil || sameFields(reverted, d.live) {
		return nil
	}
	c, err := d.compare(unedited)
	if err != nil {
		return nil
	}
	after, err := d.normalizer.canonical(reverted)
	if err != nil {
		return nil
	}
	changes, _, _ := c.describe(c.withKnownDefaults(after))
	return changes
}

// creators are the managers of the commands that write a whole object. They also own every default that the server
// has filled in.
var creators = []string{"kubectl-autoscale", "kubectl-create", "kubectl-expose", "kubectl-replace", "kubectl-run", kubectlApply}

func isKubectl(manager string) bool {
	return manager == "kubectl" || manager == "kubectl.exe" || strings.HasPrefix(manager, "kubectl-")
}

// reverts reports whether the apply removes any field that only this manager has set.
func (in *input) reverts(manager string) bool {
	return in.RevertManual && isKubectl(manager) && !slices.Contains(creators, manager)
}

// isManual reports whether an item of managedFields records a person's use of kubectl, and not the object's history.
func (in *Input) isManual(item any) bool {
	e := managedEntry(asFields(item))
	name := e.manager()
	if !isKubectl(name) || name == in.Manager {
		return false
	}
	if !e.direct() {
		return e["subresource"] == "scale"
	}
	return !slices.Contains(in.TakeFieldsFrom, name) && (e.applies() || !slices.Contains(in.MigrateFrom, name))
}

// revertsManual reports whether the apply may have fields to remove that were added by hand.
func (in *input) revertsManual() bool {
	return in.RevertManual && slices.ContainsFunc(entriesOf(in.Live), in.isManual)
}

// revertManual takes the fields that were added by hand out of a merge, and reports whether it had any.
func (d documents) revertManual(m merging, last lastApply) (_ merging, reverts bool, err error) {
	if !d.revertsManual() {
		return m, false, nil
	}
	reverted, err := d.withoutManual(m.merged, last)
	if err != nil || equalFields(reverted, m.merged) {
		return m, false, err
	}
	guessed, err := d.withoutManual(m.guessDefaults(), last)
	m.merged, m.guessDefaults = reverted, func() map[string]any { return guessed }
	return m, true, err
}

// withoutManual returns the content without the fields that only kubectl owns and the manifest lacks. It keeps those that
// the server or a controller fills in, and those that ignore rules select, whether or not the rules are respected.
func (d documents) withoutManual(content map[string]any, last lastApply) (map[string]any, error) {
	var owners handOwners
	for _, item := range entriesOf(d.Live) {
		switch e := managedEntry(asFields(item)); {
		case !d.isManual(item):
			owners.others = joined(owners.others, e.fields())
		case slices.Contains(creators, e.manager()):
			owners.manual = joined(owners.manual, e.fields())
		default:
			owners.manual, owners.edited = joined(owners.manual, e.fields()), joined(owners.edited, e.fields())
		}
	}
	reverted := owners.revertFields("", content, d.desired)
	if sameFields(reverted, content) {
		return content, nil
	}
	kept := d.filledPlaces(true)
	if len(d.rules) > 0 {
		c, err := d.compare(last)
		if err != nil {
			return nil, err
		}
		after, err := d.normalizer.canonical(reverted)
		if err != nil {
			return nil, err
		}
		ignored, err := c.selectIgnored(after)
		if err != nil {
			return nil, err
		}
		kept = kept.union(ignored)
	}
	return kept.restore(content, reverted), nil
}

// handOwners says who owns one value. Each set is nil if those managers own nothing of it.
type handOwners struct {
	// manual is what kubectl owns. edited is the part of manual that is not from a command that writes a whole object.
	manual, edited fieldSet
	others         fieldSet
}

func (o handOwners) below(member string) handOwners {
	return handOwners{manual: asFields(o.manual[member]), edited: asFields(o.edited[member]), others: asFields(o.others[member])}
}

func ownsItself(set fieldSet) bool { return set != nil && (len(set) == 0 || set["."] != nil) }

// neverReverted are the entries of metadata that stay: the mark of a restart, a label that the server sets, and whatever
// keeps an object from being deleted.
var neverReverted = map[string][]string{
	"metadata":    {"finalizers"},
	"labels":      {"kubernetes.io/metadata.name"},
	"annotations": {"kubectl.kubernetes.io/restartedAt", "argocd.argoproj.io/sync-options", "helm.sh/resource-policy"},
}

// holdsEntries reports whether a field is a map to which anyone may add, and in which the server sets no defaults.
func holdsEntries(name string) bool {
	return isLabelsOrAnnotations(name) || name == "data" || name == "binaryData"
}

// revertFields returns a map without the fields that were added by hand, and the same map if it has none. holder is the
// name of the field that has the map, and wanted is the manifest's version of it.
func (o handOwners) revertFields(holder string, fields, wanted map[string]any) map[string]any {
	out := draft{fields: fields}
	for name, value := range fields {
		inner := o.below("f:" + name)
		if inner.manual == nil || slices.Contains(neverReverted[holder], name) {
			continue
		}
		unclaimed := inner.others == nil && wanted[name] == nil
		if unclaimed && inner.addedWhole(holder, name, value) {
			out.remove(name)
		} else if rest := inner.revert(name, value, wanted[name]); unclaimed && size(rest) == 0 && size(value) > 0 && !isLabelsOrAnnotations(name) {
			out.remove(name)
		} else {
			out.set(name, rest)
		}
	}
	return out.fields
}

// addedWhole reports whether kubectl has added a field with all that is in it. It is false for metadata, labels,
// annotations and data, since some of their entries may have no owner, or may have to stay.
func (o handOwners) addedWhole(holder, name string, value any) bool {
	if isScalar(value) {
		return o.edited != nil || holdsEntries(holder)
	}
	return ownsItself(o.edited) && name != "metadata" && !holdsEntries(name)
}

func (o handOwners) revert(name string, value, wanted any) any {
	switch fields := asFields(value); {
	case asItems(value) != nil && namesItems(o.manual):
		return o.revertItems(asItems(value), wanted)
	case fields == nil:
		return value
	case o.edited != nil && len(o.edited) == 0 && o.others == nil && asFields(wanted) != nil && !holdsEntries(name) && name != "metadata":
		// The map is owned whole, as a nodeSelector is, and a client-side apply would leave the added keys in it.
		out := draft{fields: fields}
		out.removeIf(func(key string) bool { return asFields(wanted)[key] == nil })
		return out.fields
	default:
		return o.revertFields(name, fields, asFields(wanted))
	}
}

// revertItems returns a list without the items and fields that were added by hand. An item that is not in the manifest, and
// that kubectl does not own alone, stays whole, since it may need every field.
func (o handOwners) revertItems(items []any, wanted any) []any {
	find, inManifest := itemFinder(o.manual), byMember(o.manual, wanted)
	out := make([]any, 0, len(items))
	for _, item := range items {
		member := find(item)
		inner := o.below(member)
		switch {
		case member == "":
		case inManifest[member] == nil && inner.others == nil && ownsItself(inner.manual):
			continue
		case asFields(inManifest[member]) != nil && asFields(item) != nil:
			item = inner.revertFields("", asFields(item), asFields(inManifest[member]))
		}
		out = append(out, item)
	}
	if slices.EqualFunc(out, items, same) {
		return items
	}
	return out
}
