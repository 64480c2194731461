// Package installed tells what applications a cluster has and how they fare, for a caller that does not have their
// manifests. It goes by inventories, histories and live objects, and writes nothing.
package installed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/live"
)

const concurrency = 8

// ErrNotInstalled is the error for an application that has no inventory.
var ErrNotInstalled = errors.New("it is not installed")

// Reader reads one cluster. Only Cluster is required. Its errors are those that [sync.Errors] takes apart.
type Reader struct {
	Cluster cluster.Cluster
	// Health judges live objects, as [sync.Config.Health] does.
	Health health.Registry
	// Clock tells whether a claim has lapsed.
	Clock clock.PassiveClock
}

// Application is what the inventory and the history say about an application.
type Application struct {
	sync.AppRef
	// Revision is that of the latest sync that succeeded. It is empty for a source without revisions, and without a history.
	Revision string `json:"revision,omitempty"`
	// Operation is the unfinished operation, or else the latest operation on the whole application.
	Operation Operation `json:"operation,omitzero"`
	// History lists past syncs. It is zero for an application whose syncs nobody records, such as an operator's.
	History autosync.History `json:"-"`
}

// List returns the applications whose inventories are in a namespace, or in all if that is empty, by destination and name.
// One whose inventory or history cannot be read is listed with what is known, and named in the error.
func (r Reader) List(ctx context.Context, namespace string) ([]Application, error) {
	found, err := inventory.List(ctx, r.Cluster, namespace)
	if err != nil {
		return nil, publish(fault.OfRequest(fault.Observe, fmt.Errorf("listing the inventories, which are ConfigMaps: %w", err)))
	}
	slices.SortFunc(found, func(a, b inventory.Listed) int {
		return cmp.Or(cmp.Compare(a.Destination, b.Destination), cmp.Compare(a.App, b.App), a.Key.Compare(b.Key))
	})
	type reading struct {
		app Application
		err error
	}
	var apps []Application
	for _, one := range lists.InParallel(concurrency, found, func(l inventory.Listed) reading {
		ref := sync.AppRef{Namespace: l.Destination, Name: l.App, InventoryNamespace: l.Key.Namespace}
		if l.Err != nil {
			return reading{Application{AppRef: ref}, publish(fault.New(fault.Observe, fault.InvalidInput, l.Err).For(l.Key))}
		}
		app, err := r.describe(ctx, ref, l.Key, l.Inventory.Claim)
		return reading{app, err}
	}) {
		apps, err = append(apps, one.app), errors.Join(err, one.err)
	}
	return apps, err
}

// open reads an application's inventory and history. If only the history cannot be read, it returns all with the error.
func (r Reader) open(ctx context.Context, ref sync.AppRef) (Application, *live.Reader, error) {
	ref.InventoryNamespace = cmp.Or(ref.InventoryNamespace, ref.Namespace)
	config := live.Config{Cluster: r.Cluster, Concurrency: concurrency}.Of(ref.Name, ref.Namespace, ref.InventoryNamespace)
	reader := newLiveReader(config)
	recorded, failure := reader.Inventory(ctx)
	if failure != nil {
		return Application{}, nil, publish(failure)
	}
	if !recorded.Exists() {
		return Application{}, nil, publish(fault.Newf(fault.Observe, fault.InvalidInput,
			"the application %s: %w: there is no %s", ref, ErrNotInstalled, config.Store.Key()))
	}
	app, err := r.describe(ctx, ref, config.Store.Key(), recorded.Claim)
	return app, reader, err
}

func (r Reader) describe(ctx context.Context, ref sync.AppRef, key cluster.Key, claim inventory.Claim) (Application, error) {
	history, err := autosync.ReadHistory(ctx, r.Cluster, key)
	app := Application{AppRef: ref, History: history, Operation: lastOperation(claim, history, r.now())}
	if len(history.Entries) > 0 {
		app.Revision = history.Entries[len(history.Entries)-1].Revision
	}
	switch {
	case err == nil:
		return app, nil
	case errors.Is(err, autosync.ErrUnusableHistory):
		return app, publish(fault.New(fault.Observe, fault.InvalidInput, err))
	default:
		return app, publish(fault.OfRequest(fault.Observe, fmt.Errorf("reading the history: %w", err)))
	}
}

func (r Reader) now() time.Time {
	if r.Clock == nil {
		return time.Now()
	}
	return r.Clock.Now()
}

func publish(err *fault.Error) error {
	return &sync.Error{Layer: sync.Layer(err.Layer), Code: sync.Code(err.Code), Object: err.Object, Err: err.Err}
}
