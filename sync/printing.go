package sync

import (
	"context"
	"slices"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

// This file has the part of the planner that turns an operation into a Plan.

// print returns the public form of an operation.
func (pl planner) print(ctx context.Context, op prepared) Plan {
	p := pl.pass
	plan := Plan{Revision: p.source.Revision, DependsOn: slices.Clone(p.awaitedApps()), Warnings: publishWarnings(op.warnings)}
	for _, stray := range op.strays {
		plan.Adopted = append(plan.Adopted, adoptionTask(stray))
	}
	for _, task := range pl.foresee(ctx, op.tasks) {
		var printed Task
		switch {
		case task.Removal != nil:
			printed = p.removalTask(task.Removal)
		case p.omits(task.Decision) || task.Decision.Waits():
			continue
		default:
			printed = pl.plannedTask(ctx, task.Decision)
			printed.Object.Name = task.Decision.Object.WrittenKey.Name
		}
		if printed.Action == ActionDelete || printed.Action == ActionRecreate {
			printed.Reason = sentences(printed.Reason, op.takesAlong[printed.Object])
		}
		if last := len(plan.Stages) - 1; last < 0 || plan.Stages[last].Phase != task.Phase || plan.Stages[last].Wave != task.Wave {
			plan.Stages = append(plan.Stages, Stage{Phase: task.Phase, Wave: task.Wave})
		}
		stage := &plan.Stages[len(plan.Stages)-1]
		stage.Tasks = append(stage.Tasks, printed)
	}
	pastOf(p).showIdleHooks(&plan, op.owed)
	for _, r := range op.removals.All {
		if !r.Scheduled() && p.asked.Selects(r.Key) {
			plan.Kept = append(plan.Kept, p.keptTask(r))
		}
	}
	return plan
}

// foresee corrects the decisions on objects that an earlier task of the same operation creates or deletes: a hook of
// several phases, and what is inside a Namespace or CRD that is recreated.
func (pl planner) foresee(ctx context.Context, tasks []schedule.Task) []schedule.Task {
	decider, exists := pl.pass.newDecider(ctx), map[cluster.Key]bool{}
	for i, task := range tasks {
		if task.Removal != nil {
			exists[task.Removal.Key] = task.Removal.Release
			continue
		}
		d := task.Decision
		existsThen, touched := exists[d.Object.Key]
		if d.Skipped {
			continue
		}
		if existsThen && d.Object.Spec.Hook {
			d = decider.AfterEarlierRun(d)
		} else if touched && !existsThen {
			d = decider.Decide(ctx, d.Object, live.Observation{})
		}
		d.Foreseen = d != task.Decision
		tasks[i].Decision, exists[d.Object.Key] = d, true
		if d.Action == decide.Recreate && object.IsContainer(d.Object.Key.GroupKind()) {
			inside := object.ContentOf(d.Object.Body)
			for _, o := range lists.Filter(pl.pass.set.Targets, func(o *desired.Object) bool { return inside(o.Key) }) {
				exists[o.Key] = false
			}
		}
	}
	return tasks
}
