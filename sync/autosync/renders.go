package autosync

import (
	"context"
	"reflect"
	"time"

	"github.com/syncline-io/syncline/sync/render"
)

// renders stands between a loop and its Renderer, so that looking for drift and stepping an operation cost no render.
// Only the loop's own goroutine uses it.
type renders struct {
	renderer render.Renderer

	// latest and err are the answer for comparisons, which is asked for again unless it is kept.
	latest render.Result
	err    error
	kept   bool
	// changed is set when the latest manifests are not those of the render before.
	changed bool

	// operating sends requests to pinned, the render of the running operation.
	operating bool
	pinned    *render.Result
}

func (r *renders) Render(ctx context.Context, req render.Request) (render.Result, error) {
	if r.operating {
		return r.renderPinned(ctx, req)
	}
	if !r.kept || req.HardRefresh && r.err == nil || r.expired(req.Time) {
		result, err := r.renderer.Render(ctx, req)
		if r.kept, r.err = true, err; err == nil {
			// Two renders of one revision by one Renderer differ only in random values.
			mayDiffer := result.Revision == "" || r.latest.Revision == "" || req.HardRefresh
			r.changed = r.changed || mayDiffer && !reflect.DeepEqual(result.Manifests, r.latest.Manifests)
			r.latest = result
		}
	}
	if r.err != nil {
		return render.Result{}, r.err
	}
	return r.latest, nil
}

func (r *renders) expired(now time.Time) bool {
	return r.err == nil && !r.latest.ValidUntil.IsZero() && !now.Before(r.latest.ValidUntil)
}

func (r *renders) renderPinned(ctx context.Context, req render.Request) (render.Result, error) {
	if r.pinned == nil {
		result, err := r.renderer.Render(ctx, req)
		if err != nil {
			return render.Result{}, err
		}
		r.pinned = &result
	}
	return *r.pinned, nil
}

// pin has the next operation sync exactly what was compared, if that still holds.
func (r *renders) pin(now time.Time) {
	if r.pinned = new(r.latest); r.expired(now) {
		r.pinned = nil
	}
}
