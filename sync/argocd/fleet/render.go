package fleet

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/renderscope"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

// render configures and renders one application. Calls for several run at once.
func (w *walk) render(ctx context.Context, app *App) error {
	opts, err := w.configure(ctx, app)
	if err != nil {
		return classified(LayerApplication, err)
	}
	if err = w.sources.renderInto(ctx, app, opts); err != nil {
		app.renderAgain = func(ctx context.Context) error { return w.sources.renderInto(ctx, app, opts) }
	}
	return err
}

func (s *sources) renderInto(ctx context.Context, app *App, opts source.Options) error {
	// What a chart reads of the cluster is confined as the engine would confine it.
	at := app.Config.Sync.App
	ctx = renderscope.With(ctx, renderscope.Scope{Project: policyOf(app), Cluster: at.DestinationCluster, Namespace: at.Namespace})
	result, err := s.render(ctx, app.Application.Sources, opts)
	if err != nil {
		return classified(sync.LayerRender, err)
	}
	app.Rendered, app.documents = withhold(result)
	app.Config.Sync.Renderer = withholding{app.latest, result.Revision}
	if len(result.Manifests) == 0 {
		app.warn("no manifests found")
	}
	return nil
}

func (w *walk) configure(ctx context.Context, app *App) (source.Options, error) {
	cfg := w.fleet.cfg
	to, err := w.fleet.connect(ctx, app)
	if err != nil {
		return source.Options{}, err
	}
	base, opts := cfg.Sync, cfg.Options
	base.Cluster, base.App.Namespace = to.Cluster, cmp.Or(base.App.Namespace, to.Namespace, metav1.NamespaceDefault)
	opts.Cluster, opts.Source = to.Identity, w.optionsBelow(app.parent)
	opts.Source.Permissions = cfg.Options.Source.Permissions
	app.Application.Sources = slices.Clone(app.Application.Sources)
	for i, spec := range app.Application.Sources {
		if spec.Chart == "" {
			app.Application.Sources[i].TargetRevision = w.sources.replaced(ctx, spec.RepoURL, spec.TargetRevision)
		}
	}
	setup, err := argocd.Configure(base, app.Application, app.project, opts)
	if err != nil {
		return source.Options{}, err
	}
	if app.project != nil { // The Tree has those of the project, once.
		setup.Warnings = slices.DeleteFunc(setup.Warnings, func(message string) bool { return slices.Contains(app.project.Warnings, message) })
	}
	app.warn(setup.Warnings...)
	config := setup.Autosync()
	config.Interval, config.RendererFor = cfg.Interval, withholdingFor(config.RendererFor)
	if cfg.Adjust != nil {
		if err := cfg.Adjust(app.Application, &config); err != nil {
			return source.Options{}, err
		}
	}
	// The engine checks this too, but a parent's members are taken before any engine runs.
	if err := policyOf(app).CheckDestination(config.Sync.App.DestinationCluster, config.Sync.App.Namespace); err != nil {
		return source.Options{}, err
	}
	app.Config, app.latest = config, config.Sync.Renderer
	return setup.Source, nil
}

// optionsBelow are for the documents that a parent renders. What comes from a server cannot name this machine's disk.
func (w *walk) optionsBelow(parent *App) source.Options {
	opts := w.fleet.cfg.Options.Source
	if parent == nil {
		return opts
	}
	if parent.project != nil {
		opts.Permissions = policyOf(parent)
	}
	opts.AllowLocal = opts.AllowLocal && !slices.ContainsFunc(parent.Application.Sources, func(spec source.Spec) bool {
		return spec.Path != "" && !spec.IsLocal() || spec.Chart != ""
	})
	return opts
}

// withhold takes Argo CD's documents out of a render. They are not pruned either, in case a plain sync has written them.
func withhold(result render.Result) (own render.Result, documents []argocd.Document) {
	own = result
	own.Manifests, own.Withheld = make([]render.Manifest, 0, len(result.Manifests)), slices.Clip(result.Withheld)
	for _, m := range result.Manifests {
		if doc := (argocd.Document{Manifest: m}); doc.Kind() != "" {
			own.Withheld, documents = append(own.Withheld, m), append(documents, doc)
		} else {
			own.Manifests = append(own.Manifests, m)
		}
	}
	return own, documents
}

// withholding renders an application's own objects, by default at a revision.
type withholding struct {
	source   render.Renderer
	revision string
}

func (w withholding) Render(ctx context.Context, req render.Request) (render.Result, error) {
	req.Revision = cmp.Or(req.Revision, w.revision)
	result, err := w.source.Render(ctx, req)
	result, _ = withhold(result)
	return result, err
}

func (w withholding) Resolve(ctx context.Context, req render.Request) (string, error) {
	req.Revision = cmp.Or(req.Revision, w.revision)
	if resolver, ok := w.source.(render.Resolver); ok {
		return resolver.Resolve(ctx, req)
	}
	result, err := w.source.Render(ctx, req)
	return result.Revision, err
}

type rendererFor = func(context.Context, autosync.Source) (render.Renderer, error)

// withholdingFor keeps a rollback from sending the documents of an earlier revision to the cluster.
func withholdingFor(restore rendererFor) rendererFor {
	return func(ctx context.Context, recorded autosync.Source) (render.Renderer, error) {
		renderer, err := restore(ctx, recorded)
		if err != nil {
			return nil, err
		}
		return withholding{source: renderer}, nil
	}
}
