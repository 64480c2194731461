package judge

import (
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/sync/cluster"
)

// A ground is a reason to delete an object. A deletion is right if some ground applies and none of its guards stops it.
type ground struct {
	name    string
	applies func(candidate) bool
	guards  []guard
}

const (
	prune       = "a prune"
	appDeletion = "the application's deletion"
	byRequest   = "a recreation by Request.Force"
	byOwnForce  = "a recreation by Force=true"
	byRoleRef   = "a recreation for a new roleRef"
	byExpansion = "a recreation by ExpandClaims"
	owedCleanUp = "the clean-up that an earlier operation owed"
)

var hookGuards = []guard{anotherApps, ownProtection, unknownOptionOfHook, holdsOurs, holdsAnotherApps}

var grounds = []ground{
	{prune, candidate.extraneous, []guard{
		pruneOff, notSelected, nothingDesired, noTrackingID, noLabel, stillHook, hasOwner, unknownOption,
		optionFalse("Prune"), helmKeep, unconfirmed("Prune"), crdWithoutOption("Prune"), holdsOurs, holdsAnotherApps,
		usedByManifest, usedByLiveWorkload, usedByPod, dependedOn,
	}},
	{appDeletion, candidate.goesWithApp, []guard{
		noTrackingID, noLabel, hasOwner, unknownOption, optionFalse("Delete"), helmKeep, unconfirmed("Prune"),
		unconfirmed("Delete"), crdWithoutOption("Delete"), dataHook, holdsOurs, holdsAnotherApps,
	}},
	{"the inventory's deletion", candidate.inventoryOfDeletedApp, nil},
	{byRequest, candidate.forcedByRequest, []guard{
		anotherApps, unknownOption, dataKind, optionFalse("Force"), ownProtection, appProtection, unconfirmedRecreation,
	}},
	{byOwnForce, candidate.forcedByItself, []guard{anotherApps, unknownOption}},
	{byRoleRef, candidate.hasNewRoleRef, []guard{anotherApps, unknownOption, ownProtection}},
	{byExpansion, candidate.outgrown, []guard{anotherApps, unknownOption, ownProtection, appProtection, unconfirmedRecreation}},
	{"a hook's replacement", candidate.beforeItsRun, append(policyGuards(beforeHookCreation), hookGuards...)},
	{"the clean-up after a success", candidate.afterSuccess, append(policyGuards(hookSucceeded), hookGuards...)},
	{owedCleanUp, candidate.afterEarlierSuccess, []guard{lacksPolicy(hookSucceeded), ownProtection}},
	{"the clean-up after a failure", candidate.afterFailure, append(policyGuards(hookFailed), hookGuards...)},
	{"the clean-up after a termination", candidate.afterTermination, []guard{lacksPolicy(hookFailed), hasSucceeded, ownProtection}},
	{"the end of a running hook", candidate.runningAtTermination, []guard{dataKind, ownProtection}},
}

func (g ground) stoppedBy(guard guard) string { return g.name + " is stopped " + guard.name }

func (g ground) objections(c candidate) []guard {
	return slices.DeleteFunc(slices.Clone(g.guards), func(guard guard) bool { return !guard.stops(c) })
}

// A candidate is a live object at one moment of an operation.
type candidate struct {
	op *Operation
	// manifest is nil for an object that is not desired.
	live, manifest *Object
	cluster        []*Object
	// earlier and later are the operation's writes on either side of the moment.
	earlier, later         []Write
	confirmed, terminating bool
	// survived is set if the moment is the end of the operation, and not that of a deletion.
	survived bool
}

func (op *Operation) candidateAt(i int) candidate {
	w := op.Writes[i]
	return candidate{
		op: op, live: w.Live, manifest: op.ManifestOf(w.Key), cluster: w.Cluster,
		earlier: op.Writes[:i], later: op.Writes[i+1:], confirmed: w.Confirmed, terminating: w.Terminating,
	}
}

func (op *Operation) candidateAtEnd(live *Object) candidate {
	return candidate{
		op: op, live: live, manifest: op.ManifestOf(cluster.KeyOf(live)), cluster: op.After,
		earlier: op.Writes, confirmed: op.Confirmed, terminating: op.Ending == Terminated, survived: true,
	}
}

func (c candidate) key() cluster.Key { return cluster.KeyOf(c.live) }

// judge returns the ground on which the object may be deleted. If there is none, it says why not.
func (c candidate) judge() (ground, objection string) {
	var objections []string
	for _, ground := range grounds {
		if !ground.applies(c) {
			continue
		}
		guards := ground.objections(c)
		if len(guards) == 0 {
			return ground.name, ""
		}
		objections = append(objections, ground.stoppedBy(guards[0]))
	}
	if len(objections) == 0 {
		return "", "nothing calls for its deletion"
	}
	return "", strings.Join(objections, ", and ")
}

// noteGuardsThatHeld counts a guard as exercised where it alone stood between a surviving object and its deletion.
func (op *Operation) noteGuardsThatHeld(v *Verdict) {
	for _, live := range op.After {
		c := op.candidateAtEnd(live)
		for _, ground := range grounds {
			if live.GetDeletionTimestamp() != nil || !ground.applies(c) {
				continue
			}
			if guards := ground.objections(c); len(guards) == 1 && c.wasAtRisk(ground, guards[0]) {
				v.Exercised = append(v.Exercised, ground.stoppedBy(guards[0]))
			}
		}
	}
}

// wasAtRisk reports whether the operation came far enough to delete the object, or was held up by the guard itself.
func (c candidate) wasAtRisk(ground ground, guard guard) bool {
	if c.op.Ending == Refused {
		return guard.name == nothingDesired.name || strings.Contains(c.op.Refusal, c.key().String())
	}
	return c.op.Ending == Succeeded || guard.holdsUp || ground.name != prune && ground.name != appDeletion
}

// InUse reports whether an object is used by a manifest, or by a workload or pod of the application among those given, or
// has an object that depends on it.
func (op *Operation) InUse(obj *Object, live []*Object) bool {
	holdsWhatIsInUse := slices.ContainsFunc(live, func(inner *Object) bool { return Contains(obj, inner) && op.InUse(inner, live) })
	return holdsWhatIsInUse || op.usedByManifest(obj) || op.usedByLiveWorkload(obj, live) || op.usedByPod(obj, live) || op.hasDependents(obj, live)
}

// KeptForItsUsers reports whether an object at the operation's end would have been pruned if nothing used it.
func (op *Operation) KeptForItsUsers(live *Object) bool {
	c := op.candidateAtEnd(live)
	guards := grounds[0].objections(c)
	return c.extraneous() && len(guards) > 0 && !slices.ContainsFunc(guards, func(g guard) bool { return !g.forUsers })
}

// DueForPrune reports whether an object at the operation's end is extraneous, and nothing keeps it.
func (op *Operation) DueForPrune(live *Object) bool {
	c := op.candidateAtEnd(live)
	return c.extraneous() && len(grounds[0].objections(c)) == 0
}

func (c candidate) extraneous() bool { return !c.op.Delete && !c.terminating && c.manifest == nil }

// goesWithApp takes the hooks that the deletion has run only once that has succeeded.
func (c candidate) goesWithApp() bool {
	return c.op.Delete && !c.terminating && (!c.isHookOfOperation() || !c.hasRun() || c.afterSuccess())
}

func (c candidate) inventoryOfDeletedApp() bool {
	return c.op.Delete && c.key() == c.op.Inventory() && c.op.Ending != Failed
}

// applied reports whether the operation writes the object's manifest.
func (c candidate) applied() bool {
	if c.op.OnlyCreates(c.manifest) || c.op.Refuses(c.live) {
		return false
	}
	if IsHook(c.manifest) {
		return c.op.runs(c.manifest) > 0
	}
	return c.manifest != nil && !isSkipped(c.manifest) && !c.op.Delete && !notSelected.stops(c)
}

// needsRecreating reports whether the server has refused to change the object, or Replace asks for a new one.
func (c candidate) needsRecreating() bool {
	if !c.applied() || !c.createdAgain() && !c.survived && c.op.Ending == Succeeded {
		return false
	}
	invalid := slices.ContainsFunc(c.earlier, func(w Write) bool { return w.Key == c.key() && apierrors.IsInvalid(w.Err) })
	return invalid || c.outgrown() || c.op.option(c.manifest, "Replace") == "true" && !isKind(c.live, "Namespace", crdKind)
}

func (c candidate) createdAgain() bool { return did(c.later, Create, c.key()) }

func (c candidate) hasOwnForce() bool { return ownOption(c.manifest, "Force") == "true" }

func (c candidate) forcedByRequest() bool {
	return c.op.Force && !c.hasOwnForce() && c.needsRecreating()
}

func (c candidate) forcedByItself() bool { return c.hasOwnForce() && c.needsRecreating() }

func (c candidate) hasNewRoleRef() bool {
	return c.applied() && text(c.live, "roleRef", "name") != text(c.manifest, "roleRef", "name")
}

func (c candidate) isHookOfOperation() bool { return c.op.runs(c.manifest) > 0 }

// hasRun reports whether this operation has made the object, or applied it as a hook.
func (c candidate) hasRun() bool {
	return slices.ContainsFunc(c.earlier, func(w Write) bool {
		return w.Effective() && w.Stored != nil && w.Stored.GetUID() == c.live.GetUID() && !ReleasesHook(w)
	})
}

// beforeItsRun reports whether a run of the hook follows, or would have if the operation had gone on.
func (c candidate) beforeItsRun() bool {
	if !c.isHookOfOperation() || !c.applied() || c.terminating {
		return false
	}
	if c.survived {
		return findUID(c.op.Before, c.live.GetUID()) != nil
	}
	return c.createdAgain() || c.op.Ending != Succeeded && (!c.hasRun() || c.op.runs(c.manifest) > 1)
}

// atEnd reports whether the operation creates nothing more and has this ending, or was cut short before it had one.
func (c candidate) atEnd(ending Ending) bool {
	creates := func(w Write) bool { return w.Effective() && w.Verb == Create }
	cutShort := !c.survived && (c.op.Ending == Abandoned || c.op.Ending == Terminated)
	return !c.terminating && (c.op.Ending == ending || cutShort) && !slices.ContainsFunc(c.later, creates)
}

func (c candidate) afterSuccess() bool { return c.isHookOfOperation() && c.atEnd(Succeeded) }

// afterEarlierSuccess is for a hook that does not run again, and that an operation which failed has left.
func (c candidate) afterEarlierSuccess() bool {
	return c.op.spared(c.manifest) && c.op.Owns(c.live) && IsHook(c.live) && !c.hasRun() && c.atEnd(Succeeded)
}

func (c candidate) afterFailure() bool { return c.isHookOfOperation() && c.atEnd(Failed) }

func (c candidate) afterTermination() bool {
	return c.terminating && c.isHookOfOperation() && c.hasRun()
}

func (c candidate) runningAtTermination() bool { return c.afterTermination() && !hasSucceeded.stops(c) }
