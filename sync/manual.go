package sync

import (
	"context"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/decide"
)

// ownMarks names the marks that a diff ignores.
var ownMarks = diff.Marks{
	Labels:      map[string]string{tracking.SetLabel: ""},
	Annotations: map[string]string{tracking.IDAnnotation: "", tracking.RunAnnotation: ""},
}

// manualFields returns the fields that were added to an object by hand and that a sync leaves. Only the calls that show
// differences look for them.
func manualFields(ctx context.Context, app *decide.Application, d *decide.Decision) []diff.Change {
	o := d.Object
	if !mayRevert(d) || o.Is(options.RevertManualChanges) || d.Action == decide.Replace || d.Action == decide.Recreate {
		return nil
	}
	found := diff.ManualFields(ctx, diff.Input{
		Desired: o.Body, Live: d.Current(), Marks: ownMarks, Manager: d.Manager, MigrateFrom: d.MigrateFrom,
		Ignore: app.Ignore, KnownTypes: app.KnownTypes, SensitiveAnnotations: app.SensitiveAnnotations,
	})
	if len(found) == 0 {
		return nil
	}
	changed := map[string]bool{}
	for _, change := range d.Diff().Changes {
		changed[change.Path] = true
	}
	return slices.DeleteFunc(found, func(field diff.Change) bool { // drop the fields inside a value that the sync replaces anyway
		path := field.Path
		for path != "" && !changed[path] {
			path = path[:strings.LastIndexByte(path, '/')]
		}
		return path != ""
	})
}

// mayRevert reports whether the option RevertManualChanges can apply to a decision's object.
func mayRevert(d *decide.Decision) bool {
	o := d.Object
	return d.Current() != nil && d.Unknown == nil && o.Ordinary() && !o.Implied && !o.CreateOnly() && !d.Patched
}

// removesDrift reports whether a write removes a field that someone has added, as RevertManualChanges does.
func removesDrift(d *decide.Decision) bool {
	return mayRevert(d) && slices.ContainsFunc(d.Diff().Changes, func(c diff.Change) bool { return c.Type == diff.Removed && c.Cause != diff.CauseManifest })
}

// plannedTask is [pass.writeTask] with what a plan says about fields that were added by hand.
func (pl planner) plannedTask(ctx context.Context, d *decide.Decision) Task {
	task := pl.pass.writeTask(d)
	task.Diff.Manual = manualFields(ctx, pl.pass.sc.app, d)
	if len(task.Diff.Manual) > 0 && !removesDrift(d) { // else the task has the option already
		task.Options = append(task.Options, d.Object.Options.Explain(options.RevertManualChanges)...)
	}
	return task
}
