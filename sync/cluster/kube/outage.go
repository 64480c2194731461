package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

const (
	// The server is probed once failuresToProbe requests in a row have failed, and is down once probesToBackOff probes,
	// probeGap apart, have failed too. A failed request alone proves nothing: it may have met a broken webhook.
	failuresToProbe = 5
	probesToBackOff = 3
	probeGap        = 250 * time.Millisecond

	// probeInterval is how late the server's return may be noticed, and so must be a small part of the time for which a
	// sync tries again.
	probeInterval = time.Second
	probeTimeout  = 5 * time.Second
	// probePatience is how long after probing has begun requests wait for its outcome.
	probePatience = time.Second
)

// outage decides whether the server is down, for all the clients of a Cluster. Only requests set off probes, so an
// idle Cluster sends none.
type outage struct {
	// probeURL is the server's /version, which depends on no webhook or aggregated API. /readyz would not do: it also fails
	// on a server that could accept the write that repairs it.
	probeURL string

	mu sync.Mutex
	// failures counts the requests that have failed since the server last answered.
	failures int
	// cause is the last probe's error while the server is down, and otherwise nil.
	cause     error
	nextProbe time.Time
	// probing is closed when the probes under way end, or after probePatience. It is nil while there are none.
	probing <-chan struct{}
}

// backOffTogether makes all clients that are built from config, or from a copy of it, share one outage.
func backOffTogether(config *rest.Config) error {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return err
	}
	shared := &outage{probeURL: server.JoinPath("version").String()}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return outageTransport{next, shared} })
	return nil
}

// outageTransport lies beneath client-go's own retries, so that it sees and stops each of them.
type outageTransport struct {
	next   http.RoundTripper
	outage *outage
}

func (t outageTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t outageTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := t.outage.admit(req, t.next); err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // A RoundTripper must close the body, even if it is unread.
		}
		return nil, err
	}
	response, err := t.next.RoundTrip(req)
	switch {
	case failureOf(response, err) == nil:
		t.outage.noteAnswer()
	case !errors.Is(req.Context().Err(), context.Canceled):
		t.outage.noteFailure()
	}
	return response, err
}

// failureOf returns nil for any answer that shows the server to be there, a refusal included. It rewords a broken
// connection, because client-go knows that by its text, and would send the request ten more times.
func failureOf(response *http.Response, err error) error {
	switch {
	case isBrokenConnection(err):
		return errors.New("the connection broke")
	case err == nil && response.StatusCode >= http.StatusInternalServerError:
		return fmt.Errorf("the answer was %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	default:
		return err
	}
}

// admit returns an error if req must not be sent. It waits for a probe that has just begun, so that the requests
// which find the server back all succeed.
func (o *outage) admit(req *http.Request, transport http.RoundTripper) error {
	if probing := o.probeIfDue(req, transport); probing != nil {
		select {
		case <-probing:
		case <-req.Context().Done():
			return req.Context().Err()
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cause == nil {
		return nil
	}
	// The cause is not wrapped, as a probe's timeout is not this request's.
	return fmt.Errorf("the API server is unavailable, so requests are held back until it answers again: %s", o.cause.Error())
}

func (o *outage) probeIfDue(req *http.Request, transport http.RoundTripper) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failures < failuresToProbe {
		return nil
	}
	if o.probing == nil && !time.Now().Before(o.nextProbe) {
		ctx, header := context.WithoutCancel(req.Context()), req.Header.Clone()
		patience, ended := context.WithTimeout(ctx, probePatience)
		o.probing = patience.Done()
		go func() {
			defer ended()
			o.investigate(func() error { return o.probe(ctx, transport, header) })
		}()
	}
	return o.probing
}

// investigate probes once if the server is down already, and else until it answers or must count as down.
func (o *outage) investigate(probe func() error) {
	for count := 1; !o.conclude(probe(), count); count++ {
		time.Sleep(probeGap)
	}
}

// conclude records the outcome of a probe, the last of count in a row, and reports whether probing can stop.
func (o *outage) conclude(failure error, count int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case failure == nil:
		o.failures, o.cause = 0, nil
	case o.failures < failuresToProbe: // the server has answered another request meanwhile
	case o.cause == nil && count < probesToBackOff:
		return false
	default:
		o.cause = failure
	}
	o.probing, o.nextProbe = nil, time.Now().Add(probeInterval)
	return true
}

// probe asks for the server's version. It reuses a request's header for its credentials, without which a proxy might answer
// in the server's place.
func (o *outage) probe(ctx context.Context, transport http.RoundTripper, header http.Header) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, o.probeURL, nil)
	if err != nil {
		return err
	}
	req.Header = header
	req.Header.Set("Accept", "application/json")
	response, err := transport.RoundTrip(req)
	if err == nil {
		defer response.Body.Close()
	}
	return failureOf(response, err)
}

func (o *outage) noteAnswer() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failures, o.cause = 0, nil
}

func (o *outage) noteFailure() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failures++
}
