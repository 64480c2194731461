package live

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/sync/internal/object"
)

// mostWatches is how many watches one wait may open. Any further objects are only polled.
const mostWatches = 32

// Interest is what a waiting operation watches: the application's objects of one kind and namespace or, with a Name, one
// object, whoever owns it.
type Interest struct {
	Scope
	Name string
}

func (cfg Config) feedOf(i Interest) feed {
	if i.Name == "" {
		return cfg.memberFeed(i.Scope)
	}
	key := object.Key(i.GroupKind(), i.Namespace, i.Name)
	if key == cfg.Store.Key() {
		return cfg.inventoryFeed()
	}
	return namedFeed(key, i.Version)
}

// Waker sleeps until an awaited object changes. It only saves time: without it, polling gives the same outcome.
type Waker struct {
	feeds   *feeds
	clock   clock.Clock
	feedOf  func(Interest) feed
	changed chan struct{}
	// pace limits the wake-ups, so that a busy rollout does not cause a stream of steps. It decides nothing, so it
	// uses the system's clock.
	pace *rate.Limiter
}

// NewWaker returns a Waker whose watches last until ctx ends or Stop is called.
func NewWaker(ctx context.Context, cfg Config, clock clock.Clock, log logr.Logger) *Waker {
	changed := make(chan struct{}, 1)
	return &Waker{
		feeds: newFeeds(ctx, cfg.FromCache().Cluster, log, func(feed, watch.Event) { signal(changed) }),
		clock: clock, feedOf: cfg.feedOf, changed: changed, pace: rate.NewLimiter(20, 10),
	}
}

// Stop ends the watches, and waits for them.
func (w *Waker) Stop() { w.feeds.stop() }

// Sleep returns after d, or sooner and with true if an object of interest changes.
func (w *Waker) Sleep(ctx context.Context, d time.Duration, interests []Interest) (woken bool, err error) {
	var wanted []feed
	for _, interest := range interests {
		if f := w.feedOf(interest); len(wanted) < mostWatches && !slices.Contains(wanted, f) {
			wanted = append(wanted, f)
		}
	}
	w.feeds.keepOnly(wanted)
	changed := w.changed
	if len(interests) == 0 {
		changed = nil
	}
	timer := w.clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C():
	case <-changed:
		_ = w.pace.Wait(ctx) // it fails only if ctx ends first, or is about to
		woken = true
	}
	return woken, context.Cause(ctx)
}
