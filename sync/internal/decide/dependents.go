package decide

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// guardNeeds keeps an object that others use or depend on. If both are so, it returns the verdict that keeps it longer.
func (j *Judge) guardNeeds(c candidate) Verdict {
	used, dependedOn := j.guardUse(c), j.guardDependents(c)
	if used.Keep == "" || used.PutOff() && dependedOn.Keep != "" && (!dependedOn.PutOff() || used.Use.Ending) {
		return dependedOn
	}
	return used
}

// guardDependents keeps an object from being pruned while an object that stays depends on it.
func (j *Judge) guardDependents(c candidate) Verdict {
	if c.Purpose != ToPrune || c.Release || object.IsTerminating(c.Live) || j.dependedOn == nil {
		return Verdict{}
	}
	if _, unread := j.snapshot(); unread != nil {
		return failed(unread)
	}
	return j.dependedOn()[c.key]
}

// holds collects the verdicts that keep objects because others depend on them. What a kept object depends on is kept too.
type holds struct {
	verdicts map[cluster.Key]Verdict
	// undesired are the live objects that are not desired.
	undesired map[cluster.Key]*unstructured.Unstructured
}

// findHolds works out which objects stay because others depend on them. The Judge's dependedOn must be nil.
func (j *Judge) findHolds() map[cluster.Key]Verdict {
	snapshot, _ := j.snapshot() // the guard has looked at the error
	h := holds{verdicts: map[cluster.Key]Verdict{}, undesired: map[cluster.Key]*unstructured.Unstructured{}}
	var dependents []*unstructured.Unstructured
	for _, obj := range snapshot.Members {
		if len(object.DependsOn(obj)) == 0 {
			continue
		}
		dependents = append(dependents, obj)
		if j.set.Get(cluster.KeyOf(obj)) == nil {
			h.undesired[cluster.KeyOf(obj)] = obj
		}
	}
	for _, o := range j.set.Objects {
		if o.Ordinary() || len(o.Spec.Phases) > 0 {
			h.hold(o.DependsOn, "the manifest of %s still depends on it", Use{By: o.Key, Lasting: true})
		}
	}
	for _, obj := range dependents {
		if use, remains := j.remains(obj); remains {
			h.hold(object.DependsOn(obj), stillDepends, use)
		}
	}
	return h.verdicts
}

const stillDepends = "%s still depends on it"

// remains reports whether a live object with dependencies is still there after its own wave's prunes. The Use is not
// Lasting if the operation will yet update or prune it. A hook that has run depends on nothing any more.
func (j *Judge) remains(obj *unstructured.Unstructured) (Use, bool) {
	key := cluster.KeyOf(obj)
	switch {
	case object.HookSpec(obj).Hook:
		return Use{}, false
	case object.IsTerminating(obj):
		return Use{By: key, Ending: true}, true
	case j.set.Get(key) != nil:
		return Use{By: key, Lasting: j.staysAsItIs(obj) || !j.set.Get(key).Ordinary()}, true
	default:
		verdict := j.MayDelete(Deletion{Purpose: ToPrune, Live: obj})
		return Use{By: key, Lasting: !verdict.PutOff()}, verdict.Keep != ""
	}
}

// hold keeps the objects with the given keys, and what they depend on in turn. It visits each object at most twice: a
// Lasting use replaces one that is not.
func (h holds) hold(keys []cluster.Key, phrase string, use Use) {
	for _, key := range keys {
		if earlier := h.verdicts[key].Use; earlier != nil && (earlier.Lasting || !use.Lasting) {
			continue
		}
		h.verdicts[key] = Verdict{Keep: fmt.Sprintf(phrase, use.By), Use: &use}
		if obj := h.undesired[key]; obj != nil {
			h.hold(object.DependsOn(obj), stillDepends, Use{By: key, Lasting: use.Lasting})
		}
	}
}
