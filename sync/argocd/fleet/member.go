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

// namespaceTimeout limits the sync that creates a parent's namespace, which is the only operation that a poll waits for.
const namespaceTimeout = 30 * time.Second

// member is what [Fleet.Run] keeps for one application: its latest definition and its loop.
type member struct {
	// app is the application as the last poll found it. started is the application as it was when started,
	// or nil until then.
	app, started *App
	// loop syncs the application. It is nil until the start, and for a parent that has only child applications.
	loop *autosync.Loop
	end  func()
	// examined is set once the history has been read since the last poll. held says why the first sync is waiting.
	examined bool
	held     string
}

// stop ends the loop, which pauses any running operation, and waits until the loop has returned.
func (m *member) stop() {
	if m.loop != nil {
		m.end()
	}
	*m = member{app: m.app}
}

// goesOnAs reports whether the running loop still fits the application as it is now, and so needs no restart.
func (m *member) goesOnAs(app *App) bool {
	old := m.started
	same := app.latest != nil && reflect.DeepEqual(old.settings(), app.settings())
	return same && (app.Err != nil && !errors.Is(app.Err, sync.ErrNotPermitted) || app.Err == nil && old.hasOnlyMembers() == app.hasOnlyMembers())
}

// settings returns everything in an application's documents that configures its loop.
func (a *App) settings() []any {
	c := a.Config
	return []any{c.Sync.App, c.Sync.Project, c.Sync.Windows, c.Policy, c.HistoryLimit, a.Application.Project, a.Application.Sources}
}

// startThoseDue starts each application that no longer has to wait. It visits them in the Tree's order, so that it knows for
// each whether the applications before it are ready.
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

// hasHistory reports whether the application has been synced before, so that after a restart it need not wait for an
// unhealthy earlier wave. It reads the history once for each poll, and is false on later calls.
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

// createNamespace creates the namespace of a parent that has CreateNamespace=true and no objects. Its loop would find
// nothing to sync, but its child applications may need the namespace.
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

// neverEmpty makes an empty render an error, so that a parent's loop may prune its last object only while the parent still
// renders child applications.
func neverEmpty(source render.Renderer) render.Renderer {
	return render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		result, err := source.Render(ctx, req)
		if err == nil && len(result.Manifests) == 0 {
			err = errors.New("it renders no applications any more, and no objects, so nothing is pruned without allowEmpty")
		}
		return result, err
	})
}

// hasPassed reports whether the applications that wait for this one may begin.
func (m *member) hasPassed() bool {
	if m.app.Err != nil || m.started == nil {
		return false
	}
	// A parent without automated sync would hold back its child applications forever.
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
