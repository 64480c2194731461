package sync

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/sync/cluster"
)

// position names a stage.
type position struct {
	phase hooks.Phase
	wave  int
}

var phaseOrder = []hooks.Phase{
	hooks.PreSync, hooks.Sync, hooks.PostSync, hooks.SyncFail,
	hooks.PreDelete, hooks.Delete, hooks.PostDelete, hooks.Cleanup,
}

// compare orders stages as they run. An application's objects are deleted from the highest wave down.
func (p position) compare(other position) int {
	if p.phase != other.phase {
		return cmp.Compare(slices.Index(phaseOrder, p.phase), slices.Index(phaseOrder, other.phase))
	}
	if p.phase == hooks.Delete {
		return cmp.Compare(other.wave, p.wave)
	}
	return cmp.Compare(p.wave, other.wave)
}

func (p position) String() string { return fmt.Sprintf("%s wave %d", p.phase, p.wave) }

// kindOrder is Argo CD's: what others depend on comes first.
var kindOrder = []string{
	"Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodSecurityPolicy", "PodDisruptionBudget",
	"ServiceAccount", "Secret", "ConfigMap", "StorageClass", "PersistentVolume", "PersistentVolumeClaim",
	"CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service", "DaemonSet", "Pod",
	"ReplicationController", "ReplicaSet", "Deployment", "HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob",
	"IngressClass", "Ingress", "APIService",
}

// kindRank puts a custom kind after its CRD, even if it shares the name of a built-in one.
func kindRank(key cluster.Key, version string) int {
	rank := slices.Index(kindOrder, key.Kind)
	if rank < 0 || builtin.IsCustom(key.GroupKind().WithVersion(version)) {
		return len(kindOrder)
	}
	return rank
}

// sortTargets orders by stage, kind and name. A Namespace or a CRD joins the stage of the first object that needs
// it. The namespace that is to hold the inventory, and the implied one, come before everything.
func sortTargets(targets []*target, inventoryNamespace string) {
	leads := func(t *target) bool { return t.implied || t.key == namespaceKey(inventoryNamespace) }
	advancePrerequisites(targets, leads)
	ranks := make(map[*target]int, len(targets))
	for _, t := range targets {
		ranks[t] = kindRank(t.key, t.gvk().Version)
		if t.key == namespaceKey(inventoryNamespace) {
			ranks[t] = -1
		}
	}
	slices.SortStableFunc(targets, func(a, b *target) int {
		return cmp.Or(
			a.position.compare(b.position),
			cmp.Compare(ranks[a], ranks[b]),
			cmp.Compare(a.writtenKey.Name, b.writtenKey.Name), // generated names would change the order
			cmp.Compare(a.key.Namespace, b.key.Namespace),
			cmp.Compare(a.key.GroupKind().String(), b.key.GroupKind().String()),
		)
	})
}

func advancePrerequisites(targets []*target, leads func(*target) bool) {
	var everything cluster.Key
	firstNeeded := map[cluster.Key]position{}
	need := func(key cluster.Key, at position) {
		if earliest, ok := firstNeeded[key]; !ok || at.compare(earliest) < 0 {
			firstNeeded[key] = at
		}
	}
	for _, t := range filter(targets, func(t *target) bool { return !t.implied }) {
		need(everything, t.position)
		need(namespaceKey(t.key.Namespace), t.position)
		if t.definition != nil {
			need(t.definition.key, t.position)
		}
	}
	for _, t := range filter(targets, (*target).ordinary) {
		key := t.key
		if leads(t) {
			key = everything
		}
		if t.implied {
			t.position = position{phase: hooks.Sync}
		}
		if at, needed := firstNeeded[key]; needed && at.compare(t.position) < 0 {
			t.position = at
		}
	}
}

// pruneSchedule says in which wave of the Sync phase an object is pruned: the waves in use are mirrored, so that
// {1, 2, 7} go in 7, 2 and 1. PruneLast comes after every other wave.
type pruneSchedule struct {
	waves []int
	last  int
}

func newPruneSchedule(pruneWaves []int, targets []*target) pruneSchedule {
	highest := slices.Max(append([]int{0}, pruneWaves...))
	for _, t := range targets {
		if t.position.phase == hooks.Sync {
			highest = max(highest, t.position.wave)
		}
	}
	return pruneSchedule{waves: pruneWaves, last: highest + 1}
}

// positionOf is false for an object whose wave was not in use at the start.
func (s pruneSchedule) positionOf(r *removal, deleting bool) (position, bool) {
	switch i, scheduled := slices.BinarySearch(s.waves, r.wave); {
	case deleting && isContainer(r.key.GroupKind()):
		return position{phase: hooks.Cleanup}, true
	case !scheduled:
		return position{}, false
	case deleting:
		return position{hooks.Delete, r.wave}, true
	case r.last:
		return position{hooks.Sync, s.last}, true
	default:
		return position{hooks.Sync, s.waves[len(s.waves)-1-i]}, true
	}
}

func sortedSet[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}
