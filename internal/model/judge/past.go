package judge

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/sync/cluster"
)

// HookWhen is the annotation of a hook that runs only when it has changed.
const HookWhen = "syncline.io/hook-when"

const (
	ruleRunsChanged    = "a hook that has changed runs"
	ruleSkipsUnchanged = "a hook that has not changed since its last success does not run"
	ruleRunsHelms      = "an install or upgrade hook runs on its occasion"
	ruleSkipsHelms     = "an install hook does not run in an upgrade, nor an upgrade hook in an install"
)

// certainty allows for operations that were cut short, of which the engine may or may not have kept a record.
type certainty int

const (
	no certainty = iota
	maybe
	yes
)

// HookRun is a hook in one of its phases.
type HookRun struct {
	Key   cluster.Key
	Phase string
}

// Past is what an application's earlier operations mean for the next. The zero value is that of a new application.
type Past struct {
	// recorded is set once there is an inventory.
	recorded bool
	// installed says whether any whole sync has succeeded, and settled whether the last one has.
	installed, settled certainty
	// successes has, for each hook, the manifests that may be on record for its last success. nil stands for none.
	successes map[HookRun][]*Object
	// digests are those that pod templates have carried, each with the configuration that it stood for.
	digests []configDigest
	// leftBehind holds the objects that have outlived the application and its inventory.
	leftBehind map[types.UID]bool
}

// LeftBehind reports whether an object has outlived the application's inventory, so that no operation need find it.
func (p Past) LeftBehind(obj *Object) bool { return p.leftBehind[obj.GetUID()] }

// Then returns the past of the application's next operation. It uses up that of this one.
func (op *Operation) Then() Past {
	past := op.Past
	if did(op.Writes, Delete, op.Inventory()) {
		past = Past{leftBehind: map[types.UID]bool{}}
		for _, obj := range op.After {
			past.leftBehind[obj.GetUID()] = true
		}
		return past
	}
	past.digests = append(past.digests, op.configDigests()...)
	// An application without objects or hooks gets no inventory, and so has no record of its syncs.
	past.recorded = past.recorded || did(op.Writes, Create, op.Inventory())
	if op.Ending == Refused || len(op.Only) > 0 || !past.recorded {
		return past
	}
	switch wrote := slices.ContainsFunc(op.Writes, func(w Write) bool { return w.Effective() && w.Key != op.Inventory() }); {
	case op.Ending == Succeeded && !op.Delete:
		past.installed, past.settled = yes, yes
	case op.Ending == Failed && wrote:
		past.settled = no
	case op.Ending == Failed:
		past.settled = min(past.settled, maybe)
	default:
		past.installed, past.settled = max(past.installed, maybe), maybe
	}
	past.successes = op.successes()
	return past
}

func (op *Operation) successes() map[HookRun][]*Object {
	all := map[HookRun][]*Object{}
	for run, manifests := range op.Past.successes {
		if op.Ending != Succeeded || slices.Contains(phases(op.ManifestOf(run.Key)), run.Phase) {
			all[run] = manifests
		}
	}
	for _, manifest := range op.Manifests {
		for _, phase := range phases(manifest) {
			switch run := runOf(manifest, phase); {
			case op.hasSucceeded(manifest, phase) && op.Ending != Abandoned:
				all[run] = []*Object{manifest}
			case op.started(manifest, phase) && (op.Ending == Abandoned || op.Ending == Terminated):
				all[run] = append(slices.Clone(op.Past.lastSuccesses(run)), manifest)
			}
		}
	}
	return all
}

func runOf(manifest *Object, phase string) HookRun {
	key := cluster.KeyOf(manifest)
	key.Name += manifest.GetGenerateName()
	return HookRun{key, phase}
}

func (p Past) lastSuccesses(run HookRun) []*Object {
	if manifests := p.successes[run]; manifests != nil {
		return manifests
	}
	return []*Object{nil}
}

func (op *Operation) hasSucceeded(manifest *Object, phase string) bool {
	return slices.ContainsFunc(op.SucceededRuns, func(run HookRun) bool { return run.Phase == phase && op.ManifestOf(run.Key) == manifest })
}

// started reports whether the operation has written a hook in a phase.
func (op *Operation) started(manifest *Object, phase string) bool {
	return slices.ContainsFunc(op.Writes, func(w Write) bool {
		return w.Effective() && op.ManifestOf(w.Key) == manifest && phaseStartedBy(w) == phase
	})
}

// changed says whether the annotation [HookWhen] lets a hook run in a phase.
func (op *Operation) changed(manifest *Object, phase string) certainty {
	last := op.Past.lastSuccesses(runOf(manifest, phase))
	same := func(other *Object) bool { return reflect.DeepEqual(other, manifest) }
	switch {
	case annotation(manifest, HookWhen) != "changed" || !slices.ContainsFunc(last, same):
		return yes
	case slices.ContainsFunc(last, func(other *Object) bool { return !same(other) }):
		return maybe
	case isKind(manifest, "Secret"):
		// Only the live Secret can show that its values are the same.
		live := Find(op.Before, cluster.KeyOf(manifest))
		if live == nil || live.GetDeletionTimestamp() != nil || !reflect.DeepEqual(live.Object["data"], manifest.Object["data"]) {
			return yes
		}
		return maybe
	}
	return no
}

// followsHelm reports whether it takes an install, or an upgrade, for a hook to run in a phase.
func (op *Operation) followsHelm(manifest *Object, phase string) bool {
	return lookUp(op.Options, "HelmHooks") == "helm" && !isDeletePhase(phase) && !slices.Contains(items(manifest, Hook), phase)
}

// occasioned says whether the option HelmHooks lets a hook run in a phase.
func (op *Operation) occasioned(manifest *Object, phase string) certainty {
	prefix := map[string]string{"PreSync": "pre-", "PostSync": "post-"}[phase]
	onInstall := slices.Contains(items(manifest, HelmHook), prefix+"install")
	onUpgrade := slices.Contains(items(manifest, HelmHook), prefix+"upgrade")
	switch {
	case !op.followsHelm(manifest, phase) || onInstall && onUpgrade:
		return yes
	case onUpgrade:
		return op.Past.installed
	}
	return yes - op.Past.installed
}

// phasesOfOperation returns those of a hook's phases that belong to this kind of operation.
func (op *Operation) phasesOfOperation(manifest *Object) []string {
	return slices.DeleteFunc(phases(manifest), func(phase string) bool { return len(op.Only) > 0 || isDeletePhase(phase) != op.Delete })
}

func (op *Operation) due(manifest *Object, phase string) certainty {
	return min(op.changed(manifest, phase), op.occasioned(manifest, phase))
}

// runs returns the number of the operation's phases in which a hook may run.
func (op *Operation) runs(manifest *Object) int {
	return len(slices.DeleteFunc(op.phasesOfOperation(manifest), func(phase string) bool { return op.due(manifest, phase) == no }))
}

// spared reports whether an earlier success may keep a hook from running in one of the operation's phases.
func (op *Operation) spared(manifest *Object) bool {
	return slices.ContainsFunc(op.phasesOfOperation(manifest), func(phase string) bool { return op.changed(manifest, phase) != yes })
}

func (op *Operation) judgeHookRuns(v *Verdict) {
	for _, manifest := range op.Manifests {
		for _, phase := range op.phasesOfOperation(manifest) {
			op.judgeHookRun(v, manifest, phase)
		}
	}
}

func (op *Operation) judgeHookRun(v *Verdict, manifest *Object, phase string) {
	key, started := runOf(manifest, phase).Key, op.started(manifest, phase)
	mustRun := op.due(manifest, phase) == yes && op.Ending == Succeeded && phase != "SyncFail" && (!op.Delete || op.Past.recorded)
	switch {
	case op.Ending == Refused:
	case op.changed(manifest, phase) == no:
		v.Check(ruleSkipsUnchanged, key, !started)
	case op.occasioned(manifest, phase) == no:
		v.Check(ruleSkipsHelms, key, !started)
	case mustRun && op.followsHelm(manifest, phase):
		v.Check(ruleRunsHelms, key, started)
	case mustRun && annotation(manifest, HookWhen) != "":
		v.Check(ruleRunsChanged, key, started)
	}
}
