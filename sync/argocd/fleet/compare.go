package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/preview"
)

// Difference is what changes in one application from one [Tree] to another.
type Difference struct {
	// Before and After are the application in the base Tree and the head Tree, or nil where the Tree lacks it.
	Before, After *App
	// Application has the changes to the objects, to the Application itself, and to the ApplicationSets
	// and AppProjects that it renders.
	preview.Application
	// Err is the Err of either side. There are no objects then, and its text is among the Errors.
	Err error
}

// Compare returns a Difference for every application of head, and then for those that only base has. Both Trees come from
// [Fleet.Render], usually of two Fleets with different [Config.Replace]. Give the base
// [source.Options.AllowMissingPath], so that the objects of a new path count as new.
//
// An application is left out if its parent or ApplicationSet has failed in the other Tree, as it is then unknown whether
// that Tree has the application.
func Compare(base, head *Tree) []Difference {
	before, after := base.byName(), head.byName()
	var all []Difference
	for _, app := range head.Apps {
		if was := before[app.Name]; was != nil || !mayBeHiddenIn(before, app) {
			all = append(all, difference(was, app))
		}
	}
	for _, app := range base.Apps {
		if after[app.Name] == nil && !mayBeHiddenIn(after, app) {
			all = append(all, difference(app, nil))
		}
	}
	return all
}

func (t *Tree) byName() map[string]*App {
	apps := make(map[string]*App, len(t.Apps))
	for _, app := range t.Apps {
		apps[app.Name] = app
	}
	return apps
}

func mayBeHiddenIn(other map[string]*App, app *App) bool {
	for ; app != nil; app = app.parent {
		for _, name := range []string{app.Parent, setName(app.Set)} {
			if origin := other[name]; origin != nil && origin.Err != nil {
				return true
			}
		}
	}
	return false
}

func difference(before, after *App) Difference {
	d, app := Difference{Before: before, After: after}, cmp.Or(after, before)
	switch {
	case after != nil && after.Err != nil:
		d.Err = after.Err
	case before != nil && before.Err != nil:
		d.Err = atBase(before.Err)
	default:
		d.Application = preview.Compare(before.side(), after.side(), app.Config.Sync.SensitiveAnnotations...)
		d.explainRemovals()
	}
	d.Name = app.Name
	if d.Err != nil {
		d.Errors = []string{d.Err.Error()}
	}
	return d
}

// explainRemovals adds a reason to each object that has left the application but that a sync would not delete.
func (d Difference) explainRemovals() {
	for i, o := range d.Objects {
		switch {
		case o.Action != sync.ActionDelete || slices.Contains(documentKinds, o.Key.GroupKind().String()):
		case d.After == nil:
			d.Objects[i].Reason = "its Application was removed, but the object stays until you delete the application"
		case d.After.site == d.Before.site && d.After.whyKeep(o.Key) != "":
			d.Objects[i].Action, d.Objects[i].Reason = sync.ActionKeep, d.After.whyKeep(o.Key)
		}
	}
}

func atBase(err error) error {
	var errs []error
	for _, found := range sync.Errors(classified(sync.LayerRender, err)) {
		failure := *found
		failure.Err = fmt.Errorf("at the base revision: %w", found.Err)
		errs = append(errs, &failure)
	}
	return errors.Join(errs...)
}

// side returns the application as one side of a comparison. The Applications that it renders are left out, as each is
// compared in its own Difference.
func (a *App) side() preview.Render {
	if a == nil {
		return preview.Render{}
	}
	side := preview.Render{Result: a.Rendered, Namespace: a.Config.Sync.App.Namespace}
	side.Manifests = slices.Clip(side.Manifests)
	others := slices.DeleteFunc(slices.Clone(a.documents), func(doc argocd.Document) bool { return doc.Kind() == argocd.KindApplication })
	for _, doc := range append(others, a.Document) {
		if doc.Object.GetNamespace() == "" { // Do not default to the destination, which may change.
			doc.Object = doc.Object.DeepCopy()
			doc.Object.SetNamespace(defaultControlPlane)
		}
		side.Manifests = append(side.Manifests, doc.Manifest)
	}
	return side
}
