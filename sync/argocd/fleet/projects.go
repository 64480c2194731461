package fleet

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync/argocd"
)

const (
	argoGroup           = "argoproj.io"
	defaultProject      = "default"
	defaultControlPlane = "argocd"
)

// project is an AppProject with the global ones merged in, or else why it cannot be read.
type project struct {
	argocd.Project
	document argocd.Document
	err      error
}

type projects map[string]*project

func (p *project) isLike(other *project) bool {
	return other != nil && reflect.DeepEqual(p.document.Object.Object["spec"], other.document.Object.Object["spec"])
}

// define records an AppProject. A repeated name is allowed only with the same spec, as when a root
// application renders its own project.
func (w *walk) define(doc argocd.Document) {
	read, err := doc.Project()
	found, name := &project{read.Merge(w.fleet.cfg.GlobalProjects...), doc, err}, doc.Object.GetName()
	if first := w.projects[name]; first == nil {
		w.projects[name] = found
	} else if !first.isLike(found) {
		w.faults = append(w.faults, faultIn(doc, "the name is repeated: another project has it at %s", first.document.Origin))
	}
}

func (w *walk) projectOf(app *App) *project {
	return cmp.Or(w.projects[app.Application.Project], w.assumed[app.Application.Project])
}

// nextBatch returns the pending applications to render next, with their projects set. Applications whose project is unknown
// come last, as another application may yet render the project.
func (w *walk) nextBatch() (batch []*App) {
	for _, isDue := range []func(*App) bool{
		func(app *App) bool { return w.projectOf(app) != nil },
		func(app *App) bool { return app.Application.Project == defaultProject },
		func(*App) bool { return true },
	} {
		if batch = slices.DeleteFunc(slices.Clone(w.pending), func(app *App) bool { return !isDue(app) }); len(batch) > 0 {
			w.pending = slices.DeleteFunc(w.pending, isDue)
			break
		}
	}
	for _, app := range batch {
		app.Err = cmp.Or(w.admit(app), w.bind(app))
	}
	return batch
}

// bind sets an application's project. An undefined project is allowed only where that cannot bypass a project's limits.
func (w *walk) bind(app *App) error {
	name := app.Application.Project
	if found := w.projectOf(app); found != nil {
		app.project = &found.Project
		return classified(LayerApplication, found.err)
	}
	w.unbound = append(w.unbound, app)
	w.fleet.mu.Lock()
	defer w.fleet.mu.Unlock()
	switch {
	case app.parent != nil && app.parent.project != nil:
		return forbidden(faultIn(app.Document, "spec.project: %q is not defined, so nothing would limit it, while its parent %s is held to project %q: "+
			"name that project, or define this one", name, app.Parent, app.parent.Application.Project))
	case w.fleet.defined[name]:
		return invalid(faultIn(app.Document, "spec.project: %q is no longer defined: restore its AppProject", name))
	case name != defaultProject && len(w.projects)+len(w.assumed) > 0:
		return invalid(faultIn(app.Document, "spec.project: %q is not among the projects: give its AppProject too", name))
	}
	return nil
}

// admit checks that the parent's project permits the Application or ApplicationSet that the parent renders.
func (w *walk) admit(app *App) error {
	if app.parent == nil || app.parent.project == nil {
		return nil
	}
	kind := argocd.KindApplication
	if app.Set != "" {
		kind = argocd.KindApplicationSet
	}
	own := app.parent.Application.Project
	if app.Application.Project == own {
		if err := permits(app.parent, app.parent.Config.Sync.App.DestinationCluster, app.parent.Config.Sync.App.Namespace, kind, app.Name); err != nil {
			return forbidden(faultIn(app.Document, "the project of its parent %s does not permit it: %w", app.Parent, err))
		}
	} else if err := w.administers(app.parent, kind, app.Name); err != nil {
		return forbidden(faultIn(app.Document, "spec.project: must be %q, like that of its parent %s, which may not write to Argo CD's own namespace: %w",
			own, app.Parent, err))
	}
	return nil
}

func (w *walk) mayDefineProjects(parent *App, documents []argocd.Document) error {
	var errs []error
	for _, doc := range documents {
		if parent.project == nil || doc.Kind() != argocd.KindProject {
			continue
		}
		// Repeating a project that others have defined grants nothing.
		if known := w.projects[doc.Object.GetName()]; known != nil && known.isLike(&project{document: doc}) {
			continue
		}
		if err := w.administers(parent, argocd.KindProject, doc.Object.GetName()); err != nil {
			errs = append(errs, forbidden(faultIn(doc, "only an application that may write to Argo CD's own namespace can define a project: %w", err)))
		}
	}
	return errors.Join(errs...)
}

// administers fails unless a parent may write to Argo CD's own namespace, in which an Application may name any project.
func (w *walk) administers(parent *App, kind, name string) error {
	return permits(parent, inCluster, cmp.Or(w.fleet.cfg.Options.ControlPlaneNamespace, defaultControlPlane), kind, name)
}

func permits(parent *App, cluster permissions.Cluster, namespace, kind, name string) error {
	return policyOf(parent).CheckObject(cluster, permissions.Object{Group: argoGroup, Kind: kind, Namespace: namespace, Name: name})
}

// policyOf returns the policy of an application's project. It is nil, which permits everything, if app is nil or has no
// project. An invalid project permits nothing.
func policyOf(app *App) *permissions.Policy {
	if app == nil || app.project == nil {
		return nil
	}
	return compile(*app.project)
}

func compile(project argocd.Project) *permissions.Policy {
	policy, err := permissions.Compile(project.Permissions)
	if err != nil {
		return &permissions.Policy{}
	}
	return policy
}

// mayContact fails if every document that names a repository is in a project, among the documents, that forbids it.
func (f *Fleet) mayContact(repository string, documents []argocd.Document) (denial error) {
	policies := map[string]*permissions.Policy{}
	for _, doc := range documents {
		if doc.Kind() == argocd.KindProject {
			read, _ := doc.Project() // An unreadable project permits nothing.
			policies[doc.Object.GetName()] = compile(read.Merge(f.cfg.GlobalProjects...))
		}
	}
	for _, doc := range documents {
		for _, ref := range References([]argocd.Document{doc}) {
			if !sameRepository(ref.Repository, repository) {
				continue
			}
			if denial = policies[projectNamedBy(doc)].CheckRepository(ref.Repository); denial == nil {
				return nil
			}
		}
	}
	return denial
}

// projectNamedBy returns the project of an Application, or of an ApplicationSet's template.
func projectNamedBy(doc argocd.Document) string {
	own, _, _ := unstructured.NestedString(doc.Object.Object, "spec", "project")
	generated, _, _ := unstructured.NestedString(doc.Object.Object, "spec", "template", "spec", "project")
	return cmp.Or(own, generated, defaultProject)
}

// isSettled reports whether every application was checked against the projects as they stand at the end of the walk.
func (w *walk) isSettled() bool { return len(w.unsettled()) == 0 }

func (w *walk) unsettled() map[string]bool {
	names := map[string]bool{}
	for name, assumed := range w.assumed {
		if !assumed.isLike(w.projects[name]) {
			names[name] = true
		}
	}
	for _, app := range w.unbound {
		name := app.Application.Project
		if w.projects[name] != nil || app.Err == nil && name != defaultProject && len(w.projects) > 0 {
			names[name] = true
		}
	}
	return names
}
