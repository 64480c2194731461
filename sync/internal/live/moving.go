package live

import (
	"context"

	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
)

// readMoving observes the objects whose API version the operation has yet to add to their CRD. It reads each in a
// version that is served already, so that an object which only changes its version does not count as missing.
func (r *Reader) readMoving(ctx context.Context, objects []*desired.Object) {
	lists.InParallel(r.cfg.Concurrency, objects, func(o *desired.Object) Observation {
		seen, _ := r.Observed(o)
		served, unserved := r.Kinds.Find(ctx, o.Key.GroupKind().WithVersion(""))
		if o.Definition == nil || !o.Ordinary() || unserved != nil {
			return seen
		}
		var err error
		if seen.Live, err = r.Get(ctx, o.Key, served.GVK.Version); err != nil {
			seen = failedRead(o, fault.OfRequest(fault.Observe, err))
		}
		return r.remember(o, seen)
	})
}
