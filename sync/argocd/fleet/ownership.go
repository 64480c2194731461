package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/cluster"
)

// documentKinds are Argo CD's own kinds, which no application of a fleet writes or prunes.
var documentKinds = []string{
	argocd.KindApplication + "." + argoGroup, argocd.KindApplicationSet + "." + argoGroup, argocd.KindProject + "." + argoGroup,
}

// owners has, for each object of one cluster, the first application that renders it.
type owners map[cluster.Key]string

// shareOwners tells the applications of each cluster what the others render.
func shareOwners(ctx context.Context, apps []*App) {
	bySite := map[string]owners{}
	for _, app := range apps {
		if app.Config.Sync.Cluster == nil {
			continue
		}
		if bySite[app.site] == nil {
			bySite[app.site] = owners{}
		}
		app.owners = bySite[app.site]
		app.claimObjects(ctx)
	}
}

// claimObjects records the application as the owner of its objects, and warns of each that an earlier
// application renders too.
func (a *App) claimObjects(ctx context.Context) {
	served, _ := a.Config.Sync.Cluster.Discover(ctx, cluster.DiscoverRequest{}) // The engine reports a failure.
	for _, m := range a.Rendered.Manifests {
		key := cluster.KeyOf(m.Object)
		if _, applied, _ := placeOf(m); !applied || key.Name == "" {
			continue
		}
		key.Namespace = cmp.Or(key.Namespace, a.Config.Sync.App.Namespace)
		if isClusterScoped(served, key.GroupKind()) {
			key.Namespace = ""
		}
		if a.owners[key] = cmp.Or(a.owners[key], a.Name); a.owners[key] != a.Name {
			a.Warnings = append(a.Warnings, sync.Warning{
				Object: key, Origin: m.Origin, Message: fmt.Sprintf("the application %s renders it too, and only one can own it", a.owners[key]),
			})
		}
	}
}

func isClusterScoped(served *cluster.Discovery, kind schema.GroupKind) bool {
	if served == nil {
		return false
	}
	resource, err := served.Find(kind.WithVersion(""))
	return err == nil && !resource.Namespaced
}

// whyKeep says why an object must not be pruned, or returns "". It is the application's [sync.Config.Keep].
func (a *App) whyKeep(key cluster.Key) string {
	switch owner := a.owners[key]; {
	case slices.Contains(documentKinds, key.GroupKind().String()): // A sync outside of a fleet has written it.
		return "deleting it could make Argo CD delete whole applications: delete it by hand"
	case owner != "" && owner != a.Name:
		return "it has moved to the application " + owner + ", whose sync takes it over"
	case a.callerKeeps != nil:
		return a.callerKeeps(key)
	default:
		return ""
	}
}
