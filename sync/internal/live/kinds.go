package live

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
)

// mostRechecks is how often discovery is repeated for an API group that fails, before the group counts as down. One bad
// answer, as from one of several API servers, would otherwise leave a prune incomplete.
const mostRechecks = 3

// Kinds answers which kinds the cluster serves. It trusts remembered discovery where that has the kind, and asks the
// server again before it first says that a kind is missing.
type Kinds struct {
	cluster cluster.Cluster

	mu        sync.Mutex
	discovery *cluster.Discovery
	// fresh is set if discovery came from the server during this call.
	fresh bool
	// rechecks counts how often in a row discovery was repeated only because an API group had failed.
	rechecks int
	known    map[schema.GroupVersionKind]cluster.Resource
}

// NewKinds returns a Kinds that has read nothing yet.
func NewKinds(c cluster.Cluster) *Kinds { return &Kinds{cluster: c} }

// Load returns discovery. With refresh it asks the server instead of accepting a remembered answer.
func (k *Kinds) Load(ctx context.Context, refresh bool) (*cluster.Discovery, *fault.Error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	err := k.load(ctx, refresh)
	return k.discovery, err
}

func (k *Kinds) load(ctx context.Context, refresh bool) *fault.Error {
	if k.discovery != nil && !refresh {
		return nil
	}
	discovery, err := k.cluster.Discover(ctx, cluster.DiscoverRequest{Refresh: refresh})
	if err != nil {
		return fault.New(fault.Observe, fault.Unavailable, err)
	}
	k.discovery, k.fresh, k.rechecks, k.known = discovery, refresh, 0, map[schema.GroupVersionKind]cluster.Resource{}
	return nil
}

// Find returns the resource for gvk, or for its preferred version if it names none. The error's code is
// KindNotServed only if complete, fresh discovery lacks the kind.
func (k *Kinds) Find(ctx context.Context, gvk schema.GroupVersionKind) (cluster.Resource, *fault.Error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if resource, ok := k.known[gvk]; ok {
		return resource, nil
	}
	if err := k.load(ctx, false); err != nil {
		return cluster.Resource{}, err
	}
	resource, err := k.discovery.Find(gvk)
	for err != nil && (!k.fresh || apierrors.IsServiceUnavailable(err) && k.rechecks < mostRechecks) {
		rechecks := k.rechecks
		if k.fresh {
			rechecks++
		}
		if err := k.load(ctx, true); err != nil {
			return cluster.Resource{}, err
		}
		k.rechecks = rechecks
		resource, err = k.discovery.Find(gvk)
	}
	if err != nil {
		return cluster.Resource{}, fault.OfRequest(fault.Observe, err)
	}
	k.known[gvk] = resource
	return resource, nil
}

// Namespaced reports the scope of a kind that is served in any version. The error is about the given version.
func (k *Kinds) Namespaced(ctx context.Context, gvk schema.GroupVersionKind) (bool, *fault.Error) {
	resource, err := k.Find(ctx, gvk)
	if err != nil {
		if other, otherErr := k.Find(ctx, gvk.GroupKind().WithVersion("")); otherErr == nil {
			return other.Namespaced, nil
		}
	}
	return resource.Namespaced, err
}

// isGone reports whether complete discovery, read just now, has the kind in no version.
func (k *Kinds) isGone(ctx context.Context, kind schema.GroupKind) bool {
	if _, err := k.Load(ctx, true); err != nil {
		return false
	}
	_, err := k.Find(ctx, kind.WithVersion(""))
	return err != nil && err.Code == fault.KindNotServed
}

func (k *Kinds) isFresh() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.fresh
}

// expire makes Find ask the server again before it next says that a kind is missing.
func (k *Kinds) expire() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.fresh = false
}
