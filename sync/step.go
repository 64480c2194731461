package sync

import (
	"context"
	"slices"
	"time"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// crew holds what every activity of a step works with: the call's data, and the operation's progress. Each activity is
// a type of its own with these fields. Its method run does as much as it can without waiting, and returns a transition.
type crew struct {
	pass *pass
	op   *progress
}

// step is one call of Step. It runs the cursor's activity and moves the cursor, until the operation waits or ends.
type step struct {
	crew
	// applier lasts for the whole step, as it remembers changed CRDs and more from stage to stage.
	applier *applier
	// resumed is set in a call of Resume, until it has undone any drift in what the operation wrote before its pause.
	resumed bool
}

func newStep(p *pass, state State) *step {
	if p.request.DryRun {
		p.asked.Confirmed = true // a dry run deletes nothing, so it also tries the deletions that are not confirmed
	} else {
		candidate := write.Candidate{
			Request: p.asked, Holder: p.sc.cfg.Holder, StartedAt: state.StartedAt, Preempt: p.request.Preempt, Troubled: state.Cursor.Troubled,
		}
		p.writer.Turn = write.NewTurn(p.sc.live.Store, p.reader, p.sc.cfg.Clock, candidate, write.Standing(state.Turn))
	}
	if p.request.ExpectPlan != "" {
		state.Review.limitDeletions(p)
	}
	c := crew{pass: p, op: &progress{state: state, events: p.events, clock: p.sc.cfg.Clock}}
	return &step{crew: c, applier: &applier{crew: c, justWritten: map[cluster.Key]bool{}, cleared: map[kindInStage]bool{}}}
}

func (s *step) run(ctx context.Context) (Result, error) {
	op := s.op
	if op.state.Done() {
		return Result{State: op.state}, nil
	}
	before := op.state
	before.Hooks = slices.Clone(before.Hooks) // a step changes no other list in place
	err := s.advanceWithin(ctx)
	if ctx.Err() != nil && err != nil {
		err = op.pausedBy(context.Cause(ctx))
	} else if expired := s.expiry(err); expired != nil {
		s.move(s.expire(expired, err))
		err = nil
		if !op.paused {
			err = s.advanceWithin(ctx)
		}
	}
	switch {
	case s.obstacle() == write.OtherCluster: // nothing that the step has seen is about the operation
		op.errs = nil
		_, err = s.heedTurn(ctx, stay, nil)
		return Result{State: before}, publish(err)
	case err != nil && s.pass.request.DryRun: // a dry run begins again, since nothing that it has tried so far was stored
		op.state, op.objects, op.errs = before, nil, nil
	case err == nil && yields(op.waits):
		_ = s.pass.writer.Turn.Release(ctx, inventory.Paused) // else the claim lapses
	}
	if op.state.Done() {
		op.state.Healing = Healing{}
	}
	s.storeTurn()
	if err == nil {
		op.state.Cursor.Troubled = false
		op.noteWaits()
	} else if ctx.Err() == nil {
		op.state.Message, op.state.Waiting, op.state.Cursor.Troubled = message.Clip("retrying after: "+err.Error()), nil, true
	}
	return Result{State: op.state, Objects: op.objects, Warnings: op.warnings, RequeueAfter: s.requeueAfter(), watches: op.watches}, publish(err)
}

// requeueAfter returns when the next step is due. If the operation holds the claim, that is soon enough to renew it.
func (s *step) requeueAfter() time.Duration {
	after := s.op.requeueAfter(s.pass.sc.cfg.PollInterval)
	if s.pass.writer.Turn.NextRenewal().IsZero() {
		return after
	}
	return min(after, write.Renewal)
}

// advanceWithin is advance with a deadline, so that a request that hangs cannot outlast the operation's timeout.
func (s *step) advanceWithin(ctx context.Context) error {
	const timeToCleanUp = 30 * time.Second
	if deadline := s.op.deadline(); !deadline.IsZero() {
		left := deadline.Sub(s.op.clock.Now())
		if s.op.state.Cursor.Activity == finishing || s.op.state.Phase == Terminating {
			left = max(left, timeToCleanUp)
		} else if left <= 0 {
			ctx, cancel := context.WithTimeout(ctx, timeToCleanUp)
			defer cancel()
			_ = hookRunner(s.crew).follow(ctx) // a hook that cannot be read counts as still running
			return context.DeadlineExceeded
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, left)
		defer cancel()
	}
	return s.advance(ctx)
}

func (s *step) advance(ctx context.Context) error {
	s.noteCleanup()
	s.keepTurn(ctx)
	err := s.take(ctx, hookRunner(s.crew).releaseStored)
	for err == nil && !s.op.paused && !s.op.state.Done() {
		err = s.take(ctx, s.act)
	}
	return err
}

// take runs one activity and moves the cursor. After a failure, it first checks whether another operation has taken over.
func (s *step) take(ctx context.Context, activity func(context.Context) (transition, error)) error {
	failures := len(s.op.errs)
	next, err := activity(ctx)
	if len(s.op.errs) > failures && !s.op.state.Done() {
		_ = s.pass.writer.Turn.Look(ctx) // a later operation, or the wrong cluster, may be the real cause
	}
	if err != nil && ctx.Err() == nil && s.obstacle() == write.NoObstacle {
		next, err = s.recoverFrom(ctx, next, err)
	}
	next, err = s.heedTurn(ctx, next, err)
	s.move(next)
	s.noteCleanup()
	return err
}

// recoverFrom keeps one broken part from blocking the rest of its stage, and fails the operation for an error that
// asking again cannot cure.
func (s *step) recoverFrom(ctx context.Context, next transition, err error) (transition, error) {
	cursor, blocked := s.op.state.Cursor, s.pass.writer.Turn.Blocked()
	if blocked != nil {
		err = blocked
	}
	persists := blocked != nil || cursor.Troubled || fault.IsBrokenWebhook(err)
	inStage := s.pass.schedule != nil && (cursor.Activity == pruning || cursor.Activity == applying)
	if persists && inStage && next == stay && !s.op.paused && !s.pass.request.DryRun && s.op.state.Phase == Running {
		s.applier.runAhead(ctx)
	}
	errs := fault.All(err)
	curable := slices.ContainsFunc(errs, func(e *fault.Error) bool {
		return e.Code == fault.Unavailable || e.Code == fault.KindNotServed && s.op.clock.Since(cursor.Since.Time) < kindPatience
	})
	if curable || len(errs) == 0 || cursor.Activity == finishing { // the finisher judges its own errors
		return next, err
	}
	s.op.record(errs...)
	return toGivingUp, nil
}

// act runs the cursor's activity. That moves the cursor, pauses the step, ends the operation or returns an error.
func (s *step) act(ctx context.Context) (transition, error) {
	state := &s.op.state
	s.resumed = s.resumed && mayHeal(*state)
	activity, heals := state.Cursor.Activity, len(state.Healing.Objects) > 0 || s.resumed
	switch {
	case state.Phase == Terminating && (activity != finishing || len(state.Failures) == 0):
		return hookRunner(s.crew).terminate(ctx)
	case activity == finishing:
		return stay, finisher(s.crew).run(ctx)
	case len(s.pass.sc.policy.denials) > 0: // not even the source may be read
		s.op.record(s.pass.sc.policy.denials...)
		return toGivingUp, nil
	}
	switch same, err := s.loadSchedule(ctx); {
	case err != nil:
		return stay, err
	case !same:
		return toGivingUp, nil
	case activity == awaiting && !heals:
		return gate(s.crew).run(ctx)
	case activity == draining && !heals:
		return hookRunner(s.crew).drain(ctx)
	case !s.isPermitted():
		return toGivingUp, nil
	}
	switch err := s.checkReviewedManifests(ctx); {
	case err != nil:
		return stay, err
	case heals:
		return stay, s.heal(ctx)
	case activity == queued:
		return queuer(s.crew).run(ctx)
	case !s.windowIsOpen():
		return stay, nil
	case activity == adopting:
		return adopter(s.crew).run(ctx)
	case activity == pruning:
		return s.prune(ctx)
	default:
		return s.applier.run(ctx)
	}
}

// heal undoes the drift of a pause, or else that which the caller has asked for.
func (s *step) heal(ctx context.Context) error {
	if !s.resumed {
		return s.applier.heal(ctx)
	}
	err := s.applier.catchUp(ctx)
	s.resumed = err != nil || s.op.paused
	return err
}

// prune runs the stage's prunes, and its writes too if the prunes have stalled and need no confirmation.
func (s *step) prune(ctx context.Context) (transition, error) {
	next, err := pruner(s.crew).run(ctx)
	if s.op.stall != nil && !slices.ContainsFunc(s.op.waits, func(w Wait) bool { return w.For == WaitForConfirmation }) {
		s.applier.runAhead(ctx)
	}
	return next, err
}

// isPermitted enforces the project as it is now, which need not be what it was when the operation started.
func (s *step) isPermitted() bool {
	known := s.pass.groundwork
	if !known.permitted {
		denials := s.pass.sc.policy.violations(s.pass.set)
		s.op.record(denials...)
		known.permitted = len(denials) == 0
	}
	return known.permitted
}

// loadSchedule renders, and lays out the operation. If the manifests are not those that the operation started with,
// it records that as a failure and returns false.
func (c crew) loadSchedule(ctx context.Context) (same bool, err error) {
	p := c.pass
	if p.schedule != nil {
		return true, nil
	}
	if err := p.loadSource(ctx); err != nil {
		return false, err
	}
	if same = p.source.Matches(c.op.state.Digest); same {
		if err := p.loadSet(ctx); err != nil {
			return false, err
		}
		p.schedule, same = p.groundwork.layOut(p.asked, c.op.state.Cursor.outline())
	}
	if !same {
		c.op.record(fault.Newf(fault.Render, fault.InputChanged, "the revision or the set of objects changed while the operation ran: start a new one"))
	}
	return same, nil
}

// windowIsOpen reports whether the sync windows allow a write now. If they do not, the step waits for them.
func (c crew) windowIsOpen() bool {
	op, cursor := c.op, &c.op.state.Cursor
	decision := c.pass.sc.window(c.pass.request, op.state.StartedAt.Time)
	switch {
	case c.pass.request.DryRun:
		return true
	case !decision.Allowed:
		op.wait(Wait{For: WaitForWindow, Reason: (&WindowError{decision}).Error()}, "")
		op.windowOpens, cursor.Blocked = decision.NextChange, true
	case cursor.Blocked: // the wave's timeout begins anew
		cursor.Since, cursor.Blocked = op.now(), false
	}
	return decision.Allowed
}
