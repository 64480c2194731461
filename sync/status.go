package sync

import (
	"cmp"
	"slices"
	"time"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/render"
)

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
	// Claim is zero unless an operation has written to the application and has not ended.
	Claim Claim `json:"claim,omitzero"`
	// HoldsHooks is set if a hook has Syncline's finalizer. Unless an operation is running, call [SyncContext.ReleaseHooks].
	HoldsHooks bool `json:"holdsHooks,omitempty"`
	// ChangedHooks are the hooks with "syncline.io/hook-when: changed" whose change calls for a sync. They do not count for Sync.
	ChangedHooks []cluster.Key `json:"changedHooks,omitempty"`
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
	// Tolerated is set if the object's verdict does not count for the application: under IgnoreExtraneous, or while it
	// is kept for a workload that still uses it.
	Tolerated bool        `json:"tolerated,omitempty"`
	Diff      diff.Result `json:"diff,omitzero"`

	version string
	// unwatched is set if the object's health does not count for the application.
	unwatched bool
	// readiness is how a gate would judge the object. It is zero if that agrees with its Health.
	readiness health.Result
}

// Object returns the status of one object.
func (s Status) Object(key cluster.Key) (ObjectStatus, bool) {
	i := slices.IndexFunc(s.Objects, func(o ObjectStatus) bool { return o.Object == key })
	if i < 0 {
		return ObjectStatus{}, false
	}
	return s.Objects[i], true
}

// Only returns the status of the objects that the keys select (see [cluster.Key.Selects]), or of all if there are no
// keys. Sync and Health never get worse, as objects may be exempt from counting.
func (s Status) Only(keys []cluster.Key) Status {
	objects := lists.Filter(s.Objects, func(o ObjectStatus) bool {
		return len(keys) == 0 || slices.ContainsFunc(keys, func(wanted cluster.Key) bool { return wanted.Selects(o.Object) })
	})
	if len(objects) == len(s.Objects) {
		return s
	}
	s.Objects = objects
	if s.Sync == OutOfSync && !slices.ContainsFunc(objects, func(o ObjectStatus) bool { return o.Sync != Synced && !o.Tolerated }) {
		s.Sync = Synced
	}
	worst := health.Healthy
	for _, o := range objects {
		worst = health.Worst(worst, o.Health.Status)
	}
	if health.Worst(worst, s.Health) == s.Health {
		s.Health = worst
	}
	return s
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

// Ready reports whether the application is Synced, and its objects would pass the gate of a wave. Unlike Health, that
// accepts an object that its manifest suspends and a PersistentVolumeClaim that waits for its first consumer, and it
// does not trust a status from before the last change.
func (s Status) Ready() bool { return s.Sync == Synced && len(s.Unmet()) == 0 }

// Unmet returns a Wait for each object that keeps the application from being Ready.
func (s Status) Unmet() (waits []Wait) {
	for _, o := range s.Objects {
		judged := cmp.Or(o.readiness, o.Health)
		switch {
		case o.Sync != Synced && !o.Tolerated:
			waits = append(waits, Wait{For: WaitForSync, Object: o.Object, Reason: o.Reason})
		case judged.Status != "" && judged.Status != health.Healthy && !o.unwatched:
			waits = append(waits, Wait{For: WaitForHealth, Object: o.Object, Reason: reasonOf(judged)})
		}
	}
	return waits
}
