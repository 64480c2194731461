package fleet

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/syncline-io/syncline/internal/withhold"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

// namespaceTimeout bounds the one operation that a poll waits for.
const namespaceTimeout = 30 * time.Second

// member is an application under [Fleet.Run].
type member struct {
	// app is as the last poll has found it, and started as it was when its turn came, or nil before that.
	app, started *App
	// loop is nil before its turn, and for a parent that has only applications.
	loop *autosync.Loop
	end  func()
	// examined is set once its history has been read since the last poll, and held is why it waits.
	examined bool
	held     string
}

// stop pauses the loop's operation, and waits for that.
func (m *member) stop() {
	if m.loop != nil {
		m.end()
	}
	*m = member{app: m.app}
}

// goesOnAs reports whether what was started also serves the application as it is now.
func (m *member) goesOnAs(app *App) bool {
	old := m.started
	same := app.latest != nil && reflect.DeepEqual(old.settings(), app.settings())
	return same && (app.Err != nil && !errors.Is(app.Err, sync.ErrNotPermitted) || app.Err == nil && old.hasOnlyMembers() == app.hasOnlyMembers())
}

// settings are all that an application's documents say of its loop.
func (a *App) settings() []any {
	c := a.Config
	return []any{c.Sync.App, c.Sync.Project, c.Sync.Windows, c.Policy, c.HistoryLimit, a.Application.Project, a.Application.Sources}
}

// startThoseDue goes through the applications in their order, so that each knows whether those before it have passed.
func (s *supervisor) startThoseDue(ctx context.Context) {
	if ctx.Err() != nil || !slices.ContainsFunc(s.tree.Apps, func(app *App) bool { return s.members[app.Name].isPending() }) {
		return
	}
	blockers := map[string]string{}
	for _, app := range s.tree.Apps {
		m, blocker := s.members[app.Name], ""
		if i := slices.IndexFunc(app.After, func(name string) bool { return blockers[name] != "" }); i >= 0 {
			blocker = blockers[app.After[i]]
		}
		if m.isPending() {
			s.startIfDue(ctx, m, blocker)
		}
		if blocker == "" && !m.hasPassed() {
			blocker = app.Name
		}
		blockers[app.Name] = blocker
	}
}

func (m *member) isPending() bool { return m.started == nil && m.app.Err == nil }

func (s *supervisor) startIfDue(ctx context.Context, m *member, blocker string) {
	why := ""
	if blocker != "" {
		why = "its first sync waits until " + blocker + " is synced and healthy"
	} else if err := m.app.closedWindow(sync.Request{Automated: true}); err != nil {
		why = "its first sync waits for a window: " + err.Error()
	}
	if why != "" && !m.app.Config.Policy.Paused && !m.hasHistory(ctx) {
		if why != m.held {
			s.tell(m.app.Name, EventHeld, why)
		}
		m.held = why
		return
	}
	if m.app.Err = s.start(ctx, m); m.app.Err != nil {
		s.fail(m.app.Name, m.app.Err)
	}
}

// hasHistory keeps an earlier wave that is unwell from leaving an installed application unattended after a restart.
func (m *member) hasHistory(ctx context.Context) bool {
	if m.examined {
		return false
	}
	m.examined = true
	ledger, err := autosync.NewLedger(m.app.Config)
	if err != nil {
		return false
	}
	history, err := ledger.History(ctx)
	return err == nil && len(history.Entries) > 0
}

func (s *supervisor) start(ctx context.Context, m *member) error {
	app, config := m.app, m.app.Config
	sc, err := sync.NewSyncContext(config.Sync)
	if err != nil {
		return err
	}
	switch hollow, err := app.isHollow(ctx, sc); {
	case err != nil:
		return err
	case hollow:
		m.started = app
		return nil
	}
	if err := app.createNamespace(ctx, sc); err != nil {
		return err
	}
	name := app.Name
	source := app.latest
	if app.hasOnlyMembers() && !config.Policy.AllowEmpty {
		config.Policy.AllowEmpty, source = true, neverEmpty(source)
	}
	config.Sync.Renderer = &gated{Renderer: withhold.Renderer{Source: source, Kinds: documentKinds}, polls: &s.polls, app: app}
	config.Sync.Keep = func(key cluster.Key) string { return s.polls.latest(app).whyKeep(key) }
	config.OnEvent = func(event autosync.Event) {
		s.emit(name, event)
		signal(s.progress)
	}
	loop, err := autosync.NewLoop(config)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	m.started, m.loop, m.end = app, loop, func() { cancel(); <-done }
	s.loops.Go(func() {
		defer close(done)
		defer cancel()
		if err := loop.Run(ctx); err != nil {
			s.fail(name, err)
		}
	})
	return nil
}

// createNamespace is for a parent without objects. Its loop would find nothing to sync, and its members may need the namespace.
func (a *App) createNamespace(ctx context.Context, sc *sync.SyncContext) error {
	if !a.hasOnlyMembers() || !a.createsNamespace() || a.Config.Policy.Paused {
		return nil
	}
	request := sync.Request{Automated: true, Timeout: namespaceTimeout}
	plan, err := sc.Plan(ctx, request)
	if err == nil && len(plan.Changes()) > 0 {
		_, err = operate(ctx, sc, request)
	}
	return err
}

// neverEmpty lets a parent's loop prune its last object only for as long as the parent has members.
func neverEmpty(source render.Renderer) render.Renderer {
	return render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		result, err := source.Render(ctx, req)
		if err == nil && len(result.Manifests) == 0 {
			err = errors.New("it renders no applications any more, and no objects")
		}
		return result, err
	})
}

// hasPassed reports whether those after the member may begin.
func (m *member) hasPassed() bool {
	if m.app.Err != nil || m.started == nil {
		return false
	}
	// A parent that only compares would hold its members for good.
	if m.loop == nil || m.app.Config.Policy.Paused && len(m.app.documents) > 0 {
		return true
	}
	status := m.loop.Status()
	atRest := []autosync.Reason{autosync.ReasonSynced, autosync.ReasonNotPruned, autosync.ReasonSelfHealOff, autosync.ReasonPaused}
	if status.Operation.Active() || status.Comparison.Revision != m.app.Rendered.Revision || !slices.Contains(atRest, status.Decision.Reason) {
		return false
	}
	return !slices.ContainsFunc(status.Comparison.Unmet(), func(w sync.Wait) bool {
		object, _ := status.Comparison.Object(w.Object)
		return !object.Extraneous && (m.app.awaited || w.For != sync.WaitForHealth)
	})
}
