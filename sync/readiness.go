package sync

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// readiness is health as gates and hooks see it: only Healthy lets an operation go on.
type readiness crew

// ofObject judges an ordinary object. One that is suspended because its manifest says so is ready.
func (r readiness) ofObject(ctx context.Context, o *desired.Object, obj *unstructured.Unstructured) health.Result {
	rules, spec := r.pass.sc.cfg.Health, object.Field[map[string]any](o.Body.Object, "spec")
	if rules.Assess(obj).Status == health.Suspended &&
		(spec["paused"] == true || spec["suspend"] == true || rules.Assess(o.Body).Status == health.Suspended) {
		return health.Result{Status: health.Healthy}
	}
	return r.of(ctx, obj, r.changedAt(obj))
}

// of judges a live object that the engine last changed at the given time. One that has no health is ready.
func (r readiness) of(ctx context.Context, obj *unstructured.Unstructured, changedAt time.Time) health.Result {
	result := r.pass.sc.cfg.Health.Assess(obj)
	switch result.Status = cmp.Or(result.Status, health.Healthy); {
	case result.Status == health.Progressing && object.KindOf(obj) == object.Claim:
		return r.ofPendingClaim(ctx, obj, result)
	case result.Status != health.Progressing && builtin.IsCustom(obj.GroupVersionKind()):
		return r.unlessOutdated(obj, result, changedAt)
	default:
		return result
	}
}

func (r readiness) ofPendingClaim(ctx context.Context, claim *unstructured.Unstructured, result health.Result) health.Result {
	switch awaits, err := r.pass.reader.AwaitsFirstConsumer(ctx, claim); {
	case awaits:
		return health.Result{Status: health.Healthy}
	case err != nil:
		result.Message += "; whether it waits for its first consumer is not known, as neither its StorageClass nor its events can be read"
	}
	return result
}

// unlessOutdated trusts a custom object's status only if it is about the present spec: by its observed generation or,
// failing that, because its controller has had time since the change.
func (r readiness) unlessOutdated(obj *unstructured.Unstructured, result health.Result, changedAt time.Time) health.Result {
	settleTime := r.pass.sc.cfg.SettleTime
	observed, reported := health.ObservedGeneration(obj)
	switch settled := changedAt.Add(settleTime); {
	case reported && observed < obj.GetGeneration():
		return health.Result{Status: health.Progressing, Message: fmt.Sprintf("its controller has not seen generation %d yet", obj.GetGeneration())}
	case !reported && r.op.clock.Now().Before(settled):
		r.op.lookAgainBy(settled)
		return health.Result{Status: health.Progressing, Message: fmt.Sprintf(
			"it reports no observed generation, so its controller is given %s to react to the change", settleTime)}
	default:
		return result
	}
}

// lacksGeneration holds for a custom object whose status does not say which spec it is about.
func lacksGeneration(obj *unstructured.Unstructured) bool {
	_, reported := health.ObservedGeneration(obj)
	return !reported && builtin.IsCustom(obj.GroupVersionKind())
}

// changedAt returns when the engine last changed obj, at the latest. If this stage knows of no change, a step whose
// State was lost or an operation just before may have made one: the object's managedFields tell.
func (r readiness) changedAt(obj *unstructured.Unstructured) time.Time {
	cursor := r.op.state.Cursor
	if cursor.Unsettled || !lacksGeneration(obj) {
		return cursor.AppliedAt.Time
	}
	recorded, _ := object.LastWrite(obj, r.pass.sc.app.FieldManager)
	if recorded = recorded.Add(time.Second); recorded.Before(cursor.AppliedAt.Time) { // managedFields have whole seconds
		return recorded
	}
	return cursor.AppliedAt.Time
}

// explain says why an object is not ready, with what is wrong with its pods if they may be read.
func (r readiness) explain(ctx context.Context, obj *unstructured.Unstructured, result health.Result) string {
	return sentences(reasonOf(result), r.pass.reader.PodTrouble(ctx, obj))
}

// waitFor pauses the step for an object that is not ready.
func (r readiness) waitFor(ctx context.Context, what WaitFor, obj *unstructured.Unstructured, result health.Result) {
	reason := r.explain(ctx, obj, result)
	r.op.wait(Wait{For: what, Object: cluster.KeyOf(obj), Reason: reason, PodTrouble: reason != reasonOf(result)}, obj.GroupVersionKind().Version)
}

func reasonOf(result health.Result) string {
	switch {
	case result.Message == "":
		return "it is " + string(result.Status)
	case result.Status != health.Progressing:
		return fmt.Sprintf("it is %s: %s", result.Status, result.Message)
	default:
		return result.Message
	}
}
