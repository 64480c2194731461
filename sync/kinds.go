package sync

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
)

var (
	namespaceGVK    = schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}
	namespaceKind   = namespaceGVK.GroupKind()
	claimKind       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	applicationKind = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}
	volumeKind      = schema.GroupKind{Kind: "PersistentVolume"}
)

func namespaceKey(name string) cluster.Key { return cluster.Key{Kind: namespaceKind.Kind, Name: name} }

// kindCatalog answers which kinds are served. It believes a remembered "yes", but asks the server again before the
// first "no". It is not for concurrent use.
type kindCatalog struct {
	cluster   cluster.Cluster
	discovery *cluster.Discovery
	fresh     bool
	known     map[schema.GroupVersionKind]cluster.Resource
}

func (c *kindCatalog) load(ctx context.Context, refresh bool) error {
	if c.discovery != nil && !refresh {
		return nil
	}
	discovery, err := c.cluster.Discover(ctx, cluster.DiscoverRequest{Refresh: refresh})
	if err != nil {
		return newError(LayerObserve, ErrUnavailable, err)
	}
	c.discovery, c.fresh, c.known = discovery, refresh, map[schema.GroupVersionKind]cluster.Resource{}
	return nil
}

// find returns the resource for gvk, or for its preferred version if it names none. The error's code is
// ErrKindNotServed only if complete, fresh discovery lacks the kind.
func (c *kindCatalog) find(ctx context.Context, gvk schema.GroupVersionKind) (cluster.Resource, *Error) {
	if resource, ok := c.known[gvk]; ok {
		return resource, nil
	}
	if err := c.load(ctx, false); err != nil {
		return cluster.Resource{}, requestError(LayerObserve, err)
	}
	resource, err := c.discovery.Find(gvk)
	if err != nil && !c.fresh {
		if err := c.load(ctx, true); err != nil {
			return cluster.Resource{}, requestError(LayerObserve, err)
		}
		resource, err = c.discovery.Find(gvk)
	}
	if err != nil {
		return cluster.Resource{}, requestError(LayerObserve, err)
	}
	c.known[gvk] = resource
	return resource, nil
}

// isGone reports whether complete discovery, read just now, has the kind in no version.
func (c *kindCatalog) isGone(ctx context.Context, kind schema.GroupKind) bool {
	if c.load(ctx, true) != nil {
		return false
	}
	_, err := c.find(ctx, kind.WithVersion(""))
	return err != nil && err.Code == ErrKindNotServed
}

// expire makes the next "no" ask the server again.
func (c *kindCatalog) expire() { c.fresh = false }
