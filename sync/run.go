package sync

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/live"
	"github.com/syncline-io/syncline/sync/internal/write"
)

// After a step's error, Sync and Resume try again with a doubling pause.
const (
	firstRetry   = 100 * time.Millisecond
	longestRetry = 3 * time.Second
	// mostRetries is how many retries in a row end a run that has no timeout. They take about 12 seconds.
	mostRetries = 8
)

// timeToPause is what a call that is left unfinished may spend on giving up its claim.
const timeToPause = 5 * time.Second

// CheckpointFunc stores an operation's State.
type CheckpointFunc func(ctx context.Context, state State) error

// Sync runs an operation until it ends, and returns an error for every outcome but success.
//
// If the Result's State is not [State.Done], the operation is only paused and [SyncContext.Resume] goes on with it:
// ctx ended, the cluster stayed unavailable, a checkpoint failed, or a deletion needs confirmation. A request that
// is refused has no State.
//
// After an error that may pass it tries again until the request's timeout, or for about 12 seconds if there is none.
func (sc *SyncContext) Sync(ctx context.Context, req Request) (Result, error) {
	p, err := sc.newPass(newID(), req, sc.now().Time)
	if err != nil {
		return Result{}, publish(err)
	}
	switch result, done, err := p.syncFromCache(ctx); {
	case err != nil:
		return Result{}, publish(err)
	case done:
		return result, publish((&run{sc: sc, result: result}).checkpoint(ctx))
	}
	first, err := p.start(ctx, sc.cfg.Checkpoint != nil)
	if err != nil {
		return Result{}, publish(err)
	}
	result := Result{State: *first.op.state.DeepCopy(), Warnings: first.op.warnings}
	first.op.warnings = nil
	return sc.runFrom(ctx, first, result)
}

// Resume is [SyncContext.Sync] for an operation that has been started, by this process or another. It first restores the
// objects that the operation has written, and that have been changed or deleted in the cluster since.
func (sc *SyncContext) Resume(ctx context.Context, state State) (Result, error) {
	first, err := sc.resume(state, nil)
	if err != nil {
		return Result{State: state}, publish(err)
	}
	first.resumed = true
	return sc.runFrom(ctx, first, Result{State: state})
}

// run is a blocking call's progress through its steps.
type run struct {
	sc      *SyncContext
	waker   *live.Waker
	result  Result
	errs    []error
	retries int
}

func (sc *SyncContext) runFrom(ctx context.Context, s *step, result Result) (Result, error) {
	r := &run{sc: sc, result: result, waker: live.NewWaker(ctx, sc.live, sc.cfg.Clock, s.pass.events.log)}
	defer r.waker.Stop()
	sc.handover.dropOf(result.State)
	err := r.checkpoint(ctx)
	for err == nil && !r.result.State.Done() {
		if err = r.take(ctx, s); err == nil {
			s, err = r.after(s)
		}
	}
	if err == nil {
		err = r.outcome()
	} else if !errors.Is(err, ErrUnusableState) {
		r.pause(ctx)
	}
	return r.result, publish(err)
}

// after returns the step that follows one which has run.
func (r *run) after(last *step) (*step, error) {
	next, err := r.sc.resume(r.result.State, last.pass)
	if err == nil {
		next.resumed = last.resumed
	}
	return next, err
}

// take runs one step, stores its State and waits until the next is due.
func (r *run) take(ctx context.Context, s *step) error {
	stepped, stepErr := s.run(ctx)
	if len(stepped.Objects) > 0 || stepErr == nil {
		r.retries = 0
	}
	r.result.State, r.errs = stepped.State, append(r.errs, s.op.errs...)
	r.result.Objects, r.result.Warnings = append(r.result.Objects, stepped.Objects...), append(r.result.Warnings, stepped.Warnings...)
	if err := r.checkpoint(ctx); err != nil {
		return errors.Join(err, stepErr)
	}
	switch waits := s.op.waits; {
	case stepErr != nil:
		return r.backOff(ctx, s.op, stepErr)
	case len(waits) == 0:
		return nil
	case !slices.ContainsFunc(waits, func(w Wait) bool { return w.For != WaitForConfirmation }):
		return needsConfirmation(waits)
	default:
		return s.op.pausedBy(r.sleep(ctx, s))
	}
}

func (r *run) backOff(ctx context.Context, op *progress, stepErr error) error {
	bounded := !op.deadline().IsZero() || !op.waveDeadline().IsZero()
	r.retries++
	if ctx.Err() != nil || errors.Is(stepErr, ErrUnusableState) || r.retries > mostRetries && !bounded {
		return stepErr
	}
	pause := min(firstRetry<<min(r.retries-1, mostRetries), longestRetry)
	for _, deadline := range []time.Time{op.deadline(), op.waveDeadline()} {
		if !deadline.IsZero() && !op.passed(deadline) {
			pause = min(pause, deadline.Sub(r.sc.cfg.Clock.Now()))
		}
	}
	op.emit(Event{Type: EventRetrying, Message: op.state.Message})
	_, err := r.waker.Sleep(ctx, pause, nil)
	return op.pausedBy(err)
}

// sleep waits until the next step is due. It renews the claim meanwhile, which is far cheaper than a step.
func (r *run) sleep(ctx context.Context, s *step) error {
	clock, turn := r.sc.cfg.Clock, s.pass.writer.Turn
	for due := clock.Now().Add(s.op.requeueAfter(r.sc.cfg.PollInterval)); ; {
		renewal := turn.NextRenewal()
		renews := renewal.After(clock.Now()) && renewal.Before(due)
		until := due
		if renews {
			until = renewal
		} else if !renewal.IsZero() && due.After(clock.Now().Add(write.Renewal)) { // the last renewal has failed
			until = clock.Now().Add(write.Renewal)
		}
		if woken, err := r.waker.Sleep(ctx, until.Sub(clock.Now()), s.op.watches); woken || err != nil || !renews {
			return err
		}
		turn.Renew(ctx)
		r.result.State.Turn = Turn(turn.Standing())
		if s.obstacle() != write.NoObstacle {
			return nil
		}
	}
}

// pause gives up the claim of an operation that the call leaves unfinished. If that fails, the claim lapses. The stored
// State need not know: the next step finds the claim paused, and takes it up again.
func (r *run) pause(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeToPause)
	defer cancel()
	r.result.State, _ = r.sc.Pause(ctx, r.result.State)
}

// checkpoint stores the State even when ctx has ended, as that is when it is needed most.
func (r *run) checkpoint(ctx context.Context) error {
	if r.sc.cfg.Checkpoint == nil {
		return nil
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
	}
	if err := r.sc.cfg.Checkpoint(ctx, *r.result.State.DeepCopy()); err != nil {
		return fault.Newf(fault.Operation, fault.Unavailable, "paused, because the State could not be stored: %w", err)
	}
	return nil
}

// outcome returns the operation's failures, or nil. It prefers those that this call saw, which are complete and have
// their causes, to the stored ones.
func (r *run) outcome() error {
	state := r.result.State
	if len(state.Failures) == 0 {
		return nil
	}
	var errs []error
	for _, earlier := range state.Failures[:min(max(state.Counts.Failed-len(r.errs), 0), len(state.Failures))] {
		errs = append(errs, earlier.err())
	}
	return errors.Join(append(errs, r.errs...)...)
}

func needsConfirmation(waits []Wait) error {
	errs := make([]*fault.Error, len(waits))
	for i, w := range waits {
		errs[i] = fault.New(fault.Prune, fault.NeedsConfirmation, errors.New(w.Reason)).For(w.Object)
	}
	return fault.Join(errs...)
}
