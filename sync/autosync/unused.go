package autosync

import (
	"fmt"
	"slices"
	"time"

	"github.com/syncline-io/syncline/sync"
)

// mayBeInUse reports whether an object is no longer desired, but is kept because workloads still use it. It is also true of
// a protected object under IgnoreExtraneous, which is never pruned.
func mayBeInUse(o sync.ObjectStatus) bool { return o.Extraneous && o.Kept && o.Tolerated }

func (d *decider) prunes(o sync.ObjectStatus) bool { return o.Extraneous && d.fixes(o) }

// pruneUnused finishes a prune that had to leave objects in use, once nothing uses them. It syncs those objects alone,
// so it runs no hook and undoes no change that was made by hand.
func (d *decider) pruneUnused() Decision {
	m := d.Memory
	var unused []sync.ObjectStatus
	for _, o := range d.Status.Objects {
		if d.prunes(o) {
			unused = append(unused, o)
		}
	}
	why := fmt.Sprintf("%s is no longer in use", unused[0].Object)
	if others := len(unused) - 1; others > 0 {
		why = fmt.Sprintf("%s and %s are no longer in use", unused[0].Object, plural(others, "other object"))
	}
	need := d.syncFor(ReasonUnused, why)
	for _, o := range unused[:min(len(unused), mostHealed)] {
		need.Request.Resources = append(need.Request.Resources, o.Object)
	}
	if m.Failures > 0 {
		need.Message += fmt.Sprintf(", and %s to prune failed: %s", plural(m.Failures, "attempt"), m.Failure)
	}
	switch {
	case m.Failures > 0 && (m.Stopped || !d.Policy.Retry.allows(m.Failures)):
		return wait(ReasonGaveUp, time.Time{}, "%s; it is not tried again until the desired state changes", need.Message)
	case m.Failures > 0:
		need.At = d.retryAt()
	default: // The pause grows, in case something keeps putting the object back.
		need.At = m.EndedAt.Add(d.Policy.HealBackoff.pause(m.Heals, longestHealPause))
		need.attempt.Heals++
	}
	return need
}

// owesPrune reports whether objects that a prune left because they were in use can be pruned now. It clears
// Memory.PruneOwed if none remain, or pruning is off.
func (d *decider) owesPrune() bool {
	due := slices.ContainsFunc(d.Status.Objects, d.prunes)
	if !d.Policy.Prune || d.known() && !due && !slices.ContainsFunc(d.Status.Objects, mayBeInUse) {
		d.Memory.PruneOwed = false
	}
	return d.Memory.PruneOwed && due
}
