package autosync

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// This file has the decisions about operations that another process runs. The engine would queue a sync behind such an
// operation, and then run its hooks although the same revision may just have been synced. So automated sync starts no
// operation until the other has ended.

const (
	// claimLapse is how long a claim lasts without a renewal. It is a little longer than the engine's own limit, which is
	// measured in the server's whole seconds.
	claimLapse = write.Lapse + 2*time.Second
	// timeToRecord is how long another process is given to record its sync in the history, after it has given up the claim.
	timeToRecord = 5 * time.Second
)

// seenClaim is the claim of someone else's operation, as [Decide] has last seen it.
type seenClaim struct {
	// Operation and RenewedAt are the claim's. They are zero once the operation has ended or paused.
	Operation string           `json:"operation,omitempty"`
	RenewedAt metav1.MicroTime `json:"renewedAt,omitzero"`
	// ChangedAt is when the claim was last renewed or given up, by the clock of Input.Now.
	ChangedAt metav1.MicroTime `json:"changedAt,omitzero"`
}

// learnClaim notes in the Memory when another operation's claim was last renewed. The holder's clock is trusted only until
// a renewal has been seen, so that a claim which lapsed long ago causes no wait. If that clock is wrong, the engine still
// makes the sync queue.
func (d *decider) learnClaim() {
	claim, seen := d.Status.Claim, &d.Memory.Claim
	renewed := stamp(claim.RenewedAt)
	switch {
	case d.Status.Digest == "": // nothing was compared
	case claim.Operation == "" || claim.Paused || claim.Operation == d.Operation.ID || claim.Operation == d.Memory.Operation:
		if seen.Operation != "" {
			*seen = seenClaim{ChangedAt: stamp(d.Now)}
		}
	case claim.Operation != seen.Operation:
		*seen = seenClaim{Operation: claim.Operation, RenewedAt: renewed, ChangedAt: stamp(earliest(d.Now, claim.RenewedAt))}
	case !renewed.Equal(&seen.RenewedAt):
		seen.RenewedAt, seen.ChangedAt = renewed, stamp(d.Now)
	}
}

// waitForOther returns a decision to wait, and true, if another operation has a claim that has not lapsed.
func (d *decider) waitForOther() (Decision, bool) {
	claim, seen := d.Status.Claim, d.Memory.Claim
	lapses := seen.ChangedAt.Add(claimLapse)
	if seen.Operation == "" || seen.Operation != claim.Operation || !lapses.After(d.Now) {
		return Decision{}, false
	}
	return wait(ReasonOtherOperation, lapses, "waiting for the operation %s of %s, which has held the application since %s",
		claim.Operation, claim.Holder, claim.Since.UTC().Format(time.RFC3339)), true
}

// giveWay terminates an automated operation that has written nothing, if another operation has run or taken the claim since
// the decision to start it. An operation that only waits for a claim to lapse continues.
func (d *decider) giveWay(newEntry bool) (Decision, bool) {
	op := d.Operation
	other, busy := d.waitForOther()
	waitedInVain := waitsFor(op, sync.WaitForOperation) && d.Status.Digest != "" && d.Memory.Claim.Operation == ""
	if op.Turn.Begun || !busy && !waitedInVain && !newEntry {
		return Decision{}, false
	}
	why := "another operation has run since this one was decided on"
	if busy {
		why = other.Message
	}
	d.withdraw()
	return Decision{Action: ActionTerminate, Reason: ReasonOtherOperation, Message: "the sync is withdrawn: " + why}, true
}

// withdraw forgets the attempt of an operation that has made way for another, so that it is no failure and causes no pause.
// A sync that had begun to write still counts as unfinished, as its later hooks have not run, until the history shows that
// someone has finished it. Without a history, only the comparison can tell.
func (d *decider) withdraw() {
	m, op := &d.Memory, d.Operation
	m.Operation, m.Awaited = op.ID, false
	if m.Claim.Operation == "" {
		m.Claim.ChangedAt = stamp(d.Now)
	}
	if !isFull(op.Request) {
		m.Heals = max(m.Heals-1, 0)
		return
	}
	if !m.Owed {
		return
	}
	m.EndedAt = metav1.MicroTime{}
	if m.Failures == 0 && (!op.Turn.Begun || d.History.Token == "") {
		m.Revision, m.Digest, m.Owed = "", "", false
	}
}

// recordedBy returns the time by which another process's sync would be in the history. That is worth waiting for only if
// nothing differs and just the hooks of an unfinished sync remain. Otherwise it returns zero.
func (d *decider) recordedBy() time.Time {
	if seen := d.Memory.Claim; seen.Operation == "" && !seen.ChangedAt.IsZero() && d.Memory.Owed && !slices.ContainsFunc(d.Status.Objects, d.fixes) {
		return seen.ChangedAt.Add(timeToRecord)
	}
	return time.Time{}
}
