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
// Equality is settled locally, from the live object's managedFields. Any difference is doubtful until confirmed.
func ServerSide(in Input) (*Merge, error) {
	if in.Manager == "" {
		return nil, errors.New("server-side apply needs a field manager")
	}
	return newMerge(in, (*Merge).serverSideApply)
}

func (m *Merge) serverSideApply() error {
	m.serverSide = true
	owners := ownershipOf(m.in.Live, m.in.Manager, m.in.MigrateFrom)
	last, err := m.readOwnership(owners)
	if err != nil {
		return fmt.Errorf("managedFields of the live object: %w", err)
	}
	if err := m.predict(last, owners.theirs); err != nil {
		return err
	}
	if len(m.warnings) > 0 {
		return fmt.Errorf("server-side apply refuses repeated keys: %s", strings.Join(m.warnings, "; "))
	}
	m.doubtful = m.touches() || m.live != nil && m.unrecorded && m.migration == nil
	return nil
}

// readOwnership returns the fields that are ours to remove, once any migration is done.
func (m *Merge) readOwnership(owners ownership) (last map[string]any, err error) {
	predecessors := sets.New(m.in.MigrateFrom...).Insert(m.in.Manager)
	if owners.inherits {
		if m.migration, err = csaupgrade.UpgradeManagedFieldsPatch(m.in.Live, predecessors, m.in.Manager); err != nil {
			return nil, err
		}
	}
	m.unrecorded = m.migration != nil || !m.ownsExactlyDesired(owners.applied)
	applied := m.ownedContent(owners.applied)
	if m.migration == nil {
		return applied, nil
	}
	// A client-side writer also owns the defaults that the server filled in, so its own record is more exact.
	if last := m.lastApplied(); last != nil {
		return (&merger{}).fields(rootNode(m.normalizer.gvk), nil, last, applied), nil
	}
	migrated := m.in.Live.DeepCopy()
	if err := csaupgrade.UpgradeManagedFields(migrated, predecessors, m.in.Manager); err != nil {
		return nil, err
	}
	return m.ownedContent(ownershipOf(migrated, m.in.Manager, nil).applied), nil
}

// ownsExactlyDesired reports whether applying the manifest again would leave the ownership as it is.
func (m *Merge) ownsExactlyDesired(fields fieldSet) bool {
	applied := withoutIdentity(m.withMarks(m.desired, nil))
	delete(applied, "apiVersion")
	delete(applied, "kind")
	for key := range m.in.Marks.Stamps {
		applied = without(applied, "metadata", "annotations", key)
		fields = without(fields, "f:metadata", "f:annotations", "f:"+key)
	}
	return fields != nil && describesFields(fields, applied)
}

// configuration returns the document to apply. The UID keeps it from creating anew an object that has just gone.
func (m *Merge) configuration() map[string]any {
	doc := m.withMarks(m.desired, nil)
	if m.in.Live != nil && m.in.Live.GetUID() != "" {
		doc = with(doc, string(m.in.Live.GetUID()), "metadata", "uid")
	}
	return doc
}
