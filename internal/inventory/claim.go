package inventory

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
)

// claimKey is the claim's key in binaryData. The claim is kept there so that data, labels and annotations say only where
// the objects are, and stay the same from one operation to the next for the tools that compare or back up inventories.
const claimKey = "claim.json"

// Activity is how far the operation of a claim has come.
type Activity string

// The activities. Only a Running claim makes others wait.
const (
	Running Activity = "Running"
	// Paused is for an operation that has been interrupted, or waits only for a confirmation or a sync window.
	Paused Activity = "Paused"
	Ended  Activity = "Ended"
)

// Claim names the operation that last wrote to the application. The zero Claim is that of an inventory without one.
type Claim struct {
	// Sequence grows with every write of the claim, renewals included.
	Sequence  int64    `json:"sequence"`
	Operation string   `json:"operation"`
	Rank      Rank     `json:"rank"`
	Holder    string   `json:"holder"`
	Activity  Activity `json:"activity"`
	// Since and RenewedAt are by the holder's clock. They are for people: whether a claim has lapsed does not depend on them.
	Since     metav1.MicroTime `json:"since"`
	RenewedAt metav1.MicroTime `json:"renewedAt"`
	// Incomplete is set from the first write of a whole sync or a deletion until a whole sync has succeeded.
	Incomplete bool `json:"incomplete,omitempty"`
	// Installing is set from the inventory's creation until a whole sync has succeeded, unless that was a takeover.
	Installing bool `json:"installing,omitempty"`
	// Deleting is set if the operation deletes the application.
	Deleting bool `json:"deleting,omitempty"`
}

// Unfinished reports whether the claim's operation may yet write more.
func (c Claim) Unfinished() bool { return c.Operation != "" && c.Activity != Ended }

// Rank orders the operations of one application by their starts.
type Rank struct {
	// After is the Sequence of the claim that the operation found when it started.
	After int64 `json:"after"`
	// StartedAt orders operations that found the same claim. Serial orders those that one process started at the same instant.
	StartedAt metav1.MicroTime `json:"startedAt"`
	Serial    int64            `json:"serial,omitempty"`
}

// Compare is positive if r is the later one.
func (r Rank) Compare(other Rank) int {
	return cmp.Or(cmp.Compare(r.After, other.After), r.StartedAt.Compare(other.StartedAt.Time), cmp.Compare(r.Serial, other.Serial))
}

func encodeClaim(into *unstructured.Unstructured, claim Claim) error {
	if claim.Operation == "" {
		return nil
	}
	return encodeBinary(into, claimKey, claim)
}

// Age returns how long ago the inventory was last written, by the server's own clock and to the second. It finds that
// out by a dry run, whose answer has the server's time in its managedFields. It is zero if the server does not tell.
func (s Store) Age(ctx context.Context, current Inventory) (time.Duration, error) {
	next := current.Claim
	next.Sequence++
	obj := current.stored.DeepCopy()
	err := encodeClaim(obj, next)
	if err == nil {
		options := metav1.UpdateOptions{FieldManager: s.FieldManager, DryRun: []string{metav1.DryRunAll}}
		obj, err = s.Cluster.Update(ctx, cluster.UpdateRequest{Object: obj, Options: options})
	}
	if err != nil || lastWrite(current.stored).IsZero() {
		return 0, err
	}
	return max(lastWrite(obj).Sub(lastWrite(current.stored)), 0), nil
}

func lastWrite(obj *unstructured.Unstructured) (latest time.Time) {
	for _, entry := range obj.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(latest) {
			latest = entry.Time.Time
		}
	}
	return latest
}
