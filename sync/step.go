package sync

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/syncline-io/syncline/hooks"
)

// immediately is the shortest RequeueAfter: to a reconciler, zero means never.
const immediately = time.Millisecond

// step is one call of Step: a pass that also moves a State along.
type step struct {
	*pass
	state   State
	objects []ObjectResult
	// errs are this step's failures with their causes, which the State has only as text.
	errs []*Error

	// paused ends the step: it must wait, or its State must be stored before anything more is done.
	paused  bool
	waits   []Wait
	watches []listScope
	// lookAgain is the latest time to look again, if that is sooner than the next poll.
	lookAgain time.Time
	// windowOpens is set while a window blocks the step, and nothing sooner is worth a look.
	windowOpens time.Time

	stageList      []position
	inventoryGrown bool
	permitted      bool
}

func (s *step) run(ctx context.Context) (Result, error) {
	if s.state.Done() {
		return Result{State: s.state}, nil
	}
	err := s.advanceWithin(ctx)
	if ctx.Err() != nil && err != nil {
		err = s.pausedBy(context.Cause(ctx))
	} else if expired := s.expiry(err); expired != nil {
		s.expire(expired, err)
		if err = nil; !s.paused {
			err = s.advanceWithin(ctx)
		}
	}
	if err == nil {
		s.noteWaits()
	} else if ctx.Err() == nil {
		s.state.Message, s.state.Waiting = clip("retrying after: "+err.Error()), nil
	}
	return Result{State: s.state, Objects: s.objects, RequeueAfter: s.requeueAfter()}, err
}

// advanceWithin keeps a request that hangs from outlasting the operation's timeout.
func (s *step) advanceWithin(ctx context.Context) error {
	const timeToCleanUp = 30 * time.Second
	if deadline := s.deadline(); !deadline.IsZero() {
		left := deadline.Sub(s.cfg.Clock.Now())
		if s.state.Cursor.Activity == finishing || s.state.Phase == Terminating {
			left = max(left, timeToCleanUp)
		} else if left <= 0 {
			ctx, cancel := context.WithTimeout(ctx, timeToCleanUp)
			defer cancel()
			_ = s.followHooks(ctx) // one that cannot be read counts as still running
			return context.DeadlineExceeded
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, left)
		defer cancel()
	}
	return s.advance(ctx)
}

func (s *step) advance(ctx context.Context) error {
	if err := s.releaseStoredHooks(ctx); err != nil {
		return err
	}
	for !s.paused && !s.state.Done() {
		if err := s.act(ctx); err != nil {
			return err
		}
	}
	return nil
}

// act does the cursor's activity. It moves the cursor, pauses the step or returns an error.
func (s *step) act(ctx context.Context) error {
	activity := s.state.Cursor.Activity
	switch {
	case s.state.Phase == Terminating && (activity != finishing || len(s.state.Failures) == 0):
		return s.terminate(ctx)
	case activity == finishing:
		return s.finish(ctx)
	case len(s.policy.denials) > 0: // not even the source may be read
		s.refuse(s.policy.denials)
		return nil
	}
	if changed, err := s.inputChanged(ctx); err != nil || changed {
		return err
	}
	if err := s.loadDesired(ctx); err != nil {
		return err
	}
	switch {
	case s.request.DryRun:
		return s.rehearse(ctx)
	case activity != awaiting && activity != draining && !s.mayWrite():
		return nil
	case activity == adopting:
		return s.adopt(ctx)
	case activity == pruning:
		return s.prune(ctx)
	case activity == applying:
		return s.apply(ctx)
	case activity == awaiting:
		return s.await(ctx)
	default:
		return s.drain(ctx)
	}
}

// inputChanged renders, and gives the operation up if the manifests are not those that it started with.
func (s *step) inputChanged(ctx context.Context) (bool, error) {
	if err := s.loadSource(ctx); err != nil || s.source.digest == s.state.Digest {
		return false, err
	}
	s.record(newError(LayerRender, ErrInputChanged,
		errors.New("the revision or the set of objects changed while the operation ran: start a new one")))
	s.giveUp()
	return true, nil
}

func (s *step) here() position { return position{s.state.Cursor.Phase, s.state.Cursor.Wave} }

func (s *step) emitHere(event Event) {
	event.Phase, event.Wave = s.state.Cursor.Phase, s.state.Cursor.Wave
	s.emit(event)
}

func (s *step) allStages() []position {
	if s.stageList == nil {
		s.stageList = s.stages(s.state.Cursor.PruneIn)
	}
	return s.stageList
}

// track returns the stages that follow one another from here. Only a failure leads to those of SyncFail.
func (s *step) track() []position {
	stages := s.allStages()
	split := len(stages)
	for split > 0 && stages[split-1].phase == hooks.SyncFail {
		split--
	}
	if s.state.Cursor.Phase == hooks.SyncFail {
		return stages[split:]
	}
	return stages[:split]
}

// following returns the stage after this one.
func (s *step) following() (position, bool) {
	stages := s.track()
	i, found := slices.BinarySearchFunc(stages, s.here(), position.compare)
	if found {
		i++
	}
	if i == len(stages) {
		return position{}, false
	}
	return stages[i], true
}

// begin moves to the first stage, if there is any.
func (s *step) begin() {
	s.state.Cursor.Activity = finishing
	if stages := s.track(); len(stages) > 0 {
		s.moveTo(stages[0])
	}
}

func (s *step) moveTo(stage position) {
	old := s.state.Cursor
	s.state.Cursor = Cursor{
		Phase: stage.phase, Wave: stage.wave, Since: s.now(), Activity: pruning,
		PruneWaves: old.PruneWaves, PruneIn: old.PruneIn,
	}
}

func (s *step) finishStage() {
	s.emitHere(Event{Type: EventWaveFinished, Message: s.here().String() + " is done"})
	s.state.Waiting = nil
	if next, ok := s.following(); ok {
		s.moveTo(next)
	} else {
		s.state.Cursor.Activity = finishing
	}
}

func (s *step) schedule() pruneSchedule {
	return newPruneSchedule(s.state.Cursor.PruneWaves, s.desired.targets)
}

// report hands out the result for one object.
func (s *step) report(task Task, outcome Outcome, message string) {
	result := ObjectResult{
		Object: task.Object, Phase: s.state.Cursor.Phase, Wave: s.state.Cursor.Wave, Hook: task.Hook,
		Action: task.Action, Outcome: outcome, Message: message,
	}
	s.objects = append(s.objects, result)
	if outcome != OutcomeFailed && !task.Hook {
		s.state.Counts.add(task.Action)
	}
	s.emitHere(Event{Type: EventObject, Message: result.String(), Object: &result})
}

func (c *Counts) add(action Action) {
	switch action {
	case ActionCreate:
		c.Created++
	case ActionUpdate, ActionReplace, ActionRecreate:
		c.Updated++
	case ActionUnchanged, ActionMark:
		c.Unchanged++
	case ActionDelete, ActionRelease:
		c.Deleted++
	case ActionKeep:
		c.Kept++
	}
}

func (s *step) requeueAfter() time.Duration {
	switch {
	case s.state.Done():
		return 0
	case s.paused && len(s.waits) == 0:
		return immediately
	}
	after, now := s.cfg.PollInterval, s.cfg.Clock.Now()
	if !s.windowOpens.IsZero() {
		after = s.windowOpens.Sub(now)
	}
	for _, limit := range []time.Time{s.lookAgain, s.deadline(), s.waveDeadline()} {
		if !limit.IsZero() {
			after = min(after, limit.Sub(now))
		}
	}
	return max(after, immediately)
}
