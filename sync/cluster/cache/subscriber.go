package cache

import (
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
)

// longestQueue is how many events may wait for a subscriber, beyond one for each object of the feed.
const longestQueue = 10_000

// subscriber is a caller's watch that is served from a shared one. It has a goroutine only while events wait for its reader.
type subscriber struct {
	feed  *feed
	place place
	// from is the resource version after which the subscriber gets changes.
	from revision
	// byNameOnly is set if the watch selects one object by name, whether or not that has the feed's label. bookmarks is set
	// if it allows bookmarks.
	byNameOnly, bookmarks bool
	events                chan watch.Event
	stopped               chan struct{}
	// forwarded is closed once forward has been set.
	forwarded chan struct{}
	forward   forwarding

	// The feed's lock guards the rest.
	queue          []queued
	sending, ended bool
	unbind         func() bool
	timer          *time.Timer
}

// queued is an event that waits for its reader, or an error. Its object has not been copied yet.
type queued struct {
	kind watch.EventType
	state
	err error
}

// ResultChan implements [watch.Interface].
func (s *subscriber) ResultChan() <-chan watch.Event { return s.events }

// Stop implements [watch.Interface].
func (s *subscriber) Stop() {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	select {
	case <-s.stopped:
	default:
		close(s.stopped)
		s.unbind()
		s.queue = nil
		s.end(nil)
	}
}

// timeOut ends the watch as a server would, with a bookmark to go on from.
func (s *subscriber) timeOut() {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	if s.bookmarks && !s.ended {
		empty := &unstructured.Unstructured{}
		empty.SetGroupVersionKind(s.feed.gvk)
		s.send(queued{kind: watch.Bookmark, state: state{object: newContent(empty, &s.feed.shared.pool), rv: max(s.from, s.feed.store.at)}})
	}
	s.end(nil)
}

// offer queues a change as the subscriber sees it: an object that begins to match its selection is added, and one that
// ceases to is deleted.
func (s *subscriber) offer(c change) {
	was, is := s.place.holds(c.name, c.before.set), s.place.holds(c.name, c.after.set)
	switch {
	case s.ended || c.after.rv <= s.from || !was && !is:
	case len(s.queue) > longestQueue+len(s.feed.store.entries):
		s.queue = nil
		s.end(expired("its reader has fallen behind"))
	case was && is:
		s.send(queued{kind: watch.Modified, state: c.after})
	case is:
		s.send(queued{kind: watch.Added, state: c.after})
	case s.byNameOnly:
		s.end(expired("the object has been deleted or has lost its label"))
	default:
		s.send(queued{kind: watch.Deleted, state: state{object: c.before.object, rv: c.after.rv}})
	}
}

// end closes the channel once the queue has been read. err, unless nil, is sent as the last event.
func (s *subscriber) end(err error) {
	if s.ended {
		return
	}
	if err != nil {
		s.send(queued{kind: watch.Error, err: err})
	}
	s.ended = true
	s.feed.remove(s)
	if s.timer != nil {
		s.timer.Stop()
	}
	if !s.sending {
		s.finish()
	}
}

func (s *subscriber) finish() {
	s.queue = nil
	s.unbind()
	close(s.events)
	if s.forward.ended != nil {
		s.forward.ended()
	}
}

func (s *subscriber) send(q queued) {
	s.queue = append(s.queue, q)
	if !s.sending {
		s.sending = s.feed.shared.workers.start(s.drain)
	}
}

func (s *subscriber) drain() {
	for q, ok := s.next(); ok; q, ok = s.next() {
		event := q.event()
		select {
		case s.events <- event:
		case <-s.forwarded:
			s.forward.deliver(event)
		case <-s.stopped:
		case <-s.feed.shared.ctx.Done():
			s.Stop()
		}
	}
}

func (s *subscriber) next() (q queued, ok bool) {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	if len(s.queue) > 0 {
		q, s.queue = s.queue[0], s.queue[1:]
		return q, true
	}
	s.queue, s.sending = nil, false
	if s.ended {
		s.finish()
	}
	return q, false
}

// event returns the watch event, with a copy of the object that its reader may change.
func (q queued) event() watch.Event {
	if q.err != nil {
		var known apierrors.APIStatus
		if !errors.As(q.err, &known) {
			known = apierrors.NewInternalError(q.err)
		}
		return watch.Event{Type: watch.Error, Object: new(known.Status())}
	}
	obj := &unstructured.Unstructured{Object: q.object.own()}
	obj.SetResourceVersion(q.rv.String())
	return watch.Event{Type: q.kind, Object: obj}
}
