package kube_test

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

func refresh(ctx context.Context, c *kube.Cluster) error {
	_, err := c.Discover(ctx, cluster.DiscoverRequest{Refresh: true})
	return err
}

func assertDiscoveries(t *testing.T, want int, s *server) {
	t.Helper()
	got, _ := s.seen()
	assert.Equal(t, want, got, "rounds of discovery")
}

// slowDiscovery returns a server whose answers to discovery are held back until release yields.
func slowDiscovery(t *testing.T) (s *server, c *kube.Cluster, release chan struct{}) {
	s, release = newServer(nil), make(chan struct{})
	s.afterSnapshot = func(r *http.Request) {
		select {
		case <-release:
		case <-r.Context().Done():
		}
	}
	return s, connect(t, configFor(s), kube.Options{}), release
}

// blocked starts f, and returns once it can get no further.
func blocked(f func() error) <-chan error {
	defer synctest.Wait()
	return inBackground(f)
}

func TestKindsAreRememberedAndAMissAsksAgain(t *testing.T) {
	s := newServer(nil)
	s.serve(widgets)
	c := connect(t, configFor(s), kube.Options{})
	require.True(t, meta.IsNoMatchError(get(t.Context(), c, zone)))
	require.NoError(t, get(t.Context(), c, widget))
	_, err := c.Discover(t.Context(), cluster.DiscoverRequest{})
	require.NoError(t, err)
	assertDiscoveries(t, 1, s)

	s.serve(widgets, zones)
	require.NoError(t, get(t.Context(), c, zone))
	require.NoError(t, get(t.Context(), c, zone))
	assertDiscoveries(t, 2, s)
}

func TestFirstRequestsShareOneDiscovery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, c, release := slowDiscovery(t)
		var results []<-chan error
		for range 10 {
			results = append(results, blocked(func() error { return get(t.Context(), c, widget) }))
		}
		close(release)
		for _, result := range results {
			require.NoError(t, <-result)
		}
		assertDiscoveries(t, 1, s)
	})
}

func TestLateCallersShareAFetchThatBeginsAfterThem(t *testing.T) {
	for name, needZones := range map[string]func(context.Context, *kube.Cluster) error{
		"lookup": func(ctx context.Context, c *kube.Cluster) error { return get(ctx, c, zone) },
		"refresh": func(ctx context.Context, c *kube.Cluster) error {
			found, err := c.Discover(ctx, cluster.DiscoverRequest{Refresh: true})
			if err == nil {
				_, err = found.Find(zone)
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, c, release := slowDiscovery(t)
				s.serve(widgets)
				results := []<-chan error{blocked(func() error { return refresh(t.Context(), c) })}
				s.serve(widgets, zones)
				for range 10 {
					results = append(results, blocked(func() error { return needZones(t.Context(), c) }))
				}
				release <- struct{}{}
				synctest.Wait()
				close(release)
				for _, result := range results {
					require.NoError(t, <-result)
				}
				// Lookups try the first fetch. Then one of them starts the second, and the rest share a third.
				assertDiscoveries(t, map[string]int{"refresh": 2, "lookup": 3}[name], s)
			})
		})
	}
}

func TestOneCallersCancellationFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, c, release := slowDiscovery(t)
		ctx, cancel := context.WithCancel(t.Context())
		startsRunning := blocked(func() error { return refresh(ctx, c) })
		sharesRunning := blocked(func() error { return get(t.Context(), c, widget) })
		startsQueued := blocked(func() error { return refresh(ctx, c) })
		sharesQueued := blocked(func() error { return refresh(t.Context(), c) })

		cancel()
		require.ErrorIs(t, <-startsRunning, context.Canceled)
		require.ErrorIs(t, <-startsQueued, context.Canceled)
		close(release)
		require.NoError(t, <-sharesRunning)
		require.NoError(t, <-sharesQueued)
		assertDiscoveries(t, 2, s)
	})
}

func TestAbandonedFetchesAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, c, release := slowDiscovery(t)
		first, cancelFirst := context.WithCancel(t.Context())
		second, cancelSecond := context.WithCancel(t.Context())
		running := blocked(func() error { return refresh(first, c) })
		queued := blocked(func() error { return refresh(second, c) })
		cancelSecond()
		require.ErrorIs(t, <-queued, context.Canceled)
		cancelFirst()
		require.ErrorIs(t, <-running, context.Canceled)

		later := blocked(func() error { return get(t.Context(), c, widget) })
		assertDiscoveries(t, 2, s)
		close(release)
		require.NoError(t, <-later)
	})
}

func TestKnownKindsDoNotWaitForARefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, c, release := slowDiscovery(t)
		first := blocked(func() error { return refresh(t.Context(), c) })
		release <- struct{}{}
		require.NoError(t, <-first)

		second := blocked(func() error { return refresh(t.Context(), c) })
		require.NoError(t, get(t.Context(), c, widget))
		assert.Empty(t, second)
		close(release)
		require.NoError(t, <-second)
	})
}

func TestAGroupThatFailedIsSoonAskedForAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(nil)
		s.serve(widgets, stale(zone))
		c := connect(t, configFor(s), kube.Options{})
		failedAfter := func(pause time.Duration) int {
			time.Sleep(pause)
			found, err := c.Discover(t.Context(), cluster.DiscoverRequest{})
			require.NoError(t, err)
			return len(found.Failed)
		}
		require.Equal(t, 1, failedAfter(0))
		s.serve(widgets, zones)
		assert.Equal(t, []int{1, 0, 0}, []int{failedAfter(29 * time.Second), failedAfter(time.Second), failedAfter(time.Hour)})
		assertDiscoveries(t, 2, s)
	})
}
