package live

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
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

// watchLifetime is the shortest timeout of a watch. It ends one that a proxy holds open but no longer feeds.
const watchLifetime = 5 * time.Minute

// feed is what one watch covers.
type feed struct {
	scope          Scope
	labels, fields string
}

func (cfg Config) memberFeed(scope Scope) feed {
	return feed{scope: scope, labels: cfg.Owner.Selector()}
}

// feeds keeps a set of watches going. They only save time and decide nothing, so they run on real time.
type feeds struct {
	ctx     context.Context
	cluster cluster.Cluster
	log     logr.Logger
	// notify is given an event without an object if anything may have changed.
	notify func(feed, watch.Event)
	// unsupported gets a token if the Cluster cannot watch, and unserved if it no longer serves a feed's version.
	unsupported, unserved chan struct{}
	cancels               map[feed]context.CancelFunc
	running               sync.WaitGroup
}

func newFeeds(ctx context.Context, c cluster.Cluster, log logr.Logger, notify func(feed, watch.Event)) *feeds {
	return &feeds{
		ctx: ctx, cluster: c, log: log, notify: notify,
		unsupported: make(chan struct{}, 1), unserved: make(chan struct{}, 1), cancels: map[feed]context.CancelFunc{},
	}
}

func (s *feeds) add(wanted []feed) {
	watcher, canWatch := s.cluster.(cluster.Watcher)
	if !canWatch {
		signal(s.unsupported)
		return
	}
	for _, f := range wanted {
		if s.cancels[f] == nil {
			ctx, cancel := context.WithCancel(s.ctx)
			s.cancels[f] = cancel
			s.running.Go(func() { s.follow(ctx, watcher, f) })
		}
	}
}

func (s *feeds) keepOnly(wanted []feed) {
	keep := make(map[feed]bool, len(wanted))
	for _, f := range wanted {
		keep[f] = true
	}
	for f, cancel := range s.cancels {
		if !keep[f] {
			cancel()
			delete(s.cancels, f)
		}
	}
	s.add(wanted)
}

func (s *feeds) stop() {
	s.keepOnly(nil)
	s.running.Wait()
}

// follow watches until ctx ends. Servers close every watch in time, and the next goes on where that one stopped.
func (s *feeds) follow(ctx context.Context, watcher cluster.Watcher, f feed) {
	var version string
	for pause := firstFeedPause; ; pause = min(2*pause, longestFeedPause) {
		began := time.Now()
		var err error
		if version, err = s.stream(ctx, watcher, f, version); err != nil && ctx.Err() == nil {
			s.log.V(1).Info("watching failed", "kind", f.scope.String(), "reason", err.Error())
		}
		if errors.Is(err, errors.ErrUnsupported) {
			signal(s.unsupported)
			return
		}
		if apierrors.IsNotFound(err) {
			signal(s.unserved)
		}
		if time.Since(began) > longestFeedPause {
			pause = firstFeedPause
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(pause, 0.5)):
		}
	}
}

// stream is one watch, from the given resource version or else from now. It returns the version to go on from.
func (s *feeds) stream(ctx context.Context, watcher cluster.Watcher, f feed, version string) (string, error) {
	options := metav1.ListOptions{LabelSelector: f.labels, FieldSelector: f.fields}
	anew := version == ""
	if anew {
		first := cluster.ListRequest{GVK: f.scope.GVK(), Namespace: f.scope.Namespace, MetadataOnly: true, Options: options}
		first.Options.Limit = 1
		list, err := s.cluster.List(ctx, first)
		if err != nil {
			return "", err
		}
		version = list.GetResourceVersion()
	}
	options.ResourceVersion, options.AllowWatchBookmarks = version, true
	options.TimeoutSeconds = new(int64(wait.Jitter(watchLifetime, 1).Seconds()))
	ctx, cancel := context.WithTimeout(ctx, 2*watchLifetime+time.Minute)
	defer cancel()
	events, err := watcher.Watch(ctx, cluster.WatchRequest{GVK: f.scope.GVK(), Namespace: f.scope.Namespace, Options: options})
	if err != nil {
		return "", err
	}
	defer events.Stop()
	if anew {
		s.notify(f, watch.Event{})
	}
	return s.relay(ctx, f, events, version)
}

func (s *feeds) relay(ctx context.Context, f feed, events watch.Interface, version string) (string, error) {
	for {
		select {
		case <-ctx.Done():
			return version, nil
		case event, open := <-events.ResultChan():
			obj, isObject := event.Object.(*unstructured.Unstructured)
			switch {
			case !open:
				return version, nil
			case event.Type == watch.Error || !isObject:
				return "", apierrors.FromObject(event.Object)
			case event.Type != watch.Bookmark:
				s.notify(f, event)
			}
			version = obj.GetResourceVersion()
		}
	}
}

// signal leaves a token in a channel of one, unless there is one already.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
