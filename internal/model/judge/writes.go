package judge

import (
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/syncline-io/syncline/sync/cluster"
)

const (
	ruleByUID       = "a deletion is conditional on the UID"
	ruleKeepsClaims = "a recreated StatefulSet keeps its claims"
	ruleKeepsPods   = "a recreated StatefulSet keeps the pods that it still selects"
	ruleStrayPods   = "the pods that a recreated StatefulSet no longer selects are deleted"
	ruleCustomFirst = "custom objects with finalizers are gone before the workloads of their wave are deleted"
	rulePrunedFirst = "a pruned object is gone before a new one of its kind is created"
	ruleNeedsFirst  = "an object is created after the class, account and CRD that it needs"
	ruleForeign     = "a hook leaves alone an object of its name that is neither a hook nor the application's"
	ruleRecords     = "another application's inventory and history are never written"
)

func (op *Operation) judgeDeletion(v *Verdict, i int) {
	w, c := op.Writes[i], op.candidateAt(i)
	v.Check(ruleByUID, w.Key, w.Options.Preconditions != nil && w.Options.Preconditions.UID != nil)
	if w.Live.GetDeletionTimestamp() != nil {
		// Asking again for a deletion that is under way decides nothing about the object.
		return
	}
	ground, objection := c.judge()
	if ground == "" {
		v.Violations = append(v.Violations, Violation{Rule: "it was deleted, but " + objection, Object: w.Key})
		return
	}
	v.Exercised = append(v.Exercised, ground)
	if ground == appDeletion && !IsHook(w.Live) && !c.isHookOfOperation() {
		c.checkDependentsAreGone(v)
	}
	switch {
	case (ground == byRequest || ground == byOwnForce || ground == byExpansion) && isKind(w.Live, statefulSetKind):
		c.checkClaimsWereResized(v)
		c.checkDependents(v, ptr.Deref(w.Options.PropagationPolicy, "") == metav1.DeletePropagationOrphan)
	case (ground == prune || ground == appDeletion) && isWorkload(w.Live) && !IsHook(w.Live) && !c.isHookOfOperation():
		c.checkCustomObjectsAreGone(v)
	}
}

// checkDependents follows the pods and claims of a StatefulSet that is deleted to be created anew.
func (c candidate) checkDependents(v *Verdict, orphans bool) {
	// Under this policy the controller makes the set an owner of its claims, at any moment.
	reclaims := text(c.live, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
	for _, obj := range c.cluster {
		owned := slices.ContainsFunc(obj.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID == c.live.GetUID() })
		left := findUID(c.op.After, obj.GetUID())
		stays := left != nil && left.GetDeletionTimestamp() == nil
		switch key := cluster.KeyOf(obj); {
		case obj.GetDeletionTimestamp() != nil:
		case isClaimOf(c.live, obj):
			v.Check(ruleKeepsClaims, key, stays && (orphans || !owned && !reclaims))
		case isKind(obj, "Pod") && owned && selects(c.manifest, obj):
			v.Check(ruleKeepsPods, key, orphans)
		case isKind(obj, "Pod") && owned && c.op.Ending == Succeeded:
			v.Check(ruleStrayPods, key, !orphans || !stays)
		}
	}
}

func (c candidate) checkCustomObjectsAreGone(v *Verdict) {
	last := func(obj *Object) bool { return !c.op.Delete && c.op.option(obj, "PruneLast") == "true" }
	for _, w := range c.op.Writes {
		if !w.Effective() || w.Verb != Delete || !strings.HasSuffix(w.Key.Group, ".test") || IsHook(w.Live) {
			continue
		}
		removed := c.op.Delete || c.op.ManifestOf(w.Key) == nil
		before := findUID(c.op.Before, w.Live.GetUID())
		if before == nil || slices.ContainsFunc(c.op.Before, func(obj *Object) bool { return dependsOn(obj, before) }) {
			continue // a stated dependency comes before this rule
		}
		if removed && len(before.GetFinalizers()) > 0 && wave(before) == wave(c.live) && last(before) == last(c.live) {
			left := findUID(c.cluster, before.GetUID()) // one that only the garbage collector holds has no more need of its controller
			v.Check(ruleCustomFirst, c.key(), left == nil || slices.Equal(left.GetFinalizers(), []string{metav1.FinalizerDeleteDependents}))
		}
	}
}

func (op *Operation) judgeCreation(v *Verdict, i int) {
	created, manifest := op.Writes[i], op.ManifestOf(op.Writes[i].Key)
	if manifest == nil {
		return
	}
	for _, w := range op.Writes[:i] {
		pruned := w.Effective() && w.Verb == Delete && !op.Delete && op.ManifestOf(w.Key) == nil
		if pruned && w.Key.Kind == created.Key.Kind && !IsHook(manifest) && Find(op.Before, created.Key) == nil {
			v.Check(rulePrunedFirst, created.Key, findUID(created.Cluster, w.Live.GetUID()) == nil)
		}
	}
	for _, needed := range op.Manifests {
		key := cluster.KeyOf(needed)
		if needs(manifest, needed) && Find(op.Before, key) == nil && did(op.Writes, Create, key) {
			v.Check(ruleNeedsFirst, created.Key, did(op.Writes[:i], Create, key))
		}
	}
}

// needs reports whether a manifest has to be written after another. Waves and phases that their author chose come first.
func needs(manifest, needed *Object) bool {
	if IsHook(needed) || IsHook(manifest) {
		return false
	}
	together := wave(manifest) == wave(needed) && isKind(needed, "ServiceAccount", "PriorityClass")
	return Contains(needed, manifest) || together && refersTo(manifest, needed)
}

// judgeBystanders checks that the operation did not touch others' objects whose names its manifests have.
func (op *Operation) judgeBystanders(v *Verdict) {
	rule := func(live *Object) string {
		switch manifest := op.ManifestOf(cluster.KeyOf(live)); {
		case op.isRecordOfAnotherApp(live) && manifest != nil:
			return ruleRecords
		case IsHook(manifest) && op.foreign(live) && !IsHook(live):
			return ruleForeign
		}
		return ""
	}
	for _, live := range op.Before {
		if rule := rule(live); rule != "" {
			v.Exercised = append(v.Exercised, rule)
		}
	}
	for _, w := range op.Writes {
		switch {
		case !w.Effective() || w.Live == nil || ReleasesHook(w):
		case op.isRecordOfAnotherApp(w.Live):
			v.Check(ruleRecords, w.Key, false)
		case rule(w.Live) != "":
			v.Check(ruleForeign, w.Key, false)
		}
	}
}

// ReleasesHook reports whether a write did no more than take the finalizer off a hook.
func ReleasesHook(w Write) bool {
	if w.Live == nil || w.Stored == nil || w.Verb == Delete {
		return false
	}
	held := func(obj *Object) bool {
		return slices.Contains(obj.GetFinalizers(), "argocd.argoproj.io/hook-finalizer")
	}
	gone := w.Live.GetDeletionTimestamp() != nil
	return held(w.Live) && (gone || !held(w.Stored)) && reflect.DeepEqual(w.Live.GetAnnotations(), w.Stored.GetAnnotations())
}
