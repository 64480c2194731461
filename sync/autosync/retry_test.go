package autosync_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestFailuresAreRetriedWithBackoff(t *testing.T) {
	obstacles := map[string]func(*world) (lift func()){
		"a permission error": func(w *world) func() { return w.forbid(settings) },
		"a refusal by Start": func(w *world) func() {
			var lifted atomic.Bool
			w.cfg.Sync.Check = func(sync.CheckRequest) error {
				if lifted.Load() {
					return nil
				}
				return errors.New("no role allows it")
			}
			return func() { lifted.Store(true) }
		},
	}
	for name, obstruct := range obstacles {
		t.Run(name+", up to the limit", func(t *testing.T) {
			inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
				lift := obstruct(w)
				w.commit(setting("one"))
				w.start()
				w.pass(10 * time.Minute)
				assert.Equal(t, seconds(0, 5, 15, 35, 75, 155), w.attempts())
				assert.Equal(t, autosync.ReasonGaveUp, w.reason())
				assert.Contains(t, w.loop.Status().Decision.Message, "no role allows it")
				assert.Empty(t, w.revisions())
				lift()
				w.push(setting("two"))
				assert.Equal(t, "two", w.value(settings))
			})
		})
		t.Run(name+", past the limit with self-heal", func(t *testing.T) {
			inWorld(t, healing, func(t *testing.T, w *world) {
				lift := obstruct(w)
				w.commit(setting("one"))
				w.start()
				w.pass(10 * time.Minute)
				lift()
				w.untilValue("one")
				assert.Equal(t, seconds(0, 5, 15, 35, 75, 155, 315, 495, 675), w.attempts())
				assert.Equal(t, []string{"r1"}, w.revisions())
			})
		})
	}
}

func TestAFailedHookIsRetriedThoughNothingDiffers(t *testing.T) {
	inWorld(t, autosync.Policy{SelfHeal: true, Retry: autosync.Retry{Limit: new(2)}}, func(t *testing.T, w *world) {
		w.cluster.Fail(migrate, "the smoke test failed")
		w.commit(setting("one"), hook("PostSync"))
		w.start()
		w.pass(5 * time.Minute)
		assert.Equal(t, 3, w.hookRuns(), "self-heal has nothing to heal past the limit")

		w.cluster.Release(migrate)
		w.push(setting("one"), hook("PostSync"))
		w.pass(time.Second)
		assert.Equal(t, []string{"r2"}, w.revisions())
	})
}

func TestCorrectedManifestsWithoutRevisionsAreTriedAfterGivingUp(t *testing.T) {
	inWorld(t, autosync.Policy{Retry: autosync.Retry{Limit: new(0)}}, func(t *testing.T, w *world) {
		w.plain = true
		w.commit(setting("one") + "\nmisspelt: true")
		w.start()
		w.pass(4 * time.Minute)
		assert.Len(t, w.attempts(), 1)
		w.push(setting("one"))
		assert.Equal(t, "one", w.value(settings))
	})
}

func TestNewDesiredStateReplacesOnlyAStuckOperation(t *testing.T) {
	for name, c := range map[string]struct {
		plain bool
		first []string
		block func(*world)
		after time.Duration
	}{
		"waiting for health": {first: []string{deployment("bad"), setting("one")}, block: func(w *world) { w.cluster.Hold(web) }, after: 10 * time.Second},
		"waiting, without revisions": {
			plain: true, first: []string{deployment("bad"), setting("one")}, block: func(w *world) { w.cluster.Hold(web) }, after: 10 * time.Second,
		},
		"running a hook": {first: []string{hook("PreSync"), setting("one")}, block: func(w *world) { w.cluster.Hold(migrate) }, after: 10 * time.Minute},
		"retrying a step": {first: []string{configMap("cursed", "x")}, after: 10 * time.Second, block: func(w *world) {
			w.cluster.Intercept(func(req fake.Request) error {
				if req.Key.Name == "cursed" && req.Verb == fake.VerbCreate {
					return apierrors.NewServiceUnavailable("the webhook is down")
				}
				return nil
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
				w.plain = c.plain
				c.block(w)
				w.commit(c.first...)
				w.start()
				first := w.loop.Status().Operation.ID
				w.push(deployment("good"), setting("two"))
				assert.Equal(t, c.after, w.until(func() bool { return w.loop.Status().Operation.ID != first }))
				require.ErrorIs(t, w.eventsOf(autosync.EventFinished)[0].Status.Operation.Err(), sync.ErrTerminated)
				w.cluster.Release(web)
				w.untilValue("two")
			})
		})
	}
}

func TestAPollDuringAWaitFindsTheFix(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		w.cluster.Hold(web)
		w.commit(deployment("bad"), setting("one"))
		w.start()
		w.commit(setting("two"))
		assert.InDelta(t, 180, w.untilValue("two").Seconds(), 18.2)
	})
}

func TestAWaitingOperationIsLeftAloneWithoutNewDesiredState(t *testing.T) {
	inWorld(t, healing, func(t *testing.T, w *world) {
		w.commit(deployment("one"), setting("one"))
		w.start()
		w.cluster.Hold(web)
		w.push(deployment("two"), setting("two"))
		w.pass(11 * time.Minute)
		w.cluster.Release(web)
		assert.Less(t, w.untilValue("two"), time.Second)
		assert.Len(t, w.attempts(), 2)
	})
}

func TestANewRevisionFollowsAnOperationThatEndsInTime(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		w.cluster.Hold(migrate)
		w.commit(hook("PreSync"), setting("one"))
		w.start()
		w.push(setting("two"))
		w.pass(2 * time.Minute)
		w.cluster.Release(migrate)
		assert.Less(t, w.untilValue("two"), time.Second)
		assert.Equal(t, []string{"r1", "r2"}, w.revisions())
	})
}
