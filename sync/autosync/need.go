package autosync

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync"
)

const kubectlApply = "kubectl-client-side-apply"

// need returns the sync that the application needs, with the earliest time for it in At, or why it needs none.
func (d *decider) need() Decision {
	m := &d.Memory
	differs := slices.ContainsFunc(d.Status.Objects, d.fixes)
	reason, why := d.news()
	hookChanged := len(d.Status.ChangedHooks) > 0
	if reason == "" && !m.Owed {
		if i := slices.IndexFunc(d.Status.Objects, d.manifestChanged); i >= 0 {
			reason, why = ReasonManifestChanged, fmt.Sprintf("the manifest of %s has changed", d.Status.Objects[i].Object)
		} else if hookChanged {
			reason, why = ReasonManifestChanged, fmt.Sprintf("the hook %s has changed since its last success", d.Status.ChangedHooks[0])
		}
	}
	// After a failure or a rollback, hooks may still have to run, which no comparison shows.
	unfinished := m.Owed || reason == ReasonNewRevision && d.History.Hold.Operation != ""
	unmarked := slices.ContainsFunc(d.Status.Objects, func(o sync.ObjectStatus) bool { return o.Unmarked })
	switch {
	case reason != "" && (differs || unfinished || unmarked || hookChanged):
		return d.syncNews(reason, why)
	case m.Owed:
		return d.retry(differs)
	case reason != "":
		d.learnSync(d.Status.Revision, d.Status.Digest, d.Now)
		m.PruneOwed = slices.ContainsFunc(d.Status.Objects, mayBeInUse)
	}
	m.Resyncs = 0
	if !differs || m.ValidUntil.IsZero() {
		m.ValidUntil = stamp(d.Status.ValidUntil)
	}
	return d.mindDrift(differs)
}

// fixes reports whether an object is out of sync in a way that calls for a sync, and that a sync would correct.
func (d *decider) fixes(o sync.ObjectStatus) bool {
	return o.Sync == sync.OutOfSync && !o.Tolerated && (!o.Extraneous || d.Policy.Prune && !o.Kept)
}

// news says how the compared desired state differs from the one last synced or attempted, if it does.
func (d *decider) news() (Reason, string) {
	m, status := d.Memory, d.Status
	switch {
	case status.Revision != m.Revision && status.Revision != "":
		return ReasonNewRevision, fmt.Sprintf("revision %s is new", status.Revision)
	case m.Digest == "":
		return ReasonNewRevision, "the application has not been synced yet"
	case !m.ValidUntil.IsZero() && !d.Now.Before(m.ValidUntil.Time) && !m.ValidUntil.Time.Equal(stamp(status.ValidUntil).Time):
		return ReasonExpired, "the desired state changed with the clock at " + m.ValidUntil.UTC().Format(time.RFC3339)
	case d.returnedToRestored():
		return ReasonNewRevision, fmt.Sprintf("the source has followed the rollback to revision %s", status.Revision)
	case status.Digest != m.Digest:
		return ReasonManifestChanged, "the set of desired objects has changed"
	case d.Generation != m.Generation:
		return ReasonManifestChanged, "the source may have changed"
	default:
		return "", ""
	}
}

// returnedToRestored reports whether the source has moved from the held revision to the one that was rolled back to.
// Only a recorded sync ends the hold, which would otherwise come into force again if the source moved forward.
func (d *decider) returnedToRestored() bool {
	m, hold, rollback := d.Memory, d.History.Hold, d.History.latest()
	return hold.Operation != "" && hold.Operation == rollback.Operation && !hold.isOn(d.Status.Revision) &&
		d.Status.Revision == rollback.Revision && !m.Owed && m.SyncedAt.Time.Equal(stamp(rollback.FinishedAt).Time)
}

// manifestChanged reports whether an object differs because its manifest is not the one that was last applied. A "kubectl
// apply" by hand looks the same, as it rewrites the last-applied annotation, but its field manager gives it away.
func (d *decider) manifestChanged(o sync.ObjectStatus) bool {
	since := d.Memory.SyncedAt.Truncate(time.Second)
	byManifest := func(c diff.Change) bool {
		untouched := c.Owner != nil && !c.Owner.Time.IsZero() && c.Owner.Time.Before(since)
		return c.Cause == diff.CauseManifest && (untouched || !d.neverApplied())
	}
	appliedByHand := func(c diff.Change) bool {
		return c.Owner != nil && c.Owner.Manager == kubectlApply && !c.Owner.Time.Before(since)
	}
	return d.fixes(o) && !o.Extraneous && slices.ContainsFunc(o.Diff.Changes, byManifest) && !slices.ContainsFunc(o.Diff.Changes, appliedByHand)
}

// neverApplied reports whether the revision was found to match the cluster without a sync, as when a hand edit is committed.
// The objects' records of the last apply are then of an older revision, and blame the manifest for the next hand edit too.
func (d *decider) neverApplied() bool {
	applied := cmp.Or(d.History.latest().Revision, d.Operation.Revision)
	return !d.Memory.Owed && applied != "" && d.Status.Revision != "" && applied != d.Status.Revision
}

func (d *decider) syncNews(reason Reason, why string) Decision {
	need := d.syncFor(reason, why)
	need.attempt.turnTo(d.Status.Revision, d.Status.Digest, d.Generation)
	need.attempt.ValidUntil = stamp(d.Status.ValidUntil)
	if reason == ReasonManifestChanged {
		// Manifests with random values change on every render, and must not be synced without a pause.
		if earlier := d.Memory.Resyncs; earlier > 0 {
			need.At = d.Memory.EndedAt.Add(d.Policy.HealBackoff.pause(earlier-1, longestHealPause))
		}
		need.attempt.Resyncs++
	}
	return need
}

// retry decides whether and when a failed or unfinished sync is repeated. It repeats the whole sync, even for self-heal, as
// a selective one would skip the hook that failed.
func (d *decider) retry(differs bool) Decision {
	m := d.Memory
	if m.Failures == 0 {
		return d.syncFor(ReasonRetry, "the last sync was not finished")
	}
	why := fmt.Sprintf("%s failed: %s", plural(m.Failures, "attempt"), m.Failure)
	if spent := m.Stopped || !d.Policy.Retry.allows(m.Failures); spent && (!d.Policy.SelfHeal || !differs) {
		return wait(ReasonGaveUp, time.Time{}, "%s; it is not tried again until the desired state changes", why)
	}
	need := d.syncFor(ReasonRetry, why)
	need.At = d.retryAt()
	return need
}

func (d *decider) retryAt() time.Time {
	earlier := d.Memory.Failures - 1
	if d.Memory.Stopped { // someone terminated the sync, so wait the longest pause
		earlier = math.MaxInt
	}
	return d.Memory.EndedAt.Add(d.Policy.Retry.Backoff.pause(earlier, longestRetryPause))
}

func (d *decider) syncFor(reason Reason, why string) Decision {
	p := d.Policy
	return Decision{Action: ActionSync, Reason: reason, Message: why, attempt: *d.Memory.DeepCopy(), Request: sync.Request{
		Revision: d.Status.Revision, Automated: true, Prune: p.Prune, AllowEmpty: p.AllowEmpty,
		Wait: p.Wait, Timeout: max(p.Timeout.Duration, 0), WaveTimeout: max(p.WaveTimeout.Duration, 0),
	}}
}
