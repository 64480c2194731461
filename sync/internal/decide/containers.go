package decide

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// The guards in this file are for Namespaces and CRDs, whose deletion deletes the objects inside.

// cascades reports whether the candidate's deletion is yet to be sent, and would delete other objects.
func (c candidate) cascades() bool {
	return object.IsContainer(c.key.GroupKind()) && !c.Release && !object.IsTerminating(c.Live)
}

// guardContents keeps a Namespace or CRD while an object inside is to stay, or not all that is inside is known.
func (j *Judge) guardContents(c candidate) Verdict {
	if !c.cascades() {
		return Verdict{}
	}
	if j.set == nil {
		return expected("the manifests could not be read, so it is not known whether something in it is desired")
	}
	inside := object.ContentOf(c.Live)
	if o := j.desiredInside(c, inside); o != nil {
		return expected("deleting it would delete %s", o.Key)
	}
	snapshot, err := j.snapshot()
	if err != nil {
		return failed(err)
	}
	if i := slices.IndexFunc(snapshot.Foreign, inside); i >= 0 {
		return expected("deleting it would delete %s, which the application did not create", snapshot.Foreign[i])
	}
	for _, inner := range j.verdictsInside(c) {
		if inner.Keep != "" && !inner.PutOff() {
			return expected("deleting it would delete %s, which stays because %s", inner.key, inner.Keep)
		}
	}
	if snapshot.HasGap(func(pair inventory.Pair) bool { return inside(object.Key(pair.GroupKind(), pair.Namespace, "")) }) {
		return expected("not all of the application's objects that would go with it could be listed")
	}
	return Verdict{}
}

// desiredInside returns a desired object that must not be deleted with the Namespace or CRD, or nil. It need not exist yet.
func (j *Judge) desiredInside(c candidate, inside func(cluster.Key) bool) *desired.Object {
	objects, stays := j.set.Objects, func(*desired.Object) bool { return true }
	switch c.Purpose {
	case ToForce: // the sync creates the Namespace or CRD again, and then what is in it
		return nil
	case ToUninstall:
		objects = j.set.Targets
		stays = func(o *desired.Object) bool {
			return keptByHelm(o.Body) || o.Options.Get(options.Delete).Value == options.False
		}
	case ToReplaceHook, ToCleanUpHook:
		stays = func(o *desired.Object) bool { return !o.Spec.Hook }
	}
	if c.Purpose == ToReplaceHook { // a hook that has run earlier in the operation would be deleted with it
		earlier := func(o *desired.Object) bool { return inside(o.Key) && o.Position().Compare(c.Desired.Position()) < 0 }
		if i := slices.IndexFunc(j.set.Targets, earlier); i >= 0 {
			return j.set.Targets[i]
		}
	}
	for _, o := range objects {
		if inside(o.Key) && stays(o) {
			return o
		}
	}
	return nil
}

// content is the verdict on one of the application's objects inside a Namespace or CRD.
type content struct {
	key cluster.Key
	Verdict
}

// verdictsInside judges each of the application's objects that would be deleted with a Namespace or CRD.
func (j *Judge) verdictsInside(c candidate) (verdicts []content) {
	if !c.cascades() {
		return nil
	}
	inside := object.ContentOf(c.Live)
	snapshot, _ := j.snapshot() // guardContents has looked at the error
	for _, member := range snapshot.Members {
		if key := cluster.KeyOf(member); inside(key) {
			verdicts = append(verdicts, content{key: key, Verdict: j.mayGoAlong(j.purposeFor(c, member), member)})
		}
	}
	return verdicts
}

// purposeFor returns the Purpose for which to judge an object inside a Namespace or CRD. That is the candidate's
// Purpose, unless the candidate is a hook that may run after the object is due to be pruned or uninstalled.
func (j *Judge) purposeFor(c candidate, member *unstructured.Unstructured) Purpose {
	switch {
	case c.Purpose != ToReplaceHook || object.HookSpec(member).Hook:
		return c.Purpose
	case c.Desired.Phase == hooks.PostDelete:
		return ToUninstall
	case (c.Desired.Phase == hooks.Sync || c.Desired.Phase == hooks.PostSync) && j.set.Get(cluster.KeyOf(member)) == nil:
		return ToPrune
	default:
		return c.Purpose
	}
}

func (j *Judge) mayGoAlong(purpose Purpose, member *unstructured.Unstructured) Verdict {
	switch isHook := object.HookSpec(member).Hook; {
	case purpose == ToUninstall, purpose == ToPrune && !isHook:
		return j.MayDelete(Deletion{Purpose: purpose, Live: member})
	case !isHook && (purpose.byHookPolicy() || j.set.Get(cluster.KeyOf(member)) == nil):
		return expected("only a prune may delete it")
	default:
		return j.MayDelete(Deletion{Purpose: toTakeAlong, Live: member})
	}
}

// guardNamespace keeps a Namespace that holds an inventory, or that another application has objects in.
func (j *Judge) guardNamespace(c candidate) Verdict {
	if !c.cascades() || c.key.GroupKind() != object.Namespace {
		return Verdict{}
	}
	name, req := c.key.Name, j.request
	snapshot, _ := j.snapshot() // guardContents has looked at the error
	switch {
	case name == req.Inventory.Namespace && c.Purpose != ToUninstall:
		return expected("it holds the application's inventory")
	case name == req.Inventory.Namespace && len(snapshot.Gaps) > 0:
		return expected("it holds the inventory, which names objects that could not be listed")
	case name == req.Namespace && req.Option(options.CreateNamespace).IsTrue() && c.Desired == nil:
		return expected("it is the destination that CreateNamespace provides")
	}
	neighbours, err := j.neighbours()
	switch neighbour, shared := neighbours[name]; {
	case shared:
		return expected("another application uses it, according to %s", neighbour)
	case fault.IsRefusal(err):
		return expected("it cannot be checked whether another application uses it: %s", message.Clip(err.Error()))
	case err != nil:
		return failed(fault.OfRequest(fault.Observe, err))
	default:
		return Verdict{}
	}
}
