package sync

import (
	"cmp"
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// gate ends a stage. It waits for the stage's hooks and, if anything depends on it, for its objects to be healthy and
// its removed objects to be gone.
type gate crew

func (g gate) run(ctx context.Context) (next transition, err error) {
	p, op := g.pass, g.op
	if p.request.DryRun {
		return toNextStage, nil
	}
	gated := p.request.Wait || p.schedule.Gated(op.here())
	if err = hookRunner(g).follow(ctx); err == nil && (gated || p.schedule.HasHooks(op.here())) {
		next, err = g.awaitHealth(ctx, gated)
	}
	if err == nil && next == stay {
		err = g.awaitDeletions(ctx, gated)
	}
	switch {
	case op.stageHasFailed():
		return toDraining, nil
	case err == nil && next == stay && len(op.waits) == 0:
		return toNextStage, nil
	default:
		return next, err
	}
}

// awaitHealth fails the stage for a Degraded object, and if gated waits for the rest to be healthy.
func (g gate) awaitHealth(ctx context.Context, gated bool) (transition, error) {
	p, cursor := g.pass, &g.op.state.Cursor
	objects := lists.Filter(p.schedule.Writes(g.op.here()), func(o *desired.Object) bool { return o.Ordinary() && !o.Implied })
	if gated && g.stillWaits(ctx, objects) {
		return stay, nil
	}
	observations := p.reader.Observe(ctx, p.set, objects)
	for i, o := range objects {
		observations[i] = p.asLastSeen(ctx, o, observations[i])
	}
	uids, err := g.requirePresent(objects, observations, gated)
	if err != nil || cursor.Failed {
		return stay, err
	}
	uids = cmp.Or(uids, cursor.UIDs)
	if gated && cursor.UIDs != "" && cursor.UIDs != uids {
		// Someone has replaced an object. Its health says nothing about our manifest until that is applied to it.
		return toApplyingAgain, nil
	}
	cursor.UIDs = uids
	degradedSince := cmp.Or(cursor.DegradedSince, g.op.now())
	cursor.DegradedSince = metav1.MicroTime{}
	judge := g.readiness()
	for i, o := range objects {
		if obj := observations[i].Live; obj != nil {
			g.judgeHealth(ctx, judge, o, obj, degradedSince, gated)
		}
	}
	return stay, nil
}

// readiness judges the stage's objects in the light of what its writes have changed.
func (g gate) readiness() readiness {
	cursor := g.op.state.Cursor
	return readiness{pass: g.pass, changedBy: cursor.AppliedAt.Time, changed: cursor.Unsettled, relapse: cursor.Relapse}
}

// requirePresent checks that the stage's objects exist, and returns a digest of their UIDs. The digest is empty while
// the step waits for self-heal to create a missing object.
func (g gate) requirePresent(objects []*desired.Object, observations []live.Observation, gated bool) (string, error) {
	var uids []string
	var transient []*fault.Error
	complete := true
	for i, seen := range observations {
		switch {
		case seen.Unreadable != nil && seen.Unreadable.Transient():
			transient = append(transient, seen.Unreadable)
		case seen.Unreadable != nil:
			g.op.record(seen.Unreadable)
		case seen.Live != nil:
			uids = append(uids, string(seen.Live.GetUID()))
		case gated && healer(g).awaits(objects[i]):
			g.op.wait(Wait{For: WaitForHealth, Object: objects[i].Key, Reason: "it was deleted, and self-heal has yet to create it anew"}, objects[i].GVK().Version)
			complete = false
		case gated:
			g.op.record(objects[i].Fault(fault.Newf(fault.Health, fault.Vanished, "it was deleted while its wave was awaited: sync again")))
		}
	}
	if !complete {
		return "", fault.Join(transient...)
	}
	return lists.Digest(uids...), fault.Join(transient...)
}

// judgeHealth reports whether an object is ready. It tolerates an object that is Degraded in a way that may pass until
// the grace time is over, and then fails the stage.
func (g gate) judgeHealth(ctx context.Context, judge readiness, o *desired.Object, obj *unstructured.Unstructured, degradedSince metav1.MicroTime, gated bool) bool {
	cfg, cursor := &g.pass.sc.cfg, &g.op.state.Cursor
	graceEnds := degradedSince.Add(cfg.GraceTime)
	result := judge.ofObject(ctx, o.Body, obj, g.pass.assess(obj))
	switch degraded := result.Status == health.Degraded; {
	case degraded && (result.Final || g.op.passed(graceEnds)):
		g.op.record(o.Fault(fault.New(fault.Health, fault.Degraded, errors.New(crew(g).explain(ctx, obj, result)))))
	case degraded:
		cursor.DegradedSince = degradedSince
		g.op.lookAgainBy(graceEnds)
		crew(g).waitUntilReady(ctx, WaitForHealth, obj, result)
	case result.Status != health.Healthy && gated:
		crew(g).waitUntilReady(ctx, WaitForHealth, obj, result)
	}
	return result.Status == health.Healthy
}

// awaitDeletions waits for the objects that the stage has removed. A stage that is not gated still gives the garbage
// collector a moment, as its finalizer holds even an object without dependents. The object is then gone, and out of the
// inventory, when the sync returns.
func (g gate) awaitDeletions(ctx context.Context, gated bool) error {
	op := g.op
	patienceEnds := op.state.Cursor.AppliedAt.Add(collectorPatience)
	if !g.pass.schedule.Removes(op.here()) || !gated && op.passed(patienceEnds) || gated && g.stillAwaitsDeletion(ctx) {
		return nil
	}
	var here stageRemovals
	if err := pruner(g).judge(ctx, &here); err != nil {
		return err
	}
	for _, batch := range here.batches {
		pruner(g).awaitGone(lists.Filter(batch.Removals, func(r *decide.Removal) bool { return gated || object.AwaitsCollector(r.Live) }))
	}
	if !gated && len(op.waits) > 0 {
		op.lookAgainBy(patienceEnds)
	}
	return nil
}

// stillAwaitsDeletion reports whether an object that the last step waited for is still being deleted. It reads only
// those objects, which saves a list of every kind.
func (g gate) stillAwaitsDeletion(ctx context.Context) (still bool) {
	p := g.pass
	for _, w := range g.op.state.Waiting {
		if w.For != WaitForDeletion || p.set.Get(w.Object) != nil && !p.request.Delete {
			continue
		}
		resource, unserved := p.reader.Kinds.Find(ctx, w.Object.GroupKind().WithVersion(""))
		if unserved != nil {
			continue
		}
		obj, _ := p.reader.Get(ctx, w.Object, resource.GVK.Version) // after an error the caller lists every kind, and reports it then
		if object.IsTerminating(obj) && p.sc.app.Owner.Owns(obj) {
			g.op.waitUntilGone(obj)
			still = true
		}
	}
	return still
}
