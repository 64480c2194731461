package autosync_test

import (
	"context"
	"maps"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/render"
)

var database = configMapKey("database")

// directory is a source of files in place of the world's repository.
type directory struct {
	*world
	files fstest.MapFS
}

// inDirectory has a loop that has synced settings.yaml and database.yaml, beside a file that has always been empty.
func inDirectory(t *testing.T, policy autosync.Policy, test func(t *testing.T, d directory)) {
	t.Helper()
	inWorld(t, policy, func(t *testing.T, w *world) {
		d := directory{w, fstest.MapFS{
			"settings.yaml": {Data: []byte(setting("a"))}, "database.yaml": {Data: []byte(configMap("database", "a"))}, "unused.yaml": {},
		}}
		w.cfg.Sync.Renderer = render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
			var files fstest.MapFS
			w.change(func() { files = maps.Clone(d.files) })
			return render.Dir(files, render.DirOptions{}).Render(ctx, req)
		})
		w.start()
		require.Zero(t, w.untilValue("a"), "an empty file delayed a sync that prunes nothing")
		test(t, d)
	})
}

func (d directory) write(name, text string) {
	d.change(func() { d.files[name] = &fstest.MapFile{Data: []byte(text)} })
	d.loop.Refresh()
	synctest.Wait()
}

func (d directory) untilPruned() time.Duration {
	return d.until(func() bool { return d.cluster.Object(database) == nil })
}

func TestAFileThatIsEmptyForAMomentLosesNoObject(t *testing.T) {
	for name, text := range map[string]string{"empty": "", "a comment": "# Generated.\n---\n", "half a word": "apiVer"} {
		for _, selfHeal := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				inDirectory(t, autosync.Policy{Prune: true, SelfHeal: selfHeal}, func(t *testing.T, d directory) {
					uid := d.cluster.Object(database).GetUID()
					d.write("database.yaml", text)
					for range 9 { // No number of renders makes up for the time.
						d.pass(time.Second)
						d.loop.HardRefresh()
					}
					assert.Equal(t, autosync.ReasonEmptyFile, d.reason())
					assert.Contains(t, d.loop.Status().Decision.Message, "database.yaml")
					synctest.Wait()
					d.change(func() { d.files["database.yaml"] = &fstest.MapFile{Data: []byte(configMap("database", "b"))} })
					d.pass(time.Second)
					assert.Equal(t, "b", d.value(database))
					assert.Equal(t, uid, d.cluster.Object(database).GetUID())
				})
			})
		}
	}
}

func TestWhenTheObjectsOfAFileArePruned(t *testing.T) {
	for name, tt := range map[string]struct {
		change func(directory)
		after  time.Duration
	}{
		"it is emptied": {func(d directory) { d.write("database.yaml", "") }, 10 * time.Second},
		"it is removed": {func(d directory) {
			d.change(func() { delete(d.files, "database.yaml") })
			d.loop.Refresh()
		}, 0},
		"it has another object": {func(d directory) { d.write("database.yaml", configMap("other", "a")) }, 0},
		"it is emptied while the loop is stopped": {func(d directory) {
			d.stop()
			d.write("database.yaml", "")
			d.pass(time.Minute)
			d.start()
		}, 10 * time.Second},
		"the loop restarts while it waits": {func(d directory) {
			d.write("database.yaml", "")
			d.pass(9 * time.Second)
			d.restart()
		}, 10 * time.Second},
		"it is emptied a second time": {func(d directory) {
			for _, text := range []string{"", configMap("database", "a"), "{", ""} {
				d.pass(6 * time.Second)
				d.write("database.yaml", text)
			}
		}, 10 * time.Second},
		"another is emptied meanwhile": {func(d directory) {
			d.write("database.yaml", "")
			d.pass(6 * time.Second)
			d.write("next.yaml", "")
		}, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			inDirectory(t, autosync.Policy{Prune: true}, func(t *testing.T, d directory) {
				tt.change(d)
				assert.Equal(t, tt.after, d.untilPruned())
			})
		})
	}
}

func TestAnEmptyFileDelaysNothingWithoutPruning(t *testing.T) {
	inDirectory(t, autosync.Policy{}, func(t *testing.T, d directory) {
		d.write("database.yaml", "")
		d.write("settings.yaml", setting("b"))
		assert.Zero(t, d.untilValue("b"))
	})
}

func TestAnEmptyFileDoesNotEndAStuckOperation(t *testing.T) {
	inDirectory(t, autosync.Policy{Prune: true}, func(t *testing.T, d directory) {
		d.cluster.Hold(web)
		d.write("web.yaml", deployment("shop"))
		d.pass(time.Minute)
		running := d.loop.Status().Operation
		require.True(t, running.Active())
		d.write("database.yaml", "")
		d.pass(5 * time.Second)
		d.write("database.yaml", configMap("database", "a"))
		d.pass(6 * time.Second)
		assert.Equal(t, running.ID, d.loop.Status().Operation.ID)
	})
}

func TestTheOnlyFileMayBeEmptyForAMomentUnderAllowEmpty(t *testing.T) {
	inWorld(t, autosync.Policy{Prune: true, AllowEmpty: true}, func(t *testing.T, w *world) {
		w.commit(setting("a"))
		w.start()
		w.untilValue("a")
		w.push("")
		assert.Equal(t, 10*time.Second, w.untilValue(""))
	})
}
