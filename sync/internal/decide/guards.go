package decide

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// The guards in this file look at the object alone. Each returns the zero Verdict if it has no objection.

const (
	helmResourcePolicy = "helm.sh/resource-policy"
	pruningIsOff       = "pruning is off"
)

// drift returns a Verdict that keeps an object, which goes on making the application OutOfSync.
func drift(format string, args ...any) Verdict { return Verdict{Keep: fmt.Sprintf(format, args...)} }

// expected returns a Verdict that keeps an object which no sync could remove as things are, and so is no drift.
func expected(format string, args ...any) Verdict {
	return Verdict{Keep: fmt.Sprintf(format, args...), Expected: true}
}

// failed returns a Verdict that keeps an object and stops the operation.
func failed(err *fault.Error) Verdict { return Verdict{Keep: err.Err.Error(), Err: err} }

func belongsTo(rival string) *fault.Error {
	return fault.Newf(fault.SharedResource, fault.NotOwned, "it belongs to %s, and would have to be deleted: remove it from one of the two", rival)
}

// guardOwnership lets the application delete only what is its own. A sync takes over an object without marks that a
// manifest names, so that may be recreated.
func (j *Judge) guardOwnership(c candidate) Verdict {
	owner := j.app.Owner
	switch {
	case inventory.IsRecord(c.Live):
		return expected("it is the inventory or the history of an application")
	case c.Release:
	case c.Purpose.recreates():
		if rival := owner.Rival(c.Live); rival != "" {
			return failed(belongsTo(rival))
		}
		if c.Purpose == ToReplaceHook && j.app.isStranger(c.Live) {
			return expected("it is neither a hook nor this application's")
		}
	case !owner.Owns(c.Live) && (!j.request.Adopt || !owner.Inherits(c.Live)):
		return expected("it no longer belongs to this application")
	}
	return Verdict{}
}

// guardAnnotations keeps what is not the engine's to remove, and what may be protected by a misspelt option.
func (*Judge) guardAnnotations(c candidate) Verdict {
	const misspelt = "its options hold something unknown or invalid, which may be meant to protect it"
	// An option that is only meant for another tool must not keep a hook's Job from ever running again.
	understood := c.options.Resource.Understood() || c.spec.Hook && !c.Purpose.removes() && object.IsWorkload(c.Live)
	switch {
	case c.Purpose == ToPrune && c.spec.Hook:
		return expected("it is a hook that has left the manifests, and hooks are never pruned: delete it if it is no longer needed")
	case !c.Purpose.recreates() && (c.spec.Skip || c.Desired != nil && c.Desired.Spec.Skip):
		return expected("it is marked Skip")
	case !understood && c.Purpose.recreates() && !c.spec.Hook:
		return failed(fault.Newf(fault.Options, fault.InvalidInput, "it would have to be deleted, but %s: correct them on the live object", misspelt))
	case !understood:
		return drift(misspelt)
	default:
		return Verdict{}
	}
}

// guardDataOfHooks lets a hook that is a Namespace, CRD, PersistentVolume or PVC be deleted only by a
// delete policy of its own.
func (*Judge) guardDataOfHooks(c candidate) Verdict {
	const why = "it is a hook that holds data, which only a delete policy in its own annotations deletes"
	if !object.HoldsData(c.key.GroupKind()) {
		return Verdict{}
	}
	switch {
	case c.Purpose == ToReplaceHook && !statesDeletePolicy(c.Desired.Body),
		c.Purpose == ToCleanUpHook && !c.spec.DeletesOn(c.Policy),
		c.Purpose == toTakeAlong && c.spec.Hook && !statesDeletePolicy(c.Live):
		return expected(why)
	case c.Purpose == ToUninstall && c.spec.Hook && !statesDeletePolicy(c.Live) && c.options.Get(options.Delete).Level != options.Resource:
		return expected(why + ", or Delete=true in its own sync options")
	default:
		return Verdict{}
	}
}

// guardProtection enforces Prune=false, Delete=false and Helm's resource policy. Of the two options, only Prune=false
// stops a prune, and only Delete=false the application's deletion. Either stops any other deletion.
func (*Judge) guardProtection(c candidate) Verdict {
	if c.Purpose.removes() {
		return c.protectionFromRemoval()
	}
	if c.Purpose != toTakeAlong && c.forcesItself() {
		return Verdict{}
	}
	const remedy = ", which only Force=true in its own sync options overrides"
	var application options.Set
	if c.Purpose == ToForce || c.Purpose == toTakeAlong && !c.spec.Hook {
		// The application's options do not stop hooks from running again, nor bindings from changing.
		application = c.options.Application
	}
	if protection := protectionOf(c.Live, options.Effective{Application: application, Resource: c.options.Resource}); protection != "" {
		if c.Purpose == ToReplaceHook && !c.spec.Hook {
			return failed(fault.Newf(fault.Hook, fault.NotOwned,
				"an object that is protected from deletion by %s has the hook's name: rename the hook or delete the object", protection))
		}
		return drift("it is protected by %s%s", protection, remedy)
	}
	if c.Desired != nil {
		if protection := protectionOf(c.Desired.Body, options.Effective{Resource: c.Desired.Own}); protection != "" {
			return drift("its manifest protects it by %s%s", protection, remedy)
		}
	}
	return Verdict{}
}

// guardUnconfirmed keeps a hook from taking the place of an ordinary object whose own options ask to confirm its deletion.
// The hook's delete policy would then delete it without asking.
func (j *Judge) guardUnconfirmed(c candidate) Verdict {
	if c.Purpose != ToReplaceHook || c.spec.Hook || j.request.Confirmed || c.forcesItself() || !confirmsEither(options.Effective{Resource: c.options.Resource}) {
		return Verdict{}
	}
	return failed(fault.Newf(fault.Hook, fault.NeedsConfirmation,
		"an object whose deletion must be confirmed has the hook's name: confirm the operation, or rename the hook"))
}

func (c candidate) protectionFromRemoval() Verdict {
	name := c.Purpose.guardOption()
	manifest := c.Desired // only in the application's deletion is an object both desired and removed
	switch {
	case c.options.Get(name).Value == options.False:
		return drift("its deletion is switched off")
	case manifest != nil && (options.Effective{Resource: manifest.Own}).Get(name).Value == options.False:
		return drift("its manifest has %s=false", name)
	case !c.Release && (keptByHelm(c.Live) || manifest != nil && keptByHelm(manifest.Body)):
		return drift("it has the annotation %s: keep", helmResourcePolicy)
	default:
		return Verdict{}
	}
}

// guardOption is the sync option that governs a prune, or the deletion of the application.
func (p Purpose) guardOption() options.Name {
	if p == ToUninstall {
		return options.Delete
	}
	return options.Prune
}

// protectionOf names the first thing that protects an object, or returns "".
func protectionOf(obj *unstructured.Unstructured, given options.Effective) string {
	for _, name := range []options.Name{options.Prune, options.Delete} {
		if value := given.Get(name); value.Value == options.False {
			return value.Setting.String()
		}
	}
	if keptByHelm(obj) {
		return "the annotation " + helmResourcePolicy + ": keep"
	}
	return ""
}

func keptByHelm(obj *unstructured.Unstructured) bool {
	return strings.EqualFold(strings.TrimSpace(tracking.Annotation(obj, helmResourcePolicy)), "keep")
}

// guardData lets a CRD be removed, and an object that holds data be recreated, only by an option in its own annotation.
// It also keeps an object that has an owner other than the application's, and leaves that object to its controller.
func (j *Judge) guardData(c candidate) Verdict {
	kind := c.key.GroupKind()
	switch guard := c.options.Get(c.Purpose.guardOption()); {
	case c.Release:
	case c.Purpose.removes() && len(j.app.Owner.Controller.Others(c.Live)) > 0:
		return expected("it has an owner, whose controller decides when it is deleted")
	case c.Purpose.removes() && kind == object.CRD && guard.Level != options.Resource:
		return expected("deleting a CRD deletes all its objects, so it needs %s=true in its own sync options", guard.Name)
	case (c.Purpose == ToForce || c.Purpose == toTakeAlong && !c.spec.Hook) && object.HoldsData(kind) && !c.forcesItself():
		return expected("it holds data, and so needs Force=true in its own sync options")
	}
	return Verdict{}
}

// guardRequest keeps what the caller does not ask to prune.
func (j *Judge) guardRequest(c candidate) Verdict {
	if c.Purpose == ToPrune && !c.Release && j.app.Keep != nil {
		if why := j.app.Keep(c.key); why != "" {
			return expected("%s", why)
		}
	}
	switch {
	case c.Purpose == ToPrune && !j.request.Prune:
		return drift(pruningIsOff)
	case c.Purpose == ToPrune && !j.request.Selects(c.key):
		return drift("it is not selected")
	default:
		return Verdict{}
	}
}
