package sync_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// watch returns a function that gives the objects reported since its last call, but for changes of status alone.
// It needs a synctest bubble.
func (a *app) watch() (reported func() []cluster.Key) {
	ctx, cancel := context.WithCancel(context.Background())
	a.t.Cleanup(cancel)
	var keys []cluster.Key
	sc := a.context()
	go func() {
		assert.NoError(a.t, sc.Watch(ctx, func(e sync.WatchEvent) {
			if !e.StatusOnly {
				keys = append(keys, e.Object)
			}
		}))
	}()
	return func() (since []cluster.Key) {
		synctest.Wait()
		since, keys = keys, nil
		return since
	}
}

func TestWatchFollowsTheInventory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, deployment("web", 1))
		reported := a.watch()
		require.Equal(t, []cluster.Key{{}}, reported())
		a.sync(prune)
		reported()

		a.add(deployment("foreign", 1), configMap("shared", "1"))
		a.set(deploymentKey("web"), int64(2), "spec", "replicas")
		seen := reported()
		require.Contains(t, seen, deploymentKey("web"))
		require.Subset(t, []cluster.Key{deploymentKey("web")}, seen)
		a.cluster.Hold(deploymentKey("web"))
		require.Empty(t, reported())

		a.desire(configMap("shared", "2", opts("ServerSideApply=true,Validate=false"))).sync(prune)
		reported()
		a.set(configMapKey("shared"), "3", "data", "value")
		require.Equal(t, []cluster.Key{configMapKey("shared")}, reported())
	})
}

func TestWatchBeginsAnewAfterAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, deployment("web", 1))
		a.sync(prune)
		mend := a.fail(fake.VerbWatch, deploymentKey(""), apierrors.NewServiceUnavailable("down"))
		reported := a.watch()
		time.Sleep(time.Minute)
		reported()

		mend()
		time.Sleep(time.Minute)
		require.Equal(t, []cluster.Key{{}}, reported(), "what was missed meanwhile is owned up to")
		require.NoError(t, a.cluster.Remove(deploymentKey("web")))
		require.Contains(t, reported(), deploymentKey("web"))
	})
}

func TestWatchNeedsAWatcher(t *testing.T) {
	a := newApp(t)
	plain := struct{ cluster.Cluster }{a.cluster}
	for _, a.cfg.Cluster = range []cluster.Cluster{plain, cluster.Wrapper{Cluster: plain}} {
		require.ErrorIs(t, a.context().Watch(t.Context(), func(sync.WatchEvent) {}), errors.ErrUnsupported)
	}
}
