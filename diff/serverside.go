package diff

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ServerSide merges the desired object into the live one as a server-side apply by in.Manager does. A field that the
// manifest lacks is removed if that manager alone owns it, and stays otherwise. The manifest may be partial.
//
// The result is worked out from the live object's managedFields, with structured-merge-diff if anything differs. Any
// difference is doubtful until [Merge.Confirm] has asked the server.
func ServerSide(in Input) (*Merge, error) { return ServerSideContext(context.Background(), in) }

// ServerSideContext is [ServerSide], but gives up with the cause of ctx when that ends. The Merge does not keep ctx.
func ServerSideContext(ctx context.Context, in Input) (*Merge, error) {
	if in.Manager == "" {
		return nil, errors.New("server-side apply needs a field manager: set Input.Manager")
	}
	return newMerge(ctx, in, true)
}

func (d documents) predictServerSide() (p prediction, v verdict, err error) {
	p.digests = d.digestsToWrite()
	marks := marker{Marks: &d.Marks, digests: p.digests}
	migrated := d.migrate(marks)
	p.migration = migrated.patch(d.Live)
	owners := migrated.ownership()
	m := d.mergeLocally(migrated.ownedContent(d), owners.theirs)
	if len(m.repeats) > 0 {
		return p, v, fmt.Errorf("server-side apply refuses list items with the same key: %s: keep one of each", strings.Join(m.repeats, "; "))
	}
	p.displaces = m.displaces
	p.history, p.warnings = d.historyOf(migrated)
	p.history.beforeApply = p.migration
	outdated := migrated.due || d.isOtherVersion(migrated.ours["apiVersion"])
	p.unrecorded = outdated || !ownsExactlyApplied(owners.applied, d.desired, marks)
	if d.live != nil && (p.unrecorded || !equalFields(m.merged, d.live)) {
		p.last = d.lastApplyBefore(migrated)
		m, p.algorithm = d.mergeAsServer(m, p, migrated, owners)
	} else if d.revertsManual() {
		p.last = d.lastApplyBefore(migrated)
	}
	if p.edit, v, err = migrated.before(d).assess(m, p.last); err != nil {
		return p, v, err
	}
	if p.edit.hidden != nil { // the apply may omit hidden fields, which changes what the manager would own
		marks.stamped = v.needsContent(d.RespectIgnore)
		p.unrecorded = outdated || !ownsExactlyApplied(owners.applied, p.edit.write.applied(d.desired), marks)
	}
	if p.unrecorded && p.edit.live != nil {
		if emptied := d.afterEmptying(migrated, p.edit.write.merged); emptied != nil {
			p.migration, p.history.afterEmptying = emptied.patch(d.Live), emptied.entries()
		}
	}
	v.doubtful = d.live != nil && d.isInDoubt(p, v, marks)
	return p, v, nil
}

// isInDoubt reports whether only the server can tell what an apply does to an existing object.
func (d documents) isInDoubt(p prediction, v verdict, marks marker) bool {
	switch {
	case p.edit.isVisible():
		return true
	case p.history.otherVersions: // any write may fail, if the server cannot convert the object
		return p.unrecorded || v.needsContent(d.RespectIgnore) || len(marks.addMissing(nil, d.Live.Object)) > 0
	default: // when ownership changes, only the server's algorithm can tell which fields are removed
		return p.unrecorded && p.migration == nil && p.algorithm != structured
	}
}

func (d documents) historyOf(m migration) (h history, warnings []string) {
	inOtherVersion := func(e managedEntry) bool { return d.isOtherVersion(e["apiVersion"]) }
	h = history{
		reasons: m.reasons, leftovers: m.leftovers,
		otherVersions: !d.normalizer.isTyped() && (inOtherVersion(m.ours) || slices.ContainsFunc(m.others, inOtherVersion)),
	}
	for _, block := range m.leftovers {
		warnings = append(warnings, block.warning())
	}
	return h, warnings
}

// lastApplyBefore reads the record of the previous apply, which was client-side if the migration comes from one.
func (in *input) lastApplyBefore(m migration) lastApply {
	if m.recorded {
		return lastApply{manifest: in.readLastApplied()}
	}
	return lastApply{digests: in.liveDigests()}
}

// mergeAsServer replaces the local merge with the result of the server's algorithm. It keeps the local merge if there are no
// managedFields, if the last-applied annotation stands in for them, or if the apply has to remove values that it does not own.
func (d documents) mergeAsServer(m merging, p prediction, migrated migration, owners ownership) (merging, algorithm) {
	if migrated.recorded || p.displaces || owners.applied == nil && owners.theirs == nil {
		return m, local
	}
	if merged := m.merged; !p.unrecorded && d.changesOnlyOwnScalars(merged, owners.applied) {
		return merging{merged: merged, guessDefaults: func() map[string]any { return merged }}, structured
	}
	merged := migrated.after(d).structuredMerge(marker{Marks: &d.Marks, digests: p.digests})
	if merged == nil {
		return m, localForLackOfSchema
	}
	merged, _ = d.withEmptied(owners.applied, merged, true)
	guesser, used := defaultsGuesser{find: d.find, desired: d.desired, last: p.last}, structured
	if d.isOtherVersion(migrated.ours["apiVersion"]) {
		used = local // the server withdraws fields in that version, where they may have other names
	}
	return merging{merged: merged, guessDefaults: func() map[string]any {
		return asFields(guesser.withLikelyDefaults(nil, owners.applied, owners.theirs, d.live, merged))
	}}, used
}

// changesOnlyOwnScalars reports whether a local merge changes nothing but scalars that the manager already owns one
// by one, such as an image. If the manager also owns exactly the manifest's fields, the server's merge is the same
// whatever the schema says. Most processes thus never have to parse the compiled-in schemas.
func (d documents) changesOnlyOwnScalars(merged map[string]any, ours fieldSet) bool {
	if !d.normalizer.isTyped() {
		return false
	}
	changed := differing(nil, d.live, merged)
	for _, p := range changed {
		before, after := d.find.at(d.live, p...), d.find.at(merged, p...)
		if !isScalar(after) || before != nil && !isScalar(before) || p.namesItem() || d.find.reachOf(ours, d.live, p) != ownsExactly {
			return false
		}
	}
	// The paths do not tell whether a list is also reordered.
	return equalFields(selectionOf(changed).restore(d.live, merged), d.live)
}

// ownsExactlyApplied reports whether the manager's fields would stay the same if it applied the content with its marks.
// Stamps do not count, since not every apply has them.
func ownsExactlyApplied(fields fieldSet, content map[string]any, marks marker) bool {
	if fields == nil {
		return false
	}
	applied := ownable(marks.addAll(content))
	for key := range marks.Stamps {
		applied = without(applied, "metadata", "annotations", key)
		fields = without(fields, "f:metadata", "f:annotations", "f:"+key)
	}
	return describesFields(fields, applied)
}
