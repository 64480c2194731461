package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/jsonvalue"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
)

const (
	objectsPerPage = 500
	// listedPerGet is how many objects a list can return for about the cost of one get.
	listedPerGet = 16
	// manyObjects is the number of objects from which it is cheaper to list only their resource versions.
	manyObjects = 2 * listedPerGet
)

// Scope is what one list or watch covers: a kind in a namespace, in the version in which it is read.
type Scope struct {
	inventory.Pair
	Version string
}

// ScopeOf returns the scope that holds an object.
func ScopeOf(key cluster.Key, version string) Scope {
	return Scope{Pair: inventory.PairOf(key), Version: version}
}

// GVK returns the scope's group, version and kind.
func (s Scope) GVK() schema.GroupVersionKind { return s.GroupKind().WithVersion(s.Version) }

// objectsByName are the live objects of one scope.
type objectsByName = map[string]*unstructured.Unstructured

// listing holds the objects of a scope that carry the application's label, or says why they could not be listed.
type listing struct {
	objects objectsByName
	err     *fault.Error
	// taken has the names of the scope's objects that lack the label. It is nil unless the scope has none with the label.
	taken sets.Set[string]
}

// lister lists the objects with the application's label, each scope once.
type lister struct {
	cfg Config
	log logr.Logger
	// reads counts the gets and lists that have returned live objects.
	reads atomic.Int64

	mu       sync.Mutex
	listings map[Scope]listing
}

// load lists those of the scopes that have not been listed yet.
func (l *lister) load(ctx context.Context, scopes []Scope) {
	lists.InParallel(l.cfg.Concurrency, lists.Filter(scopes, func(scope Scope) bool { return !l.has(scope) }), func(scope Scope) bool {
		result := l.list(ctx, scope)
		if len(result.objects) > 0 {
			l.reads.Add(1)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.listings[scope] = result
		return true
	})
}

func (l *lister) has(scope Scope) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, listed := l.listings[scope]
	return listed
}

// find returns one object of a loaded scope, or nil.
func (l *lister) find(scope Scope, name string) (*unstructured.Unstructured, *fault.Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.listings[scope].objects[name], l.listings[scope].err
}

// all returns the objects of a loaded scope, by name.
func (l *lister) all(scope Scope) ([]*unstructured.Unstructured, *fault.Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	listed := l.listings[scope]
	objects := make([]*unstructured.Unstructured, len(listed.objects))
	for i, name := range slices.Sorted(maps.Keys(listed.objects)) {
		objects[i] = listed.objects[name]
	}
	return objects, listed.err
}

// note updates the listings and the Memory with an object that the server has just stored.
func (l *lister) note(obj *unstructured.Unstructured) {
	scope := ScopeOf(cluster.KeyOf(obj), obj.GroupVersionKind().Version)
	l.cfg.Memory.seen.note(scope, obj)
	l.mu.Lock()
	defer l.mu.Unlock()
	if objects := l.listings[scope].objects; objects != nil && l.isLabelled(obj) {
		objects[obj.GetName()] = obj
	}
}

// forget drops the listings of the scopes that match, so that they are listed again when they are next needed.
func (l *lister) forget(match func(Scope) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.listings, func(scope Scope, _ listing) bool { return match(scope) })
}

func (l *lister) isLabelled(obj *unstructured.Unstructured) bool {
	return tracking.Label(obj, tracking.SetLabel) == l.cfg.Owner.Set
}

func (l *lister) list(ctx context.Context, scope Scope) listing {
	objects, err := l.listChanges(ctx, scope)
	if objects == nil && err == nil {
		objects, err = l.listInFull(ctx, scope)
	}
	if err != nil {
		failure := fault.OfRequest(fault.Observe, fmt.Errorf("listing %s: %w", scope.Pair, err))
		if apierrors.IsNotFound(err) { // the kind is gone, and discovery does not show that yet
			failure.Code = fault.KindNotServed
		}
		return listing{err: failure}
	}
	l.log.V(1).Info("listed", "kind", scope.String(), "objects", len(objects))
	if l.cfg.HasCache && len(objects) < manyObjects { // listChanges would not use so few objects, and the cache has them too
		l.cfg.Memory.seen.forget(scope)
	} else {
		l.cfg.Memory.seen.replace(scope, objects)
	}
	return listing{objects: objects}
}

func (l *lister) request(scope Scope) cluster.ListRequest {
	return cluster.ListRequest{GVK: scope.GVK(), Namespace: scope.Namespace, Options: metav1.ListOptions{LabelSelector: l.cfg.Owner.Selector()}}
}

// listInFull lists a scope's labelled objects a page at a time, so that only one page is in memory before it is compacted.
func (l *lister) listInFull(ctx context.Context, scope Scope) (objectsByName, error) {
	request := l.request(scope)
	request.Options.Limit = objectsPerPage
	objects := objectsByName{}
	var previous map[string]any
	for {
		page, err := l.cfg.Cluster.List(ctx, request)
		if request.Options.Continue != "" && (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)) {
			request, objects = l.request(scope), objectsByName{} // without a limit, the Cluster returns the whole list
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, obj := range page.Items {
			if obj.GetNamespace() == scope.Namespace {
				if !l.cfg.cached { // objects from a cache are shared, and must not be changed
					jsonvalue.Share(obj.Object, previous)
				}
				objects[obj.GetName()], previous = &obj, obj.Object
			}
		}
		next := page.GetContinue()
		if next == "" {
			return objects, nil
		}
		if next == request.Options.Continue {
			return nil, errors.New("the list would never end: the server repeats its continue token")
		}
		request.Options.Continue = next
	}
}

// listChanges lists only resource versions, and reads the objects that have changed since an earlier call saw them.
// It returns nil where listing them in full is as cheap.
func (l *lister) listChanges(ctx context.Context, scope Scope) (objectsByName, error) {
	if l.cfg.cached {
		return nil, nil
	}
	seen := l.cfg.Memory.seen.recall(scope)
	if len(seen) < manyObjects {
		return nil, nil
	}
	request := l.request(scope)
	request.MetadataOnly, request.Brief = true, true
	list, err := l.cfg.Cluster.List(ctx, request)
	if err != nil {
		return nil, err
	}
	objects := make(objectsByName, len(list.Items))
	var changed []cluster.Key
	for i := range list.Items {
		switch now := &list.Items[i]; {
		case now.GetNamespace() != scope.Namespace:
		case sameVersion(seen[now.GetName()], now):
			objects[now.GetName()] = seen[now.GetName()]
		default:
			changed = append(changed, cluster.KeyOf(now))
		}
	}
	if len(changed)*listedPerGet > len(list.Items) || !l.getEach(ctx, scope, changed, objects) {
		return nil, nil
	}
	return objects, nil
}

func sameVersion(seen, now *unstructured.Unstructured) bool {
	return seen != nil && now.GetResourceVersion() != "" &&
		seen.GetResourceVersion() == now.GetResourceVersion() && seen.GetUID() == now.GetUID()
}

// reading is the answer to one get.
type reading struct {
	obj *unstructured.Unstructured
	err error
}

// getEach reads each object by name, and adds those that still have the application's label to into. It reports
// whether all could be read.
func (l *lister) getEach(ctx context.Context, scope Scope, keys []cluster.Key, into objectsByName) bool {
	for _, r := range lists.InParallel(l.cfg.Concurrency, keys, func(key cluster.Key) (r reading) {
		r.obj, r.err = get(ctx, l.cfg.Cluster, key, scope.Version)
		return r
	}) {
		if r.err != nil {
			return false
		}
		if l.isLabelled(r.obj) {
			into[r.obj.GetName()] = r.obj
		}
	}
	return true
}
