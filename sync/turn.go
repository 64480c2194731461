package sync

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/schedule"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// Turn records where an operation stands in the order of the application's operations, which write one at a time.
// Only the engine sets it.
type Turn struct {
	// After is the sequence number of the inventory's claim when the operation started. With the start time, and then
	// Serial, it says which of two operations is the later. It becomes negative if that inventory is deleted meanwhile.
	After  int64 `json:"after,omitempty"`
	Serial int64 `json:"serial,omitempty"`
	// Cluster is the UID of the namespace kube-system, if the account may read that. Inventory is the inventory's UID.
	Cluster   types.UID `json:"cluster,omitempty"`
	Inventory types.UID `json:"inventory,omitempty"`
	// Seen is the latest sequence number of the claim that the operation knows, and SeenAt when the
	// holder SeenBy first saw it.
	Seen   int64            `json:"seen,omitempty"`
	SeenAt metav1.MicroTime `json:"seenAt,omitzero"`
	SeenBy string           `json:"seenBy,omitempty"`
	// Doomed is set if the inventory's Namespace was being deleted when the operation started, until that inventory is gone.
	Doomed bool `json:"doomed,omitempty"`
	// BehindDeletion is set while the operation waits for an earlier deletion of the application.
	BehindDeletion bool `json:"behindDeletion,omitempty"`
	// Begun is set once the operation has stopped waiting for others and begun to write. RenewedAt is when it last
	// renewed its claim, while it holds one.
	Begun     bool             `json:"begun,omitempty"`
	RenewedAt metav1.MicroTime `json:"renewedAt,omitzero"`
}

// Claim names an operation that has written to the application and has not ended.
type Claim struct {
	// Operation is the operation's ID, and Holder the [Config.Holder] that has last stepped it.
	Operation string `json:"operation"`
	Holder    string `json:"holder"`
	// Paused is set if the operation has given up the claim for now, so that any other takes over at once.
	Paused bool `json:"paused,omitempty"`
	// Since and RenewedAt are by the holder's clock. A claim that is not renewed lapses after 30 seconds.
	Since     time.Time `json:"since"`
	RenewedAt time.Time `json:"renewedAt"`
}

func publishClaim(c inventory.Claim) Claim {
	if !c.Unfinished() {
		return Claim{}
	}
	return Claim{Operation: c.Operation, Holder: c.Holder, Paused: c.Activity == inventory.Paused, Since: c.Since.Time, RenewedAt: c.RenewedAt.Time}
}

// thisProcess is the default holder. The random part tells apart the processes of one host.
var thisProcess = sync.OnceValue(func() string {
	host, _ := os.Hostname() // it is only for people to read
	return host + "/" + newID()[:6]
})

// startsInThisProcess counts operations, to order those that start in the same instant.
var startsInThisProcess atomic.Int64

// firstTurn returns the initial Turn of an operation that has just been planned.
func firstTurn(ctx context.Context, p *pass, op prepared) Turn {
	found := op.removals.Inventory
	turn := Turn{
		After: found.Claim.Sequence, Serial: startsInThisProcess.Add(1), Inventory: found.UID(),
		Seen: found.Claim.Sequence, SeenAt: metav1.NewMicroTime(p.pinnedAt), BehindDeletion: found.Claim.Deleting && found.Claim.Unfinished(),
	}
	turn.Doomed = found.Exists() && slices.ContainsFunc(op.tasks, func(task schedule.Task) bool {
		d := task.Decision
		return d != nil && d.Object.Key == object.NamespaceKey(p.asked.Inventory.Namespace) && object.IsTerminating(d.Live)
	})
	if needsClusterID(p, op) {
		turn.Cluster, _ = p.reader.ClusterID(ctx) // without the ID, the inventory's UID still ties the operation to its cluster
	}
	return turn
}

// needsClusterID says whether to find out which cluster a new operation is on. That takes a request, which is spent only
// if the operation changes something and its State is going to be stored.
func needsClusterID(p *pass, op prepared) bool {
	return p.startsStored && !p.request.DryRun && (len(op.strays) > 0 || slices.ContainsFunc(op.tasks, schedule.Task.Sends))
}

// Pause gives up the operation's claim on the application, so that another operation need not wait for it to lapse. Call
// it when you stop calling Step for an operation that has not ended, and store the State that it returns. The next Step
// claims the application again, unless a later operation has taken over. Sync and Resume pause by themselves.
func (sc *SyncContext) Pause(ctx context.Context, state State) (State, error) {
	sc.handover.dropOf(state)
	if !state.Active() {
		return state, nil
	}
	s, err := sc.resume(state, nil)
	if err != nil {
		return state, publish(err)
	}
	failure := s.pass.writer.Turn.Release(ctx, inventory.Paused)
	s.storeTurn()
	if s.obstacle() != write.NoObstacle { // it has no claim to give up
		return s.op.state, nil
	}
	if turn := &s.op.state.Turn; turn.Cluster == "" && failure == nil {
		turn.Cluster, _ = s.pass.reader.ClusterID(ctx) // without the ID, the inventory's UID still ties the operation to its cluster
	}
	return s.op.state, publish(fault.Join(failure))
}

// storeTurn copies what the step has learned about the claim into State.Turn.
func (c crew) storeTurn() {
	if turn := c.pass.writer.Turn; turn != nil {
		c.op.state.Turn = Turn(turn.Standing())
	}
}

func (c crew) obstacle() write.Obstacle {
	obstacle, _ := c.pass.writer.Turn.Obstacle()
	return obstacle
}

// yields reports whether an operation waits only for things that may take hours, so that others should not wait for it.
func yields(waits []Wait) bool {
	return len(waits) > 0 && !slices.ContainsFunc(waits, func(w Wait) bool { return w.For != WaitForConfirmation && w.For != WaitForWindow })
}

// keepTurn begins a step. It renews the claim if that is due. An operation that has given up its claim to wait for a
// confirmation or a window only checks whether it is superseded.
func (s *step) keepTurn(ctx context.Context) {
	switch turn, state := s.pass.writer.Turn, s.op.state; {
	case state.Cursor.Activity == queued || state.Cursor.Activity == finishing:
	case yields(state.Waiting):
		_ = turn.Look(ctx) // the Turn remembers an obstacle, and the next write meets any other error again
	default:
		turn.Renew(ctx)
	}
}

// noteCleanup tells the Turn when a deletion has come to the stage in which it may remove its own inventory.
func (s *step) noteCleanup() {
	if cursor := s.op.state.Cursor; s.pass.request.Delete && cursor.Activity != queued && (cursor.Phase == hooks.Cleanup || cursor.Activity == finishing) {
		s.pass.writer.Turn.OutliveInventory()
	}
}

// heedTurn overrules an activity's result if the activity has found that the operation may not write: it is superseded,
// has to queue, or began on another cluster.
func (s *step) heedTurn(ctx context.Context, next transition, err error) (transition, error) {
	state := &s.op.state
	ending := len(state.Failures) > 0 && state.Cursor.Activity == finishing
	switch obstacle, why := s.pass.writer.Turn.Obstacle(); {
	case obstacle == write.OtherCluster:
		return stay, unusableState("the State is of another cluster: %w", why.Err)
	case state.Done() || ending:
		return next, err
	case obstacle == write.Superseded && s.mayHaveFinishedDeleting() && s.pass.writer.Turn.SkipToEnd(ctx):
		return toFinishing, nil // the finisher fails the operation if any object is left
	case obstacle == write.Superseded:
		s.op.record(why)
		return toGivingUp, nil
	case obstacle == write.Queued && len(state.Failures) == 0 && state.Phase == Running:
		return toQueue, nil
	case obstacle == write.Queued && len(state.Failures) > 0: // it has failed while queued, and may not run SyncFail hooks
		return toGivingUp, nil
	default:
		return next, err
	}
}

// mayHaveFinishedDeleting reports whether the operation is a deletion that may have removed its inventory itself: no
// hook is running, and it has no failure other than being terminated.
func (s *step) mayHaveFinishedDeleting() bool {
	state := s.op.state
	return s.pass.request.Delete && !slices.ContainsFunc(state.Hooks, isRunning) &&
		!slices.ContainsFunc(state.Failures, func(f Failure) bool { return f.Code != ErrTerminated })
}

func unusableState(format string, args ...any) *fault.Error {
	return fault.Newf(fault.Operation, fault.InvalidInput, "%w", unusableStateError{fmt.Errorf(format, args...)})
}

// unusableStateError is [ErrUnusableState] without a change of its message.
type unusableStateError struct{ error }

func (unusableStateError) Is(target error) bool { return target == ErrUnusableState }
