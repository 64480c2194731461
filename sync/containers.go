package sync

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
)

// isContainer holds for the kinds whose deletion takes other objects along.
func isContainer(kind schema.GroupKind) bool {
	return kind == namespaceKind || kind == crd.GVK.GroupKind()
}

// protectDefinitions keeps a CRD whose deletion would take along objects that are to stay.
func (p *pass) protectDefinitions(set removalSet) {
	for _, r := range set.due() {
		if r.key.GroupKind() != crd.GVK.GroupKind() || !r.cascades() {
			continue
		}
		kind := crd.Defines(r.live)
		p.protectContent(set, r, func(key cluster.Key) bool { return key.GroupKind() == kind })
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
		p.protectContent(set, r, func(key cluster.Key) bool { return key.Namespace == name })
		neighbour, shared := neighbours[name]
		switch {
		case !p.request.Delete && name == p.cfg.App.InventoryNamespace:
			r.stays(true, "it holds the application's inventory")
		case !p.request.Delete && name == p.cfg.App.Namespace && p.appOption(options.CreateNamespace).IsTrue():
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
			container.stays(true, "deleting it would delete the hook %s, which is to be kept", t.manifest.key())
		}
	}
	for _, r := range filter(set.all, func(r *removal) bool { return inside(r.key) }) {
		if r.keep != "" || r.release {
			container.stays(true, "deleting it would delete %s", r.key)
		}
		container.confirm = container.confirm || r.confirm
	}
}
