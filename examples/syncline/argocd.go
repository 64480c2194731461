package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/appset"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/render"
)

// loadArgoCD reads --clusters, and then --application, --project and --global-project, of which it reports all faults.
func (s *session) loadArgoCD(ctx context.Context, v verb) (err error) {
	f := &s.flags
	if s.clusters, err = parseFile(ctx, f.clustersFile, layerApplication, s.contents, appset.ParseClusters); err != nil {
		return err
	}
	var applications []argocd.Application
	documents, appErr := s.applicationDocuments(ctx)
	if appErr == nil {
		applications, appErr = s.readApplications(ctx, documents, v)
	}
	projects, projectErr := parseFile(ctx, f.projectFile, layerProject, s.contents, argocd.ParseProjects)
	global, globalErr := s.globalProjects(ctx)
	if err := errors.Join(appErr, projectErr, globalErr); err != nil {
		return err
	}
	for i, project := range projects {
		projects[i] = project.Merge(global...)
	}
	if len(applications) == 0 {
		return s.takeProjectAlone(projects)
	}
	app, err := f.chooseApplication(applications)
	if err != nil {
		return err
	}
	if len(projects) > 0 {
		// Configure reports a project of the wrong name.
		s.project = &projects[max(0, slices.IndexFunc(projects, func(p argocd.Project) bool { return p.Permissions.Name == app.Project }))]
	} else if i := slices.IndexFunc(documents, isProject); i >= 0 {
		s.warn(sync.Warning{Origin: render.Origin{File: documents[i].Origin.File}, Message: "its AppProject is not enforced unless the file is given as --project too"})
	}
	return s.takeApplication(app)
}

// readApplications returns the Applications of --application, or else the one that --app names and an ApplicationSet
// there generates.
func (s *session) readApplications(ctx context.Context, documents []argocd.Document, v verb) ([]argocd.Application, error) {
	switch f := &s.flags; {
	case !mayBeGenerated(f.app.Name, documents):
		return s.applicationsAmong(ctx, documents)
	case f.review.base != "":
		return nil, usageError("%s has an ApplicationSet, which needs --all with --base%s", f.applicationFile,
			choose("", ": give that in place of --app", f.app.Name != ""))
	case f.app.Name == "":
		return nil, usageError("%s has an ApplicationSet, which needs %s--app with one of the names that syncline list --application shows",
			f.applicationFile, choose("", "--all, or ", allVerbs[v.name] != nil))
	default:
		return s.listApplications(ctx, v)
	}
}

// applicationsAmong reads the Applications among the documents of --application, and fails if there is none. If --app
// names one of them, it reads only that one, so that a fault in another does not matter.
func (s *session) applicationsAmong(ctx context.Context, documents []argocd.Document) (all []argocd.Application, err error) {
	file := s.flags.applicationFile
	if named := applicationsNamed(s.flags.app.Name, documents); len(named) > 0 {
		documents = named
	} else if !s.head.versioned && !isDirectory(file) {
		return parseFile(ctx, file, layerApplication, s.contents, argocd.ParseApplications)
	}
	for _, doc := range documents {
		if doc.Kind() == argocd.KindApplication {
			app, appErr := doc.Application()
			all, err = append(all, app), errors.Join(err, appErr)
		}
	}
	if len(all) == 0 {
		return nil, s.flags.lacksApplications()
	}
	if err != nil {
		return nil, &sync.Error{Layer: layerApplication, Code: sync.ErrInvalidInput, Err: err}
	}
	return all, nil
}

func applicationsNamed(name string, documents []argocd.Document) []argocd.Document {
	return slices.DeleteFunc(slices.Clone(documents), func(doc argocd.Document) bool {
		return name == "" || doc.Kind() != argocd.KindApplication || doc.Object.GetName() != name
	})
}

// mayBeGenerated reports whether the documents have an ApplicationSet, and no Application of that name. An empty name matches any.
func mayBeGenerated(name string, documents []argocd.Document) bool {
	isSet := func(doc argocd.Document) bool { return doc.Kind() == argocd.KindApplicationSet }
	isNamed := func(doc argocd.Document) bool {
		return doc.Kind() == argocd.KindApplication && (name == "" || doc.Object.GetName() == name)
	}
	return slices.ContainsFunc(documents, isSet) && !slices.ContainsFunc(documents, isNamed)
}

// listApplications returns the Applications of --application with those that its ApplicationSets generate. It fails for a
// fault in the one that --app names, or in an ApplicationSet if that one is not found.
func (s *session) listApplications(ctx context.Context, v verb) (all []argocd.Application, _ error) {
	tree, err := s.listAtRevision(ctx, v)
	if err != nil {
		return nil, err
	}
	for _, app := range tree.Apps {
		switch {
		case app.Name == s.flags.app.Name:
			return []argocd.Application{app.Application}, app.Err
		case app.Document.Kind() == argocd.KindApplicationSet:
			err = errors.Join(err, app.Err)
		case app.Err == nil:
			all = append(all, app.Application)
		}
	}
	if len(all) == 0 && err == nil {
		err = usageError("--app is %q, but the ApplicationSets of %s generate no application", s.flags.app.Name, s.flags.applicationFile)
	}
	return all, err
}

// listAtRevision lists the applications with --revision and --repo taken as --all takes them, and so uses up both flags.
// It leaves them to override the chosen application's sources if the revision cannot be meant for a branch of the documents.
func (s *session) listAtRevision(ctx context.Context, v verb) (*fleet.Tree, error) {
	config, err := s.fleetConfig(ctx)
	if err != nil {
		return nil, err
	}
	f, replace := &s.flags, config.Replace
	if replace.To != "" && !strings.Contains(replace.To, ",") && f.path == "" && v.hasSources && !v.takesID {
		branches, err := withFleet(ctx, config, (*fleet.Fleet).Branches)
		if err != nil {
			return nil, err
		}
		if len(branches) > 0 {
			config.Replace.Repository, config.Replace.From = branches[0].Repository, branches[0].Revision
			f.credentials.tokenFor, f.source.repo, f.source.revision = s.tokenSite(), "", ""
			return withFleet(ctx, config, (*fleet.Fleet).List)
		}
	}
	config.Replace = fleet.Replacement{}
	return withFleet(ctx, config, (*fleet.Fleet).List)
}

func (f *flags) chooseApplication(all []argocd.Application) (argocd.Application, error) {
	var names []string
	var chosen []argocd.Application
	for _, app := range all {
		names = append(names, app.App.Name)
		if f.app.Name == "" || f.app.Name == app.App.Name {
			chosen = append(chosen, app)
		}
	}
	switch list := strings.Join(names, ", "); {
	case len(chosen) == 1:
		return chosen[0], nil
	case len(chosen) == 0:
		return argocd.Application{}, usageError("--app is %q, but %s has no Application of that name, only %s", f.app.Name, f.applicationFile, list)
	case f.app.Name == "":
		return argocd.Application{}, usageError("%s has several Applications: choose one of %s with --app", f.applicationFile, list)
	default:
		return argocd.Application{}, usageError("%s has several Applications named %q: give a file with one", f.applicationFile, f.app.Name)
	}
}

func (s *session) takeProjectAlone(projects []argocd.Project) error {
	if len(projects) > 1 {
		return usageError("%s has %d AppProjects: give a file with one, or an --application that names one", s.flags.projectFile, len(projects))
	}
	if len(projects) == 1 {
		s.project = &projects[0]
		s.warnOf(s.project.Warnings)
	}
	return nil
}

// takeApplication configures the session from an Application. The flags override its settings.
func (s *session) takeApplication(app argocd.Application) error {
	f := &s.flags
	app.App.DestinationCluster = withInClusterTwin(app.App.DestinationCluster)
	if err := f.checkAgreement(app.App); err != nil {
		return err
	}
	// The real Renderer is made later, from the sources with the flags applied.
	setup, err := argocd.Configure(sync.Config{App: f.app, Renderer: render.Objects()}, app, s.project, argocd.Options{
		ControlPlaneNamespace: f.argoNamespace,
		InstallationID:        f.app.ArgoCD.InstallationID,
		TrackingLabel:         f.app.ArgoCD.TrackingLabel,
		Cluster:               f.app.DestinationCluster,
	})
	if err != nil {
		return &sync.Error{Layer: layerApplication, Code: sync.ErrInvalidInput, Err: err}
	}
	s.warnOf(setup.Warnings)
	s.application = app
	f.app = f.over(setup.Config.App)
	if f.request.Automated {
		f.request.Prune = choose(setup.Request.Prune, f.request.Prune, f.given("prune"))
		f.request.AllowEmpty = choose(setup.Request.AllowEmpty, f.request.AllowEmpty, f.given("allow-empty"))
	}
	return nil
}

// warnOfMembers warns if an Application that is given without --all renders other Applications or ApplicationSets.
func (s *session) warnOfMembers() {
	isParent := slices.ContainsFunc(s.desired.Manifests, func(m render.Manifest) bool {
		kind := argocd.Document{Manifest: m}.Kind()
		return kind == argocd.KindApplication || kind == argocd.KindApplicationSet
	})
	if isParent && s.flags.applicationFile != "" {
		s.warn(applicationWarning(s.application, "it renders Applications or ApplicationSets"+choose(
			", which are only objects for Argo CD unless --all takes them as applications",
			": their objects are not deleted, so run delete --app NAME for each", s.flags.request.Delete)))
	}
}

func applicationWarning(app argocd.Application, message string) sync.Warning {
	return sync.Warning{Origin: app.Origin, Message: fmt.Sprintf("Application/%s: %s", app.App.Name, message)}
}

func (s *session) warnOf(messages []string) {
	for _, message := range messages {
		s.warn(sync.Warning{Message: message})
	}
}
