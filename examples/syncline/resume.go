package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"time"

	"github.com/syncline-io/syncline/sync"
)

func (s *session) openStateFile() (*stateFile, sync.State, error) {
	if s.flags.stateFile == "" {
		return nil, sync.State{}, nil
	}
	file := newStateFile(s.flags.stateFile)
	s.checkpoint = func(ctx context.Context, state sync.State) error {
		s.record(state) // Record first: once the file says "finished", no later run would record it.
		return file.store(ctx, state)
	}
	stored, err := file.load()
	return file, stored, err
}

// refusal reports err as a problem with the state file. It is for an operation that ended before its first checkpoint.
func (f *stateFile) refusal(err error) error {
	if failure, ok := errors.AsType[*sync.Error](err); ok {
		err = failure.Err
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return f.unusable("it cannot be written: %w", cause.Err)
	}
	return f.unusable("%w", err)
}

// checkStored makes sure that an unfinished operation is the one that the command line means.
func (s *session) checkStored(file *stateFile, stored sync.State) error {
	given := s.flags.request
	if s.flags.entry != 0 {
		given.Revision = "the entry's"
	}
	if app := s.flags.app.Namespace + "/" + s.flags.app.Name; stored.Active() && (stored.App != app || sortOf(stored.Request) != sortOf(given)) {
		return file.unusable("it holds an unfinished %s of %s, not a %s of %s: finish or terminate that first, or name another file",
			sortOf(stored.Request), stored.App, sortOf(given), app)
	}
	if stored.Active() && given.ExpectPlan != "" && given.ExpectPlan != stored.Request.ExpectPlan {
		return file.unusable("its unfinished %s did not begin with this --expect-plan: finish or terminate that first, or name another file", sortOf(stored.Request))
	}
	return nil
}

// checkInventory fails if an unfinished operation began with another --inventory-namespace than is given now.
func (s *session) checkInventory(file *stateFile, stored sync.State) error {
	if given := s.engine.Inventory().Namespace; stored.Active() && stored.InventoryNamespace != given {
		return file.unusable("its %s began with the inventory in %[2]s, not in %[3]s: give --inventory-namespace %[2]s",
			sortOf(stored.Request), stored.InventoryNamespace, given)
	}
	return nil
}

// adopt returns a stored operation with --confirm, --preempt and --timeout applied, and announces that it is resumed.
func (s *session) adopt(stored sync.State) sync.State {
	given := s.flags.request
	given.Revision = stored.Request.Revision
	if given.Confirmed {
		stored = s.engine.Confirm(stored)
	}
	stored = s.withTimeoutFromNow(stored)
	stored.Request.Preempt = given.Preempt // an earlier --preempt was meant for the operation that was running then
	given.Options, given.Confirmed, given.Timeout = s.flags.app.Options, stored.Request.Confirmed, stored.Request.Timeout
	if !reflect.DeepEqual(given, stored.Request) {
		s.warn(sync.Warning{Message: "the flags differ from those that the operation began with, which still hold: only --confirm, --preempt and --timeout can change"})
	}
	at := choose("", " at revision "+stored.Revision, stored.Revision != "")
	s.console.step(plain, fmt.Sprintf("Resuming %s %s of %s%s from %s", sortOf(stored.Request), stored.ID, stored.App, at, s.flags.stateFile))
	return stored
}

func sortOf(request sync.Request) string {
	sort := "sync"
	if request.Delete {
		sort = "deletion"
	} else if request.Revision != "" { // A sync leaves the revision to its source.
		sort = "rollback"
	}
	if request.DryRun {
		return "dry-run " + sort
	}
	return sort
}

func (s *session) withTimeoutFromNow(state sync.State) sync.State {
	if s.flags.given("timeout") {
		if state.Request.Timeout = s.timeLeft(); state.Request.Timeout > 0 {
			state.Request.Timeout += max(s.env.clock.Since(state.StartedAt.Time), 0).Round(time.Millisecond)
		}
	}
	return state
}
