package live

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// knownCluster is the identity of the cluster, as it was read for one operation.
type knownCluster struct {
	operation string
	uid       types.UID
}

// ClusterID returns the UID of the namespace kube-system, which tells one cluster from another whatever their
// addresses. It is empty if the account may not read that. It is read once for each operation.
func (r *Reader) ClusterID(ctx context.Context) (types.UID, *fault.Error) {
	if known := r.cfg.Memory.cluster.Load(); known != nil && known.operation == r.request.Operation {
		return known.uid, nil
	}
	system, err := get(ctx, r.cfg.Cluster, object.NamespaceKey(metav1.NamespaceSystem), "v1")
	if err != nil && !fault.IsRefusal(err) {
		return "", fault.OfRequest(fault.Observe, err).For(object.NamespaceKey(metav1.NamespaceSystem))
	}
	known := &knownCluster{operation: r.request.Operation}
	if system != nil {
		known.uid = system.GetUID()
	}
	r.cfg.Memory.cluster.Store(known)
	return known.uid, nil
}

// Sibling is another application whose inventory is in the same namespace as this one's.
type Sibling struct {
	App, Destination string
	// Objects are the sibling's objects. They are listed only if it has the same name as this application.
	Objects []cluster.Key
}

// Siblings returns the other applications whose inventories are in the same namespace as this one's. It is only for
// advice, so it leaves out what cannot be read.
func (r *Reader) Siblings(ctx context.Context) (siblings []Sibling) {
	for store, recorded := range r.cfg.FromCache().Store.Siblings(ctx) {
		sibling := Sibling{App: store.App, Destination: store.Destination}
		if store.App == r.cfg.Store.App {
			sibling.Objects = r.membersOf(ctx, tracking.Owner{App: store.App, Set: store.SetID()}, recorded.Pairs)
		}
		siblings = append(siblings, sibling)
	}
	return siblings
}

func (r *Reader) membersOf(ctx context.Context, owner tracking.Owner, pairs []inventory.Pair) (keys []cluster.Key) {
	for _, pair := range pairs {
		resource, unserved := r.Kinds.Find(ctx, pair.GroupKind().WithVersion(""))
		if unserved != nil {
			continue
		}
		items, _ := r.listAll(ctx, cluster.ListRequest{
			GVK: resource.GVK, Namespace: pair.Namespace, MetadataOnly: true, Options: metav1.ListOptions{LabelSelector: owner.Selector()},
		})
		for i := range items {
			if owner.Owns(&items[i]) {
				keys = append(keys, cluster.KeyOf(&items[i]))
			}
		}
	}
	return keys
}
