package live

import (
	"context"
	"errors"
	"hash/maphash"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/jsonvalue"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Change says that something has changed in the cluster.
type Change struct {
	// Object is zero if anything may have changed.
	Object cluster.Key
	// StatusOnly is set if nothing but the status has changed since the last Change of the object.
	StatusOnly bool
}

// Watcher watches the inventory, the application's objects in every kind and namespace that it records, and the objects that
// the application patches.
type Watcher struct {
	cfg     Config
	clock   clock.Clock
	log     logr.Logger
	changed func(Change)
	own     feed
	feeds   *feeds
	reload  chan struct{}
	// again fires when it is time to retry, if the inventory could not be read or one of its kinds could not be found.
	again <-chan time.Time

	oneAtATime sync.Mutex
	known      fingerprints
}

// NewWatcher returns a Watcher that calls changed for each event, one call at a time.
func NewWatcher(cfg Config, clock clock.Clock, log logr.Logger, changed func(Change)) *Watcher {
	cfg = cfg.FromCache()
	return &Watcher{cfg: cfg, clock: clock, log: log, changed: changed, own: cfg.inventoryFeed(), reload: make(chan struct{}, 1), known: fingerprints{}}
}

// Run watches until ctx ends, and then returns nil. It fails if the Cluster cannot watch. A process may have thousands of
// these calls, so it leaves all work to other goroutines, and keeps a small stack.
func (w *Watcher) Run(ctx context.Context) error {
	w.feeds = newFeeds(ctx, w.cfg.Cluster, w.log, w.notify)
	defer w.feeds.stop()
	for {
		var reading sync.WaitGroup
		reading.Go(func() { w.followInventory(ctx) })
		reading.Wait()
		select {
		case <-ctx.Done():
			return nil
		case <-w.feeds.unsupported:
			return fault.Newf(fault.Observe, fault.InvalidInput, "the Cluster cannot watch: %w", errors.ErrUnsupported)
		case <-w.feeds.unserved:
		case <-w.reload:
		case <-w.again:
		}
	}
}

func (w *Watcher) followInventory(ctx context.Context) {
	w.feeds.add([]feed{w.own})
	wanted, complete := w.cfg.inventoryFeeds(ctx)
	w.feeds.add(wanted)
	if complete {
		w.feeds.keepOnly(append(wanted, w.own))
		w.again = nil
	} else {
		w.again = w.clock.After(longestFeedPause)
	}
}

func (w *Watcher) notify(f feed, event watch.Event) {
	w.oneAtATime.Lock()
	defer w.oneAtATime.Unlock()
	w.cfg.Memory.Jobs.noteEvent(event)
	change := w.known.describe(event, f == w.own)
	if f == w.own && !change.StatusOnly {
		signal(w.reload)
	}
	w.changed(change)
}

// fingerprints has a hash of each object that a watch has reported, without its status, by the hash of the object's key.
type fingerprints map[uint64]uint64

// describe turns an event into a Change. An inventory's binaryData holds the claim and the outcomes of operations, and
// so counts as its status.
func (known fingerprints) describe(event watch.Event, isInventory bool) Change {
	obj, ok := event.Object.(*unstructured.Unstructured)
	if !ok {
		clear(known)
		return Change{}
	}
	key, rest := cluster.KeyOf(obj), object.WithOwnMetadata(obj)
	id := maphash.Comparable(hashSeed, key)
	if event.Type == watch.Deleted {
		delete(known, id)
		return Change{Object: key}
	}
	delete(rest.Object, "status")
	if isInventory {
		delete(rest.Object, "binaryData")
	}
	rest.SetResourceVersion("")
	rest.SetManagedFields(nil)
	before := known[id]
	known[id] = jsonvalue.Hash(rest.Object)
	return Change{Object: key, StatusOnly: known[id] == before}
}

// inventoryFeeds returns the watches for all that the inventory records, and whether it and all its kinds could be read.
func (cfg Config) inventoryFeeds(ctx context.Context) (feeds []feed, complete bool) {
	recorded, err := cfg.loadWatched(ctx)
	complete = err == nil
	kinds := NewKinds(cfg.Cluster)
	versionOf := func(pair inventory.Pair) (string, bool) {
		resource, err := kinds.Find(ctx, pair.GroupKind().WithVersion(""))
		complete = complete && err == nil
		return resource.GVK.Version, err == nil
	}
	for _, pair := range recorded.Pairs {
		if version, ok := versionOf(pair); ok {
			feeds = append(feeds, cfg.memberFeed(Scope{Pair: pair, Version: version}))
		}
	}
	for _, key := range recorded.Patched {
		if version, ok := versionOf(inventory.PairOf(key)); ok {
			feeds = append(feeds, namedFeed(key, version))
		}
	}
	return feeds, complete
}

// inventoryFeed returns the watch of the inventory. With a cache it selects by label as well as by name, so that the cache
// can serve it before the inventory exists.
func (cfg Config) inventoryFeed() feed {
	f := namedFeed(cfg.Store.Key(), "v1")
	if cfg.HasCache {
		f.labels = cfg.Store.Selector()
	}
	return f
}

// loadWatched reads the inventory. It believes a cache that has none, since the watch reports when one is created.
func (cfg Config) loadWatched(ctx context.Context) (inventory.Inventory, error) {
	if cfg.cached {
		if list, err := cfg.Cluster.List(ctx, cfg.inventoryFeed().probe()); err == nil && len(list.Items) == 0 {
			return inventory.Inventory{}, nil
		}
	}
	return cfg.Store.Load(ctx)
}

func namedFeed(key cluster.Key, version string) feed {
	return feed{scope: ScopeOf(key, version), fields: fields.OneTermEqualSelector("metadata.name", key.Name).String()}
}
