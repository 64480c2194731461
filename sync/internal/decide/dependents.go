package decide

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// guardNeeds keeps an object that others use or depend on. Of two such verdicts, the one that holds longer counts.
func (j *Judge) guardNeeds(c candidate) Verdict {
	used, dependedOn := j.guardUse(c), j.guardDependents(c)
	if used.Keep == "" || used.PutOff() && dependedOn.Keep != "" && (!dependedOn.PutOff() || used.Use.Ending) {
		return dependedOn
	}
	return used
}

// guardDependents keeps an object from being pruned while one that remains depends on it.
func (j *Judge) guardDependents(c candidate) Verdict {
	if c.Purpose != ToPrune || c.Release || object.IsTerminating(c.Live) || j.dependedOn == nil {
		return Verdict{}
	}
	if _, unread := j.snapshot(); unread != nil {
		return failed(unread)
	}
	return j.dependedOn()[c.key]
}

// holds has the verdicts on the objects that others depend on. A hold passes on to what the held object depends on.
type holds struct {
	verdicts map[cluster.Key]Verdict
	// undesired are the live objects that are not desired.
	undesired map[cluster.Key]*unstructured.Unstructured
}

// findHolds works out which objects stay for the sake of others. The Judge must be one that leaves dependents aside.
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

// remains reports whether a live object with dependencies outlasts its own wave's prunes. The Use is not Lasting if the
// operation will yet update or prune it. A hook that has run depends on nothing any more.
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

// hold visits each object at most twice: a lasting hold replaces one that is not.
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
