package sync

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// This file has the part of the bookkeeper that has the inventory remember what has run. It makes no request for an
// application without hooks that run only when they have changed, and without Jobs that have a time to live.

func isRemembered(run HookRun) bool { return run.ID != "" && run.Outcome == HookSucceeded }

// rememberHooks records the State's successful hooks in the inventory, whatever becomes of the operation.
func (b bookkeeper) rememberHooks(ctx context.Context) *fault.Error {
	if !slices.ContainsFunc(b.op.state.Hooks, isRemembered) {
		return nil
	}
	return b.pass.writer.Turn.Remember(ctx, b.addHooks)
}

func (b bookkeeper) addHooks(to inventory.Outcomes) {
	for _, run := range lists.Filter(b.op.state.Hooks, isRemembered) {
		to.Hooks[run.ID] = inventory.HookSuccess{Digest: run.Digest, Name: run.Object.Name}
	}
}

// rememberJobs records the Jobs with a time to live among the objects that have just been written, or found in sync.
func (b bookkeeper) rememberJobs(ctx context.Context, outcomes []write.Outcome) *fault.Error {
	jobs := lists.Filter(outcomes, func(outcome write.Outcome) bool {
		_, limited := outcome.Decision.Object.TimeToLive()
		return limited && isWritten(outcome) && outcome.Live != nil && !outcome.Decision.Expired
	})
	if len(jobs) == 0 {
		return nil
	}
	return b.pass.writer.Turn.Remember(ctx, func(to inventory.Outcomes) {
		for _, outcome := range jobs {
			sighting := live.SightingOf(outcome.Live, b.pass.pinnedAt)
			if action := outcome.Decision.Action; action == decide.Create || action == decide.Recreate {
				sighting.UnfinishedAt = b.op.state.Cursor.Since
			}
			b.addJob(to, outcome.Decision.Object, outcome.Live, sighting)
		}
	})
}

// addJob records the run of a Job. It leaves the entry of the same Job and manifest as it is, so that a sync which
// changes nothing writes nothing.
func (b bookkeeper) addJob(to inventory.Outcomes, o *desired.Object, job *unstructured.Unstructured, sighting inventory.JobSighting) {
	run := inventory.JobRun{Digest: o.Digest(), UID: job.GetUID(), Operation: b.op.state.ID, Attempt: b.op.state.Digest, JobSighting: sighting}
	if known := to.Jobs[jobID(o.Key)]; known.UID != run.UID || known.Digest != run.Digest {
		to.Jobs[jobID(o.Key)] = run
	}
}

// settleOutcomes updates the inventory's record of hooks and Jobs after a sync has succeeded. It adds what a lost step
// has left unrecorded and, after a whole sync, drops the entries whose manifests are gone.
func (b bookkeeper) settleOutcomes(outcomes inventory.Outcomes, members []*unstructured.Unstructured) {
	p := b.pass
	b.addHooks(outcomes)
	for _, o := range lists.Filter(p.set.Idle, runsWhenChanged) {
		if _, known := outcomes.Hooks[o.Occasion.ID]; !known {
			outcomes.Hooks[o.Occasion.ID] = inventory.HookSuccess{Digest: o.Occasion.Digest}
		}
	}
	desiredJobs := map[string]*desired.Object{}
	for _, o := range p.set.Targets {
		if _, limited := o.TimeToLive(); limited {
			desiredJobs[jobID(o.Key)] = o
		}
	}
	for _, obj := range members {
		if len(desiredJobs) == 0 || object.KindOf(obj) != object.Job {
			continue
		}
		if o := desiredJobs[jobID(cluster.KeyOf(obj))]; o != nil {
			b.addJob(outcomes, o, obj, live.SightingOf(obj, p.pinnedAt))
		}
	}
	if len(p.request.Resources) == 0 {
		desiredHooks := p.set.HookIDs()
		maps.DeleteFunc(outcomes.Hooks, func(id string, _ inventory.HookSuccess) bool { return !desiredHooks[id] })
		maps.DeleteFunc(outcomes.Jobs, func(id string, _ inventory.JobRun) bool { return desiredJobs[id] == nil })
		b.endAttempts(outcomes)
	}
}

// endAttempts records the Jobs that earlier, unsuccessful syncs have run as this operation's own, so that a replayed
// step does not run them either.
func (b bookkeeper) endAttempts(outcomes inventory.Outcomes) {
	for id, run := range outcomes.Jobs {
		if run.Attempt != "" {
			run.Attempt, run.Operation = "", b.op.state.ID
			outcomes.Jobs[id] = run
		}
	}
}
