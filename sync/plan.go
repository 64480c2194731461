package sync

import (
	"context"
	"fmt"
	"strings"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/schedule"
	"github.com/syncline-io/syncline/sync/render"
)

const adoptedFirst = "Adopted first"

// Plan works out what an operation would do, and writes nothing. If the operation would be refused, the error lists
// every reason.
func (sc *SyncContext) Plan(ctx context.Context, req Request) (Plan, error) {
	p, err := sc.newPass(newID(), req, sc.cfg.Clock.Now())
	if err != nil {
		return Plan{}, publish(err)
	}
	p.confirmAll = true
	prepared, err := planner{p}.prepareAsExpected(ctx, reviewRecord{})
	if err != nil {
		return Plan{}, publish(err)
	}
	digest := planner{p}.digestOf(ctx, prepared) // first, as printing changes the tasks
	plan := planner{p}.print(ctx, prepared)
	plan.Digest = digest
	return plan, nil
}

// Plan is what an operation would do. The same manifests and cluster give the same Plan.
type Plan struct {
	Revision string `json:"revision,omitempty"`
	// Digest stands for the actions, the manifests to write, the live values that they overwrite, and the UIDs to delete, but
	// not for the revision. Pass it as [Request.ExpectPlan]. Without access to the cluster it cannot be used to test a guess
	// at a Secret. It is empty if the application has Secrets, and no object in the cluster can be read to ensure that.
	Digest string `json:"digest,omitempty"`
	// DependsOn are the applications that the operation waits for. It is planned afresh once they are ready.
	DependsOn []AppRef `json:"dependsOn,omitempty"`
	// Adopted are the objects that the scan of [App.Adopt] has found. They are marked before anything else is done.
	Adopted []Task `json:"adopted,omitempty"`
	// Stages are in the order in which they run. Those of the phase SyncFail run only after a failure.
	Stages []Stage `json:"stages,omitempty"`
	// Kept are the application's objects that are not desired and will stay.
	Kept     []Task    `json:"kept,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`
}

// Stage is one wave of one phase. The next begins when its objects are healthy, or gone.
//
// It prunes first, in the reverse of Argo CD's order of kinds, and then writes in that order and by name. Objects of
// one kind are sent concurrently, and objects of several custom kinds may be too. Further:
//
//   - If it prunes workloads, it prunes its custom objects first, and those with finalizers must be gone before the
//     rest, so that an operator outlives its objects.
//   - It creates an object once the pruned ones of its kind are gone, as it may need their port or host name. After
//     30 seconds it tries anyway.
//   - A desired object that is being deleted is awaited, and created anew.
//   - A Namespace or CRD that is pruned before an object inside it deletes that object too, unless the object has
//     PruneLast or is a custom object with a finalizer.
//   - An object that a manifest needs moves into an earlier stage if it must, but a hook moves only within its own.
type Stage struct {
	Phase hooks.Phase `json:"phase"`
	Wave  int         `json:"wave"`
	Tasks []Task      `json:"tasks"`
}

func (s Stage) title() string { return schedule.Position{Phase: s.Phase, Wave: s.Wave}.String() }

// Action is what happens to an object.
type Action string

// The actions.
const (
	ActionUnchanged Action = "Unchanged"
	ActionCreate    Action = "Create"
	ActionUpdate    Action = "Update"
	// ActionMark writes only bookkeeping: the tracking marks, the last-applied annotation or field ownership.
	ActionMark Action = "Mark"
	// ActionReplace overwrites the whole object, also the fields that others set.
	ActionReplace Action = "Replace"
	// ActionRecreate deletes the object and creates it anew.
	ActionRecreate Action = "Recreate"
	// ActionDelete prunes an object, or deletes it with the application.
	ActionDelete Action = "Delete"
	// ActionRelease gives up the application's fields in an object that it only patched.
	ActionRelease Action = "Release"
	// ActionKeep leaves an object that is not desired.
	ActionKeep Action = "Keep"
)

// Destructive reports whether the action can lose data.
func (a Action) Destructive() bool {
	return a == ActionReplace || a == ActionRecreate || a == ActionDelete
}

// Command is the way in which an action is sent to the server.
type Command string

// The commands.
const (
	CommandClientSideApply Command = "client-side apply"
	CommandServerSideApply Command = "server-side apply"
	CommandCreate          Command = "create"
	CommandReplace         Command = "replace"
	CommandDeleteAndCreate Command = "delete and create"
	CommandDelete          Command = "delete"
)

// Task is the decision about one object.
type Task struct {
	// Object has a name ending in "*" for a hook whose name is generated when the operation starts.
	Object cluster.Key   `json:"object"`
	Origin render.Origin `json:"origin,omitzero"`
	Hook   bool          `json:"hook,omitempty"`
	Action Action        `json:"action"`
	// Command is empty if nothing is sent.
	Command Command `json:"command,omitempty"`
	Reason  string  `json:"reason"`
	// Options are the sync options that were set and affect the decision, with their levels.
	Options []options.Value `json:"options,omitempty"`
	// DependsOn are the objects that must be ready before this one is written, or that are deleted only after it.
	DependsOn []cluster.Key `json:"dependsOn,omitempty"`
	// NeedsPrune is set for an object that is kept only because the request does not prune.
	NeedsPrune bool `json:"needsPrune,omitempty"`
	// NeedsConfirmation is set for a deletion that will hold the operation until it is confirmed.
	NeedsConfirmation bool        `json:"needsConfirmation,omitempty"`
	Diff              diff.Result `json:"diff,omitzero"`
}

// Changes returns the tasks that write if all goes well, in order.
func (p Plan) Changes() []Task {
	var changes []Task
	p.eachChange(func(_ string, task Task) { changes = append(changes, task) })
	return changes
}

// Summary returns [Plan.Changes] as lines to assert on, such as "Sync wave 1: Create ConfigMap shop/settings". They
// leave out the reasons, whose wording may change.
func (p Plan) Summary() []string {
	var lines []string
	p.eachChange(func(stage string, task Task) {
		lines = append(lines, fmt.Sprintf("%s: %s %s", stage, task.Action, task.Object))
	})
	return lines
}

func (p Plan) eachChange(visit func(stage string, task Task)) {
	for _, task := range p.Adopted {
		visit(adoptedFirst, task)
	}
	for _, stage := range p.Stages {
		for _, task := range stage.Tasks {
			if task.Action != ActionUnchanged && stage.Phase != hooks.SyncFail {
				visit(stage.title(), task)
			}
		}
	}
}

// Task returns the first task for an object, kept ones included.
func (p Plan) Task(object cluster.Key) (Task, bool) {
	for _, stage := range append([]Stage{{Tasks: p.Kept}}, p.Stages...) {
		for _, task := range stage.Tasks {
			if task.Object == object {
				return task, true
			}
		}
	}
	return Task{}, false
}

// String returns the plan with a line for each task. A "!" stands before the destructive ones.
func (p Plan) String() string {
	var text strings.Builder
	section := func(title string, tasks []Task) {
		text.WriteString(title + "\n")
		for _, task := range tasks {
			mark := "  "
			if task.Action.Destructive() {
				mark = "! "
			}
			text.WriteString(mark + task.String() + "\n")
		}
	}
	for _, app := range p.DependsOn {
		fmt.Fprintf(&text, "Once the application %s is ready\n", app)
	}
	if len(p.Adopted) > 0 {
		section(adoptedFirst, p.Adopted)
	}
	for _, stage := range p.Stages {
		section(stage.title(), stage.Tasks)
	}
	if len(p.Kept) > 0 {
		section("Not desired, but kept", p.Kept)
	}
	for _, warning := range p.Warnings {
		fmt.Fprintf(&text, "Warning: %s\n", warning)
	}
	return text.String()
}

// String returns a line such as "Update apps/Deployment shop/web by client-side apply: /spec/replicas differs".
func (t Task) String() string {
	text := fmt.Sprintf("%s %s", t.Action, t.Object)
	if t.Hook {
		text += " (hook)"
	}
	if t.Command != "" && t.Command != CommandDelete {
		text += " by " + string(t.Command)
	}
	text += ": " + t.explanation()
	for i, key := range t.DependsOn {
		if i == 0 {
			text += "; depends on " + key.String()
		} else {
			text += ", " + key.String()
		}
	}
	return text
}

// explanation is the reason with the options behind it.
func (t Task) explanation() string {
	if len(t.Options) == 0 {
		return t.Reason
	}
	decided := make([]string, len(t.Options))
	for i, value := range t.Options {
		decided[i] = value.String()
	}
	return t.Reason + " [" + strings.Join(decided, "; ") + "]"
}
