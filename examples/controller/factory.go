package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/operator"
	"github.com/syncline-io/syncline/sync/render"
)

// deployer is the service account, in a GitApp's namespace, whose rights the GitApp has. deploy/rbac.yaml names it too.
const deployer = "syncline-deployer"

// factory configures the engine for a GitApp, and so decides what its author can do.
type factory struct {
	accounts *accounts
	// renderer is given the cluster as the GitApp's account sees it.
	renderer func(app *GitApp, as cluster.Cluster) (render.Renderer, error)
	// repositories are globs on the URLs that may be read.
	repositories []string
	// unconfined are the namespaces whose GitApps may also deploy to other namespaces, and deploy cluster-scoped objects.
	unconfined []string
}

// configure fills in the engine's Config for a GitApp. Its Cluster impersonates the deployer for reads too: a project's
// service account would cover only writes, and the controller would then need to read every Secret.
func (f factory) configure(ctx context.Context, app *GitApp, config *sync.Config) error {
	config.App = sync.App{ // without an owner: the objects are Git's, and may outlive the GitApp
		Name: app.Name, Namespace: destination(app), DestinationCluster: permissions.Cluster{Name: "in-cluster"},
		// The inventory is in the GitApp's namespace, so that two GitApps of one name and destination do not share objects.
		InventoryNamespace: app.Namespace,
		Options:            app.Spec.Options,
	}
	config.Project, config.Cluster = f.project(app.Namespace), nil // never the controller's own account
	as, release, err := f.accounts.open(app.Namespace)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, release)
	config.Cluster = as
	if app.DeletionTimestamp == nil || app.Spec.DeletionPolicy != operator.DeleteWithoutHooks {
		config.App.Repositories = []string{app.Spec.Source.RepoURL}
		config.Renderer, err = f.renderer(app, as)
	}
	return err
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
