package sync

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/sync/cluster"
)

// mostWatches bounds the connections of one wait. The poll covers the rest.
const mostWatches = 32

// waker sleeps until something that is waited for changes. It only saves time: without it, the poll gives the same
// outcome.
type waker struct {
	*SyncContext
	ctx     context.Context
	log     logr.Logger
	changed chan struct{}
	// pace keeps a busy rollout from turning into a stream of steps. It decides nothing, so it runs on real time.
	pace     *rate.Limiter
	watching map[listScope]*scopeWatch
	running  sync.WaitGroup
}

type scopeWatch struct {
	cancel context.CancelFunc
	ended  chan struct{}
}

func (sc *SyncContext) newWaker(ctx context.Context, log logr.Logger) *waker {
	return &waker{
		SyncContext: sc, ctx: ctx, log: log, changed: make(chan struct{}, 1),
		pace: rate.NewLimiter(10, 10), watching: map[listScope]*scopeWatch{},
	}
}

// sleep returns after d, or sooner if a marked object in one of the scopes changes.
func (w *waker) sleep(ctx context.Context, d time.Duration, scopes []listScope) error {
	w.watchOnly(scopes)
	changed := w.changed
	if len(scopes) == 0 {
		changed = nil
	}
	timer := w.cfg.Clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C():
		w.forgetEnded()
	case <-changed:
		_ = w.pace.Wait(ctx) // it fails only as ctx ends
	}
	return context.Cause(ctx)
}

func (w *waker) stop() {
	w.watchOnly(nil)
	w.running.Wait()
}

func (w *waker) watchOnly(scopes []listScope) {
	watcher, canWatch := w.cfg.Cluster.(cluster.Watcher)
	wanted := map[listScope]bool{}
	for _, scope := range scopes {
		if canWatch && len(wanted) < mostWatches {
			wanted[scope] = true
		}
	}
	for scope, running := range w.watching {
		if !wanted[scope] {
			running.cancel()
			delete(w.watching, scope)
		}
	}
	for scope := range wanted {
		if w.watching[scope] != nil {
			continue
		}
		ctx, cancel := context.WithCancel(w.ctx)
		running := &scopeWatch{cancel: cancel, ended: make(chan struct{})}
		w.watching[scope] = running
		w.running.Go(func() {
			defer close(running.ended)
			if err := w.watch(ctx, watcher, scope); err != nil && ctx.Err() == nil {
				w.log.V(1).Info("polling, as watching failed", "kind", scope.String(), "reason", err.Error())
			}
		})
	}
}

// forgetEnded lets failed watches start again. It is called at a poll, so one that always fails costs little.
func (w *waker) forgetEnded() {
	for scope, running := range w.watching {
		select {
		case <-running.ended:
			running.cancel()
			delete(w.watching, scope)
		default:
		}
	}
}

func (w *waker) watch(ctx context.Context, watcher cluster.Watcher, scope listScope) error {
	selected := metav1.ListOptions{LabelSelector: w.owner.Selector()}
	first := selected
	first.Limit = 1
	list, err := w.cfg.Cluster.List(ctx, cluster.ListRequest{GVK: scope.gvk(), Namespace: scope.Namespace, MetadataOnly: true, Options: first})
	if err != nil {
		return err
	}
	selected.ResourceVersion = list.GetResourceVersion()
	stream, err := watcher.Watch(ctx, cluster.WatchRequest{GVK: scope.gvk(), Namespace: scope.Namespace, Options: selected})
	if err != nil {
		return err
	}
	defer stream.Stop()
	for { // the first wake covers the time between the step's reading and this one
		select {
		case w.changed <- struct{}{}:
		default:
		}
		select {
		case <-ctx.Done():
			return nil
		case event, open := <-stream.ResultChan():
			if !open || event.Type == watch.Error {
				return nil
			}
		}
	}
}
