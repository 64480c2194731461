package sync

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
)

// WatchEvent says that something has changed in the cluster.
type WatchEvent struct {
	// Object is zero when a watch begins, or begins anew, as anything may have changed before.
	Object cluster.Key
}

// Watch calls changed whenever one of the application's objects may have changed, in its status too, until ctx ends.
// It then returns nil. Calls do not overlap, and must not block.
//
// It keeps one watch on the inventory, one for each kind and namespace in it, and one for each object that is only
// patched. A watch that fails is begun again, so a caller must still compare from time to time. The error is
// [errors.ErrUnsupported] if the Cluster is no [cluster.Watcher].
func (sc *SyncContext) Watch(ctx context.Context, changed func(WatchEvent)) error {
	if _, ok := sc.cfg.Cluster.(cluster.Watcher); !ok {
		return newError(LayerObserve, ErrInvalidInput, fmt.Errorf("the Cluster is no cluster.Watcher: %w", errors.ErrUnsupported))
	}
	if len(sc.policy.denials) > 0 {
		return join(sc.policy.denials)
	}
	var oneAtATime sync.Mutex
	reload := make(chan struct{}, 1)
	own := namedFeed(sc.store.Key(), "v1")
	feeds := sc.newFeeds(ctx, sc.cfg.Logger.WithValues("app", sc.cfg.App.Name), func(f feed, key cluster.Key) {
		if f == own {
			signal(reload)
		}
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		changed(WatchEvent{Object: key})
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
		case <-reload:
		case <-again:
		}
	}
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
