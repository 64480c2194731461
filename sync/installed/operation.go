package installed

import (
	"slices"
	"time"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// Result is how an operation stands.
type Result string

// The results. Only the first two are of an operation that has ended.
const (
	Succeeded Result = "Succeeded"
	Failed    Result = "Failed"
	Running   Result = "Running"
	// Paused is an operation that was interrupted cleanly, or waits for a confirmation or a sync window.
	Paused Result = "Paused"
	// Lapsed is an operation whose holder has not renewed its claim in time, as after a crash.
	Lapsed Result = "Lapsed"
)

// Operation is a sync, a rollback or a deletion. It is zero if neither the inventory nor the history names one.
type Operation struct {
	ID     string `json:"syncID"`
	Result Result `json:"result"`
	// At is when the operation ended or, if it has not ended, when it took the claim.
	At time.Time `json:"at"`
	// Holder is the process that ran the operation's last step. It is set unless the history has the operation.
	Holder string `json:"holder,omitempty"`
	// Automated, InitiatedBy and RollbackTo are as in an [autosync.Entry]. They are set only if the
	// history has the operation.
	Automated   bool   `json:"automated,omitempty"`
	InitiatedBy string `json:"initiatedBy,omitempty"`
	RollbackTo  int64  `json:"rollbackTo,omitempty"`
}

// lastOperation finds the latest operation from both the claim and the history. The history lacks deletions and the syncs
// that nobody recorded, and the claim lacks the operations that wrote nothing.
func lastOperation(claim inventory.Claim, history autosync.History, now time.Time) Operation {
	recorded := lastRecorded(history)
	claimed := Operation{ID: claim.Operation, Holder: claim.Holder, At: claim.RenewedAt.UTC()}
	isRecorded := claim.Operation == history.LastFailure.Operation ||
		slices.ContainsFunc(history.Entries, func(e autosync.Entry) bool { return e.Operation == claim.Operation })
	switch {
	case claim.Operation == "" || isRecorded:
		return recorded
	case claim.Activity == inventory.Running && now.Sub(claimed.At) <= write.Lapse:
		claimed.Result, claimed.At = Running, claim.Since.UTC()
	case recorded.At.After(claimed.At):
		return recorded
	case claim.Activity == inventory.Paused:
		claimed.Result, claimed.At = Paused, claim.Since.UTC()
	case claim.Unfinished():
		claimed.Result, claimed.At = Lapsed, claim.Since.UTC()
	case claim.Incomplete:
		claimed.Result = Failed
	case recorded.ID != "": // The claim is that of a selective sync, which says nothing about the whole.
		return recorded
	default:
		claimed.Result = Succeeded
	}
	return claimed
}

func lastRecorded(history autosync.History) Operation {
	var e autosync.Entry
	if len(history.Entries) > 0 {
		e = history.Entries[len(history.Entries)-1]
	}
	switch f := history.LastFailure; {
	case f.Operation != "" && f.After >= e.ID:
		return Operation{ID: f.Operation, Result: Failed, At: f.FinishedAt, Automated: f.Automated, InitiatedBy: f.InitiatedBy, RollbackTo: f.RollbackTo}
	case e.ID != 0:
		return Operation{ID: e.Operation, Result: Succeeded, At: e.FinishedAt, Automated: e.Automated, InitiatedBy: e.InitiatedBy, RollbackTo: e.RollbackTo}
	default:
		return Operation{}
	}
}
