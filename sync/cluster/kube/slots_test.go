package kube_test

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/cluster/kube"
)

func TestRequestsInFlightAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var held atomic.Int32
		release := make(chan struct{})
		c := connect(t, configFor(newServer(func(w http.ResponseWriter, r *http.Request) {
			if !r.URL.Query().Has("watch") {
				held.Add(1)
				<-release
			}
			succeed(w, r)
		})), kube.Options{MaxInFlight: 2})
		shared := object(widget, "shop", "a")

		var results []<-chan error
		for _, send := range verbs {
			results = append(results, inBackground(func() error { return send(t.Context(), c, shared) }))
		}
		synctest.Wait()
		assert.EqualValues(t, 2, held.Load())
		require.NoError(t, verbs["watch"](t.Context(), c, shared), "a watch needs no slot")

		ctx, cancel := context.WithCancel(t.Context())
		impatient := inBackground(func() error { return get(ctx, c, widget) })
		synctest.Wait()
		cancel()
		require.ErrorIs(t, <-impatient, context.Canceled)

		release <- struct{}{}
		synctest.Wait()
		assert.EqualValues(t, 3, held.Load())
		close(release)
		for _, result := range results {
			require.NoError(t, <-result)
		}
	})
}
