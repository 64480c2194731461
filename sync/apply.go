package sync

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/internal/inventory"
)

const (
	// kindPatience is how long a wave waits for a kind that no CRD in the manifests defines.
	kindPatience = 30 * time.Second
	// kindPoll is short because discovery cannot be watched, and follows a CRD within moments.
	kindPoll = 200 * time.Millisecond
)

// apply writes the wave's objects, a kind at a time. A failure does not stop the others.
func (s *step) apply(ctx context.Context) error {
	cursor := &s.state.Cursor
	targets := s.desired.byStage[s.here()]
	for cursor.Applied < len(targets) {
		if !s.mayWrite() {
			return nil
		}
		batch := s.nextBatch(targets[cursor.Applied:])
		if err := s.applyBatch(ctx, batch); err != nil || cursor.Activity != applying {
			return err
		}
		if len(s.waits) > 0 {
			return s.pauseApplying(ctx)
		}
		cursor.Applied += len(batch)
	}
	if cursor.Failed {
		s.failStage()
		return nil
	}
	cursor.Activity, cursor.AppliedAt = awaiting, s.now()
	return nil
}

// nextBatch returns the leading targets that can be written at once.
func (s *step) nextBatch(targets []*target) []*target {
	end := 1
	for end < len(targets) && targets[end].key.GroupKind() == targets[0].key.GroupKind() && !s.housesInventory(targets[0]) {
		end++
	}
	return targets[:end]
}

func (s *step) housesInventory(t *target) bool {
	return t.key == namespaceKey(s.cfg.App.InventoryNamespace)
}

// pauseApplying waits for what is in the way, unless the wave has failed meanwhile.
func (s *step) pauseApplying(ctx context.Context) error {
	if err := s.followHooks(ctx); err != nil {
		return err
	}
	if s.state.Cursor.Failed {
		s.failStage()
	}
	return nil
}

func (s *step) applyBatch(ctx context.Context, batch []*target) error {
	cursor := &s.state.Cursor
	repeated := cursor.Applied < cursor.Tried
	end := cursor.Applied + len(batch)
	batch = filter(batch, func(t *target) bool { return s.runOf(t) == nil })
	if len(batch) == 0 || !s.kindIsReady(ctx, batch) {
		return nil
	}
	s.decideAll(ctx, batch)
	if !s.housesInventory(batch[0]) || batch[0].current() != nil {
		if err := s.growInventory(ctx, batch); err != nil || cursor.Activity != applying {
			return err
		}
	}
	if repeated && len(s.state.Waiting) > 0 {
		// What the step before the wait replaced is in sync now, and needs no second write.
		batch = filter(batch, func(t *target) bool {
			return t.decision.action != ActionReplace || t.decision.diff().Modified() || !s.owner.Owns(t.live)
		})
	}
	results := inParallel(s.cfg.Concurrency, batch, func(t *target) written { return s.write(ctx, t) })
	cursor.Tried = max(cursor.Tried, end)
	return s.settleBatch(batch, results, repeated)
}

// settleBatch reports the results. It returns the errors that may pass, unless the wave has failed anyway.
func (s *step) settleBatch(batch []*target, results []written, repeated bool) error {
	var unsettled []int
	for i, result := range results {
		switch t := batch[i]; {
		case result.err != nil && result.err.mayPass():
			unsettled = append(unsettled, i)
		case result.err != nil:
			s.failTask(result.task, result.err)
			if t.implied {
				s.giveUp()
			}
		case result.wait != nil:
			s.wait(*result.wait, t.gvk().Version)
		default:
			s.noteWritten(t, result.task, repeated)
		}
	}
	var errs []*Error
	for _, i := range unsettled {
		if s.state.Cursor.Failed {
			s.failTask(results[i].task, results[i].err)
		} else {
			errs = append(errs, results[i].err)
		}
	}
	return join(errs)
}

func (s *step) failTask(task Task, err *Error) {
	s.record(err)
	s.report(task, OutcomeFailed, err.Err.Error())
}

func (s *step) noteWritten(t *target, task Task, repeated bool) {
	if t.spec.Hook {
		s.startRun(t)
	}
	if t.changed && s.lacksGeneration(t.live) {
		s.state.Cursor.Unsettled = true
	}
	if t.changed && t.key.GroupKind() == crd.GVK.GroupKind() {
		s.forgetKind(t)
	} else if t.decision != nil {
		t.decision.dropMerge()
	}
	if !s.omitted(t, task.Action) && (task.Action != ActionUnchanged || !repeated) {
		s.report(task, OutcomeDone, task.explanation())
	}
}

// forgetKind drops what was learned of a kind before its CRD changed.
func (s *step) forgetKind(definition *target) {
	s.kinds.expire()
	s.dryRuns.dropKind(crd.Defines(definition.object))
	for _, t := range s.desired.targets {
		if t.definition == definition && !t.changed {
			t.decision = nil
			s.descriptions.forget(t.gvk().GroupVersion())
		}
	}
}

// kindIsReady reports whether a batch can be written. A server offers a kind only once its CRD is Established.
func (s *step) kindIsReady(ctx context.Context, batch []*target) bool {
	for _, t := range filter(batch, (*target).awaitsKind) {
		if _, err := s.kinds.find(ctx, t.gvk()); err == nil && !s.desired.unscoped[t.key.GroupKind()] {
			t.unserved = nil
			t.forget()
			s.invalidate(inventory.PairOf(t.key))
			continue
		}
		if err := s.waitForKind(ctx, t); err != nil {
			s.failTask(Task{Object: t.key, Hook: t.spec.Hook, Action: ActionCreate}, t.fault(err))
		}
		return false
	}
	return true
}

func (s *step) waitForKind(ctx context.Context, t *target) *Error {
	waited := s.cfg.Clock.Since(s.state.Cursor.Since.Time)
	reason := "the cluster does not serve it yet"
	if t.definition == nil && waited >= kindPatience {
		return newError(layerOf(t), ErrKindNotServed, fmt.Errorf("%w, and no earlier wave has installed it", t.unserved.Err))
	}
	switch result := s.definitionHealth(ctx, t); result.Status {
	case health.Degraded, health.Missing:
		return newError(layerOf(t), ErrKindNotServed, fmt.Errorf("its CRD is %s: %s", result.Status, result.Message))
	case health.Progressing:
		reason = "its CRD is not Established: " + result.Message
	}
	s.wait(Wait{For: WaitForKind, Object: t.key, Reason: reason}, "")
	s.lookAgainBy(s.cfg.Clock.Now().Add(max(kindPoll, waited/4)))
	return nil
}

// definitionHealth is zero if the manifests have no CRD for t, or it cannot be read just now.
func (s *step) definitionHealth(ctx context.Context, t *target) health.Result {
	if t.definition == nil {
		return health.Result{}
	}
	if s.reread(ctx, t.definition); t.definition.unreadable != nil {
		return health.Result{}
	}
	if t.definition.live == nil {
		return health.Result{Status: health.Missing, Message: "it does not exist"}
	}
	return s.cfg.Health.Assess(t.definition.live)
}

// growInventory records where objects will be before any is written there, so that none can be lost.
// The first call covers every target at once; a later batch can only add objects that turn out to be patched.
func (s *step) growInventory(ctx context.Context, batch []*target) error {
	if !s.inventoryGrown {
		batch = s.desired.targets
	}
	s.inventoryGrown = true // an error ends the step
	return s.recordPlaces(ctx, s.placesInUse(batch))
}

// recordPlaces gives the operation up if the inventory cannot be written.
func (s *step) recordPlaces(ctx context.Context, places inventory.Contents) error {
	if err := s.loadInventory(ctx); err != nil {
		return err
	}
	if s.request.Delete && !s.inventory.Exists() {
		// Until now the manifests have stood in for the lost inventory.
		places = places.Union(s.placesInUse(filter(s.desired.objects, (*target).ordinary)))
	}
	grown, err := s.store.Change(ctx, *s.inventory, places, inventory.Contents{})
	if err == nil {
		s.inventory = &grown
		return nil
	}
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%w: %s", err, namespaceAdvice)
	}
	failure := s.inventoryError(err)
	if failure.mayPass() {
		return failure
	}
	s.record(failure)
	s.giveUp()
	return nil
}

// placesInUse returns the inventory entries that targets need.
func (p *pass) placesInUse(targets []*target) inventory.Contents {
	var places inventory.Contents
	seen := map[inventory.Pair]bool{}
	for _, t := range targets {
		if t.key.GroupKind() == namespaceKind {
			places.Namespaces = append(places.Namespaces, t.key.Name)
		}
		switch pair := inventory.PairOf(t.key); {
		case t.decision != nil && t.decision.patched:
			places.Patched = append(places.Patched, t.key)
		case !t.implied && !seen[pair] && !p.desired.unscoped[pair.GroupKind()]:
			seen[pair], places.Pairs = true, append(places.Pairs, pair)
		}
	}
	return places
}
