package sync

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
)

// ArgoCD says how Argo CD knew the application, so that the objects it made are recognised. The zero value suits an
// application in Argo CD's own namespace, with any of its tracking methods.
type ArgoCD struct {
	// Instance is the name in tracking ids and labels: "<namespace>_<name>" for an Application outside Argo CD's
	// namespace. The default is the application's name.
	Instance string
	// InstallationID, if set, tells this Argo CD's objects from those of another in the same cluster.
	InstallationID string
	// TrackingLabel is the key of the tracking label. The default is "app.kubernetes.io/instance".
	TrackingLabel string
}

// takeOverFromArgo makes the fields that Argo CD wrote for this application ours, so that they go when the manifest
// drops them. Its marks are no difference.
func (p *pass) takeOverFromArgo(t *target, in *diff.Input) {
	if in.Live == nil {
		return
	}
	unmarkedCRD := t.key.GroupKind() == crd.GVK.GroupKind() && p.owner.Rival(in.Live) == "" // Argo CD marks none
	if !p.owner.Inherits(in.Live) && !unmarkedCRD {
		return
	}
	in.Marks.Stamps[tracking.InstallationAnnotation] = ""
	if _, wrote := lastWrite(in.Live, tracking.ArgoManager); !wrote {
		return
	}
	entries := in.Live.GetManagedFields()
	appliedBy := func(manager string) int {
		return slices.IndexFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
			return e.Manager == manager && e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
		})
	}
	// Migration takes only client-side entries, so Argo CD's server-side one is presented as such.
	const applier = tracking.ArgoManager + "/apply"
	in.MigrateFrom = append(in.MigrateFrom, tracking.ArgoManager, applier)
	switch i := appliedBy(tracking.ArgoManager); {
	case i < 0:
		return
	case t.is(options.ServerSideApply):
		entries[i].Manager, entries[i].Operation = applier, metav1.ManagedFieldsOperationUpdate
	case appliedBy(in.Manager) < 0:
		entries[i].Manager = in.Manager // stands in for the last-applied annotation, until there is one
	}
	in.Live = withOwnMetadata(in.Live)
	in.Live.SetManagedFields(entries)
}
