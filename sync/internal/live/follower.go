package live

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/sync/cluster"
)

// A watch that has ended is begun again after a pause, which doubles while watches keep ending early.
const (
	firstFeedPause   = 200 * time.Millisecond
	longestFeedPause = 30 * time.Second
)

// watchLifetime is the shortest timeout of a watch. The timeout ends a watch that a proxy holds open without passing on events.
const watchLifetime = 5 * time.Minute

// forwarder is a watch that needs no goroutine to wait for its events, as those of package cache. It calls ended, which
// must not block, after the last event.
type forwarder interface {
	Forward(deliver func(watch.Event), ended func())
}

// follower keeps one watch going until it is dismissed, or the context of its feeds ends. Servers close every watch after a
// while, so it opens the next at the resource version where the last one stopped.
type follower struct {
	*feeds
	feed    feed
	watcher cluster.Watcher
	// version is the resource version to go on from, and empty to begin anew.
	version string
	pause   time.Duration
	// began is when the present watch was opened, and failure is the error that ended it.
	began   time.Time
	failure error

	mu sync.Mutex
	// cancel ends the present watch or pause. The follower has no context for its whole life, which would be the
	// largest part of its memory.
	cancel    context.CancelFunc
	dismissed bool
}

// next ends the present watch or pause, and returns the context for what follows.
func (w *follower) next() (context.Context, context.CancelFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cancel != nil {
		w.cancel()
	}
	ctx, cancel := context.WithCancel(w.ctx)
	w.cancel = cancel
	if w.dismissed {
		cancel()
	}
	return ctx, cancel
}

func (w *follower) dismiss() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dismissed = true
	if w.cancel != nil {
		w.cancel()
	}
}

// follow opens one watch after another. It returns as soon as one is a [forwarder], whose end calls follow again.
func (w *follower) follow() {
	for {
		if forwarded := w.stream(); forwarded || !w.rest() {
			return
		}
	}
}

// stream opens one watch and relays its events until it ends. For a [forwarder] it returns true at once, and the watch goes on.
func (w *follower) stream() (forwarded bool) {
	w.began = time.Now()
	streaming, cancel := w.next()
	watchdog := time.AfterFunc(2*watchLifetime+time.Minute, cancel)
	defer watchdog.Stop()
	var events watch.Interface
	if events, w.failure = w.open(streaming); w.failure != nil {
		w.version = ""
		return false
	}
	source, forwards := events.(forwarder)
	if !forwards {
		defer events.Stop()
		w.relay(streaming, events)
		return false
	}
	w.running.Add(1)
	source.Forward(w.take, func() {
		go func() {
			defer w.running.Done()
			if w.rest() {
				w.follow()
			}
		}()
	})
	return true
}

func (w *follower) open(ctx context.Context) (watch.Interface, error) {
	f, anew := w.feed, w.version == ""
	if anew {
		list, err := w.cluster.List(ctx, f.probe())
		if err != nil {
			return nil, err
		}
		w.version = list.GetResourceVersion()
	}
	events, err := w.watcher.Watch(ctx, cluster.WatchRequest{GVK: f.scope.GVK(), Namespace: f.scope.Namespace, Options: metav1.ListOptions{
		LabelSelector: f.labels, FieldSelector: f.fields, ResourceVersion: w.version, AllowWatchBookmarks: true,
		TimeoutSeconds: new(int64(wait.Jitter(watchLifetime, 1).Seconds())),
	}})
	if err == nil && anew {
		w.notify(f, watch.Event{})
	}
	return events, err
}

func (w *follower) relay(ctx context.Context, events watch.Interface) {
	for w.failure == nil {
		select {
		case <-ctx.Done():
			return
		case event, open := <-events.ResultChan():
			if !open {
				return
			}
			w.take(event)
		}
	}
}

func (w *follower) take(event watch.Event) {
	obj, isObject := event.Object.(*unstructured.Unstructured)
	if event.Type == watch.Error || !isObject {
		w.version, w.failure = "", apierrors.FromObject(event.Object)
		return
	}
	if event.Type != watch.Bookmark {
		w.notify(w.feed, event)
	}
	w.version = obj.GetResourceVersion()
}

// rest pauses after a watch has ended, and reports whether to begin another.
func (w *follower) rest() bool {
	ctx, cancel := w.next()
	defer cancel()
	if w.failure != nil && ctx.Err() == nil {
		w.log.V(1).Info("watching failed", "kind", w.feed.scope.String(), "reason", w.failure.Error())
	}
	if errors.Is(w.failure, errors.ErrUnsupported) {
		signal(w.unsupported)
		return false
	}
	if apierrors.IsNotFound(w.failure) {
		signal(w.unserved)
	}
	if w.pause = min(2*w.pause, longestFeedPause); w.pause == 0 || time.Since(w.began) > longestFeedPause {
		w.pause = firstFeedPause
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait.Jitter(w.pause, 0.5)):
		return true
	}
}
