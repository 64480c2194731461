package autosync

import (
	"time"

	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/windows"
)

// Input is everything that [Decide] bases its decision on.
type Input struct {
	Policy Policy
	// Memory is the one that the last [Decide] or [Decision.Started] returned.
	Memory Memory
	// Now is the current time. It is required.
	Now time.Time
	// Status is the result of a comparison that has just been made, even if that failed.
	Status sync.Status
	// CompareErr is the error that came with Status. With it, a comparison that failed only for some objects can still
	// lead to a sync of the others, which may be the repair.
	CompareErr error
	// Operation is the latest operation, running or ended, whoever asked for it. It is zero if there is none.
	Operation sync.State
	// Written is what sc.CompareWritten returns for a running Operation. Without it, nothing is healed until the operation
	// ends.
	Written sync.Status
	// History is the application's, read after the comparison. It shows rollbacks, and syncs by other processes.
	History History
	// Window is sc.Window(sync.Request{Automated: true}). The zero value blocks nothing.
	Window windows.Decision
	// Generation, if the caller has one, changes with the source parameters, as a custom resource's generation does. A new
	// value counts as new desired state even where the comparison cannot show that, as after a failed sync.
	Generation int64

	// doubt is an empty file that may still be being written. Only a Loop sets it, as only a Loop sees the renders.
	doubt doubt
}

// Action is what a [Decision] asks for.
type Action string

// The actions.
const (
	// ActionWait starts nothing. An operation that is running is to be stepped as usual.
	ActionWait Action = "Wait"
	// ActionSync is to pass [Decision.Request] to Start. If Start refuses it, [Decision.Started] records why.
	ActionSync Action = "Sync"
	// ActionTerminate is to terminate the running operation, step it to its end and decide again.
	ActionTerminate Action = "Terminate"
	// ActionRollback is to pass [Decision.Rollback] to [Ledger.StartRollback], and the outcome to [Decision.Started].
	// It comes only with [Policy.RollbackOnFailure].
	ActionRollback Action = "Rollback"
)

// Reason says why a [Decision] was made. Later releases may add reasons.
type Reason string

// The reasons for a sync: now with [ActionSync], or at [Decision.At] with [ActionWait].
const (
	// ReasonNewRevision is a revision that has not been synced, or an application that never has.
	ReasonNewRevision Reason = "NewRevision"
	// ReasonManifestChanged is desired state that changed without another revision.
	//
	// Without revisions a comparison misses some edits: those to a hook that runs in every sync, to an object that is
	// missing or was applied by hand, and a new key in a Secret that is applied server-side. A [Loop] notices them one
	// poll later, unless they were made while it was stopped. A reconciler needs [Input.Generation] for them.
	//
	// A "kubectl apply" that only removes a field looks like a changed manifest. Without revisions, so does a hand edit of
	// a field whose previous hand edit was copied into the manifest: sync once after copying.
	ReasonManifestChanged Reason = "ManifestChanged"
	// ReasonExpired is a synced render whose ValidUntil has passed.
	ReasonExpired  Reason = "Expired"
	ReasonRetry    Reason = "Retry"
	ReasonSelfHeal Reason = "SelfHeal"
	// ReasonUnused is objects that a prune had to leave because workloads used them, and that nothing uses any more.
	ReasonUnused Reason = "Unused"
	// ReasonFailed is the reason for [ActionRollback]: the last retry of a revision has failed.
	ReasonFailed Reason = "Failed"
)

// The reasons for no sync.
const (
	ReasonSynced Reason = "Synced"
	// ReasonSelfHealOff is drift that the policy leaves alone.
	ReasonSelfHealOff Reason = "SelfHealOff"
	// ReasonNotPruned is a difference only in objects that are not desired, and that a sync would keep.
	ReasonNotPruned Reason = "NotPruned"
	// ReasonEmpty is a prune of everything without AllowEmpty.
	ReasonEmpty Reason = "Empty"
	// ReasonEmptyFile is a prune that a [Loop] puts off, because a file has only just been found empty.
	ReasonEmptyFile Reason = "EmptyFile"
	// ReasonGaveUp is a sync that has failed for the last time, or that someone terminated.
	ReasonGaveUp Reason = "GaveUp"
	// ReasonUnknown is a comparison that failed, a zero Input.Now, or a Memory of a newer format.
	ReasonUnknown Reason = "Unknown"
	ReasonWindow  Reason = "Window"
	ReasonPaused  Reason = "Paused"
	ReasonRunning Reason = "Running"
	// ReasonOtherOperation is the operation of someone else, which holds the application's claim. It is also a reason
	// to terminate an operation that has written nothing.
	ReasonOtherOperation Reason = "OtherOperation"
	// ReasonRolledBack is the hold of a rollback. It is also a reason to terminate.
	ReasonRolledBack Reason = "RolledBack"
	// ReasonReplaced is the reason to terminate a stuck operation for newer desired state.
	ReasonReplaced Reason = "Replaced"
)

// Decision says whether to sync now, or when, and why.
type Decision struct {
	Action Action `json:"action"`
	Reason Reason `json:"reason"`
	// Message is the reason in a line for people.
	Message string `json:"message"`
	// Request is set for ActionSync. It is automated, and pinned to the compared revision.
	Request sync.Request `json:"request,omitzero"`
	// Rollback is set for ActionRollback.
	Rollback RollbackRequest `json:"-"`
	// Healing is for a caller that sets Input.Written. Set it as the running operation's Healing before the next step.
	Healing sync.Healing `json:"healing,omitzero"`
	// At, unless zero, is when to compare and decide again even if nothing happens. It is after Input.Now, and takes
	// no account of polling.
	At time.Time `json:"at,omitzero"`
	// Fights are the fields that self-heal has taken back three times or more. They end after [Policy.CalmAfter] without
	// drift.
	Fights []Fight `json:"fights,omitempty"`
	// Memory is to be stored, together with the operation's State. With ActionSync it counts the attempt already.
	Memory Memory `json:"-"`

	// attempt is the Memory once the Request has been tried.
	attempt Memory
	now     time.Time
}

// Started returns the Memory to store in place of d.Memory, given what Start returned for d.Request. Without it the
// next [Decide] still finds the operation in its input, or counts a failed attempt, but cannot say why Start refused.
// For ActionRollback it takes what StartRollback returned.
func (d Decision) Started(state sync.State, err error) Memory {
	m := *d.Memory.DeepCopy()
	if d.Action == ActionRollback && isFinal(err) {
		m.Rollback.Refusal = message.ClipTo(err.Error(), longestMessage)
	}
	if d.Action != ActionSync {
		return m
	}
	m.Starting = false
	if err != nil {
		m.fail(d.now, err.Error())
	} else {
		m.await(state)
	}
	return m
}

// isFull reports whether a request syncs the whole application for real.
func isFull(req sync.Request) bool { return len(req.Resources) == 0 && !req.DryRun && !req.Delete }
