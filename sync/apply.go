package sync

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/preflight"
	"github.com/syncline-io/syncline/sync/internal/schedule"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// applier writes the objects of a stage, a batch at a time. A failed write does not stop the others.
type applier struct {
	crew
	// triedNow counts the objects of the cursor's stage, from its start, up to the last whose write this step has sent.
	triedNow int
	// justWritten are the CRDs, classes and ServiceAccounts that this step has written.
	justWritten map[cluster.Key]bool
	// cleared are the kinds whose new objects need not wait for pruned objects of the same kind to be gone.
	cleared map[kindInStage]bool
	// course tells a dry run what the earlier writes of the operation would have changed.
	course *preflight.Course
}

type kindInStage struct {
	stage schedule.Position
	kind  schema.GroupKind
}

func (a *applier) run(ctx context.Context) (transition, error) {
	if a.pass.request.DryRun && a.course == nil {
		if err := a.pretend(ctx); err != nil {
			return stay, err
		}
	}
	return a.applyStage(ctx)
}

func (a *applier) applyStage(ctx context.Context) (transition, error) {
	op, cursor := a.op, &a.op.state.Cursor
	for {
		batch := a.pass.schedule.NextBatch(op.here(), cursor.Applied)
		if batch == nil {
			break
		}
		if a.dependenciesOf(batch[0]) != nil {
			return a.newBranches().run(ctx)
		}
		if !a.windowIsOpen() {
			return stay, nil
		}
		batch = a.joinTied(ctx, batch)
		if next, err := a.applyBatch(ctx, batch); next != stay || err != nil {
			return next, err
		}
		if len(op.waits) > 0 { // a hook of this stage may fail meanwhile
			if err := hookRunner(a.crew).follow(ctx); err != nil || !op.stageHasFailed() {
				return stay, err
			}
			break
		}
		cursor.Applied += len(batch)
	}
	if op.stageHasFailed() {
		return toDraining, nil
	}
	a.triedNow = 0
	return toAwaiting, nil
}

// pretend prepares a dry run, whose writes are not stored: it decides on each object as the tasks before it would leave it.
func (a *applier) pretend(ctx context.Context) error {
	p := a.pass
	removals, _, err := p.findRemovals(ctx)
	if err != nil {
		return err
	}
	p.decide(ctx, p.schedule.AllWrites())
	tasks := planner{p}.foresee(ctx, p.tasks(removals))
	for _, task := range tasks {
		if d := task.Decision; d != nil {
			p.decisions[d.Object] = d
		}
	}
	a.course = preflight.NewCourse(tasks)
	return nil
}

func (a *applier) applyBatch(ctx context.Context, batch []*desired.Object) (transition, error) {
	p, cursor := a.pass, &a.op.state.Cursor
	repeated, end := cursor.Applied < cursor.Tried, cursor.Applied+len(batch)
	batch = lists.Filter(batch, func(o *desired.Object) bool { return !hookRunner(a.crew).hasStarted(o) })
	if len(batch) == 0 || !p.request.DryRun && !a.kindIsServed(ctx, batch) {
		return stay, nil
	}
	decisions := p.decide(ctx, batch)
	if err := a.prepare(ctx, decisions); err != nil || len(a.op.waits) > 0 {
		return stay, err
	}
	if repeated && len(a.op.state.Waiting) > 0 {
		// An object that an earlier step replaced before it had to wait is in sync now, and needs no second write.
		decisions = lists.Filter(decisions, func(d *decide.Decision) bool {
			return d.Action != decide.Replace || d.Diff().Modified() || !p.sc.app.Owner.Owns(d.Live)
		})
	}
	cursor.Tried, a.triedNow = max(cursor.Tried, end), end
	return a.settle(ctx, a.retryInOrder(ctx, a.write(ctx, decisions)), repeated)
}

func (a *applier) write(ctx context.Context, decisions []*decide.Decision) []write.Outcome {
	p, decider := a.pass, a.pass.newDecider(ctx)
	return lists.InParallel(p.sc.cfg.Concurrency, decisions, func(d *decide.Decision) write.Outcome { return p.writer.Apply(ctx, d, decider) })
}

// runAhead writes the stage's other objects while a prune or a write keeps failing, since one of them may be the
// repair. It skips hooks, recreations and Jobs with a time to live, and ignores failures: the stage handles those when it gets there.
func (a *applier) runAhead(ctx context.Context) {
	p, cursor := a.pass, &a.op.state.Cursor
	if bookkeeper(a.crew).recordPlacesOf(ctx, p.set.Targets) != nil {
		return
	}
	ahead, waits, paused := a.newBranches(), a.op.waits, a.op.paused
	defer func() { a.op.waits, a.op.paused = waits, paused }() // the step ends with the earlier error or waits, not with these
	for done := max(cursor.Applied, a.triedNow); ctx.Err() == nil && a.mayGoOn(); {
		batch := p.schedule.NextBatch(a.op.here(), done)
		if batch == nil {
			return
		}
		due, _ := ahead.awaited.due(ctx, lists.Filter(batch, func(o *desired.Object) bool { return o.Ordinary() && !removesItself(o) }))
		decisions := lists.Filter(p.decide(ctx, due), func(d *decide.Decision) bool {
			return d.Unserved == nil && d.Action != decide.Recreate && (d.Action != decide.Replace || d.Diff().Modified()) && !a.op.stall.holds(d)
		})
		for _, outcome := range lists.Filter(a.write(ctx, decisions), isWritten) {
			ahead.passed[outcome.Decision.Object] = nil
			a.noteWritten(outcome, done < cursor.Tried)
		}
		done += len(batch)
		cursor.Tried = max(cursor.Tried, done)
	}
}

func (a *applier) mayGoOn() bool { return a.obstacle() == write.NoObstacle }

func isWritten(outcome write.Outcome) bool {
	return outcome.Err == nil && outcome.Blocked == "" && !outcome.Unconfirmed
}

// prepare records the batch's kinds and namespaces in the inventory, and waits for the pruned objects
// that new ones may replace.
func (a *applier) prepare(ctx context.Context, decisions []*decide.Decision) error {
	books, first := bookkeeper(a.crew), decisions[0]
	if !books.isHome(first.Object) || first.Current() != nil {
		// The first call covers every object at once. A later one can only add objects that turn out to be patched.
		objects := a.pass.set.Targets
		if a.pass.groundwork.recordedAll {
			objects = nil
			for _, d := range decisions {
				objects = append(objects, d.Object)
			}
		}
		if err := books.recordPlacesOf(ctx, objects); err != nil {
			return err
		}
		a.pass.groundwork.recordedAll = true
	}
	place := kindInStage{a.op.here(), first.Object.Key.GroupKind()}
	if a.cleared[place] || !slices.ContainsFunc(decisions, func(d *decide.Decision) bool { return d.Action == decide.Create }) {
		return nil
	}
	err := pruner(a.crew).awaitPredecessors(ctx, place.kind)
	a.cleared[place] = err == nil && len(a.op.waits) == 0
	return err
}
