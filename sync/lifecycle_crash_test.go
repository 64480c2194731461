package sync_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestLifeCycleOptionsEndTheSameWhereverTheyAreInterrupted(t *testing.T) {
	for option, tt := range map[string]struct {
		before, after []string
		prepare       func(*app)
		check         func(*testing.T, *app)
	}{
		"CreateOnly=true": {
			before: []string{configMap("old", "1")}, prepare: func(*app) {},
			after: []string{configMap("old", "2", wave(1)), configMap("new", "2"), password("2", hook("PreSync,PostSync"), opts("CreateOnly=true"))},
			check: func(t *testing.T, a *app) {
				require.Equal(t, "1", a.field(configMapKey("old"), "data", "value"))
				require.Empty(t, a.writes(fake.VerbDelete))
				require.Empty(t, a.field(passwordKey, "metadata", "finalizers"))
			},
		},
		"TakeOver=never": {
			before: []string{job("j", "v1")}, prepare: func(*app) {},
			after: []string{job("j", "v2", opts("Force=true")), configMap("new", "2", opts("ServerSideApply=true")), job("h", "v1", hook("PreSync,PostSync"))},
			check: func(t *testing.T, a *app) { require.Equal(t, "2", a.field(configMapKey("new"), "data", "value")) },
		},
		restartOnChange: {
			before: []string{configMap("used", "1"), using(mounts("used"))}, prepare: func(*app) {},
			after: []string{configMap("used", "2", wave(1)), password("1"), using(mountsBoth)},
			check: func(t *testing.T, a *app) {
				require.Equal(t, int64(2), a.cluster.Object(restarted).GetGeneration(), "it rolls once")
			},
		},
		"ExpandClaims=true": {
			before: []string{claiming("1Gi")}, after: []string{claiming("2Gi")}, prepare: (*app).runDatabase,
			check: func(t *testing.T, a *app) {
				require.Equal(t, []any{"2Gi", "2Gi", "5Gi", "1Gi", "1Gi"}, a.diskSizes())
				require.True(t, a.exists(podKey("db-0")))
			},
		},
	} {
		t.Run(option, func(t *testing.T) {
			t.Parallel()
			for request, died := 0, true; died; request += testkit.CrashStride() {
				for _, c := range []crash{{request, false, false}, {request, false, true}, {request, true, false}, {request, true, true}} {
					a := newApp(t, tt.before...).options(option)
					a.cfg.Concurrency = 1
					a.sync(prune)
					tt.prepare(a)
					var state sync.State
					state, died = a.stepUntilCrash(a.desire(tt.after...).start(prune), c)
					a.succeeded(a.advance(state))
					tt.check(t, a)
					require.Equal(t, sync.Synced, a.compare().Sync, "%+v", c)
				}
			}
		})
	}
}

// stepUntilCrash returns the State that is stored when the process dies, or else when the operation ends.
func (a *app) stepUntilCrash(state sync.State, c crash) (_ sync.State, dead bool) {
	requests := 0
	defer a.cluster.Intercept(func(fake.Request) error {
		if dead = dead || requests == c.request && !c.after; dead {
			return errors.New("the process is dead")
		}
		dead = requests == c.request
		requests++
		return nil
	})()
	defer a.cluster.InterceptReply(func(fake.Request) error {
		if dead {
			return errors.New("the reply is lost")
		}
		return nil
	})()
	for steps := 0; !state.Done() && !dead; steps++ {
		result, err := a.context().Step(a.t.Context(), stored(a.t, state))
		require.True(a.t, dead || err == nil && steps < 100, "%v: %s", err, state.Message)
		if !dead || !c.lose {
			state = result.State
		}
	}
	return state, dead
}
