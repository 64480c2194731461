package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
)

// deadline returns when the operation times out. It is zero for an operation without a timeout.
func (op *progress) deadline() time.Time {
	if op.state.Request.Timeout == 0 {
		return time.Time{}
	}
	return op.state.StartedAt.Add(op.state.Request.Timeout)
}

// waveDeadline returns when the present wave times out. It is zero without a wave timeout, and while no wave is under way.
func (op *progress) waveDeadline() time.Time {
	cursor := op.state.Cursor
	over := cursor.Activity == queued || cursor.Activity == finishing || cursor.Activity == draining && !slices.ContainsFunc(op.state.Hooks, isRunning)
	if op.state.Request.WaveTimeout == 0 || over || cursor.Blocked {
		return time.Time{}
	}
	return cursor.Since.Add(op.state.Request.WaveTimeout)
}

func (op *progress) passed(deadline time.Time) bool {
	return !deadline.IsZero() && !op.clock.Now().Before(deadline)
}

// patienceEnds returns when to give up an optional wait that began at since. That is after patience, or half way to a
// timeout if that is sooner, so that the wait never makes the operation fail.
func (op *progress) patienceEnds(since time.Time, patience time.Duration) time.Time {
	for _, deadline := range []time.Time{op.deadline(), op.waveDeadline()} {
		if !deadline.IsZero() {
			patience = min(patience, deadline.Sub(since)/2)
		}
	}
	return since.Add(patience)
}

// expiry returns the failures of an operation or a wave that is stuck past its time, saying what it was stuck on.
func (s *step) expiry(stepErr error) (errs []*fault.Error) {
	op, req := s.op, s.pass.request
	var what string
	switch {
	case op.state.Cursor.Activity == finishing || stepErr == nil && len(op.waits) == 0:
		return nil
	case op.passed(op.deadline()):
		what = fmt.Sprintf("the operation timed out after %s in %s", req.Timeout, op.here())
	case op.passed(op.waveDeadline()):
		what = fmt.Sprintf("%s timed out after %s", op.here(), req.WaveTimeout)
	default:
		return nil
	}
	waits := op.waits
	if stepErr != nil { // this step failed early, so the last step's waits are used, except for hooks that have ended
		waits = lists.Filter(op.state.Waiting, func(w Wait) bool {
			return w.For != WaitForHook || slices.ContainsFunc(op.state.Hooks, func(run HookRun) bool { return run.Object == w.Object && isRunning(run) })
		})
	}
	for _, w := range waits[:min(len(waits), mostWaits)] {
		errs = append(errs, fault.Newf(w.layer(), fault.TimedOut, "%s, waiting for %s: %s", what, w.For, w.Reason).At(w.Object, s.pass.source.OriginOf(w.Object)))
	}
	stuck := lists.Filter(fault.All(stepErr), func(e *fault.Error) bool { return e.Object != cluster.Key{} })
	for _, e := range stuck[:min(len(stuck), mostFailures)] {
		errs = append(errs, fault.Newf(e.Layer, fault.TimedOut, "%s, while requests for it hung or kept failing: %w", what, e.Err).At(e.Object, e.Origin))
	}
	switch {
	case len(stuck) > 0:
	case stepErr != nil && !errors.Is(stepErr, context.DeadlineExceeded):
		errs = append(errs, fault.Newf(fault.Operation, fault.TimedOut, "%s: %w", what, publish(stepErr)))
	case len(errs) == 0:
		errs = append(errs, fault.Newf(fault.Operation, fault.TimedOut, "%s: %s", what, op.state.Message))
	}
	return errs
}

func (w Wait) layer() fault.Layer {
	switch w.For {
	case WaitForHealth, WaitForDependency, WaitForApplication:
		return fault.Health
	case WaitForHook:
		return fault.Hook
	case WaitForWindow:
		return fault.Window
	default:
		return fault.Operation
	}
}

// expire fails the wave. SyncFail hooks still run after a wave's timeout, but there is no time left for them after
// the operation's, and no manifest if the source is what failed.
func (s *step) expire(errs []*fault.Error, stepErr error) transition {
	s.op.record(errs...)
	unrendered := slices.ContainsFunc(fault.All(stepErr), func(e *fault.Error) bool { return e.Layer == fault.Render })
	if s.op.passed(s.op.deadline()) || unrendered {
		return toGivingUp
	}
	hookRunner(s.crew).endAll(HookAbandoned, "still running when its wave timed out")
	return toDraining
}
