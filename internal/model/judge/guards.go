package judge

import (
	"slices"

	"github.com/syncline-io/syncline/sync/cluster"
)

// A guard is a reason not to delete an object.
type guard struct {
	// name completes the sentence "A prune is stopped ...".
	name  string
	stops func(candidate) bool
	// holdsUp is set if the operation waits for the guard to lift, and forUsers if the guard protects what is in use.
	holdsUp, forUsers bool
}

func when(name string, stops func(candidate) bool) guard { return guard{name: name, stops: stops} }

// What the request allows.
var (
	pruneOff    = when("by a request without Prune", func(c candidate) bool { return !c.op.Prune })
	notSelected = when("by a selection that leaves the object out", func(c candidate) bool {
		return len(c.op.Only) > 0 && !slices.Contains(c.op.Only, c.key())
	})
	nothingDesired = when("by an empty render", func(c candidate) bool { return len(c.op.Manifests) == 0 && !c.op.AllowEmpty })
)

// Whose the object is.
var (
	noTrackingID = when("by the lack of the tracking id", func(c candidate) bool { return !c.op.tracked(c.live) })
	noLabel      = when("by the lack of the label", func(c candidate) bool { return !c.op.labelled(c.live) })
	hasOwner     = when("by an owner reference", func(c candidate) bool { return slices.ContainsFunc(c.live.GetOwnerReferences(), c.op.isOtherOwner) })
	// Taking an object over does not make it right to delete it in the same operation.
	anotherApps = when("by another application's marks", func(c candidate) bool {
		return c.op.ofAnotherApp(c.live) || c.op.ofAnotherApp(findUID(c.op.Before, c.live.GetUID()))
	})
)

// What the object is.
var (
	stillHook = when("for a hook", func(c candidate) bool { return IsHook(c.live) })
	dataKind  = when("for a kind that holds data", func(c candidate) bool { return holdsData(c.live) })
	dataHook  = when("for a hook that holds data and does not ask for it", func(c candidate) bool {
		asks := len(statedPolicies(c.live)) > 0 || slices.Contains([]string{"true", "confirm"}, ownOption(c.live, "Delete"))
		return IsHook(c.live) && holdsData(c.live) && !asks
	})
	hasSucceeded = when("for a hook that has succeeded", func(c candidate) bool {
		return slices.Contains(c.op.SucceededHooks, c.live.GetUID())
	})
)

// What protects the object.
var (
	helmKeep      = when("by Helm's keep", func(c candidate) bool { return keptByHelm(c.live) })
	unknownOption = when("by an unknown option", func(c candidate) bool { return hasUnknownOption(c.live) })
	// A hook that is a workload has to be deleted to run again, so a slip in its options does not keep it.
	unknownOptionOfHook = when(unknownOption.name, func(c candidate) bool { return hasUnknownOption(c.live) && !isWorkload(c.live) })
	ownProtection       = when("by the object's own protection", func(c candidate) bool {
		return !c.hasOwnForce() && (protectsItself(c.live) || protectsItself(c.manifest))
	})
	appProtection = when("by the application's protection", func(c candidate) bool {
		return c.inherits("Prune", "false") || c.inherits("Delete", "false")
	})
	unconfirmedRecreation = when("by Prune=confirm", func(c candidate) bool {
		own := ownOption(c.live, "Prune") == "confirm" || ownOption(c.manifest, "Prune") == "confirm"
		return !c.confirmed && (own || c.inherits("Prune", "confirm"))
	})
)

func protectsItself(obj *Object) bool {
	return ownOption(obj, "Prune") == "false" || ownOption(obj, "Delete") == "false" || keptByHelm(obj)
}

// inherits reports whether the application sets an option to the value, and the object does not set it.
func (c candidate) inherits(option, value string) bool {
	return lookUp(c.op.Options, option) == value && ownOption(c.live, option) == "" && ownOption(c.manifest, option) == ""
}

func optionFalse(option string) guard {
	return when("by "+option+"=false", func(c candidate) bool {
		if option == "Force" {
			return ownOption(c.manifest, option) == "false"
		}
		return c.op.option(c.live, option) == "false"
	})
}

func unconfirmed(option string) guard {
	return guard{name: "by " + option + "=confirm", holdsUp: true, stops: func(c candidate) bool {
		inManifest := option == "Delete" && ownOption(c.manifest, option) == "confirm"
		return !c.confirmed && (inManifest || c.op.option(c.live, option) == "confirm")
	}}
}

func crdWithoutOption(option string) guard {
	return when("for a CRD that does not ask for it", func(c candidate) bool {
		return isKind(c.live, crdKind) && !slices.Contains([]string{"true", "confirm"}, ownOption(c.live, option))
	})
}

// policyGuards tells apart the three ways in which a hook can lack a delete policy.
func policyGuards(policy string) []guard {
	overridden := func(c candidate) bool { return slices.Contains(helmItems(c.manifest, HelmPolicy), policy) }
	lacks := lacksPolicy(policy)
	guards := []guard{
		when(lacks.name, func(c candidate) bool { return lacks.stops(c) && !overridden(c) }),
		when("where Argo CD's policy overrides Helm's", func(c candidate) bool { return lacks.stops(c) && overridden(c) }),
	}
	if policy == beforeHookCreation {
		guards = append(guards, when("for a kind that holds data and states no policy", func(c candidate) bool {
			return holdsData(c.live) && len(statedPolicies(c.manifest)) == 0
		}))
	}
	return guards
}

func lacksPolicy(policy string) guard {
	return when("by the lack of "+policy, func(c candidate) bool {
		stated := statedPolicies(c.manifest)
		byDefault := len(stated) == 0 && policy == beforeHookCreation
		return !byDefault && !slices.Contains(stated, policy)
	})
}

// What would go along with a Namespace or CRD.
var (
	holdsOurs        = when("by content that is desired or kept", candidate.holdsWhatStays)
	holdsAnotherApps = when("by another application's objects in the Namespace", func(c candidate) bool {
		return isKind(c.live, "Namespace") && slices.ContainsFunc(c.cluster, func(obj *Object) bool {
			return Contains(c.live, obj) && c.op.ofAnotherApp(obj) && obj.GetLabels()[PartOf] != ""
		})
	})
)

func (c candidate) holdsWhatStays() bool {
	desired := func(obj *Object) bool { return Contains(c.live, obj) && !IsHook(obj) && !isSkipped(obj) }
	kept := func(obj *Object) bool {
		if !Contains(c.live, obj) || !c.op.Owns(obj) || obj.GetDeletionTimestamp() != nil {
			return false
		}
		manifest := c.op.ManifestOf(cluster.KeyOf(obj))
		if c.isHookOfOperation() && protectsItself(obj) && ownOption(manifest, "Force") != "true" {
			return true
		}
		option := "Prune"
		if c.op.Delete {
			option = "Delete"
		}
		return (c.op.Delete || manifest == nil) && (c.op.option(obj, option) == "false" || keptByHelm(obj) || hasUnknownOption(obj))
	}
	return !c.op.Delete && slices.ContainsFunc(c.op.Manifests, desired) || slices.ContainsFunc(c.cluster, kept)
}

// Who uses the object. Each of these guards leaves to the one before it what that one stops.
var (
	usedByManifest = guard{name: "by a desired workload that uses the object", forUsers: true, stops: func(c candidate) bool {
		return c.op.usedByManifest(c.live)
	}}
	usedByLiveWorkload = guard{name: "by a live workload that uses the object", forUsers: true, stops: func(c candidate) bool {
		return !c.op.usedByManifest(c.live) && c.op.usedByLiveWorkload(c.live, c.cluster)
	}}
	usedByPod = guard{name: "by a pod that uses the object", forUsers: true, stops: func(c candidate) bool {
		return !c.op.usedByManifest(c.live) && !c.op.usedByLiveWorkload(c.live, c.cluster) && c.op.usedByPod(c.live, c.cluster)
	}}
)
