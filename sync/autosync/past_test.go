package autosync_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/render"
)

func changingHook(image string) string {
	return strings.Replace(hook("PreSync, syncline.io/hook-when: changed"), "image: shop", "image: "+image, 1)
}

func TestAChangedHookIsReasonEnoughToSync(t *testing.T) {
	for _, plain := range []bool{false, true} {
		inWorld(t, autosync.Policy{Retry: autosync.Retry{Limit: new(1)}}, func(t *testing.T, w *world) {
			w.plain = plain
			w.commit(setting("1"), changingHook("v1"))
			w.start()
			w.push(setting("2"), changingHook("v1"))
			w.untilValue("2")
			require.Equal(t, 1, w.hookRuns())

			w.stop()
			w.commit(setting("2"), changingHook("v2"))
			w.start()
			w.pass(10 * time.Minute)
			require.Equal(t, 2, w.hookRuns())
			require.Equal(t, autosync.ReasonSynced, w.reason())

			w.cluster.Fail(migrate, "broken")
			w.push(setting("2"), changingHook("v3"))
			w.pass(10 * time.Minute)
			require.Equal(t, autosync.ReasonGaveUp, w.reason())
		})
	}
}

func TestALoopRendersAnUpgradeOnceItHasInstalled(t *testing.T) {
	inWorld(t, autosync.Policy{SelfHeal: true}, func(t *testing.T, w *world) {
		w.cfg.Sync.App.Options = []string{"HelmHooks=helm"}
		w.cfg.Sync.Renderer = render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
			return render.Bytes("app.yaml", []byte(setting(fmt.Sprint("upgrade: ", req.Upgrade)))).Render(ctx, req)
		})
		w.start()
		w.untilValue("upgrade: true")
		w.pass(10 * time.Minute)
		require.Len(t, w.attempts(), 2)
	})
}

func TestSelfHealRerunsOnlyAJobThatSomeoneHasDeleted(t *testing.T) {
	const job = `apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec: {ttlSecondsAfterFinished: 1, template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: shop}]}}}`
	for name, tt := range map[string]struct {
		finishes, stopped bool
		runs              int
	}{
		"it expires":                           {true, false, 1},
		"it expires while the loop is stopped": {true, true, 1},
		"it is deleted while it runs":          {false, false, 2},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, autosync.Policy{SelfHeal: true}, func(t *testing.T, w *world) {
				w.cluster.Hold(migrate)
				w.commit(job)
				w.start()
				if w.pass(time.Minute); tt.stopped {
					w.stop()
				}
				if tt.finishes {
					w.cluster.Release(migrate)
					w.pass(time.Second)
				}
				require.NoError(t, w.cluster.Remove(migrate))
				if tt.stopped {
					w.start()
				}
				w.pass(5 * time.Minute)
				require.Equal(t, tt.runs, w.hookRuns())
				require.Equal(t, autosync.ReasonSynced, w.reason())
			})
		})
	}
}
