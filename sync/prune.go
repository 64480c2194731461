package sync

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/schedule"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// A prune waits for an object that only terminating pods and workloads still use: for collectorPatience in any
// operation, and for podPatience, the time that pods commonly take to stop, in one that waits for health.
const (
	collectorPatience = 5 * time.Second
	podPatience       = 2 * time.Minute
)

// predecessorPatience is how long new objects wait, as a precaution, for the pruned objects of their kind to be gone.
const predecessorPatience = 30 * time.Second

// stallPatience is how long a stage's writes wait for prunes that wait for a finalizer. One of the writes may repair the
// controller that has to remove it.
const stallPatience = 10 * time.Second

// gapPatience is how long a sync's stage waits for a kind that cannot be listed, and may have objects to prune in it.
const gapPatience = 30 * time.Second

// pruner begins a stage by removing the objects that are scheduled for it, a batch at a time. A failure stops the stage.
type pruner crew

func (pr pruner) run(ctx context.Context) (transition, error) {
	p, op := pr.pass, pr.op
	var here stageRemovals
	// One unconfirmed object holds an application's whole deletion, its hooks included.
	if p.schedule.Removes(op.here()) || p.request.Delete && !p.asked.Confirmed {
		if err := pr.judge(ctx, &here); err != nil {
			return stay, err
		}
	}
	pr.holdForConfirmation(here)
	if op.paused {
		return stay, nil
	}
	resumed := slices.ContainsFunc(op.state.Waiting, func(w Wait) bool { return w.For == WaitForDeletion })
	if !resumed && len(here.batches)+len(p.schedule.Writes(op.here())) > 0 {
		op.emit(Event{Type: EventWaveStarted, Message: op.here().String()})
	}
	for i, batches := 0, here.batches; i < len(batches); i++ {
		switch err := pr.remove(ctx, batches[i:], &here, i > 0); {
		case op.stageHasFailed():
			return toDraining, nil
		case err != nil || op.paused:
			return stay, err
		}
	}
	if err := here.TransientError(); err != nil && (p.request.Delete || op.clock.Since(op.state.Cursor.Since.Time) < gapPatience) {
		return stay, err
	}
	return toApplying, nil
}

// current returns the scheduled removals of the same objects as the given ones, leaving out those that are gone.
func (s stageRemovals) current(earlier []*decide.Removal) []*decide.Removal {
	wanted := make(map[types.UID]bool, len(earlier))
	for _, r := range earlier {
		wanted[r.Live.GetUID()] = true
	}
	return lists.Filter(s.All, func(r *decide.Removal) bool { return r.Scheduled() && wanted[r.Live.GetUID()] })
}

func (pr pruner) holdForConfirmation(here stageRemovals) {
	held := here.All
	if !pr.pass.request.Delete {
		held = nil
		for _, batch := range here.batches {
			held = append(held, batch.Removals...)
		}
	}
	for _, r := range lists.Filter(held, func(r *decide.Removal) bool { return r.NeedsConfirmation }) {
		pr.op.waitForConfirmation(r.Key)
	}
}

// remove carries out the first of the pending batches, unless it has to wait. If earlier batches have run, it first judges again whatever
// depends on them: what they have deleted, what is in use, and what is inside a Namespace or CRD.
func (pr pruner) remove(ctx context.Context, pending []schedule.Batch, here *stageRemovals, afterOthers bool) error {
	batch := pending[0]
	container := object.IsContainer(batch.Removals[0].Key.GroupKind())
	if pr.pass.request.DryRun {
		return pr.send(ctx, batch.Removals, here.judge)
	}
	if afterOthers && (container || batch.After != nil || slices.ContainsFunc(batch.Removals, (*decide.Removal).PutOff)) {
		if err := pr.judge(ctx, here); err != nil {
			return err
		}
	}
	if afterOthers {
		batch = schedule.Batch{Removals: here.current(batch.Removals), After: here.current(batch.After)}
	}
	pr.awaitEarlier(batch.After, here.batches)
	pr.awaitUsers(batch.Removals)
	pr.holdForConfirmation(stageRemovals{batches: []schedule.Batch{batch}})
	if pr.op.paused {
		return nil
	}
	if container {
		if err := hookRunner(pr).releaseLeftOver(ctx, here.Members); err != nil {
			return err
		}
	}
	needed := pr.pass.schedule.StillNeeded(here.All, pending)
	return pr.send(ctx, lists.Filter(batch.Removals, func(r *decide.Removal) bool { return r.Due() && write.NeedsRequest(r) && !needed[r.Key] }), here.judge)
}

// awaitGone pauses the step for those of the objects that have been deleted and still exist.
func (pr pruner) awaitGone(removals []*decide.Removal) {
	for _, r := range lists.Filter(removals, lingers) {
		pr.op.waitUntilGone(r.Live)
	}
}

// stall describes prunes that wait for a finalizer.
type stall struct {
	// pruned are the kinds of which no new object is created yet, as the stage prunes others of the same kind.
	pruned map[schema.GroupKind]bool
}

// holds reports whether a write still has to wait for the prunes. A nil stall holds none.
func (s *stall) holds(d *decide.Decision) bool {
	return s != nil && d.Action == decide.Create && s.pruned[d.Object.Key.GroupKind()]
}

// awaitEarlier is awaitGone for the objects that a batch comes after. It notes when they have stalled the stage.
func (pr pruner) awaitEarlier(removals []*decide.Removal, batches []schedule.Batch) {
	op := pr.op
	if pr.awaitGone(removals); !op.paused || len(pr.pass.schedule.Writes(op.here())) == 0 {
		return
	}
	waited := op.waitedFor(WaitForDeletion)
	if waited < stallPatience {
		op.lookAgainBy(op.clock.Now().Add(stallPatience - waited))
		return
	}
	op.stall = &stall{pruned: map[schema.GroupKind]bool{}}
	if waited < predecessorPatience {
		op.lookAgainBy(op.clock.Now().Add(predecessorPatience - waited))
		for _, batch := range batches {
			for _, r := range batch.Removals {
				op.stall.pruned[r.Key.GroupKind()] = true
			}
		}
	}
}

// lingers holds for an object that has been deleted, and that a finalizer still holds.
func lingers(r *decide.Removal) bool { return r.Due() && !r.Release && object.IsTerminating(r.Live) }

// awaitUsers pauses the step for objects whose users are all being deleted. Any other object in use is left to a later
// sync, and so are these if their users are not gone in time.
func (pr pruner) awaitUsers(removals []*decide.Removal) {
	patience := collectorPatience
	if pr.pass.request.Wait {
		patience = podPatience
	}
	ends := pr.op.patienceEnds(pr.op.state.Cursor.Since.Time, patience)
	for _, r := range removals {
		if r.PutOff() && r.Use.Ending && !pr.op.passed(ends) {
			pr.op.wait(Wait{For: WaitForDeletion, Object: r.Use.By, Reason: "it needs " + r.Key.String() + ", which is to be pruned"}, "")
			pr.op.lookAgainBy(ends)
			pr.op.lookAgainBy(pr.op.clock.Now().Add(time.Second)) // pods are not watched
		}
	}
}

// predecessors returns the objects of a kind that the stage has pruned, and that are not gone yet.
func (pr pruner) predecessors(ctx context.Context, kind schema.GroupKind) ([]*decide.Removal, error) {
	if !pr.pass.schedule.Removes(pr.op.here()) || pr.pass.request.DryRun {
		return nil, nil
	}
	var here stageRemovals
	err := pr.judge(ctx, &here)
	return lists.Filter(schedule.Predecessors(here.batches, kind), lingers), err
}

// awaitPredecessors pauses the step, before it creates objects of a kind, until the pruned ones of that kind are gone.
// After predecessorPatience it goes on anyway: a pruned object may be stuck for good, or be held until the stage's
// other writes are done.
func (pr pruner) awaitPredecessors(ctx context.Context, kind schema.GroupKind) error {
	remaining, err := pr.predecessors(ctx, kind)
	since := pr.op.clock.Now()
	for _, w := range pr.op.state.Waiting {
		if w.For == WaitForDeletion && w.Object.GroupKind() == kind && w.Since.Time.Before(since) {
			since = w.Since.Time
		}
	}
	if ends := since.Add(predecessorPatience); len(remaining) > 0 && !pr.op.passed(ends) {
		pr.awaitGone(remaining)
		pr.op.lookAgainBy(ends)
	}
	return err
}

// send removes the objects concurrently, and returns the transient errors.
func (pr pruner) send(ctx context.Context, removals []*decide.Removal, judge *decide.Judge) error {
	type result struct {
		removal *decide.Removal
		err     *fault.Error
	}
	p := pr.pass
	var transient []*fault.Error
	for i, done := range lists.InParallel(p.sc.cfg.Concurrency, removals, func(r *decide.Removal) (done result) {
		done.removal = r
		if r.Due() {
			done.removal, done.err = p.writer.Remove(ctx, r, judge)
		}
		return done
	}) {
		switch task := p.removalTask(removals[i]); {
		case done.err != nil && done.err.Transient():
			transient = append(transient, done.err)
		case done.err != nil:
			pr.op.failTask(task, done.err)
		case removals[i].PutOff(): // only a dry run comes here with an object that is still in use
			pr.op.report(task, OutcomeUnverified, "it has to be out of use first: "+removals[i].Keep)
		case done.removal.Due():
			pr.op.done(task)
		}
	}
	return fault.Join(transient...)
}
