package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

// placesOnly is recorded for a source that is known only by where it is.
const placesOnly = `{"sources":[]}`

var errForeignSource = errors.New("another program recorded its source, and only that can roll back")

// rollback never renders the latest revision, which may be what is broken.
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
		return file.unusable("the history no longer waits for its rollback: terminate that, or name another file")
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
	if result.State.Phase == sync.Succeeded { // Only recording can have failed. That is tried again, and is a warning.
		return result, nil
	}
	return result, historyError(err)
}

// rollbackLedger has the source that automated sync follows as today's, since the hold names its latest revision.
func (s *session) rollbackLedger(history autosync.History) (*autosync.Ledger, error) {
	config := s.rollbackConfig()
	specs, recorded, err := s.followedSource(history)
	if err == nil && len(specs) > 0 {
		s.warnOfWithheldToken(specs)
		config.Source, config.Sync.App.Repositories = recorded, source.Repositories(specs)
		options := s.sourceOptions()
		// Without its options a source may have other dependencies, so the hold is then on its revision with any.
		options.FetchDependencies = options.FetchDependencies && string(recorded.Parameters) != placesOnly
		config.Sync.Renderer, err = s.remoteRenderer(specs, options)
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
		if event.Type == sync.EventWarning { // A rollback's Result lacks those of its plan.
			s.warnings = append(s.warnings, sync.Warning{Message: event.Message})
		}
		s.progress.show(event)
	}
	return config
}

// restoreSourcesIn lets a ledger render the sources that its entries record.
func (s *session) restoreSourcesIn(config *autosync.Config) {
	config.RendererFor = func(_ context.Context, recorded autosync.Source) (render.Renderer, error) {
		specs, err := source.Restore(recorded.Parameters, []byte(recorded.Secret))
		if err != nil {
			return nil, &sync.Error{Layer: layerHistory, Code: sync.ErrInvalidInput, Err: err}
		}
		return s.remoteRenderer(specs, s.sourceOptions())
	}
	config.RepositoriesOf = func(recorded autosync.Source) ([]string, error) {
		specs, err := source.Restore(recorded.Parameters, []byte(recorded.Secret))
		return source.Repositories(specs), err
	}
}

// followedSource is the Application's, or else that of the latest automated sync, or else of the latest sync. There is
// none if nothing was synced from a repository, and then no entry can be restored either.
func (s *session) followedSource(history autosync.History) ([]source.Spec, autosync.Source, error) {
	if s.flags.applicationFile != "" && s.flags.isRemote() {
		recorded, err := s.recordedSource()
		return s.specs, recorded, err
	}
	followed := followedEntry(history)
	if followed.ID == 0 {
		return nil, autosync.Source{}, nil
	}
	specs, err := source.Restore(followed.Source.Parameters, nil)
	recorded := autosync.Source{Parameters: followed.Source.Parameters}
	if err != nil || s.flags.source.revision != "" {
		// This source then only resolves. As it equals no entry's, it is never rendered.
		specs, recorded = placesOf(shownSources(followed)), autosync.Source{Parameters: []byte(placesOnly)}
	}
	if len(specs) == 0 {
		return nil, recorded, &sync.Error{Layer: layerHistory, Code: sync.ErrInvalidInput, Err: fmt.Errorf("entry %d: %w", followed.ID, errForeignSource)}
	}
	specs, err = s.flags.atRevision(specs)
	return specs, recorded, err
}

func followedEntry(history autosync.History) (followed autosync.Entry) {
	rank := func(e autosync.Entry) int {
		switch {
		case e.ID == 0 || e.RollbackTo != 0:
			return 0
		case e.Automated:
			return 2
		default:
			return 1
		}
	}
	for _, entry := range history.Entries {
		if entry.Revision != "" && rank(entry) >= rank(followed) {
			followed = entry
		}
	}
	return followed
}

// placesOf leaves out how sources are rendered.
func placesOf(specs []source.Spec) []source.Spec {
	for i := range specs {
		specs[i].Directory, specs[i].Helm, specs[i].Kustomize, specs[i].Plugin = nil, nil, nil, nil
	}
	return specs
}
