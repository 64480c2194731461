package live

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/internal/inventory"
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

// Watch follows the inventory and every place that it names, and calls changed for each event, one call at a time.
// It returns nil when ctx ends, and an error if the Cluster cannot watch.
func Watch(ctx context.Context, cfg Config, clock clock.Clock, log logr.Logger, changed func(Change)) error {
	var oneAtATime sync.Mutex
	known := fingerprints{}
	reload := make(chan struct{}, 1)
	cfg = cfg.FromCache()
	own := cfg.inventoryFeed()
	feeds := newFeeds(ctx, cfg.Cluster, log, func(f feed, event watch.Event) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		cfg.Memory.Jobs.noteEvent(event)
		change := known.describe(event, f == own)
		if f == own && !change.StatusOnly {
			signal(reload)
		}
		changed(change)
	})
	defer feeds.stop()
	feeds.keepOnly([]feed{own})
	for {
		var again <-chan time.Time
		var wanted []feed
		var complete bool
		var reading sync.WaitGroup // this goroutine lasts, and would keep the stack that reading needs
		reading.Go(func() { wanted, complete = cfg.inventoryFeeds(ctx) })
		reading.Wait()
		if feeds.add(wanted); complete {
			feeds.keepOnly(append(wanted, own))
		} else {
			again = clock.After(longestFeedPause)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-feeds.unsupported:
			return fault.Newf(fault.Observe, fault.InvalidInput, "the Cluster cannot watch: %w", errors.ErrUnsupported)
		case <-feeds.unserved:
		case <-reload:
		case <-again:
		}
	}
}

// fingerprints holds, for each object that a watch has reported, a hash of all that is not its status.
type fingerprints map[cluster.Key][sha256.Size]byte

// describe takes the claim for the status of an inventory.
func (known fingerprints) describe(event watch.Event, isInventory bool) Change {
	obj, ok := event.Object.(*unstructured.Unstructured)
	if !ok {
		clear(known)
		return Change{}
	}
	key, rest := cluster.KeyOf(obj), object.WithOwnMetadata(obj)
	if delete(rest.Object, "status"); isInventory {
		delete(rest.Object, "binaryData")
	}
	rest.SetResourceVersion("")
	rest.SetManagedFields(nil)
	data, err := json.Marshal(rest.Object)
	if err != nil || event.Type == watch.Deleted {
		delete(known, key)
		return Change{Object: key}
	}
	before := known[key]
	known[key] = sha256.Sum256(data)
	return Change{Object: key, StatusOnly: known[key] == before}
}

// inventoryFeeds returns the feeds that cover the inventory, and whether all of them could be found.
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

// inventoryFeed selects by the label too where that lets a cache serve it before the inventory exists.
func (cfg Config) inventoryFeed() feed {
	f := namedFeed(cfg.Store.Key(), "v1")
	if cfg.HasCache {
		f.labels = cfg.Store.Selector()
	}
	return f
}

// loadWatched reads the inventory. It takes a cache's word that there is none, as the watch tells when one comes.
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
