package autosync

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/syncline-io/syncline/sync/internal/live"
)

// The loop acts on a watch event after burstPause, in which related events can arrive, and no sooner than one of these gaps
// after the last comparison.
const (
	burstPause = 200 * time.Millisecond
	driftGap   = time.Second
	// cachedDriftGap replaces driftGap on a Cluster with a cache, where a comparison costs no request.
	cachedDriftGap = 400 * time.Millisecond
	// statusGap is the gap for changes to an object's status alone, and for all changes while an operation runs.
	statusGap = 10 * time.Second
)

// schedule has the times at which a loop has work. A zero time is never.
type schedule struct {
	// At poll and at decide, the loop renders and compares. At compare, it compares with the last render.
	poll, decide, compare time.Time
	step                  time.Time
	// While the history cannot be read or written, the loop only compares until resume. troubleSince is when the failures
	// began.
	resume, troubleSince time.Time
}

func due(at, now time.Time) bool { return !at.IsZero() && !at.After(now) }

func (s schedule) next() time.Time {
	if !s.resume.IsZero() {
		return earliest(s.poll, s.compare, s.resume)
	}
	return earliest(s.poll, s.decide, s.compare, s.step)
}

// jitter spreads the polls of loops that began together.
func jitter(interval time.Duration) time.Duration {
	return interval - interval/10 + rand.N(interval/5+1)
}

// sleep returns when work is due or ctx ends.
func (r *run) sleep(ctx context.Context, running bool) {
	for ctx.Err() == nil {
		r.note(r.loop.takeRequests(), running)
		next := r.at.next()
		if due(next, r.now()) {
			return
		}
		timer := r.cfg.Sync.Clock.NewTimer(next.Sub(r.now()))
		if !due(next, r.now()) { // a test's clock may have jumped before there was a timer
			select {
			case <-ctx.Done():
			case <-timer.C():
			case <-r.loop.wake:
			}
		}
		timer.Stop()
	}
}

// confirm approves the running operation's deletions. It is not inlined, so that a sleeping loop needs no stack for copies
// of a State.
//
//go:noinline
func (r *run) confirm(now time.Time) { r.operation, r.at.step = r.sc.Confirm(r.operation), now }

// note schedules the work that the requests call for.
func (r *run) note(asked requests, running bool) {
	now := r.now()
	if asked.hardRefresh {
		r.sc.HardRefresh()
	}
	if asked.refresh {
		r.at.poll = now
	}
	if running && asked.confirm == r.operation.ID {
		r.confirm(now)
	}
	// An inventory change counts as drift, unless our operation holds the claim: that operation writes the inventory
	// itself, and checks it with every renewal.
	if holdsClaim := running && !r.operation.Turn.RenewedAt.IsZero(); asked.inventoryChange && !holdsClaim {
		asked.drift, asked.statusChange = true, true
	}
	if running && r.stepFailingSince.IsZero() && (asked.statusChange || asked.dependencyChange) {
		r.at.step = earliest(r.at.step, now.Add(burstPause))
	}
	if !asked.statusChange {
		return
	}
	gap := statusGap
	if asked.drift && !running {
		gap = driftGap
		if live.HasCache(r.cfg.Sync.Cluster) {
			gap = cachedDriftGap
		}
	}
	r.at.compare = earliest(r.at.compare, now.Add(max(burstPause, r.comparedAt.Add(gap).Sub(now))))
}
