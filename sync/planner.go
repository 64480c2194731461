package sync

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

// planner looks at everything before an operation starts, checks it and lays it out.
type planner struct{ pass *pass }

// prepared is an operation that may start. Its schedule is the pass's.
type prepared struct {
	removals decide.Removals
	// strays are the objects that the scan of App.Adopt has found. They are adopted before the tasks run.
	strays []*unstructured.Unstructured
	tasks  []schedule.Task
	// owed are the hooks of earlier operations that this one deletes by HookSucceeded, without running them.
	owed []*unstructured.Unstructured
	// takesAlong says, for a Namespace or CRD that is deleted, which objects of others are deleted with it.
	takesAlong map[cluster.Key]string
	warnings   []fault.Warning
	// nothingToDelete is set for the deletion of an application that is already gone, whose delete hooks must not run again.
	nothingToDelete bool
	// review is zero unless the request expects a plan.
	review reviewRecord
}

// prepare returns the operation, or every reason to refuse it.
func (pl planner) prepare(ctx context.Context) (prepared, error) {
	p, policy := pl.pass, pl.pass.sc.policy
	if len(policy.denials) > 0 { // the application may not even look at the cluster's objects
		if p.loadSet(ctx) != nil { // the denials matter more than a fault of the source
			return prepared{}, fault.Join(policy.denials...)
		}
		return prepared{}, fault.Join(append([]*fault.Error{pl.closedWindow()}, policy.violations(p.set)...)...)
	}
	removals, _, err := p.findRemovals(ctx)
	if err != nil {
		return prepared{}, err
	}
	p.schedule = schedule.New(p.set, p.asked, removals.Scheduled())
	remains := slices.ContainsFunc(removals.All, func(r *decide.Removal) bool { return r.Due() && !r.Hook })
	if p.request.Delete && !removals.Inventory.Exists() && !remains && len(removals.Gaps) == 0 {
		op := prepared{nothingToDelete: true, removals: decide.Removals{Snapshot: removals.Snapshot}}
		op.warnings = pl.strandedObjects(ctx, op)
		return op, nil
	}
	decisions := p.decide(ctx, p.schedule.AllWrites())
	if ctx.Err() != nil { // the decisions may be incomplete
		return prepared{}, fault.New(fault.Compare, fault.Unavailable, context.Cause(ctx))
	}
	op := prepared{removals: removals, strays: p.strays(removals), tasks: p.tasks(removals), owed: p.owedCleanUps(ctx, removals.Members)}
	unreadable, missing := pl.checkOutside(ctx)
	found := pl.check(ctx, op)
	if err := fault.Join(slices.Concat(pl.checkRequest(op), p.schedule.Refusals(), unreadable, found.refusals)...); err != nil {
		return prepared{}, err
	}
	if err := removals.Outage(); err != nil {
		return prepared{}, err
	}
	op.warnings = slices.Concat(p.warnings(ctx, decisions, removals), found.dropped, found.namespaces, pl.unassessedKinds(op.tasks),
		found.stranded, p.droppedProtections(), waitingObjects(decisions), missing)
	if err := pl.countWhatGoesAlong(ctx, &op); err != nil {
		return prepared{}, err
	}
	return op, nil
}

func (pl planner) closedWindow() *fault.Error {
	if decision := pl.pass.sc.Window(pl.pass.request); !decision.Allowed {
		return fault.New(fault.Window, fault.WindowClosed, &WindowError{decision})
	}
	return nil
}

// checkRequest returns the reasons to refuse the request as a whole. Some of them may be nil.
func (pl planner) checkRequest(op prepared) []*fault.Error {
	p, errs := pl.pass, []*fault.Error{pl.closedWindow()}
	prunes := p.request.Prune && !p.request.Delete && len(op.removals.Scheduled()) > 0
	if prunes && !p.request.AllowEmpty && !slices.ContainsFunc(p.set.Objects, (*desired.Object).Ordinary) {
		errs = append(errs, fault.Newf(fault.Prune, fault.Empty,
			"no object is desired, so pruning would delete the whole application: allow an empty sync if that is meant"))
	}
	for _, wanted := range p.request.Resources {
		known := slices.ContainsFunc(p.set.Targets, func(o *desired.Object) bool { return wanted.Selects(o.Key) }) ||
			slices.ContainsFunc(op.removals.All, func(r *decide.Removal) bool { return wanted.Selects(r.Key) && !r.Hook })
		if !known {
			errs = append(errs, fault.Newf(fault.Operation, fault.InvalidInput, "selected, but not among the application's objects").For(wanted))
		}
	}
	for _, stray := range op.strays {
		errs = append(errs, p.sc.policy.forbidsWrite(decide.Write{Object: cluster.KeyOf(stray), Action: decide.Mark, Live: stray}))
	}
	return errs
}

// waitingObjects warns, once for each kind, of the objects that cannot be compared now.
func waitingObjects(decisions []*decide.Decision) (warnings []fault.Warning) {
	seen := map[schema.GroupKind]bool{}
	for _, d := range lists.Filter(decisions, (*decide.Decision).Waits) {
		if kind := d.Object.Key.GroupKind(); !seen[kind] {
			seen[kind] = true
			warnings = append(warnings, d.Object.Warning(
				"it cannot be compared now, so it holds its wave while the wave's other objects are written: %s", message.Clip(d.Unknown.Err.Error())))
		}
	}
	return warnings
}

// countWhatGoesAlong looks into each Namespace and CRD that the operation deletes, and warns of others' objects there.
func (pl planner) countWhatGoesAlong(ctx context.Context, op *prepared) error {
	op.takesAlong = map[cluster.Key]string{}
	judge := pl.pass.newJudge(ctx)
	for _, task := range op.tasks {
		doomed, purpose := doomedBy(task)
		if doomed == nil || !object.IsContainer(object.KindOf(doomed)) || object.IsTerminating(doomed) {
			continue
		}
		key := cluster.KeyOf(doomed)
		contents, complete := pl.pass.reader.Contents(ctx, doomed)
		if err := judge.Unrecorded(purpose, contents); err != nil {
			return err.For(key)
		}
		if others := pl.pass.sc.app.DescribeOthers(contents, complete); others != "" && op.takesAlong[key] == "" {
			op.takesAlong[key], op.warnings = others, append(op.warnings, fault.Warning{Object: key, Message: "when it is deleted, " + others})
		}
	}
	return nil
}

// doomedBy returns the live object that a task deletes, if any, and the purpose of the deletion.
func doomedBy(task schedule.Task) (*unstructured.Unstructured, decide.Purpose) {
	switch r, d := task.Removal, task.Decision; {
	case r != nil && !r.Release:
		return r.Live, r.Purpose
	case d == nil || d.Action != decide.Recreate:
		return nil, 0
	case d.Object.Spec.Hook:
		return d.Live, decide.ToReplaceHook
	default:
		return d.Live, decide.ToForce
	}
}

// unassessedKinds warns, once for each, of the custom kinds that a wave would wait for, but whose health cannot be assessed.
func (pl planner) unassessedKinds(tasks []schedule.Task) (warnings []fault.Warning) {
	p, seen := pl.pass, map[schema.GroupKind]bool{}
	for _, task := range tasks {
		d := task.Decision
		if d == nil || seen[d.Object.Key.GroupKind()] || !builtin.IsCustom(d.Object.GVK()) {
			continue
		}
		gates := p.request.Wait || d.Object.Spec.Hook || p.schedule.Gated(task.Position)
		if kind := d.Object.Key.GroupKind(); gates && p.sc.cfg.Health.Assess(cmp.Or(d.Live, d.Object.Body)).Status == "" {
			seen[kind] = true
			warnings = append(warnings, d.Object.Warning("its health is not assessed: %s has no rule, so its wave waits for it only if it reports status conditions", kind))
		}
	}
	return warnings
}
