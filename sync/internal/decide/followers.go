package decide

import (
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// The guard in this file is for an object's followers, which the cluster's controllers delete once it is gone: the objects
// that name it as their owner, a ServiceAccount's token Secrets, and a Service's Endpoints.

// followers finds live objects by the object that they follow.
type followers struct {
	byOwner map[types.UID][]*unstructured.Unstructured
	byName  map[cluster.Key][]*unstructured.Unstructured
}

func indexFollowers(objects []*unstructured.Unstructured) followers {
	index := followers{map[types.UID][]*unstructured.Unstructured{}, map[cluster.Key][]*unstructured.Unstructured{}}
	for _, obj := range lists.Filter(objects, func(obj *unstructured.Unstructured) bool { return obj != nil && !object.IsTerminating(obj) }) {
		for _, owner := range obj.GetOwnerReferences() {
			index.byOwner[owner.UID] = append(index.byOwner[owner.UID], obj)
		}
		if leader, follows := leaderOf(obj); follows {
			index.byName[leader] = append(index.byName[leader], obj)
		}
	}
	return index
}

// leaderOf returns the object that obj follows without an owner reference, if there is one.
func leaderOf(obj *unstructured.Unstructured) (leader cluster.Key, follows bool) {
	switch kind := object.KindOf(obj); {
	case kind == object.Endpoints:
		return object.Key(object.Service, obj.GetNamespace(), obj.GetName()), true
	case kind == object.Secret && obj.Object["type"] == string(corev1.SecretTypeServiceAccountToken):
		return object.Key(object.ServiceAccount, obj.GetNamespace(), tracking.Annotation(obj, corev1.ServiceAccountNameKey)), true
	default:
		return leader, false
	}
}

// of returns the objects that follow a leader, at any depth. A leader that orphans its dependents keeps those that it owns.
func (f followers) of(leader *unstructured.Unstructured, orphans bool) (found []*unstructured.Unstructured) {
	seen := map[types.UID]bool{leader.GetUID(): true}
	add := func(objects []*unstructured.Unstructured) {
		for _, obj := range objects {
			if !seen[obj.GetUID()] {
				seen[obj.GetUID()], found = true, append(found, obj)
			}
		}
	}
	if add(f.byName[cluster.KeyOf(leader)]); !orphans {
		add(f.byOwner[leader.GetUID()])
	}
	for i := 0; i < len(found); i++ {
		add(f.byName[cluster.KeyOf(found[i])])
		add(f.byOwner[found[i].GetUID()])
	}
	return found
}

// followerFinder finds the application's objects that a deletion takes along. It builds each index when that is first needed.
type followerFinder struct {
	snapshot func() (live.Snapshot, *fault.Error)
	// marked indexes the application's objects, and wanted also those that it has yet to take over.
	marked, wanted func() followers
}

func newFollowerFinder(
	set *desired.Set, snapshot func() (live.Snapshot, *fault.Error), observe func([]*desired.Object) []live.Observation,
) followerFinder {
	members := func() []*unstructured.Unstructured {
		found, _ := snapshot() // find has looked at the error
		return found.Members
	}
	return followerFinder{
		snapshot: snapshot,
		marked:   sync.OnceValue(func() followers { return indexFollowers(members()) }),
		wanted: sync.OnceValue(func() followers {
			objects := slices.Clone(members())
			for _, seen := range observe(lists.Filter(set.Objects, (*desired.Object).Ordinary)) {
				objects = append(objects, seen.Live)
			}
			return indexFollowers(objects)
		}),
	}
}

// find returns the objects that would follow the candidate, if it were deleted as the permit says.
func (f followerFinder) find(c candidate, permit *Permit) ([]*unstructured.Unstructured, *fault.Error) {
	kind := c.key.GroupKind()
	// Hooks are deleted in every operation, so the application is listed only for the kinds that lead by name.
	plainHook := c.Purpose.byHookPolicy() && kind != object.ServiceAccount && kind != object.Service
	if c.Release || object.IsTerminating(c.Live) || c.Purpose == toTakeAlong || plainHook {
		return nil, nil
	}
	if _, unread := f.snapshot(); unread != nil {
		return nil, unread
	}
	index := f.marked
	if c.Purpose == ToPrune && (builtin.IsCustom(c.Live.GroupVersionKind()) || kind == object.StatefulSet) {
		index = f.wanted // a manifest may be about to take over what the object's controller has made
	}
	return index().of(c.Live, permit.sparesClaims || permit.propagation == metav1.DeletePropagationOrphan), nil
}

// guardFollowers keeps an object whose deletion would take along one of the application's objects that has to stay. It
// only puts off a prune if the operation may yet set those objects free.
func (j *Judge) guardFollowers(c candidate) (verdict Verdict) {
	found, err := j.followers.find(c, j.permit(c))
	if err != nil {
		return failed(err)
	}
	for _, obj := range found {
		follower := newCandidate(j.request, j.set, Deletion{Purpose: c.Purpose, Live: obj})
		stays := Verdict{Keep: whyStays(c, follower), Expected: true}
		switch _, byName := leaderOf(obj); {
		case stays.Keep == "" && desired.IsUsable(follower.key.GroupKind()):
			follower.follows = true
			stays = j.guardUse(follower)
		case stays.Keep == "":
		case c.Purpose == ToPrune && j.request.Selects(follower.key) && follower.breaksAwayFrom(c, j.app.FieldManager):
			stays = Verdict{Keep: stays.Keep, Use: &Use{By: follower.key}}
		case !byName:
			stays.Keep += ": remove that object's owner reference"
		}
		if stays.Keep != "" {
			verdict = stays
			verdict.Keep = fmt.Sprintf("deleting it would delete %s, which stays because %s", follower.key, stays.Keep)
			if !stays.PutOff() {
				break
			}
		}
	}
	return verdict
}

// breaksAwayFrom reports whether applying a follower's manifest ends its tie to a leader. An apply removes only an owner
// reference that an earlier manifest had.
func (c candidate) breaksAwayFrom(leader candidate, manager string) bool {
	if c.Desired == nil || !c.Desired.Ordinary() || c.Desired.CreateOnly() {
		return false
	}
	if named, _ := leaderOf(c.Live); named == leader.key {
		wanted, _ := leaderOf(c.Desired.Body)
		return wanted != named
	}
	isLeader := func(owner metav1.OwnerReference) bool { return owner.UID == leader.Live.GetUID() }
	item := fmt.Sprintf(`k:{"uid":%q}`, leader.Live.GetUID())
	return ownsMetadata(c.Live, manager, "f:ownerReferences", item) && !slices.ContainsFunc(c.Desired.Body.GetOwnerReferences(), isLeader)
}

// whyStays says why a follower must not go with its leader, or returns "". A leader with its own Force=true may take
// along a desired object, which a later write creates again.
func whyStays(leader, follower candidate) string {
	forced := leader.Purpose.recreates() && leader.forcesItself()
	if leader.Purpose != ToUninstall && !forced && follower.Desired != nil && follower.Desired.Ordinary() {
		return "it is desired"
	}
	if leader.Purpose.removes() {
		return follower.protectionFromRemoval().Keep
	}
	if protection := protectionOf(follower.Live, options.Effective{Resource: follower.options.Resource}); protection != "" {
		return "it is protected by " + protection
	}
	return ""
}
