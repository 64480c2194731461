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
	// soon is the pause before deciding again when the last comparison may have come just too early.
	soon = time.Second
	// longestOutagePause is the longest pause before a failed comparison, or use of the history, is tried again. It is
	// shorter than the default poll interval.
	longestOutagePause = 2 * time.Minute
	// rollbackPatience is how long a new revision waits for another process's rollback to end, as that process may have
	// died. rollbackPoll is how often the history is read meanwhile.
	rollbackPatience = 5 * time.Minute
	rollbackPoll     = 10 * time.Second
)

// Decide says whether to sync or roll back now, or when, or to terminate the running operation, and why. It is a pure function,
// and does not change its input. Calling it more often than it asks does no harm, but a sync that it asks for and that
// is not started counts as a failed attempt.
//
// A reconciler adds each of these only if it wants it:
//
//   - To sync a repair while some objects cannot be compared, set [Input.CompareErr].
//   - To heal while an operation waits, set [Input.Written], and set the operation's Healing to [Decision.Healing]
//     before the step.
//   - To be woken by a dependency, pass the step's Result to [sync.SyncContext.WatchDependencies].
//   - For [Policy.RollbackOnFailure], call [Ledger.RecordHealth] after each comparison, answer [ActionRollback] with
//     [Ledger.StartRollback], and step with [Ledger.ContextFor].
//
// One heal covers at most 200 objects, which keeps its State small. An operation that a person has terminated is
// retried only with SelfHeal, after the longest pause. One that is superseded, or that times out while it waits for
// another application, uses up no retry.
func Decide(in Input) Decision {
	if problem := in.problem(); problem != "" {
		return Decision{Action: ActionWait, Reason: ReasonUnknown, Message: problem, Memory: in.Memory}
	}
	in.Memory = *in.Memory.DeepCopy()
	in.Memory.Version = memoryVersion
	d := decider{in}
	d.learnStart()
	d.learnOutcome()
	d.learnClaim()
	decision := d.decide()
	if decision.Action == ActionSync {
		if d.Policy.SelfHeal && isFull(decision.Request) && decision.Reason != ReasonRetry {
			d.contestInSync(&decision.attempt)
		}
		d.Memory = decision.attempt
		d.Memory.Starting, d.Memory.EndedAt, d.Memory.Partial = true, stamp(in.Now), !d.known()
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

// decider makes one decision. It updates its own copy of the Memory as it works.
type decider struct{ Input }

func wait(reason Reason, until time.Time, format string, args ...any) Decision {
	return Decision{Action: ActionWait, Reason: reason, At: until, Message: fmt.Sprintf(format, args...)}
}

func (d *decider) decide() Decision {
	newEntry, newHold := d.learnEntry(), d.learnHold()
	d.learnOutage()
	if d.Operation.Active() {
		decision := d.whileRunning(newHold, newEntry)
		if decision.Action == ActionWait {
			decision = d.healMeanwhile(decision)
		}
		return decision
	}
	decision, refusal := d.rollBack()
	switch {
	case decision.Action != "":
	case d.known() || d.mayRepair():
		decision = d.whileIdle(newHold)
	default:
		decision = wait(ReasonUnknown, time.Time{}, "the comparison failed, so nothing is synced or deleted")
	}
	if refusal != "" {
		decision.Message += "; " + refusal
	}
	if decision.Action == ActionWait && !d.known() {
		decision.At = earliest(decision.At, afterOutage(d.Memory.UnknownSince.Time, d.Now))
	}
	return decision
}

func (d *decider) whileIdle(newHold bool) Decision {
	if d.Policy.Paused {
		return wait(ReasonPaused, time.Time{}, "automated sync is paused")
	}
	if decision, held := d.held(newHold); held {
		return decision
	}
	if decision, busy := d.waitForOther(); busy {
		return decision
	}
	return d.gate(d.need())
}

// learnOutage notes since when comparisons fail. Attempts that failed meanwhile no longer count once they work again.
func (d *decider) learnOutage() {
	m := &d.Memory
	if !d.known() {
		m.UnknownSince = stamp(earliest(m.UnknownSince.Time, d.Now))
		return
	}
	if m.Partial && !m.Stopped {
		m.forgetFailures()
	}
	m.UnknownSince, m.Partial = metav1.MicroTime{}, false
}

// mayRepair reports whether a comparison that failed for some objects shows that another desired object differs. That
// object's manifest may repair the failure, and a sync is safe because the engine holds back whatever it cannot read.
func (d *decider) mayRepair() bool {
	return d.CompareErr != nil && slices.ContainsFunc(d.Status.Objects, func(o sync.ObjectStatus) bool { return !o.Extraneous && d.fixes(o) })
}

func (d *decider) known() bool {
	return d.Status.Sync == sync.Synced || d.Status.Sync == sync.OutOfSync
}

// afterOutage returns when to try again: after as long as the outage has lasted, within limits. So the pause doubles with
// each attempt, however often this is called.
func afterOutage(since, now time.Time) time.Time {
	return now.Add(min(max(now.Sub(since), defaultFirstPause), longestOutagePause))
}

// learnStart finds out what became of the last decision to sync, if the caller has not said.
func (d *decider) learnStart() {
	m, op := &d.Memory, d.Operation
	if !m.Starting {
		return
	}
	m.Starting = false
	if op.Request.Automated && op.ID != m.Operation {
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
	case awaited && errors.Is(op.Err(), sync.ErrSuperseded):
		d.withdraw()
	case awaited && waitedInVainForApp(op): // not this application's failure, and its timeout served as the pause
		m.EndedAt = op.FinishedAt
	case awaited:
		m.fail(op.FinishedAt.Time, op.Message)
		m.Stopped = errors.Is(op.Err(), sync.ErrTerminated)
	case op.Phase == sync.Succeeded && isFull(op.Request):
		d.learnSync(op.Revision, op.Digest, op.FinishedAt.Time)
	}
}

// learnEntry takes note of a new history entry for someone else's sync, or of the latest entry if the Memory has been lost.
func (d *decider) learnEntry() (learned bool) {
	m, entry := &d.Memory, d.History.latest()
	if entry.Operation == m.Entry {
		return false
	}
	m.Entry = entry.Operation
	paysWhatIsOwed := m.Owed && entry.Revision == m.Revision && entry.Digest == m.Digest && entry.FinishedAt.After(m.SyncedAt.Time)
	if entry.ID == 0 || entry.Automated && m.Digest != "" && !paysWhatIsOwed {
		return false
	}
	d.learnSync(entry.Revision, entry.Digest, entry.FinishedAt)
	m.PruneOwed = m.PruneOwed || entry.InUse > 0
	return true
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
	case hold.isOn(d.Status.Revision):
		return wait(ReasonRolledBack, time.Time{}, "%s: nothing is synced until a revision other than %s comes", d.History.describeHold(), hold.Revision), true
	case isNew: // the comparison may be of an older revision than the held one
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
	if recorded := d.recordedBy(); need.Action == ActionSync && recorded.After(need.At) {
		need.At = recorded
	}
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

// expiry returns when the render's ValidUntil calls for a new comparison, or zero if it never does.
func (d *decider) expiry() time.Time {
	until := d.Status.ValidUntil
	switch {
	case until.After(d.Now):
		return until
	case !until.IsZero() && d.Now.Sub(until) < longestOutagePause: // ValidUntil passed during the comparison
		return d.Now.Add(soon)
	default:
		return time.Time{}
	}
}
