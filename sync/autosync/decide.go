package autosync

import (
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync"
)

const (
	// soon is the pause before a look that is due only because the last may have come too early.
	soon = time.Second
	// longestOutagePause is shorter than the poll.
	longestOutagePause = 2 * time.Minute
	// A new revision waits for another process's rollback to end, but that process may have died.
	rollbackPatience = 5 * time.Minute
	rollbackPoll     = 10 * time.Second
)

// Decide says whether to sync now, or when, or to terminate the running operation, and why. It is a pure function,
// and does not change its input. Calling it more often than it asks does no harm, but a sync that it asks for and that
// is not started counts as a failed attempt.
func Decide(in Input) Decision {
	if problem := in.problem(); problem != "" {
		return Decision{Action: ActionWait, Reason: ReasonUnknown, Message: problem, Memory: in.Memory}
	}
	in.Memory = *in.Memory.DeepCopy()
	in.Memory.Version = memoryVersion
	d := decider{in}
	d.learnStart()
	d.learnOutcome()
	d.learnEntry()
	decision := d.decide()
	if decision.Action == ActionSync {
		d.Memory = decision.attempt
		d.Memory.Starting, d.Memory.EndedAt = true, stamp(in.Now)
	}
	decision.At = earliest(decision.At, d.expiry())
	decision.Memory, decision.Fights, decision.now = d.Memory, fightsIn(d.Memory), in.Now
	return decision
}

func (in Input) problem() string {
	switch {
	case in.Memory.Version > memoryVersion:
		return fmt.Sprintf("the memory has format %d and this release reads %d: upgrade", in.Memory.Version, memoryVersion)
	case in.Now.IsZero():
		return "Input.Now is zero: set it to the present time"
	default:
		return ""
	}
}

// decider updates its own copy of the Memory as it goes.
type decider struct{ Input }

func wait(reason Reason, until time.Time, format string, args ...any) Decision {
	return Decision{Action: ActionWait, Reason: reason, At: until, Message: fmt.Sprintf(format, args...)}
}

func (d *decider) decide() Decision {
	newHold := d.learnHold()
	if d.known() {
		d.Memory.UnknownSince = metav1.MicroTime{}
	} else if d.Memory.UnknownSince.IsZero() {
		d.Memory.UnknownSince = stamp(d.Now)
	}
	switch {
	case d.Operation.Active():
		return d.whileRunning(newHold)
	case !d.known():
		return wait(ReasonUnknown, afterOutage(d.Memory.UnknownSince.Time, d.Now), "the comparison failed, so nothing is synced or deleted")
	case d.Policy.Paused:
		return wait(ReasonPaused, time.Time{}, "automated sync is paused")
	}
	if decision, held := d.held(newHold); held {
		return decision
	}
	return d.gate(d.need())
}

func (d *decider) known() bool {
	return d.Status.Sync == sync.Synced || d.Status.Sync == sync.OutOfSync
}

// afterOutage waits as long again as the outage has lasted. That doubles the pause however often it is asked.
func afterOutage(since, now time.Time) time.Time {
	return now.Add(min(max(now.Sub(since), defaultFirstPause), longestOutagePause))
}

// learnStart finds out what became of the last decision to sync, if the caller has not said.
func (d *decider) learnStart() {
	m, op := &d.Memory, d.Operation
	if !m.Starting {
		return
	}
	if m.Starting = false; op.Request.Automated && op.ID != m.Operation {
		m.await(op)
	} else {
		m.fail(m.EndedAt.Time, "the sync was not started")
	}
}

// learnOutcome counts an operation that has ended, once.
func (d *decider) learnOutcome() {
	m, op := &d.Memory, d.Operation
	awaited := m.Awaited && m.Operation == op.ID
	if !op.Done() || m.Operation == op.ID && !awaited {
		return
	}
	m.Operation, m.Awaited = op.ID, false
	m.Progress, m.ProgressAt = "", metav1.MicroTime{}
	m.PruneOwed = m.PruneOwed || op.Counts.InUse > 0 && (awaited || isFull(op.Request))
	switch {
	case awaited && op.Phase == sync.Succeeded && !isFull(op.Request) && !d.Policy.SelfHeal:
		m.EndedAt = op.FinishedAt // It only pruned, so changes by hand that were made since SyncedAt are still there.
		m.forgetFailures()
	case awaited && op.Phase == sync.Succeeded:
		m.EndedAt = op.FinishedAt
		m.succeed(op.FinishedAt.Time)
	case awaited:
		m.fail(op.FinishedAt.Time, op.Message)
		m.Stopped = errors.Is(op.Err(), sync.ErrTerminated)
	case op.Phase == sync.Succeeded && isFull(op.Request):
		d.learnSync(op.Revision, op.Digest, op.FinishedAt.Time)
	}
}

// learnEntry takes note of a sync by someone else, or of the last one if the Memory has been lost.
func (d *decider) learnEntry() {
	entry := d.History.latest()
	if entry.Operation == d.Memory.Entry {
		return
	}
	d.Memory.Entry = entry.Operation
	if entry.ID != 0 && (!entry.Automated || d.Memory.Digest == "") {
		d.learnSync(entry.Revision, entry.Digest, entry.FinishedAt)
		d.Memory.PruneOwed = d.Memory.PruneOwed || entry.InUse > 0
	}
}

func (d *decider) learnSync(revision, digest string, at time.Time) {
	d.Memory.turnTo(revision, digest, d.Generation)
	d.Memory.succeed(at)
}

func (d *decider) learnHold() (isNew bool) {
	seen := d.Memory.Hold
	d.Memory.Hold = d.History.Hold.Operation
	return d.Memory.Hold != "" && d.Memory.Hold != seen
}

func (d *decider) held(isNew bool) (Decision, bool) {
	hold := d.History.Hold
	switch {
	case hold.Operation == "":
		return Decision{}, false
	case hold.Revision == d.Status.Revision:
		return wait(ReasonRolledBack, time.Time{}, "rolled back to entry %d: nothing is synced until a revision other than %s comes", hold.Entry, hold.Revision), true
	case isNew: // the compared revision may be older than the held one
		return wait(ReasonRolledBack, d.Now.Add(soon), "rolled back to entry %d: looking for a newer revision", hold.Entry), true
	case hold.Running && d.Now.Before(hold.Since.Add(rollbackPatience)):
		return wait(ReasonRolledBack, d.Now.Add(rollbackPoll), "the rollback to entry %d is still running", hold.Entry), true
	default:
		return Decision{}, false
	}
}

// gate turns a sync that is needed into a wait if it may not start yet.
func (d *decider) gate(need Decision) Decision {
	desired := func(o sync.ObjectStatus) bool { return !o.Extraneous }
	reread, doubted := d.waitForFile()
	switch {
	case need.Action != ActionSync:
		return need
	case !d.Policy.AllowEmpty && !slices.ContainsFunc(d.Status.Objects, desired) && slices.ContainsFunc(d.Status.Objects, d.fixes):
		return wait(ReasonEmpty, time.Time{}, "no object is desired, so a sync would delete everything: set allowEmpty if that is meant")
	case doubted:
		return reread
	case d.windowClosed():
		return d.waitForWindow(need.Message)
	case need.At.After(d.Now):
		return wait(need.Reason, need.At, "%s; a sync is due at %s", need.Message, need.At.UTC().Format(time.RFC3339))
	}
	need.At = time.Time{}
	return need
}

func (d *decider) windowClosed() bool { return !d.Window.Allowed && d.Window.Reason != "" }

func (d *decider) waitForWindow(why string) Decision {
	opens := d.Window.NextChange
	if !opens.IsZero() && !opens.After(d.Now) {
		opens = d.Now.Add(soon)
	}
	return wait(ReasonWindow, opens, "%s, but %v", why, &sync.WindowError{Decision: d.Window})
}

// expiry is when the clock next changes the desired state.
func (d *decider) expiry() time.Time {
	until := d.Status.ValidUntil
	switch {
	case until.After(d.Now):
		return until
	case !until.IsZero() && d.Now.Sub(until) < longestOutagePause: // it passed during the comparison
		return d.Now.Add(soon)
	default:
		return time.Time{}
	}
}
