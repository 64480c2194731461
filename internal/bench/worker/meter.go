package worker

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

// Traffic is what a contender asked of the server.
type Traffic struct {
	// Requests counts all. Among them are Writes, which leave out DryRuns, Watches begun, and Discovery, which
	// takes in schemas and the version.
	Requests, Writes, DryRuns, Watches, Discovery int
	// Received is the bytes of the answers, uncompressed.
	Received int64
	// OpenWatches is the number at the end. MostInFlight leaves out watches.
	OpenWatches, MostInFlight int
	// InARow is the longest chain of requests of which each began after the one before had ended. A watch ends, for
	// this count, when its answer begins.
	InARow int
}

// Meter counts requests. The zero value is ready, and safe for concurrent use.
type Meter struct {
	mu       sync.Mutex
	traffic  Traffic
	inFlight int
	latency  time.Duration
}

// SetLatency holds back each request that passes through [Meter.Wrap], as a network would.
func (m *Meter) SetLatency(latency time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latency = latency
}

// Take returns the traffic since the last call.
func (m *Meter) Take() Traffic {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := m.traffic
	m.traffic = Traffic{OpenWatches: taken.OpenWatches, MostInFlight: m.inFlight}
	return taken
}

// Count notes a request that did not pass through [Meter.Wrap].
func (m *Meter) Count(method string, target *url.URL) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.traffic.Requests++
	switch {
	case method != http.MethodGet && target.Query().Has("dryRun"):
		m.traffic.DryRuns++
	case method != http.MethodGet:
		m.traffic.Writes++
	case isWatch(target):
		m.traffic.Watches++
	case isDiscovery(target.Path):
		m.traffic.Discovery++
	}
}

func isWatch(target *url.URL) bool { return target.Query().Get("watch") == "true" }

func isDiscovery(path string) bool {
	segments := strings.Split(strings.Trim(path, "/"), "/")
	switch segments[0] {
	case "api":
		return len(segments) <= 2
	case "apis":
		return len(segments) <= 3
	}
	return segments[0] == "openapi" || segments[0] == "version"
}

// Wrap returns a transport that counts what passes through it to next.
func (m *Meter) Wrap(next http.RoundTripper) http.RoundTripper { return transport{m, next} }

type transport struct {
	meter *Meter
	next  http.RoundTripper
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	t.meter.Count(request.Method, request.URL)
	watch := isWatch(request.URL)
	t.meter.open(watch, 1)
	answered := t.meter.travel()
	end := sync.OnceFunc(func() {
		answered()
		t.meter.open(watch, -1)
	})
	response, err := t.next.RoundTrip(request)
	if watch {
		answered()
	}
	if err != nil {
		end()
		return nil, err
	}
	response.Body = body{response.Body, t.meter, end}
	return response, nil
}

// travel puts a request after the longest chain that has ended, and waits out the latency. The chain grows by it when
// answered is first called.
func (m *Meter) travel() (answered func()) {
	m.mu.Lock()
	place, latency := m.traffic.InARow+1, m.latency
	m.mu.Unlock()
	time.Sleep(latency)
	return sync.OnceFunc(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.traffic.InARow = max(m.traffic.InARow, place)
	})
}

func (m *Meter) open(watch bool, change int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if watch {
		m.traffic.OpenWatches += change
		return
	}
	m.inFlight += change
	m.traffic.MostInFlight = max(m.traffic.MostInFlight, m.inFlight)
}

// body keeps its request open until it is closed.
type body struct {
	io.ReadCloser
	meter *Meter
	end   func()
}

func (b body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.meter.mu.Lock()
	defer b.meter.mu.Unlock()
	b.meter.traffic.Received += int64(n)
	return n, err
}

func (b body) Close() error {
	b.end()
	return b.ReadCloser.Close()
}
