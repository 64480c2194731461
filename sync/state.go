package sync

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	stateVersion = 1

	// These keep State from growing with the application.
	mostFailures = 10
	mostWaits    = 10
)

// Phase says whether an operation has ended, and how.
type Phase string

// The phases of an operation.
const (
	Running     Phase = "Running"
	Terminating Phase = "Terminating"
	Succeeded   Phase = "Succeeded"
	Failed      Phase = "Failed"
)

// State is all that is needed to go on with an operation, in this process or another. It is versioned JSON, fit for
// a custom resource's status: it holds no manifest and does not grow with the number of objects.
type State struct {
	Version int `json:"version,omitempty"`
	// ID is the operation's, and the "syncID" of its log lines.
	ID string `json:"id,omitempty"`
	// App is "namespace/name" or, with an owner, "namespace/Kind.group/name".
	App string `json:"app,omitempty"`
	// InventoryNamespace is where the inventory is. The operation's marks depend on it.
	InventoryNamespace string  `json:"inventoryNamespace,omitempty"`
	Request            Request `json:"request,omitzero"`
	// Revision is the revision to which the Renderer has resolved Request.Revision.
	Revision string `json:"revision,omitempty"`
	// Pins records how the Renderer resolved the dependencies of a source without revisions when the operation began.
	Pins string `json:"pins,omitempty"`
	// Digest covers the revision and the objects' identities, waves and hook phases, but not their contents.
	Digest string `json:"digest,omitempty"`
	// Upgrade is set if another tool had installed the application and, with the option HelmHooks=helm, if a
	// sync has succeeded before.
	Upgrade bool `json:"upgrade,omitempty"`
	// UnchangedHooks are the IDs of the hooks that do not run, because their manifests are those of their last success.
	UnchangedHooks []string `json:"unchangedHooks,omitempty"`

	Phase      Phase            `json:"phase,omitempty"`
	Message    string           `json:"message,omitempty"`
	StartedAt  metav1.MicroTime `json:"startedAt,omitzero"`
	FinishedAt metav1.MicroTime `json:"finishedAt,omitzero"`

	// Turn and Review are only for the engine's use, like most of Cursor.
	Cursor Cursor       `json:"cursor,omitzero"`
	Turn   Turn         `json:"turn,omitzero"`
	Review reviewRecord `json:"review,omitzero"`
	Counts Counts       `json:"counts,omitzero"`
	Hooks  []HookRun    `json:"hooks,omitempty"`
	// Waiting and Failures hold only the first ten waits and failures.
	Waiting  []Wait    `json:"waiting,omitempty"`
	Failures []Failure `json:"failures,omitempty"`

	// Healing is set by the caller, to ask for self-heal. It is zero once the operation has ended.
	Healing Healing `json:"healing,omitzero"`
}

// Cursor is how far an operation has come. Apart from Phase, Wave and Since, it is of use to the engine alone.
type Cursor struct {
	Phase hooks.Phase `json:"phase,omitempty"`
	Wave  int         `json:"wave,omitempty"`
	// Since is when the wave began.
	Since metav1.MicroTime `json:"since,omitzero"`
	// Activity is the part of the wave that is under way.
	Activity string `json:"activity,omitempty"`

	// Applied counts the wave's objects that are done.
	Applied int `json:"applied,omitempty"`

	// Tried counts the wave's objects whose write has been attempted.
	//
	// Deprecated: It is the engine's own. Use [State.Counts].
	Tried int `json:"tried,omitempty"`
	// Blocked is set while a window holds the wave.
	//
	// Deprecated: It is the engine's own. Look for [WaitForWindow] in [State.Waiting].
	Blocked bool `json:"blocked,omitempty"`
	// Failed is set once something in this wave has failed.
	//
	// Deprecated: It is the engine's own. Use [State.Failures].
	Failed bool `json:"failed,omitempty"`
	// Unsettled is set if the wave changed a custom object that reports no observed generation.
	//
	// Deprecated: It is the engine's own.
	Unsettled bool `json:"unsettled,omitempty"`
	// Relapse is set if the wave changed an object that was Degraded, and whose controller had yet to see the change.
	Relapse bool `json:"relapse,omitempty"`
	// Troubled is set if the last step ended in an error.
	Troubled bool `json:"troubled,omitempty"`
	// AppliedAt is when the wave's writes ended.
	//
	// Deprecated: It is the engine's own. Use [Wait.Since].
	AppliedAt metav1.MicroTime `json:"appliedAt,omitzero"`
	// DegradedSince is since when the wave has had a Degraded object without a break.
	//
	// Deprecated: It is the engine's own.
	DegradedSince metav1.MicroTime `json:"degradedSince,omitzero"`
	// UIDs is a digest of the UIDs that the wave waits for.
	//
	// Deprecated: It is the engine's own.
	UIDs string `json:"uids,omitempty"`

	// PruneWaves are the waves of the objects to prune, as at the start. Mirroring the waves of whatever is left would
	// give another order after every prune.
	//
	// Deprecated: It is the engine's own. A [Plan] shows the order.
	PruneWaves []int `json:"pruneWaves,omitempty"`
	// PruneIn are the waves in which the objects to prune are deleted.
	//
	// Deprecated: It is the engine's own. A [Plan] shows the order.
	PruneIn []int `json:"pruneIn,omitempty"`
	// InUse are the objects that others needed at the start, and that are removed after the last wave. If there are
	// more than twenty, it has only their kinds.
	InUse []cluster.Key `json:"inUse,omitempty"`
	// Order is a digest of the order of the writes, if dependencies affect it, or a ServiceAccount or a class was moved ahead.
	Order string `json:"order,omitempty"`
}

// Counts sums up the results so far. After a replayed step, an object written before may count as unchanged.
type Counts struct {
	Created   int `json:"created,omitempty"`
	Updated   int `json:"updated,omitempty"`
	Unchanged int `json:"unchanged,omitempty"`
	Deleted   int `json:"deleted,omitempty"`
	Kept      int `json:"kept,omitempty"`
	Failed    int `json:"failed,omitempty"`
	// InUse counts those of the kept objects that only workloads hold back. A later sync prunes them once nothing uses them.
	InUse int `json:"inUse,omitempty"`
}

// String returns the counts that are not zero, such as "2 created, 1 unchanged".
func (c Counts) String() string {
	var parts []string
	for i, n := range []int{c.Created, c.Updated, c.Unchanged, c.Deleted, c.Kept, c.Failed} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", []string{"created", "updated", "unchanged", "deleted", "kept", "failed"}[i]))
		}
	}
	if parts == nil {
		return "nothing to do"
	}
	return strings.Join(parts, ", ")
}

// HookOutcome is how the run of a hook ended.
type HookOutcome string

// The outcomes of a hook. An abandoned one was left running when time ran out or the input changed.
const (
	HookRunning    HookOutcome = "Running"
	HookSucceeded  HookOutcome = "Succeeded"
	HookFailed     HookOutcome = "Failed"
	HookTerminated HookOutcome = "Terminated"
	HookAbandoned  HookOutcome = "Abandoned"
)

// HookRun is one run of a hook in one phase.
type HookRun struct {
	Object cluster.Key `json:"object"`
	// Version is the API version in which the object is read.
	Version   string           `json:"version"`
	UID       types.UID        `json:"uid"`
	Phase     hooks.Phase      `json:"phase"`
	Wave      int              `json:"wave,omitempty"`
	StartedAt metav1.MicroTime `json:"startedAt"`
	Outcome   HookOutcome      `json:"outcome"`
	Message   string           `json:"message,omitempty"`
	// Released is set once the engine is done with the object's finalizer.
	Released bool `json:"released,omitempty"`
	// ID and Digest are set for a hook that runs only when it has changed. The inventory records a success by them.
	ID     string `json:"id,omitempty"`
	Digest string `json:"digest,omitempty"`
}

// WaitFor is what a [Wait] is for.
type WaitFor string

// What an operation can wait for. Only [SyncContext.Wait] waits for WaitForSync.
const (
	WaitForHealth       WaitFor = "health"
	WaitForHook         WaitFor = "completion"
	WaitForDeletion     WaitFor = "deletion"
	WaitForKind         WaitFor = "kind"
	WaitForConfirmation WaitFor = "confirmation"
	WaitForWindow       WaitFor = "window"
	WaitForSync         WaitFor = "sync"
	// WaitForOperation is a wait for another holder's operation. Its object is the inventory.
	WaitForOperation WaitFor = "operation"
	// WaitForDependency is a wait for an object that another depends on.
	WaitForDependency WaitFor = "dependency"
	// WaitForApplication is a wait for one of [App.DependsOn]. Its object is that application's inventory.
	WaitForApplication WaitFor = "application"
)

// Wait is one thing that holds up an operation.
type Wait struct {
	For WaitFor `json:"for"`
	// Object is what is waited for. It is zero for a wait for a sync window.
	Object cluster.Key `json:"object,omitzero"`
	Reason string      `json:"reason"`
	// PodTrouble is set if one of the object's pods cannot be scheduled, pull its image or stay up.
	PodTrouble bool `json:"podTrouble,omitempty"`
	// Recreating is set if the operation has deleted the object in order to create it anew.
	Recreating bool             `json:"recreating,omitempty"`
	Since      metav1.MicroTime `json:"since"`
}

// String returns a phrase such as "health of apps/Deployment shop/web: 0 of 1 replicas are available".
func (w Wait) String() string {
	switch w.For {
	case WaitForWindow:
		return "a sync window: " + w.Reason
	case WaitForOperation:
		return "its turn: " + w.Reason
	case WaitForApplication:
		return "another application: " + w.Reason
	case WaitForDependency:
		return fmt.Sprintf("%s: %s", w.Object, w.Reason)
	default:
		return fmt.Sprintf("%s of %s: %s", w.For, w.Object, w.Reason)
	}
}

// Failure is an [Error] as it is stored.
type Failure struct {
	Layer   Layer         `json:"layer"`
	Code    Code          `json:"code"`
	Object  cluster.Key   `json:"object,omitzero"`
	Origin  render.Origin `json:"origin,omitzero"`
	Message string        `json:"message"`
}

func (f Failure) err() *Error {
	return &Error{Layer: f.Layer, Code: f.Code, Object: f.Object, Origin: f.Origin, Err: errors.New(f.Message)}
}

// Done reports whether the operation has ended.
func (s State) Done() bool { return s.Phase == Succeeded || s.Phase == Failed }

// Active reports whether an operation has been started and has not ended. The zero State is neither active nor done.
func (s State) Active() bool { return s.ID != "" && !s.Done() }

// Err returns the stored failures as joined [Error] values, or nil if there are none.
func (s State) Err() error {
	errs := make([]error, len(s.Failures))
	for i, f := range s.Failures {
		errs[i] = f.err()
	}
	return errors.Join(errs...)
}

// DeepCopyInto copies s into out, so that a State can sit in a Kubernetes API type.
func (s State) DeepCopyInto(out *State) {
	*out = s
	out.Request.Options = slices.Clone(s.Request.Options)
	out.Request.AddOptions = slices.Clone(s.Request.AddOptions)
	out.Request.Resources = slices.Clone(s.Request.Resources)
	out.Cursor.PruneWaves = slices.Clone(s.Cursor.PruneWaves)
	out.Cursor.PruneIn = slices.Clone(s.Cursor.PruneIn)
	out.Cursor.InUse = slices.Clone(s.Cursor.InUse)
	out.UnchangedHooks = slices.Clone(s.UnchangedHooks)
	out.Hooks = slices.Clone(s.Hooks)
	out.Waiting = slices.Clone(s.Waiting)
	out.Failures = slices.Clone(s.Failures)
	out.Healing.Objects = slices.Clone(s.Healing.Objects)
}

// DeepCopy returns a copy that shares nothing with s.
func (s State) DeepCopy() *State {
	out := &State{}
	s.DeepCopyInto(out)
	return out
}
