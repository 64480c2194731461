package autosync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync"
)

// This file has the rollback on failure: its rules, which a Ledger and Decide share, and when it is due.

// rollbackPause is the wait before trying again to start a rollback, after a failure that may be temporary.
const rollbackPause = 30 * time.Second

// rollbackAttempt is the latest rollback on failure that [Decide] has asked for.
type rollbackAttempt struct {
	// Failed is the ID of the failed operation, and At is when the rollback was asked for.
	Failed string           `json:"failed,omitempty"`
	At     metav1.MicroTime `json:"at,omitzero"`
	// Refusal says why the rollback was not started, if asking again would not help.
	Refusal string `json:"refusal,omitempty"`
}

func noRollback(format string, args ...any) error {
	return fmt.Errorf("%w, because %s", ErrNoRollback, fmt.Sprintf(format, args...))
}

// fallback returns the entry to go back to after a failed operation, or else why there must be no rollback.
func (h History) fallback(operation string) (Entry, error) {
	h.closePreSync(operation) // h is a copy, so the caller's History stays as it is
	failure, hook := h.LastFailure, h.LastPreSync
	if err := h.excuse(operation); err != nil {
		return Entry{}, err
	}
	for _, entry := range slices.Backward(h.Entries) {
		switch {
		case !entry.Healthy || entry.Revision == "":
			continue
		case hook.Revision != entry.Revision && (hook.Revision == failure.Revision || hook.After >= entry.ID),
			hook.Revision == failure.Revision && hook.After >= entry.ID:
			return Entry{}, noRollback("the PreSync hook %s of revision %s has run, and may have migrated data: "+
				"correct the revision, or roll back to entry %d by hand if that is safe", hook.Hook, hook.Revision, entry.ID)
		}
		return entry, nil
	}
	return Entry{}, noRollback("no entry of the history has been seen healthy")
}

// excuse returns an error that says why a failed operation must not cause a rollback to any entry, or nil if it may.
func (h History) excuse(operation string) error {
	switch failure, hold := h.LastFailure, h.Hold; {
	case failure.Operation != operation || failure.After != h.latest().ID:
		return noRollback("the operation %s is not the last failure in the history, or a sync has succeeded since", operation)
	case failure.RollbackTo != 0:
		return noRollback("it is a rollback that has failed")
	case hold.Running && hold.Cause == "" && hold.Since.After(failure.FinishedAt):
		return noRollback("someone has begun a rollback to entry %d", hold.Entry)
	case failure.Revision == "":
		return noRollback("the source has no revisions")
	case failure.Code == sync.ErrTimedOut:
		return noRollback("the sync only timed out, and may yet become healthy")
	case failure.Code == sync.ErrTerminated:
		return noRollback("the sync was terminated")
	case failure.Code == sync.ErrUnavailable || failure.Code == sync.ErrInputChanged || failure.Code == sync.ErrPlanChanged:
		return noRollback("the failure says nothing about the revision")
	default:
		return nil
	}
}

// targetAfterFailure returns the entry to roll back to after a failure, and a SyncContext that renders it. It plans the
// rollback to see whether there is anything to undo. The counts of the failed operations cannot tell, as a step that is
// replayed finds its own writes unchanged.
func (l *Ledger) targetAfterFailure(ctx context.Context, history History, req RollbackRequest) (Entry, *sync.SyncContext, error) {
	entry, err := history.fallback(req.Failed)
	if err == nil {
		entry, err = l.restorable(ctx, history, entry.ID)
	}
	if err != nil {
		return Entry{}, nil, err
	}
	// An automated rollback would put a hold on this same revision, and so keep corrected parameters from being synced too.
	if entry.Revision == history.LastFailure.Revision && (req.Request.Automated || sameSource(entry.Source, l.cfg.Source)) {
		return Entry{}, nil, noRollback("revision %s is itself the latest that became healthy", entry.Revision)
	}
	sc, err := l.contextOf(ctx, entry)
	if err != nil {
		return Entry{}, nil, err
	}
	req.Request.Revision = entry.Revision
	plan, err := sc.Plan(ctx, req.Request)
	if err != nil {
		return Entry{}, nil, err
	}
	undoes := func(task sync.Task) bool {
		return !task.Hook && (task.Diff.Modified() || slices.Contains([]sync.Action{sync.ActionCreate, sync.ActionDelete, sync.ActionRelease}, task.Action))
	}
	if !slices.ContainsFunc(plan.Changes(), undoes) {
		return Entry{}, nil, noRollback("going back to entry %d would change nothing", entry.ID)
	}
	return entry, sc, nil
}

// isFinal reports whether a rollback that was refused would be refused again.
func isFinal(err error) bool {
	if errors.Is(err, sync.ErrUnavailable) || errors.Is(err, sync.ErrWindow) {
		return false
	}
	refusals := []error{ErrNoRollback, ErrNoEntry, ErrNoRevisions, ErrSourceChanged}
	return len(sync.Errors(err)) > 0 || slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

// rollBack returns the decision to roll back after a failure, or to wait until that is possible. If the last retry has
// failed and there will be no rollback, refusal says why.
func (d *decider) rollBack() (decision Decision, refusal string) {
	if !d.isSpent() {
		return Decision{}, ""
	}
	m, failure := &d.Memory, d.History.LastFailure
	if failure.Operation == "" || failure.Revision != m.Revision {
		return Decision{}, noRollback("the history has no failed operation of this revision, and a sync that is refused changes nothing").Error()
	}
	entry, err := d.History.fallback(failure.Operation)
	if err != nil {
		return Decision{}, err.Error()
	}
	why := fmt.Sprintf("%s of revision %s failed: %s; entry %d, revision %s, is the latest that became healthy",
		plural(m.Failures, "attempt"), m.Revision, m.Failure, entry.ID, entry.Revision)
	asked, again := m.Rollback.Failed == failure.Operation, m.Rollback.At.Add(rollbackPause)
	other, busy := d.waitForOther()
	switch {
	case asked && m.Rollback.Refusal != "":
		return Decision{}, m.Rollback.Refusal
	case busy:
		return other, ""
	case d.windowClosed():
		return d.waitForWindow(why), ""
	case asked && again.After(d.Now):
		return wait(ReasonFailed, again, "%s; the rollback is tried again at %s", why, again.UTC().Format(time.RFC3339)), ""
	}
	m.Rollback = rollbackAttempt{Failed: failure.Operation, At: stamp(d.Now)}
	request := d.syncFor(ReasonFailed, why).Request
	request.Revision = ""
	return Decision{Action: ActionRollback, Reason: ReasonFailed, Message: why, Rollback: RollbackRequest{Failed: failure.Operation, Request: request}}, ""
}

// isSpent reports whether the last retry of the latest desired state has failed, and no rollback has followed.
func (d *decider) isSpent() bool {
	m, hold := d.Memory, d.History.Hold
	failed := m.Owed && m.Failures > 0 && !d.Policy.Retry.allows(m.Failures) && d.Status.Digest != "" && d.Status.Revision == m.Revision
	switch {
	case !d.Policy.RollbackOnFailure || d.Policy.Paused || !failed || m.Stopped:
		return false
	case hold.Operation != "" && hold.Revision == m.Revision: // the hold may have been stored, and the State of its rollback lost
		return hold.Cause != "" && hold.Running && hold.Operation != d.Operation.ID
	default:
		reason, _ := d.news()
		return reason == ""
	}
}

func (h History) describeHold() string {
	hold, text := h.Hold, fmt.Sprintf("rolled back to entry %d", h.Hold.Entry)
	if h.LastFailure.Operation == hold.Operation {
		text = fmt.Sprintf("the rollback to entry %d has failed (%s)", hold.Entry, h.LastFailure.Message)
	}
	if hold.Cause != "" {
		text = fmt.Sprintf("revision %s failed (%s); %s", hold.Revision, hold.Cause, text)
	}
	return text
}
