package decide

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// compare works out what an apply would change, with a dry run where that is needed.
func (c Decider) compare(ctx context.Context, d *Decision) {
	if c.predict(ctx, d); d.Unknown != nil {
		return
	}
	if d.Unserved == nil && (d.Merge.Doubtful() || c.App.ServerSideDiff) {
		d.Merge = d.Merge.Unblock(ctx, c.Server.DryRunner(d))
	}
	for _, text := range d.Merge.Warnings() {
		d.warn("%s", text)
	}
	d.noteAnswer(c.askServer(ctx, d))
	d.attributeRestart()
	d.warnOfReplicaReset()
}

// predict works out locally what an apply would change, with the cluster's schemas where those are needed.
func (c Decider) predict(ctx context.Context, d *Decision) {
	if err := c.digestConfig(ctx, d); err != nil {
		d.Unknown = d.Object.Fault(err)
		return
	}
	o, in := d.Object, c.mergeInput(d)
	in.Desired = c.withOwner(d, d.restart.stamp(c.withoutRefusedNulls(ctx, o)))
	strategy := diff.ThreeWayContext
	if o.Is(options.ServerSideApply) {
		strategy = diff.ServerSideContext
	}
	merge, err := strategy(ctx, in)
	if err == nil && merge.WantsSchemas() {
		if in.Schemas = c.Server.Schemas(ctx, o.GVK().GroupVersion()); in.Schemas != nil {
			merge, err = strategy(ctx, in)
		}
	}
	switch {
	case err != nil && ctx.Err() != nil:
		d.Unknown = o.Fault(fault.New(fault.Compare, fault.Unavailable, err))
	case err != nil:
		d.Unknown = o.Fault(fault.New(fault.Validation, fault.InvalidInput, err))
	default:
		d.Merge = merge
	}
}

func (c Decider) mergeInput(d *Decision) diff.Input {
	o, app := d.Object, c.App
	in := diff.Input{Desired: o.Body, Live: d.Current(), SensitiveAnnotations: app.SensitiveAnnotations, KnownTypes: app.KnownTypes}
	if d.Action == Recreate {
		in.Live = nil
	}
	if !o.Spec.Hook {
		in.Ignore, in.RespectIgnore = app.Ignore, c.Request.Option(options.RespectIgnoreDifferences).IsTrue()
	}
	d.Patched = onlyPatches(o) && in.Live != nil && !app.created(in.Live)
	in.Manager, in.Marks = app.PatchManager, c.marks(d)
	if !d.Patched && !o.Implied {
		in.Manager, in.RevertManual = app.FieldManager, o.Ordinary() && o.Is(options.RevertManualChanges)
		app.inherit(o, &in)
		app.takeOverFromArgo(o, &in)
	}
	d.Manager, d.MigrateFrom = in.Manager, in.MigrateFrom
	return in
}

// onlyPatches reports whether the manifest's options, ServerSideApply=true with Validate=false, mean that someone
// else's existing object is patched and not taken over.
func onlyPatches(o *desired.Object) bool {
	return o.Ordinary() && !o.Implied && o.Is(options.ServerSideApply) && !o.Is(options.Validate)
}

// replacesPatched reports whether the manifest's own options ask for a patch, and the application's Replace=true overrules them.
func replacesPatched(o *desired.Object) bool {
	own := options.Effective{Resource: o.Own}
	return o.Ordinary() && o.Is(options.Replace) && own.Get(options.ServerSideApply).IsTrue() && !own.Get(options.Validate).IsTrue()
}

// created reports whether the application made obj, even if obj has lost one of its two marks since, or has the label
// from before the inventory was moved.
func (a *Application) created(obj *unstructured.Unstructured) bool {
	set := tracking.Label(obj, tracking.SetLabel)
	named := tracking.Annotation(obj, tracking.IDAnnotation) == a.Owner.ID(cluster.KeyOf(obj))
	_, wrote := object.LastWrite(obj, a.FieldManager)
	return a.Owner.Owns(obj) || wrote && (set == a.Owner.Set || named && (set == "" || set == a.FormerSet))
}

func (c Decider) marks(d *Decision) diff.Marks {
	o, owner := d.Object, c.App.Owner
	marks := diff.Marks{Stamps: map[string]string{tracking.RunAnnotation: ""}}
	if d.Patched {
		marks.Digests = diff.DigestsAnnotation + "-" + lists.Digest(owner.Set)[:10]
	}
	if d.Patched || o.Implied {
		return marks
	}
	if !o.Spec.Hook {
		marks.Digests = diff.DigestsAnnotation
	}
	marks.Labels = map[string]string{tracking.SetLabel: owner.Set}
	marks.Annotations = map[string]string{tracking.IDAnnotation: owner.ID(o.Key)}
	// A chart may later look up a value that it first generated at random. That must not show as a difference.
	if fields := tracking.Annotation(o.Body, secret.FieldsAnnotation); fields != "" {
		marks.Annotations[secret.FieldsAnnotation] = fields
	} else if secret.FieldsOf(d.Live) != nil {
		marks.Stamps[secret.FieldsAnnotation] = ""
	}
	if c.waits(d) {
		marks.Stamps[tracking.RunAnnotation] = runMark(c.Request, o)
	}
	if o.Spec.Hook || d.marksRun || c.alwaysRecreates(d) && !c.Request.Option(options.ApplyOutOfSyncOnly).IsTrue() {
		marks.Annotations[tracking.RunAnnotation] = runMark(c.Request, o)
	}
	if argo := owner.Argo; argo.Labelled(d.Live) && tracking.Label(o.Body, argo.Label) == "" {
		marks.IgnoredLabels = []string{argo.Label}
	}
	return marks
}

// takeOverFromArgo takes over the fields that Argo CD wrote for this application, so that they are removed when the
// manifest drops them. Argo CD's marks do not count as a difference.
func (a *Application) takeOverFromArgo(o *desired.Object, in *diff.Input) {
	if in.Live == nil {
		return
	}
	unmarkedCRD := o.Key.GroupKind() == object.CRD && a.Owner.Rival(in.Live) == "" // Argo CD does not mark CRDs
	if !a.Owner.Inherits(in.Live) && !unmarkedCRD {
		return
	}
	in.Marks.Stamps[tracking.InstallationAnnotation] = ""
	if _, wrote := object.LastWrite(in.Live, tracking.ArgoManager); !wrote {
		return
	}
	entries := in.Live.GetManagedFields()
	appliedBy := func(manager string) int {
		return slices.IndexFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
			return e.Manager == manager && e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
		})
	}
	// Migration takes only client-side entries of managedFields, so Argo CD's server-side entry is presented as one.
	const applier = tracking.ArgoManager + "/apply"
	in.MigrateFrom = append(in.MigrateFrom, tracking.ArgoManager, applier)
	switch i := appliedBy(tracking.ArgoManager); {
	case i < 0:
		return
	case o.Is(options.ServerSideApply):
		entries[i].Manager, entries[i].Operation = applier, metav1.ManagedFieldsOperationUpdate
	case appliedBy(in.Manager) < 0:
		entries[i].Manager = in.Manager // this entry stands in for the last-applied annotation, until there is one
	}
	in.Live = object.WithOwnMetadata(in.Live)
	in.Live.SetManagedFields(entries)
}

// askServer sends a dry run where the local result is in doubt, or Force depends on the answer. Otherwise an operation
// skips the dry run of a change that it is about to write anyway.
func (c Decider) askServer(ctx context.Context, d *Decision) error {
	if d.Unserved != nil {
		return nil // No dry run can be sent in a version that is not served yet, so the local result stands.
	}
	serverSide := c.App.ServerSideDiff && !d.Object.Spec.Hook
	d.DryRun.Needed = serverSide || d.Merge.Doubtful() || c.forces(d) && !d.Object.Is(options.Replace)
	d.DryRun.Sent = d.DryRun.Needed || c.ConfirmAll
	switch {
	case serverSide:
		return d.Merge.AskServer(ctx, c.Server.DryRunner(d), diff.AskOptions{IncludeMutations: c.App.IncludeMutationWebhook})
	case d.DryRun.Sent:
		return d.Merge.Confirm(ctx, c.Server.DryRunner(d))
	default:
		return nil
	}
}

// noteAnswer records the error of a dry run, so that the object does not count as Synced. Only if the account may not
// write at all is the local result used without a warning.
func (d *Decision) noteAnswer(err error) {
	if err == nil {
		return
	}
	switch failure := d.Object.Fault(fault.OfRequest(fault.Compare, err)); {
	case fault.LacksRight(err):
		d.DryRun.failed = true
	case failure.Code == fault.Conflict:
		failure.Layer, d.Refusal = fault.Apply, failure
	case !d.Diff().Modified():
		d.Unknown = failure
	case failure.Code == fault.Refused:
		d.DryRun.Refusal = err
	default:
		d.DryRun.failed = true
		d.warn("the server could not confirm this change: %s", message.Clip(err.Error()))
	}
}

// WrittenChanges returns the changes that a write makes. Without RespectIgnoreDifferences, those include the ignored ones.
func (d *Decision) WrittenChanges() []diff.Change {
	if d.Object.Is(options.RespectIgnoreDifferences) {
		return d.Diff().Changes
	}
	return slices.Concat(d.Diff().Changes, d.Diff().Ignored)
}

func (d *Decision) warnOfReplicaReset() {
	changes := d.Diff().Changes
	i := slices.IndexFunc(changes, func(c diff.Change) bool { return c.Path == "/spec/replicas" })
	if _, wanted := object.Field[map[string]any](d.Object.Body.Object, "spec")["replicas"]; i >= 0 && !wanted {
		d.warn("the manifest no longer has replicas, so a sync resets the live count of %s to the default: "+
			"let the autoscaler write it first, or ignore /spec/replicas with RespectIgnoreDifferences=true", changes[i].Live)
	}
}
