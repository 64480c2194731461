// Package live is the engine's only reader of the cluster: discovery, lists, gets, schemas and watches. It owns every
// cache. A [Reader] lasts for one call and reads each thing when that is first needed, so a step that only waits reads
// no more than its wave. A [Memory] lasts from call to call.
package live

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Config says where one application's objects are read from.
type Config struct {
	Cluster cluster.Cluster
	Owner   tracking.Owner
	Store   inventory.Store
	// PatchManager is the field manager under which the application patches other people's objects.
	PatchManager string
	// Forbids returns the project's denial of an object, or nil.
	Forbids     func(cluster.Key) *fault.Error
	Concurrency int
	Memory      *Memory
	// HasCache is set if the Cluster can answer reads from a cache. Only then is the Clock needed.
	HasCache bool
	Clock    clock.PassiveClock

	// cached is set by FromCache.
	cached bool
}

// Reader is what one call knows of the cluster. It is safe for concurrent use.
type Reader struct {
	Kinds   *Kinds
	Schemas *Schemas
	// FollowsComparison is set for an automated operation, which starts just after a comparison and may reuse its findings.
	FollowsComparison bool

	cfg     Config
	request *desired.Request
	members *lister
	// podLookups counts the lookups of pods that are made to say why a workload is not ready.
	podLookups        atomic.Int32
	isolated          lists.Memo[Scope, bool]
	gotten            lists.Memo[cluster.Key, answer]
	vacanciesOnce     sync.Once
	presumesVacancies atomic.Bool

	mu           sync.Mutex
	observations map[*desired.Object]Observation
	inventory    *inventory.Inventory
	// inventoryAt is the value of Reads when the inventory was requested. inventoryJudged is set once LatestInventory
	// has returned that inventory.
	inventoryAt     int64
	inventoryJudged bool
	scan            *scan
}

// NewReader returns a Reader for one request. It reads nothing yet.
func NewReader(cfg Config, req *desired.Request, log logr.Logger) *Reader {
	kinds := NewKinds(cfg.Cluster)
	return &Reader{
		Kinds:   kinds,
		Schemas: &Schemas{cluster: cfg.Cluster, kinds: kinds, memory: cfg.Memory, log: log},
		cfg:     cfg, request: req,
		members:      &lister{cfg: cfg, log: log, listings: map[Scope]listing{}},
		observations: map[*desired.Object]Observation{},
	}
}

// Of returns the Config for reading another application on the same cluster. This application's project does not limit it.
func (cfg Config) Of(app, destination, inventoryNamespace string) Config {
	store := inventory.Store{Cluster: cfg.Cluster, App: app, Destination: destination, Namespace: inventoryNamespace}
	return Config{
		Cluster: cfg.Cluster, Store: store, Owner: tracking.Owner{App: app, Namespace: destination, Set: store.SetID()},
		Forbids: func(cluster.Key) *fault.Error { return nil }, Concurrency: cfg.Concurrency, Memory: &Memory{},
	}
}

// For returns a Reader of another application, which shares this one's knowledge of the served kinds.
func (r *Reader) For(other Config) *Reader {
	reader := NewReader(other, &desired.Request{}, r.members.log)
	reader.Kinds = r.Kinds
	return reader
}

// Get reads one object from the server. It returns nil for one that does not exist.
func (r *Reader) Get(ctx context.Context, key cluster.Key, version string) (*unstructured.Unstructured, error) {
	obj, err := get(ctx, r.cfg.Cluster, key, version)
	if obj != nil {
		r.members.reads.Add(1)
	}
	return obj, err
}

// GetOnce is [Reader.Get] for an object that the call needs to read only once. Later callers get the first answer.
func (r *Reader) GetOnce(ctx context.Context, key cluster.Key, version string) (*unstructured.Unstructured, error) {
	first := r.gotten.Get(key, func() (a answer) {
		a.obj, a.err = r.Get(ctx, key, version)
		return a
	})
	return first.obj, first.err
}

type answer struct {
	obj *unstructured.Unstructured
	err error
}

// Reads counts the Reader's gets and lists that have returned live objects, so that a caller can tell whether any
// object has been read since some moment.
func (r *Reader) Reads() int64 { return r.members.reads.Load() }

// StartOver forgets the live objects that the call has read.
func (r *Reader) StartOver() {
	r.RelistAll()
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.observations)
	r.scan = nil
}

func get(ctx context.Context, from cluster.Cluster, key cluster.Key, version string) (*unstructured.Unstructured, error) {
	obj, err := from.Get(ctx, cluster.GetRequest{GVK: key.GroupKind().WithVersion(version), Namespace: key.Namespace, Name: key.Name})
	if apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
		return nil, nil
	}
	return obj, err
}

// Inventory reads the application's inventory, once. One that does not exist is empty.
func (r *Reader) Inventory(ctx context.Context) (inventory.Inventory, *fault.Error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.loadInventory(ctx, false)
}

// LatestInventory returns an inventory that is at least as recent as every object read so far, and the value of Reads
// then. It asks the server, unless the inventory has just been read and this method has not returned it yet.
func (r *Reader) LatestInventory(ctx context.Context) (inventory.Inventory, int64, *fault.Error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	loaded, err := r.loadInventory(ctx, r.inventoryJudged || r.inventoryAt != r.Reads())
	r.inventoryJudged = true
	return loaded, r.inventoryAt, err
}

func (r *Reader) loadInventory(ctx context.Context, again bool) (inventory.Inventory, *fault.Error) {
	if r.inventory == nil || again {
		reads := r.Reads()
		loaded, err := r.cfg.Store.Load(ctx)
		if err != nil {
			return loaded, InventoryError(r.cfg.Store, err)
		}
		r.inventory, r.inventoryAt = &loaded, reads
	}
	return *r.inventory, nil
}

// NoteInventory remembers an inventory that has just been written.
func (r *Reader) NoteInventory(written inventory.Inventory) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inventory, r.inventoryJudged = &written, true
	r.cfg.Memory.vacancies.Store(nil)
}

// InventoryError classifies a failure to read or write an inventory.
func InventoryError(store inventory.Store, err error) *fault.Error {
	failure := fault.OfRequest(fault.Inventory, err).For(store.Key())
	if errors.Is(err, inventory.ErrUnusable) {
		failure.Code = fault.NotOwned
	}
	return failure
}

// Neighbours maps each namespace that another application uses to that application's inventory.
func (r *Reader) Neighbours(ctx context.Context) (map[string]cluster.Key, error) {
	neighbours, err := r.cfg.Store.Neighbours(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the inventories of other applications: %w", err)
	}
	return neighbours, nil
}

// Pods lists all the pods of a namespace, whoever made them.
func (r *Reader) Pods(ctx context.Context, namespace string) ([]unstructured.Unstructured, error) {
	return r.listAll(ctx, cluster.ListRequest{GVK: object.Pod.WithVersion("v1"), Namespace: namespace})
}

// Claims lists the metadata of all the PersistentVolumeClaims of a namespace.
func (r *Reader) Claims(ctx context.Context, namespace string) ([]unstructured.Unstructured, error) {
	return r.listAll(ctx, cluster.ListRequest{GVK: object.Claim.WithVersion("v1"), Namespace: namespace, MetadataOnly: true})
}

func (r *Reader) listAll(ctx context.Context, req cluster.ListRequest) ([]unstructured.Unstructured, error) {
	list, err := r.cfg.Cluster.List(ctx, req)
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", inventory.PairOf(object.Key(req.GVK.GroupKind(), req.Namespace, "")), err)
	}
	return list.Items, nil
}

// IsDenied reports whether the server says that an account may not make a request. It is false where the server
// cannot be asked.
func IsDenied(ctx context.Context, account cluster.Cluster, req cluster.AuthorizeRequest) bool {
	authorizer, ok := account.(cluster.Authorizer)
	if !ok {
		return false
	}
	allowed, err := authorizer.Authorize(ctx, req)
	return err == nil && !allowed
}
