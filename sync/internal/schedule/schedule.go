// Package schedule is the only part of the engine that knows order. It lays out what an operation writes and removes
// as stages, which Plan prints, Step executes and a dry run executes dry. It makes no request.
package schedule

import (
	"maps"
	"slices"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/internal/builtin"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/decide"
	"github.com/syncline-io/syncline/sync/internal/desired"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// Position names a stage.
type Position = desired.Position

// Outline is what an operation stores of its schedule, so that every step lays out the same one although objects are
// deleted and workloads updated in between. It does not grow with the number of objects.
type Outline struct {
	// PruneWaves are the waves that the objects to remove are annotated with, and PruneIn the waves in which they are
	// removed. Both are sorted.
	PruneWaves, PruneIn []int
	// InUse are the objects whose removal is put off until after the last wave, because others use them or are inside
	// them. A key without a name stands for a kind.
	InUse []cluster.Key
	// Order is a digest of the order of the writes. It is empty if that follows from waves and kinds alone.
	Order string
}

// Equal reports whether two outlines lay out the same schedule.
func (o Outline) Equal(other Outline) bool {
	return o.Order == other.Order && slices.Equal(o.InUse, other.InUse) &&
		slices.Equal(o.PruneWaves, other.PruneWaves) && slices.Equal(o.PruneIn, other.PruneIn)
}

func (o Outline) prunesIn(wave int) bool {
	_, found := slices.BinarySearch(o.PruneIn, wave)
	return found
}

// Schedule is the stages of one operation.
type Schedule struct {
	outline  Outline
	deleting bool
	// home is the Namespace that holds the inventory.
	home cluster.Key
	// lastWave is the wave after all others of the Sync phase, for PruneLast and for objects that are in use.
	lastWave int

	arranged  arrangement
	positions []Position
	writes    map[Position][]*desired.Object
}

// New lays out an operation that is about to start.
func New(set *desired.Set, req *desired.Request, removals []*decide.Removal) *Schedule {
	arranged := arrange(set, set.Targets, req.Inventory.Namespace, true)
	s := withWrites(arranged, req, Outline{Order: arranged.order, PruneWaves: wavesOf(removals)})
	s.putOff(removals)
	for _, r := range removals {
		if at, _ := s.positionOf(r); at.Phase != hooks.Cleanup && !s.PutsOff(r.Key) {
			s.outline.PruneIn = append(s.outline.PruneIn, at.Wave)
		}
	}
	s.outline.PruneIn = lists.SortedSet(s.outline.PruneIn)
	s.positions = s.listPositions()
	return s
}

// Resume lays out a running operation again. It reports false if the manifests no longer give the same order.
func Resume(set *desired.Set, req *desired.Request, outline Outline) (*Schedule, bool) {
	arranged := arrange(set, set.Targets, req.Inventory.Namespace, outline.Order != "")
	s := withWrites(arranged, req, outline)
	s.positions = s.listPositions()
	return s, arranged.order == outline.Order && len(arranged.refusals) == 0
}

func withWrites(arranged arrangement, req *desired.Request, outline Outline) *Schedule {
	s := &Schedule{
		outline: outline, deleting: req.Delete, home: object.NamespaceKey(req.Inventory.Namespace),
		arranged: arranged, writes: map[Position][]*desired.Object{},
	}
	highest := slices.Max(append([]int{0}, outline.PruneWaves...))
	for _, p := range arranged.placed {
		s.writes[p.at] = append(s.writes[p.at], p.object)
		if p.at.Phase == hooks.Sync {
			highest = max(highest, p.at.Wave)
		}
	}
	s.lastWave = highest + 1
	return s
}

func (s *Schedule) listPositions() []Position {
	positions, phase := slices.Collect(maps.Keys(s.writes)), hooks.Sync
	if s.deleting {
		positions, phase = append(positions, Position{Phase: hooks.Cleanup}), hooks.Delete
	}
	for _, wave := range s.outline.PruneIn {
		positions = append(positions, Position{Phase: phase, Wave: wave})
	}
	if len(s.outline.InUse) > 0 && !s.deleting {
		positions = append(positions, Position{Phase: hooks.Sync, Wave: s.lastWave})
	}
	slices.SortFunc(positions, Position.Compare)
	return slices.Compact(positions)
}

// Outline returns what must be stored to resume the schedule.
func (s *Schedule) Outline() Outline { return s.outline }

// Refusals says why the objects' dependencies cannot be met in any order.
func (s *Schedule) Refusals() []*fault.Error { return s.arranged.refusals }

// Dependencies returns what the write of an object waits for inside its stage, or nil. Objects without any come first.
func (s *Schedule) Dependencies(o *desired.Object) *Dependencies { return s.arranged.dependencies[o] }

// First returns the stage with which the operation begins, unless it has nothing to do.
func (s *Schedule) First() (Position, bool) {
	return s.find(func(at Position) bool { return at.Phase != hooks.SyncFail })
}

// FirstAfterFailure returns the first stage of the SyncFail hooks, if there are any.
func (s *Schedule) FirstAfterFailure() (Position, bool) {
	return s.find(func(at Position) bool { return at.Phase == hooks.SyncFail })
}

// After returns the stage that follows one which has succeeded. Only a failure leads to the stages of SyncFail.
func (s *Schedule) After(done Position) (Position, bool) {
	i, found := slices.BinarySearchFunc(s.positions, done, Position.Compare)
	if found {
		i++
	}
	if i == len(s.positions) || s.positions[i].Phase == hooks.SyncFail && done.Phase != hooks.SyncFail {
		return Position{}, false
	}
	return s.positions[i], true
}

func (s *Schedule) find(match func(Position) bool) (Position, bool) {
	if i := slices.IndexFunc(s.positions, match); i >= 0 {
		return s.positions[i], true
	}
	return Position{}, false
}

// Gated reports whether a stage's objects must be healthy, and its removed objects gone, before the operation goes on
// or ends, even without Request.Wait. A prune that was put off is no reason to wait: it can be left to a later sync.
func (s *Schedule) Gated(at Position) bool {
	next, hasNext := s.After(at)
	if hasNext && s.isOptional(next) {
		_, hasNext = s.After(next)
	}
	others := slices.ContainsFunc(s.positions, func(other Position) bool { return other != at && !s.isOptional(other) })
	return hasNext || s.deleting || s.HasHooks(at) && others
}

// isOptional reports whether a stage has nothing but prunes that were put off, because their objects were in use.
func (s *Schedule) isOptional(at Position) bool {
	return at == Position{Phase: hooks.Sync, Wave: s.lastWave} && !s.outline.prunesIn(at.Wave)
}

// HasHooks reports whether a stage runs any hook.
func (s *Schedule) HasHooks(at Position) bool {
	return slices.ContainsFunc(s.writes[at], func(o *desired.Object) bool { return o.Spec.Hook })
}

// LastWithHooks returns the last stage, up to a given one, that runs any hook.
func (s *Schedule) LastWithHooks(upTo Position) (Position, bool) {
	for _, at := range slices.Backward(s.positions) {
		if at.Compare(upTo) <= 0 && s.HasHooks(at) {
			return at, true
		}
	}
	return Position{}, false
}

// Writes returns the objects that a stage writes, in order.
func (s *Schedule) Writes(at Position) []*desired.Object { return s.writes[at] }

// AllWrites returns the objects of every stage, in order.
func (s *Schedule) AllWrites() (objects []*desired.Object) {
	for _, at := range s.positions {
		objects = append(objects, s.writes[at]...)
	}
	return objects
}

// NextBatch returns the next objects of a stage to write at once, where done counts those written before. They are of
// one kind, and none depends on another. The Namespace that holds the inventory is written alone, since the inventory
// precedes any other object.
func (s *Schedule) NextBatch(at Position, done int) []*desired.Object {
	objects := s.writes[at]
	if done >= len(objects) {
		return nil
	}
	first, end := objects[done], done+1
	depth := s.arranged.depthOf(first)
	for end < len(objects) && objects[end].Key.GroupKind() == first.Key.GroupKind() && first.Key != s.home && s.arranged.depthOf(objects[end]) == depth {
		end++
	}
	return objects[done:end]
}

// Tied returns up to limit objects of a stage, from the index done on, that the order of kinds does not separate:
// ordinary custom objects of one rank, without dependencies. Built-in kinds of that rank are still written one after
// another, as they include the webhook configurations and policies that decide what else the server admits.
func (s *Schedule) Tied(at Position, done, limit int) []*desired.Object {
	objects := s.writes[at][done:]
	objects = objects[:min(len(objects), limit)]
	if i := slices.IndexFunc(objects, func(o *desired.Object) bool {
		return !o.Ordinary() || !builtin.IsCustom(o.GVK()) || s.arranged.advanced[o] || s.Dependencies(o) != nil
	}); i >= 0 {
		return objects[:i]
	}
	return objects
}

// Task is one entry of a plan: a write or a removal, in its stage.
type Task struct {
	Position
	// Exactly one of Decision and Removal is set.
	Decision *decide.Decision
	Removal  *decide.Removal
}

// Sends reports whether the task changes the cluster if all goes well.
func (t Task) Sends() bool {
	if t.Removal != nil {
		return !object.IsTerminating(t.Removal.Live) || t.Removal.Resends()
	}
	return t.Phase != hooks.SyncFail && t.Decision.Action != decide.Unchanged && t.Decision.Action != ""
}

// Tasks returns all that the operation does, in order. A stage first removes and then writes.
func (s *Schedule) Tasks(removals []*decide.Removal, decisionOf func(*desired.Object) *decide.Decision) (tasks []Task) {
	batches := s.Removals(removals)
	for _, at := range s.positions {
		for _, batch := range batches[at] {
			for _, r := range batch.Removals {
				tasks = append(tasks, Task{Position: at, Removal: r})
			}
		}
		for _, o := range s.writes[at] {
			tasks = append(tasks, Task{Position: at, Decision: decisionOf(o)})
		}
	}
	return tasks
}
