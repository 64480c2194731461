package operator

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/render"
)

// App says what one resource stands for. Its objects come from one of Objects, Renderer and Configure.
type App struct {
	// Objects returns all of the resource's objects, typed or unstructured. Those without a namespace go into the
	// resource's. It is called several times in a reconcile, so it should be quick, and write nothing to the cluster.
	//
	// After an error nothing is written or pruned, and it is called again after a pause that grows. Wrap the error in
	// reconcile.TerminalError if only another spec can help.
	Objects func(context.Context) ([]client.Object, error)
	// Renderer takes the place of Objects, for a chart, a kustomization or files.
	Renderer render.Renderer

	// Inputs identifies what the objects are made from, and is stored in the status. When it changes, the running
	// operation is superseded. The default is the resource's generation.
	Inputs string
	// Configure may change the engine's Config, which has the resource as its owner. It is called for new Inputs, and
	// ctx ends when that Config is no longer used.
	//
	// After an error the running operation waits, and Configure is called again after a pause that grows. A
	// reconcile.TerminalError counts as an invalid spec instead, and ends that operation. The application's identity, Cluster
	// and Project serve for that, so set those first.
	Configure func(ctx context.Context, config *sync.Config) error

	// Policy says what is synced without being asked. Nil is [DefaultPolicy]. There is no history to roll back to.
	Policy *autosync.Policy
	// Deletion says what becomes of the objects when the resource is deleted. If it is empty, the resource's annotation
	// <group>/deletion-policy decides, and the default is [Delete]. If you set Inputs, change them whenever Deletion changes.
	Deletion DeletionPolicy
}

// DefaultPolicy prunes, heals drift at once unless it is a fight, and retries a failed sync without limit.
func DefaultPolicy() *autosync.Policy {
	return &autosync.Policy{Prune: true, SelfHeal: true, HealAtOnce: true, Retry: autosync.Retry{Limit: new(-1)}}
}

// DeletionPolicy says what becomes of the objects when their resource is deleted.
type DeletionPolicy string

const (
	// Delete runs the delete hooks, and deletes the objects from the highest wave down.
	Delete DeletionPolicy = "Delete"
	// DeleteWithoutHooks deletes the objects that are found through the inventory. It renders nothing, and so runs no hook.
	DeleteWithoutHooks DeletionPolicy = "DeleteWithoutHooks"
	// Orphan leaves the objects and the inventory, for a new resource of the same name to take over. If the resource is
	// their owner, the operator needs the right to delete the resource.
	Orphan DeletionPolicy = "Orphan"
)
