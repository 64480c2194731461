package fleet

import (
	"context"
	"io/fs"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/argocd/appset"
)

// setName returns the name of the App that stands for a failed ApplicationSet. No Application can have such a name.
func setName(set string) string { return argocd.KindApplicationSet + "/" + set }

// expand returns an ApplicationSet's applications or, if it fails, a single App with the error. The generators may read only
// the repositories that the parent's project permits.
func (w *walk) expand(ctx context.Context, parent *App, set argocd.Document) []*App {
	name, opts := set.Object.GetName(), w.optionsBelow(parent)
	if first, repeated := w.sets[name]; repeated {
		w.faults = append(w.faults, faultIn(set, "the name is repeated, or the ApplicationSet renders itself in a cycle: it is first defined at %s", first))
		return nil
	}
	w.sets[name] = set.Origin
	expansion, err := appset.Expand(ctx, set.Manifest, appset.Inputs{
		Clusters: w.fleet.cfg.Clusters,
		Repository: func(ctx context.Context, url, revision string) (fs.FS, error) {
			return w.sources.files(ctx, url, revision, opts)
		},
	})
	if err != nil {
		return []*App{{Name: setName(name), Document: set, Err: classified(LayerApplication, err)}}
	}
	for _, message := range expansion.Warnings {
		w.warnings = append(w.warnings, sync.Warning{Message: message})
	}
	apps := make([]*App, len(expansion.Applications))
	for i, m := range expansion.Applications {
		apps[i] = read(argocd.Document{Manifest: m})
		apps[i].Set = name
	}
	return apps
}
