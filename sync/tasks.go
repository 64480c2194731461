package sync

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// This file describes the engine's decisions and verdicts as the Tasks that plans and results show.

// writeTask describes the decision on a desired object.
func (p *pass) writeTask(d *decide.Decision) Task {
	o := d.Object
	task := Task{Object: o.Key, Origin: o.Origin, Hook: o.Spec.Hook, Action: Action(d.Action), Command: Command(d.Command), Reason: d.FullReason()}
	task.DependsOn = slices.Clone(o.DependsOn)
	if !o.Spec.Hook {
		task.Diff = d.Diff()
	}
	if d.Action == decide.Recreate {
		task.Reason, task.NeedsConfirmation = sentences(task.Reason, d.Deletion.Consequence()), d.Deletion.NeedsConfirmation
	}
	task.Reason = sentences(task.Reason, d.RestartReason())
	if d.Action == "" { // it could not be compared, so all that is known is that it is to be applied
		task.Action = ActionUpdate
	}
	if o.Spec.Hook && p.request.Delete && !d.Skipped {
		task.Reason = sentences(task.Reason, "it is deleted at the end of the application's deletion, unless it is protected")
	}
	switch {
	case o.Implied:
		task.Options = []options.Value{p.asked.Option(options.CreateNamespace)}
	case o.CreateOnly():
		task.Options = o.Options.Explain(options.CreateOnly)
		if d.Action == decide.Create {
			task.Options = append(task.Options, o.Options.Explain(options.Validate)...)
		}
	case d.Action != decide.Unchanged:
		task.Options = o.Options.Explain(options.Replace, options.ServerSideApply, options.Force, options.Validate)
		if o.Is(options.ServerSideApply) {
			task.Options = append(task.Options, o.Options.Explain(options.ForceConflicts, options.ClientSideApplyMigration)...)
		}
		task.Options = append(task.Options, o.Options.Explain(p.lifeCycleOptions(d)...)...)
		if len(d.Diff().Ignored) > 0 {
			task.Options = append(task.Options, o.Options.Explain(options.RespectIgnoreDifferences)...)
		}
		if d.Unserved != nil && o.Definition == nil {
			task.Options = append(task.Options, o.Options.Explain(options.SkipDryRunOnMissingResource)...)
		}
	}
	return task
}

// lifeCycleOptions names the life-cycle options, such as CreateOnly and TakeOver, that affect a write.
func (p *pass) lifeCycleOptions(d *decide.Decision) (names []options.Name) {
	o := d.Object
	if !o.Spec.Hook {
		names = append(names, options.CreateOnly)
	}
	if p.sc.app.TakesOver(d) {
		names = append(names, options.TakeOver)
	}
	if object.IsWorkload(o.Body) && (o.RestartsFor() != nil || !o.Is(options.RestartOnChange)) {
		names = append(names, options.RestartOnChange)
	}
	if o.Key.GroupKind() == object.StatefulSet && d.Action != decide.Create {
		names = append(names, options.ExpandClaims)
	}
	if removesDrift(d) {
		names = append(names, options.RevertManualChanges)
	}
	return names
}

// omits reports whether a decision is left out of plans and results.
func (p *pass) omits(d *decide.Decision) bool {
	return d.Action == decide.Unchanged && (d.Object.Implied || p.asked.Option(options.ApplyOutOfSyncOnly).IsTrue())
}

// removalTask describes a removal that is scheduled, or has turned out to keep its object.
func (p *pass) removalTask(r *decide.Removal) Task {
	if !r.Scheduled() {
		return p.keptTask(r)
	}
	task := Task{Object: r.Key, Action: ActionDelete, Command: CommandDelete, Options: r.Guard(), NeedsConfirmation: r.NeedsConfirmation, DependsOn: r.DependsOn}
	task.Reason = "no longer desired"
	if p.request.Delete {
		task.Reason = "the application is deleted"
	}
	switch {
	case r.Release:
		task.Action, task.Command = ActionRelease, CommandServerSideApply
		task.Reason += "; it was only patched, so it stays without the application's fields"
	case r.Resends():
		task.Reason = "it is being deleted in the foreground, and is deleted again so that it no longer waits for its dependents"
	case object.IsTerminating(r.Live):
		task.Command, task.Reason = "", "it is already being deleted"
	case r.PutOff():
		task.Reason += "; but " + r.Keep + ", so it is left to a later sync unless that has ended by then"
	default:
		task.Reason = sentences(task.Reason, r.Consequence())
	}
	if task.Command == CommandDelete {
		task.Options = append(task.Options, r.Options.Explain(options.PrunePropagationPolicy)...)
	}
	if !p.request.Delete {
		task.Options = append(task.Options, r.Options.Explain(options.PruneLast)...)
	}
	return task
}

// keptTask describes an object that is not desired, and stays.
func (p *pass) keptTask(r *decide.Removal) Task {
	task := Task{
		Object: r.Key, Hook: r.Hook, Action: ActionKeep, Reason: r.Keep, Options: r.Guard(),
		NeedsPrune: r.NeedsPrune() && p.asked.Selects(r.Key),
	}
	if r.Disown {
		task.Reason = sentences(task.Reason, "its owner reference is removed, so that it does not go with the application's owner")
	}
	return task
}

func adoptionTask(stray *unstructured.Unstructured) Task {
	return Task{Object: cluster.KeyOf(stray), Action: ActionMark, Reason: "adopted: it has an older mark of this application's"}
}

// sentences joins a reason and an addition, which may be empty.
func sentences(reason, addition string) string { return strings.TrimSuffix(reason+"; "+addition, "; ") }
