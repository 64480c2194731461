package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

// This file has sync with --rollback-on-failure. The sync has failed whether or not its rollback succeeds.

type rollbackDocument struct {
	State     sync.State          `json:"state"`
	Objects   []sync.ObjectResult `json:"objects"`
	HistoryID int64               `json:"historyID,omitempty"`
}

// heedRollbackFlag makes --rollback-on-failure imply --wait, as a sync that does not wait never sees a rollout fail. An
// explicit --wait stays as given, and a local PATH only gets a warning.
func (s *session) heedRollbackFlag() {
	if !s.flags.isRemote() {
		s.warn(sync.Warning{Message: "--rollback-on-failure has no effect, as a local PATH has no revisions to go back to: use --repo"})
	} else if !s.flags.given("wait") {
		s.flags.request.Wait = true
	}
}

// recordPreSync has the history note, once, that the running sync has started a PreSync hook. The process may be killed
// before it can record its end, and the next one must not roll back past a migration.
func (s *session) recordPreSync(state sync.State) {
	if !s.recordsPreSync || !slices.ContainsFunc(state.Hooks, func(run sync.HookRun) bool { return run.Phase == hooks.PreSync }) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.interruptible), cleanUpTime)
	defer cancel()
	_, err := s.appendEntry(ctx, state)
	s.recordsPreSync = err != nil // The next step tries again. Only the final record warns of a failure.
}

func (s *session) syncOrRollBack(ctx context.Context) (report, error) {
	if _, stored, err := s.openStateFile(); err == nil && stored.Active() && sortOf(stored.Request) == "rollback" {
		return s.resumeRollback(ctx, stored)
	}
	s.heedRollbackFlag()
	s.recordsPreSync = s.flags.isRemote()
	s.checkpoint = func(_ context.Context, state sync.State) error { // With --state, openStateFile replaces this.
		s.record(state)
		return nil
	}
	result, err := s.operate(ctx, operation{prepare: s.prepareFallback, start: s.startSync})
	doc, ran := result.document.(*operationDocument)
	if !ran || !s.flags.isRemote() || doc.State.Phase != sync.Failed || s.interruptible.Err() != nil {
		return result, err
	}
	doc.Rollback = s.rollBackFrom(doc.State)
	return result, err
}

// prepareFallback prepares the sync. It also records whether the previous sync has become healthy since it ended, before the
// new sync changes the objects.
func (s *session) prepareFallback(ctx context.Context, file *stateFile, stored sync.State) error {
	if err := s.prepareSync(ctx, file, stored); err != nil || stored.Active() || !s.flags.isRemote() {
		return err
	}
	ledger, err := s.fallbackLedger()
	if err == nil {
		err = ledger.RecordHealth(ctx, sync.Status{})
	}
	if err != nil {
		s.warn(sync.Warning{Message: "the last sync's health could not be recorded, so a rollback may skip it: " + err.Error()})
	}
	return nil
}

// fallbackLedger returns the Ledger for --rollback-on-failure, with the command line's source as the current source.
func (s *session) fallbackLedger() (_ *autosync.Ledger, err error) {
	config := s.rollbackConfig()
	if config.Source, err = s.recordedSource(); err != nil {
		return nil, sourceError(err)
	}
	if config.Sync.Renderer, err = s.remoteRenderer(s.specs, s.sourceOptions()); err != nil {
		return nil, err
	}
	return autosync.NewLedger(config)
}

// rollBackFrom rolls back after a failed sync. Its own failures are only warnings, so that the errors and
// the exit code stay those of the sync.
func (s *session) rollBackFrom(failed sync.State) *rollbackDocument {
	var result sync.Result
	var err error
	if s.ledger, err = s.fallbackLedger(); err == nil {
		s.began, s.recorded, s.historyID = s.env.clock.Now(), false, 0 // The rollback gets a full --timeout.
		s.console.step(yellow, "Looking for a healthy revision to roll back to")
		result, err = s.drive(operation{start: func(ctx context.Context, given sync.Request) (sync.Result, error) {
			// The rollback gets no --confirm, --force, --preempt or implied --wait, as those were meant for the sync.
			return s.runRollback(ctx, autosync.RollbackRequest{Failed: failed.ID, InitiatedBy: s.user(), Request: sync.Request{
				Prune: given.Prune, AllowEmpty: given.AllowEmpty, Automated: given.Automated,
				Wait: given.Wait && s.flags.given("wait"), Timeout: given.Timeout, WaveTimeout: given.WaveTimeout,
			}})
		}}, sync.State{})
	}
	if result.State.ID == "" {
		s.warn(sync.Warning{Message: whyNoRollback(err)})
		return nil
	}
	if !result.State.Done() {
		result, err = s.unfinished(result, err)
	}
	s.record(result.State)
	if result.State.Phase == sync.Succeeded {
		s.console.step(yellow, fmt.Sprintf("Rolled back to revision %s: %s", result.State.Revision, result.State.Counts))
	} else {
		s.printResult(result)
		s.warn(sync.Warning{Message: fmt.Sprintf("the rollback to revision %s has not succeeded: %v", result.State.Revision, err)})
	}
	return &rollbackDocument{State: withoutInternals(result.State), Objects: orEmpty(result.Objects), HistoryID: s.historyID}
}

func whyNoRollback(err error) string {
	for _, part := range sync.Errors(err) {
		if errors.Is(part, autosync.ErrNoRollback) {
			return part.Err.Error()
		}
	}
	return fmt.Sprintf("%v, because it could not be started: %v", autosync.ErrNoRollback, err)
}

// resumeRollback finishes the rollback that the same command has left in the state file.
func (s *session) resumeRollback(ctx context.Context, stored sync.State) (report, error) {
	if err := s.connect(ctx); err != nil {
		return report{}, err
	}
	history, err := s.readHistory(ctx)
	if err != nil {
		return report{}, err
	}
	hold := history.Hold
	if hold.Operation != stored.ID || hold.Cause == "" { // A manual rollback: the sync will refuse the file.
		return s.operate(ctx, operation{prepare: s.prepareSync, start: s.startSync})
	}
	s.flags.entry, s.flags.request.ExpectPlan = hold.Entry, ""
	s.flags.request.Confirmed, s.flags.request.Force = s.flags.request.Confirmed && awaitsConfirmation(stored), false
	result, err := s.rollback(ctx)
	failure := fmt.Errorf("the sync of revision %s has failed: %s", hold.Revision, hold.Cause)
	return result, errors.Join(&sync.Error{Layer: sync.LayerOperation, Code: history.LastFailure.Code, Err: failure}, err)
}

// awaitsConfirmation reports whether the operation waits for --confirm, so that an earlier run has shown the deletions.
func awaitsConfirmation(state sync.State) bool {
	return len(state.Waiting) > 0 && state.Waiting[0].For == sync.WaitForConfirmation
}
