package fake

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Watch implements [cluster.Watcher]. Without a resource version, or with "0", it starts with an Added event for each
// object. A resource version that is more than 10,000 changes old may be refused as expired. SendInitialEvents works as on
// a server, and is the only case in which a bookmark is sent.
//
// A slow reader loses nothing and blocks no writer. The watch ends when its kind is no longer served, or the
// spec of its CRD changes.
func (c *Cluster) Watch(ctx context.Context, req cluster.WatchRequest) (watch.Interface, error) {
	return c.openWatch(ctx, req, false)
}

// openWatch is Watch with metadataOnly, which is only recorded in the Request: the events hold whole objects.
func (c *Cluster) openWatch(ctx context.Context, req cluster.WatchRequest, metadataOnly bool) (watch.Interface, error) {
	logged := Request{
		Verb:          VerbWatch,
		Key:           keyFor(req.GVK, req.Namespace, ""),
		LabelSelector: req.Options.LabelSelector,
		MetadataOnly:  metadataOnly,
	}
	var opened *stream
	answer, err := serve(ctx, c, logged, func() (_ watch.Interface, err error) {
		opened, err = c.watch(ctx, req)
		return opened, err
	})
	if err != nil && opened != nil {
		// An interceptor has dropped the reply, so the caller cannot stop the stream.
		opened.Stop()
	}
	return answer, err
}

func (c *Cluster) watch(ctx context.Context, req cluster.WatchRequest) (*stream, error) {
	sel, err := c.selection(req.GVK, req.Namespace, req.Options)
	if err != nil {
		return nil, err
	}
	missed, err := c.backlog(sel, req.Options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	s := &stream{
		cluster:   c,
		selection: sel,
		events:    make(chan watch.Event),
		wake:      make(chan struct{}, 1),
		cancel:    cancel,
		done:      make(chan struct{}),
	}
	for _, ch := range missed {
		s.offer(ch)
	}
	if ptr.Deref(req.Options.SendInitialEvents, false) && req.Options.AllowWatchBookmarks {
		s.queue = append(s.queue, change{revision: c.store.revision})
		s.notify()
	}
	c.store.watches.Insert(s)
	go s.run(ctx)
	return s, nil
}

func (c *Cluster) backlog(sel selection, options metav1.ListOptions) (_ []change, err error) {
	revision, fromNow := c.store.revision, options.ResourceVersion == "" || options.ResourceVersion == "0"
	if !fromNow {
		if revision, err = parseRevision(options.ResourceVersion); err != nil {
			return nil, err
		}
	}
	if !ptr.Deref(options.SendInitialEvents, fromNow) || revision > c.store.revision {
		return c.store.since(revision)
	}
	records, err := c.store.snapshot(sel, c.store.revision)
	changes := make([]change, len(records))
	for i, r := range records {
		changes[i].after = r
	}
	return changes, err
}

func (c *Cluster) endUnservedWatches() {
	c.endWatches(func(k *kind) bool {
		_, err := c.kinds.reach(k.gvk)
		return err != nil
	})
}

func (c *Cluster) endWatches(of func(*kind) bool) {
	for s := range c.store.watches {
		if of(s.selection.kind) {
			c.store.watches.Delete(s)
			s.notify()
		}
	}
}

// stream is an open watch. It ends, once its queue is delivered, when the store no longer lists it.
type stream struct {
	cluster   *Cluster
	selection selection
	// queue holds the changes to deliver, and is guarded by the cluster's lock. A change without an object marks the end of
	// the initial events.
	queue  []change
	events chan watch.Event
	wake   chan struct{}
	cancel context.CancelFunc
	done   chan struct{}
}

func (s *stream) ResultChan() <-chan watch.Event { return s.events }

func (s *stream) Stop() {
	s.cancel()
	<-s.done
}

// offer queues a change as the watch sees it: entering the selection is a creation, and leaving it a removal.
func (s *stream) offer(ch change) {
	if !s.selection.matches(ch.before) {
		ch.before = nil
	}
	if !s.selection.matches(ch.after) {
		ch.after = nil
	}
	if ch.before != nil || ch.after != nil {
		s.queue = append(s.queue, ch)
		s.notify()
	}
}

func (s *stream) notify() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *stream) run(ctx context.Context) {
	defer s.close()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		}
		changes, open := s.take()
		for _, ch := range changes {
			select {
			case <-ctx.Done():
				return
			case s.events <- s.event(ch):
			}
		}
		if !open {
			return
		}
	}
}

func (s *stream) take() (changes []change, open bool) {
	s.cluster.mu.Lock()
	defer s.cluster.mu.Unlock()
	changes, s.queue = s.queue, nil
	return changes, s.cluster.store.watches.Has(s)
}

func (s *stream) close() {
	s.cluster.mu.Lock()
	s.cluster.store.watches.Delete(s)
	s.cluster.mu.Unlock()
	s.cancel()
	close(s.events)
	close(s.done)
}

func (s *stream) event(ch change) watch.Event {
	k := s.selection.kind
	switch {
	case ch.before == nil && ch.after == nil:
		mark := k.empty()
		mark.SetResourceVersion(formatRevision(ch.revision))
		mark.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
		return watch.Event{Type: watch.Bookmark, Object: mark}
	case ch.after == nil:
		last := k.present(ch.before.object)
		last.SetResourceVersion(formatRevision(ch.revision))
		return watch.Event{Type: watch.Deleted, Object: last}
	case ch.before == nil:
		return watch.Event{Type: watch.Added, Object: k.present(ch.after.object)}
	default:
		return watch.Event{Type: watch.Modified, Object: k.present(ch.after.object)}
	}
}
