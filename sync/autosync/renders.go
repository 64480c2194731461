package autosync

import (
	"context"
	"time"

	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/render"
)

// renders caches the results of a loop's Renderer, so that looking for drift and stepping an operation cost no render. Only
// the loop's own goroutine uses it.
type renders struct {
	renderer render.Renderer
	clock    clock.PassiveClock

	// latest and err are the outcome of the last render for a comparison. They are reused while kept is set.
	latest desired.KeptRender
	err    error
	kept   bool
	// changed is set when the latest manifests are not those of the render before.
	changed bool
	// moved is set when a source without revisions has rendered other objects than before. edited is set once the next
	// render has repeated those objects, which shows a real edit and not random values.
	moved, edited bool
	rendered      bool
	empty         emptyFiles
	// upgrade is set if latest was rendered as an upgrade and not as an install. other is the last render of the other sort.
	upgrade bool
	other   *desired.KeptRender

	// operating is set during a call for the running operation. Render then returns pinned, which is that operation's render.
	operating     bool
	pinned        *render.Result
	pinnedUpgrade bool
}

func (r *renders) Render(ctx context.Context, req render.Request) (render.Result, error) {
	if r.operating {
		return r.renderPinned(ctx, req)
	}
	r.turnTo(req.Upgrade)
	if !r.kept || req.HardRefresh && r.err == nil || r.expired(req.Time) {
		result, err := r.renderer.Render(ctx, req)
		r.empty.observe(result.Empty, req.Time, r.clock.Now())
		r.kept, r.err = true, err
		if err == nil {
			r.take(result, req.HardRefresh)
			return result, nil
		}
	}
	if r.err != nil {
		return render.Result{}, r.err
	}
	return r.latest.Unpack(), nil
}

// turnTo swaps latest and other when the request changes between install and upgrade, so that a render is compared with the
// last of its own sort. A comparison asks for both until a takeover has begun.
func (r *renders) turnTo(upgrade bool) {
	if upgrade == r.upgrade {
		return
	}
	before := r.latest
	if r.other != nil {
		r.latest = *r.other
	}
	r.upgrade, r.kept = upgrade, false
	if r.rendered {
		r.other = &before
	}
}

func (r *renders) take(result render.Result, hard bool) {
	next := r.latest.Next(result)
	// Two renders of one revision by one Renderer differ only in random values, unless it reads the cluster.
	mayDiffer := result.Revision == "" || r.latest.Revision == "" || hard || result.ReadsCluster
	differs := mayDiffer && !next.HasObjectsOf(r.latest)
	r.changed = r.changed || differs
	r.moved = r.moved || differs && r.rendered && result.Revision == ""
	r.edited = r.moved && !differs
	r.latest, r.rendered = next, true
}

func (r *renders) forgetEdit() { r.moved, r.edited = false, false }

func (r *renders) expired(now time.Time) bool {
	return r.err == nil && !r.latest.ValidUntil.IsZero() && !now.Before(r.latest.ValidUntil)
}

func (r *renders) renderPinned(ctx context.Context, req render.Request) (render.Result, error) {
	if r.pinned != nil && r.pinnedUpgrade && !req.Upgrade { // Start renders an install to look for a takeover
		return r.renderer.Render(ctx, req)
	}
	if r.pinned == nil || r.pinnedUpgrade != req.Upgrade {
		result, err := r.renderer.Render(ctx, req)
		if err != nil {
			return render.Result{}, err
		}
		r.pinned, r.pinnedUpgrade = &result, req.Upgrade
	}
	return *r.pinned, nil
}

// pin makes the next operation sync exactly the render that was compared, unless that has expired.
func (r *renders) pin(now time.Time) {
	r.pinned, r.pinnedUpgrade = new(r.latest.Unpack()), r.upgrade
	if r.expired(now) {
		r.pinned = nil
	}
}
