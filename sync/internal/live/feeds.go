package live

import (
	"context"
	"sync"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/sync/cluster"
)

// feed is what one watch covers.
type feed struct {
	scope          Scope
	labels, fields string
}

func (cfg Config) memberFeed(scope Scope) feed {
	return feed{scope: scope, labels: cfg.Owner.Selector()}
}

// probe is the smallest list that gives a resource version to watch from.
func (f feed) probe() cluster.ListRequest {
	options := metav1.ListOptions{LabelSelector: f.labels, FieldSelector: f.fields, Limit: 1}
	return cluster.ListRequest{GVK: f.scope.GVK(), Namespace: f.scope.Namespace, MetadataOnly: true, Options: options}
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
			s.running.Go(func() { (&follower{feeds: s, feed: f, watcher: watcher}).follow(ctx) })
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

// signal leaves a token in a channel of one, unless there is one already.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
