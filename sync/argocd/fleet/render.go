package fleet

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/renderscope"
	"github.com/syncline-io/syncline/internal/withhold"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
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
	own, documents := withhold.From(result, documentKinds)
	for _, m := range documents {
		app.documents = append(app.documents, argocd.Document{Manifest: m})
	}
	app.Rendered, app.Config.Sync.Renderer = own, withhold.Renderer{Source: app.latest, Kinds: documentKinds, Revision: result.Revision}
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
	asking := opts.Source
	asking.Permissions = cmp.Or(policyOf(app), asking.Permissions)
	if app.Application.Sources, err = w.sources.replacedIn(ctx, app.Application.Sources, asking); err != nil {
		return source.Options{}, classified(sync.LayerRender, err)
	}
	setup, err := argocd.Configure(base, app.Application, app.project, opts)
	if err != nil {
		return source.Options{}, err
	}
	if app.project != nil { // The Tree reports the project's warnings, once for all applications.
		setup.Warnings = slices.DeleteFunc(setup.Warnings, func(message string) bool { return slices.Contains(app.project.Warnings, message) })
	}
	app.warn(setup.Warnings...)
	config := setup.Autosync()
	config.Interval, config.Source.Withheld = cfg.Interval, slices.Clone(documentKinds)
	if cfg.Adjust != nil {
		if err := cfg.Adjust(app.Application, &config); err != nil {
			return source.Options{}, err
		}
	}
	// The engine checks this too, but a parent's child applications are accepted before any engine runs.
	if err := policyOf(app).CheckDestination(config.Sync.App.DestinationCluster, config.Sync.App.Namespace); err != nil {
		return source.Options{}, err
	}
	app.callerKeeps, config.Sync.Keep = config.Sync.Keep, app.whyKeep
	app.Config, app.latest = config, config.Sync.Renderer
	return setup.Source, nil
}

// optionsBelow returns the source options for the documents that a parent renders. Documents that come from a remote source
// may not name repositories on this machine's disk.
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
