package sync

import (
	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/internal/schedule"
)

// The activities of a cursor. A stage goes through the first three.
const (
	pruning  = "Pruning"
	applying = "Applying"
	awaiting = "Awaiting"
	// queued and adopting precede the first stage.
	queued   = "Queued"
	adopting = "Adopting"
	// draining follows a failure: running hooks are given time to end.
	draining  = "Draining"
	finishing = "Finishing"
)

// transition is where an activity sends the operation next.
type transition int

const (
	// stay leaves the cursor where it is: the activity waits, or has met an error and is to be tried again.
	stay transition = iota
	// toQueue has the operation wait for other operations or applications, and then plan afresh.
	toQueue
	toAdopting
	toFirstStage
	toApplying
	// toApplyingAgain starts the writes of the stage over, because someone has replaced one of its objects.
	toApplyingAgain
	toAwaiting
	toNextStage
	// toDraining leaves a stage that has failed, and toSyncFail follows once no hook is running any more.
	toDraining
	toSyncFail
	// toGivingUp goes to the end after a failure, without waiting for hooks or starting any.
	toGivingUp
	toFinishing
)

// move is the only function that changes the cursor's stage and activity.
func (s *step) move(t transition) {
	op, cursor := s.op, &s.op.state.Cursor
	switch t {
	case stay:
	case toQueue: // the State is stored first, so that a replay plans afresh too
		cursor.Activity = queued
		op.waits, op.watches, op.paused = nil, nil, true
	case toAdopting:
		*cursor = s.entering(s.pass.schedule.First())
		cursor.Activity = adopting
	case toFirstStage:
		*cursor = s.entering(s.pass.schedule.First())
	case toApplying:
		cursor.Activity = applying
	case toApplyingAgain:
		cursor.Activity, cursor.Applied, cursor.UIDs, cursor.Unsettled = applying, 0, "", true
	case toAwaiting:
		cursor.Activity, cursor.AppliedAt = awaiting, op.now()
	case toNextStage:
		op.emit(Event{Type: EventWaveFinished, Message: op.here().String() + " is done"})
		*cursor, op.state.Waiting = s.entering(s.pass.schedule.After(op.here())), nil
	case toDraining:
		cursor.Activity = draining
		s.changeCourse()
	case toSyncFail:
		first, hasHooks := s.pass.schedule.FirstAfterFailure()
		*cursor = s.entering(first, hasHooks && cursor.Phase != hooks.SyncFail)
	case toGivingUp:
		hookRunner(s.crew).endAll(HookAbandoned, "still running when the operation gave up")
		cursor.Activity = finishing
		s.changeCourse()
	case toFinishing:
		cursor.Activity = finishing
	}
}

// entering returns the cursor at the start of a stage or, if there is none, at the end of the operation.
func (s *step) entering(stage schedule.Position, exists bool) Cursor {
	if !exists {
		cursor := s.op.state.Cursor
		cursor.Activity = finishing
		return cursor
	}
	outline := s.pass.schedule.Outline()
	return Cursor{
		Phase: stage.Phase, Wave: stage.Wave, Since: s.op.now(), Activity: pruning,
		PruneWaves: outline.PruneWaves, PruneIn: outline.PruneIn, InUse: outline.InUse, Order: outline.Order,
	}
}

func (c Cursor) outline() schedule.Outline {
	return schedule.Outline{PruneWaves: c.PruneWaves, PruneIn: c.PruneIn, InUse: c.InUse, Order: c.Order}
}

// changeCourse drops the waits of a stage that has failed. Where there are hooks, it also pauses the step so that the
// State is stored first: a replay that did not fail again would not know of the hooks started or deleted since.
func (s *step) changeCourse() {
	op := s.op
	op.waits, op.watches = nil, nil
	op.paused = !s.pass.request.DryRun && (len(op.state.Hooks) > 0 || s.pass.set.HasHooks())
}
