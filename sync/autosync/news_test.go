package autosync_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

var login = cluster.Key{Kind: "Secret", Namespace: "shop", Name: "login"}

// loginSecret is applied server-side, and so has no record of its last apply.
func loginSecret(entries string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata: {name: login, annotations: {argocd.argoproj.io/sync-options: ServerSideApply=true}}\nstringData: {" + entries + "}"
}

// alignClock is for tests that rest on the times in managedFields, which apimachinery takes from the bubble's clock.
func (w *world) alignClock() { w.clock.SetTime(time.Now()) }

func TestASecretThatChangedWhileNoLoopRanIsSynced(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		w.plain = true
		w.commit(loginSecret("value: one"))
		w.start()
		w.stop()
		w.commit(loginSecret("value: two"))
		w.start()
		assert.Equal(t, "dHdv", w.value(login))

		w.edit(login, "aGFuZA==")
		w.pass(7 * time.Minute)
		assert.Equal(t, autosync.ReasonSelfHealOff, w.reason())
	})
}

func TestAnEditWithoutRevisionsIsSyncedOnceThoughNoComparisonShowsIt(t *testing.T) {
	for name, c := range map[string]struct {
		first, then string
		meddle      func(*world)
	}{
		"a new key of a Secret": {loginSecret("a: x"), loginSecret("a: x, value: two"), func(*world) {}},
		"a deleted object":      {setting("one"), setting("two"), func(w *world) { require.NoError(w.t, w.cluster.Remove(settings)) }},
		"after kubectl apply": {setting("one"), setting("two"), func(w *world) {
			w.pass(time.Minute)
			w.set(settings, "kubectl-client-side-apply", "by hand", "data", "value")
			w.pass(time.Minute)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
				w.plain = true
				w.alignClock()
				w.commit(c.first)
				w.start()
				c.meddle(w)
				w.commit(c.then)
				w.pass(7 * time.Minute)
				assert.Equal(t, sync.Synced, w.loop.Status().Comparison.Sync)
				c.meddle(w)
				w.pass(7 * time.Minute)
				assert.Len(t, w.attempts(), 2)
			})
		})
	}
}

func TestAnEditWithoutRevisionsReplacesAStuckHook(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		w.plain = true
		w.cluster.Hold(migrate)
		w.commit(hook("PreSync"), setting("one"))
		w.start()
		w.commit(hook("PreSync"), setting("two"))
		w.pass(11 * time.Minute)
		w.cluster.Release(migrate)
		w.pass(7 * time.Minute)
		require.ErrorIs(t, w.eventsOf(autosync.EventFinished)[0].Status.Operation.Err(), sync.ErrTerminated)
		assert.Equal(t, "two", w.value(settings))
		assert.Equal(t, 2, w.hookRuns())
	})
}

func TestWhatIsNoEditWithoutRevisionsHealsNothing(t *testing.T) {
	for name, manifests := range map[string]func(render int) string{
		"a random value": func(n int) string { return setting("one") + "\nstatus: {random: " + fmt.Sprint(n) + "}" },
		"a comment":      func(n int) string { return map[bool]string{true: "# new\n"}[n > 1] + setting("one") },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
				renders := 0
				w.cfg.Sync.App.Options = []string{"Validate=false"}
				w.cfg.Sync.Renderer = render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
					renders++
					return render.Bytes("app.yaml", []byte(manifests(renders))).Render(ctx, req)
				})
				w.start()
				w.edit(settings, "by hand")
				w.pass(11 * time.Minute)
				assert.Equal(t, "by hand", w.value(settings))
			})
		})
	}
}

func TestCommittingAHandEditIsNoExcuseToHealTheNext(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		w.alignClock()
		w.commit(setting("one"), hook("PreSync"))
		w.start()
		w.edit(settings, "two")
		w.push(setting("two"), hook("PreSync"))
		w.pass(time.Minute)
		w.edit(settings, "by hand")
		w.pass(time.Minute)
		assert.Equal(t, "by hand", w.value(settings))
		require.NoError(t, w.cluster.Edit(settings, "kubectl-edit", func(obj *unstructured.Unstructured) { delete(obj.Object, "data") }))
		w.pass(time.Minute)
		assert.Equal(t, autosync.ReasonSelfHealOff, w.reason())
		assert.Equal(t, 1, w.hookRuns())
	})
}

func TestOtherParametersAreSyncedAtARevisionThatChangedNothing(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		w.commit(setting("one"))
		w.start()
		w.pass(time.Minute)
		w.push(setting("one"))
		w.change(func() { w.commits[1] = setting("two") })
		w.restart()
		assert.Equal(t, "two", w.value(settings))
	})
}

func TestASourceThatReturnsToTheRestoredRevisionEndsTheHold(t *testing.T) {
	inWorld(t, autosync.Policy{}, func(t *testing.T, w *world) {
		w.commit(setting("one"))
		w.start()
		w.push(setting("two"))
		w.rollback(1)
		w.pass(time.Minute)
		w.change(func() { w.commits = w.commits[:1] })
		w.pass(7 * time.Minute)
		assert.Zero(t, w.history().Hold)

		w.push(setting("two"))
		assert.Equal(t, "two", w.value(settings))
		assert.Equal(t, []string{"r1", "r2", "r1", "r1", "r2"}, w.revisions())
	})
}
