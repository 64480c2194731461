package manual_test

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/helm"
	"github.com/syncline-io/syncline/sync/render/kustomize"
	"github.com/syncline-io/syncline/sync/render/source"
)

// The samples of the pages on renderers and sources. They are only compiled.

func _(appData, projectData []byte, cluster cluster.Cluster) error {
	apps, appErr := argocd.ParseApplications("app.yaml", appData)
	projects, projectErr := argocd.ParseProjects("project.yaml", projectData)
	if err := errors.Join(appErr, projectErr); err != nil {
		return err
	}
	setup, err := argocd.Configure(sync.Config{Cluster: cluster}, apps[0], &projects[0], argocd.Options{})
	if err != nil {
		return err
	}
	loop, err := autosync.NewLoop(setup.Autosync()) // or sync.NewSyncContext(setup.Config), and Sync with setup.Request
	return errors.Join(err, loop.Run(context.Background()))
}

func _(token string) error {
	repo, err := git.NewRepository(git.RepositoryOptions{URL: "https://github.com/acme/shop.git", Token: token})
	if err != nil {
		return err
	}
	renderer := git.New(repo, git.Options{Revision: "main", Path: "deploy"})
	_, err = renderer.Resolve(context.Background(), render.Request{})
	return err
}

func _() render.Renderer {
	renderer := kustomize.New(os.DirFS("repo"), "overlays/prod", kustomize.Options{
		Namespace: "shop",
		Images:    []string{"nginx=mirror/nginx:1.27"},
	})
	return renderer
}

func _(cluster cluster.Cluster) render.Renderer {
	renderer := helm.New(os.DirFS("repo"), "charts/shop", helm.Options{
		ReleaseName: "shop",
		Namespace:   "shop",
		Cluster:     cluster, // for .Capabilities
		ValueFiles:  []helm.File{{Path: "values-prod.yaml"}, {Path: "/envs/prod/*.yaml"}},
		Parameters:  []helm.Parameter{{Name: "image.tag", Value: "1.10"}},
	})
	return renderer
}

func _(source render.Renderer, nextBoundary func(time.Time) time.Time, isNight func(time.Time) bool, scaleToZero func([]render.Manifest) error) render.Renderer {
	renderer := render.Transform(source, func(_ context.Context, req render.Request, result *render.Result) error {
		result.ValidUntil = nextBoundary(req.Time)
		if isNight(req.Time) {
			return scaleToZero(result.Manifests)
		}
		return nil
	})
	return renderer
}

func _(cluster cluster.Cluster) (render.Renderer, error) {
	cache := source.NewCache(source.CacheOptions{}) // one for all applications

	renderer, err := source.New([]source.Spec{{
		RepoURL:        "https://git.example.com/retail/shop",
		TargetRevision: "main",
		Path:           "overlays/prod",
		Kustomize:      &source.Kustomize{Images: []string{"shop:$ARGOCD_APP_REVISION_SHORT"}},
	}}, source.Options{App: "shop", Namespace: "shop", Cluster: cluster, Cache: cache})
	return renderer, err
}

func _(options *source.Options) {
	options.Plugins = map[string]source.Command{"cue": {Args: []string{"cue", "export", "--out", "yaml"}}}
}
