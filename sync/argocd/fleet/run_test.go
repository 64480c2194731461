package fleet_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/autosync"
)

// running is a call of Run in a test's bubble.
type running struct {
	*world
	fleet  *fleet.Fleet
	events []fleet.Event
	stop   func()
}

func (w *world) run() *running {
	r := &running{world: w}
	w.config.Interval = time.Hour
	w.config.OnEvent = func(event fleet.Event) {
		w.mu.Lock()
		defer w.mu.Unlock()
		r.events = append(r.events, event)
	}
	r.fleet = w.fleet()
	ctx, cancel := context.WithCancel(w.t.Context())
	ended := make(chan error, 1)
	go func() { ended <- r.fleet.Run(ctx) }()
	r.stop = func() {
		cancel()
		require.NoError(w.t, <-ended)
	}
	time.Sleep(time.Minute)
	synctest.Wait()
	return r
}

// push commits, and forgets the events so far.
func (r *running) push(content files) {
	r.mu.Lock()
	r.events = nil
	r.mu.Unlock()
	if len(content) > 0 {
		r.commit(content)
	}
	r.fleet.Refresh()
	time.Sleep(time.Minute)
	synctest.Wait()
}

// saw returns the applications that have had an event.
func (r *running) saw(what autosync.EventType) (names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range r.events {
		if event.Type == what {
			names = append(names, event.Application)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestRunFollowsApplicationsAsTheyComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newWorld(t, application("root", "namespace: shop", "namespace: argocd"), files{
			"root/set.yaml": set("apps"), "root/b.yaml": application("b"), "apps/a/c.yaml": configMap("a"), "b/c.yaml": configMap("b"),
		}).run()
		defer r.stop()
		assert.Equal(t, []string{"a", "b"}, r.saw(autosync.EventFinished))
		assert.Empty(t, r.saw(autosync.EventError))

		r.push(files{"apps/c/c.yaml": configMap("c"), "apps/a/d.yaml": configMap("a2")})
		assert.Equal(t, []string{"c"}, r.saw(fleet.EventAdded))
		assert.Empty(t, r.saw(fleet.EventChanged))
		assert.True(t, r.has("c") && r.has("a2"))

		r.push(files{"root/b.yaml": application("b", "path: b", "path: moved"), "moved/c.yaml": configMap("moved")})
		assert.Equal(t, []string{"b"}, r.saw(fleet.EventChanged))
		assert.True(t, r.has("moved") && !r.has("b"))

		r.push(files{"root/b.yaml": ""})
		assert.Equal(t, []string{"b"}, r.saw(fleet.EventGone))
		r.push(files{"moved/c.yaml": configMap("unseen")})
		time.Sleep(2 * time.Hour)
		assert.True(t, r.has("moved") && !r.has("unseen"), "it is neither deleted nor synced")
	})
}

func TestRunTakesNoFailureForAGoneApplication(t *testing.T) {
	for name, broken := range map[string]string{
		"a parent":  "apiVersion: v1\nkind: [",
		"a set":     strings.Replace(set("apps"), "{git:", "{plugin:", 1),
		"the whole": set("apps") + application("root"),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newWorld(t, application("root"), files{"root/set.yaml": set("apps"), "apps/a/c.yaml": configMap("a")}).run()
				defer r.stop()
				r.push(files{"root/set.yaml": broken, "apps/a/d.yaml": configMap("a2")})
				time.Sleep(2 * time.Hour)
				assert.NotEmpty(t, r.saw(autosync.EventError))
				assert.Empty(t, r.saw(fleet.EventGone))
				assert.True(t, r.has("a2"), "its loop goes on")
				r.push(files{"root/set.yaml": set("apps")})
				assert.Empty(t, slices.Concat(r.saw(fleet.EventGone), r.saw(fleet.EventAdded), r.saw(autosync.EventError)))
			})
		})
	}
}

func TestRunStopsWhatAProjectNoLongerPermits(t *testing.T) {
	for name, projects := range map[string]string{"narrowed": project("team", "other"), "removed": application("filler")} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newWorld(t, application("root")+inProject("team", application("a")), files{
					"root/p.yaml": project("team", "shop"), "a/c.yaml": configMap("a"), "filler/c.yaml": configMap("filler"),
				}).run()
				defer r.stop()
				require.True(t, r.has("a"))
				r.push(files{"root/p.yaml": projects, "a/d.yaml": configMap("a2")})
				time.Sleep(2 * time.Hour)
				assert.Equal(t, []string{"a"}, r.saw(autosync.EventError))
				assert.False(t, r.has("a2"))
			})
		})
	}
}

func TestWavesOrderOnlyTheFirstSyncOfRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, application("a")+inWave(1, application("next")), files{"a/web.yaml": deployment, "next/c.yaml": configMap("next")})
		w.cluster.Hold(deploymentKey)
		r := w.run()
		assert.Equal(t, []string{"next"}, r.saw(fleet.EventHeld))
		assert.False(t, r.has("next"))
		w.cluster.Release(deploymentKey)
		time.Sleep(time.Minute)
		assert.True(t, r.has("next"))
		r.stop()

		w.commit(files{"a/web.yaml": "apiVersion: v1\nkind: [", "next/d.yaml": configMap("next2")})
		r = w.run()
		defer r.stop()
		assert.True(t, r.has("next2"), "an installed application is not left unattended")
	})
}

func TestRunPrunesAParentsLastObjectOnlyWhileItHasMembers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newWorld(t, application("root"), files{"root/a.yaml": application("a"), "root/own.yaml": configMap("own"), "a/c.yaml": configMap("a")}).run()
		defer r.stop()
		r.push(files{"root/a.yaml": "", "root/own.yaml": ""})
		assert.True(t, r.has("own"))
		r.push(files{"root/a.yaml": application("a")})
		assert.False(t, r.has("own"))
	})
}

func TestRunFailsAtItsStartOnACycle(t *testing.T) {
	err := newWorld(t, application("a"), files{"a/a.yaml": application("a")}).fleet().Run(t.Context())
	assert.ErrorIs(t, err, sync.ErrInvalidInput)
}
