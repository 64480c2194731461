package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/syncline-io/syncline/sync"
)

// cleanUpTime is how long an operation gets to end cleanly, after --timeout or a signal.
const cleanUpTime = 10 * time.Second

// operation has the parts in which a rollback differs from a sync or a deletion.
type operation struct {
	// prepare readies the engine, for the stored operation if that is unfinished. The file is nil without --state.
	prepare func(ctx context.Context, file *stateFile, stored sync.State) error
	start   func(ctx context.Context, request sync.Request) (sync.Result, error)
}

func (s *session) sync(ctx context.Context) (report, error) {
	if limit := s.application.Policy.Retry.Limit; limit != nil && *limit != 0 {
		s.warn(applicationWarning(s.application, "spec.syncPolicy.retry: is not acted on: only run tries a failed sync again"))
	}
	if s.flags.loop.rollbackOnFailure {
		return s.syncOrRollBack(ctx)
	}
	return s.operate(ctx, operation{prepare: s.prepareSync, start: s.startSync})
}

func (s *session) delete(ctx context.Context) (report, error) {
	s.flags.request.Delete, s.progress.uninstalls = true, true
	if s.flags.path == "" && !s.flags.isRemote() {
		s.warn(sync.Warning{Message: "no manifests were given, so PreDelete and PostDelete hooks cannot run"})
	}
	return s.operate(ctx, operation{prepare: s.prepareSync, start: s.startSync})
}

// prepareSync renders the revision that a stored operation began with, wherever its branch has moved since.
func (s *session) prepareSync(ctx context.Context, file *stateFile, stored sync.State) error {
	if !stored.Active() {
		return s.load(ctx, "")
	}
	if (stored.Revision != "") != s.flags.isRemote() {
		began := choose("a local PATH", "revision "+stored.Revision+" of a repository", stored.Revision != "")
		return file.unusable("its %s began with %s: give the same source again, or terminate it", sortOf(stored.Request), began)
	}
	s.pins = stored.Pins
	return s.load(ctx, stored.Revision)
}

func (s *session) startSync(ctx context.Context, request sync.Request) (sync.Result, error) {
	if revision := s.desired.Revision; revision != "" {
		s.console.step(plain, "Revision "+revision)
	}
	return s.engine.Sync(ctx, request)
}

// operate starts an operation, or resumes the one in the state file.
func (s *session) operate(ctx context.Context, op operation) (report, error) {
	file, stored, err := s.openStateFile()
	if err == nil {
		err = s.connect(ctx)
	}
	if err == nil && file != nil {
		err = errors.Join(cmp.Or(s.checkStored(file, stored), s.checkInventory(file, stored)), s.bindToCluster(ctx, file, stored))
	}
	if err == nil {
		err = op.prepare(ctx, file, stored)
	}
	if err != nil {
		return report{}, err
	}
	resumed := stored.Active()
	if resumed {
		stored = s.adopt(stored)
	}
	result, err := s.drive(op, stored)
	if s.ledger == nil { // A rollback has already collected its warnings from events.
		s.warnings = append(s.warnings, result.Warnings...) // They have been printed already.
	}
	switch {
	case result.State.ID == "":
		return report{}, err
	case file != nil && file.written == nil: // No State was stored, so nothing was written to the cluster.
		return report{}, file.refusal(err)
	case !result.State.Done():
		result, err = s.unfinished(result, err)
	}
	s.record(result.State)
	s.printResult(result)
	return operationReport(result, resumed, s.historyID), err
}

// timeLeft returns what remains of --timeout after reading the manifests and reaching the cluster, or zero without
// --timeout. It subtracts whole seconds only, because messages quote the result.
func (s *session) timeLeft() time.Duration {
	if s.flags.request.Timeout == 0 {
		return 0
	}
	return max(s.flags.request.Timeout-s.env.clock.Since(s.began).Truncate(time.Second), time.Millisecond)
}

// drive starts or resumes the operation. The engine enforces --timeout, so that the operation ends as
// Failed instead of being cut off.
func (s *session) drive(op operation, stored sync.State) (sync.Result, error) {
	ctx, request := s.interruptible, s.flags.request
	if request.Timeout = s.timeLeft(); request.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, request.Timeout+cleanUpTime)
		defer cancel()
	}
	defer s.progress.animate()()
	if stored.Active() {
		s.progress.resume(stored)
		return s.engine.Resume(ctx, stored)
	}
	return op.start(ctx, request)
}

// unfinished handles an operation that stopped before its end. After a signal it is terminated, unless a
// state file lets it be resumed.
func (s *session) unfinished(result sync.Result, err error) (sync.Result, error) {
	interrupted := s.interruptible.Err() != nil
	switch {
	case interrupted && s.flags.stateFile == "":
		s.console.step(yellow, "Interrupted: terminating the operation; a second signal exits at once")
		ended, err := s.abort(context.WithoutCancel(s.interruptible), result.State, cleanUpTime)
		ended.Objects = slices.Concat(result.Objects, ended.Objects)
		return ended, err
	case interrupted:
		return result, errors.Join(result.State.Err(), &sync.Error{Layer: sync.LayerOperation, Code: codeInterrupted, Err: errors.New("paused by a signal")})
	default:
		return result, errors.Join(result.State.Err(), err)
	}
}

func (s *session) abort(ctx context.Context, state sync.State, limit time.Duration) (sync.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer s.progress.animate()()
	return s.engine.Resume(ctx, s.engine.Terminate(state))
}

// printResult sums up what progress has shown object by object.
func (s *session) printResult(result sync.Result) {
	state := result.State
	summary := state.Counts.String()
	if state.Request.DryRun {
		summary = "dry run: " + summary
	}
	unverified := 0
	for _, object := range result.Objects {
		if object.Outcome == sync.OutcomeUnverified {
			unverified++
		}
	}
	if unverified > 0 {
		summary += fmt.Sprintf("; %d unverified", unverified)
	}
	switch {
	case state.Phase == sync.Succeeded:
		s.console.step(green, "Succeeded: "+summary)
	case errors.Is(state.Err(), sync.ErrSuperseded):
		s.console.step(yellow, "Superseded: "+summary)
	case state.Phase == sync.Failed:
		s.console.step(red, "Failed: "+summary)
	case s.flags.stateFile != "":
		s.console.step(yellow, fmt.Sprintf("Paused: %s. Run the command again to resume from %s", summary, s.flags.stateFile))
	default:
		s.console.step(yellow, "Stopped: "+summary)
	}
	if s.historyID != 0 && state.Revision != "" {
		s.console.step(plain, fmt.Sprintf("History entry %d: revision %s", s.historyID, state.Revision))
	}
	if state.Counts.Kept > 0 && !state.Request.Prune && !state.Request.Delete {
		s.console.note("hint: --prune deletes the objects that are no longer desired, unless they are protected")
	}
}
