package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

// record notes a failure. From then on the operation cannot succeed.
func (s *step) record(err *Error) {
	s.errs = append(s.errs, err)
	s.state.Counts.Failed++
	s.state.Cursor.Failed = true
	if len(s.state.Failures) < mostFailures {
		s.state.Failures = append(s.state.Failures, Failure{
			Layer: err.Layer, Code: err.Code, Object: err.Object, Origin: err.Origin, Message: clip(err.Err.Error()),
		})
	}
}

// failStage leaves the wave after a failure, for the hooks that are still running and then those of SyncFail.
func (s *step) failStage() { s.turnTo(draining) }

// giveUp goes to the end of the operation, without waiting for hooks or starting any.
func (s *step) giveUp() {
	s.endRuns(HookAbandoned, "still running when the operation gave up")
	s.turnTo(finishing)
}

// turnTo changes course. Where there are hooks, that is stored first: a replay that did not fail again would not
// know of the hooks that were started or cleaned up since.
func (s *step) turnTo(activity string) {
	s.state.Cursor.Activity = activity
	s.waits, s.watches = nil, nil
	s.paused = !s.request.DryRun && (len(s.state.Hooks) > 0 || s.desired != nil && s.desired.hasHooks())
}

func (s *step) drain(ctx context.Context) error {
	if err := s.followHooks(ctx); err != nil || s.paused {
		return err
	}
	stages := s.allStages()
	first := slices.IndexFunc(stages, func(stage position) bool { return stage.phase == hooks.SyncFail })
	if first < 0 || s.state.Cursor.Phase == hooks.SyncFail {
		s.state.Cursor.Activity = finishing
	} else {
		s.moveTo(stages[first])
	}
	return nil
}

// terminate settles the outcome of every hook. The running ones are deleted at the finish, once that is stored.
func (s *step) terminate(ctx context.Context) error {
	if err := s.followHooks(ctx); err != nil {
		return err
	}
	s.endRuns(HookTerminated, "the operation was terminated")
	s.record(newError(LayerOperation, ErrTerminated, errors.New("terminated in "+s.here().String())))
	s.turnTo(finishing)
	return nil
}

func (s *step) deadline() time.Time {
	if s.request.Timeout == 0 {
		return time.Time{}
	}
	return s.state.StartedAt.Add(s.request.Timeout)
}

func (s *step) waveDeadline() time.Time {
	cursor := s.state.Cursor
	over := cursor.Activity == finishing || cursor.Activity == draining && !slices.ContainsFunc(s.state.Hooks, isRunning)
	if s.request.WaveTimeout == 0 || over || cursor.Blocked {
		return time.Time{}
	}
	return cursor.Since.Add(s.request.WaveTimeout)
}

func (s *step) passed(deadline time.Time) bool {
	return !deadline.IsZero() && !s.cfg.Clock.Now().Before(deadline)
}

// expiry returns the failures of an operation or a wave that is stuck past its time, saying what it was stuck on.
func (s *step) expiry(stepErr error) []*Error {
	if s.state.Cursor.Activity == finishing || stepErr == nil && len(s.waits) == 0 {
		return nil
	}
	var what string
	switch {
	case s.passed(s.deadline()):
		what = fmt.Sprintf("the operation timed out after %s in %s", s.request.Timeout, s.here())
	case s.passed(s.waveDeadline()):
		what = fmt.Sprintf("%s timed out after %s", s.here(), s.request.WaveTimeout)
	default:
		return nil
	}
	waits := s.waits
	if stepErr != nil {
		waits = filter(s.state.Waiting, func(w Wait) bool {
			return w.For != WaitForHook || slices.ContainsFunc(s.state.Hooks, func(run HookRun) bool { return run.Object == w.Object && isRunning(run) })
		})
	}
	var errs []*Error
	for _, w := range waits[:min(len(waits), mostWaits)] {
		failure := newError(w.layer(), ErrTimedOut, fmt.Errorf("%s, waiting for %s: %s", what, w.For, w.Reason))
		errs = append(errs, failure.about(w.Object, s.originOf(w.Object)))
	}
	switch {
	case stepErr != nil && !errors.Is(stepErr, context.DeadlineExceeded):
		errs = append(errs, newError(LayerOperation, ErrTimedOut, fmt.Errorf("%s: %w", what, stepErr)))
	case len(errs) == 0:
		errs = append(errs, newError(LayerOperation, ErrTimedOut, fmt.Errorf("%s: %s", what, s.state.Message)))
	}
	return errs
}

// originOf is zero for an object that is not desired, or if the step has not rendered.
func (s *step) originOf(key cluster.Key) render.Origin {
	if s.source == nil {
		return render.Origin{}
	}
	for _, m := range slices.Backward(s.source.manifests) {
		if matches(m.writtenKey, key) {
			return m.origin
		}
	}
	return render.Origin{}
}

func (w Wait) layer() Layer {
	switch w.For {
	case WaitForHealth:
		return LayerHealth
	case WaitForHook:
		return LayerHook
	case WaitForWindow:
		return LayerWindow
	default:
		return LayerOperation
	}
}

// expire fails the wave. SyncFail hooks still run after a wave's timeout, but there is no time left for them after
// the operation's.
func (s *step) expire(errs []*Error, stepErr error) {
	for _, err := range errs {
		s.record(err)
	}
	unrendered := slices.ContainsFunc(Errors(stepErr), func(e *Error) bool { return e.Layer == LayerRender })
	if s.passed(s.deadline()) || unrendered {
		s.giveUp()
		return
	}
	s.endRuns(HookAbandoned, "still running when its wave timed out")
	s.failStage()
}
