package write

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

const (
	// Lapse is how long a claim lasts without being renewed.
	Lapse = 30 * time.Second
	// Renewal is how often the holder of a claim renews it.
	Renewal = 10 * time.Second
)

// earlierInventory is taken off the rank of an operation that outlives the inventory that it found. Sequences begin anew with the
// next inventory, and the operation must come before all those that started without one.
const earlierInventory = 1 << 32

// Standing is what an operation stores in order to tell whether it comes before or after other operations. The type
// Turn of package sync documents the fields.
type Standing struct {
	After, Serial      int64
	Cluster, Inventory types.UID
	Seen               int64
	SeenAt             metav1.MicroTime
	SeenBy             string
	Doomed             bool
	BehindDeletion     bool
	Begun              bool
	RenewedAt          metav1.MicroTime
}

// Obstacle is a reason why an operation may not write at all.
type Obstacle int

// The obstacles.
const (
	NoObstacle Obstacle = iota
	// Queued means that an earlier operation has the claim, or has had it since this one was planned.
	Queued
	// Superseded means that a later operation has claimed the inventory, or has deleted it.
	Superseded
	// OtherCluster means that the operation began on another cluster.
	OtherCluster
)

// Candidate describes an operation that wants to write.
type Candidate struct {
	Request   *desired.Request
	Holder    string
	StartedAt metav1.MicroTime
	// Preempt lets the operation take the claim from another that is still running.
	Preempt bool
	// Troubled is set if the operation's last step has ended in an error.
	Troubled bool
}

// Turn lets one operation at a time write to an application. It is the only writer of the inventory, which holds the
// claim. One Turn serves one step, and is safe for concurrent use.
type Turn struct {
	store  inventory.Store
	reader *live.Reader
	clock  clock.PassiveClock
	Candidate

	mu       sync.Mutex
	standing Standing
	// obstacle, once it is found, stays set for the rest of the step. why describes it.
	obstacle Obstacle
	why      *fault.Error
	// unwritable is why the inventory could not be written in this step, and blocked is set once that has stopped a write.
	unwritable *fault.Error
	blocked    bool
	// succeeded is set once the operation has done everything except give up its claim.
	succeeded bool
	// amend is the change to the inventory's outcomes that the next write makes.
	amend func(inventory.Outcomes)
	// outlivesInventory is set once a deletion may itself have removed the inventory.
	outlivesInventory bool
	// checked is set once the server has confirmed in this step that the operation may write. readsThen is the value of
	// Reader.Reads at that time.
	checked   bool
	readsThen int64
	// appliedSince is set if an ordinary object has been written since the claim was last checked.
	appliedSince bool
}

// NewTurn returns the Turn of an operation with a stored standing. It makes no request.
func NewTurn(store inventory.Store, reader *live.Reader, clock clock.PassiveClock, c Candidate, standing Standing) *Turn {
	return &Turn{store: store, reader: reader, clock: clock, Candidate: c, standing: standing}
}

// Standing returns what the operation must store.
func (t *Turn) Standing() Standing {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.standing
}

// OutliveInventory is for a deletion that has come to its Namespaces, one of which may hold the inventory. From then on
// a missing inventory does not mean that another operation has deleted it.
func (t *Turn) OutliveInventory() {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.outlivesInventory = true
	}
}

// SkipToEnd is for a deletion that is superseded. It lifts that obstacle, and reports true, if the inventory is simply
// gone: the deletion may have removed it itself, in a step whose State was lost.
func (t *Turn) SkipToEnd(ctx context.Context) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if current, err := t.reader.Inventory(ctx); err != nil || current.Exists() {
		return false
	}
	t.obstacle, t.why, t.outlivesInventory = NoObstacle, nil, true
	return true
}

// StayQueued lifts the obstacle Queued for an operation that is in the queue already.
func (t *Turn) StayQueued() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.obstacle == Queued {
		t.obstacle, t.why = NoObstacle, nil
	}
}

// Obstacle returns why the operation may not write, if this step has found a reason. The call that found it has
// returned a transient error, and its caller must not go on.
func (t *Turn) Obstacle() (Obstacle, *fault.Error) {
	if t == nil {
		return NoObstacle, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.obstacle, t.why
}

// Blocked returns why the inventory cannot be written, if that has stopped a write in this step.
func (t *Turn) Blocked() *fault.Error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.blocked {
		return t.unwritable
	}
	return nil
}

// intent describes a write to one of the application's objects.
type intent struct {
	key cluster.Key
	// exists is set for a write to an object that has been read.
	exists bool
	// needsClaim is set for a deletion and for a hook, which must never happen without the claim.
	needsClaim bool
	// unrecorded is set for the Namespace that CreateNamespace adds, for which the inventory has no entry.
	unrecorded bool
}

// before returns nil if the write may be sent now. It claims the inventory for the first write, and renews the claim
// when that is due. A nil Turn allows everything, for a dry run.
//
// The claim is checked after the object was read, and the write is conditional on what was read. So an operation never
// changes or deletes what a later one has written, however long it is frozen in between. Only a server-side apply that
// creates its object has no such condition.
func (t *Turn) before(ctx context.Context, in intent) *fault.Error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	current, err := t.reader.Inventory(ctx)
	if err != nil {
		return err
	}
	// There may be nowhere to create the inventory yet, and a deletion does not create it only to claim it.
	homeless := !current.Exists() && (t.Request.Delete || in.key == object.NamespaceKey(t.store.Namespace))
	if !homeless && t.unwritable == nil && (t.isDue() || current.Claim.Operation != t.Request.Operation || current.Claim.Activity != inventory.Running) {
		if err := t.tolerate(t.write(ctx, inventory.Running, inventory.Contents{}, inventory.Contents{})); err != nil {
			return err
		}
	}
	if !t.isConfirmedFor(in) {
		if err := t.look(ctx); err != nil {
			return err
		}
	}
	t.appliedSince = t.appliedSince || !in.needsClaim
	if t.unwritable != nil && !homeless && (in.needsClaim || !in.unrecorded && !names(current, in.key)) {
		t.blocked = true
		return fault.New(t.unwritable.Layer, fault.Unavailable, t.unwritable.Err).For(t.store.Key())
	}
	return nil
}

// isConfirmedFor reports whether the last check of the claim is recent enough for a write. It must have come after the
// object was read, and for a new hook after the objects before it were written.
func (t *Turn) isConfirmedFor(in intent) bool {
	switch {
	case t.obstacle != NoObstacle || !t.checked:
		return false
	case in.exists:
		return t.reader.Reads() == t.readsThen
	default:
		return !in.needsClaim || !t.appliedSince
	}
}

func names(current inventory.Inventory, key cluster.Key) bool {
	return slices.Contains(current.Pairs, inventory.PairOf(key)) || slices.Contains(current.Patched, key)
}

// tolerate returns nil for a failure to write the inventory that is not just momentary, so that the step goes on
// without it. The cause may be a webhook that this very operation repairs.
func (t *Turn) tolerate(err *fault.Error) *fault.Error {
	if err == nil || t.obstacle != NoObstacle || err.Transient() && !t.Troubled && !fault.IsBrokenWebhook(err) {
		return err
	}
	t.unwritable = err
	return nil
}

// Look checks on the server that the operation may still write, unless no object has been read since the last check.
func (t *Turn) Look(ctx context.Context) *fault.Error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.obstacle == NoObstacle && t.checked && t.reader.Reads() == t.readsThen {
		return nil
	}
	return t.look(ctx)
}

// Confirm is Look for the end of an operation. Unless latest is set, it checks the inventory as this step has read it.
// That is enough, as giving up the claim fails if the inventory has changed since.
func (t *Turn) Confirm(ctx context.Context, latest bool) *fault.Error {
	if t == nil || latest {
		return t.Look(ctx)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.obstacle != NoObstacle {
		return t.stopped()
	}
	current, err := t.reader.Inventory(ctx)
	if err != nil {
		return err
	}
	return t.judge(ctx, current)
}

func (t *Turn) look(ctx context.Context) *fault.Error {
	if t.obstacle != NoObstacle {
		return t.stopped()
	}
	current, reads, err := t.reader.LatestInventory(ctx)
	if err == nil {
		err = t.judge(ctx, current)
	}
	t.checked, t.readsThen, t.appliedSince = err == nil, reads, false
	return err
}

// judge notes the obstacle that an inventory shows, if any, and then returns an error.
func (t *Turn) judge(ctx context.Context, current inventory.Inventory) *fault.Error {
	claim, standing := current.Claim, &t.standing
	if uid := current.UID(); uid == "" || uid != standing.Inventory {
		if err := t.followInventory(ctx, current); err != nil {
			return err
		}
	}
	switch {
	case claim.Operation == "" || claim.Operation == t.Request.Operation:
		return nil
	case claim.Sequence != standing.Seen && t.isOlderThan(claim):
		return t.stop(Superseded, "the later operation %s of %s has taken over, so this one writes nothing more", claim.Operation, claim.Holder)
	case claim.Sequence != standing.Seen || claim.Unfinished() && !standing.Begun:
		return t.stop(Queued, "the operation %s of %s comes first", claim.Operation, claim.Holder)
	default:
		return nil
	}
}

// followInventory is for an inventory that is missing, or is not the one that the operation knows. It returns an error
// unless the operation may go on with it.
func (t *Turn) followInventory(ctx context.Context, current inventory.Inventory) *fault.Error {
	uid, claim, standing := current.UID(), current.Claim, &t.standing
	if err := t.checkCluster(ctx); err != nil {
		return err
	}
	if standing.Doomed && (uid == "" || claim.Operation == t.Request.Operation) {
		standing.Inventory, standing.Doomed = "", false
	}
	if t.hasOutwaitedDeletion() {
		*standing = Standing{After: standing.After - earlierInventory, Serial: standing.Serial, Cluster: standing.Cluster, SeenAt: t.now()}
	}
	if standing.Inventory != "" && (uid != "" || !t.outlivesInventory) {
		return t.stop(Superseded, "the inventory has been deleted since the operation began, as by a deletion of the application")
	}
	if uid != "" {
		standing.Inventory = uid
	}
	return nil
}

// hasOutwaitedDeletion reports whether the end of the inventory that it knew is the work of the deletion that a sync has been waiting for.
// That is known only if the sync has seen that deletion's claim a moment ago.
func (t *Turn) hasOutwaitedDeletion() bool {
	return t.standing.BehindDeletion && !t.standing.Begun && !t.Request.Delete && t.clock.Since(t.standing.SeenAt.Time).Abs() < Lapse
}

// isOlderThan reports whether this operation started before the one that has the claim. It compares clocks only if the claim
// was not written between the two starts. Even then, an operation that has not read the inventory for long counts as older.
func (t *Turn) isOlderThan(claim inventory.Claim) bool {
	stale := claim.Rank.After == t.standing.After && t.clock.Since(t.standing.SeenAt.Time) > 2*Lapse
	return stale || claim.Rank.Compare(t.rank()) > 0
}

func (t *Turn) rank() inventory.Rank {
	return inventory.Rank{After: t.standing.After, StartedAt: t.StartedAt, Serial: t.standing.Serial}
}

func (t *Turn) checkCluster(ctx context.Context) *fault.Error {
	if t.standing.Cluster == "" {
		return nil
	}
	reached, err := t.reader.ClusterID(ctx)
	if err != nil || reached == "" || reached == t.standing.Cluster {
		return err
	}
	return t.stop(OtherCluster, "it began on the cluster whose namespace kube-system has the UID %s, and this one's has %s", t.standing.Cluster, reached)
}

func (t *Turn) stop(obstacle Obstacle, format string, args ...any) *fault.Error {
	t.obstacle, t.why = obstacle, fault.Newf(fault.Inventory, fault.Superseded, format, args...).For(t.store.Key())
	return t.stopped()
}

func (t *Turn) stopped() *fault.Error {
	return fault.New(fault.Inventory, fault.Unavailable, t.why.Err).For(t.store.Key())
}

func (t *Turn) now() metav1.MicroTime {
	return metav1.NewMicroTime(t.clock.Now().Truncate(time.Microsecond))
}

// isDue reports whether the claim must be renewed. That is also so if the clock has gone back, as when another process
// has run the last step.
func (t *Turn) isDue() bool {
	age := t.clock.Since(t.standing.RenewedAt.Time)
	return age >= Renewal || age < 0
}
