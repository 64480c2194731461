// Package preview says what a change would do to applications, for those who review it.
//
// [Compare] needs two renders and no cluster. [OfPlan] and [OfStatus] take what the engine has found in one. [Markdown]
// writes any of these as a comment for a pull request.
package preview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

// Application is what would happen to one application. It holds no value of a Secret.
type Application struct {
	// Name is the application's name, which the caller must set.
	Name string
	// Base is the revision that Revision is compared with, and is empty for a cluster. Sources may have no revisions.
	Base, Revision string
	// Digest is the digest of the plan, if the Application was made from a plan.
	Digest string
	// Objects lists the application's objects, including the unchanged ones.
	Objects []Object
	// Errors say what could not be compared. Objects may then be incomplete.
	Errors   []string
	Warnings []string
}

// Object is what would happen to one object.
type Object struct {
	// Key identifies the object. Its name ends in "*" if the object has only a generateName.
	Key    cluster.Key
	Origin render.Origin
	// Action is what a sync would do. It is [sync.ActionDelete] for an object that is no longer desired, unless it is known
	// that a sync would keep the object.
	Action sync.Action
	// Hook is set for the run of a hook in a plan.
	Hook   bool
	Reason string
	Diff   diff.Result
}

// Changes returns the objects that are not unchanged.
func (a Application) Changes() []Object {
	return slices.DeleteFunc(slices.Clone(a.Objects), func(o Object) bool { return o.Action == sync.ActionUnchanged })
}

// Unified returns the object's difference as a unified diff of YAML.
func (o Object) Unified() string {
	return o.Diff.Unified(strings.Replace(o.Key.String(), " ", "/", 1))
}

// OfPlan returns the tasks of a plan in their order, without those that run only after a failure.
func OfPlan(plan sync.Plan) Application {
	tasks := slices.Clone(plan.Adopted)
	for _, stage := range plan.Stages {
		if stage.Phase != hooks.SyncFail {
			tasks = append(tasks, stage.Tasks...)
		}
	}
	app := Application{Revision: plan.Revision, Digest: plan.Digest, Warnings: texts(plan.Warnings)}
	for _, task := range append(tasks, plan.Kept...) {
		o := Object{Key: task.Object, Origin: task.Origin, Action: task.Action, Hook: task.Hook, Reason: task.Reason, Diff: task.Diff}
		if task.NeedsConfirmation {
			o.Reason = "needs confirmation: " + o.Reason
		}
		app.Objects = append(app.Objects, o)
	}
	return app
}

// OfStatus returns the differences from a cluster. An object whose verdict is Unknown is among the errors.
func OfStatus(status sync.Status) Application {
	app := Application{Revision: status.Revision, Warnings: texts(status.Warnings)}
	for _, found := range status.Objects {
		o := Object{Key: found.Object, Origin: found.Origin, Action: actionOf(found.Diff), Reason: found.Reason, Diff: found.Diff}
		switch {
		case found.Sync == sync.Unknown:
			app.Errors = append(app.Errors, found.Object.String()+": "+found.Reason)
			continue
		case found.Sync == sync.Synced:
			o.Action = sync.ActionUnchanged
		case found.Kept || found.Tolerated && found.Extraneous:
			o.Action = sync.ActionKeep
		case found.Extraneous:
			o.Action = sync.ActionDelete
		case o.Action == sync.ActionUnchanged: // It is out of sync for a reason that no field shows.
			o.Action = sync.ActionUpdate
		}
		app.Objects = append(app.Objects, o)
	}
	return app
}

func actionOf(result diff.Result) sync.Action {
	switch {
	case !result.Modified():
		return sync.ActionUnchanged
	case result.Changes[0].Path != "":
		return sync.ActionUpdate
	case result.Changes[0].Type == diff.Added:
		return sync.ActionCreate
	default:
		return sync.ActionDelete
	}
}

func texts(warnings []sync.Warning) (all []string) {
	for _, warning := range warnings {
		all = append(all, warning.String())
	}
	return all
}

// Summary counts the objects of applications, as in "2 to update, 1 to delete, 122 unchanged".
func Summary(apps ...Application) string {
	const hook = "to run as hooks"
	counts := map[string]int{}
	label := func(action sync.Action) string {
		if action == sync.ActionUnchanged {
			return "unchanged"
		}
		return "to " + strings.ToLower(string(action))
	}
	for _, app := range apps {
		for _, o := range app.Objects {
			if o.Hook && o.Action != sync.ActionUnchanged {
				counts[hook]++
			} else {
				counts[label(o.Action)]++
			}
		}
	}
	var parts []string
	count := func(label string) {
		if counts[label] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[label], label))
		}
	}
	for _, action := range []sync.Action{
		sync.ActionCreate, sync.ActionUpdate, sync.ActionReplace, sync.ActionRecreate, sync.ActionDelete, sync.ActionRelease, sync.ActionMark, sync.ActionKeep,
	} {
		count(label(action))
	}
	count(hook)
	if len(parts) == 0 {
		parts = []string{"no changes"}
	}
	count(label(sync.ActionUnchanged))
	return strings.Join(parts, ", ")
}
