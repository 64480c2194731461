package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// After a step's error, Sync and Resume try again with a doubling pause.
const (
	firstRetry   = 100 * time.Millisecond
	longestRetry = 3 * time.Second
	// mostRetries in a row end a run that has no timeout. They take about 12 seconds.
	mostRetries = 8
)

// CheckpointFunc stores an operation's State.
type CheckpointFunc func(ctx context.Context, state State) error

// Sync runs an operation until it ends, and returns an error for every outcome but success.
//
// If the Result's State is not [State.Done], the operation is only paused and [SyncContext.Resume] goes on with it:
// ctx ended, the cluster stayed unavailable, a checkpoint failed, or a deletion needs confirmation. A request that
// is refused has no State.
func (sc *SyncContext) Sync(ctx context.Context, req Request) (Result, error) {
	first, warnings, err := sc.start(ctx, req)
	if err != nil {
		return Result{}, err
	}
	return sc.runFrom(ctx, first, Result{State: *first.state.DeepCopy(), Warnings: warnings})
}

// Resume is [SyncContext.Sync] for an operation that has been started, by this process or another.
func (sc *SyncContext) Resume(ctx context.Context, state State) (Result, error) {
	first, err := sc.resume(state, nil)
	if err != nil {
		return Result{State: state}, err
	}
	return sc.runFrom(ctx, first, Result{State: state})
}

// run is a blocking call's progress through its steps.
type run struct {
	*SyncContext
	result  Result
	errs    []*Error
	retries int
	waker   *waker
}

func (sc *SyncContext) runFrom(ctx context.Context, s *step, result Result) (Result, error) {
	r := &run{SyncContext: sc, result: result, waker: sc.newWaker(ctx, s.log)}
	defer r.waker.stop()
	err := r.checkpoint(ctx)
	for err == nil && !r.result.State.Done() {
		if err = r.take(ctx, s); err == nil {
			s, err = sc.resume(r.result.State, s.source)
		}
	}
	if err == nil {
		err = r.outcome()
	}
	return r.result, err
}

// take runs one step, stores its State and waits until the next is due.
func (r *run) take(ctx context.Context, s *step) error {
	stepped, stepErr := s.run(ctx)
	if s.request.DryRun && stepErr != nil { // it begins again, and reports everything again
		stepped.Objects, s.errs = nil, nil
	}
	if len(stepped.Objects) > 0 || stepErr == nil {
		r.retries = 0
	}
	r.result.State, r.result.Objects = stepped.State, append(r.result.Objects, stepped.Objects...)
	r.errs = append(r.errs, s.errs...)
	if err := r.checkpoint(ctx); err != nil {
		return errors.Join(err, stepErr)
	}
	switch {
	case stepErr != nil:
		return r.backOff(ctx, s, stepErr)
	case len(s.waits) == 0:
		return nil
	case s.waits[0].For == WaitForConfirmation:
		return needsConfirmation(s.waits)
	default:
		return s.pausedBy(r.waker.sleep(ctx, stepped.RequeueAfter, s.watches))
	}
}

func (r *run) backOff(ctx context.Context, s *step, stepErr error) error {
	bounded := s.request.Timeout > 0 || !s.waveDeadline().IsZero()
	if r.retries++; ctx.Err() != nil || r.retries > mostRetries && !bounded {
		return stepErr
	}
	pause := min(firstRetry<<min(r.retries-1, mostRetries), longestRetry)
	for _, deadline := range []time.Time{s.deadline(), s.waveDeadline()} {
		if !deadline.IsZero() && !s.passed(deadline) {
			pause = min(pause, deadline.Sub(r.cfg.Clock.Now()))
		}
	}
	s.emitHere(Event{Type: EventRetrying, Message: s.state.Message})
	return s.pausedBy(r.waker.sleep(ctx, pause, nil))
}

// checkpoint stores the State even when ctx has ended, as that is when it is needed most.
func (r *run) checkpoint(ctx context.Context) error {
	if r.cfg.Checkpoint == nil {
		return nil
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
	}
	if err := r.cfg.Checkpoint(ctx, *r.result.State.DeepCopy()); err != nil {
		return newError(LayerOperation, ErrUnavailable, fmt.Errorf("paused, because the State could not be stored: %w", err))
	}
	return nil
}

// outcome prefers the failures that this call saw, which are complete and have their causes, to the stored ones.
func (r *run) outcome() error {
	state := r.result.State
	earlier := min(max(state.Counts.Failed-len(r.errs), 0), len(state.Failures))
	if len(state.Failures) == 0 {
		return nil
	}
	return join(slices.Concat(Errors(state.Err())[:earlier], r.errs))
}

func (s *step) pausedBy(err error) error {
	if err == nil {
		return nil
	}
	return newError(LayerOperation, ErrUnavailable, fmt.Errorf("paused (%s): %w", s.state.Message, err))
}

func needsConfirmation(waits []Wait) error {
	errs := make([]*Error, len(waits))
	for i, w := range waits {
		errs[i] = newError(LayerPrune, ErrNeedsConfirmation, errors.New(w.Reason)).on(w.Object)
	}
	return join(errs)
}
