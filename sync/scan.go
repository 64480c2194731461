package sync

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
)

// scan is what a search of whole namespaces found: the application's objects that its inventory does not lead to.
type scan struct {
	strays   []*unstructured.Unstructured
	warnings []Warning

	seen map[types.UID]bool
	// refused are the places that may not be listed. shared are the namespaces with other applications' objects.
	refused []listScope
	shared  map[string]bool
}

// findStrays runs the scan once in a pass.
func (p *pass) findStrays(ctx context.Context) error {
	if p.scan != nil {
		return nil
	}
	found := &scan{seen: map[types.UID]bool{}, shared: map[string]bool{}}
	named := p.namespacesToScan()
	if err := p.scanInto(ctx, found, append([]string{""}, named...)); err != nil {
		return err
	}
	// A stray Namespace would take its content along, so that must be known, and must be nobody else's.
	var inside []string
	for _, obj := range filter(found.strays, isNamespace) {
		if !slices.Contains(named, obj.GetName()) {
			inside = append(inside, obj.GetName())
		}
	}
	if err := p.scanInto(ctx, found, inside); err != nil {
		return err
	}
	found.dropSharedNamespaces()
	if len(found.refused) > 0 {
		found.warn(cluster.Key{}, "the scan for objects to adopt may not list %d places, such as %s", len(found.refused), found.refused[0].Pair)
	}
	if down := len(p.kinds.discovery.Failed); down > 0 {
		found.warn(cluster.Key{}, "the scan for objects to adopt left out %d APIs that are down", down)
	}
	p.scan = found
	return nil
}

func isNamespace(obj *unstructured.Unstructured) bool {
	return obj.GroupVersionKind().GroupKind() == namespaceKind
}

func (s *scan) warn(object cluster.Key, format string, args ...any) {
	s.warnings = append(s.warnings, Warning{Object: object, Message: fmt.Sprintf(format, args...)})
}

func (s *scan) dropSharedNamespaces() {
	s.strays = slices.DeleteFunc(s.strays, func(obj *unstructured.Unstructured) bool {
		unseen := slices.ContainsFunc(s.refused, func(scope listScope) bool { return scope.Namespace == obj.GetName() })
		drop := isNamespace(obj) && (s.shared[obj.GetName()] || unseen)
		if drop {
			s.warn(cluster.KeyOf(obj), "not adopted: it holds another application's objects, or that cannot be checked")
		}
		return drop
	})
}

func (p *pass) namespacesToScan() []string {
	namespaces := slices.Clone(p.cfg.App.AdoptNamespaces)
	if len(namespaces) == 0 {
		namespaces = []string{p.cfg.App.Namespace}
		for _, t := range filter(p.desired.objects, func(t *target) bool { return t.key.Namespace != "" }) {
			namespaces = append(namespaces, t.key.Namespace)
		}
	}
	return sortedSet(namespaces)
}

// finding is the scan of one scope.
type finding struct {
	strays []*unstructured.Unstructured
	shared bool
	err    error
}

// scanInto looks at every kind in the namespaces. The empty one stands for the cluster-scoped kinds.
func (p *pass) scanInto(ctx context.Context, found *scan, namespaces []string) error {
	scopes := p.scanScopes(namespaces)
	for i, f := range inParallel(p.cfg.Concurrency, scopes, func(scope listScope) finding { return p.scanScope(ctx, scope) }) {
		switch {
		case apierrors.IsForbidden(f.err):
			found.refused = append(found.refused, scopes[i])
		case f.err != nil && !isRefusal(f.err): // the other refusals are of kinds that cannot be listed at all
			return requestError(LayerObserve, fmt.Errorf("scanning %s: %w", scopes[i].Pair, f.err))
		case f.shared:
			found.shared[scopes[i].Namespace] = true
		}
		for _, obj := range filter(f.strays, func(obj *unstructured.Unstructured) bool { return !found.seen[obj.GetUID()] }) {
			found.seen[obj.GetUID()], found.strays = true, append(found.strays, obj)
		}
	}
	return nil
}

func (p *pass) scanScopes(namespaces []string) (scopes []listScope) {
	seen := map[schema.GroupKind]bool{}
	for _, resource := range p.kinds.discovery.Resources {
		kind := resource.GVK.GroupKind()
		if seen[kind] || isExcluded(kind) {
			continue
		}
		seen[kind] = true
		for _, namespace := range filter(namespaces, func(namespace string) bool { return resource.Namespaced == (namespace != "") }) {
			scopes = append(scopes, listScope{inventory.Pair{Group: kind.Group, Kind: kind.Kind, Namespace: namespace}, resource.GVK.Version})
		}
	}
	return scopes
}

func (p *pass) scanScope(ctx context.Context, scope listScope) (f finding) {
	list, err := p.cfg.Cluster.List(ctx, cluster.ListRequest{GVK: scope.gvk(), Namespace: scope.Namespace, MetadataOnly: true})
	if err != nil {
		return finding{err: err}
	}
	recorded := slices.Contains(p.inventory.Pairs, scope.Pair)
	for i := range list.Items {
		named := &list.Items[i]
		f.shared = f.shared || p.owner.Rival(named) != ""
		if !p.isStray(named) || recorded && p.owner.Owns(named) {
			continue
		}
		obj, err := p.get(ctx, cluster.KeyOf(named), scope.version)
		if err != nil {
			return finding{err: err}
		}
		if obj != nil && p.isStray(obj) {
			f.strays = append(f.strays, obj)
		}
	}
	return f
}

// isStray leaves out what is desired, which its apply adopts, and what the project would not let Argo CD prune.
func (p *pass) isStray(obj *unstructured.Unstructured) bool {
	key := cluster.KeyOf(obj)
	return p.owner.Inherits(obj) && len(obj.GetOwnerReferences()) == 0 && p.forbids(key) == nil && key != p.store.Key() &&
		(p.desired.byKey[key] == nil || p.request.Delete) && !p.mayBePatched(obj)
}

// mayBePatched holds for what may be someone else's object, as Argo CD marks one that it only patches too.
func (p *pass) mayBePatched(obj *unstructured.Unstructured) bool {
	own, _ := options.ParseResource(annotationsOf(obj)) // a bad value keeps the object anyway
	given := options.Effective{Application: p.options, Resource: own}
	partial := given.Get(options.ServerSideApply).IsTrue() && !given.Get(options.Validate).IsTrue()
	return !p.owner.Owns(obj) && (partial || slices.Contains(p.inventory.Patched, cluster.KeyOf(obj)))
}
