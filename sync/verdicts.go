package sync

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

// This file has the part of the pruner that gets the verdicts for a stage.

const (
	// fewWaves is the most waves of removals for which each wave lists and judges the whole application. If there are
	// more, only a wave that removes more than 1/fewWaves of the application's objects does so.
	fewWaves = 16
	// verdictsLast is how long a wave may reuse the verdicts on the whole application, which rest on facts such as that
	// no pod uses an object.
	verdictsLast = 2 * time.Second
)

// stageRemovals are the removals as they were when last judged. After judgeStageAlone, they are only the stage's own.
type stageRemovals struct {
	decide.Removals
	judge *decide.Judge
	// batches are those of the cursor's stage.
	batches []schedule.Batch
}

// recentVerdicts are the removals of every stage, from the last time that all of the application was judged.
type recentVerdicts struct {
	at      time.Time
	batches map[schedule.Position][]schedule.Batch
	// objects counts all that the application had.
	objects int
}

// judge fills into with the present verdicts on the objects that the cursor's stage removes.
func (pr pruner) judge(ctx context.Context, into *stageRemovals) (err error) {
	p, here := pr.pass, pr.op.here()
	if pr.judgeStageAlone(ctx, into) {
		return nil
	}
	p.groundwork.verdicts = nil
	if into.Removals, into.judge, err = p.findRemovals(ctx); err != nil {
		return err
	}
	batches := p.schedule.Removals(into.Scheduled())
	if p.schedule.Removes(here) {
		into.batches = batches[here]
	}
	held := p.request.Delete && slices.ContainsFunc(into.All, func(r *decide.Removal) bool { return r.NeedsConfirmation })
	if len(p.schedule.Outline().PruneIn) > fewWaves && !held && into.TransientError() == nil {
		p.groundwork.verdicts = &recentVerdicts{at: pr.op.clock.Now(), batches: batches, objects: len(into.Members) + len(into.Patched)}
	}
	return into.Outage()
}

// judgeStageAlone reads only the stage's objects, and keeps the recent verdict on each that has not changed. It reports false
// if the whole application must be judged. Without it, the cost of an operation would grow with the square of its waves.
func (pr pruner) judgeStageAlone(ctx context.Context, into *stageRemovals) bool {
	p := pr.pass
	earlier, usable := pr.recentRemovals()
	if !usable {
		return false
	}
	type reading struct {
		removal *decide.Removal
		known   bool
	}
	found := stageRemovals{judge: p.newJudge(ctx)}
	for _, now := range lists.InParallel(p.sc.cfg.Concurrency, earlier, func(r *decide.Removal) (now reading) {
		now.removal, now.known = pr.reread(ctx, r, found.judge)
		return now
	}) {
		if !now.known {
			return false
		}
		if now.removal != nil {
			found.All = append(found.All, now.removal)
		}
	}
	found.batches = p.schedule.Removals(found.Scheduled())[pr.op.here()]
	*into = found
	return true
}

// recentRemovals returns what the cursor's stage was last found to remove. That is not usable if it is too old, if
// listing is cheaper than reading each object, or if a verdict depends on what the earlier stages have done since.
func (pr pruner) recentRemovals() (removals []*decide.Removal, usable bool) {
	p, recent := pr.pass, pr.pass.groundwork.verdicts
	if recent == nil || pr.op.clock.Since(recent.at).Abs() > verdictsLast || pr.op.here().Phase == hooks.Cleanup {
		return nil, false
	}
	if p.schedule.Removes(pr.op.here()) {
		for _, batch := range recent.batches[pr.op.here()] {
			removals = append(removals, batch.Removals...)
		}
	}
	return removals, len(removals)*fewWaves <= recent.objects && !slices.ContainsFunc(removals, func(r *decide.Removal) bool {
		return r.PutOff() || p.schedule.PutsOff(r.Key) || object.IsContainer(r.Key.GroupKind())
	})
}

// reread returns a removal as it is now, or nil if it is done. known is false if the object cannot be read, or has
// changed in a way that its removal does not explain.
func (pr pruner) reread(ctx context.Context, r *decide.Removal, judge *decide.Judge) (now *decide.Removal, known bool) {
	p := pr.pass
	if p.request.DryRun { // a dry run has removed nothing
		return r, true
	}
	obj, err := p.reader.Get(ctx, r.Key, r.Live.GroupVersionKind().Version)
	switch {
	case err != nil:
		return nil, false
	case obj == nil || r.Release && pr.isReleased(obj):
		return nil, true
	case obj.GetUID() != r.Live.GetUID():
		return nil, false
	case obj.GetResourceVersion() == r.Live.GetResourceVersion():
		return r, true
	case object.IsTerminating(obj):
		now = judge.Rejudge(decide.Deletion{Live: obj, Release: r.Release})
		return now, now.Err == nil
	default:
		return nil, false
	}
}

func (pr pruner) isReleased(obj *unstructured.Unstructured) bool {
	_, patched := object.LastWrite(obj, pr.pass.sc.app.PatchManager)
	return !patched
}
