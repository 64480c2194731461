package faults

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync"
)

// referee judges overlapping operations once all have ended: by their outcomes, their writes and the cluster.
type referee struct {
	judge   *judge
	overlap overlap
	changes []change
}

func (r referee) verdict() error {
	return errors.Join(slices.Concat(r.checkOutcomes(), r.checkTakeovers(), r.checkDeletions(), r.checkHookRuns(), r.checkCluster())...)
}

func (r referee) where(match func(change) bool) []change {
	return slices.DeleteFunc(slices.Clone(r.changes), func(c change) bool { return !match(c) })
}

// claims returns the writes of the claim in the server's order.
func (r referee) claims() []change {
	claims := r.where(func(c change) bool { return c.claim != claim{} && !c.deletes })
	slices.SortFunc(claims, func(a, b change) int { return cmp.Compare(a.version, b.version) })
	return claims
}

// lateCreation returns the write with which an operation has created an object, or applied it as a missing one, after
// a later one took the claim. No precondition can prevent that, so it is the one thing that a run is excused.
func (r referee) lateCreation(name string) (late change, found bool) {
	for _, c := range r.where(func(c change) bool { return c.name == name && c.item != "" && !c.deletes && !c.conditional }) {
		overtaken := slices.ContainsFunc(r.claims(), func(claim change) bool { return claim.by.rank > c.by.rank && claim.version < c.version })
		if overtaken && (c.creates || r.overlap.serverSide) {
			r.judge.t.Logf("%s has created %s late", c.by, name)
			return c, true
		}
	}
	return change{}, false
}

// ranToItsEnd holds for an operation that has succeeded, or has failed only to name late creations that it leaves.
func (r referee) ranToItsEnd(a *actor) bool {
	return !slices.ContainsFunc(a.state.Failures, func(f sync.Failure) bool {
		if f.Code != sync.ErrIncomplete {
			return true
		}
		_, late := r.lateCreation(f.Object.Name)
		return !late
	})
}

// checkOutcomes lets an operation fail only as superseded: by a later one that has written, or by a deletion.
func (r referee) checkOutcomes() (wrong []error) {
	for _, a := range r.overlap.actors {
		superseded := slices.ContainsFunc(a.state.Failures, func(f sync.Failure) bool { return f.Code == sync.ErrSuperseded })
		overtaken := slices.ContainsFunc(r.changes, func(c change) bool {
			return c.name == inventoryName && (c.by.rank > a.rank || c.deletes && c.by != a)
		})
		r.judge.t.Logf("%s: %s after %d writes", a, a.state.Phase, a.writes.Load())
		if !r.ranToItsEnd(a) && (!superseded || !overtaken) {
			wrong = append(wrong, fmt.Errorf("%s has failed: %w", a, a.state.Err()))
		}
	}
	return wrong
}

// checkTakeovers fails if the claim has gone to an older operation, or was taken from a live one without Preempt.
func (r referee) checkTakeovers() (wrong []error) {
	claims := r.claims()
	for n := 1; n < len(claims); n++ {
		switch from, to := claims[n-1], claims[n]; {
		case from.uid != to.uid:
		case to.by.rank < from.by.rank:
			wrong = append(wrong, fmt.Errorf("%s took the claim from the later %s", to.by, from.by))
		case to.by.holder != from.by.holder && from.claim.Activity == running && !to.by.request.Preempt && to.answered.Sub(from.sent) < lapse:
			wrong = append(wrong, fmt.Errorf("%s took the live claim of %s", to.by, from.by))
		}
	}
	return wrong
}

// checkDeletions fails if an operation has deleted what a later one had written, or what an earlier one had written
// without taking the claim from that first. With checkTakeovers, that keeps a live operation's hooks safe.
func (r referee) checkDeletions() (wrong []error) {
	for _, deletion := range r.where(func(c change) bool { return c.deletes }) {
		claimed := slices.ContainsFunc(r.claims(), func(c change) bool { return c.by == deletion.by && c.sent.Before(deletion.sent) })
		for _, write := range r.where(func(c change) bool { return c.uid == deletion.uid && c.answered.Before(deletion.sent) }) {
			if write.by.rank > deletion.by.rank {
				wrong = append(wrong, fmt.Errorf("%s deleted %s, which the later %s had written", deletion.by, deletion.name, write.by))
			} else if write.by != deletion.by && !claimed {
				wrong = append(wrong, fmt.Errorf("%s deleted %s of %s without the claim", deletion.by, deletion.name, write.by))
			}
		}
	}
	return wrong
}

// checkHookRuns wants each of an operation's hooks to have run once, or at most once if it has failed.
func (r referee) checkHookRuns() (wrong []error) {
	for _, a := range r.overlap.actors {
		for _, i := range a.items {
			if !i.isHook() {
				continue
			}
			runs, due := len(r.where(func(c change) bool { return c.by == a && c.creates && c.item == i.id })), 0
			if (i.annotations[hookAnnotation] == "PreDelete") == a.request.Delete {
				due = 1
			}
			if runs > due || runs < due && a.succeeded() {
				wrong = append(wrong, fmt.Errorf("%s ran the hook %s %d times", a, i.id, runs))
			}
		}
	}
	return wrong
}

// checkCluster wants the cluster to be as the last operation to succeed wanted it.
func (r referee) checkCluster() []error {
	var last *actor
	for _, a := range r.overlap.actors {
		if r.ranToItsEnd(a) {
			last = a
		}
	}
	if last == nil {
		return []error{errors.New("no operation has succeeded")}
	}
	live := r.judge.settled()
	byItem, wrong := r.judge.survey(live)
	inventory := live["ConfigMap "+inventoryName]
	if (inventory == nil) != last.request.Delete {
		return append(wrong, fmt.Errorf("after %s, the inventory exists: %t", last, inventory != nil))
	}
	for _, i := range r.overlap.items {
		wanted := !last.request.Delete && slices.ContainsFunc(last.items, func(other item) bool { return other.id == i.id })
		if wanted && !i.isHook() && len(byItem[i.id]) == 0 {
			wrong = append(wrong, fmt.Errorf("%s is missing after %s", i.id, last))
		}
		for _, obj := range byItem[i.id] {
			var err error
			switch {
			case !wanted:
				err = fmt.Errorf("%s is left after %s", obj.GetName(), last)
			case i.isHook(): // it may be that of a superseded operation
				err = r.judge.checkTracked(obj, inventory)
			default:
				err = errors.Join(r.judge.checkTracked(obj, inventory), r.judge.checkContent(i, last.value, obj))
			}
			if err != nil && !r.isLateCreation(i, obj) {
				wrong = append(wrong, err)
			}
		}
	}
	if inventory != nil {
		wrong = append(wrong, r.checkClaim(inventory, last))
	}
	return wrong
}

// isLateCreation reports whether an object is still as a late creation has left it.
func (r referee) isLateCreation(i item, obj *unstructured.Unstructured) bool {
	late, found := r.lateCreation(obj.GetName())
	return found && late.uid == obj.GetUID() && r.judge.checkContent(i, late.by.value, obj) == nil
}

// checkClaim excuses a claim that stays only if a fault has met the write to give it up. It is then left to lapse.
func (r referee) checkClaim(inventory *unstructured.Unstructured, last *actor) error {
	encoded, err := inventory.MarshalJSON()
	require.NoError(r.judge.t, err)
	switch left := claimIn(encoded); {
	case left.Operation != last.state.ID || left.Holder != last.holder:
		return fmt.Errorf("the claim is %+v, and not that of %s", left, last)
	case left.Activity == ended:
		return nil
	case last.releaseSpoiled.Load():
		r.judge.t.Logf("the claim of %s is left to lapse", last)
		return nil
	default:
		return fmt.Errorf("%s has not given up its claim", last)
	}
}
