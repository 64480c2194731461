package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	gosync "sync"

	"github.com/syncline-io/syncline/internal/redact"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/autosync"
)

// The types of event that [Fleet.Run] adds to those of its loops.
const (
	// EventPolled follows each poll that has found the applications. Its Application is empty.
	EventPolled autosync.EventType = "Polled"
	// EventAdded is an application that has appeared, and EventChanged one whose Application or project has changed.
	EventAdded   autosync.EventType = "Added"
	EventChanged autosync.EventType = "Changed"
	// EventHeld is a new application that waits for an earlier wave, or for a window of its parent.
	EventHeld autosync.EventType = "Held"
	// EventGone is an application that the documents no longer give. Its objects stay as they are.
	EventGone autosync.EventType = "Gone"
	// EventWarning is a warning of a [Tree] or an [App], when it first appears.
	EventWarning autosync.EventType = "Warning"
)

// Event is something that [Fleet.Run] or one of its loops has seen or decided.
type Event struct {
	// Application is empty for an event about the whole.
	Application string `json:"application,omitempty"`
	autosync.Event
}

// Refresh has Run poll now, as a Git webhook would. It does not block.
func (f *Fleet) Refresh() { signal(f.refresh) }

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// Run keeps an [autosync.Loop] running for each application until ctx ends, and then returns nil with no goroutine left. At
// each poll it starts the loops of new applications, restarts the loops of changed ones, and stops the loops of removed
// ones, whose objects it never deletes.
//
// Waves order only an application's first sync. If its parent or ApplicationSet cannot be rendered, its loop keeps running.
// Run fails if the first [Fleet.Render] does. Later failures are events, and are tried again.
func (f *Fleet) Run(ctx context.Context) error {
	if f.cfg.Connect == nil {
		return invalid(errors.New("there is no cluster to sync to: set Config.Connect"))
	}
	if !f.running.CompareAndSwap(false, true) {
		return invalid(errors.New("the fleet is running already"))
	}
	defer f.running.Store(false)
	s := &supervisor{fleet: f, members: map[string]*member{}, progress: make(chan struct{}, 1), polls: polls{request: f.Refresh}}
	defer s.loops.Wait()
	if err := s.poll(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	timer := f.cfg.Sync.Clock.NewTimer(f.cfg.Interval)
	defer timer.Stop()
	for {
		s.startThoseDue(ctx)
		select {
		case <-ctx.Done():
			return nil
		case <-s.progress:
			continue
		case <-f.refresh:
		case <-timer.C():
		}
		if err := s.poll(ctx); err != nil && ctx.Err() == nil {
			s.fail("", err)
		}
		timer.Reset(f.cfg.Interval)
	}
}

// supervisor is the state of one call of [Fleet.Run]. Other goroutines may only call emit, signal progress, and use polls.
type supervisor struct {
	fleet   *Fleet
	tree    *Tree
	members map[string]*member
	polls   polls
	// warned has the warnings of the last poll.
	warned   map[warning]bool
	progress chan struct{}
	loops    gosync.WaitGroup
	emitting gosync.Mutex
}

type warning struct{ application, message string }

func (s *supervisor) emit(application string, event autosync.Event) {
	if event.Time.IsZero() {
		event.Time = s.fleet.cfg.Sync.Clock.Now()
	}
	if show := s.fleet.cfg.OnEvent; show != nil {
		s.emitting.Lock()
		defer s.emitting.Unlock()
		show(Event{application, event})
	}
}

func (s *supervisor) tell(application string, what autosync.EventType, message string) {
	s.emit(application, autosync.Event{Type: what, Message: message})
}

func (s *supervisor) fail(application string, err error) {
	s.emit(application, autosync.Event{Type: autosync.EventError, Message: err.Error(), Err: err})
}

func (s *supervisor) poll(ctx context.Context) error {
	defer s.polls.begin()()
	tree, err := s.fleet.Render(ctx)
	if err != nil {
		return err
	}
	s.tree = tree
	s.tell("", EventPolled, "the applications have been found")
	s.warn()
	found := map[string]*App{}
	for _, app := range tree.Apps {
		found[app.Name] = app
		s.follow(app)
	}
	for _, name := range slices.Sorted(maps.Keys(s.members)) {
		if m := s.members[name]; found[name] == nil {
			s.miss(m, found)
		}
	}
	s.polls.publish(found) // Only now have the loops of changed and removed applications been stopped.
	for _, app := range tree.Apps {
		if loop := s.members[app.Name].loop; loop != nil && app.Err == nil && app.Rendered.Revision != loop.Status().Comparison.Revision {
			loop.Refresh()
		}
	}
	return nil
}

func (s *supervisor) warn() {
	now := map[warning]bool{}
	for _, app := range append([]*App{{Warnings: s.tree.Warnings}}, s.tree.Apps...) {
		for _, found := range app.Warnings {
			w := warning{app.Name, found.String()}
			if !s.warned[w] && !now[w] {
				s.tell(w.application, EventWarning, w.message)
			}
			now[w] = true
		}
	}
	s.warned = now
}

// follow takes in an application that a poll has found: it adds a new application, and stops the loop of a changed one.
func (s *supervisor) follow(app *App) {
	m, known := s.members[app.Name]
	switch {
	case !known:
		m = &member{}
		s.members[app.Name] = m
		if app.Document.Kind() != argocd.KindApplicationSet {
			s.tell(app.Name, EventAdded, "it is defined "+app.provenance())
		}
	case m.started != nil && !m.goesOnAs(app):
		// The loop must not outlast the document or the permissions that it was started with.
		change := changeBetween(m.started, app)
		m.stop()
		s.tell(app.Name, EventChanged, change)
	}
	m.app, m.examined = app, false
	if app.Err != nil {
		s.fail(app.Name, app.Err)
	}
}

func changeBetween(old, app *App) string {
	was := old.Config.Sync.App
	if app.Err == nil && (old.site != app.site || was.Namespace != app.Config.Sync.App.Namespace) {
		return fmt.Sprintf("its destination has changed: what it has in namespace %s of %s stays until it is deleted there",
			was.Namespace, cmp.Or(was.DestinationCluster.Name, redact.URL(was.DestinationCluster.Server)))
	}
	return "its Application, its project or what it renders has changed"
}

// miss stops and forgets an application that a poll has not found, unless an ancestor or its ApplicationSet has failed.
func (s *supervisor) miss(m *member, found map[string]*App) {
	for below := m.app; below != nil; below = below.parent {
		for _, name := range []string{below.Parent, setName(below.Set)} {
			above := found[name]
			if above == nil || above.Err == nil {
				continue
			}
			// The application may still be defined, so its loop keeps running, unless a project now forbids the ancestor.
			if errors.Is(above.Err, sync.ErrNotPermitted) {
				m.stop()
			}
			return
		}
	}
	m.stop()
	delete(s.members, m.app.Name)
	if m.app.Document.Kind() != argocd.KindApplicationSet {
		s.tell(m.app.Name, EventGone, "it is no longer defined, so it is no longer synced: its objects stay until you delete the application")
	}
}
