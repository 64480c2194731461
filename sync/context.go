// Package sync makes a Kubernetes cluster match rendered manifests, with Argo CD's annotations and behaviour.
//
// A [SyncContext] stands for one application. [SyncContext.Compare] and [SyncContext.Plan] only read.
// [SyncContext.Sync] runs an operation to its end. A reconciler instead calls [SyncContext.Start] once, stores the
// [State], and advances it with [SyncContext.Step], which never sleeps and can be replayed by another process.
//
// A file that also needs the standard library's sync can import this package as syncline.
package sync

import (
	"errors"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
)

// SyncContext compares and syncs one application. It is safe for concurrent use, but only one operation should run
// on an application at a time.
type SyncContext struct { //nolint:revive // The name is the one that users of gitops-engine know.
	cfg     Config
	owner   tracking.Owner
	store   inventory.Store
	policy  policy
	ignore  *diff.Ignore
	dryRuns dryRunCache
	seen    seenObjects
	schemas memo[schema.GroupVersion, parsedSchemas]
	// stale is set from a hard refresh until the Renderer has been told of it.
	stale atomic.Bool
	// eventMu keeps calls of OnEvent from overlapping.
	eventMu sync.Mutex
}

// NewSyncContext checks cfg and fills in its defaults. It makes no request.
func NewSyncContext(cfg Config) (*SyncContext, error) {
	cfg = cfg.withDefaults()
	ignore, err := diff.CompileIgnore(cfg.App.IgnoreDifferences)
	if err != nil {
		err = newError(LayerCompare, ErrInvalidInput, err)
	}
	policy, policyErr := newPolicy(cfg)
	if err := errors.Join(cfg.check(), err, policyErr); err != nil {
		return nil, err
	}
	store := inventory.Store{
		Cluster:      cfg.Cluster,
		App:          cfg.App.Name,
		Destination:  cfg.App.Namespace,
		Namespace:    cfg.App.InventoryNamespace,
		FieldManager: cfg.FieldManager,
	}
	owner := tracking.Owner{App: cfg.App.Name, Namespace: cfg.App.Namespace, Set: store.SetID(), Argo: tracking.Predecessor{
		Instance: cfg.App.ArgoCD.Instance, Label: cfg.App.ArgoCD.TrackingLabel, InstallationID: cfg.App.ArgoCD.InstallationID,
	}}
	return &SyncContext{cfg: cfg, owner: owner, store: store, policy: policy, ignore: ignore}, nil
}

// HardRefresh makes the next call pass over every cache: the Renderer's, the Cluster's memory of the served kinds,
// and what the SyncContext remembers of live objects and dry runs. It makes no request.
func (sc *SyncContext) HardRefresh() { sc.stale.Store(true) }

// Inventory identifies the ConfigMap that records where the application's objects are.
func (sc *SyncContext) Inventory() cluster.Key { return sc.store.Key() }

// ownManager is the field manager for objects that the application only patches, which others may patch as well.
func (sc *SyncContext) ownManager() string {
	const unique = len("applyset-") + 12
	name := sc.cfg.App.Name
	return sc.cfg.FieldManager + "/" + name[:min(len(name), 40)] + "/" + sc.owner.Set[len("applyset-"):unique]
}
