package write

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
)

// This file has the writes of the inventory. Each of them also writes the claim, and succeeds only if no other
// operation has taken over. All but Await do nothing for a nil Turn.

// Await checks whether a queued operation may begin. It returns another operation's claim that is still in the way, if any.
// An unfinished operation that does not hold its claim any more is superseded at once, even if this one changes nothing.
func (t *Turn) Await(ctx context.Context) (*inventory.Claim, *fault.Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.obstacle, t.standing.Begun = NoObstacle, false
	if err := t.look(ctx); t.obstacle != Queued {
		return nil, err
	}
	current, _ := t.reader.Inventory(ctx) // look has read it
	claim := current.Claim
	t.obstacle, t.standing.BehindDeletion = NoObstacle, claim.Deleting && claim.Unfinished()
	if claim.Sequence != t.standing.Seen || t.standing.SeenBy != t.Holder { // another holder has another clock
		t.standing.Seen, t.standing.SeenAt, t.standing.SeenBy = claim.Sequence, t.now(), t.Holder
	}
	if !claim.Unfinished() {
		return nil, nil
	}
	if !t.Preempt && claim.Holder != t.Holder && t.clock.Since(t.standing.SeenAt.Time) < Lapse && IsLive(ctx, t.store, current) {
		return &claim, nil
	}
	t.standing.Begun = true
	err := t.write(ctx, inventory.Running, inventory.Contents{}, inventory.Contents{})
	if err != nil && !fault.IsBrokenWebhook(err) && (err.Transient() || t.Preempt) { // the other operation may still be writing
		t.standing.Begun = false
		return nil, err
	}
	return nil, t.tolerate(err)
}

// IsLive reports whether the inventory's claim is Running and may have been renewed in time. That is not so if the
// server shows it to have lapsed, or lets nobody write the inventory: its holder could then not even give it up.
func IsLive(ctx context.Context, store inventory.Store, current inventory.Inventory) bool {
	if current.Claim.Activity != inventory.Running {
		return false
	}
	age, err := store.Age(ctx, current)
	return age <= Lapse && !fault.IsBrokenWebhook(err)
}

// Record adds entries, such as kinds and namespaces, to the inventory. If the inventory cannot be written, only the
// objects that need a new entry are held back.
func (t *Turn) Record(ctx context.Context, places inventory.Contents) *fault.Error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	current, err := t.reader.Inventory(ctx)
	if err != nil || t.unwritable != nil || places.Minus(current.Contents).IsEmpty() {
		return err
	}
	return t.tolerate(t.write(ctx, inventory.Running, places, inventory.Contents{}))
}

// Remember changes the inventory's record of how hooks and Jobs have ended. It does nothing if amend changes nothing,
// if there is no inventory, or if another operation has the claim.
func (t *Turn) Remember(ctx context.Context, amend func(inventory.Outcomes)) *fault.Error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	current, err := t.reader.Inventory(ctx)
	if err != nil || t.unwritable != nil || !current.Exists() || current.Outcomes.Amended(amend).Equal(current.Outcomes) {
		return err
	}
	t.amend = amend
	err = t.tolerate(t.write(ctx, inventory.Running, inventory.Contents{}, inventory.Contents{}))
	t.amend = nil
	if t.obstacle != NoObstacle {
		return nil
	}
	return err
}

// Renew keeps the claim of an operation that has begun to write from lapsing. A failure shows as an Obstacle, or is
// left to the next write.
func (t *Turn) Renew(ctx context.Context) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.standing.Begun || !t.isDue() {
		return
	}
	if current, err := t.reader.Inventory(ctx); err == nil && current.Exists() {
		_ = t.tolerate(t.write(ctx, inventory.Running, inventory.Contents{}, inventory.Contents{}))
	} else if err == nil {
		_ = t.look(ctx)
	}
}

// NextRenewal returns when the claim must next be renewed. It is zero for an operation that holds no claim.
func (t *Turn) NextRenewal() time.Time {
	if t == nil {
		return time.Time{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.standing.RenewedAt.IsZero() {
		return time.Time{}
	}
	return t.standing.RenewedAt.Add(Renewal)
}

// Release gives up the claim, if the operation has it, as Paused or Ended. If that fails, the claim lapses.
func (t *Turn) Release(ctx context.Context, as inventory.Activity) *fault.Error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.standing.RenewedAt = metav1.MicroTime{}
	current, err := t.reader.Inventory(ctx)
	if claim := current.Claim; err != nil || claim.Operation != t.Request.Operation || claim.Activity == as || claim.Activity == inventory.Ended {
		return err
	}
	return t.write(ctx, as, inventory.Contents{}, inventory.Contents{})
}

// Settle ends an operation that has succeeded: it changes the inventory's entries and outcomes and gives up the claim, in one write.
func (t *Turn) Settle(ctx context.Context, add, remove inventory.Contents, amend func(inventory.Outcomes)) *fault.Error {
	if t == nil {
		return nil
	}
	current, err := t.reader.Inventory(ctx)
	if err != nil {
		return err
	}
	t.succeeded, t.amend = true, amend
	if add.Minus(current.Contents).IsEmpty() && remove.IsEmpty() && current.Outcomes.Amended(amend).Equal(current.Outcomes) {
		return t.leave(ctx)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.write(ctx, inventory.Ended, add, remove)
}

// leave gives up the claim, and fails if another operation has taken over. A claim that cannot be given up lapses.
func (t *Turn) leave(ctx context.Context) *fault.Error {
	err := t.Release(ctx, inventory.Ended)
	t.mu.Lock()
	defer t.mu.Unlock()
	if current, _ := t.reader.Inventory(ctx); err == nil && (current.Claim.Incomplete || t.store.LacksOwner(current)) && t.isWhole() {
		// The operation has written no object, but the inventory still records an earlier failure, or lacks the present owner.
		err = t.write(ctx, inventory.Ended, inventory.Contents{}, inventory.Contents{})
	}
	if err == nil && t.obstacle == NoObstacle {
		return nil
	}
	return t.look(ctx)
}

// DeleteInventory deletes the inventory, and with it the claim.
func (t *Turn) DeleteInventory(ctx context.Context) *fault.Error {
	if err := t.Look(ctx); err != nil || t == nil {
		return err
	}
	current, _ := t.reader.Inventory(ctx) // Look has read it
	if err := t.store.Delete(ctx, current); err != nil {
		return live.InventoryError(t.store, err)
	}
	t.reader.NoteInventory(inventory.Inventory{})
	return nil
}

// errInventoryGone keeps a deletion from creating the inventory again after it was deleted with its Namespace.
var errInventoryGone = errors.New("the inventory is gone")

// write stores the claim, with any change of the entries. The server accepts that only if the inventory has not changed
// since its claim was checked.
func (t *Turn) write(ctx context.Context, as inventory.Activity, add, remove inventory.Contents) *fault.Error {
	if t.obstacle != NoObstacle {
		return t.stopped()
	}
	current, unread := t.reader.Inventory(ctx)
	if unread != nil {
		return unread
	}
	store, now, reads := t.store, t.now(), t.reader.Reads()
	store.Amend = t.amend
	if t.Request.Delete { // the garbage collector would delete an inventory whose owner is in foreground deletion
		store.Controller = nil
	}
	store.Claim = func(current inventory.Inventory) (inventory.Claim, error) {
		t.reader.NoteInventory(current) // this inventory may be newer than the Reader's
		if err := t.judge(ctx, current); err != nil {
			return inventory.Claim{}, err
		}
		if !current.Exists() && t.outlivesInventory {
			return inventory.Claim{}, errInventoryGone
		}
		next := inventory.Claim{
			Sequence: max(current.Claim.Sequence, t.standing.Seen) + 1, Operation: t.Request.Operation, Rank: t.rank(),
			Holder: t.Holder, Activity: as, Since: now, RenewedAt: now, Incomplete: t.leavesIncomplete(current),
			Installing: t.leavesIncomplete(current) && !current.Installed() && !t.Request.Upgrade, Deleting: t.Request.Delete,
		}
		if current.Claim.Operation == next.Operation {
			next.Since = current.Claim.Since
		}
		return next, nil
	}
	written, err := store.Change(ctx, current, add, remove)
	if errors.Is(err, errInventoryGone) {
		return nil
	}
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%w: %s; or keep the inventory in another namespace, with App.InventoryNamespace (--inventory-namespace)", err, NamespaceAdvice)
	}
	if err != nil {
		return live.InventoryError(t.store, err)
	}
	t.reader.NoteInventory(written)
	t.standing.Inventory, t.standing.Seen, t.standing.SeenAt = written.UID(), written.Claim.Sequence, now
	t.standing.Begun, t.checked, t.readsThen, t.appliedSince = true, true, reads, false
	t.standing.RenewedAt, t.standing.BehindDeletion = now, false
	if as != inventory.Running {
		t.standing.RenewedAt = metav1.MicroTime{}
	}
	return nil
}

func (t *Turn) isWhole() bool { return len(t.Request.Resources) == 0 }

// leavesIncomplete returns the claim's Incomplete, which only a whole sync that has succeeded clears. A selective sync
// says nothing about the rest of the application.
func (t *Turn) leavesIncomplete(current inventory.Inventory) bool {
	if t.isWhole() {
		return !t.succeeded
	}
	return current.Claim.Incomplete || !current.Exists()
}
