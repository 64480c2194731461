package schedule

import (
	"cmp"
	"slices"

	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// kindOrder is Argo CD's: what others depend on comes first.
var kindOrder = []string{
	"Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodSecurityPolicy", "PodDisruptionBudget",
	"ServiceAccount", "Secret", "ConfigMap", "StorageClass", "PersistentVolume", "PersistentVolumeClaim",
	"CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service", "DaemonSet", "Pod",
	"ReplicationController", "ReplicaSet", "Deployment", "HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob",
	"IngressClass", "Ingress", "APIService",
}

// kindRank returns a kind's position in the order of writes. It is even, which leaves room for a class just before the
// kind that needs it. A custom kind comes after its CRD, even if it shares the name of a built-in one.
func kindRank(key cluster.Key, version string) int {
	rank := slices.Index(kindOrder, key.Kind)
	if rank < 0 || builtin.IsCustom(key.GroupKind().WithVersion(version)) {
		rank = len(kindOrder)
	}
	return 2 * rank
}

// slot is a position in the order of the writes: a stage, and a rank within that stage.
type slot struct {
	at   Position
	rank int
}

func (s slot) compare(other slot) int {
	return cmp.Or(s.at.Compare(other.at), cmp.Compare(s.rank, other.rank))
}

// placement is an object with its slot.
type placement struct {
	object *desired.Object
	slot
}

// arrangement is the order of an operation's writes.
type arrangement struct {
	placed       []placement
	dependencies map[*desired.Object]*Dependencies
	// advanced are the objects that were moved ahead of an object that names them.
	advanced map[*desired.Object]bool
	// refusals say why the dependencies cannot be met.
	refusals []*fault.Error
	// order is a digest of the order. It is empty if that follows from waves and kinds alone.
	order string
}

// Sort returns objects of a set in the order in which a sync writes them. A hook stands at its first phase.
func Sort(set *desired.Set, objects []*desired.Object, inventoryNamespace string) []*desired.Object {
	sorted := make([]*desired.Object, len(objects))
	for i, p := range arrange(set, objects, inventoryNamespace, true).placed {
		sorted[i] = p.object
	}
	return sorted
}

// arrange orders objects by stage, kind and name, and moves an object's Namespace and CRD ahead of it. With
// byReferences it also moves the ServiceAccounts and classes that the object names, and the objects that it depends on.
func arrange(set *desired.Set, objects []*desired.Object, inventoryNamespace string, byReferences bool) (a arrangement) {
	home := object.NamespaceKey(inventoryNamespace)
	a.placed = make([]placement, len(objects))
	for i, o := range objects {
		a.placed[i] = placement{object: o, slot: slot{at: o.Position(), rank: kindRank(o.Key, o.GVK().Version)}}
		if o.Key == home {
			a.placed[i].rank = -1
		}
	}
	if byReferences {
		a.advanced = advancePrerequisites(a.placed)
	}
	advanceContainers(a.placed, home)
	slices.SortStableFunc(a.placed, comparePlacements)
	if byReferences {
		a.dependencies, a.refusals = link(a.placed, set, home)
	}
	if len(a.dependencies) > 0 {
		slices.SortStableFunc(a.placed, func(x, y placement) int {
			return cmp.Or(x.at.Compare(y.at), a.depthOf(x.object)-a.depthOf(y.object))
		})
	}
	if len(a.advanced) > 0 || len(a.dependencies) > 0 {
		lines := make([]string, len(a.placed))
		for i, p := range a.placed {
			lines[i] = p.at.String() + " " + p.object.WrittenKey.String()
		}
		a.order = lists.Digest(lines...)
	}
	return a
}

func (a arrangement) depthOf(o *desired.Object) int {
	if d := a.dependencies[o]; d != nil {
		return d.depth
	}
	return 0
}

func comparePlacements(a, b placement) int {
	if bySlot := a.compare(b.slot); bySlot != 0 {
		return bySlot
	}
	return cmp.Or(
		cmp.Compare(a.object.WrittenKey.Name, b.object.WrittenKey.Name), // generated names would change the order
		cmp.Compare(a.object.Key.Namespace, b.object.Key.Namespace),
		cmp.Compare(a.object.Key.GroupKind().String(), b.object.Key.GroupKind().String()),
	)
}

// earliest holds, for each object that others need, the first slot in which it is needed.
type earliest map[cluster.Key]slot

func (e earliest) need(key cluster.Key, by slot) {
	if first, needed := e[key]; !needed || by.compare(first) < 0 {
		e[key] = by
	}
}

// prerequisitesOf returns the ServiceAccounts and classes that an object names, and the ConfigMaps and Secrets
// whose change restarts it.
func prerequisitesOf(o *desired.Object) []cluster.Key {
	keys := desired.Needs(o.Body)
	for _, used := range o.RestartsFor() {
		keys = append(keys, used.Key)
	}
	return keys
}

// advancePrerequisites moves each prerequisite ahead of the first object that names it, and returns those that
// had to move. A hook stays in its stage.
func advancePrerequisites(placed []placement) map[*desired.Object]bool {
	if !slices.ContainsFunc(placed, func(p placement) bool {
		return desired.IsPrerequisite(p.object.Key.GroupKind()) || p.object.Is(options.RestartOnChange)
	}) {
		return nil
	}
	anywhere, inStage, moved := earliest{}, map[Position]earliest{}, map[*desired.Object]bool{}
	for _, p := range placed {
		for _, key := range prerequisitesOf(p.object) {
			if inStage[p.at] == nil {
				inStage[p.at] = earliest{}
			}
			anywhere.need(key, p.slot)
			inStage[p.at].need(key, p.slot)
		}
	}
	for i, p := range placed {
		first, needed := anywhere[p.object.Key]
		if !p.object.Ordinary() {
			first, needed = inStage[p.at][p.object.Key]
		}
		if needed && first.compare(p.slot) <= 0 {
			placed[i].slot, moved[p.object] = slot{at: first.at, rank: min(p.rank, first.rank-1)}, true
		}
	}
	return moved
}

// advanceContainers moves each Namespace and CRD to the stage of the first object that it is to hold. The Namespace
// that holds the inventory, and the one that CreateNamespace adds, move to the very first stage.
func advanceContainers(placed []placement, home cluster.Key) {
	var anything cluster.Key
	first := earliest{}
	for _, p := range placed {
		if p.object.Implied {
			continue
		}
		first.need(anything, p.slot)
		first.need(object.NamespaceKey(p.object.Key.Namespace), p.slot)
		if definition := p.object.Definition; definition != nil {
			first.need(definition.Key, p.slot)
		}
	}
	for i, p := range placed {
		key := p.object.Key
		if p.object.Implied || key == home {
			key = anything
		}
		if by, needed := first[key]; needed && p.object.Ordinary() && by.at.Compare(p.at) < 0 {
			placed[i].at = by.at
		}
	}
}
