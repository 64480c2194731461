package diff

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// migration is an object's managedFields as they must be for a server-side apply to do what the manifest means.
type migration struct {
	// ours is the entry of the manager's applies, or nil. others are all the rest.
	ours   managedEntry
	others []managedEntry
	// due is set if these entries differ from the live managedFields, which must then be rewritten before the apply.
	due bool
	// restates is set if other managers' entries must be moved to the manifest's API version before an apply. Unlike due,
	// it is no reason to send an apply.
	restates bool
	// recorded is set if some of our fields come from a client-side apply. Such an apply also owns the defaults that the
	// server filled in, so its last-applied annotation is more exact than its entry. unrecorded are then the rest of our
	// fields.
	recorded   bool
	unrecorded fieldSet
	// from names the other managers that lose fields. reasons explains why, in words for a plan.
	from, reasons []string
	// leftovers are the blocks that have left the manifest, and stay because others own fields in them.
	leftovers []leftover
}

// migrate works out the migration for an apply of the manifest with these marks.
func (d documents) migrate(marks marker) (m migration) {
	var absorbed []managedEntry
	for _, item := range entriesOf(d.Live) {
		e := managedEntry(asFields(item))
		switch {
		case !e.direct():
			m.others = append(m.others, e)
		case e.manager() != d.Manager && slices.Contains(d.TakeFieldsFrom, e.manager()):
			taken, kept := e.apartFromFinalizers()
			absorbed, m.others = append(absorbed, taken...), append(m.others, kept...)
		case e.manager() == d.Manager || !e.applies() && slices.Contains(d.MigrateFrom, e.manager()):
			absorbed = append(absorbed, e)
		default:
			m.others = append(m.others, e)
		}
	}
	switch {
	case len(absorbed) == 1 && d.needsNoRewrite(absorbed[0]):
		m.ours = absorbed[0]
	case len(absorbed) > 1 && d.areAppliedAndDefaults(absorbed, marks):
		i := slices.IndexFunc(absorbed, managedEntry.applies)
		m.ours = absorbed[i]
		m.others = append(m.others, slices.Delete(absorbed, i, i+1)...)
	case len(absorbed) > 0:
		m.absorb(d, absorbed)
	}
	if d.remedy.oneVersion {
		m.others, m.restates = d.inOneVersion(m.others), true
		m.reasons = append(m.reasons, d.restating()+", since the server cannot convert it to a version that they name")
	}
	if m.ours != nil && len(m.others) > 0 && !ownsExactlyApplied(m.ours.fields(), d.desired, marks) {
		m.withdraw(d, marks.addAll(d.desired))
	}
	if m.due && !d.normalizer.isTyped() {
		var restated bool
		if m.others, restated = d.restatedWhereExact(m.others); restated {
			m.reasons = append(m.reasons, d.restating())
		}
	}
	return m
}

func (d documents) restating() string {
	return "its managedFields are rewritten in the API version " + d.normalizer.gvk.Version
}

// needsNoRewrite reports whether an entry can serve, unchanged, as the entry of our applies. It may be in another API
// version only for a custom kind, which the server knows best how to convert. The server silently drops an entry in a
// built-in version that it no longer serves.
func (d documents) needsNoRewrite(e managedEntry) bool {
	return e.manager() == d.Manager && e.applies() && (!d.isOtherVersion(e["apiVersion"]) || !d.normalizer.isTyped() && !d.remedy.oneVersion)
}

// areAppliedAndDefaults reports whether the entries come from an apply of this very manifest, and from the migration before
// it. A migration is an update, and so comes to own the defaults of an API version that the stored object lacked. Taking
// those defaults over would need another migration, which may own them again.
func (d documents) areAppliedAndDefaults(entries []managedEntry, marks marker) bool {
	i := slices.IndexFunc(entries, managedEntry.applies)
	return i >= 0 && d.lastAppliedText() == "" && d.needsNoRewrite(entries[i]) && ownsExactlyApplied(entries[i].fields(), d.desired, marks) &&
		!slices.ContainsFunc(entries, func(e managedEntry) bool {
			return e.manager() != d.Manager || !e.applies() && hasMember(e.fields(), "f:metadata", "f:annotations") // those are no defaults
		})
}

// absorb merges several entries of managedFields into the one entry of our applies, in the manifest's API version.
func (m *migration) absorb(d documents, entries []managedEntry) {
	var all fieldSet
	hasRecord := d.readLastApplied() != nil
	for _, e := range entries {
		fields, named := d.restated(e), slices.Contains(d.TakeFieldsFrom, e.manager())
		all = joined(all, fields)
		wroteRecord := hasMember(fields, "f:metadata", "f:annotations", "f:"+corev1.LastAppliedConfigAnnotation)
		if hasRecord && !e.applies() && (!named || wroteRecord) && d.renamesFrom(e["apiVersion"]) == nil {
			m.recorded = true
		} else {
			m.unrecorded = joined(m.unrecorded, fields)
		}
		if named && e.manager() != d.Manager && !slices.Contains(m.from, e.manager()) {
			m.from, m.reasons = append(m.from, e.manager()), append(m.reasons, takesOver(e.manager()))
		}
	}
	m.ours = entries[0].with("manager", d.Manager).with("operation", string(metav1.ManagedFieldsOperationApply)).
		with("apiVersion", d.desired["apiVersion"]).with("fieldsV1", orNoFields(all))
	m.due = true
}

func takesOver(manager string) string { return fmt.Sprintf("it takes over the fields of %q", manager) }

// take removes from each other manager's entry the fields that from returns for it. It returns the managers that lost any.
func (m *migration) take(from func(managedEntry) fieldSet) (losers []string) {
	var kept []managedEntry
	for _, e := range m.others {
		rest := less(e.fields(), from(e))
		if !sameFields(rest, e.fields()) {
			losers, m.due = append(losers, e.manager()), true
			e = e.with("fieldsV1", rest)
			if len(rest) == 0 {
				continue
			}
		}
		kept = append(kept, e)
	}
	m.others, m.from = kept, append(m.from, losers...)
	return losers
}

func (m migration) ownership() (o ownership) {
	o.applied = m.ours.fields()
	for _, e := range m.others {
		o.theirs = unite(o.theirs, e.fields())
	}
	return o
}

// ownedContent returns the live fields that the apply removes if the manifest lacks them.
func (m migration) ownedContent(d documents) map[string]any {
	if m.recorded {
		return (&merger{}).fields(d.normalizer.root(), nil, d.readLastApplied(), d.ownedContent(m.unrecorded))
	}
	return d.ownedContent(m.ours.fields())
}

func (m migration) entries() []any {
	out := make([]any, 0, len(m.others)+1)
	if len(m.ours.fields()) > 0 {
		out = append(out, map[string]any(m.ours))
	}
	for _, e := range m.others {
		out = append(out, map[string]any(e))
	}
	if len(out) == 0 {
		return []any{map[string]any{}} // an empty list would mean "no change"
	}
	return out
}

// patch returns the JSON patch that carries out the migration, or nil if none is due. It replaces the resourceVersion,
// and does not test it, so that a change in between is reported as a conflict.
func (m migration) patch(live *unstructured.Unstructured) []byte {
	if !m.due && !m.restates {
		return nil
	}
	return toJSON([]any{
		map[string]any{"op": "replace", "path": "/metadata/managedFields", "value": m.entries()},
		map[string]any{"op": "replace", "path": "/metadata/resourceVersion", "value": live.GetResourceVersion()},
	})
}

// after returns the documents as they are once the migration is done.
func (m migration) after(d documents) documents {
	if m.due {
		in := *d.input
		in.Live = &unstructured.Unstructured{Object: with(d.Live.Object, m.entries(), "metadata", "managedFields")}
		d.input = &in
	}
	return d
}

// before returns the documents as they are before the migration, but with the managers that lose fields added to
// MigrateFrom. An apply that is to leave an ignored field alone thus does not count on those managers to keep it.
func (m migration) before(d documents) documents {
	if len(m.from) > 0 {
		in := *d.input
		in.MigrateFrom = slices.Concat(in.MigrateFrom, m.from)
		d.input = &in
	}
	return d
}

// Handover says which fields of other managers the write takes over or clears, and why. It is "" if there are none but
// those of [Input.MigrateFrom].
func (m *Merge) Handover() string { return strings.Join(m.prediction.history.reasons, "; ") }
