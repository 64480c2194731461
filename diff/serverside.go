package diff

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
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
	owners := ownershipOf(d.Live, d.Manager, d.MigrateFrom)
	var ours map[string]any
	if ours, p.migration, err = d.ownedAfterMigration(owners); err != nil {
		return p, v, fmt.Errorf("managedFields of the live object: %w", err)
	}
	m := d.mergeLocally(ours, owners.theirs)
	if len(m.repeats) > 0 {
		return p, v, fmt.Errorf("server-side apply refuses list items with the same key: %s: keep one of each", strings.Join(m.repeats, "; "))
	}
	p.digests, p.displaces = d.digestsToWrite(), m.displaces
	marks := marker{Marks: &d.Marks, digests: p.digests}
	p.unrecorded = p.migration != nil || !ownsExactlyApplied(owners.applied, d.desired, marks)
	if d.live != nil && (p.unrecorded || !equalFields(m.merged, d.live)) {
		p.last = d.lastApplyBefore(p.migration)
		m, p.algorithm = d.mergeAsServer(m, p, owners)
	}
	if p.edit, v, err = d.assess(m, p.last); err != nil {
		return p, v, err
	}
	if p.edit.hidden != nil { // the apply may omit hidden fields, which changes what the manager would own
		marks.stamped = v.needsContent(d.RespectIgnore)
		p.unrecorded = p.migration != nil || !ownsExactlyApplied(owners.applied, p.edit.write.applied(d.desired), marks)
	}
	// When ownership changes, only the server's algorithm can tell which fields are removed.
	v.doubtful = p.edit.isVisible() || d.live != nil && p.unrecorded && p.migration == nil && p.algorithm != structured
	return p, v, nil
}

// lastApplyBefore reads the record of the previous apply, which was client-side if a migration is due.
func (in *input) lastApplyBefore(migration []byte) lastApply {
	if migration != nil {
		if manifest := in.readLastApplied(); manifest != nil {
			return lastApply{manifest: manifest}
		}
	}
	return lastApply{digests: in.liveDigests()}
}

// mergeAsServer replaces the local merge with the server's algorithm. That cannot run without managedFields, before
// their migration, or if the apply has to remove values that it does not own. The local merge then stands.
func (d documents) mergeAsServer(m merging, p prediction, owners ownership) (merging, algorithm) {
	if p.migration != nil || p.displaces || owners.applied == nil && owners.theirs == nil {
		return m, local
	}
	if merged := m.merged; !p.unrecorded && d.changesOnlyOwnScalars(merged, owners.applied) {
		return merging{merged: merged, guessDefaults: func() map[string]any { return merged }}, structured
	}
	merged := d.structuredMerge(marker{Marks: &d.Marks, digests: p.digests})
	if merged == nil {
		return m, localForLackOfSchema
	}
	guesser := defaultsGuesser{find: d.find, desired: d.desired, last: p.last}
	return merging{merged: merged, guessDefaults: func() map[string]any {
		return asFields(guesser.withLikelyDefaults(nil, owners.applied, owners.theirs, d.live, merged))
	}}, structured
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

// ownedAfterMigration returns the live fields that the apply removes if the manifest lacks them. If some were written
// client-side, it also returns the JSON patch of managedFields that hands them to the manager.
func (d documents) ownedAfterMigration(owners ownership) (owned map[string]any, migration []byte, err error) {
	applied := d.ownedContent(owners.applied)
	if !owners.inherits {
		return applied, nil, nil
	}
	predecessors := sets.New(d.MigrateFrom...).Insert(d.Manager)
	if migration, err = csaupgrade.UpgradeManagedFieldsPatch(d.Live, predecessors, d.Manager); migration == nil || err != nil {
		return applied, nil, err
	}
	// A client-side writer also owns the defaults that the server filled in, so its last-applied annotation is more exact.
	if last := d.readLastApplied(); last != nil {
		return (&merger{}).fields(d.normalizer.root(), nil, last, applied), migration, nil
	}
	migrated := d.Live.DeepCopy()
	if err := csaupgrade.UpgradeManagedFields(migrated, predecessors, d.Manager); err != nil {
		return nil, nil, err
	}
	return d.ownedContent(ownershipOf(migrated, d.Manager, nil).applied), migration, nil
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
