package schedule

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// mostInUse is how many objects Outline.InUse may name. If there are more, it names their kinds instead.
const mostInUse = 20

// Batch is objects that are removed at once: those of one built-in kind, or custom objects with the same rank
// in the order of kinds.
type Batch struct {
	Removals []*decide.Removal
	// After are objects of earlier batches that must be gone first.
	After []*decide.Removal
}

// Removes reports whether a stage had anything to remove when the operation started.
func (s *Schedule) Removes(at Position) bool {
	return at.Phase == hooks.Cleanup || len(s.outline.InUse) > 0 && at == Position{Phase: hooks.Sync, Wave: s.lastWave} ||
		(at.Phase == hooks.Sync || at.Phase == hooks.Delete) && s.outline.prunesIn(at.Wave)
}

// PutsOff reports whether an object is removed after the last wave, because others needed it when the operation started.
func (s *Schedule) PutsOff(key cluster.Key) bool {
	return slices.Contains(s.outline.InUse, key) || slices.Contains(s.outline.InUse, object.Key(key.GroupKind(), "", ""))
}

// Removals returns the batches of each stage, in order. It leaves out an object whose wave had nothing to remove
// when the operation started.
func (s *Schedule) Removals(removals []*decide.Removal) map[Position][]Batch {
	byStage := map[Position][]*decide.Removal{}
	for _, r := range removals {
		if at, scheduled := s.positionOf(r); scheduled {
			byStage[at] = append(byStage[at], r)
		}
	}
	batches := make(map[Position][]Batch, len(byStage))
	for at, here := range byStage {
		var earlier []*decide.Removal
		for _, tier := range tiersOf(here) {
			ofTier := s.batchesOf(tier)
			ofTier[0].After = append(ofTier[0].After, earlier...)
			batches[at], earlier = append(batches[at], ofTier...), tier
		}
	}
	return batches
}

// Predecessors returns the objects of a stage that should be gone before it writes one of a kind: those of that kind,
// which may hold a port, a host name or a quota that the new one needs.
func Predecessors(batches []Batch, kind schema.GroupKind) (removals []*decide.Removal) {
	for _, batch := range batches {
		removals = append(removals, lists.Filter(batch.Removals, func(r *decide.Removal) bool { return r.Key.GroupKind() == kind })...)
	}
	return removals
}

// positionOf returns the stage in which an object is removed, if any. A prune mirrors the waves, so that objects of the
// waves 1, 2 and 7 are pruned in the waves 7, 2 and 1.
func (s *Schedule) positionOf(r *decide.Removal) (Position, bool) {
	waves := s.outline.PruneWaves
	switch i, scheduled := slices.BinarySearch(waves, r.Wave); {
	case s.deleting && (object.IsContainer(r.Key.GroupKind()) || s.PutsOff(r.Key)):
		return Position{Phase: hooks.Cleanup}, true
	case !scheduled:
		return Position{}, false
	case s.deleting:
		return Position{Phase: hooks.Delete, Wave: r.Wave}, true
	case r.Last || s.PutsOff(r.Key):
		return Position{Phase: hooks.Sync, Wave: s.lastWave}, true
	default:
		return Position{Phase: hooks.Sync, Wave: waves[len(waves)-1-i]}, true
	}
}

// batchesOf orders the removals of one group from tiersOf in the reverse order of writes. If the group deletes
// workloads, one of which may be a controller, all else waits until the custom objects with finalizers are gone. The
// Namespace that holds the inventory is deleted last, so that a failure leaves the inventory.
func (s *Schedule) batchesOf(removals []*decide.Removal) (batches []Batch) {
	const beforeControllers, home = 1 << 20, -1
	var awaited []*decide.Removal
	if slices.ContainsFunc(removals, mayBeController) {
		awaited = lists.Filter(removals, needsController)
	}
	ranks := ranksOf(removals)
	for _, r := range removals {
		if awaited != nil && isCustom(r) && !mayBeController(r) { // a finalizer may wait for other custom objects to be deleted
			ranks[r] += beforeControllers
		} else if r.Key == s.home {
			ranks[r] = home
		}
	}
	slices.SortFunc(removals, func(a, b *decide.Removal) int { return cmp.Or(ranks[b]-ranks[a], a.Key.Compare(b.Key)) })
	for i, r := range removals {
		if i == 0 || ranks[r] != ranks[removals[i-1]] || !goTogether(r, removals[i-1]) {
			batches = append(batches, Batch{})
		}
		batch := &batches[len(batches)-1]
		batch.Removals = append(batch.Removals, r)
		if ranks[r] < beforeControllers && awaited != nil {
			batch.After, awaited = awaited, nil
		}
	}
	return batches
}

// goTogether reports whether two objects of the same rank can be removed in one batch. A kind that workloads can use
// has a batch of its own, which may have to wait for those workloads.
func goTogether(a, b *decide.Removal) bool {
	return a.Key.GroupKind() == b.Key.GroupKind() || isCustom(a) && isCustom(b) && !desired.IsUsable(a.Key.GroupKind()) && !desired.IsUsable(b.Key.GroupKind())
}

func isCustom(r *decide.Removal) bool { return builtin.IsCustom(r.Live.GroupVersionKind()) }

func needsController(r *decide.Removal) bool {
	return !r.Release && isCustom(r) && object.NeedsController(r.Live)
}

func mayBeController(r *decide.Removal) bool {
	return !r.Release && object.IsWorkload(r.Live) && !needsController(r)
}

// ranksOf gives each object the rank that it would have in the order of writes. A ServiceAccount or a class ranks
// before the objects that name it.
func ranksOf(removals []*decide.Removal) map[*decide.Removal]int {
	ranks := make(map[*decide.Removal]int, len(removals))
	first := earliest{}
	for _, r := range removals {
		ranks[r] = kindRank(r.Key, r.Live.GroupVersionKind().Version)
		for _, key := range desired.Needs(r.Live) {
			first.need(key, slot{rank: ranks[r]})
		}
	}
	for _, r := range removals {
		if by, needed := first[r.Key]; needed {
			ranks[r] = min(ranks[r], by.rank-1)
		}
	}
	return ranks
}

func wavesOf(removals []*decide.Removal) (waves []int) {
	for _, r := range removals {
		waves = append(waves, r.Wave)
	}
	return lists.SortedSet(waves)
}

// putOff sets Outline.InUse to the objects that are removed after the last wave. Putting one off may put off the
// objects that it needs, so this is repeated. It ends soon: after mostInUse objects, each round adds a whole kind.
func (s *Schedule) putOff(removals []*decide.Removal) {
	for keys := s.keysToPutOff(removals); !slices.Equal(keys, s.outline.InUse); keys = s.keysToPutOff(removals) {
		s.outline.InUse = keys
	}
}

// keysToPutOff returns the objects that are in use, and those that their waves would remove too early. That is before
// an object that depends on them or names them as its ServiceAccount, class or volume or, for a Namespace or CRD,
// before an object inside that has PruneLast or needs its controller.
func (s *Schedule) keysToPutOff(removals []*decide.Removal) (keys []cluster.Key) {
	neededUntil := s.lastNeeds(removals)
	for _, r := range removals {
		at, _ := s.positionOf(r)
		if last, needed := neededUntil[r.Key]; r.PutOff() || s.PutsOff(r.Key) || needed && at.Compare(last) < 0 {
			keys = append(keys, r.Key)
		}
	}
	if len(keys) > mostInUse {
		for i := range keys {
			keys[i].Namespace, keys[i].Name = "", ""
		}
	}
	slices.SortFunc(keys, cluster.Key.Compare)
	return slices.Compact(keys)
}

// lastNeeds returns, for each object that others need until they are gone, the last stage in which one of those is removed.
func (s *Schedule) lastNeeds(removals []*decide.Removal) map[cluster.Key]Position {
	definitions, neededUntil := definitionsAmong(removals), map[cluster.Key]Position{}
	for _, r := range removals {
		at, _ := s.positionOf(r)
		needs := append(desired.Needs(r.Live), r.DependsOn...)
		if volume, bound := object.VolumeOf(r.Live); bound {
			needs = append(needs, volume)
		}
		if r.Last || needsController(r) {
			needs = append(needs, object.NamespaceKey(r.Key.Namespace), definitions[r.Key.GroupKind()])
		}
		for _, key := range needs {
			if last, needed := neededUntil[key]; !needed || last.Compare(at) < 0 {
				neededUntil[key] = at
			}
		}
	}
	return neededUntil
}

// StillNeeded returns the objects that must not be pruned yet, because an object that depends on them stays and is in
// none of the pending batches. Their verdicts assume that the dependent is deleted first, but the dependent may have
// fallen out of use, or lost its protection, only after its batch had run.
func (s *Schedule) StillNeeded(all []*decide.Removal, pending []Batch) map[cluster.Key]bool {
	dependents := lists.Filter(all, func(r *decide.Removal) bool { return len(r.DependsOn) > 0 && !r.Hook && !r.Release })
	if s.deleting || len(dependents) == 0 {
		return nil
	}
	needed, toCome := map[cluster.Key]bool{}, map[cluster.Key]bool{}
	for _, batch := range pending {
		for _, r := range batch.Removals {
			toCome[r.Key] = true
		}
	}
	for _, r := range dependents {
		for _, key := range r.DependsOn {
			needed[key] = needed[key] || !toCome[r.Key]
		}
	}
	return needed
}
