package main

import (
	"cmp"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

// deployer is the service account, beside a GitApp, whose rights the GitApp has. deploy/rbac.yaml names it too.
const deployer = "syncline-deployer"

// factory turns a GitApp into a SyncContext, and so decides what its author can do.
type factory struct {
	clock clock.Clock
	log   logr.Logger
	// renderer is given the cluster as the GitApp's account sees it.
	renderer func(app *GitApp, as cluster.Cluster) (render.Renderer, error)
	// repositories are globs on the URLs that may be read.
	repositories []string
	// unconfined are the namespaces whose GitApps may reach beyond them.
	unconfined []string
}

func (f factory) syncContext(app *GitApp, as cluster.Cluster) (_ *sync.SyncContext, err error) {
	cfg := f.config(app, as)
	cfg.App.Options = app.Spec.Options
	if !app.deleting() || app.Spec.DeletionPolicy != DeleteWithoutHooks {
		cfg.App.Repositories = []string{app.Spec.Source.RepoURL}
		if cfg.Renderer, err = f.renderer(app, cfg.Cluster); err != nil {
			return nil, err
		}
	}
	return sync.NewSyncContext(cfg)
}

// bareContext has nothing of the spec that could be wrong. That is enough to terminate an operation.
func (f factory) bareContext(app *GitApp, as cluster.Cluster) (*sync.SyncContext, error) {
	return sync.NewSyncContext(f.config(app, as))
}

// config has an empty source. Its Cluster impersonates for reads too, where a project's service account would
// cover only writes and leave the controller needing to read every Secret.
func (f factory) config(app *GitApp, as cluster.Cluster) sync.Config {
	return sync.Config{
		App: sync.App{
			Name: app.Name, Namespace: destination(app), DestinationCluster: permissions.Cluster{Name: "in-cluster"},
			// Beside the GitApp, so that two of one name and destination do not share their objects.
			InventoryNamespace: app.Namespace,
		},
		Cluster: as, Renderer: render.Objects(), Project: f.project(app.Namespace),
		Clock: f.clock, Logger: f.log.WithValues("gitapp", app.Namespace+"/"+app.Name),
		PollInterval: renewEvery, // the watch wakes a waiting operation sooner
	}
}

func destination(app *GitApp) string { return cmp.Or(app.Spec.Namespace, app.Namespace) }

func (f factory) project(namespace string) *permissions.Project {
	project := &permissions.Project{
		Name: namespace, SourceRepos: f.repositories,
		Destinations: []permissions.Destination{{Name: "in-cluster", Namespace: namespace}},
	}
	if slices.Contains(f.unconfined, namespace) {
		project.Destinations[0].Namespace = "*"
		project.ClusterResourceWhitelist = []permissions.ClusterResource{{Group: "*", Kind: "*"}}
	}
	return project
}
