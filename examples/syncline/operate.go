package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/syncline-io/syncline/sync"
)

// cleanUpTime is what an operation gets for ending in order, after --timeout or a signal.
const cleanUpTime = 10 * time.Second

func (s *session) sync(ctx context.Context) (report, error) { return s.operate(ctx) }

func (s *session) delete(ctx context.Context) (report, error) {
	s.flags.request.Delete = true
	if s.flags.path == "" {
		s.warn(sync.Warning{Message: "without PATH there are no manifests, so PreDelete and PostDelete hooks cannot run"})
	}
	return s.operate(ctx)
}

// operate starts an operation, or resumes the one in the state file.
func (s *session) operate(ctx context.Context) (report, error) {
	file, stored, err := s.openStateFile()
	if err == nil {
		err = s.open(ctx)
	}
	if err == nil && file != nil {
		err = s.bindToCluster(ctx, file, stored)
	}
	if err != nil {
		return report{}, err
	}
	resumed := isUnfinished(stored)
	if resumed {
		if stored, err = s.adopt(file, stored); err != nil {
			return report{}, err
		}
	}
	result, err := s.drive(stored, resumed)
	s.warnings = append(s.warnings, result.Warnings...) // progress has shown them
	switch {
	case result.State.ID == "":
		return report{}, err
	case file != nil && file.written == nil: // nothing has been sent either
		return report{}, file.refusal(err)
	case !result.State.Done():
		result, err = s.unfinished(result, err)
	}
	s.printResult(result)
	return operationReport(result, resumed), err
}

func (s *session) openStateFile() (*stateFile, sync.State, error) {
	if s.flags.stateFile == "" {
		return nil, sync.State{}, nil
	}
	file := newStateFile(s.flags.stateFile)
	s.checkpoint = file.store
	stored, err := file.load()
	return file, stored, err
}

// refusal blames the file for an operation that ended before its first checkpoint.
func (f *stateFile) refusal(err error) error {
	if failure, ok := errors.AsType[*sync.Error](err); ok {
		err = failure.Err
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return f.unusable("it cannot be written: %w", cause.Err)
	}
	return f.unusable("%w", err)
}

// adopt checks that a stored operation is the one that the command line means, and applies the flags that may change.
func (s *session) adopt(file *stateFile, stored sync.State) (sync.State, error) {
	given := s.flags.request
	if app := s.flags.app.Namespace + "/" + s.flags.app.Name; stored.App != app || sortOf(stored.Request) != sortOf(given) {
		return stored, file.unusable("it holds an unfinished %s of %s, not a %s of %s: finish or terminate that first, or name another file",
			sortOf(stored.Request), stored.App, sortOf(given), app)
	}
	if given.Confirmed {
		stored = s.engine.Confirm(stored)
	}
	stored = s.withTimeoutFromNow(stored)
	given.Options, given.Confirmed, given.Timeout = s.flags.app.Options, stored.Request.Confirmed, stored.Request.Timeout
	if !reflect.DeepEqual(given, stored.Request) {
		s.warn(sync.Warning{Message: "the flags differ from those that the operation began with, which still hold: only --confirm and --timeout can change"})
	}
	s.console.step(plain, fmt.Sprintf("Resuming %s %s of %s from %s", sortOf(stored.Request), stored.ID, stored.App, s.flags.stateFile))
	return stored, nil
}

func sortOf(request sync.Request) string {
	sort := "sync"
	if request.Delete {
		sort = "deletion"
	}
	if request.DryRun {
		return "dry-run " + sort
	}
	return sort
}

// timeLeft is what reading the manifests and reaching the cluster have left of --timeout, or zero without one. It
// takes off whole seconds only, because messages quote it.
func (s *session) timeLeft() time.Duration {
	if s.flags.request.Timeout == 0 {
		return 0
	}
	return max(s.flags.request.Timeout-s.env.clock.Since(s.began).Truncate(time.Second), time.Millisecond)
}

func (s *session) withTimeoutFromNow(state sync.State) sync.State {
	if s.flags.given("timeout") {
		if state.Request.Timeout = s.timeLeft(); state.Request.Timeout > 0 {
			state.Request.Timeout += max(s.env.clock.Since(state.StartedAt.Time), 0).Round(time.Millisecond)
		}
	}
	return state
}

// drive lets the engine enforce --timeout, so that the operation ends as Failed instead of being cut off.
func (s *session) drive(stored sync.State, resume bool) (sync.Result, error) {
	ctx, request := s.interruptible, s.flags.request
	if request.Timeout = s.timeLeft(); request.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, request.Timeout+cleanUpTime)
		defer cancel()
	}
	defer s.progress.animate()()
	if resume {
		s.progress.resume(stored)
		return s.engine.Resume(ctx, stored)
	}
	return s.engine.Sync(ctx, request)
}

// unfinished deals with an operation that stopped short of its end.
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

func (s *session) terminate(ctx context.Context) (report, error) {
	file, stored, err := s.openStateFile()
	if err != nil {
		return report{}, err
	}
	namespace, name, _ := strings.Cut(stored.App, "/")
	app := &s.flags.app
	app.Namespace, app.Name = cmp.Or(app.Namespace, namespace), cmp.Or(app.Name, name)
	switch {
	case stored.ID == "":
		return report{}, file.unusable("there is no operation to terminate")
	case app.Namespace != namespace || app.Name != name:
		return report{}, file.unusable("it holds an operation of %s, not of %s/%s", stored.App, app.Namespace, app.Name)
	case stored.Done():
		s.console.step(plain, fmt.Sprintf("The operation %s has already ended: %s", stored.ID, stored.Phase))
		return operationReport(sync.Result{State: stored}, false), nil
	case s.flags.request.DryRun && !stored.Request.DryRun:
		return report{}, file.unusable("it holds a real %s, and terminating that has no dry run", sortOf(stored.Request))
	}
	if err := s.open(ctx); err != nil {
		return report{}, err
	}
	if err := s.bindToCluster(ctx, file, stored); err != nil {
		return report{}, err
	}
	result, err := s.abort(ctx, stored, cmp.Or(s.timeLeft(), requestTimeout))
	if file.written == nil {
		return report{}, file.refusal(err)
	}
	if result.State.Done() {
		s.console.step(bold, fmt.Sprintf("Terminated %s %s of %s", sortOf(stored.Request), stored.ID, stored.App))
		err = failuresOfTerminating(stored, err)
	}
	return operationReport(result, true), err
}

// failuresOfTerminating leaves out the operation's earlier failures, and its ending as it was asked to. One that was
// already cleaning up ends by missing its manifests.
func failuresOfTerminating(before sync.State, err error) error {
	var errs []error
	for i, failure := range sync.Errors(err) {
		if i >= len(before.Failures) && failure.Code != sync.ErrTerminated && failure.Code != sync.ErrInputChanged {
			errs = append(errs, failure)
		}
	}
	return errors.Join(errs...)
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
	case state.Phase == sync.Failed:
		s.console.step(red, "Failed: "+summary)
	case s.flags.stateFile != "":
		s.console.step(yellow, fmt.Sprintf("Paused: %s. Run the command again to resume from %s", summary, s.flags.stateFile))
	default:
		s.console.step(yellow, "Stopped: "+summary)
	}
	if state.Counts.Kept > 0 && !state.Request.Prune && !state.Request.Delete {
		s.console.note("hint: --prune deletes the objects that are no longer desired, unless they are protected")
	}
}
