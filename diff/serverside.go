package diff

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
)

// ServerSide merges the desired object into the live one as a server-side apply by in.Manager does. A field that
// only the manager owns and the manifest lacks is removed; other live-only fields stay. The manifest may be partial.
//
// The result comes from the live object's managedFields, by structured-merge-diff where anything differs. Any
// difference is doubtful until confirmed.
func ServerSide(in Input) (*Merge, error) {
	if in.Manager == "" {
		return nil, errors.New("server-side apply needs a field manager")
	}
	return newMerge(in, (*Merge).serverSideApply)
}

func (m *Merge) serverSideApply() error {
	m.serverSide, m.record = true, m.recordDigests()
	owners := ownershipOf(m.in.Live, m.in.Manager, m.in.MigrateFrom)
	last, err := m.readOwnership(owners)
	if err != nil {
		return fmt.Errorf("managedFields of the live object: %w", err)
	}
	guess := m.mergeLocally(last, owners.theirs)
	if len(m.warnings) > 0 {
		return fmt.Errorf("server-side apply refuses repeated keys: %s", strings.Join(m.warnings, "; "))
	}
	m.unrecorded = m.migration != nil || !m.ownsExactlyDesired(owners.applied)
	if m.live != nil && (m.unrecorded || !equalFields(m.merged, m.live)) {
		m.readRecord()
		guess = m.mergeAsServer(owners, guess)
	}
	if err := m.predict(guess); err != nil {
		return err
	}
	if m.hidden != nil { // the apply may now leave out some fields
		m.unrecorded = m.migration != nil || !m.ownsExactlyDesired(owners.applied)
	}
	m.doubtful = m.touches() || m.live != nil && m.unrecorded && m.migration == nil && !m.structured
	return nil
}

// readRecord prefers the record of whichever way of applying was used last.
func (m *Merge) readRecord() {
	if m.migration != nil {
		m.last = m.lastApplied()
	}
	if m.last == nil {
		m.digests = m.liveDigests()
	}
}

// mergeAsServer replaces the local merge with the server's algorithm, where that can run: not before a migration,
// nor if the apply needs a repair. The local merge has already settled the common case that nothing changed.
func (m *Merge) mergeAsServer(owners ownership, guess func() map[string]any) func() map[string]any {
	if m.migration != nil || m.displaced || owners.applied == nil && owners.theirs == nil {
		return guess
	}
	if m.setsOnlyOwnScalars(owners.applied) {
		merged := m.merged
		m.structured = true
		return func() map[string]any { return merged }
	}
	merged := m.structuredMerge()
	if m.structured, m.schemaMissed = merged != nil, merged == nil; !m.structured {
		return guess
	}
	m.setMerged(merged)
	return func() map[string]any {
		return asFields(m.withLikelyDefaults(nil, owners.applied, owners.theirs, m.live, merged))
	}
}

// setsOnlyOwnScalars reports whether the local merge must be the server's too, as for a new image: the manager owns
// exactly the fields of the manifest, so nothing is withdrawn, and all that changes are scalars which it owns one by
// one, so no schema has a say. That spares most processes the parsing of the compiled-in schemas.
func (m *Merge) setsOnlyOwnScalars(ours fieldSet) bool {
	if m.unrecorded || !m.normalizer.isTyped() {
		return false
	}
	changed := differing(nil, m.live, m.merged)
	for _, p := range changed {
		before, after := p.in(m.live), p.in(m.merged)
		if !isScalar(after) || before != nil && !isScalar(before) || p.namesItem() || reachOf(ours, m.live, p) != ownsExactly {
			return false
		}
	}
	// The paths do not tell whether a list is also reordered.
	return equalFields((*selection)(nil).addAll(changed).restore(m.live, m.merged), m.live)
}

// readOwnership returns the fields that are ours to remove, once any migration is done.
func (m *Merge) readOwnership(owners ownership) (last map[string]any, err error) {
	applied := m.ownedContent(owners.applied)
	if !owners.inherits {
		return applied, nil
	}
	predecessors := sets.New(m.in.MigrateFrom...).Insert(m.in.Manager)
	if m.migration, err = csaupgrade.UpgradeManagedFieldsPatch(m.in.Live, predecessors, m.in.Manager); m.migration == nil || err != nil {
		return applied, err
	}
	// A client-side writer also owns the defaults that the server filled in, so its own record is more exact.
	if last := m.lastApplied(); last != nil {
		return (&merger{}).fields(m.normalizer.root(), nil, last, applied), nil
	}
	migrated := m.in.Live.DeepCopy()
	if err := csaupgrade.UpgradeManagedFields(migrated, predecessors, m.in.Manager); err != nil {
		return nil, err
	}
	return m.ownedContent(ownershipOf(migrated, m.in.Manager, nil).applied), nil
}

// ownsExactlyDesired reports whether applying the manifest again would leave the ownership as it is.
func (m *Merge) ownsExactlyDesired(fields fieldSet) bool {
	if fields == nil {
		return false
	}
	applied := ownable(m.withMarks(m.intent.applied, nil))
	for key := range m.in.Marks.Stamps {
		applied = without(applied, "metadata", "annotations", key)
		fields = without(fields, "f:metadata", "f:annotations", "f:"+key)
	}
	return describesFields(fields, applied)
}

// configuration returns the document to apply. The UID keeps it from creating anew an object that has just gone.
func (m *Merge) configuration(of intent) map[string]any {
	doc := m.withMarks(of.applied, nil)
	if m.in.Live != nil && m.in.Live.GetUID() != "" {
		doc = with(doc, string(m.in.Live.GetUID()), "metadata", "uid")
	}
	return doc
}
