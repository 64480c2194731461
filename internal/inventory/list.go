package inventory

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Listed is an inventory that [List] has found.
type Listed struct {
	Key cluster.Key
	// App and Destination are guessed from the Key if the inventory is damaged.
	App, Destination string
	// Inventory is zero if Err is set.
	Inventory Inventory
	Err       error
}

// List reads the inventories in a namespace, or in all. It passes over other tools' ApplySets, and over copies of an
// inventory under another name or namespace.
func List(ctx context.Context, c cluster.Cluster, namespace string) ([]Listed, error) {
	list, err := c.List(ctx, cluster.ListRequest{GVK: configMap, Namespace: namespace, Options: metav1.ListOptions{LabelSelector: idLabel}})
	if err != nil {
		return nil, err
	}
	var all []Listed
	for i := range list.Items {
		obj := &list.Items[i]
		name, ours := strings.CutPrefix(obj.GetName(), "syncline-")
		if !ours || !strings.HasPrefix(obj.GetAnnotations()[toolingAnnotation], "syncline/") {
			continue
		}
		store := Store{App: name, Destination: obj.GetNamespace(), Namespace: obj.GetNamespace()}
		if doc, _ := parse(obj); doc.App != "" { // store.read reports a parse error below
			store.App, store.Destination = doc.App, doc.Destination
		}
		if store.Key() == cluster.KeyOf(obj) {
			found := Listed{Key: store.Key(), App: store.App, Destination: store.Destination}
			found.Inventory, found.Err = store.read(obj)
			all = append(all, found)
		}
	}
	return all, nil
}
