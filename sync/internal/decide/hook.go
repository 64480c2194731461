package decide

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

const (
	nameIsFreed       = "the object that has its name is deleted first"
	runsAlways        = "runs in every operation"
	runsAlwaysInPlace = runsAlways + ", and is applied in place"
)

// FullReason returns the Reason and, for a hook that does not run in every operation, why it runs in this one.
func (d *Decision) FullReason() string {
	switch occasion := d.Object.Occasion.Reason; {
	case occasion == "" || d.Action == Unchanged:
		return d.Reason
	case d.Reason == runsAlways:
		return occasion
	case d.Reason == runsAlwaysInPlace:
		return occasion + "; it is applied in place"
	default:
		return occasion + "; " + d.Reason
	}
}

// runMark is the value of the annotation by which a replayed step knows the operation's own write of o.
func runMark(req *desired.Request, o *desired.Object) string {
	return req.Operation + "/" + string(o.Phase)
}

// WrittenBy reports whether the request's operation has written o, in o's phase.
func WrittenBy(req *desired.Request, o *desired.Object, current *unstructured.Unstructured) bool {
	return tracking.Annotation(current, tracking.RunAnnotation) == runMark(req, o)
}

// StartedBy reports whether the request's operation has written a live object, in any phase.
func StartedBy(req *desired.Request, current *unstructured.Unstructured) bool {
	return OperationOf(current) == req.Operation
}

// OperationOf returns the ID of the operation that has last started a hook, or "".
func OperationOf(current *unstructured.Unstructured) string {
	id, _, _ := strings.Cut(tracking.Annotation(current, tracking.RunAnnotation), "/")
	return id
}

// admitHook looks at the object that has the hook's name, and reports whether the hook is to be written.
func (c Decider) admitHook(d *Decision) bool {
	switch current := d.Current(); {
	case WrittenBy(c.Request, d.Object, d.Live):
		d.set(Unchanged, "", "already started by this operation")
		return false
	case current == nil:
		return true
	case c.App.isStranger(current):
		c.leaveToStranger(d)
		return false
	default:
		c.freeName(d, current, StartedBy(c.Request, current))
		return true
	}
}

// CompareHook compares a hook that has run with its manifest, without a dry run. The Decision has a diff, but no action.
func (c Decider) CompareHook(ctx context.Context, o *desired.Object, ran *unstructured.Unstructured) *Decision {
	d := &Decision{Object: o, Observation: live.Observation{Live: ran}}
	c.predict(ctx, d)
	return d
}

// isStranger reports whether the live object with a hook's name is one that the hook may not replace. A hook may
// replace the application's own objects, and a hook that belongs to no application, such as one that Helm has left.
func (a *Application) isStranger(current *unstructured.Unstructured) bool {
	return a.Owner.Rival(current) != "" || !object.HookSpec(current).Hook && !a.Owner.Inherits(current) && !a.created(current)
}

// leaveToStranger refuses a hook whose name is taken by someone else's object. Only a Namespace, CRD, PersistentVolume
// or PVC is accepted as it is, since such a hook asks for no more than that the object exists.
func (c Decider) leaveToStranger(d *Decision) {
	rival := c.App.Owner.Rival(d.Live)
	switch {
	case rival != "" && c.refusesShared(d, rival):
	case object.HoldsData(d.Object.Key.GroupKind()):
		d.Skipped = true
		d.set(Unchanged, "", "it exists and is not the application's, so the hook leaves it as it is")
		d.warn("%s", d.Reason)
	case rival != "":
		d.Refusal = d.Object.Fault(belongsTo(rival))
	default:
		d.refuse(fault.SharedResource, fault.NotOwned,
			"an object that is neither a hook nor this application's has the hook's name: rename the hook or delete the object")
	}
}

// freeName decides whether the object of the hook's name is deleted before the hook runs. again is set if an earlier
// phase of the operation has run the hook.
func (c Decider) freeName(d *Decision, current *unstructured.Unstructured, again bool) {
	o := d.Object
	// A Namespace or CRD is replaced at most once in an operation. What is in it by a later phase cannot be planned.
	replaces := o.Spec.DeletesOn(hooks.BeforeHookCreation) && (!again || !object.IsContainer(o.Key.GroupKind()))
	if !replaces && object.HookSpec(current).Hook {
		return
	}
	// Even a hook that is only applied would take over a protected object, for a later policy to delete.
	verdict := c.Judge.MayDelete(Deletion{Purpose: ToReplaceHook, Live: current, Desired: o})
	switch {
	case verdict.Err != nil:
		d.Refusal = o.Fault(verdict.Err)
	case !replaces:
	case verdict.Keep == "":
		d.Deletion = &verdict
		d.set(Recreate, ByDeleteAndCreate, nameIsFreed)
	default:
		d.Deletion = &verdict
		if !object.HoldsData(o.Key.GroupKind()) || statesDeletePolicy(o.Body) {
			d.warn("this hook is applied in place and not created anew, because %s", verdict.Keep)
		}
	}
}

// AfterEarlierRun is for a hook that runs under the same name in an earlier phase too. It returns, for a plan to
// show, the decision as it will be once that run has written the object.
func (c Decider) AfterEarlierRun(d *Decision) *Decision {
	const why = "its run in an earlier phase has made it, so it is only written again"
	if d.Object.CreateOnly() {
		return &Decision{Object: d.Object, Action: Unchanged, Reason: onlyCreated, Skipped: true}
	}
	again := Decision{Object: d.Object}
	again.set(Update, applyCommand(d.Object), why)
	if d.Object.Is(options.Replace) {
		again.set(Replace, ByReplace, why)
	}
	// A protection that only the live object has is still there after an earlier run that is applied in place,
	// unless that run removes it.
	then := d.Object.Body
	removesProtection := slices.ContainsFunc(d.Diff().Changes, func(change diff.Change) bool {
		return change.Type != diff.Added && (strings.HasSuffix(change.Path, "resource-policy") || strings.HasSuffix(change.Path, "sync-options"))
	})
	if d.Action == Update && d.Live != nil && d.Deletion != nil && !removesProtection {
		then = d.Live
	}
	c.freeName(&again, then, true)
	if again.Action == Replace && c.alwaysRecreates(&again) {
		again.Live = d.Object.Body
		c.recreate(&again, ToForce, recreatedAlways)
	}
	return &again
}

// statesDeletePolicy reports whether a hook names a delete policy itself, and does not just get the default.
func statesDeletePolicy(hook *unstructured.Unstructured) bool {
	return hooks.StatesDeletePolicy(object.Annotations(hook))
}
