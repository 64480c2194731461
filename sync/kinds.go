package sync

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

// mostRechecks is how often a group that fails discovery is asked for again before it counts as down. One bad answer,
// as from one of several API servers, would otherwise leave a prune incomplete.
const mostRechecks = 3

// kindCatalog answers which kinds are served. It believes a remembered "yes", but asks the server again before the
// first "no". It is not for concurrent use.
type kindCatalog struct {
	cluster   cluster.Cluster
	discovery *cluster.Discovery
	fresh     bool
	// rechecks counts the answers in a row that were asked for only because a group had failed.
	rechecks int
	known    map[schema.GroupVersionKind]cluster.Resource
}

func (c *kindCatalog) load(ctx context.Context, refresh bool) error {
	if c.discovery != nil && !refresh {
		return nil
	}
	discovery, err := c.cluster.Discover(ctx, cluster.DiscoverRequest{Refresh: refresh})
	if err != nil {
		return newError(LayerObserve, ErrUnavailable, err)
	}
	c.discovery, c.fresh, c.rechecks, c.known = discovery, refresh, 0, map[schema.GroupVersionKind]cluster.Resource{}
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
	for err != nil && (!c.fresh || apierrors.IsServiceUnavailable(err) && c.rechecks < mostRechecks) {
		rechecks := c.rechecks
		if c.fresh {
			rechecks++
		}
		if err := c.load(ctx, true); err != nil {
			return cluster.Resource{}, requestError(LayerObserve, err)
		}
		c.rechecks = rechecks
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
