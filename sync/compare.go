package sync

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

// Compare renders the latest revision, or that of [SyncContext.At], and compares it with the cluster. It writes nothing.
// If the Cluster has a cache, an object may be a moment old, but one that is missing is looked for on the server.
//
// The error lists whatever could not be found out. The Status is then Unknown, and still has every object that could
// be compared.
func (sc *SyncContext) Compare(ctx context.Context) (Status, error) {
	return sc.compareAs(ctx, newID())
}

func (sc *SyncContext) compareAs(ctx context.Context, id string) (Status, error) {
	status := Status{Sync: Unknown, Health: health.Unknown}
	var trail *live.Trail
	if sc.readsCache() {
		cached := *sc
		cached.live, trail = sc.live.WithTrail()
		sc = &cached
	}
	// An object that a prune could never remove is no drift, so the verdicts are those of a prune.
	p, err := sc.newPass(id, Request{Prune: true}, sc.cfg.Clock.Now())
	if err != nil {
		return status, publish(err)
	}
	p.confirmAll, p.comparing = true, true
	if trail != nil {
		err = comparer{p}.compareCached(ctx, trail, &status)
	} else {
		err = comparer{p}.compare(ctx, &status)
	}
	return status, publish(err)
}

// comparer turns the decisions of a pass into a Status.
type comparer struct{ pass *pass }

// compare fills in status. It leaves status as it is if nothing at all can be compared.
func (c comparer) compare(ctx context.Context, status *Status) error {
	p := c.pass
	if denials := p.sc.policy.denials; len(denials) > 0 {
		return fault.Join(denials...)
	}
	removals, _, err := p.findRemovals(ctx)
	if err != nil {
		return err
	}
	decisions := p.decide(ctx, lists.Filter(schedule.Sort(p.set, p.set.Targets, p.asked.Inventory.Namespace), func(o *desired.Object) bool {
		return o.Ordinary() && (!o.Implied || p.asked.NamespaceMetadata != nil)
	}))
	p.writer.Answers.Drop(func(key cluster.Key) bool { return p.set.Get(key) == nil && key.GroupKind() != object.Namespace })
	p.sc.live.Memory.Jobs.Drop(func(key cluster.Key) bool { return p.set.Get(key) == nil })

	status.Revision, status.Digest, status.ValidUntil = p.source.Revision, p.source.Digest, p.source.ValidUntil
	status.Warnings = publishWarnings(p.warnings(ctx, decisions, removals))
	status.Claim, status.ChangedHooks = publishClaim(removals.Inventory.Claim), pastOf(p).changedHooks(ctx)
	status.HoldsHooks = slices.ContainsFunc(removals.Members, func(obj *unstructured.Unstructured) bool { return object.HasFinalizer(obj, hooks.Finalizer) })
	var errs []*fault.Error
	status.Objects = slices.Grow(status.Objects, len(decisions))
	for _, d := range decisions {
		status.Objects = append(status.Objects, c.desiredStatus(ctx, d))
		if d.Unknown != nil {
			errs = append(errs, d.Unknown)
		}
	}
	for _, r := range lists.Filter(removals.All, func(r *decide.Removal) bool { return !r.Expected }) {
		status.Objects = append(status.Objects, c.extraneousStatus(ctx, r))
	}
	for _, gap := range removals.Gaps {
		if !slices.ContainsFunc(errs, func(reported *fault.Error) bool { return errors.Is(reported.Err, gap.Err.Err) }) {
			errs = append(errs, gap.Err)
		}
	}
	status.sumUp(len(errs) > 0)
	c.log(status)
	return fault.Join(errs...)
}

func (c comparer) log(status *Status) {
	c.pass.events.log.V(1).Info("compared", "sync", status.Sync, "health", status.Health, "objects", len(status.Objects))
}

func (c comparer) desiredStatus(ctx context.Context, d *decide.Decision) ObjectStatus {
	o := d.Object
	status := c.liveStatus(ctx, o.Key, o.Body, d.Live)
	status.Origin, status.Diff, status.version = o.Origin, d.Diff(), o.GVK().Version
	status.Diff.Manual = manualFields(ctx, c.pass.sc.app, d)
	status.Unmarked = d.Current() != nil && d.Unknown == nil && !d.Patched && !d.Skipped && !o.Implied && !c.pass.sc.app.Owner.Owns(d.Live)
	switch {
	case d.Unknown != nil:
		status.Sync, status.Reason = Unknown, d.Unknown.Err.Error()
	case d.Expired:
		status.Health.Message = d.Reason
	case d.Current() == nil:
		status.Sync, status.Reason = OutOfSync, d.WhyAbsent()
	case status.Diff.Modified():
		status.Sync, status.Reason = OutOfSync, decide.DescribeChanges(status.Diff.Changes)
	}
	if d.Unreadable != nil {
		status.Health = health.Result{Status: health.Unknown, Message: "it could not be read"}
	}
	return status
}

func (c comparer) extraneousStatus(ctx context.Context, r *decide.Removal) ObjectStatus {
	status := c.liveStatus(ctx, r.Key, r.Live, r.Live)
	status.Sync, status.Extraneous, status.version = OutOfSync, true, r.Live.GroupVersionKind().Version
	status.Reason, status.Kept = "not desired", !r.Due()
	switch {
	case status.Kept:
		status.Reason += ", but kept: " + c.pass.keptTask(r).explanation()
	case object.IsTerminating(r.Live):
		status.Reason += ", and being deleted"
	}
	status.Tolerated = r.Options.Get(options.IgnoreExtraneous).IsTrue() || object.AwaitsCollector(r.Live) || r.Use != nil
	status.Diff = c.pass.writer.RemovalDiff(ctx, r)
	return status
}

func (c comparer) liveStatus(ctx context.Context, key cluster.Key, manifest, obj *unstructured.Unstructured) ObjectStatus {
	status := ObjectStatus{Object: key, Sync: Synced, Health: health.Result{Status: health.Missing}}
	if obj != nil {
		status.Health = c.pass.assess(obj)
		status.unwatched = !object.CountsForHealth(obj, status.Health.Status)
		judged := readiness{pass: c.pass, changedBy: c.pass.pinnedAt}.ofObject(ctx, manifest, obj, status.Health)
		if judged.Status != cmp.Or(status.Health.Status, health.Healthy) {
			status.readiness = judged.Result
		}
	}
	return status
}
