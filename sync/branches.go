package sync

import (
	"cmp"
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

// branches writes the objects of a stage that have dependencies, each as soon as its dependencies are ready. They
// follow the stage's other objects, in an order in which each comes after all that it waits for.
//
// The cursor counts only the objects up to the first that still waits, so that the State does not grow. For the objects beyond
// the cursor, a later step finds out from the cluster which are written: they are in sync, or have the operation's annotation.
type branches struct {
	*applier
	awaited *awaited
	// passed has the objects that need no more writing. The value is the task to report if the step
	// found the object unchanged.
	passed map[*desired.Object]*Task
	// waits are what the batches so far wait for. They are set aside, so that one batch's waits do not hold the next.
	waits []Wait
}

func (a *applier) newBranches() *branches {
	b := &branches{applier: a, passed: map[*desired.Object]*Task{}}
	b.awaited = newAwaited(a.crew, func(o *desired.Object) bool { _, passed := b.passed[o]; return passed })
	if !a.op.stageHasFailed() { // else the cursor has also passed an object whose write has failed
		for _, o := range a.pass.schedule.Writes(a.op.here())[:a.op.state.Cursor.Applied] {
			b.passed[o] = nil
		}
	}
	return b
}

func (b *branches) run(ctx context.Context) (transition, error) {
	op, cursor := b.op, &b.op.state.Cursor
	if err := hookRunner(b.crew).follow(ctx); err != nil {
		return stay, err
	}
	b.setWaitsAside()
	b.awaited.degradedSince, cursor.DegradedSince = cmp.Or(cursor.DegradedSince, op.now()), metav1.MicroTime{}
	errs := b.writeWhatIsDue(ctx)
	switch remaining := b.pass.schedule.NextBatch(op.here(), cursor.Applied); {
	case op.stageHasFailed():
		return toDraining, nil
	case remaining == nil:
		b.triedNow, op.paused = 0, op.paused && slices.ContainsFunc(op.state.Hooks, func(run HookRun) bool { return !isRunning(run) && !run.Released })
		cursor.DegradedSince = metav1.MicroTime{}
		return toAwaiting, nil
	default:
		op.waits = append(b.waits, op.waits...)
		return stay, errs
	}
}

// writeWhatIsDue writes every object whose dependencies are ready. It goes on after an error, which holds up only the
// objects that depend on the one that failed.
func (b *branches) writeWhatIsDue(ctx context.Context) (errs error) {
	op, cursor := b.op, &b.op.state.Cursor
	for done := cursor.Applied; ctx.Err() == nil && b.mayGoOn(); {
		batch := b.pass.schedule.NextBatch(op.here(), done)
		if batch == nil || !b.windowIsOpen() {
			break
		}
		due, err := b.awaited.due(ctx, batch)
		b.setWaitsAside()
		errs = errors.Join(errs, err, b.write(ctx, due))
		b.setWaitsAside()
		b.advanceCursor()
		done += len(batch)
		b.triedNow = done
	}
	return errors.Join(errs, ctx.Err())
}

func (b *branches) setWaitsAside() { b.waits, b.op.waits = append(b.waits, b.op.waits...), nil }

func (b *branches) write(ctx context.Context, due []*desired.Object) error {
	p := b.pass
	var open []*desired.Object
	for i, seen := range p.reader.Observe(ctx, p.set, due) {
		if o := due[i]; hookRunner(b.crew).hasStarted(o) || o.Ordinary() && seen.Current() != nil && decide.WrittenBy(p.asked, o, seen.Live) {
			b.passed[o] = nil
		} else {
			open = append(open, o)
		}
	}
	if len(open) == 0 || !b.kindIsServed(ctx, open) {
		return nil
	}
	decisions := p.decide(ctx, open)
	if err := b.prepare(ctx, decisions); err != nil || len(b.op.waits) > 0 {
		return err
	}
	outcomes := b.applier.write(ctx, decisions)
	for _, outcome := range lists.Filter(outcomes, isWritten) {
		d := outcome.Decision
		b.passed[d.Object] = nil
		if d.Action == decide.Unchanged && !p.omits(d) {
			b.passed[d.Object] = new(p.writeTask(d))
		}
	}
	_, err := b.settle(ctx, outcomes, true)
	return err
}

// advanceCursor moves the cursor past the objects that are done. It reports an unchanged object only then, so that no
// later step reports it again.
func (b *branches) advanceCursor() {
	cursor := &b.op.state.Cursor
	for _, o := range b.pass.schedule.Writes(b.op.here())[cursor.Applied:] {
		unchanged, passed := b.passed[o]
		if !passed {
			return
		}
		if unchanged != nil && cursor.Applied >= cursor.Tried {
			b.op.done(*unchanged)
		}
		cursor.Applied++
		cursor.Tried = max(cursor.Tried, cursor.Applied)
	}
}

// dependenciesOf returns what an object waits for inside its stage, or nil if there is nothing. A dry run waits for nothing.
func (c crew) dependenciesOf(o *desired.Object) *schedule.Dependencies {
	if c.pass.request.DryRun {
		return nil
	}
	return c.pass.schedule.Dependencies(o)
}
