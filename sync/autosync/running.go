package autosync

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/syncline-io/syncline/sync"
)

// whileRunning decides whether the running operation may go on. One that a person asked for always may.
func (d *decider) whileRunning(newHold, newEntry bool) Decision {
	op := d.Operation
	running := wait(ReasonRunning, time.Time{}, "an operation is running: %s", op.Message)
	if !d.known() {
		running.At = afterOutage(d.Memory.UnknownSince.Time, d.Now)
	}
	if !op.Request.Automated || op.Request.Delete || op.Phase == sync.Terminating {
		return running
	}
	isRollback := op.ID == d.History.Hold.Operation
	if newHold && !isRollback {
		return d.terminate(ReasonRolledBack, fmt.Sprintf("a rollback to entry %d has begun", d.History.Hold.Entry))
	}
	if !isRollback || newEntry { // a rollback is not started twice, so it keeps its place in the queue
		if decision, outdated := d.giveWay(newEntry); outdated {
			return decision
		}
	}
	d.noteProgress()
	why := d.successor()
	if why == "" {
		return running
	}
	stuckAt := d.stuckAt()
	reread, doubted := d.waitForFile()
	switch {
	case doubted:
		return reread
	case stuckAt.After(d.Now):
		return wait(ReasonRunning, stuckAt, "%s, and follows when the running operation ends or is stuck: %s", why, op.Message)
	case d.windowClosed() && !waitsFor(op, sync.WaitForWindow): // a new sync could not start, so let this one run
		return d.waitForWindow(why)
	default:
		return d.terminate(ReasonReplaced, fmt.Sprintf("%s, and the running operation is stuck: %s", why, op.Message))
	}
}

func (d *decider) terminate(reason Reason, why string) Decision {
	d.Memory.Operation, d.Memory.Awaited = d.Operation.ID, false // the termination is no failure of the desired state
	d.Memory.EndedAt = stamp(d.Now)
	return Decision{Action: ActionTerminate, Reason: reason, Message: why}
}

// successor says what newer desired state is waiting for the operation to end, if any.
func (d *decider) successor() string {
	op := d.Operation
	held := op.ID == d.History.Hold.Operation && d.History.Hold.isOn(d.Status.Revision)
	if !d.known() && !d.mayRepair() || d.Policy.Paused || held {
		return ""
	}
	if d.Memory.Operation == op.ID {
		if _, why := d.news(); why != "" {
			return why
		}
	} else if d.Status.Digest != op.Digest {
		return "the desired state has changed"
	}
	// Only objects that the operation has written count. Those of later waves differ simply because it has yet to apply them.
	for _, w := range op.Waiting {
		written := w.For == sync.WaitForHealth || w.For == sync.WaitForDependency
		if o, ok := d.Status.Object(w.Object); ok && written && d.manifestChanged(o) {
			return fmt.Sprintf("the manifest of %s has changed", o.Object)
		}
	}
	return d.driftBeside()
}

func (d *decider) noteProgress() {
	m, op := &d.Memory, d.Operation
	cursor := op.Cursor
	progress := []string{op.ID, fmt.Sprint(cursor.Phase, cursor.Wave, cursor.Activity, cursor.Applied), op.Counts.String()}
	for _, run := range op.Hooks {
		progress = append(progress, string(run.Outcome))
	}
	if now := digest(progress...); now != m.Progress {
		m.Progress, m.ProgressAt = now, stamp(d.Now)
	}
}

// stuckAt returns when the operation counts as stuck, unless it makes progress first. A running hook gets longer, because
// termination deletes it. Otherwise termination loses nothing.
func (d *decider) stuckAt() time.Time {
	op := d.Operation
	atWork := func(run sync.HookRun) bool {
		return run.Outcome == sync.HookRunning &&
			!slices.ContainsFunc(op.Waiting, func(w sync.Wait) bool { return w.Object == run.Object && w.PodTrouble })
	}
	switch {
	case slices.ContainsFunc(op.Hooks, atWork):
		return d.Memory.ProgressAt.Add(cmp.Or(max(d.Policy.Patience.Duration, 0), defaultPatience))
	case waitsFor(op, sync.WaitForConfirmation) || waitsFor(op, sync.WaitForWindow) || waitsFor(op, sync.WaitForApplication):
		return d.Now
	default:
		return d.Memory.ProgressAt.Add(cmp.Or(max(d.Policy.StuckAfter.Duration, 0), defaultStuckAfter))
	}
}

func waitsFor(op sync.State, what sync.WaitFor) bool {
	return slices.ContainsFunc(op.Waiting, func(w sync.Wait) bool { return w.For == what })
}

// waitedInVainForApp reports whether an operation timed out before it began to write, while it waited for another application.
func waitedInVainForApp(op sync.State) bool {
	return !op.Turn.Begun && len(op.Failures) > 0 && !slices.ContainsFunc(op.Failures, func(f sync.Failure) bool {
		return f.Code != sync.ErrTimedOut || f.Layer != sync.LayerHealth || f.Object.Kind != configMapKind || !strings.HasPrefix(f.Object.Name, inventoryPrefix)
	})
}
