package sync

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

const ignoreHealthAnnotation = "argocd.argoproj.io/ignore-healthcheck"

// Verdict says whether the cluster matches the manifests.
type Verdict string

// The verdicts, from best to worst.
const (
	Synced    Verdict = "Synced"
	OutOfSync Verdict = "OutOfSync"
	Unknown   Verdict = "Unknown"
)

// Status is an application's comparison with the cluster.
type Status struct {
	// Sync and Health are the worst among the objects.
	Sync     Verdict       `json:"sync"`
	Health   health.Status `json:"health"`
	Revision string        `json:"revision,omitempty"`
	// Digest is what [State.Digest] would be for an operation on these manifests.
	Digest string `json:"digest,omitempty"`
	// ValidUntil, unless zero, is when the same revision will render differently.
	ValidUntil time.Time `json:"validUntil,omitzero"`
	// Objects has the desired objects in the order of a sync, then the extraneous ones. Hooks have no status.
	Objects  []ObjectStatus `json:"objects,omitempty"`
	Warnings []Warning      `json:"warnings,omitempty"`
}

// ObjectStatus is one object's comparison.
type ObjectStatus struct {
	Object cluster.Key   `json:"object"`
	Origin render.Origin `json:"origin,omitzero"`
	Sync   Verdict       `json:"sync"`
	// Reason says why the object is not Synced.
	Reason string        `json:"reason,omitempty"`
	Health health.Result `json:"health,omitzero"`
	// Unmarked is set for a desired object that exists without the application's marks, which a sync would add. That is
	// no difference, but until then the object is neither watched nor pruned.
	Unmarked bool `json:"unmarked,omitempty"`
	// Extraneous is set for an object that is the application's and is not desired.
	Extraneous bool `json:"extraneous,omitempty"`
	// Kept is set for an extraneous object that a prune would leave.
	Kept bool `json:"kept,omitempty"`
	// Tolerated is set if the object's verdict does not count for the application, as under IgnoreExtraneous.
	Tolerated bool        `json:"tolerated,omitempty"`
	Diff      diff.Result `json:"diff,omitzero"`

	version string
	// unwatched is set if the object's health does not count for the application.
	unwatched bool
}

// Object returns the status of one object.
func (s Status) Object(key cluster.Key) (ObjectStatus, bool) {
	i := slices.IndexFunc(s.Objects, func(o ObjectStatus) bool { return o.Object == key })
	if i < 0 {
		return ObjectStatus{}, false
	}
	return s.Objects[i], true
}

// Compare renders the latest revision and compares it with the cluster. It writes nothing.
//
// The error lists whatever could not be found out. The Status is then Unknown, and still has every object that could
// be compared.
func (sc *SyncContext) Compare(ctx context.Context) (Status, error) {
	return sc.compareAs(ctx, newID())
}

func (sc *SyncContext) compareAs(ctx context.Context, id string) (Status, error) {
	unknown := Status{Sync: Unknown, Health: health.Unknown}
	// An object that a prune could never remove is no drift, so the verdicts are those of a prune.
	p, err := sc.newPass(id, Request{Prune: true}, sc.cfg.Clock.Now())
	if err != nil {
		return unknown, err
	}
	if len(p.policy.denials) > 0 {
		return unknown, join(p.policy.denials)
	}
	p.confirmsAll = true
	removals, err := p.findRemovals(ctx)
	if err != nil {
		return unknown, err
	}
	targets := filter(p.desired.targets, func(t *target) bool {
		return t.ordinary() && (!t.implied || p.cfg.App.NamespaceMetadata != nil)
	})
	p.decideAll(ctx, targets)
	p.dryRuns.drop(func(key cluster.Key) bool { return p.desired.byKey[key] == nil && key.GroupKind() != namespaceKind })

	status := Status{Revision: p.source.revision, Digest: p.source.digest, ValidUntil: p.source.validUntil, Warnings: p.warnings(removals)}
	var errs []*Error
	for _, t := range targets {
		status.Objects = append(status.Objects, p.desiredStatus(t))
		if t.decision.unknown != nil {
			errs = append(errs, t.decision.unknown)
		}
	}
	for _, r := range filter(removals.all, func(r *removal) bool { return !r.expected }) {
		status.Objects = append(status.Objects, p.extraneousStatus(ctx, r))
	}
	for _, spot := range removals.blind {
		if !slices.ContainsFunc(errs, func(reported *Error) bool { return reported.Err == spot.err.Err }) { //nolint:errorlint // Identity is meant.
			errs = append(errs, spot.err)
		}
	}
	status.sumUp(len(errs) > 0)
	p.log.V(1).Info("compared", "sync", status.Sync, "health", status.Health, "objects", len(status.Objects))
	return status, join(errs)
}

func (s *Status) sumUp(incomplete bool) {
	s.Sync, s.Health = Synced, health.Healthy
	for _, o := range s.Objects {
		if o.Sync == OutOfSync && !o.Tolerated {
			s.Sync = OutOfSync
		}
		if !o.unwatched {
			s.Health = health.Worst(s.Health, o.Health.Status)
		}
	}
	if incomplete {
		s.Sync = Unknown
	}
}

func (p *pass) desiredStatus(t *target) ObjectStatus {
	d := t.decision
	status := p.liveStatus(t.key, t.live)
	status.Origin, status.Diff, status.version = t.origin, d.diff(), t.gvk().Version
	status.Unmarked = t.current() != nil && d.unknown == nil && !d.patched && !t.implied && !p.owner.Owns(t.live)
	switch {
	case d.unknown != nil:
		status.Sync, status.Reason = Unknown, d.unknown.Err.Error()
	case t.current() == nil:
		status.Sync, status.Reason = OutOfSync, whyAbsent(t)
	case status.Diff.Modified():
		status.Sync, status.Reason = OutOfSync, describeChanges(status.Diff.Changes)
	}
	if t.unreadable != nil {
		status.Health = health.Result{Status: health.Unknown, Message: "it could not be read"}
	}
	return status
}

func (p *pass) extraneousStatus(ctx context.Context, r *removal) ObjectStatus {
	status := p.liveStatus(r.key, r.live)
	status.Sync, status.Extraneous, status.version = OutOfSync, true, r.live.GroupVersionKind().Version
	status.Reason, status.Kept = "not desired", r.keep != ""
	switch {
	case r.keep != "":
		status.Reason += ", but kept: " + p.removalTask(r).explanation()
	case isTerminating(r.live):
		status.Reason += ", and being deleted"
	}
	status.Tolerated = r.options.Get(options.IgnoreExtraneous).IsTrue() || awaitsCollector(r.live)
	status.Diff = p.removalDiff(ctx, r)
	return status
}

// removalDiff is best effort: the verdict on an extraneous object does not rest on it.
func (p *pass) removalDiff(ctx context.Context, r *removal) diff.Result {
	if r.release {
		merge, err := p.releaseMerge(r.live)
		if err != nil {
			return diff.Result{}
		}
		w := p.releaseWriter(r.live)
		w.dryRun = true
		_ = merge.Confirm(ctx, dryRunner{writer: w, cache: &p.dryRuns}) // the local result stands
		return merge.Result()
	}
	marks := diff.Marks{
		Labels:      map[string]string{tracking.SetLabel: ""},
		Annotations: map[string]string{tracking.IDAnnotation: "", tracking.RunAnnotation: ""},
	}
	merge, err := diff.ThreeWay(diff.Input{Live: r.live, Marks: marks, SensitiveAnnotations: p.cfg.SensitiveAnnotations})
	if err != nil {
		return diff.Result{}
	}
	return merge.Result()
}

func (p *pass) liveStatus(key cluster.Key, live *unstructured.Unstructured) ObjectStatus {
	status := ObjectStatus{Object: key, Sync: Synced, Health: health.Result{Status: health.Missing}}
	if live != nil {
		status.Health = p.cfg.Health.Assess(live)
		// A child application that has not synced yet, or cannot be judged, says nothing about its parent.
		idleChild := key.GroupKind() == applicationKind && (status.Health.Status == health.Missing || status.Health.Status == health.Unknown)
		status.unwatched = idleChild || tracking.Annotation(live, ignoreHealthAnnotation) == "true"
	}
	return status
}
