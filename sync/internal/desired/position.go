package desired

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/syncline-io/syncline/hooks"
)

// Position names a stage: one wave of one phase.
type Position struct {
	Phase hooks.Phase
	Wave  int
}

var phaseOrder = []hooks.Phase{
	hooks.PreSync, hooks.Sync, hooks.PostSync, hooks.SyncFail,
	hooks.PreDelete, hooks.Delete, hooks.PostDelete, hooks.Cleanup,
}

// Compare orders stages as they run. An application's objects are deleted from the highest wave down.
func (p Position) Compare(other Position) int {
	if p.Phase != other.Phase {
		return cmp.Compare(slices.Index(phaseOrder, p.Phase), slices.Index(phaseOrder, other.Phase))
	}
	if p.Phase == hooks.Delete {
		return cmp.Compare(other.Wave, p.Wave)
	}
	return cmp.Compare(p.Wave, other.Wave)
}

// String returns a phrase such as "Sync wave 1".
func (p Position) String() string { return fmt.Sprintf("%s wave %d", p.Phase, p.Wave) }

// Position returns the stage that the manifest of a hook's run or of an ordinary object asks for.
func (o *Object) Position() Position { return Position{Phase: o.Phase, Wave: o.Spec.Wave} }
