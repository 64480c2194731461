package kube_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
	"github.com/syncline-io/syncline/sync/internal/fault"
)

const heldBack = "requests are held back"

// trouble is what a request meets in the place of a server that is well.
type trouble func(*http.Request) (*http.Response, error)

func answering(code int) trouble {
	return inMemory{http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) })}.RoundTrip
}

func failing(err error) trouble {
	return func(*http.Request) (*http.Response, error) { return nil, err }
}

func hanging(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

var well trouble = inMemory{newServer(nil)}.RoundTrip

// network counts what is sent, and lets a test change what that meets.
type network struct {
	meets atomic.Pointer[trouble]
	sent  atomic.Int32
}

func (n *network) RoundTrip(r *http.Request) (*http.Response, error) {
	n.sent.Add(1)
	return (*n.meets.Load())(r)
}

// connectThrough returns a Cluster that has read discovery, and whose requests then meet a trouble.
func connectThrough(t *testing.T, then trouble) (*kube.Cluster, *network) {
	n := &network{}
	n.meets.Store(&well)
	c := connect(t, &rest.Config{Host: "http://127.0.0.1", Transport: n, Timeout: 3 * time.Second}, kube.Options{})
	require.NoError(t, get(t.Context(), c, widget))
	n.meets.Store(&then)
	return c, n
}

// keepAsking sends each verb ten times a second, both as the Cluster's own user and as another, for some time.
func keepAsking(t *testing.T, c *kube.Cluster, period time.Duration, check func(err error, took time.Duration)) {
	as, err := c.Impersonate(cluster.ImpersonateRequest{User: "ada"})
	require.NoError(t, err)
	var callers sync.WaitGroup
	for _, view := range []*kube.Cluster{c, as.(*kube.Cluster)} {
		for _, send := range verbs {
			callers.Go(func() {
				for end := time.Now().Add(period); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
					began := time.Now()
					ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
					err := send(ctx, view, object(widget, "shop", "a"))
					cancel()
					check(err, time.Since(began))
				}
			})
		}
	}
	callers.Wait()
}

func TestCallersBackOffTogetherWhileTheServerIsDown(t *testing.T) {
	for name, tc := range map[string]struct {
		down  trouble
		cause string
		// slowest is the longest that a request may take to fail, and noticed the longest for the server's return.
		slowest, noticed time.Duration
	}{
		"refused":     {failing(syscall.ECONNREFUSED), "connection refused", 0, time.Second},
		"reset":       {failing(syscall.ECONNRESET), "the connection broke", 0, time.Second},
		"closed":      {failing(io.EOF), "the connection broke", 0, time.Second},
		"bad gateway": {answering(http.StatusBadGateway), "502 Bad Gateway", 0, time.Second},
		"unavailable": {answering(http.StatusServiceUnavailable), "503 Service Unavailable", 0, time.Second},
		"silent":      {hanging, "deadline exceeded", time.Second, 6 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, n := connectThrough(t, tc.down)
				keepAsking(t, c, 30*time.Second, func(error, time.Duration) {})

				n.sent.Store(0)
				keepAsking(t, c, 20*time.Second, func(err error, took time.Duration) {
					if assert.ErrorContains(t, err, heldBack) {
						assert.ErrorContains(t, err, tc.cause)
						assert.True(t, fault.OfRequest(fault.Observe, err).Transient())
					}
					assert.LessOrEqual(t, took, tc.slowest)
				})
				assert.Positive(t, n.sent.Load())
				assert.LessOrEqual(t, n.sent.Load(), int32(21))

				// The first requests after the pause come all at once, like those of a sync's last attempt.
				n.meets.Store(&well)
				time.Sleep(tc.noticed)
				keepAsking(t, c, time.Second, func(err error, _ time.Duration) { assert.NoError(t, err) })
			})
		})
	}
}

func TestAnOutageBeginsWithoutABurstOfRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, n := connectThrough(t, failing(syscall.ECONNREFUSED))
		n.sent.Store(0)
		keepAsking(t, c, time.Second, func(err error, _ time.Duration) { assert.Error(t, err) })
		assert.LessOrEqual(t, int(n.sent.Load()), 2*len(verbs)+3, "one request of each caller, and three probes")
	})
}

func TestNothingIsHeldBackFromAServerThatIsWell(t *testing.T) {
	onlyWidgets := func(broken trouble) trouble {
		return func(r *http.Request) (*http.Response, error) {
			if strings.Contains(r.URL.Path, "/widgets") {
				return broken(r)
			}
			return well(r)
		}
	}
	var requests, probes atomic.Int32
	scattered := func(r *http.Request) (*http.Response, error) {
		if count := requests.Add(1); count%5 == 0 {
			return []trouble{answering(500), answering(503), answering(504), failing(io.EOF)}[count%4](r)
		}
		return well(r)
	}
	unluckyProbes := func(r *http.Request) (*http.Response, error) {
		if r.URL.Path == "/version" && probes.Add(1)%3 == 0 {
			return well(r)
		}
		return answering(http.StatusInternalServerError)(r)
	}
	for name, meets := range map[string]trouble{
		"a broken webhook":         onlyWidgets(answering(http.StatusInternalServerError)),
		"a broken aggregated API":  onlyWidgets(answering(http.StatusServiceUnavailable)),
		"a kind that hangs":        onlyWidgets(hanging),
		"a kind that hangs up":     onlyWidgets(failing(io.EOF)),
		"no rights":                answering(http.StatusForbidden),
		"expired credentials":      answering(http.StatusUnauthorized),
		"too many requests":        answering(http.StatusTooManyRequests),
		"one request in five lost": scattered,
		"two probes in three lost": unluckyProbes,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, _ := connectThrough(t, meets)
				var failed atomic.Bool
				keepAsking(t, c, 20*time.Second, func(err error, _ time.Duration) {
					if err != nil {
						failed.Store(true)
						assert.NotContains(t, err.Error(), heldBack)
					}
				})
				assert.True(t, failed.Load())
			})
		})
	}
}

func TestCancelledRequestsSayNothingAboutTheServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, n := connectThrough(t, hanging)
		n.sent.Store(0)
		for range 50 {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(time.Second, cancel)
			require.ErrorIs(t, get(ctx, c, widget), context.Canceled)
		}
		assert.EqualValues(t, 50, n.sent.Load())
	})
}

func TestTheProbeGoesWhereRequestsGoWithTheirCredentials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var probes atomic.Int32
		config := configFor(http.StripPrefix("/clusters/one", newServer(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/version" {
				w.WriteHeader(http.StatusServiceUnavailable)
			} else if r.Method == http.MethodGet && r.Header.Get("Authorization") == "Bearer token" {
				probes.Add(1)
			}
		})))
		config.Host, config.BearerToken = config.Host+"/clusters/one", "token"
		c := connect(t, config, kube.Options{})
		var errs []error
		for range 6 {
			errs = append(errs, verbs["create"](t.Context(), c, object(widget, "shop", "a")))
		}
		assert.NotContains(t, errors.Join(errs...).Error(), heldBack)
		assert.EqualValues(t, 1, probes.Load())
	})
}
