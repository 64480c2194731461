package sync

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
)

// isContainer holds for the kinds whose deletion takes other objects along.
func isContainer(kind schema.GroupKind) bool {
	return kind == namespaceKind || kind == crd.GVK.GroupKind()
}

// contentOf returns the test for what a container holds.
func contentOf(container *unstructured.Unstructured) func(cluster.Key) bool {
	if container.GroupVersionKind().GroupKind() == namespaceKind {
		name := container.GetName()
		return func(key cluster.Key) bool { return key.Namespace == name }
	}
	kind := crd.Defines(container)
	return func(key cluster.Key) bool { return key.GroupKind() == kind }
}

// hookHoldsMore reports whether a hook is a container that others need, which no delete policy may then remove.
func (p *pass) hookHoldsMore(ctx context.Context, hook *unstructured.Unstructured) bool {
	key := cluster.KeyOf(hook)
	if !isContainer(key.GroupKind()) {
		return false
	}
	inside := contentOf(hook)
	if p.desired == nil || inside(p.store.Key()) ||
		slices.ContainsFunc(p.desired.objects, func(t *target) bool { return !t.spec.Hook && inside(t.key) }) {
		return true
	}
	if key.GroupKind() != namespaceKind {
		return false
	}
	neighbours, err := p.store.Neighbours(ctx)
	_, shared := neighbours[key.Name]
	return shared || err != nil
}

// protectDefinitions keeps a CRD whose deletion would take along objects that are to stay.
func (p *pass) protectDefinitions(set removalSet) {
	for _, r := range set.due() {
		if r.key.GroupKind() != crd.GVK.GroupKind() || !r.cascades() {
			continue
		}
		kind := crd.Defines(r.live)
		p.protectContent(set, r, contentOf(r.live))
		if slices.ContainsFunc(set.blind, func(spot blindSpot) bool { return spot.pair.GroupKind() == kind }) {
			r.stays(true, "not all of the application's objects of its kind could be listed")
		}
	}
}

func (p *pass) protectNamespaces(ctx context.Context, set removalSet) error {
	namespaces := filter(set.due(), func(r *removal) bool { return r.key.GroupKind() == namespaceKind && r.cascades() })
	if len(namespaces) == 0 {
		return nil
	}
	neighbours, err := p.store.Neighbours(ctx)
	if err != nil && !isRefusal(err) {
		return requestError(LayerObserve, fmt.Errorf("listing the inventories of other applications: %w", err))
	}
	for _, r := range namespaces {
		name := r.key.Name
		p.protectContent(set, r, contentOf(r.live))
		neighbour, shared := neighbours[name]
		switch {
		case !p.request.Delete && name == p.cfg.App.InventoryNamespace:
			r.stays(true, "it holds the application's inventory")
		case name == p.cfg.App.InventoryNamespace && len(set.blind) > 0:
			r.stays(true, "it holds the inventory, which names objects that could not be listed")
		case name == p.cfg.App.Namespace && p.appOption(options.CreateNamespace).IsTrue() && p.desired.byKey[r.key] == nil:
			r.stays(true, "it is the destination that CreateNamespace provides")
		case shared:
			r.stays(true, "another application uses it, according to %s", neighbour)
		case err != nil:
			r.stays(true, "it cannot be checked whether another application uses it: %s", clip(err.Error()))
		case slices.ContainsFunc(set.blind, func(spot blindSpot) bool { return spot.pair.Namespace == name }):
			r.stays(true, "not all of the application's objects in it could be listed")
		}
	}
	return nil
}

// cascades reports whether a deletion is yet to be sent.
func (r *removal) cascades() bool { return !r.release && !isTerminating(r.live) }

// protectContent keeps a container while an object inside is to outlive the request: a desired, a kept or a patched
// one. If an object inside needs confirmation, so does the container.
func (p *pass) protectContent(set removalSet, container *removal, inside func(cluster.Key) bool) {
	for _, t := range p.desired.objects {
		if !p.request.Delete && inside(t.key) {
			container.stays(true, "deleting it would delete %s", t.key)
			return
		}
	}
	for _, t := range p.desired.targets {
		if p.request.Delete && inside(t.key) && (keptByHelm(t.object) || t.options.Get(options.Delete).Value == options.False) {
			container.stays(true, "deleting it would delete the hook %s, which is to be kept", t.writtenKey)
		}
	}
	for _, key := range filter(set.foreign, inside) {
		container.stays(true, "deleting it would delete %s, which the application did not create", key)
	}
	for _, r := range filter(set.all, func(r *removal) bool { return inside(r.key) }) {
		if r.keep != "" {
			container.stays(true, "deleting it would delete %s", r.key)
		}
		container.confirm = container.confirm || r.confirm
	}
}
