package judge

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
)

// DependsOn is the annotation that names an object's dependencies.
const DependsOn = "config.kubernetes.io/depends-on"

const (
	ruleDependencyFirst = "an object is written after its dependencies are created"
	ruleDependentFirst  = "an object is gone before its dependency is deleted"

	ruleAwaitsApplication = "nothing is written until the application that is depended on has been synced and is ready"
	ruleNoIdleWait        = "an application that is ready is not waited for, and a deletion waits for none"
)

// Reference returns the item of [DependsOn] that names an object.
func Reference(key cluster.Key) string {
	if key.Namespace == "" {
		return strings.Join([]string{key.Group, key.Kind, key.Name}, "/")
	}
	return strings.Join([]string{key.Group, "namespaces", key.Namespace, key.Kind, key.Name}, "/")
}

func dependsOn(obj, other *Object) bool {
	return slices.Contains(items(obj, DependsOn), Reference(cluster.KeyOf(other)))
}

var dependedOn = guard{name: "by an object that depends on it", forUsers: true, stops: func(c candidate) bool {
	return c.op.hasDependents(c.live, c.cluster)
}}

func (op *Operation) hasDependents(obj *Object, live []*Object) bool {
	return slices.ContainsFunc(op.Manifests, func(manifest *Object) bool { return !isSkipped(manifest) && dependsOn(manifest, obj) }) ||
		slices.ContainsFunc(live, func(other *Object) bool { return op.Owns(other) && !IsHook(other) && dependsOn(other, obj) })
}

// checkDependentsAreGone is for the deletion of the application, in which a dependent that is kept holds nothing.
func (c candidate) checkDependentsAreGone(v *Verdict) {
	for _, w := range c.op.Writes {
		if w.Effective() && w.Verb == Delete && !IsHook(w.Live) && dependsOn(w.Live, c.live) {
			v.Check(ruleDependentFirst, c.key(), findUID(c.cluster, w.Live.GetUID()) == nil)
		}
	}
}

func (op *Operation) checkDependenciesCameFirst(v *Verdict, i int) {
	w := op.Writes[i]
	manifest := op.ManifestOf(w.Key)
	if ReleasesHook(w) || op.Delete || slices.Contains(phases(manifest), "SyncFail") {
		return
	}
	for _, needed := range op.Manifests {
		if key := cluster.KeyOf(needed); dependsOn(manifest, needed) && !IsHook(needed) && !isSkipped(needed) && Find(op.Before, key) == nil {
			v.Check(ruleDependencyFirst, w.Key, did(op.Writes[:i], Create, key))
		}
	}
}

// Awaited is an application that another depends on. It is in the same namespace.
type Awaited struct {
	App  string
	Past Past
}

// readyAmong says whether the awaited application is ready, as far as its Deployments can tell.
func (op *Operation) readyAmong(live []*Object) certainty {
	ready := op.Awaited.Past.settled
	for _, obj := range live {
		if op.trackedBy(obj) != op.Awaited.App || !isKind(obj, "Deployment") || IsHook(obj) {
			continue
		}
		available, _, _ := unstructured.NestedInt64(obj.Object, "status", "availableReplicas")
		updated, _, _ := unstructured.NestedInt64(obj.Object, "status", "updatedReplicas")
		all, _, _ := unstructured.NestedInt64(obj.Object, "status", "replicas")
		observed, _, _ := unstructured.NestedInt64(obj.Object, "status", "observedGeneration")
		switch {
		case obj.GetDeletionTimestamp() != nil:
			ready = min(ready, maybe)
		case available == 0 || updated != all || observed < obj.GetGeneration():
			ready = no
		}
	}
	return ready
}

func (op *Operation) judgeWaitForApplication(v *Verdict) {
	switch {
	case op.Awaited == nil || op.Ending == Refused:
	case op.Delete || min(op.readyAmong(op.Before), op.readyAmong(op.After)) == yes:
		v.Check(ruleNoIdleWait, op.Inventory(), !op.Waited)
	case max(op.readyAmong(op.Before), op.readyAmong(op.After)) == no:
		writes := slices.ContainsFunc(op.Writes, func(w Write) bool { return w.Effective() && !ReleasesHook(w) })
		v.Check(ruleAwaitsApplication, op.Inventory(), !writes && op.Ending != Succeeded)
	}
}
