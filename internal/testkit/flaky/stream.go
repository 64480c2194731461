package flaky

import (
	"context"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
)

// mostRequests is the longest lag in requests.
const mostRequests = 8

type fate int

const (
	healthy fate = iota
	dropped
	expired
)

// stream is one watch.
type stream struct {
	*weather
	inner      watch.Interface
	cancel     context.CancelFunc
	dice       *rand.Rand
	events     chan watch.Event
	wake, done chan struct{}
	timeout    <-chan time.Time

	// The weather's lock guards these. allowed is how many events may pass a hold.
	fate    fate
	allowed int
}

func (s *stream) ResultChan() <-chan watch.Event { return s.events }

func (s *stream) Stop() {
	s.cancel()
	<-s.done
}

func (s *stream) run(ctx context.Context) {
	defer close(s.done)
	defer close(s.events)
	defer s.cancel()
	defer s.inner.Stop()
	for s.relay(ctx) {
	}
	s.mu.Lock()
	delete(s.streams, s)
	fate := s.fate
	switch fate {
	case dropped:
		s.counts.Dropped++
	case expired:
		s.counts.Expired++
	}
	s.mu.Unlock()
	if fate == expired {
		s.send(ctx, watch.Event{Type: watch.Error, Object: new(apierrors.NewResourceExpired("expired by the test").Status())})
	}
}

// relay passes on at most one event, and reports whether the watch goes on.
func (s *stream) relay(ctx context.Context) bool {
	select {
	case <-ctx.Done():
	case <-s.wake:
		return s.await(ctx, nil, func() bool { return true })
	case <-s.timeout:
		s.await(ctx, nil, func() bool { return !s.held })
	case event, open := <-s.inner.ResultChan():
		if open {
			return s.roll(ctx) && s.await(ctx, nil, s.mayPass) && s.send(ctx, event)
		}
		s.await(ctx, nil, func() bool { return !s.held })
	}
	return false
}

// roll decides the fate of an event, and waits out its lag.
func (s *stream) roll(ctx context.Context) bool {
	s.mu.Lock()
	until, config := s.requests+1+s.dice.IntN(mostRequests), s.config
	var lag <-chan time.Time
	switch chance := s.dice.Float64(); {
	case chance < config.Drop:
		s.fate = dropped
	case chance < config.Drop+config.Expire:
		s.fate = expired
	case chance < config.Drop+config.Expire+config.Lag:
		s.counts.Lagged++
		lag = time.After(config.LongestLag)
	}
	s.mu.Unlock()
	return s.await(ctx, lag, func() bool { return lag == nil || s.requests >= until || s.config.Lag == 0 })
}

func (s *stream) mayPass() bool {
	if s.held && s.allowed > 0 {
		s.allowed--
		return true
	}
	return !s.held
}

// await waits until ready, which runs under the lock, or until the time is up. It is false if the watch has to end.
func (s *stream) await(ctx context.Context, timeUp <-chan time.Time, ready func() bool) bool {
	for {
		s.mu.Lock()
		ended := s.fate != healthy
		over := ended || ready()
		s.mu.Unlock()
		if over {
			return !ended
		}
		select {
		case <-ctx.Done():
			return false
		case <-timeUp:
			timeUp, ready = nil, func() bool { return true }
		case <-s.wake:
		}
	}
}

func (s *stream) send(ctx context.Context, event watch.Event) bool {
	select {
	case <-ctx.Done():
		return false
	case s.events <- event:
		return true
	}
}
