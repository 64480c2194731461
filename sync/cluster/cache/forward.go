package cache

import "k8s.io/apimachinery/pkg/watch"

// forwarding takes the place of a subscriber's channel.
type forwarding struct {
	deliver func(watch.Event)
	ended   func()
}

// Forward has the events given to deliver, one at a time, so that a reader needs no goroutine to wait for them. It
// calls ended, which must not block, where it would close the channel. The reader calls it once, and never reads the channel.
func (s *subscriber) Forward(deliver func(watch.Event), ended func()) {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	s.forward = forwarding{deliver, ended}
	if close(s.forwarded); s.ended && !s.sending {
		ended()
	}
}
