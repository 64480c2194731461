package sync

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/clock"
)

// mostWatches bounds the connections of one wait. The poll covers the rest.
const mostWatches = 32

// waker sleeps until something that is waited for changes. It only saves time: without it, the poll gives the same
// outcome.
type waker struct {
	*feeds
	clock   clock.Clock
	feedOf  func(listScope) feed
	changed chan struct{}
	// pace keeps a busy rollout from turning into a stream of steps. It decides nothing, so it runs on real time.
	pace *rate.Limiter
}

func (sc *SyncContext) newWaker(ctx context.Context, log logr.Logger) *waker {
	changed := make(chan struct{}, 1)
	return &waker{
		feeds: sc.newFeeds(ctx, log, func(feed, watch.Event) { signal(changed) }),
		clock: sc.cfg.Clock, feedOf: sc.memberFeed, changed: changed, pace: rate.NewLimiter(20, 10),
	}
}

// sleep returns after d, or sooner if a marked object in one of the scopes changes.
func (w *waker) sleep(ctx context.Context, d time.Duration, scopes []listScope) error {
	var wanted []feed
	for _, scope := range scopes {
		if f := w.feedOf(scope); len(wanted) < mostWatches && !slices.Contains(wanted, f) {
			wanted = append(wanted, f)
		}
	}
	w.keepOnly(wanted)
	changed := w.changed
	if len(scopes) == 0 {
		changed = nil
	}
	timer := w.clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C():
	case <-changed:
		_ = w.pace.Wait(ctx) // it fails only as ctx ends
	}
	return context.Cause(ctx)
}
