package live

import (
	"context"
	"slices"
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

// feeds keeps a set of watches running. Watches only shorten waits and decide nothing, so they use the system's clock.
type feeds struct {
	ctx     context.Context
	cluster cluster.Cluster
	log     logr.Logger
	// notify receives the events of the watches. An event without an object means that anything may have changed.
	notify func(feed, watch.Event)
	// unsupported gets a token if the Cluster cannot watch, and unserved if it no longer serves a feed's version.
	unsupported, unserved chan struct{}
	followers             []*follower
	running               sync.WaitGroup
}

func newFeeds(ctx context.Context, c cluster.Cluster, log logr.Logger, notify func(feed, watch.Event)) *feeds {
	return &feeds{
		ctx: ctx, cluster: c, log: log, notify: notify,
		unsupported: make(chan struct{}, 1), unserved: make(chan struct{}, 1),
	}
}

func (s *feeds) add(wanted []feed) {
	watcher, canWatch := s.cluster.(cluster.Watcher)
	if !canWatch {
		signal(s.unsupported)
		return
	}
	followed := make(map[feed]bool, len(s.followers))
	for _, w := range s.followers {
		followed[w.feed] = true
	}
	for _, f := range wanted {
		if !followed[f] {
			w := &follower{feeds: s, feed: f, watcher: watcher}
			followed[f], s.followers = true, append(s.followers, w)
			s.running.Go(w.follow)
		}
	}
}

func (s *feeds) keepOnly(wanted []feed) {
	keep := make(map[feed]bool, len(wanted))
	for _, f := range wanted {
		keep[f] = true
	}
	s.followers = slices.DeleteFunc(s.followers, func(w *follower) bool {
		if !keep[w.feed] {
			w.dismiss()
		}
		return !keep[w.feed]
	})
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
