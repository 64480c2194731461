// Package network lets a test count the round trips that a program makes one after the other.
package network

import (
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// Link counts round trips in a row, as on a network that is far slower than the program and the server. It holds
// requests back until the program can do nothing more without an answer, and then lets them all pass as one round trip.
// That does not depend on the machine's load. Package synctest cannot do it, as it does not count a goroutine that
// waits for a mutex as blocked. The zero Link is ready. A test that uses one must not be parallel.
type Link struct {
	mu sync.Mutex
	// departure is closed to let the held requests pass. It is nil outside of Trips.
	departure chan struct{}
	held      []string
	underWay  int
}

// Send blocks until the request may pass. Call answered once it has its answer.
func (l *Link) Send(request string) (answered func()) {
	l.mu.Lock()
	departure := l.departure
	if departure == nil {
		l.mu.Unlock()
		return func() {}
	}
	l.held = append(l.held, request)
	l.mu.Unlock()
	<-departure
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.underWay--
	}
}

// Trips are round trips in a row, each with its requests.
type Trips [][]string

// String has a line for each round trip.
func (trips Trips) String() string {
	var text strings.Builder
	for _, requests := range trips {
		text.WriteString("\n- " + strings.Join(slices.Sorted(slices.Values(requests)), ", "))
	}
	return text.String()
}

// Trips returns the round trips that work takes.
func (l *Link) Trips(work func()) (trips Trips) {
	l.mu.Lock()
	l.departure = make(chan struct{})
	l.mu.Unlock()
	done := make(chan struct{})
	var conductor sync.WaitGroup
	conductor.Go(func() {
		for stacks := make([]byte, 8<<20); ; {
			select {
			case <-done:
				l.release(nil)
				return
			case <-time.After(200 * time.Microsecond):
			}
			if l.isWaiting() && !busyGoroutine.Match(stacks[1:runtime.Stack(stacks, true)]) { // the first is this one
				trips = append(trips, l.release(make(chan struct{})))
			}
		}
	})
	defer conductor.Wait()
	defer close(done)
	work()
	return trips
}

var busyGoroutine = regexp.MustCompile(`\ngoroutine \d+ \[(running|runnable|preempted|semacquire|GC |garbage |copystack)`)

func (l *Link) isWaiting() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.held) > 0 && l.underWay == 0
}

func (l *Link) release(next chan struct{}) (requests []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.departure)
	requests, l.held, l.departure = l.held, nil, next
	l.underWay += len(requests)
	return requests
}
