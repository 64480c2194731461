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
	"strings"
	"sync"
	"sync/atomic"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
)

// SyncContext compares and syncs one application. It is safe for concurrent use. One operation at a time writes to
// an application, whichever process runs it: see [Config.Holder].
type SyncContext struct { // The name is the one that users of gitops-engine know.
	cfg    Config
	policy policy
	app    *decide.Application
	live   live.Config
	// sources, decisions and compared are nil unless the Cluster has a cache.
	sources   *desired.Memory
	decisions *decide.Memory
	compared  *atomic.Pointer[lastComparison]
	// stale is set from a hard refresh until the Renderer has been told of it.
	stale *atomic.Bool
	// eventMu keeps calls of OnEvent from overlapping.
	eventMu *sync.Mutex
	// handover keeps what the last Step has worked out from the manifests, for the next Step.
	handover *handover
	// revision, unless empty, is rendered instead of the latest revision. See [SyncContext.At].
	revision string
}

// NewSyncContext checks cfg and fills in its defaults. It makes no request.
func NewSyncContext(cfg Config) (*SyncContext, error) {
	cfg = cfg.withDefaults()
	ignore, err := diff.CompileIgnore(cfg.App.IgnoreDifferences)
	if err != nil {
		err = fault.New(fault.Compare, fault.InvalidInput, err)
	}
	policy, policyErr := newPolicy(cfg)
	if err := errors.Join(cfg.check(), err, policyErr); err != nil {
		return nil, publish(err)
	}
	store := inventory.Store{
		Cluster:      cfg.Cluster,
		App:          cfg.App.trackedName(),
		Controller:   cfg.App.controller(),
		Destination:  cfg.App.Namespace,
		Namespace:    cfg.App.InventoryNamespace,
		FieldManager: cfg.FieldManager,
	}
	app := newApplication(cfg, store)
	app.Ignore, app.Forbids = ignore, policy.forbidsWrite
	sc := &SyncContext{cfg: cfg, policy: policy, app: app, stale: &atomic.Bool{}, eventMu: &sync.Mutex{}, handover: &handover{}, live: live.Config{
		Cluster: cfg.Cluster, Owner: app.Owner, Store: store, PatchManager: app.PatchManager,
		Forbids: policy.forbids, Concurrency: cfg.Concurrency, Memory: &live.Memory{}, HasCache: live.HasCache(cfg.Cluster), Clock: cfg.Clock,
	}}
	if sc.live.HasCache {
		sc.sources, sc.decisions, sc.compared = &desired.Memory{}, &decide.Memory{}, &atomic.Pointer[lastComparison]{}
	}
	return sc, nil
}

func newApplication(cfg Config, store inventory.Store) *decide.Application {
	argo, atDestination := cfg.App.ArgoCD, store
	atDestination.Namespace = store.Destination
	return &decide.Application{
		Owner: tracking.Owner{
			App: store.App, Namespace: cfg.App.Namespace, Set: store.SetID(), Controller: store.Controller,
			Argo: tracking.Predecessor{Instance: argo.Instance, Label: argo.TrackingLabel, InstallationID: argo.InstallationID},
		},
		FormerSet:    atDestination.SetID(),
		FieldManager: cfg.FieldManager, PatchManager: patchManager(cfg, store.SetID()), MigrationManager: cfg.App.MigrationManager,
		KnownTypes: cfg.KnownTypes, SensitiveAnnotations: cfg.SensitiveAnnotations, Keep: cfg.Keep,
		ServerSideDiff: cfg.App.ServerSideDiff, IncludeMutationWebhook: cfg.App.IncludeMutationWebhook,
	}
}

// patchManager is the field manager for objects that the application only patches, which others may patch as well.
func patchManager(cfg Config, setID string) string {
	name, unique := cfg.App.Name, strings.TrimPrefix(setID, "applyset-")[:12]
	return cfg.FieldManager + "/" + name[:min(len(name), 40)] + "/" + unique
}

// At returns the same application with a revision in the place of the latest: Compare, Wait and Manifests render that,
// and so does a Request that names none. It shares all that sc remembers, and makes no request. At("") is the latest again.
func (sc *SyncContext) At(revision string) *SyncContext {
	pinned := *sc
	pinned.revision = revision
	return &pinned
}

// HardRefresh makes the next call bypass every cache: the Renderer's, the Cluster's memory of objects and served kinds,
// and what the SyncContext remembers of live objects, comparisons and dry runs. It makes no request.
func (sc *SyncContext) HardRefresh() { sc.stale.Store(true) }

// Inventory identifies the ConfigMap that records where the application's objects are.
func (sc *SyncContext) Inventory() cluster.Key { return sc.live.Store.Key() }
