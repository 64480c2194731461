package autosync_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/cache"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

// deadServer never answers discovery, which a first turn needs.
type deadServer struct{ cluster.Wrapper }

func (deadServer) Discover(ctx context.Context, _ cluster.DiscoverRequest) (*cluster.Discovery, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestLoopsOnADeadServerDelayNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, dead := newFleet(t, 1), cache.New(deadServer{cluster.Wrapper{Cluster: fake.New(fake.Config{})}}, cache.Options{})
		defer dead.Close()
		var begun atomic.Int64
		renderer := render.Func(func(context.Context, render.Request) (render.Result, error) {
			begun.Add(1)
			return render.Result{}, nil
		})
		for i := range 40 {
			loop, err := autosync.NewLoop(autosync.Config{
				Sync: sync.Config{App: sync.App{Name: appName(i), Namespace: appName(i)}, Cluster: dead, Renderer: renderer},
			})
			require.NoError(t, err)
			f.running.Go(func() { assert.NoError(t, loop.Run(f.ctx)) })
		}
		synctest.Wait()
		assert.EqualValues(t, 16, begun.Load(), "the loops of one Cluster start a few at a time")

		began := time.Now()
		f.grow(1)
		assert.Less(t, f.loops[0].Status().Operation.FinishedAt.Sub(began), time.Second)
		f.stop()
	})
}
