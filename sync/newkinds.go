package sync

import (
	"context"
	"maps"
	"time"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
)

// This file has the part of the applier that deals with kinds which the operation itself installs or changes.

const (
	// kindPatience is how long a wave waits for a kind that no CRD in the manifests defines.
	kindPatience = 30 * time.Second
	// kindPoll is short because discovery cannot be watched, and follows a CRD within moments.
	kindPoll = 200 * time.Millisecond
)

// forgetKind drops what was learned and decided about a kind before its CRD changed.
func (a *applier) forgetKind(definition *desired.Object) {
	a.pass.reader.ForgetKind(definition)
	a.pass.sc.decisions.Drop(func(key cluster.Key) bool { return key.GroupKind() == crd.Defines(definition.Body) })
	maps.DeleteFunc(a.pass.decisions, func(o *desired.Object, _ *decide.Decision) bool {
		return o.Definition != nil && o.Definition.Key == definition.Key
	})
}

// observeAnew observes objects, and looks again for those whose kinds were not served.
func (a *applier) observeAnew(ctx context.Context, objects []*desired.Object) []live.Observation {
	p := a.pass
	for _, o := range p.reader.LookAgainForKinds(objects) {
		delete(p.decisions, o)
	}
	return p.reader.Observe(ctx, p.set, objects)
}

// kindIsServed reports whether a batch can be written. A server offers a kind only once its CRD is Established.
func (a *applier) kindIsServed(ctx context.Context, batch []*desired.Object) bool {
	for i, seen := range a.observeAnew(ctx, batch) {
		if o := batch[i]; seen.Unserved != nil {
			if err := a.waitForKind(ctx, o, seen.Unserved); err != nil {
				a.op.failTask(Task{Object: o.Key, Hook: o.Spec.Hook, Action: ActionCreate}, o.Fault(err))
			}
			return false
		}
	}
	return true
}

func (a *applier) waitForKind(ctx context.Context, o *desired.Object, unserved *fault.Error) *fault.Error {
	waited := a.op.clock.Since(a.op.state.Cursor.Since.Time)
	if a.dependenciesOf(o) != nil { // its wait for the kind begins only once its dependencies are ready
		waited = a.op.waitedFor(WaitForKind)
	}
	reason := "the cluster does not serve it yet"
	if o.Definition == nil && waited >= kindPatience {
		return fault.Newf(o.Layer(), fault.KindNotServed, "%w, and no earlier wave has installed it", unserved.Err)
	}
	switch result := a.definitionHealth(ctx, o); result.Status {
	case health.Degraded, health.Missing:
		return fault.Newf(o.Layer(), fault.KindNotServed, "its CRD is %s: %s", result.Status, result.Message)
	case health.Progressing:
		reason = "its CRD is not Established: " + result.Message
	}
	a.op.wait(Wait{For: WaitForKind, Object: o.Key, Reason: reason}, "")
	a.op.lookAgainBy(a.op.clock.Now().Add(max(kindPoll, waited/4)))
	return nil
}

// definitionHealth returns the health of the CRD of o. It is zero if the manifests have no such CRD, or it
// cannot be read just now.
func (a *applier) definitionHealth(ctx context.Context, o *desired.Object) health.Result {
	if o.Definition == nil {
		return health.Result{}
	}
	switch seen := a.pass.reader.Reread(ctx, o.Definition); {
	case seen.Unreadable != nil:
		return health.Result{}
	case seen.Live == nil:
		return health.Result{Status: health.Missing, Message: "it does not exist"}
	default:
		return a.pass.sc.cfg.Health.Assess(seen.Live)
	}
}
