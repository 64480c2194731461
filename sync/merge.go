package sync

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
)

// merge works out what an apply of t would change: locally, then with the cluster's schemas and the server's word
// where those are needed.
func (p *pass) merge(ctx context.Context, t *target, d *decision) {
	in := p.mergeInput(t, d)
	strategy := diff.ThreeWay
	if t.is(options.ServerSideApply) {
		strategy = diff.ServerSide
	}
	merge, err := strategy(in)
	if err == nil && merge.WantsSchemas() {
		if in.Schemas = p.schemasFor(ctx, t.gvk().GroupVersion()); in.Schemas != nil {
			merge, err = strategy(in)
		}
	}
	if err != nil {
		d.unknown = t.fault(newError(LayerValidation, ErrInvalidInput, err))
		return
	}
	d.merge = merge
	for _, message := range merge.Warnings() {
		d.warnings = append(d.warnings, t.warning("%s", message))
	}
	p.noteAnswer(t, d, p.askServer(ctx, t, d))
	d.warnOfReplicaReset(t)
}

func (p *pass) mergeInput(t *target, d *decision) diff.Input {
	in := diff.Input{
		Desired: t.object, Live: t.current(), SensitiveAnnotations: p.cfg.SensitiveAnnotations, KnownTypes: p.cfg.KnownTypes,
	}
	if d.clearsHook {
		in.Live = nil
	}
	if !t.spec.Hook {
		in.Ignore, in.RespectIgnore = p.ignore, p.appOption(options.RespectIgnoreDifferences).IsTrue()
	}
	d.patched = t.onlyPatches() && in.Live != nil && !p.created(in.Live)
	in.Manager, in.Marks = p.managerOf(t, d), p.marksOf(t, d)
	if !d.patched && !t.implied && t.is(options.ClientSideApplyMigration) {
		in.MigrateFrom = []string{p.cfg.App.MigrationManager}
	}
	if !d.patched && !t.implied {
		p.takeOverFromArgo(t, &in)
	}
	d.migrateFrom = in.MigrateFrom
	return in
}

// created reports whether obj is the application's own, if perhaps with one mark lost or from before its inventory moved.
func (p *pass) created(obj *unstructured.Unstructured) bool {
	former := p.store
	former.Namespace = former.Destination
	set := tracking.Label(obj, tracking.SetLabel)
	named := tracking.Annotation(obj, tracking.IDAnnotation) == p.owner.ID(cluster.KeyOf(obj))
	_, wrote := lastWrite(obj, p.cfg.FieldManager)
	return p.owner.Owns(obj) || wrote && (set == p.owner.Set || named && (set == "" || set == former.SetID()))
}

// onlyPatches reports whether the manifest's options leave an existing object to whoever made it.
func (t *target) onlyPatches() bool {
	return t.ordinary() && !t.implied && t.is(options.ServerSideApply) && !t.is(options.Validate)
}

// askServer spares an operation the dry run of a change that it is about to write anyway.
func (p *pass) askServer(ctx context.Context, t *target, d *decision) error {
	switch server := p.dryRunnerFor(t, d); {
	case p.cfg.App.ServerSideDiff && !t.spec.Hook:
		return d.merge.AskServer(ctx, server, diff.AskOptions{IncludeMutations: p.cfg.App.IncludeMutationWebhook})
	case p.confirmsAll || d.merge.Doubtful() || p.mayRecreate(t) && !t.is(options.Replace):
		return d.merge.Confirm(ctx, server)
	default:
		return nil
	}
}

// noteAnswer keeps a failed dry run from ending up as Synced. Only an account that may not write at all gets the
// local verdict in silence.
func (p *pass) noteAnswer(t *target, d *decision, err error) {
	if err == nil || isUnauthorized(err) {
		return
	}
	failure := t.fault(requestError(LayerCompare, err))
	switch {
	case failure.Code == ErrConflict:
		failure.Layer, d.refusal = LayerApply, failure
	case !d.diff().Modified():
		d.unknown = failure
	case failure.Code == ErrRefused:
		d.invalid = apierrors.IsInvalid(err)
		if !t.is(options.Replace) && !changesRoleRef(t) && (!d.invalid || !p.mayRecreate(t)) {
			d.objection = new(t.warning("the server refuses this change: %s", clip(err.Error())))
		}
	default:
		d.warnings = append(d.warnings, t.warning("the server could not confirm this change: %s", clip(err.Error())))
	}
}

// isUnauthorized tells an authorizer's refusal from that of admission or a quota, which has the same code.
func isUnauthorized(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot patch resource")
}

func (d *decision) warnOfReplicaReset(t *target) {
	_, desired, _ := unstructured.NestedFieldNoCopy(t.object.Object, "spec", "replicas")
	changes := d.diff().Changes
	if i := slices.IndexFunc(changes, func(c diff.Change) bool { return c.Path == "/spec/replicas" }); i >= 0 && !desired {
		d.warnings = append(d.warnings, t.warning("the manifest no longer has replicas, so a sync resets the live count of %s to the default: "+
			"let the autoscaler write it first, or ignore /spec/replicas with RespectIgnoreDifferences=true", changes[i].Live))
	}
}

func (p *pass) managerOf(t *target, d *decision) string {
	if d.patched || t.implied {
		return p.ownManager()
	}
	return p.cfg.FieldManager
}

func (p *pass) marksOf(t *target, d *decision) diff.Marks {
	marks := diff.Marks{Stamps: map[string]string{tracking.RunAnnotation: ""}}
	if p.appOption(options.ApplyOutOfSyncOnly).IsTrue() && !t.implied {
		// The gate waits only for what this operation changed, which a replay could not tell otherwise.
		marks.Stamps[tracking.RunAnnotation] = p.runMark(t)
	}
	if d.patched {
		marks.Digests = diff.DigestsAnnotation + "-" + digest(p.owner.Set)[:10]
	}
	if d.patched || t.implied {
		return marks
	}
	if !t.spec.Hook {
		marks.Digests = diff.DigestsAnnotation
	}
	marks.Labels = map[string]string{tracking.SetLabel: p.owner.Set}
	marks.Annotations = map[string]string{tracking.IDAnnotation: p.owner.ID(t.key)}
	if t.spec.Hook || p.alwaysRecreates(t) && !p.appOption(options.ApplyOutOfSyncOnly).IsTrue() {
		marks.Annotations[tracking.RunAnnotation] = p.runMark(t)
	}
	if argo := p.owner.Argo; argo.Labelled(t.live) && tracking.Label(t.object, argo.Label) == "" {
		marks.IgnoredLabels = []string{argo.Label}
	}
	return marks
}
