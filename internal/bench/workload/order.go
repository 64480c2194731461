package workload

import (
	"cmp"
	"slices"
)

// kindOrder is the order in which Argo CD writes the built-in kinds of kube-prometheus. Custom kinds come after them.
var kindOrder = []string{
	"Namespace", "NetworkPolicy", "PodDisruptionBudget", "ServiceAccount", "Secret", "ConfigMap", "CustomResourceDefinition",
	"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service", "DaemonSet", "Deployment", "APIService",
}

// OutOfOrder counts the kinds in a sequence that come after one which they should precede.
func OutOfOrder(kinds []string) int {
	var count, latest int
	for _, kind := range kinds {
		rank := slices.Index(kindOrder, kind)
		if rank < 0 {
			rank = len(kindOrder)
		}
		if rank < latest {
			count++
		}
		latest = max(latest, rank)
	}
	return count
}

// KindsByVersion returns the objects' kinds in the order of their last writes. It relies on etcd, whose versions are
// numbers that count all writes.
func KindsByVersion(objects []Object) []string {
	var kinds []string
	for _, obj := range slices.SortedFunc(slices.Values(objects), func(a, b Object) int {
		x, y := a.GetResourceVersion(), b.GetResourceVersion()
		return cmp.Or(len(x)-len(y), cmp.Compare(x, y))
	}) {
		kinds = append(kinds, obj.GetKind())
	}
	return kinds
}
