package sync

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/object"
	"github.com/syncline-io/syncline/sync/internal/schedule"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// rootCA is the ConfigMap that Kubernetes puts in every namespace.
const rootCA = "kube-root-ca.crt"

// findAnchor chooses the anchor: a live object whose UID is the HMAC key of the plan's digests, if the application has
// Secrets. For any other application it returns the zero Ref. A UID is random, the same for every process, and known only
// to those who may read the object. The key covers every manifest, since a workload may carry a checksum of a Secret.
//
// The anchor must outlast the operation, and its UID must not be in a State. That rules out hooks, the inventory and
// the namespace kube-system.
func (pl planner) findAnchor(ctx context.Context, op prepared) (write.Ref, error) {
	p := pl.pass
	if len(op.tasks) == 0 || len(p.set.Targets) == 0 ||
		!slices.ContainsFunc(p.set.Objects, func(o *desired.Object) bool { return secret.Holds(o.Written) }) {
		return write.Ref{}, nil
	}
	suits := suitsAsAnchor(op)
	known := knownObjects(op)
	if i := slices.IndexFunc(known, suits); i >= 0 {
		return write.RefOf(known[i]), nil
	}
	// The application has no suitable object yet. The plan has already read the first of these candidates.
	home := p.asked.Inventory.Namespace
	places := []cluster.Key{object.NamespaceKey(home), object.Key(object.ConfigMap, home, rootCA), object.NamespaceKey(metav1.NamespaceDefault)}
	if slices.ContainsFunc(op.tasks, func(task schedule.Task) bool {
		return task.Decision != nil && task.Decision.Object.Key == places[0] && task.Decision.Action == decide.Create
	}) {
		places = places[2:]
	}
	for _, key := range places {
		obj, err := p.reader.GetOnce(ctx, key, "v1")
		if err != nil && !fault.IsRefusal(err) {
			return write.Ref{}, fault.OfRequest(fault.Observe, err).For(key)
		}
		if obj != nil && suits(obj) {
			return write.RefOf(obj), nil
		}
	}
	return write.Ref{}, fault.Newf(fault.Operation, fault.InvalidInput,
		"this plan has no digest, because nothing in the cluster can be read to hide its Secrets with: let the account get the namespace %s or %s",
		home, metav1.NamespaceDefault)
}

// knownObjects returns the live objects that the plan has read. Secrets come first, as the fewest people may read them.
func knownObjects(op prepared) []*unstructured.Unstructured {
	known := slices.Clone(op.removals.Members)
	for _, task := range op.tasks {
		if d := task.Decision; d != nil && d.Live != nil {
			known = append(known, d.Live)
		}
	}
	rank := func(obj *unstructured.Unstructured) int {
		if secret.Is(obj) {
			return 0
		}
		return 1
	}
	slices.SortFunc(known, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(rank(a)-rank(b), cluster.KeyOf(a).Compare(cluster.KeyOf(b)))
	})
	return known
}

func suitsAsAnchor(op prepared) func(*unstructured.Unstructured) bool {
	unsuited := map[cluster.Key]bool{object.NamespaceKey(metav1.NamespaceSystem): true}
	var containers []func(cluster.Key) bool
	for _, task := range op.tasks {
		if d := task.Decision; d != nil && d.Object.Spec.Hook {
			unsuited[d.Object.Key] = true
		}
		if doomed, _ := doomedBy(task); doomed != nil {
			unsuited[cluster.KeyOf(doomed)] = true
			if object.IsContainer(object.KindOf(doomed)) {
				containers = append(containers, object.ContentOf(doomed))
			}
		}
	}
	return func(obj *unstructured.Unstructured) bool {
		key := cluster.KeyOf(obj)
		fleeting := key.GroupKind() == object.Job || key.GroupKind() == object.Pod || object.IsTerminating(obj) || object.HookSpec(obj).Hook
		return obj.GetUID() != "" && !fleeting && !unsuited[key] && !slices.ContainsFunc(containers, func(holds func(cluster.Key) bool) bool { return holds(key) })
	}
}
