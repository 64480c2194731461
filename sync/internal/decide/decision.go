// Package decide works out what to do about each object. A [Decider] turns a desired object and its live counterpart
// into a [Decision]. A [Judge] says whether an object may be deleted, for whatever purpose: see [Judge.MayDelete].
// Compare, Plan and the operation all take their answers from here, so what is shown is what is sent.
package decide

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
)

// Application holds the settings that are the same for every call.
type Application struct {
	Owner tracking.Owner
	// FormerSet is the ApplySet id that the application has while its inventory is in the destination namespace.
	FormerSet string
	// FieldManager writes the application's own objects, and PatchManager its fields in other people's.
	FieldManager, PatchManager string
	// MigrationManager is the field manager whose fields the application takes over.
	MigrationManager string

	Ignore                                 *diff.Ignore
	KnownTypes                             []diff.KnownType
	SensitiveAnnotations                   []string
	ServerSideDiff, IncludeMutationWebhook bool

	// Forbids returns the denial of a write by the project or by the caller's own check, or nil.
	Forbids func(Write) *fault.Error
	// Keep, unless nil, returns the caller's reason not to prune an object, or "".
	Keep func(cluster.Key) string
}

// Write is what the engine means to do with an object. Desired is nil for a deletion, and Live for a creation.
type Write struct {
	Object        cluster.Key
	Action        Action
	Desired, Live *unstructured.Unstructured
}

// Action is what happens to an object. Package sync documents the values.
type Action string

// The actions.
const (
	Unchanged Action = "Unchanged"
	Create    Action = "Create"
	Update    Action = "Update"
	Mark      Action = "Mark"
	Replace   Action = "Replace"
	Recreate  Action = "Recreate"
	Delete    Action = "Delete"
	Release   Action = "Release"
	Keep      Action = "Keep"
)

// Command is the way in which an action is sent to the server.
type Command string

// The commands.
const (
	ByClientSideApply Command = "client-side apply"
	ByServerSideApply Command = "server-side apply"
	ByCreate          Command = "create"
	ByReplace         Command = "replace"
	ByDeleteAndCreate Command = "delete and create"
)

// Decision is what to do about one desired object, given what the cluster has under its name.
type Decision struct {
	Object *desired.Object
	live.Observation

	Action  Action
	Command Command
	Reason  string
	// Merge is nil where nothing was compared, or after [Decision.Compact].
	Merge *diff.Merge
	Write diff.Write
	// Disown, if set, is a merge patch to send first. It removes an unwanted reference to the application's owner,
	// which an apply would leave if another field manager has it too. After sending it, decide again.
	Disown []byte
	// Manager is the field manager of the write, and MigrateFrom the others whose fields a server-side apply takes over.
	Manager     string
	MigrateFrom []string
	// Patched is set for someone else's object, in which the application only sets fields.
	Patched bool
	// Skipped is set if an existing object is accepted as it is: instead of a hook or, if it is someone else's, instead
	// of an object that is only ever created.
	Skipped bool
	// Expired is set for a Job that its time to live has removed. Live is then a stand-in that is made from the manifest.
	Expired bool
	// Foreseen is set if the decision is about the object as an earlier task will leave it. It can be shown, but not sent.
	Foreseen bool
	// StoredWhole is set if the live object is known to have every field of the manifest.
	StoredWhole bool
	// Deletion is the verdict on deleting the live object first. It is nil unless that was considered.
	Deletion *Verdict
	// Expansions are the PersistentVolumeClaims that are resized before a StatefulSet is deleted and created anew.
	Expansions []Expansion
	DryRun     DryRun

	// Unknown says why the difference could not be found, and Refusal why the object must not be written.
	Unknown, Refusal *fault.Error
	Warnings         []fault.Warning

	// marksRun is set if the write is to add the operation's annotation.
	marksRun bool
	// shared is set if the live object is another application's.
	shared  bool
	restart restart
	// shown is the difference of a decision from the Memory, which has no Merge and can only be shown.
	shown *diff.Result
}

// DryRun says what the server has been asked about a change while it was compared.
type DryRun struct {
	// Sent is set if the server was asked, and Needed if the comparison could not have done without that.
	Sent, Needed bool
	// Refusal is the server's error if it has rejected the dry run.
	Refusal error
	// failed is set if there was no answer, for a reason that may pass, such as a right that has yet to be granted.
	failed bool
}

// Diff returns the difference that was found, with Secrets masked.
func (d *Decision) Diff() diff.Result {
	if d.shown != nil {
		return *d.shown
	}
	if d.Merge == nil {
		return diff.Result{}
	}
	return d.Merge.Result()
}

// Compact frees most of the memory of a decision that has nothing more to show or to send.
func (d *Decision) Compact() { d.Merge, d.Write = nil, diff.Write{} }

// Blocker returns what keeps the decision from being carried out, or nil.
func (d *Decision) Blocker() *fault.Error {
	if d.Unknown != nil {
		return d.Unknown
	}
	return d.Refusal
}

// Waits reports whether the object cannot be compared now for a reason that may pass, such as a webhook that is down.
func (d *Decision) Waits() bool { return d.Unknown != nil && d.Unknown.Code == fault.Unavailable }

// Objection returns the server's refusal of a dry run of the very write that is to be sent, or nil. After an earlier
// write of the operation, the server may yet accept it.
func (d *Decision) Objection() error {
	if d.Action != Update || d.DryRun.Refusal == nil {
		return nil
	}
	return d.Explain(d.DryRun.Refusal)
}

// ObjectionWarning returns the Objection as a warning.
func (d *Decision) ObjectionWarning() fault.Warning {
	return d.Object.Warning("the server refuses this change: %s", message.Clip(d.Objection().Error()))
}

// WhyAbsent says why an object that does not exist, or is being deleted, has to be created.
func (d *Decision) WhyAbsent() string {
	switch {
	case d.Live != nil:
		return "it is being deleted, and will be created anew when it is gone"
	case d.Unserved != nil:
		return "missing, and its kind is not served yet"
	case d.Object.Spec.Hook:
		return runsAlways
	default:
		return "missing"
	}
}

func (d *Decision) set(action Action, command Command, reason string) {
	d.Action, d.Command, d.Reason = action, command, reason
}

func (d *Decision) warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, d.Object.Warning(format, args...))
}

func (d *Decision) refuse(layer fault.Layer, code fault.Code, format string, args ...any) {
	d.Refusal = d.Object.Fault(fault.Newf(layer, code, format, args...))
}

// DescribeChanges names the paths of a difference, and who else has written them.
func DescribeChanges(changes []diff.Change) string {
	var text string
	switch n := len(changes); n {
	case 0:
		return "in sync"
	case 1:
		text = changes[0].Path + " differs"
	case 2:
		text = changes[0].Path + " and " + changes[1].Path + " differ"
	default:
		text = fmt.Sprintf("%s and %d other paths differ", changes[0].Path, n-1)
	}
	var writers []string
	for _, change := range changes {
		if change.Cause == diff.CauseLive && change.Owner != nil {
			writers = append(writers, change.Owner.Manager)
		}
	}
	if len(writers) > 0 {
		text += ", last written by " + strings.Join(lists.SortedSet(writers), " and ")
	}
	return text
}
