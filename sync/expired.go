package sync

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// This file is about ordinary Jobs that the cluster removes when they have finished, by ttlSecondsAfterFinished.

// expiredJob is a Job that its time to live has removed. Its End is empty unless it is known.
type expiredJob struct{ inventory.JobRun }

func jobID(key cluster.Key) string { return key.Namespace + "/" + key.Name }

// expiryOf returns the record of a Job that its time to live has removed. It is nil unless the Job was made from this very
// manifest and is gone, and nothing shows that someone has deleted it. Of a Job that is still there, it notes the state.
func (p *pass) expiryOf(ctx context.Context, o *desired.Object, seen live.Observation) *expiredJob {
	ttl, limited := o.TimeToLive()
	if !limited || seen.Unreadable != nil {
		return nil
	}
	if seen.Live != nil {
		p.reader.Jobs().NoteJob(ctx, seen.Live, p.pinnedAt)
	}
	if seen.Current() != nil {
		return nil
	}
	recorded, _ := p.reader.Inventory(ctx) // without the inventory, the Job counts as missing
	run := recorded.Outcomes.Jobs[jobID(o.Key)]
	if run.Digest != o.Digest() || seen.Live != nil && seen.Live.GetUID() != run.UID {
		return nil
	}
	if run.End = p.reader.Jobs().EndOfJob(ctx, o.Key, run, ttl, p.sc.cfg.Clock.Now()); run.End == inventory.JobDeleted {
		return nil
	}
	return &expiredJob{run}
}

func (e expiredJob) String() string {
	switch e.End {
	case inventory.JobCompleted:
		return "it has completed, and its time to live has removed it"
	case inventory.JobFailed:
		return "it has failed, and its time to live has removed it"
	default:
		return "it is taken to have finished and been removed by its time to live; how it ended is not known"
	}
}

// standIn returns an object that looks like the Job at its end, so that its health can be judged.
func (e expiredJob) standIn(o *desired.Object) *unstructured.Unstructured {
	condition := map[string]any{"type": "Complete", "status": "True"}
	if e.End == inventory.JobFailed {
		condition["type"], condition["message"] = "Failed", "its time to live has removed it since"
	}
	job := object.WithOwnMetadata(o.Body)
	job.SetUID(e.UID)
	job.Object["status"] = map[string]any{"conditions": []any{condition}}
	return job
}

// heedExpiry corrects the decision on a Job that its time to live has removed. The Job's absence is no drift, so
// self-heal leaves it, and neither the operation that ran it nor a retry runs it again. Any other sync does.
func (p *pass) heedExpiry(ctx context.Context, d *decide.Decision) *decide.Decision {
	switch expired := p.expiryOf(ctx, d.Object, d.Observation); {
	case expired == nil || d.Unknown != nil:
	case p.comparing || p.request.heals() || expired.Operation == p.asked.Operation,
		p.request.Automated && expired.completedInAttemptAt(p.source):
		return &decide.Decision{
			Object: d.Object, Observation: live.Observation{Live: expired.standIn(d.Object)},
			Action: decide.Unchanged, Reason: expired.String(), Skipped: true, Expired: true,
		}
	default:
		d.Reason = sentences(expired.String(), "a sync runs it again")
	}
	return d
}

// completedInAttemptAt reports whether the Job has completed in a sync of this very source that has not succeeded.
func (e expiredJob) completedInAttemptAt(source *desired.Source) bool {
	return e.End == inventory.JobCompleted && e.Attempt != "" && source.Matches(e.Attempt)
}

// asLastSeen returns the Observation for a gate to judge. For a Job that its time to live has removed, that has a
// stand-in, if it is known how the Job ended.
func (p *pass) asLastSeen(ctx context.Context, o *desired.Object, seen live.Observation) live.Observation {
	if expired := p.expiryOf(ctx, o, seen); expired != nil && expired.End != "" {
		seen.Live = expired.standIn(o)
	}
	return seen
}

// orExpired returns obj or, for a Job that its time to live has removed, a stand-in for the Job. It is for a dependency
// that the operation does not write.
func (p *pass) orExpired(ctx context.Context, key cluster.Key, obj *unstructured.Unstructured) *unstructured.Unstructured {
	if o := p.set.Get(key); o != nil {
		if expired := p.expiryOf(ctx, o, live.Observation{Live: obj}); expired != nil {
			return expired.standIn(o)
		}
	}
	return obj
}
