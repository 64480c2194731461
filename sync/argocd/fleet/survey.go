package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/render"
)

// maxWalks limits the passes over the documents. It is enough to find a project, to apply it, and to drop what it forbids.
const maxWalks = 4

// survey builds a Tree from the documents, with [Config.Replace] applied.
func (f *Fleet) survey(ctx context.Context, renders bool) (*Tree, error) {
	documents, err := f.cfg.Documents(ctx)
	if err != nil {
		return nil, classified(LayerApplication, err)
	}
	f.destinations.forgetFailures()
	from := f.newSources()
	if from.replace, err = f.replacement(ctx, documents); err != nil {
		return nil, err
	}
	return f.walkAll(ctx, from, documents, renders)
}

// walkAll builds a Tree. It starts over if an AppProject turns up after one of its applications has been rendered without it.
func (f *Fleet) walkAll(ctx context.Context, from *sources, documents []argocd.Document, renders bool) (*Tree, error) {
	var assumed projects
	var w *walk
	for range maxWalks {
		w = &walk{fleet: f, sources: from, assumed: assumed, projects: projects{}, byName: map[string]*App{}, sets: map[string]render.Origin{}}
		if err := w.run(ctx, documents, renders); err != nil {
			return nil, err
		}
		if w.isSettled() {
			tree := w.tree()
			shareOwners(ctx, tree.Apps)
			return tree, nil
		}
		assumed = w.projects
	}
	return nil, invalid(fmt.Errorf("the projects %s are rendered by applications that they forbid: move them to the documents that the repository starts from",
		strings.Join(slices.Sorted(maps.Keys(w.unsettled())), ", ")))
}

// walk is one pass from the documents through all that they render.
type walk struct {
	fleet   *Fleet
	sources *sources
	// projects are the AppProjects that this walk has found, and assumed are those that the previous walk found.
	projects, assumed projects
	// top are the applications of the documents themselves.
	top     []*App
	byName  map[string]*App
	sets    map[string]render.Origin
	pending []*App
	// unbound are the applications whose project was not defined when they were reached.
	unbound  []*App
	warnings []sync.Warning
	// faults are the errors that fail the whole Tree.
	faults []error
}

func (w *walk) run(ctx context.Context, documents []argocd.Document, renders bool) error {
	w.top = w.take(ctx, nil, documents)
	if !renders {
		w.replaceInListed(ctx)
	}
	for renders && len(w.pending) > 0 && len(w.faults) == 0 && ctx.Err() == nil {
		batch := w.nextBatch()
		inParallel(w.fleet.cfg.Concurrency, batch, func(app *App) {
			if app.Err == nil {
				app.Err = w.render(ctx, app)
			}
		})
		for _, app := range batch {
			if app.Err == nil {
				app.members = w.take(ctx, app, app.documents)
			}
		}
	}
	if ctx.Err() != nil {
		return &sync.Error{Layer: sync.LayerRender, Code: sync.ErrUnavailable, Err: fmt.Errorf("finding the applications: %w", ctx.Err())}
	}
	if len(w.faults) > 0 {
		return invalid(errors.Join(w.faults...))
	}
	return nil
}

// take returns the applications that a parent's documents define, and records the AppProjects. parent is nil at the top.
func (w *walk) take(ctx context.Context, parent *App, documents []argocd.Document) (members []*App) {
	if parent != nil {
		if parent.Err = w.mayDefineProjects(parent, documents); parent.Err != nil {
			return nil
		}
	}
	for _, doc := range documents {
		at, applied, err := placeOf(doc.Manifest)
		if err != nil {
			w.warnings = append(w.warnings, sync.Warning{Message: faultIn(doc, "%w", err).Error()})
		}
		if !applied || len(w.byName) > MaxApplications {
			continue
		}
		var found []*App
		switch doc.Kind() {
		case argocd.KindProject:
			w.define(doc)
		case argocd.KindApplication:
			found = []*App{read(doc)}
		case argocd.KindApplicationSet:
			found = w.expand(ctx, parent, doc)
		}
		for _, app := range found {
			app.parent, app.place, app.Wave = parent, at, at.wave
			if parent != nil {
				app.Parent = parent.Name
			}
			w.add(app)
		}
		members = append(members, found...)
	}
	return members
}

func read(doc argocd.Document) *App {
	application, err := doc.Application()
	return &App{Name: doc.Object.GetName(), Document: doc, Application: application, Err: classified(LayerApplication, err)}
}

func (w *walk) add(app *App) {
	line := app.lineage()
	first, repeated := w.byName[app.Name]
	switch {
	case slices.Contains(line[:len(line)-1], app.Name):
		w.faults = append(w.faults, faultIn(app.Document, "the applications render one another in a cycle, %s: leave this one out of the source of %s",
			strings.Join(line[slices.Index(line, app.Name):], " -> "), app.Parent))
	case repeated:
		w.faults = append(w.faults, faultIn(app.Document, "the name is repeated: it is defined %s, and %s", first.provenance(), app.provenance()))
	case len(line) > MaxDepth:
		w.faults = append(w.faults, faultIn(app.Document, "more than %d applications render one another in a line, from %s", MaxDepth, line[0]))
	case len(w.byName) == MaxApplications:
		w.faults = append(w.faults, faultIn(app.Document, "there are more than %d applications", MaxApplications))
	}
	if !repeated {
		w.byName[app.Name] = app
	}
	if app.Err == nil {
		w.pending = append(w.pending, app)
	}
}

// lineage returns the names from the top down to the application's own.
func (a *App) lineage() (names []string) {
	for ; a != nil; a = a.parent {
		names = append(names, a.Name)
	}
	slices.Reverse(names)
	return names
}

func (a *App) provenance() string {
	text := "at " + a.Document.Origin.String()
	if a.Set != "" {
		text += " by the ApplicationSet " + a.Set
	}
	if a.Parent != "" {
		text += " of the application " + a.Parent
	}
	return text
}

func (w *walk) tree() *Tree {
	var order ordering
	order.waves(w.top, nil)
	w.fleet.mu.Lock()
	defer w.fleet.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(w.projects)) {
		w.fleet.defined[name] = true
		for _, message := range w.projects[name].Warnings {
			w.warnings = append(w.warnings, sync.Warning{Message: message})
		}
	}
	return &Tree{Apps: order.apps, Warnings: w.warnings, concurrency: w.fleet.cfg.Concurrency}
}
