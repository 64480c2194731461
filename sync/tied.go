package sync

import (
	"context"
	"slices"

	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// This file has the part of the applier that writes custom objects of several kinds at once. They have the same rank in
// the order of kinds and so are sorted by name, which would leave most of them in a batch of their own.

// tiedRounds limits a joined batch to this many times Config.Concurrency objects.
const tiedRounds = 4

// joinTied adds to the cursor's batch the custom objects of other kinds that can be written with it. It stops at a kind
// that is not served, which an earlier object may install. A stage that prunes joins none, as each kind there waits for
// its own pruned objects.
func (a *applier) joinTied(ctx context.Context, batch []*desired.Object) []*desired.Object {
	p, cursor := a.pass, a.op.state.Cursor
	limit := tiedRounds * p.sc.cfg.Concurrency
	if cursor.Applied < cursor.Tried { // a batch is either repeated or new
		limit = min(limit, cursor.Tried-cursor.Applied)
	}
	tied := p.schedule.Tied(a.op.here(), cursor.Applied, limit)
	if len(tied) <= len(batch) || p.schedule.Removes(a.op.here()) {
		return batch
	}
	if !p.request.DryRun {
		tied = a.whileServed(ctx, tied)
	}
	if len(tied) <= len(batch) {
		return batch
	}
	return tied
}

// whileServed returns the objects before the first whose kind is not served. It asks discovery first, so that a step
// which waits for a kind does not read the objects behind it.
func (a *applier) whileServed(ctx context.Context, objects []*desired.Object) []*desired.Object {
	for i, o := range objects {
		if _, unserved := a.pass.reader.Kinds.Find(ctx, o.GVK()); unserved != nil {
			objects = objects[:i]
			break
		}
	}
	if i := slices.IndexFunc(a.observeAnew(ctx, objects), func(seen live.Observation) bool { return seen.Unserved != nil }); i >= 0 {
		return objects[:i]
	}
	return objects
}

// retryInOrder sends the writes again that the server has refused while an earlier object of another kind was being
// written. A webhook may require that object, which the order by name would have written first.
func (a *applier) retryInOrder(ctx context.Context, outcomes []write.Outcome) []write.Outcome {
	overtaken := false
	for start, end := 0, 0; start < len(outcomes) && a.mayGoOn(); start = end {
		var refused []int
		var decisions []*decide.Decision
		kind, changed := outcomes[start].Decision.Object.Key.GroupKind(), false
		for ; end < len(outcomes) && outcomes[end].Decision.Object.Key.GroupKind() == kind; end++ {
			outcome := outcomes[end]
			changed = changed || outcome.Changed
			if overtaken && outcome.Err != nil && outcome.Err.Code == fault.Refused {
				refused, decisions = append(refused, end), append(decisions, outcome.Decision)
			}
		}
		if len(refused) > 0 {
			for i, outcome := range a.write(ctx, decisions) {
				outcomes[refused[i]] = outcome
			}
		}
		overtaken = overtaken || changed
	}
	return outcomes
}
