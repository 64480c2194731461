package live

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// scan searches whole namespaces for the application's objects that cannot be found through its inventory.
type scan struct {
	reader    *Reader
	set       *desired.Set
	inventory inventory.Inventory
	discovery *cluster.Discovery

	strays   []*unstructured.Unstructured
	warnings []fault.Warning
	seen     map[types.UID]bool
	// refused are the scopes that may not be listed, and shared the namespaces with other applications' objects.
	refused []Scope
	shared  map[string]bool
}

// addStrays adds the objects that an operation would adopt to the Snapshot's Strays and Members. It scans once in a call.
func (v *survey) addStrays(ctx context.Context) *fault.Error {
	s := &v.Snapshot
	found, err := v.reader.scanOnce(ctx, v.set, s.Inventory)
	if err != nil {
		return err
	}
	listed := map[cluster.Key]bool{}
	for _, obj := range s.Members {
		listed[cluster.KeyOf(obj)] = true
	}
	s.Strays, s.Warnings = found.strays, found.warnings
	s.Members = append(s.Members, lists.Filter(found.strays, func(obj *unstructured.Unstructured) bool { return !listed[cluster.KeyOf(obj)] })...)
	slices.SortFunc(s.Members, func(a, b *unstructured.Unstructured) int { return cluster.KeyOf(a).Compare(cluster.KeyOf(b)) })
	return nil
}

func (r *Reader) scanOnce(ctx context.Context, set *desired.Set, recorded inventory.Inventory) (*scan, *fault.Error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.scan != nil {
		return r.scan, nil
	}
	discovery, err := r.Kinds.Load(ctx, false)
	if err != nil {
		return nil, err
	}
	s := &scan{reader: r, set: set, inventory: recorded, discovery: discovery, seen: map[types.UID]bool{}, shared: map[string]bool{}}
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	r.scan = s
	return s, nil
}

// RelistAll makes the Reader list every scope again, as after objects have been given the application's label.
func (r *Reader) RelistAll() { r.members.forget(func(Scope) bool { return true }) }

// IsStray reports whether obj, which has just been read, still qualifies for adoption.
func (r *Reader) IsStray(obj *unstructured.Unstructured) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.scan != nil && r.scan.isStray(obj)
}

func (s *scan) run(ctx context.Context) *fault.Error {
	named := s.namespaces()
	if err := s.search(ctx, append([]string{""}, named...)); err != nil {
		return err
	}
	// Pruning an adopted Namespace deletes what is in it, so its contents must be known, and must be nobody else's.
	var inside []string
	for _, obj := range s.strays {
		if object.KindOf(obj) == object.Namespace && !slices.Contains(named, obj.GetName()) {
			inside = append(inside, obj.GetName())
		}
	}
	if err := s.search(ctx, inside); err != nil {
		return err
	}
	s.dropSharedNamespaces()
	if len(s.refused) > 0 {
		s.warn(cluster.Key{}, "the scan for objects to adopt may not list %d pairs of kind and namespace, such as %s", len(s.refused), s.refused[0].Pair)
	}
	if down := len(s.discovery.Failed); down > 0 {
		s.warn(cluster.Key{}, "the scan for objects to adopt left out %d APIs that are down", down)
	}
	return nil
}

func (s *scan) warn(about cluster.Key, format string, args ...any) {
	s.warnings = append(s.warnings, fault.Warning{Object: about, Message: fmt.Sprintf(format, args...)})
}

func (s *scan) dropSharedNamespaces() {
	s.strays = slices.DeleteFunc(s.strays, func(obj *unstructured.Unstructured) bool {
		unseen := slices.ContainsFunc(s.refused, func(scope Scope) bool { return scope.Namespace == obj.GetName() })
		drop := object.KindOf(obj) == object.Namespace && (s.shared[obj.GetName()] || unseen)
		if drop {
			s.warn(cluster.KeyOf(obj), "not adopted: it holds another application's objects, or that cannot be checked")
		}
		return drop
	})
}

func (s *scan) namespaces() []string {
	req := s.reader.request
	namespaces := slices.Clone(req.AdoptNamespaces)
	if len(namespaces) == 0 {
		namespaces = []string{req.Namespace}
		for _, o := range lists.Filter(s.set.Objects, func(o *desired.Object) bool { return o.Key.Namespace != "" }) {
			namespaces = append(namespaces, o.Key.Namespace)
		}
	}
	return lists.SortedSet(namespaces)
}

// finding is the result of scanning one scope.
type finding struct {
	strays []*unstructured.Unstructured
	shared bool
	err    error
}

// search scans every kind in the namespaces. The namespace "" stands for the cluster-scoped kinds.
func (s *scan) search(ctx context.Context, namespaces []string) *fault.Error {
	scopes := everyScope(s.discovery, namespaces)
	for i, f := range lists.InParallel(s.reader.cfg.Concurrency, scopes, func(scope Scope) finding { return s.searchScope(ctx, scope) }) {
		switch {
		case apierrors.IsForbidden(f.err):
			s.refused = append(s.refused, scopes[i])
		case f.err != nil && !fault.IsRefusal(f.err): // the other refusals are of kinds that cannot be listed at all
			return fault.OfRequest(fault.Observe, fmt.Errorf("scanning %s: %w", scopes[i].Pair, f.err))
		case f.shared:
			s.shared[scopes[i].Namespace] = true
		}
		for _, obj := range lists.Filter(f.strays, func(obj *unstructured.Unstructured) bool { return !s.seen[obj.GetUID()] }) {
			s.seen[obj.GetUID()], s.strays = true, append(s.strays, obj)
		}
	}
	return nil
}

func everyScope(discovery *cluster.Discovery, namespaces []string) (scopes []Scope) {
	seen := map[schema.GroupKind]bool{}
	for _, resource := range discovery.Resources {
		kind := resource.GVK.GroupKind()
		if seen[kind] || object.IsExcluded(kind) || kind == object.Lease { // a controller may copy its own marks to its Lease
			continue
		}
		seen[kind] = true
		for _, namespace := range lists.Filter(namespaces, func(namespace string) bool { return resource.Namespaced == (namespace != "") }) {
			scopes = append(scopes, ScopeOf(object.Key(kind, namespace, ""), resource.GVK.Version))
		}
	}
	return scopes
}

func (s *scan) searchScope(ctx context.Context, scope Scope) (f finding) {
	cfg := s.reader.cfg
	list, err := cfg.Cluster.List(ctx, cluster.ListRequest{GVK: scope.GVK(), Namespace: scope.Namespace, MetadataOnly: true})
	if err != nil {
		return finding{err: err}
	}
	recorded := slices.Contains(s.inventory.Pairs, scope.Pair)
	for i := range list.Items {
		named := &list.Items[i]
		f.shared = f.shared || cfg.Owner.Rival(named) != ""
		if !s.isStray(named) || recorded && cfg.Owner.Owns(named) {
			continue
		}
		obj, err := s.reader.Get(ctx, cluster.KeyOf(named), scope.Version)
		if err != nil {
			return finding{err: err}
		}
		if obj != nil && s.isStray(obj) {
			f.strays = append(f.strays, obj)
		}
	}
	return f
}

// isStray reports whether the scan is to adopt obj. It leaves out a desired object, which is adopted by being applied,
// and one that the project forbids, which Argo CD would not have pruned either.
func (s *scan) isStray(obj *unstructured.Unstructured) bool {
	cfg, key := s.reader.cfg, cluster.KeyOf(obj)
	return cfg.Owner.Inherits(obj) && len(cfg.Owner.Controller.Others(obj)) == 0 && cfg.Forbids(key) == nil && !inventory.IsRecord(obj) &&
		(s.set.Get(key) == nil || s.reader.request.Delete) && !s.mayBePatched(obj)
}

// mayBePatched holds for what may be someone else's object: Argo CD also marks an object that it only patches.
func (s *scan) mayBePatched(obj *unstructured.Unstructured) bool {
	given := options.Effective{Application: s.reader.request.Options, Resource: object.OwnOptions(obj)}
	partial := given.Get(options.ServerSideApply).IsTrue() && !given.Get(options.Validate).IsTrue()
	return !s.reader.cfg.Owner.Owns(obj) && (partial || slices.Contains(s.inventory.Patched, cluster.KeyOf(obj)))
}

// Contents lists the metadata of all objects in a Namespace, or of all objects of a CRD's kind. complete is false if
// some of them could not be listed.
func (r *Reader) Contents(ctx context.Context, container *unstructured.Unstructured) (found []unstructured.Unstructured, complete bool) {
	discovery, err := r.Kinds.Load(ctx, false)
	if err != nil {
		return nil, false
	}
	var scopes []Scope
	if object.KindOf(container) == object.Namespace {
		scopes, complete = everyScope(discovery, []string{container.GetName()}), len(discovery.Failed) == 0
	} else if resource, err := r.Kinds.Find(ctx, crd.Defines(container).WithVersion("")); err == nil {
		scopes, complete = []Scope{ScopeOf(object.Key(resource.GVK.GroupKind(), "", ""), resource.GVK.Version)}, true
	}
	type result struct {
		items []unstructured.Unstructured
		err   error
	}
	for _, listed := range lists.InParallel(r.cfg.Concurrency, scopes, func(scope Scope) (listed result) {
		listed.items, listed.err = r.listAll(ctx, cluster.ListRequest{GVK: scope.GVK(), Namespace: scope.Namespace, MetadataOnly: true})
		return listed
	}) {
		unlistable := apierrors.IsMethodNotSupported(listed.err) || apierrors.IsNotFound(listed.err) // such a kind stores nothing
		found, complete = append(found, listed.items...), complete && (listed.err == nil || unlistable)
	}
	return found, complete
}
