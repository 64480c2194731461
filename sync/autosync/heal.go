package autosync

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/syncline-io/syncline/sync"
)

// mostHealed bounds the objects of one selective sync, as its State names them all. More are healed in a round of
// several syncs, which counts as one heal.
const mostHealed = 200

// mindDrift decides about an application whose desired state has been synced.
func (d *decider) mindDrift(differs bool) Decision {
	m := &d.Memory
	if m.DriftSince.IsZero() && d.Now.Sub(m.EndedAt.Time) >= cmp.Or(max(d.Policy.CalmAfter.Duration, 0), defaultCalmAfter) {
		m.forgetHeals()
	}
	owesPrune := d.owesPrune()
	if differs && d.Policy.SelfHeal { // which prunes too
		return d.heal()
	}
	m.forgetDrift()
	if owesPrune {
		return d.pruneUnused()
	}
	m.forgetFailures()
	switch {
	case differs:
		return wait(ReasonSelfHealOff, time.Time{}, "%s, and selfHeal is off", d.describeDrift())
	case d.Status.Sync == sync.Synced:
		return wait(ReasonSynced, time.Time{}, "the application is synced")
	default:
		return wait(ReasonNotPruned, time.Time{}, "the only difference is objects that are no longer desired and are not pruned")
	}
}

func (d *decider) heal() Decision {
	m := &d.Memory
	if m.DriftSince.IsZero() {
		m.DriftSince = stamp(d.Now)
	}
	batch, next := d.batchFrom(m.HealNext)
	if len(batch) == 0 {
		m.HealNext = 0
		batch, next = d.batchFrom(0)
	}
	need := d.syncFor(ReasonSelfHeal, d.describeDrift())
	// A heal that waited for ever would keep all later drift from being healed.
	need.Request.Timeout = cmp.Or(max(need.Request.Timeout, 0), defaultHealTimeout)
	for _, o := range batch {
		need.Request.Resources = append(need.Request.Resources, o.Object)
	}
	need.attempt.forgetDrift()
	need.attempt.HealNext = next
	switch {
	case m.Failures > 0:
		need.At = d.retryAt()
		need.Message += fmt.Sprintf(", and %s to heal failed: %s", plural(m.Failures, "attempt"), m.Failure)
	case m.HealNext == 0:
		need.At = m.DriftSince.Add(d.Policy.HealBackoff.pause(m.Heals, longestHealPause))
		need.attempt.Heals++
		need.attempt.Contested = contest(need.attempt.Contested, d.Status.Objects)
	}
	return need
}

// batchFrom returns the drifted objects from a place on, and the place of the first that does not fit, or else zero.
func (d *decider) batchFrom(start int) (batch []sync.ObjectStatus, next int) {
	for i, o := range d.Status.Objects {
		if i < start || !d.fixes(o) {
			continue
		}
		if len(batch) == mostHealed {
			return batch, i
		}
		batch = append(batch, o)
	}
	return batch, 0
}

func (d *decider) describeDrift() string {
	first := slices.IndexFunc(d.Status.Objects, d.fixes)
	others := 0
	for _, o := range d.Status.Objects[first+1:] {
		if d.fixes(o) {
			others++
		}
	}
	if others == 0 {
		return fmt.Sprintf("%s has drifted", d.Status.Objects[first].Object)
	}
	return fmt.Sprintf("%s and %s have drifted", d.Status.Objects[first].Object, plural(others, "other object"))
}
