package main

import (
	"context"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/autosync/recorded"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

// rollback restores an entry of the history. It never renders the latest revision, which may be what is broken.
func (s *session) rollback(ctx context.Context) (report, error) {
	return s.operate(ctx, operation{prepare: s.prepareRollback, start: s.startRollback})
}

func (s *session) prepareRollback(ctx context.Context, file *stateFile, stored sync.State) error {
	history, err := s.readHistory(ctx)
	if err != nil {
		return err
	}
	if s.ledger, err = s.rollbackLedger(history); err != nil {
		return err
	}
	switch hold := history.Hold; {
	case file == nil:
		return nil
	case !stored.Active():
		return file.checkWritable() // The hold is stored before the first State is.
	case hold.Operation != stored.ID:
		return file.unusable("it holds a rollback that the history no longer expects: run syncline terminate, or name another file")
	case hold.Entry != s.flags.entry:
		return file.unusable("it holds an unfinished rollback to %d, not to %d: finish or terminate that first, or name another file", hold.Entry, s.flags.entry)
	}
	s.engine, err = s.ledger.ContextFor(ctx, stored)
	return historyError(err)
}

func (s *session) startRollback(ctx context.Context, request sync.Request) (sync.Result, error) {
	return s.runRollback(ctx, autosync.RollbackRequest{ID: s.flags.entry, InitiatedBy: s.user(), Request: request})
}

func (s *session) runRollback(ctx context.Context, request autosync.RollbackRequest) (sync.Result, error) {
	result, err := s.ledger.Rollback(ctx, request)
	if result.State.Phase == sync.Succeeded { // Only recording can have failed, and session.record retries it.
		return result, nil
	}
	return result, historyError(err)
}

// rollbackLedger returns the Ledger for a rollback. Its current source is the one that automated sync follows, because the
// hold names that source's latest revision.
func (s *session) rollbackLedger(history autosync.History) (*autosync.Ledger, error) {
	config := s.rollbackConfig()
	followed, err := s.followedSource(history)
	if err == nil && len(followed.Specs) > 0 {
		s.warnOfWithheldToken(followed.Specs)
		config.Source, config.Sync.App.Repositories = followed.Source, source.Repositories(followed.Specs)
		options := s.sourceOptions()
		// Without its options a source may have other dependencies. The hold then names only its revision, and applies
		// whatever the dependencies are.
		options.FetchDependencies = options.FetchDependencies && !followed.PlacesOnly
		config.Sync.Renderer, err = s.remoteRenderer(followed.Specs, options)
	}
	if err != nil {
		return nil, err
	}
	return autosync.NewLedger(config)
}

func (s *session) rollbackConfig() autosync.Config {
	config := s.ledgerConfig()
	s.restoreSourcesIn(&config)
	config.Sync.OnEvent = func(event sync.Event) {
		if event.Type == sync.EventWarning { // A rollback's Result lacks the warnings of its plan.
			s.warnings = append(s.warnings, sync.Warning{Message: event.Message})
		}
		s.progress.show(event)
	}
	return config
}

// restoreSourcesIn lets a ledger render the sources that its entries record.
func (s *session) restoreSourcesIn(config *autosync.Config) {
	recorded.Restore(config, func(specs []source.Spec) (render.Renderer, error) { return s.remoteRenderer(specs, s.sourceOptions()) })
}

// followedSource returns the source that automated sync follows, from the Application or else from the history.
func (s *session) followedSource(history autosync.History) (followed recorded.Followed, err error) {
	if s.flags.applicationFile != "" && s.flags.isRemote() {
		followed.Specs = s.specs
		followed.Source, err = s.recordedSource()
		return followed, err
	}
	if followed, err = recorded.FollowedIn(history); err != nil || len(followed.Specs) == 0 {
		return followed, historyError(err)
	}
	if s.flags.source.revision != "" {
		followed = followed.Places()
	}
	followed.Specs, err = s.flags.atRevision(followed.Specs)
	return followed, err
}
