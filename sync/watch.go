package sync

import (
	"context"
	"time"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
)

// WatchEvent says that something has changed in the cluster.
type WatchEvent struct {
	// Object is zero when a watch begins, or begins anew, as anything may have changed before.
	Object cluster.Key
	// StatusOnly is set if nothing but the status has changed since the last event about the object. The status of
	// the inventory is its claim.
	StatusOnly bool
}

// Watch calls changed whenever one of the application's objects may have changed, in its status too, until ctx ends.
// It then returns nil. Calls do not overlap, and must not block.
//
// It keeps one watch on the inventory, one for each kind and namespace in it, and one for each object that is only patched.
// A Cluster with a cache serves all but the last from its own watches. A watch that fails is begun again, so a caller must
// still compare from time to time. The error is [errors.ErrUnsupported] if the Cluster is no [cluster.Watcher].
func (sc *SyncContext) Watch(ctx context.Context, changed func(WatchEvent)) error {
	if len(sc.policy.denials) > 0 {
		return publish(fault.Join(sc.policy.denials...))
	}
	return publish(sc.newWatcher(changed).Run(ctx))
}

// newWatcher is a function of its own, so that the stack of a long-running Watch holds no copy of the configuration.
//
//go:noinline
func (sc *SyncContext) newWatcher(changed func(WatchEvent)) *live.Watcher {
	log := sc.cfg.Logger.WithValues("app", sc.cfg.App.Name)
	return live.NewWatcher(sc.live, sc.cfg.Clock, log, func(change live.Change) { changed(WatchEvent(change)) })
}

// WatchDependencies completes [SyncContext.Watch] for a caller of Step. Until ctx ends, it calls changed whenever something
// outside the application that the step waits for may have changed: an object, or another application. It returns at once
// if there is no such thing.
func (sc *SyncContext) WatchDependencies(ctx context.Context, step Result, changed func()) {
	outside := lists.Filter(step.watches, func(i live.Interest) bool { return i.Name != "" })
	if len(outside) == 0 {
		return
	}
	waker := live.NewWaker(ctx, sc.live, sc.cfg.Clock, sc.cfg.Logger.WithValues("app", sc.cfg.App.Name))
	defer waker.Stop()
	for ctx.Err() == nil {
		if woken, _ := waker.Sleep(ctx, time.Hour, outside); woken { // the error is the context's
			changed()
		}
	}
}
