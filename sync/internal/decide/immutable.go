package decide

import (
	"fmt"

	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Explain adds to the server's refusal of a change why the object is not recreated instead, if that was considered.
// If a field is immutable, it also names the sync options that get past that.
func (d *Decision) Explain(refusal error) error {
	if refusal == nil {
		return nil
	}
	immutable := fault.IsOwnFault(refusal) && fault.NamesImmutableField(refusal)
	switch {
	case d.Deletion != nil && d.Deletion.Keep != "":
		return fmt.Errorf("%w; it is not deleted and created anew, because %s", refusal, d.Deletion.Keep)
	case !immutable || d.Action != Update && d.Action != Replace || d.Patched || d.Object.Implied:
		return refusal
	default:
		return fmt.Errorf("%w; %s", refusal, d.wayPastImmutable())
	}
}

func (d *Decision) wayPastImmutable() string {
	const leave = "CreateOnly=true to leave it as it is"
	o, force := d.Object, "set the sync option Force=true on it to delete it and create it anew"
	switch {
	case d.grownTemplates() != nil && !d.changesIdentity() && !o.Is(options.ExpandClaims):
		return "set the sync option ExpandClaims=true to resize its PVCs and recreate it around its running pods"
	case d.shared:
		return "it is another application's, and so is never recreated: set the sync option " + leave
	case o.Spec.Hook && object.IsWorkload(o.Body):
		return force
	case object.HoldsData(o.Key.GroupKind()):
		return "set the sync option " + leave + ", or Force=true on it to create it anew, which loses its data"
	default:
		return force + ", or " + leave
	}
}
