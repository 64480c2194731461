package diff

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Cause says whether a difference comes from a change to the manifest or to the live object since the last apply. It is
// empty if that cannot be told.
type Cause string

// The causes.
const (
	// CauseManifest means that the field has changed in the manifest.
	CauseManifest Cause = "Manifest"
	// CauseLive means that the field was changed in the cluster.
	CauseLive Cause = "Live"
)

// Owner is the field manager that last wrote a value.
type Owner struct {
	Manager   string                            `json:"manager"`
	Operation metav1.ManagedFieldsOperationType `json:"operation"`
	// Subresource is set if the write went through a subresource, such as "scale".
	Subresource string `json:"subresource,omitempty"`
	// Time is when the manager last changed any of its fields in the object. The server does not always record it.
	Time time.Time `json:"time,omitzero"`
}

// String returns a phrase such as "kubectl (scale) at 2026-01-02T15:04:05Z".
func (o Owner) String() string {
	text := o.Manager
	if o.Subresource != "" {
		text += " (" + o.Subresource + ")"
	}
	if !o.Time.IsZero() {
		text += fmt.Sprint(" at ", o.Time.UTC().Format(time.RFC3339))
	}
	return text
}

// writer is an entry of managedFields.
type writer struct {
	Owner
	fields fieldSet
}

func (in *input) writers() (writers []writer) {
	for _, item := range asItems(lookup(in.Live.Object, "metadata", "managedFields")) {
		entry := asFields(item)
		at, _ := time.Parse(time.RFC3339, keyText(entry["time"]))
		writers = append(writers, writer{fields: asFields(entry["fieldsV1"]), Owner: Owner{
			Manager: keyText(entry["manager"]), Operation: metav1.ManagedFieldsOperationType(keyText(entry["operation"])),
			Subresource: keyText(entry["subresource"]), Time: at,
		}})
	}
	var all fieldSet
	for _, w := range writers {
		all = unite(all, w.fields)
	}
	for i := range writers {
		writers[i].fields = withoutFalseWholes(writers[i].fields, all)
	}
	return writers
}

// withoutFalseWholes corrects a manager's fields where it has lost every member of a map or list. managedFields records
// such a value as an empty set, just as it records a value that is owned whole. If any manager owns a field inside the
// value, it cannot be owned whole, and the set gets the member "." instead. all is the union of all managers' fields.
func withoutFalseWholes(set, all fieldSet) fieldSet {
	out := draft{fields: orNoFields(set)}
	if sameFields(set, all) {
		return out.fields // nobody else owns anything here
	}
	for member, inner := range set {
		switch others := asFields(all[member]); {
		case isLeaf(others):
		case len(asFields(inner)) == 0:
			out.set(member, fieldSet{".": fieldSet{}})
		default:
			out.set(member, withoutFalseWholes(asFields(inner), others))
		}
	}
	return out.fields
}

// reach is how much of the value at a path a field manager owns.
type reach int

const (
	ownsNothing reach = iota
	// ownsBelow means that the manager owns some of the fields inside the value.
	ownsBelow
	// ownsAbove means that the manager owns, as a whole, a list or map that contains the value.
	ownsAbove
	ownsExactly
)

func (f *finder) reachOf(set fieldSet, live any, p path) reach {
	if len(set) == 0 {
		return ownsNothing
	}
	for _, s := range p {
		if len(set) == 0 {
			return ownsAbove
		}
		live = f.at(live, s)
		var member any
		found := false
		if !s.isItem {
			member, found = set["f:"+s.field]
		} else if live != nil {
			member, found = f.member(set, live)
		}
		set = asFields(member)
		if !found {
			return ownsNothing
		}
	}
	if len(set) == 0 || set["."] != nil {
		return ownsExactly
	}
	return ownsBelow
}

// ownsListAbove reports whether a path leads into a list that has items and is owned whole.
func (f *finder) ownsListAbove(set fieldSet, live any, p path) bool {
	for i := range p {
		if f.reachOf(set, live, p[:i+1]) == ownsAbove {
			return len(asItems(f.at(live, p[:i]...))) > 0
		}
	}
	return false
}

// lastApply is what the live object records of the previous apply. At most one field is set, and none if there is no
// record.
type lastApply struct {
	// current is set if the last-applied annotation equals the manifest.
	current bool
	// manifest is the content of a last-applied annotation that differs from the manifest.
	manifest map[string]any
	// digests are the record of a server-side apply.
	digests digests
}

// causeAt says whether the value at p has changed in the manifest since the previous apply.
func (l lastApply) causeAt(find *finder, p path, desired map[string]any) Cause {
	var changed bool
	switch {
	case l.digests.exist():
		changed = l.digests.differAt(find, p, desired)
	case l.manifest != nil:
		if len(p) == 0 || len(p) <= 2 && p[0].field == "metadata" { // only these paths can include the object's name
			desired = withoutIdentity(desired)
		}
		changed = !equal(find.at(l.manifest, p...), find.at(desired, p...))
	case !l.current:
		return ""
	}
	if changed {
		return CauseManifest
	}
	return CauseLive
}

// attribute sets the Cause and the Owner of each change.
func (c comparison) attribute(changes []Change, after map[string]any) {
	writers := c.writers()
	for i, change := range changes {
		p := c.find.locate(change, c.before, after)
		changes[i].Cause = c.last.causeAt(c.find, p, c.desired)
		owners := slices.DeleteFunc(slices.Clone(writers), func(w writer) bool { return c.find.reachOf(w.fields, c.live, p) == ownsNothing })
		if len(owners) == 0 {
			continue // the server records who sets a field, but not who removes one
		}
		if changes[i].Cause == "" && change.Type != Added && !slices.ContainsFunc(owners, c.isForeign) {
			changes[i].Cause = CauseManifest // anyone who had changed the live value would own it
		}
		// The time does not always tell which owner wrote last: it is in whole seconds, and a write through the scale
		// subresource may have none. So unless the manifest caused the change, another manager is preferred to ours.
		foreign := func(w writer) int {
			if !c.isForeign(w) || changes[i].Cause == CauseManifest {
				return 0
			}
			return 1
		}
		last := slices.MaxFunc(owners, func(a, b writer) int { return cmp.Or(foreign(a)-foreign(b), a.Time.Compare(b.Time)) })
		changes[i].Owner = &last.Owner
	}
}

func (in *input) isForeign(w writer) bool { return w.Manager != in.Manager }

// locate turns a change's JSON pointer into a path. The pointer leads through the live object, except that its last
// token refers to the desired object if the change is an addition.
func (f *finder) locate(change Change, before, after map[string]any) path {
	tokens := pointerTokens(change.Path)
	if change.Type != Added {
		p, _ := f.resolve(before, tokens)
		return p
	}
	parent, _ := f.resolve(before, tokens[:len(tokens)-1])
	last, _ := f.resolve(f.at(after, parent...), tokens[len(tokens)-1:])
	return slices.Concat(parent, last)
}
