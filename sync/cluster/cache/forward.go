package cache

import "k8s.io/apimachinery/pkg/watch"

// forwarding has the functions that get a subscriber's events in place of its channel.
type forwarding struct {
	deliver func(watch.Event)
	ended   func()
}

// Forward passes each event to deliver, one at a time, so that an idle watch costs its reader no goroutine. After the
// last event it calls ended, which must not block. A reader calls Forward once, and then never reads ResultChan.
func (s *subscriber) Forward(deliver func(watch.Event), ended func()) {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	s.forward = forwarding{deliver, ended}
	close(s.forwarded)
	if s.ended && !s.sending {
		ended()
	}
}
