package fleet_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render/git"
)

type codes = map[string]sync.Code

func TestAFailureStopsOnlyWhatWaitsForIt(t *testing.T) {
	for name, broken := range map[string]string{
		"a render":      application("bad", "path: bad", "path: missing"),
		"a document":    application("bad", "syncPolicy", "syncPolcy"),
		"a destination": application("bad", "in-cluster", "unknown"),
		"a sync":        application("bad", "namespace: shop", "namespace: missing"),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, application("root")+application("apart"), files{
				"root/all.yaml": broken + application("beside") + inWave(1, application("next")) + inWave(2, application("last")),
				"bad/c.yaml":    configMap("bad"), "beside/c.yaml": configMap("beside"), "next/c.yaml": configMap("next"),
				"last/c.yaml": configMap("last"), "apart/c.yaml": configMap("apart"),
			})
			got := w.sync(sync.Request{})
			assert.NotEmpty(t, got["bad"])
			assert.Equal(t, codes{"root": "", "apart": "", "beside": "", "bad": got["bad"], "next": fleet.ErrHeldBack, "last": fleet.ErrHeldBack}, got)
			assert.Equal(t, []bool{true, true, false}, []bool{w.has("apart"), w.has("beside"), w.has("next")})
		})
	}
}

func TestAWaveWaitsForHealthAndThoseBesideItDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, application("a")+application("b")+inWave(1, application("next")), files{
			"a/web.yaml": deployment, "b/c.yaml": configMap("b"), "next/c.yaml": configMap("next"),
		})
		w.cluster.Hold(deploymentKey)
		w.config.Concurrency = 1
		assert.Equal(t, codes{"a": sync.ErrTimedOut, "b": "", "next": fleet.ErrHeldBack}, w.sync(sync.Request{Timeout: time.Minute}))

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		outcomes, err := w.render().Sync(ctx, fleet.SyncOptions{})
		require.NoError(t, err)
		require.ErrorIs(t, outcomes[0].Err, sync.ErrTerminated)
		assert.True(t, outcomes[0].Result.State.Done())
	})
}

func TestAParentOwnsOnlyItsOwnObjects(t *testing.T) {
	w := newWorld(t, application("root"), files{"root/a.yaml": application("a"), "root/own.yaml": configMap("own"), "a/c.yaml": configMap("a")})
	prune := sync.Request{Prune: true}
	require.Equal(t, codes{"root": "", "a": ""}, w.sync(prune))
	assert.True(t, w.has("own"))

	w.commit(files{"root/a.yaml": "", "root/own.yaml": ""})
	assert.Equal(t, codes{"root": sync.ErrEmpty}, w.sync(prune), "with neither members nor objects it is empty")

	w.commit(files{"root/b.yaml": application("b"), "b/c.yaml": configMap("b")})
	assert.Equal(t, codes{"root": "", "b": ""}, w.sync(prune))
	assert.False(t, w.has("own"), "its last object goes while it has members")
	assert.True(t, w.has("a"), "a member that has gone is not pruned")
}

func TestAParentWithoutObjectsNeedsNoNamespace(t *testing.T) {
	w := newWorld(t, application("root", "namespace: shop", "namespace: argocd"), files{"root/a.yaml": application("a"), "a/c.yaml": configMap("a")})
	tree := w.render()
	w.commit(files{"a/later.yaml": configMap("later")})
	outcomes, err := tree.Sync(t.Context(), fleet.SyncOptions{})
	require.NoError(t, err)
	assert.Equal(t, fleet.Outcome{App: tree.Apps[0]}, outcomes[0])
	assert.EqualValues(t, 1, outcomes[1].HistoryID)
	assert.False(t, w.has("later"), "the revision is that of the render")
}

func TestAParentsWindowHoldsItsMembers(t *testing.T) {
	closed := project("team", "shop", "syncWindows: [{kind: deny, schedule: '* * * * *', duration: 1h, applications: [root]}]")
	w := newWorld(t, closed+inProject("team", application("root")), files{"root/a.yaml": inProject("team", application("a")), "a/c.yaml": configMap("a")})
	assert.Equal(t, sync.ErrWindow, w.sync(sync.Request{})["a"])
	assert.False(t, w.has("a"))
}

func TestARenderThatNeedsAnEarlierWaveIsTriedAgain(t *testing.T) {
	other := gittest.New(t)
	other.Commit(files{"b/c.yaml": configMap("b")})
	w := newWorld(t, application("a")+inWave(1, application("b", "REPO", other.URL())), files{"a/c.yaml": configMap("login")})
	w.config.Options.Source.Credentials = func(_ context.Context, url string) (none git.RepositoryOptions, err error) {
		if url == other.URL() && !w.has("login") {
			err = errors.New("no login yet")
		}
		return none, err
	}
	require.ErrorContains(t, w.render().Apps[1].Err, "no login yet")
	assert.Equal(t, codes{"a": "", "b": ""}, w.sync(sync.Request{}))
	assert.True(t, w.has("b"))
}

func TestAParentWithoutObjectsStillCreatesItsNamespace(t *testing.T) {
	root := application("root", "namespace: shop", "namespace: made", "{automated", "{syncOptions: [CreateNamespace=true], automated")
	content := files{"root/a.yaml": application("a", "namespace: shop", "namespace: made"), "a/c.yaml": configMap("a")}
	assert.Equal(t, codes{"root": "", "a": ""}, newWorld(t, root, content).sync(sync.Request{}))
	synctest.Test(t, func(t *testing.T) {
		r := newWorld(t, root, content).run()
		defer r.stop()
		assert.Empty(t, r.saw(autosync.EventError))
		assert.NotNil(t, r.cluster.Object(cluster.Key{Kind: "ConfigMap", Namespace: "made", Name: "a"}))
	})
}
