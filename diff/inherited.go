package diff

import (
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// inheritance holds the fields that a client-side apply may remove although its last-applied annotation does not list them,
// such as those that it takes over from another field manager.
type inheritance struct {
	// fields are removed if the manifest lacks them, unless they are also in theirs, which is what other managers own.
	fields, theirs fieldSet
	reasons        []string
}

// predictClientSide predicts a client-side apply. It is the three-way merge, with the fields of the [inheritance] treated
// as if they had been in the last-applied annotation.
func (d documents) predictClientSide() (p prediction, v verdict, err error) {
	former := d.recordInOtherVersion()
	heir := d.inherit(former)
	if heir.fields == nil {
		p, v, err = d.predictThreeWay()
		p.unrecorded = p.unrecorded || former != nil
		return p, v, err
	}
	p.unrecorded, p.history.reasons, p.last.manifest = true, heir.reasons, d.readLastApplied()
	if p.last.manifest == nil {
		p.last.digests = d.liveDigests()
	}
	m := d.mergeLocally((&merger{}).fields(d.normalizer.root(), nil, p.last.manifest, d.ownedContent(heir.fields)), heir.theirs)
	p.displaces, p.warnings = m.displaces, m.repeats
	p.edit, v, err = d.assess(m, p.last)
	v.doubtful = p.edit.isVisible()
	return p, v, err
}

// recordInOtherVersion returns the last-applied manifest if that has another API version than the desired one.
func (d documents) recordInOtherVersion() (record map[string]any) {
	text := d.lastAppliedText()
	rest, _ := strings.CutPrefix(text, `{"apiVersion":"`)
	if version, _, _ := strings.Cut(rest, `"`); text == "" || version == d.desired["apiVersion"] {
		return nil
	}
	if utiljson.Unmarshal([]byte(text), &record) != nil || !d.isOtherVersion(record["apiVersion"]) {
		return nil
	}
	return record
}

// inherit returns the fields that the apply may remove although the last-applied annotation does not list them. former is
// the last-applied manifest if it has another API version.
func (d documents) inherit(former map[string]any) (heir inheritance) {
	recorded := d.lastAppliedText() != ""
	if !recorded || len(d.TakeFieldsFrom) > 0 && !d.hasWritten() {
		heir = d.inheritEntries(recorded)
	}
	for _, r := range d.renamesFrom(former["apiVersion"]) {
		if lookup(former, r.from...) != nil {
			heir.fields = joined(heir.fields, setAt(fieldMembers(r.to), nil))
		}
	}
	if d.ClearLeftovers && d.strandsBundle(true) && d.strandsBundle(lookup(d.readLastApplied(), "spec", "service") != nil) {
		heir.fields, heir.reasons = joined(heir.fields, setAt(fieldMembers(serviceBundle), nil)), append(heir.reasons, strandedBundle)
	}
	return heir
}

func (d documents) hasWritten() bool {
	return slices.ContainsFunc(entriesOf(d.Live), func(item any) bool { return managedEntry(asFields(item)).manager() == d.Manager })
}

// inheritEntries reads managedFields for the fields of the managers to take over, and for our own in another API version.
func (d documents) inheritEntries(recorded bool) (heir inheritance) {
	var ours managedEntry
	var others []managedEntry
	for _, item := range entriesOf(d.Live) {
		switch e := managedEntry(asFields(item)); {
		case e.direct() && e.manager() == d.Manager:
			if e.applies() && !recorded {
				ours = e
			}
		case e.direct() && slices.Contains(d.TakeFieldsFrom, e.manager()):
			taken, kept := e.apartFromFinalizers()
			for _, e := range taken {
				heir.fields, heir.reasons = joined(heir.fields, d.restated(e)), append(heir.reasons, takesOver(e.manager()))
			}
			others = append(others, kept...)
		default:
			others = append(others, e)
		}
	}
	if heir.fields == nil && d.renamesFrom(ours["apiVersion"]) == nil {
		return inheritance{}
	}
	return inheritance{
		fields: joined(heir.fields, d.restated(ours)), theirs: migration{others: others}.ownership().theirs, reasons: slices.Compact(heir.reasons),
	}
}
