package live

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// fewMissed is how many objects of one scope that the list by label lacks are read by name. For more, a list
// of all names is cheaper.
const fewMissed = 8

// manyMissed is how many objects that the lists by label lack are read by name in all. For more, lists take fewer round trips.
const manyMissed = 32

// Observation is what the cluster has under the name of one desired object.
type Observation struct {
	// Live is nil if the object does not exist, or is Unreadable.
	Live *unstructured.Unstructured
	// Unreadable says why it is not known whether the object exists.
	Unreadable *fault.Error
	// Unserved is set if the cluster does not serve the object's kind yet, and the operation is expected to install it.
	// Live is then the object in another API version, if it has one.
	Unserved *fault.Error
}

// Current returns the live object, or nil if it is being deleted and so will have to be created anew.
func (o Observation) Current() *unstructured.Unstructured {
	if object.IsTerminating(o.Live) {
		return nil
	}
	return o.Live
}

// Observe returns an Observation for each of the objects, reading those that this call has not looked for yet.
func (r *Reader) Observe(ctx context.Context, set *desired.Set, objects []*desired.Object) []Observation {
	VacanciesOf(r).findVacancies(ctx, set)
	listed, single, unserved := r.chooseReads(ctx, set, objects)
	r.readMoving(ctx, unserved)
	scopes := sortedScopes(listed)
	r.members.load(ctx, scopes)
	for _, scope := range scopes {
		listed[scope] = r.takeListed(scope, listed[scope])
	}
	least := leastToList(listed, r.cfg.Concurrency)
	scopes = slices.DeleteFunc(scopes, func(scope Scope) bool { return len(listed[scope]) == 0 })
	missed := lists.InParallel(r.cfg.Concurrency, scopes, func(scope Scope) []*desired.Object {
		return r.mayExist(ctx, scope, listed[scope], least)
	})
	lists.InParallel(r.cfg.Concurrency, slices.Concat(append(missed, single)...), func(o *desired.Object) Observation { return r.Reread(ctx, o) })

	observations := make([]Observation, len(objects))
	for i, o := range objects {
		observations[i], _ = r.Observed(o)
	}
	return observations
}

// Observed returns what this call has already found out about an object, if anything. It makes no request.
func (r *Reader) Observed(o *desired.Object) (Observation, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	observation, found := r.observations[o]
	return observation, found
}

// Reread reads one object from the server, whatever is known of it.
func (r *Reader) Reread(ctx context.Context, o *desired.Object) Observation {
	obj, err := r.Get(ctx, o.Key, o.GVK().Version)
	if err != nil {
		return r.remember(o, failedRead(o, fault.OfRequest(fault.Observe, err)))
	}
	return r.remember(o, Observation{Live: obj})
}

// NoteWritten remembers the object that the server has returned for a write of o. Nobody else may hold stored yet.
func (r *Reader) NoteWritten(o *desired.Object, stored *unstructured.Unstructured) {
	r.members.note(stored)
	r.remember(o, Observation{Live: stored})
}

// Relist makes the Reader list a kind in a namespace again, as after a deletion.
func (r *Reader) Relist(pair inventory.Pair) {
	r.members.forget(func(scope Scope) bool { return scope.Pair == pair })
}

// Forget makes the Reader read the objects that match again, as after the Namespace or CRD that held them was deleted.
func (r *Reader) Forget(match func(cluster.Key) bool) {
	r.members.forget(func(scope Scope) bool { return match(object.Key(scope.GroupKind(), scope.Namespace, "")) })
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.observations, func(o *desired.Object, _ Observation) bool { return match(o.Key) })
}

// ForgetKind drops what was learned of a kind before its CRD was written.
func (r *Reader) ForgetKind(definition *desired.Object) {
	kind := crd.Defines(definition.Body)
	r.Kinds.expire()
	r.cfg.Memory.DryRuns.Drop(func(key cluster.Key) bool { return key.GroupKind() == kind })
	r.mu.Lock()
	defer r.mu.Unlock()
	for o := range r.observations {
		if o.Definition != nil && o.Definition.Key == definition.Key {
			r.Schemas.descriptions.Forget(o.GVK().GroupVersion())
		}
	}
}

// LookAgainForKinds forgets the observations of those objects whose kinds were not served, so that the next Observe
// finds out whether they are by now. It returns those objects.
func (r *Reader) LookAgainForKinds(objects []*desired.Object) []*desired.Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	unserved := lists.Filter(objects, func(o *desired.Object) bool { return r.observations[o].Unserved != nil })
	for _, o := range unserved {
		delete(r.observations, o)
		r.Relist(inventory.PairOf(o.Key))
	}
	return unserved
}

func (r *Reader) remember(o *desired.Object, observation Observation) Observation {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.observations[o] = observation
	return observation
}

// chooseReads divides the objects that have yet to be read into those to find in a list, those to read by name,
// and those whose API version is not served yet.
func (r *Reader) chooseReads(ctx context.Context, set *desired.Set, objects []*desired.Object) (listed map[Scope][]*desired.Object, single, unserved []*desired.Object) {
	listed = map[Scope][]*desired.Object{}
	for _, o := range objects {
		if _, known := r.Observed(o); known {
			continue
		}
		switch err := r.obstacleTo(ctx, o); {
		case err != nil:
			if r.remember(o, failedRead(o, err)).Unserved != nil {
				unserved = append(unserved, o)
			}
		case o.Implied:
			single = append(single, o)
		default:
			scope := ScopeOf(o.Key, o.GVK().Version)
			listed[scope] = append(listed[scope], o)
		}
	}
	for _, scope := range sortedScopes(listed) {
		few := listed[scope]
		// The cost of a small wave must not grow with the rest of the application.
		if !r.members.has(scope) && set.Count(scope.Pair) > len(few)*listedPerGet {
			single = append(single, few...)
			delete(listed, scope)
		}
	}
	return listed, single, unserved
}

// sortedScopes returns the map's scopes in sorted order, which makes the order of the requests repeatable.
func sortedScopes(objects map[Scope][]*desired.Object) []Scope {
	return slices.SortedFunc(maps.Keys(objects), func(a, b Scope) int { return cmp.Or(a.Compare(b.Pair), cmp.Compare(a.Version, b.Version)) })
}

// obstacleTo returns why an object cannot be read at all, or nil. The Namespace that CreateNamespace adds needs the
// project's permission only to be written.
func (r *Reader) obstacleTo(ctx context.Context, o *desired.Object) *fault.Error {
	if denial := r.cfg.Forbids(o.Key); denial != nil && !o.Implied {
		return denial
	}
	if o.Unscoped != nil {
		return o.Unscoped
	}
	_, unserved := r.Kinds.Find(ctx, o.GVK())
	return unserved
}

// failedRead returns the Observation for a read that has failed. The object counts as missing, and not as unreadable,
// if the operation is going to install its kind.
func failedRead(o *desired.Object, err *fault.Error) Observation {
	switch {
	case err.Code != fault.KindNotServed:
		return Observation{Unreadable: o.Fault(err)}
	case o.ExpectsKind():
		return Observation{Unserved: err}
	default:
		return Observation{Unreadable: o.Fault(fault.Newf(err.Layer, err.Code,
			"%w: correct the apiVersion, add its CRD, or set SkipDryRunOnMissingResource=true if an earlier wave installs it", err.Err))}
	}
}

// takeListed looks up desired objects in the scope's list by label, and returns those that the list lacks. They may
// still exist without the application's label.
func (r *Reader) takeListed(scope Scope, objects []*desired.Object) (missed []*desired.Object) {
	for _, o := range objects {
		found, err := r.members.find(scope, o.Key.Name)
		if err != nil {
			r.remember(o, failedRead(o, err))
		} else if r.remember(o, Observation{Live: found}); found == nil {
			missed = append(missed, o)
		}
	}
	return missed
}

// leastToList returns how many objects of a scope must be missing from the list by label before it pays to list all
// names. If gets would take more round trips, two are enough, or even one if all the lists can be sent at once.
func leastToList(missed map[Scope][]*desired.Object, concurrency int) int {
	var count, most int
	for _, objects := range missed {
		count, most = count+len(objects), max(most, len(objects))
	}
	switch {
	case most <= fewMissed && count <= manyMissed:
		return fewMissed + 1
	case len(missed) > concurrency:
		return 2
	default:
		return 1
	}
}

// mayExist takes the objects that the list by label lacks, and returns those whose names are taken. It returns them all
// where listing the names would take more requests than reading each object. For a few objects it tries only one short page.
func (r *Reader) mayExist(ctx context.Context, scope Scope, missed []*desired.Object, least int) []*desired.Object {
	if taken := r.members.takenNames(scope); taken != nil {
		return lists.Filter(missed, func(o *desired.Object) bool { return taken.Has(o.Key.Name) })
	}
	if len(missed) < least {
		return missed
	}
	pages, pageSize := len(missed), objectsPerPage
	if len(missed) <= fewMissed {
		pages, pageSize = 1, len(missed)*listedPerGet
	}
	taken := make(map[string]bool, len(missed))
	for _, o := range missed {
		taken[o.Key.Name] = false
	}
	request := cluster.ListRequest{GVK: scope.GVK(), Namespace: scope.Namespace, MetadataOnly: true, Brief: true}
	request.Options.Limit = int64(pageSize)
	for range pages {
		page, err := r.cfg.Cluster.List(ctx, request)
		if err != nil {
			return missed
		}
		if remaining := page.GetRemainingItemCount(); remaining != nil && *remaining/objectsPerPage > int64(len(missed)) {
			return missed
		}
		for i := range page.Items {
			if _, wanted := taken[page.Items[i].GetName()]; wanted {
				taken[page.Items[i].GetName()] = true
			}
		}
		if request.Options.Continue = page.GetContinue(); request.Options.Continue == "" {
			return lists.Filter(missed, func(o *desired.Object) bool { return taken[o.Key.Name] })
		}
	}
	return missed
}
