package decide

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/lists"
)

// kubectlApply is the field manager of kubectl's client-side apply, whose last-applied annotation Syncline shares.
const kubectlApply = "kubectl-client-side-apply"

// deployTools are the field managers that write whole manifests: kubectl's verbs, Helm and Flux, and the one that the
// server names for an object without managedFields. If such a manager shares a field with the application, it got the
// field from an earlier copy of the manifest, so the field is still removed when the manifest drops it.
var deployTools = []string{
	kubectlApply, "kubectl", "kubectl-create", "kubectl-replace", "helm", "helm-controller", "kustomize-controller", "before-first-apply",
}

// inherit sets, in the merge's input, the field managers whose fields the application takes over in one of its own objects.
func (a *Application) inherit(o *desired.Object, in *diff.Input) {
	in.ClearLeftovers = o.Is(options.ForceConflicts)
	if !o.Is(options.ClientSideApplyMigration) {
		return
	}
	in.MigrateFrom, in.FormerManagers = []string{a.MigrationManager}, deployTools
	if a.MigrationManager != kubectlApply {
		in.TakeFieldsFrom = []string{a.MigrationManager}
	}
}

// withoutRefusedNulls returns the manifest to apply. In a custom object, null means "not set" wherever the schema does
// not allow null. The server drops such nulls itself, except in a server-side apply.
func (c Decider) withoutRefusedNulls(ctx context.Context, o *desired.Object) *unstructured.Unstructured {
	if !o.Is(options.ServerSideApply) || !builtin.IsCustom(o.GVK()) || !crd.HasNull(o.Body.Object) {
		return o.Body
	}
	return &unstructured.Unstructured{Object: c.Server.CustomSchema(ctx, o).WithoutNulls(o.Body.Object)}
}

// ManifestEdits returns the differences that come from a change to the manifest since the application last wrote the object.
// It returns none where that cannot be told: after someone else's client-side apply, whose record has replaced ours, and for a
// hook that is applied on the server, which has no record. Of a hook only the images count: charts fill the rest with the
// time, or with what the operation itself has changed in the cluster.
func (d *Decision) ManifestEdits() []diff.Change {
	o := d.Object
	if d.Current() == nil || o.Spec.Hook && o.Is(options.ServerSideApply) {
		return nil
	}
	const record = corev1.LastAppliedConfigAnnotation
	if !o.Is(options.ServerSideApply) && tracking.Annotation(d.Live, record) != "" && !ownsAnnotation(d.Live, d.Manager, record) {
		return nil
	}
	return lists.Filter(d.Diff().Changes, func(c diff.Change) bool {
		return c.Cause == diff.CauseManifest && (!o.Spec.Hook || strings.HasSuffix(c.Path, "/image"))
	})
}
