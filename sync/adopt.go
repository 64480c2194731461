package sync

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
)

// scan is what a search of whole namespaces found: the application's objects that its inventory does not lead to.
type scan struct {
	strays   []*unstructured.Unstructured
	warnings []Warning
}

// findStrays runs the scan once in a pass.
func (p *pass) findStrays(ctx context.Context) error {
	if p.scan != nil {
		return nil
	}
	type finding struct {
		strays []*unstructured.Unstructured
		err    error
	}
	found, scopes, seen := &scan{}, p.scanScopes(), map[types.UID]bool{}
	var refused []listScope
	for i, f := range inParallel(p.cfg.Concurrency, scopes, func(scope listScope) (f finding) {
		f.strays, f.err = p.scanScope(ctx, scope)
		return f
	}) {
		switch {
		case apierrors.IsForbidden(f.err):
			refused = append(refused, scopes[i])
		case f.err != nil && !isRefusal(f.err): // the other refusals are of kinds that cannot be listed at all
			return requestError(LayerObserve, fmt.Errorf("scanning %s: %w", scopes[i].Pair, f.err))
		}
		for _, obj := range filter(f.strays, func(obj *unstructured.Unstructured) bool { return !seen[obj.GetUID()] }) {
			seen[obj.GetUID()], found.strays = true, append(found.strays, obj)
		}
	}
	if len(refused) > 0 {
		found.warnings = append(found.warnings, Warning{Message: fmt.Sprintf(
			"the scan for objects to adopt may not list %d of %d places, such as %s", len(refused), len(scopes), refused[0].Pair)})
	}
	if down := len(p.kinds.discovery.Failed); down > 0 {
		found.warnings = append(found.warnings, Warning{Message: fmt.Sprintf("the scan for objects to adopt left out %d APIs that are down", down)})
	}
	p.scan = found
	return nil
}

func (p *pass) scanScopes() (scopes []listScope) {
	namespaces := slices.Clone(p.cfg.App.AdoptNamespaces)
	if len(namespaces) == 0 {
		namespaces = []string{p.cfg.App.Namespace}
		for _, t := range filter(p.desired.objects, func(t *target) bool { return t.key.Namespace != "" }) {
			namespaces = append(namespaces, t.key.Namespace)
		}
	}
	namespaces = sortedSet(namespaces)
	seen := map[schema.GroupKind]bool{}
	for _, resource := range p.kinds.discovery.Resources {
		kind, places := resource.GVK.GroupKind(), namespaces
		if seen[kind] || isExcluded(kind) {
			continue
		}
		if seen[kind] = true; !resource.Namespaced {
			places = []string{""}
		}
		for _, namespace := range places {
			scopes = append(scopes, listScope{inventory.Pair{Group: kind.Group, Kind: kind.Kind, Namespace: namespace}, resource.GVK.Version})
		}
	}
	return scopes
}

func (p *pass) scanScope(ctx context.Context, scope listScope) (strays []*unstructured.Unstructured, err error) {
	list, err := p.cfg.Cluster.List(ctx, cluster.ListRequest{GVK: scope.gvk(), Namespace: scope.Namespace, MetadataOnly: true})
	if err != nil {
		return nil, err
	}
	recorded := slices.Contains(p.inventory.Pairs, scope.Pair)
	for i := range list.Items {
		if named := &list.Items[i]; p.isStray(named) && (!recorded || !p.owner.Owns(named)) {
			obj, err := p.get(ctx, cluster.KeyOf(named), scope.version)
			if err != nil {
				return nil, err
			}
			if obj != nil && p.isStray(obj) {
				strays = append(strays, obj)
			}
		}
	}
	return strays, nil
}

// isStray leaves out what is desired, which its apply adopts, and what the project would not let Argo CD prune.
func (p *pass) isStray(obj *unstructured.Unstructured) bool {
	key := cluster.KeyOf(obj)
	desired := p.desired.byKey[key]
	return p.owner.Inherits(obj) && len(obj.GetOwnerReferences()) == 0 && p.forbids(key) == nil && key != p.store.Key() &&
		(desired == nil || p.request.Delete && !desired.onlyPatches()) && !slices.Contains(p.inventory.Patched, key)
}

// adoptions returns the strays that are members by the survey's judgement and that the request covers.
func (p *pass) adoptions(removals removalSet) []*unstructured.Unstructured {
	if p.scan == nil {
		return nil
	}
	members := map[types.UID]bool{}
	for _, obj := range removals.members {
		members[obj.GetUID()] = true
	}
	return filter(p.scan.strays, func(obj *unstructured.Unstructured) bool {
		return members[obj.GetUID()] && p.request.selects(cluster.KeyOf(obj))
	})
}

func adoptionTask(obj *unstructured.Unstructured) Task {
	return Task{Object: cluster.KeyOf(obj), Action: ActionMark, Reason: "adopted: it has an older mark of this application's"}
}

// adopt begins an operation by recording and marking the strays. From then on they are members like any other.
func (s *step) adopt(ctx context.Context) error {
	removals, err := s.findRemovals(ctx)
	if err != nil {
		return err
	}
	strays := s.adoptions(removals)
	var places inventory.Contents
	for _, obj := range strays {
		places.Pairs = append(places.Pairs, inventory.PairOf(cluster.KeyOf(obj)))
	}
	if err := s.recordPlaces(ctx, places); err != nil || s.state.Cursor.Activity != adopting {
		return err
	}
	var passing []*Error
	for i, failure := range inParallel(s.cfg.Concurrency, strays, func(obj *unstructured.Unstructured) *Error { return s.mark(ctx, obj) }) {
		switch task := adoptionTask(strays[i]); {
		case failure == nil:
			s.report(task, OutcomeDone, task.Reason)
		case failure.mayPass():
			passing = append(passing, failure)
		default:
			s.failTask(task, failure)
		}
	}
	if s.state.Cursor.Failed {
		s.giveUp()
	} else if len(passing) == 0 {
		s.begin()
	}
	s.adopts, s.scan, s.listings = false, nil, map[listScope]listing{}
	return join(passing)
}

func (p *pass) mark(ctx context.Context, stray *unstructured.Unstructured) *Error {
	key := cluster.KeyOf(stray)
	if denial := p.forbidsWrite(CheckRequest{Object: key, Action: ActionMark, Live: stray}); denial != nil {
		return denial
	}
	err := p.withLatest(ctx, key, stray.GroupVersionKind().Version, stray.GetUID(), func(ctx context.Context, obj *unstructured.Unstructured) error {
		if !p.isStray(obj) || p.owner.Owns(obj) {
			return nil
		}
		patch, err := json.Marshal(map[string]map[string]any{"metadata": {
			"resourceVersion": obj.GetResourceVersion(),
			"labels":          map[string]string{tracking.SetLabel: p.owner.Set},
			"annotations":     map[string]string{tracking.IDAnnotation: p.owner.ID(key)},
		}})
		if err == nil {
			_, err = p.writerOn(obj).patch(ctx, types.MergePatchType, patch)
		}
		return err
	})
	if err == nil {
		return nil
	}
	failure := *requestError(LayerApply, err)
	failure.Object = key
	return &failure
}
