package sync

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
)

// This file and unchanged.go have all that the engine does with a Cluster's cache. What is read from the cache may be a
// moment old, so it only ever leads to a Status, to more waiting, or to the end of a sync that has nothing to do.

func (sc *SyncContext) readsCache() bool { return sc.live.HasCache && !sc.stale.Load() }

// fromCache returns the same application with reads that may be a moment old, unless a hard refresh is due.
func (sc *SyncContext) fromCache() *SyncContext {
	if !sc.readsCache() {
		return sc
	}
	cached := *sc
	cached.live = sc.live.FromCache()
	return &cached
}

// rehearsal runs a whole operation against the cache, to see whether it has anything to do. It can write nothing, and
// its events are held back.
type rehearsal struct {
	pass *pass
	// bookkeeping is the read-only View for the account that writes the inventory, and writes for the one that writes objects.
	bookkeeping, writes *live.View
	events              []Event
}

// newRehearsal prepares to run the request against the cache. It returns nil if there is no cache, or the request is
// for more than making the objects match.
func (p *pass) newRehearsal() *rehearsal {
	sc, req := *p.sc.fromCache(), p.request
	bookkeeping, cached := sc.live.Cluster.(*live.View)
	if !cached || req.Delete || req.DryRun || req.ExpectPlan != "" || p.asked.Adopt || p.asked.AwaitsApps || len(sc.policy.denials) > 0 {
		return nil
	}
	r := &rehearsal{bookkeeping: bookkeeping, writes: live.NewView(sc.policy.writes)}
	sc.policy.writes, sc.cfg.Logger, sc.eventMu = r.writes, logr.Discard(), &sync.Mutex{}
	if sc.cfg.OnEvent != nil || p.events.log.Enabled() {
		sc.cfg.OnEvent = func(event Event) { r.events = append(r.events, event) }
	}
	r.pass, _ = sc.pinnedPass(p.asked.Operation, req, p.pinnedAt) // the request has been checked
	return r
}

// syncFromCache ends a sync that the cache shows to have nothing to write and nothing to wait for. For any other sync
// it returns false, and has only given the pass its rendered manifests. The error is the Renderer's.
func (p *pass) syncFromCache(ctx context.Context) (result Result, done bool, err error) {
	r := p.newRehearsal()
	if r == nil {
		return Result{}, false, nil
	}
	result, done, err = r.run(ctx)
	if !done {
		if !r.pass.asked.Upgrade { // the cache may be wrong that the sync is an upgrade
			p.source = r.pass.source
		}
		if slices.ContainsFunc(fault.All(err), func(e *fault.Error) bool { return e.Layer == fault.Render }) && r.pass.source == nil {
			return Result{}, false, err
		}
		return Result{}, false, nil
	}
	for _, event := range r.events {
		p.events.emit(event)
	}
	return result, true, nil
}

func (r *rehearsal) run(ctx context.Context) (result Result, done bool, err error) {
	planning, cancel := r.pass.withinTimeout(ctx)
	defer cancel()
	if idle, err := r.seemsIdle(planning); !idle {
		return Result{}, false, err
	}
	first, err := r.pass.start(planning, false)
	if err != nil {
		return Result{}, false, err
	}
	result, err = first.run(ctx)
	return result, err == nil && result.State.Phase == Succeeded && !r.bookkeeping.HasRefused() && !r.writes.HasRefused(), err
}

// seemsIdle reports whether the cache shows nothing to write or remove. This quick check keeps a sync that has work to
// do from making the requests of a plan twice.
func (r *rehearsal) seemsIdle(ctx context.Context) (bool, error) {
	p := r.pass
	if recorded, err := p.reader.Inventory(ctx); err != nil || !recorded.Exists() || recorded.Claim.Unfinished() {
		return false, fault.Join(err)
	}
	removals, _, err := p.findRemovals(ctx)
	if err != nil || len(removals.Gaps) > 0 || len(removals.Scheduled()) > 0 {
		return false, err
	}
	p.rehearsed = &removals
	present := make(map[cluster.Key]bool, len(removals.Members))
	for _, obj := range slices.Concat(removals.Members, removals.Patched) {
		present[cluster.KeyOf(obj)] = true
	}
	always := lists.Filter(p.set.Targets, func(o *desired.Object) bool { return o.Phase != hooks.SyncFail })
	if slices.ContainsFunc(always, func(o *desired.Object) bool { return o.Spec.Hook || !o.Implied && !o.CreateOnly() && !present[o.Key] }) {
		return false, nil
	}
	// The decision on a workload with RestartOnChange needs the schedule.
	plain := lists.Filter(always, func(o *desired.Object) bool { return o.RestartsFor() == nil })
	return !slices.ContainsFunc(p.decide(ctx, plain), func(d *decide.Decision) bool { return d.Action != decide.Unchanged }), nil
}

// stillWaits reports whether the cache shows objects that are not ready yet, and if so pauses the step for them. The
// gate opens, fails or times out only for what is read from the server.
func (g gate) stillWaits(ctx context.Context, objects []*desired.Object) bool {
	p, op, cursor := g.pass, g.op, &g.op.state.Cursor
	waited := slices.ContainsFunc(op.state.Waiting, func(w Wait) bool { return w.For == WaitForHealth })
	endsSoon := func(deadline time.Time) bool {
		return !deadline.IsZero() && deadline.Sub(op.clock.Now()) <= 2*p.sc.cfg.PollInterval
	}
	if !p.sc.live.HasCache || !waited || !cursor.DegradedSince.IsZero() || endsSoon(op.deadline()) || endsSoon(op.waveDeadline()) {
		return false
	}
	observations := p.reader.For(p.sc.live.FromCache()).Observe(ctx, p.set, objects)
	judge := g.readiness()
	uids, judged := make([]string, len(objects)), make([]ready, len(objects))
	for i, seen := range observations {
		if _, expires := objects[i].TimeToLive(); seen.Live == nil || expires { // the gate records when it last saw such a Job
			return false
		}
		uids[i], judged[i] = string(seen.Live.GetUID()), judge.ofObject(ctx, objects[i].Body, seen.Live, p.assess(seen.Live))
	}
	if lists.Digest(uids...) != cursor.UIDs || slices.ContainsFunc(judged, func(r ready) bool { return r.Status == health.Degraded }) {
		return false
	}
	var still bool
	for i, seen := range observations {
		if judged[i].Status != health.Healthy {
			crew(g).waitUntilReady(ctx, WaitForHealth, seen.Live, judged[i])
			still = true
		}
	}
	return still
}
