package kube_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/ktesting"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

func TestNewSendsNothingAndLeavesTheConfig(t *testing.T) {
	s := newServer(nil)
	config := listen(t, s)
	pluginConfig := &runtime.Unknown{Raw: []byte("{}")}
	config.ExecProvider = &clientcmdapi.ExecConfig{APIVersion: "client.authentication.k8s.io/v1", Config: pluginConfig}
	before := *config

	connect(t, config, kube.Options{})

	assert.Equal(t, before, *config)
	assert.Same(t, pluginConfig, config.ExecProvider.Config)
	discoveries, requests := s.seen()
	assert.Zero(t, discoveries)
	assert.Empty(t, requests)
}

func TestThrottlesOnlyOnRequest(t *testing.T) {
	// Two requests for discovery and 38 lists, of which a burst of 10 is free.
	const atOnePerSecond = 30 * time.Second
	for name, tc := range map[string]struct {
		configure func(*rest.Config)
		want      time.Duration
	}{
		"default":      {func(*rest.Config) {}, 0},
		"burst alone":  {func(c *rest.Config) { c.Burst = 1 }, 0},
		"negative QPS": {func(c *rest.Config) { c.QPS = -1 }, 0},
		"QPS":          {func(c *rest.Config) { c.QPS = 1 }, atOnePerSecond},
		"limiter":      {func(c *rest.Config) { c.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(1, 10) }, atOnePerSecond},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				config := configFor(newServer(nil))
				tc.configure(config)
				c := connect(t, config, kube.Options{})
				ctx := klog.NewContext(t.Context(), klog.Logger{})
				start := time.Now()
				for i := range 38 {
					_, err := c.List(ctx, cluster.ListRequest{GVK: widget, MetadataOnly: i%2 == 0})
					require.NoError(t, err)
				}
				assert.Equal(t, tc.want, time.Since(start))
			})
		})
	}
}

type warnings []string

func (w *warnings) HandleWarningHeader(_ int, _, text string) { *w = append(*w, text) }

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

func TestWarningsGoToTheHandlerOrNowhere(t *testing.T) {
	for name, tc := range map[string]struct {
		configure func(*rest.Config, *warnings)
		want      warnings
	}{
		"no handler":   {func(*rest.Config, *warnings) {}, nil},
		"handler":      {func(c *rest.Config, w *warnings) { c.WarningHandler = w }, warnings{"deprecated"}},
		"with context": {func(c *rest.Config, w *warnings) { c.WarningHandlerWithContext = w }, warnings{"deprecated"}},
	} {
		t.Run(name, func(t *testing.T) {
			config := configFor(newServer(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Warning", `299 - "deprecated"`)
				succeed(w, r)
			}))
			var got warnings
			tc.configure(config, &got)
			logger := ktesting.NewLogger(t, ktesting.NewConfig(ktesting.BufferLogs(true), ktesting.Verbosity(0)))
			require.NoError(t, get(klog.NewContext(t.Context(), logger), connect(t, config, kube.Options{}), widget))
			assert.Equal(t, tc.want, got)
			assert.Empty(t, logger.GetSink().(ktesting.Underlier).GetBuffer().String())
		})
	}
}

func TestTimeoutSparesWatches(t *testing.T) {
	config := configFor(newServer(func(w http.ResponseWriter, r *http.Request) {
		_, limited := r.Context().Deadline()
		assert.Equal(t, !r.URL.Query().Has("watch"), limited, r.URL)
		succeed(w, r)
	}))
	config.Timeout = time.Hour
	c := connect(t, config, kube.Options{})
	for name, send := range verbs {
		require.NoError(t, send(t.Context(), c, object(widget, "shop", "a")), name)
	}
}

// Counting connections would depend on scheduling: net/http finishes a dial whose request has found another connection.
func TestAllClientsShareAPoolWithAConnectionForEachRequestInFlight(t *testing.T) {
	for name, config := range map[string]*rest.Config{
		"plain":                  {Host: "http://127.0.0.1"},
		"TLS without settings":   {Host: "https://127.0.0.1"},
		"TLS with a setting":     {Host: "https://127.0.0.1", TLSClientConfig: rest.TLSClientConfig{Insecure: true}},
		"TLS with a server name": {Host: "https://127.0.0.1", TLSClientConfig: rest.TLSClientConfig{ServerName: "example.com"}},
	} {
		t.Run(name, func(t *testing.T) {
			var pools []http.RoundTripper
			config.Wrap(func(pool http.RoundTripper) http.RoundTripper {
				pools = append(pools, pool)
				return inMemory{newServer(nil)}
			})
			c := connect(t, config, kube.Options{})
			for verb, send := range verbs {
				require.NoError(t, send(t.Context(), c, object(widget, "shop", "a")), verb)
			}
			require.Len(t, pools, 1)
			assert.GreaterOrEqual(t, transportOf(pools[0]).MaxIdleConnsPerHost, 25)
		})
	}
}

// transportOf looks through the wrappers that newer releases of client-go put around a transport.
func transportOf(pool http.RoundTripper) *http.Transport {
	if wrapper, ok := pool.(utilnet.RoundTripperWrapper); ok {
		return transportOf(wrapper.WrappedRoundTripper())
	}
	return pool.(*http.Transport)
}

// overloaded refuses the first requests with Retry-After, and sends the body of each request to bodies.
func overloaded(refusals int32, status int, seconds string, bodies chan<- string) *server {
	var attempts atomic.Int32
	return newServer(func(w http.ResponseWriter, r *http.Request) {
		var body []byte
		if r.Body != nil {
			body, _ = io.ReadAll(r.Body)
		}
		bodies <- string(body)
		if attempts.Add(1) > refusals {
			succeed(w, r)
			return
		}
		w.Header().Set("Retry-After", seconds)
		w.WriteHeader(status)
	})
}

func TestEveryVerbIsSentAgainAfterRetryAfter(t *testing.T) {
	for name, send := range verbs {
		for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
			t.Run(name+"/"+http.StatusText(status), func(t *testing.T) {
				bodies := make(chan string, 20)
				c := connect(t, listen(t, overloaded(1, status, "0", bodies)), kube.Options{})
				require.NoError(t, send(t.Context(), c, object(widget, "shop", "a")))
				require.Len(t, bodies, 2)
				first, second := <-bodies, <-bodies
				assert.Equal(t, first, second)
			})
		}
	}
}

func TestRetryAfterSetsTheDelay(t *testing.T) {
	for name, tc := range map[string]struct {
		refusals          int32
		deadline, elapsed time.Duration
		outcome           func(error) bool
	}{
		"until accepted": {2, time.Hour, 14 * time.Second, func(err error) bool { return err == nil }},
		"ten times":      {100, time.Hour, 70 * time.Second, apierrors.IsTooManyRequests},
		"not past ctx":   {100, 3 * time.Second, 3 * time.Second, func(err error) bool { return errors.Is(err, context.DeadlineExceeded) }},
	} {
		for verbName, send := range verbs {
			t.Run(name+"/"+verbName, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s := overloaded(tc.refusals, http.StatusTooManyRequests, "7", make(chan string, 20))
					ctx, cancel := context.WithTimeout(t.Context(), tc.deadline)
					defer cancel()
					start := time.Now()
					err := send(ctx, connect(t, configFor(s), kube.Options{}), object(widget, "shop", "a"))
					assert.True(t, tc.outcome(err), "error: %v", err)
					assert.Equal(t, tc.elapsed, time.Since(start))
				})
			})
		}
	}
}
