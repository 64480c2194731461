package sync

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// readiness decides whether an object is ready, for gates, hooks and [Status.Unmet] alike. It starts from the object's
// health, accepts an object that is not meant to become Healthy by itself, such as a paused Deployment, and distrusts a
// status from before the last change.
type readiness struct {
	pass *pass
	// changedBy is the latest time at which the engine may have changed the object. changed is set if it is
	// known to have done so then.
	changedBy time.Time
	changed   bool
	// relapse is set if the object may have been Degraded already before that change.
	relapse bool
}

// ready says whether an object is ready. Only the status Healthy lets an operation go on.
type ready struct {
	health.Result
	// settles, unless zero, is when the judgement changes although the object does not.
	settles time.Time
}

var isReady = ready{Result: health.Result{Status: health.Healthy}}

// ofObject judges an ordinary object, given its health.
func (r readiness) ofObject(ctx context.Context, manifest, obj *unstructured.Unstructured, result health.Result) ready {
	switch {
	case object.IgnoresHealth(obj):
		return isReady
	case result.Status == health.Suspended && r.asksToBeSuspended(manifest):
		return isReady
	case result.Status == health.Degraded && result.Final && r.failedBeforeTheChange(obj, result):
		result.Final, result.Message = false, result.Message+"; that condition is older than the last change"
	}
	return r.of(ctx, obj, result)
}

// of judges any live object, given its health. An object whose health is not assessed is ready.
func (r readiness) of(ctx context.Context, obj *unstructured.Unstructured, result health.Result) ready {
	switch result.Status = cmp.Or(result.Status, health.Healthy); {
	case result.Status == health.Progressing && object.KindOf(obj) == object.Claim:
		return r.ofPendingClaim(ctx, obj, result)
	case result.Status != health.Progressing && builtin.IsCustom(obj.GroupVersionKind()):
		return r.unlessOutdated(obj, result)
	default:
		return ready{Result: result}
	}
}

func (r readiness) asksToBeSuspended(manifest *unstructured.Unstructured) bool {
	spec := object.Field[map[string]any](manifest.Object, "spec")
	return spec["paused"] == true || spec["suspend"] == true || r.pass.sc.cfg.Health.Assess(manifest).Status == health.Suspended
}

// failedBeforeTheChange reports whether the conditions behind a failure were set before the engine's last write. A
// controller may report the new generation beside the old conditions for a moment, as when a stuck rollout is reverted.
// Both times are the cluster's, in whole seconds.
func (r readiness) failedBeforeTheChange(obj *unstructured.Unstructured, result health.Result) bool {
	written, _ := object.LastWrite(obj, r.pass.sc.app.FieldManager)
	reported := object.ConditionTime(obj, result.Message)
	return obj.GetGeneration() > 1 && !reported.IsZero() && (reported.Before(written) || r.relapse && reported.Equal(written))
}

func (r readiness) ofPendingClaim(ctx context.Context, claim *unstructured.Unstructured, result health.Result) ready {
	switch awaits, err := r.pass.reader.AwaitsFirstConsumer(ctx, claim); {
	case awaits:
		return isReady
	case err != nil:
		result.Message += "; whether it waits for its first consumer is not known, as neither its StorageClass nor its events can be read"
	}
	return ready{Result: result}
}

// unlessOutdated trusts a custom object's status only if it is about the present spec: by its observed generation or,
// failing that, because its controller has had time since the change.
func (r readiness) unlessOutdated(obj *unstructured.Unstructured, result health.Result) ready {
	cfg := r.pass.sc.cfg
	observed, reported := health.ObservedGeneration(obj)
	switch settles := r.changedAt(obj).Add(cfg.SettleTime); {
	case reported && observed < obj.GetGeneration():
		return ready{Result: health.Result{Status: health.Progressing, Message: fmt.Sprintf("its controller has not seen generation %d yet", obj.GetGeneration())}}
	case !reported && cfg.Clock.Now().Before(settles):
		return ready{settles: settles, Result: health.Result{Status: health.Progressing, Message: fmt.Sprintf(
			"it reports no observed generation, so its controller is given %s to react to the change", cfg.SettleTime)}}
	default:
		return ready{Result: result}
	}
}

// lacksGeneration holds for a custom object whose status does not say which spec it is about.
func lacksGeneration(obj *unstructured.Unstructured) bool {
	_, reported := health.ObservedGeneration(obj)
	return !reported && builtin.IsCustom(obj.GroupVersionKind())
}

// changedAt returns when the engine last changed obj, at the latest. If no change is known, a step whose State was
// lost or an operation just before may have made one: the object's managedFields tell.
func (r readiness) changedAt(obj *unstructured.Unstructured) time.Time {
	recorded, _ := object.LastWrite(obj, r.pass.sc.app.FieldManager)
	if recorded = recorded.Add(time.Second); !r.changed && recorded.Before(r.changedBy) { // managedFields have whole seconds
		return recorded
	}
	return r.changedBy
}

// assess returns the health of a live object, in words that may be shown and stored.
func (p *pass) assess(obj *unstructured.Unstructured) health.Result {
	result := p.sc.cfg.Health.Assess(obj)
	if object.KindOf(obj) == object.Pod && result.Status != health.Healthy {
		result.Message = p.withoutSecrets(result.Message)
	}
	return result
}

// withoutSecrets masks the application's Secrets in what a node says of a pod, which may quote a container's environment.
func (p *pass) withoutSecrets(text string) string {
	if text == "" || p.set == nil {
		return text
	}
	var secrets []*unstructured.Unstructured
	for _, o := range p.set.Objects {
		if secret.Is(o.Body) {
			secrets = append(secrets, o.Body)
		}
	}
	return secret.Masker(secrets...)(text)
}

// explain says why an object is not ready, with what is wrong with its pods if they may be read.
func (c crew) explain(ctx context.Context, obj *unstructured.Unstructured, judged ready) string {
	return sentences(reasonOf(judged.Result), c.pass.withoutSecrets(c.pass.reader.PodTrouble(ctx, obj)))
}

// waitUntilReady pauses the step for an object that is not ready.
func (c crew) waitUntilReady(ctx context.Context, what WaitFor, obj *unstructured.Unstructured, judged ready) {
	reason := c.explain(ctx, obj, judged)
	c.op.wait(Wait{For: what, Object: cluster.KeyOf(obj), Reason: reason, PodTrouble: reason != reasonOf(judged.Result)}, obj.GroupVersionKind().Version)
	if !judged.settles.IsZero() {
		c.op.lookAgainBy(judged.settles)
	}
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
