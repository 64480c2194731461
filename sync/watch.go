package sync

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
)

// WatchEvent says that something has changed in the cluster.
type WatchEvent struct {
	// Object is zero when a watch begins, or begins anew, as anything may have changed before.
	Object cluster.Key
	// StatusOnly is set if nothing but the status has changed since the last event about the object.
	StatusOnly bool
}

// Watch calls changed whenever one of the application's objects may have changed, in its status too, until ctx ends.
// It then returns nil. Calls do not overlap, and must not block.
//
// It keeps one watch on the inventory, one for each kind and namespace in it, and one for each object that is only
// patched. A watch that fails is begun again, so a caller must still compare from time to time. The error is
// [errors.ErrUnsupported] if the Cluster is no [cluster.Watcher].
func (sc *SyncContext) Watch(ctx context.Context, changed func(WatchEvent)) error {
	if len(sc.policy.denials) > 0 {
		return join(sc.policy.denials)
	}
	var oneAtATime sync.Mutex
	known := fingerprints{}
	reload := make(chan struct{}, 1)
	own := namedFeed(sc.store.Key(), "v1")
	feeds := sc.newFeeds(ctx, sc.cfg.Logger.WithValues("app", sc.cfg.App.Name), func(f feed, event watch.Event) {
		if f == own {
			signal(reload)
		}
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		changed(known.describe(event))
	})
	defer feeds.stop()
	feeds.keepOnly([]feed{own})
	for {
		var again <-chan time.Time
		wanted, complete := sc.inventoryFeeds(ctx)
		if feeds.add(wanted); complete {
			feeds.keepOnly(append(wanted, own))
		} else {
			again = sc.cfg.Clock.After(longestFeedPause)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-feeds.unsupported:
			return newError(LayerObserve, ErrInvalidInput, fmt.Errorf("the Cluster cannot watch: %w", errors.ErrUnsupported))
		case <-feeds.unserved:
		case <-reload:
		case <-again:
		}
	}
}

// fingerprints sums up, for each object that a watch has reported, all that is not its status.
type fingerprints map[cluster.Key][sha256.Size]byte

func (known fingerprints) describe(event watch.Event) WatchEvent {
	obj, ok := event.Object.(*unstructured.Unstructured)
	if !ok {
		clear(known)
		return WatchEvent{}
	}
	key, rest := cluster.KeyOf(obj), withOwnMetadata(obj)
	delete(rest.Object, "status")
	rest.SetResourceVersion("")
	rest.SetManagedFields(nil)
	data, err := json.Marshal(rest.Object)
	if err != nil || event.Type == watch.Deleted {
		delete(known, key)
		return WatchEvent{Object: key}
	}
	before := known[key]
	known[key] = sha256.Sum256(data)
	return WatchEvent{Object: key, StatusOnly: known[key] == before}
}

// inventoryFeeds returns the feeds that cover the inventory, and whether all of them could be found.
func (sc *SyncContext) inventoryFeeds(ctx context.Context) (feeds []feed, complete bool) {
	recorded, err := sc.store.Load(ctx)
	complete = err == nil
	kinds := kindCatalog{cluster: sc.cfg.Cluster}
	versionOf := func(pair inventory.Pair) (string, bool) {
		resource, err := kinds.find(ctx, pair.GroupKind().WithVersion(""))
		complete = complete && err == nil
		return resource.GVK.Version, err == nil
	}
	for _, pair := range recorded.Pairs {
		if version, ok := versionOf(pair); ok {
			feeds = append(feeds, sc.memberFeed(listScope{pair, version}))
		}
	}
	for _, key := range recorded.Patched {
		if version, ok := versionOf(inventory.PairOf(key)); ok {
			feeds = append(feeds, namedFeed(key, version))
		}
	}
	return feeds, complete
}

func namedFeed(key cluster.Key, version string) feed {
	return feed{scope: scopeOf(key, version), fields: fields.OneTermEqualSelector("metadata.name", key.Name).String()}
}
