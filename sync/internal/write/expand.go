package write

import (
	"context"
	"fmt"

	"github.com/syncline-io/syncline/sync/internal/decide"
)

// expandClaims resizes the PVCs of a StatefulSet that is about to be recreated. The old StatefulSet stays until the
// last is done, so after a crash it still differs from its manifest, and the remaining PVCs are found again.
func (w Writer) expandClaims(ctx context.Context, d *decide.Decision) error {
	for _, e := range d.Expansions {
		size := fields{"resources": fields{"requests": fields{"storage": e.Size.String()}}}
		if err := w.senderOn(e.Claim).edit(ctx, fields{}, size); err != nil {
			return fmt.Errorf("its PVC %s cannot be expanded: %w", e.Claim.GetName(), err)
		}
	}
	return nil
}

// tryExpansion has the server try every resize by a dry run. A resize cannot be undone, so none is sent before that.
func (w Writer) tryExpansion(ctx context.Context, d *decide.Decision) error {
	w.Dry = true
	return w.expandClaims(ctx, d)
}
