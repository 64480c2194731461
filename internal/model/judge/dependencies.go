package judge

import (
	"slices"
	"strings"

	"github.com/syncline-io/syncline/sync/cluster"
)

// DependsOn is the annotation that names an object's dependencies.
const DependsOn = "config.kubernetes.io/depends-on"

const (
	ruleDependencyFirst = "an object is written after its dependencies are created"
	ruleDependentFirst  = "an object is gone before its dependency is deleted"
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
