package sync

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
)

// fewMissed is how many unmarked objects of one kind are looked up singly before a listing of names is cheaper.
const fewMissed = 8

// observe finds the live objects of the targets that the pass has not looked for yet. What it cannot find out is
// noted on the target.
func (p *pass) observe(ctx context.Context, targets []*target) {
	byScope := map[listScope][]*target{}
	var single []*target
	for _, t := range filter(targets, func(t *target) bool { return !t.observed }) {
		t.observed = true
		switch t.unreadable = p.forbidden(t); {
		case t.unreadable != nil:
		case t.unserved != nil:
			t.noteUnreadable(t.unserved)
		case t.implied:
			single = append(single, t)
		default:
			scope := scopeOf(t.key, t.gvk().Version)
			byScope[scope] = append(byScope[scope], t)
		}
	}
	for scope, few := range byScope {
		if p.listingIsWasteful(scope, len(few)) {
			single = append(single, few...)
			delete(byScope, scope)
		}
	}
	scopes := slices.Collect(maps.Keys(byScope))
	p.list(ctx, scopes)
	missed := inParallel(p.cfg.Concurrency, scopes, func(scope listScope) []*target {
		return p.mayExist(ctx, scope, p.takeListed(scope, byScope[scope]))
	})
	inParallel(p.cfg.Concurrency, slices.Concat(append(missed, single)...), func(t *target) bool {
		p.reread(ctx, t)
		return true
	})
}

// listingIsWasteful keeps the cost of a small wave from growing with the rest of the application.
func (p *pass) listingIsWasteful(scope listScope, wanted int) bool {
	_, listed := p.listings[scope]
	return !listed && p.desired.perPair[scope.Pair] > wanted*getsPerListed
}

// noteUnreadable records a failed read. An object whose kind is still to come is simply missing.
func (t *target) noteUnreadable(err *Error) {
	if err.Code == ErrKindNotServed {
		t.unserved = err
		if t.awaitsKind() {
			return
		}
		err = newError(err.Layer, err.Code, fmt.Errorf(
			"%w: correct the apiVersion, add its CRD, or set SkipDryRunOnMissingResource=true if an earlier wave installs it", err.Err))
	}
	t.unreadable = t.fault(err)
}

// takeListed pairs targets with listed objects, and returns those that the listing lacks.
func (p *pass) takeListed(scope listScope, targets []*target) (missed []*target) {
	listed := p.listings[scope]
	for _, t := range targets {
		if listed.err != nil {
			t.noteUnreadable(listed.err)
		} else if t.live = listed.objects[t.key.Name]; t.live == nil {
			missed = append(missed, t)
		}
	}
	return missed
}

// mayExist narrows many missed targets to those whose names are taken. It gives up, returning them all, where
// reading the names would take more requests than asking for each.
func (p *pass) mayExist(ctx context.Context, scope listScope, missed []*target) []*target {
	if len(missed) <= fewMissed {
		return missed
	}
	taken := make(map[string]bool, len(missed))
	for _, t := range missed {
		taken[t.key.Name] = false
	}
	request := cluster.ListRequest{GVK: scope.gvk(), Namespace: scope.Namespace, MetadataOnly: true, Brief: true}
	request.Options.Limit = objectsPerPage
	for range missed {
		page, err := p.cfg.Cluster.List(ctx, request)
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
			return filter(missed, func(t *target) bool { return taken[t.key.Name] })
		}
	}
	return missed
}

// reread replaces what is known of one target's live object.
func (p *pass) reread(ctx context.Context, t *target) {
	t.forget()
	t.observed = true
	var err error
	if t.live, err = p.get(ctx, t.key, t.gvk().Version); err != nil {
		t.noteUnreadable(requestError(LayerObserve, err))
	}
}

// get returns nil for an object that does not exist.
func (p *pass) get(ctx context.Context, key cluster.Key, version string) (*unstructured.Unstructured, error) {
	obj, err := p.cfg.Cluster.Get(ctx, cluster.GetRequest{
		GVK: key.GroupKind().WithVersion(version), Namespace: key.Namespace, Name: key.Name,
	})
	if apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
		return nil, nil
	}
	return obj, err
}

func isTerminating(obj *unstructured.Unstructured) bool {
	return obj != nil && obj.GetDeletionTimestamp() != nil
}
