package sync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/jsonvalue"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
)

const (
	objectsPerPage = 500
	// getsPerListed is how many listed objects cost about as much as one that is asked for singly.
	getsPerListed = 16
)

// listScope is a kind in a namespace, in the version in which it is read.
type listScope struct {
	inventory.Pair
	version string
}

func scopeOf(key cluster.Key, version string) listScope {
	return listScope{Pair: inventory.PairOf(key), version: version}
}

func (s listScope) gvk() schema.GroupVersionKind { return s.GroupKind().WithVersion(s.version) }

// objectsByName are the live objects of one scope. They share memory, and are never changed.
type objectsByName = map[string]*unstructured.Unstructured

// listing holds the objects of a scope that carry the application's label.
type listing struct {
	objects objectsByName
	err     *Error
}

// list reads the scopes that the pass has not read yet.
func (p *pass) list(ctx context.Context, scopes []listScope) {
	unread := map[listScope]bool{}
	for _, scope := range scopes {
		if _, read := p.listings[scope]; !read {
			unread[scope] = true
		}
	}
	scopes = slices.Collect(maps.Keys(unread))
	for i, result := range inParallel(p.cfg.Concurrency, scopes, func(scope listScope) listing { return p.listMembers(ctx, scope) }) {
		p.listings[scopes[i]] = result
	}
}

// invalidate makes the pass read a pair again, in every version.
func (p *pass) invalidate(pair inventory.Pair) {
	maps.DeleteFunc(p.listings, func(scope listScope, _ listing) bool { return scope.Pair == pair })
}

func (p *pass) listMembers(ctx context.Context, scope listScope) listing {
	objects, err := p.revalidate(ctx, scope)
	if objects == nil && err == nil {
		objects, err = p.readMembers(ctx, scope)
	}
	if err != nil {
		failure := requestError(LayerObserve, fmt.Errorf("listing %s: %w", scope.Pair, err))
		if apierrors.IsNotFound(err) { // discovery has yet to notice
			failure.Code = ErrKindNotServed
		}
		return listing{err: failure}
	}
	p.log.V(1).Info("listed", "kind", scope.String(), "objects", len(objects))
	p.seen.replace(scope, objects)
	return listing{objects: objects}
}

func (p *pass) memberRequest(scope listScope) cluster.ListRequest {
	return cluster.ListRequest{GVK: scope.gvk(), Namespace: scope.Namespace, Options: metav1.ListOptions{LabelSelector: p.owner.Selector()}}
}

// readMembers takes a page at a time, so that only one is in memory before it is compacted.
func (p *pass) readMembers(ctx context.Context, scope listScope) (objectsByName, error) {
	request := p.memberRequest(scope)
	request.Options.Limit = objectsPerPage
	objects := objectsByName{}
	var previous map[string]any
	for {
		page, err := p.cfg.Cluster.List(ctx, request)
		if request.Options.Continue != "" && (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)) {
			request, objects = p.memberRequest(scope), objectsByName{} // the Cluster knows how to get it whole
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, obj := range page.Items {
			if obj.GetNamespace() == scope.Namespace {
				jsonvalue.Share(obj.Object, previous)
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

// revalidate lists only resource versions, and reads the objects that have changed since they were seen. It returns
// nil where reading them all is as cheap.
func (p *pass) revalidate(ctx context.Context, scope listScope) (objectsByName, error) {
	seen := p.seen.recall(scope)
	if len(seen) < 2*getsPerListed {
		return nil, nil
	}
	request := p.memberRequest(scope)
	request.MetadataOnly, request.Brief = true, true
	list, err := p.cfg.Cluster.List(ctx, request)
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
	if len(changed)*getsPerListed > len(list.Items) || !p.readSingly(ctx, scope, changed, objects) {
		return nil, nil
	}
	return objects, nil
}

func sameVersion(seen, now *unstructured.Unstructured) bool {
	return seen != nil && now.GetResourceVersion() != "" &&
		seen.GetResourceVersion() == now.GetResourceVersion() && seen.GetUID() == now.GetUID()
}

// readSingly adds those of the objects that are still members, and reports whether all could be read.
func (p *pass) readSingly(ctx context.Context, scope listScope, keys []cluster.Key, into objectsByName) bool {
	type reading struct {
		obj *unstructured.Unstructured
		err error
	}
	for _, r := range inParallel(p.cfg.Concurrency, keys, func(key cluster.Key) (r reading) {
		r.obj, r.err = p.get(ctx, key, scope.version)
		return r
	}) {
		if r.err != nil {
			return false
		}
		if tracking.Label(r.obj, tracking.SetLabel) == p.owner.Set {
			into[r.obj.GetName()] = r.obj
		}
	}
	return true
}
