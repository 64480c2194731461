package autosync

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync"
)

// mostHealed bounds the objects of one selective sync, as its State names them all. More are healed in a round of
// several syncs, which counts as one heal.
const mostHealed = 200

// mindDrift decides whether to heal drift or finish a prune, once the desired state has been synced.
func (d *decider) mindDrift(differs bool) Decision {
	m := &d.Memory
	d.noteCalm()
	owesPrune := d.owesPrune()
	if differs && d.Policy.SelfHeal { // a heal also prunes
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

// noteCalm ends the fights and the back-off after a time without drift.
func (d *decider) noteCalm() {
	m := &d.Memory
	calmSince := func(t metav1.MicroTime) bool {
		return d.Now.Sub(t.Time) >= cmp.Or(max(d.Policy.CalmAfter.Duration, 0), defaultCalmAfter)
	}
	if !m.DriftSince.IsZero() || !calmSince(cmp.Or(m.HealedAt, m.EndedAt)) {
		return
	}
	m.Contested = nil
	if calmSince(m.EndedAt) {
		m.Heals = 0
	}
}

// healMeanwhile has the running operation heal drift in the objects that it has written, with the same pauses as any other
// heal.
func (d *decider) healMeanwhile(running Decision) Decision {
	m, op := &d.Memory, d.Operation
	running.Healing = op.DeepCopy().Healing
	if running.Healing.Enabled = d.Policy.SelfHeal && !d.Policy.Paused; !running.Healing.Enabled {
		running.Healing = sync.Healing{}
	}
	if !running.Healing.Enabled || len(op.Healing.Objects) > 0 || d.Written.Digest != op.Digest || op.Phase != sync.Running {
		return running
	}
	written := *d
	// A manifest that has changed since it was applied is for a new operation, with its hooks.
	written.Status.Objects = slices.DeleteFunc(slices.Clone(d.Written.Objects), d.manifestChanged)
	d.noteCalm()
	if !slices.ContainsFunc(written.Status.Objects, d.fixes) {
		m.forgetDrift()
		return running
	}
	written.Memory = *m.DeepCopy()
	written.Memory.forgetFailures() // failures of whole syncs must not delay this heal
	need := written.heal()
	m.DriftSince = written.Memory.DriftSince
	if failure := op.Healing.Failure; failure != "" {
		need.Message, need.attempt.Contested = need.Message+", and the last attempt to heal failed: "+failure, m.Contested
	}
	var next Decision
	switch {
	case d.windowClosed():
		next = d.waitForWindow(need.Message)
	case need.At.After(d.Now):
		next = wait(ReasonSelfHeal, need.At, "%s; the running operation heals that at %s", need.Message, need.At.UTC().Format(time.RFC3339))
	default:
		next = wait(ReasonSelfHeal, time.Time{}, "%s; the running operation heals that now", need.Message)
		running.Healing.Objects = need.Request.Resources
		after := need.attempt
		m.DriftSince, m.HealedAt, m.Heals, m.HealNext, m.Contested = after.DriftSince, after.HealedAt, after.Heals, after.HealNext, after.Contested
	}
	next.At, next.Healing = earliest(next.At, running.At), running.Healing
	return next
}

// driftBeside names an object that has drifted since the running heal was started, or returns "". A heal cannot take on
// more objects.
func (d *decider) driftBeside() string {
	selected := d.Operation.Request.Resources
	if !d.Policy.SelfHeal || len(selected) == 0 || len(selected) >= mostHealed || d.Memory.Operation != d.Operation.ID {
		return ""
	}
	for _, o := range d.Status.Objects {
		if d.fixes(o) && !slices.Contains(selected, o.Object) {
			return fmt.Sprintf("%s has drifted too", o.Object)
		}
	}
	return ""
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
	need.attempt.HealNext, need.attempt.HealedAt = next, stamp(d.Now)
	switch {
	case m.Failures > 0:
		need.At = d.retryAt()
		need.Message += fmt.Sprintf(", and %s to heal failed: %s", plural(m.Failures, "attempt"), m.Failure)
	case m.HealNext == 0:
		need.At = m.DriftSince.Add(d.healPause(batch))
		need.attempt.Heals++
		need.attempt.Contested = contest(need.attempt.Contested, d.Status.Objects)
	}
	return need
}

// healPause is the time between seeing drift and healing it.
func (d *decider) healPause(drifted []sync.ObjectStatus) time.Duration {
	// This many heals without a time free of drift count as a fight too, although no single field may show one.
	const mostAtOnce = 20
	level := d.Memory.Heals
	if d.Policy.HealAtOnce {
		calmest := math.MaxInt
		for _, o := range drifted {
			calmest = min(calmest, timesTakenBack(d.Memory.Contested, o))
		}
		if level = max(calmest-fightAfter, level-mostAtOnce); level < 0 {
			return 0
		}
	}
	return d.Policy.HealBackoff.pause(level, longestHealPause)
}

// batchFrom returns up to mostHealed drifted objects, from the index start on. next is the index of the first that did not
// fit, or zero if all did.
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
