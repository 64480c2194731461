package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/appset"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/autosync"
)

// allVerbs are what the verbs do with --all.
var allVerbs = map[string]func(*session, context.Context, verb) (report, error){
	"manifests": (*session).manifestsOfAll,
	"plan":      (*session).inspectAll,
	"diff":      (*session).inspectAll,
	"status":    (*session).inspectAll,
	"sync":      (*session).syncAll,
	"run":       (*session).runAll,
	"list":      (*session).listDocuments,
}

// singleFlags are refused with --all, as they would give every application the same objects, source or cluster.
var singleFlags = slices.Concat([]string{"app", "resource", "state", "expect-plan", "depends-on", "cluster-name", "cluster-server", "root"},
	helmFlags, kustomizeFlags)

func (f *flags) registerAll(set *pflag.FlagSet) {
	set.BoolVar(&f.all, "all", false, "take every Application and ApplicationSet of --application, a file or a directory, and those that they render")
	set.StringVar(&f.clustersFile, "clusters", "", "a `FILE` of Argo CD's cluster Secrets, whose names and labels ApplicationSets generate from")
}

// takesMany reports whether a verb is for all the applications of --application.
func (f *flags) takesMany(v verb) bool { return f.all || v.name == "list" && f.applicationFile != "" }

func (f *flags) checkAll(v verb) error {
	var c usageCheck
	c.require(!f.given("clusters") || f.clustersFile != "", "--clusters needs a FILE")
	if isDirectory(f.applicationFile) {
		selecting := f.firstGiven(directoryFlags...)
		c.require(selecting == "" || f.path == "", "--%s could be for PATH or for the directory of --application: give the Application's file", selecting)
		f.elsewhere = directoryFlags
	}
	if !f.takesMany(v) {
		c.require(f.clustersFile == "" || f.applicationFile != "", "--clusters needs --application")
		return c.err()
	}
	const chooseOne = "leave out --all, and choose one with --app NAME"
	refused := f.firstGiven(singleFlags...)
	c.require(allVerbs[v.name] != nil, "%s is for one application, and does not take --all: %s", v.name, chooseOne)
	c.require(f.applicationFile != "", "--all needs --application FILE or DIR")
	c.require(f.path == "", "--all takes no PATH: each Application names its sources")
	c.require(refused == "" || allVerbs[v.name] == nil, "--%s is for one application, and does not go with %s", refused,
		choose("--all: "+chooseOne, "list --application: leave it out", v.name == "list"))
	c.require(f.output != outputMermaid, "-o mermaid is for one application, and does not go with --all")
	c.require(!f.loop.rollbackOnFailure || v.name != "sync", "with --all, only run takes --rollback-on-failure")
	c.require(!f.source.hardRefresh || v.name != "run", "run --all does not take --hard-refresh")
	return c.err()
}

// performAll reads the rules, which hold for every application, and runs a verb on all of them.
func (s *session) performAll(ctx context.Context, v verb) (report, error) {
	var result report
	err := s.loadRules(ctx)
	if err == nil {
		result, err = allVerbs[v.name](s, ctx, v)
	}
	if err != nil && !result.started {
		err = explainUnavailable(ctx, err)
	}
	return result, err
}

// fleetConfig returns the configuration for all the applications of --application. The caller must set its Connect.
func (s *session) fleetConfig(ctx context.Context) (fleet.Config, error) {
	f := &s.flags
	read := s.documentReader()
	documents, err := read(ctx)
	global, globalErr := s.globalProjects(ctx)
	clusters, clustersErr := parseFile(ctx, f.clustersFile, layerApplication, s.contents, appset.ParseClusters)
	if err := errors.Join(err, globalErr, clustersErr); err != nil {
		return fleet.Config{}, err
	}
	s.aimToken(documents)
	options := argocd.Options{
		ControlPlaneNamespace: f.argoNamespace, InstallationID: f.app.ArgoCD.InstallationID, TrackingLabel: f.app.ArgoCD.TrackingLabel,
		Source: s.sourceOptions(),
	}
	return fleet.Config{
		Documents: read, GlobalProjects: global, Clusters: clusters, Sync: s.baseConfig(), Options: options, Adjust: s.adjust,
		Replace: fleet.Replacement{Repository: f.source.repo, To: f.source.revision}, Interval: f.loop.interval,
	}, nil
}

// adjust overrides an application's settings with the flags.
func (s *session) adjust(app argocd.Application, config *autosync.Config) error {
	f := &s.flags
	if err := f.checkAgreement(app.App); err != nil {
		return err
	}
	config.Sync.App = f.over(config.Sync.App)
	config.Sync.App.IgnoreDifferences = slices.Concat(config.Sync.App.IgnoreDifferences, f.app.IgnoreDifferences)
	config.Policy = f.policyOver(config.Policy)
	if f.verbose {
		config.Sync.Logger = config.Sync.Logger.WithValues("application", app.App.Name)
	}
	return nil
}

// withFleet calls a method of the Fleet that a configuration describes.
func withFleet[T any](ctx context.Context, config fleet.Config, method func(*fleet.Fleet, context.Context) (T, error)) (none T, _ error) {
	applications, err := fleet.New(config)
	if err != nil {
		return none, err
	}
	return method(applications, ctx)
}

// renderAll finds and renders every application.
func (s *session) renderAll(ctx context.Context, config fleet.Config) (*fleet.Tree, error) {
	tree, err := withFleet(ctx, config, (*fleet.Fleet).Render)
	if err != nil {
		return nil, err
	}
	s.warn(tree.Warnings...)
	return tree, nil
}

// openAll renders every application for the cluster of its destination.
func (s *session) openAll(ctx context.Context) (*fleet.Tree, error) {
	config, err := s.fleetConfig(ctx)
	if err == nil {
		config.Connect, err = s.connectAll(nil)
	}
	if err != nil {
		return nil, err
	}
	tree, err := s.renderAll(ctx, config)
	if err != nil {
		return nil, err
	}
	for _, app := range tree.Apps {
		if app.Err == nil {
			app.Err = s.member(app).furnishOffline()
		}
	}
	return tree, nil
}
