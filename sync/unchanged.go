package sync

import (
	"context"
	"reflect"
	"slices"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// This file skips a comparison whose outcome is known. It still renders and reads. If the render and every read are the
// same as in the last comparison, and that depended on nothing else, the last Status is returned again.

// lastComparison holds the render, the reads and the Status of the last comparison. It never changes once it is stored.
type lastComparison struct {
	render desired.KeptRender
	// trail has the comparison's reads. It is nil unless the status may be returned again.
	trail  *live.Trail
	status Status
}

// compareCached is [comparer.compare] for a pass that reads from the cache and records its reads in trail.
func (c comparer) compareCached(ctx context.Context, trail *live.Trail, status *Status) error {
	p := c.pass
	// Under Helm's rules the cluster decides what is rendered. A caller's assessor may look at anything, such as the time.
	if len(p.sc.policy.denials) > 0 || p.asked.FollowsHelm() || !reflect.ValueOf(p.sc.cfg.Health).IsZero() {
		return c.compare(ctx, status)
	}
	result, err := p.render(ctx, false)
	if err != nil {
		return err
	}
	next := &lastComparison{}
	last := p.sc.compared.Load()
	if last != nil {
		next.render = last.render
	}
	if last == nil || !last.render.Is(result) {
		next.render = next.render.Next(result)
	} else if last.trail != nil && last.trail.Holds(ctx, p.sc.cfg.Cluster) {
		*status = last.status.copyOfSynced()
		p.sc.live.Memory.DropObjects()
		c.log(status)
		return nil
	}
	if err := p.checkSource(result); err != nil {
		return err
	}
	if err = c.compare(ctx, status); err == nil && ctx.Err() == nil && trail.IsComplete() && c.wouldRepeat(ctx, status) {
		next.trail, next.status = trail, status.copyOfSynced()
	}
	p.sc.compared.Store(next)
	return err
}

// wouldRepeat reports whether a comparison has found every object synced, and depends on nothing but its render
// and its recorded reads.
func (c comparer) wouldRepeat(ctx context.Context, status *Status) bool {
	p := c.pass
	// Whether an object is ready can depend on the time, and so can the right to a Lease and the end of a Job.
	if slices.ContainsFunc(status.Objects, func(o ObjectStatus) bool { return o.Sync != Synced || o.readiness != health.Result{} }) ||
		slices.ContainsFunc(p.source.Manifests, func(m *desired.Manifest) bool { return m.WrittenKey.GroupKind() == object.Lease }) {
		return false
	}
	decider := p.newDecider(ctx)
	for o, d := range p.decisions {
		if _, expires := o.TimeToLive(); expires || decider.Recall(o, d.Observation) == nil {
			return false
		}
	}
	return true
}

// copyOfSynced returns a copy that shares no slice with s. The objects of s must have no difference.
func (s Status) copyOfSynced() Status {
	s.Objects, s.Warnings, s.ChangedHooks = slices.Clone(s.Objects), slices.Clone(s.Warnings), slices.Clone(s.ChangedHooks)
	for i := range s.Objects {
		d := &s.Objects[i].Diff
		d.Ignored, d.Manual, d.Advice = slices.Clone(d.Ignored), slices.Clone(d.Manual), slices.Clone(d.Advice)
	}
	return s
}
