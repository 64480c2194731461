package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/autosync/recorded"
	"github.com/syncline-io/syncline/sync/render/source"
)

// ledgerConfig returns the configuration for reading and writing the application's history. Call it after connect.
func (s *session) ledgerConfig() autosync.Config {
	return autosync.Config{Sync: s.config, HistoryLimit: s.application.HistoryLimit}
}

func (s *session) readHistory(ctx context.Context) (autosync.History, error) {
	ledger, err := autosync.NewLedger(s.ledgerConfig())
	if err != nil {
		return autosync.History{}, err
	}
	history, err := ledger.History(ctx)
	return history, historyError(err)
}

// historyError gives the ledger's own errors a layer and a code.
func historyError(err error) error {
	var errs []error
	for _, part := range parts(err) {
		switch {
		case len(sync.Errors(part)) > 0:
		case errors.Is(part, autosync.ErrNoEntry), errors.Is(part, autosync.ErrNoRevisions), errors.Is(part, autosync.ErrUnusableHistory),
			errors.Is(part, recorded.ErrUnusable):
			part = &sync.Error{Layer: layerHistory, Code: sync.ErrInvalidInput, Err: part}
		default:
			part = &sync.Error{Layer: layerHistory, Code: sync.ErrUnavailable, Err: part}
		}
		errs = append(errs, part)
	}
	return errors.Join(errs...)
}

// record adds an operation that has ended to the history, once. A failure to do so is only a warning, as
// the operation has happened all the same.
func (s *session) record(state sync.State) {
	if state.Active() {
		s.recordPreSync(state)
	}
	if s.recorded || !state.Done() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.interruptible), cleanUpTime)
	defer cancel()
	hold := holdOf(ctx, s.ledgerConfig()) // Recording may end it.
	entry, err := s.appendEntry(ctx, state)
	if err != nil {
		s.warn(sync.Warning{Message: "the history lacks this operation, which could not be recorded: " + err.Error()})
	} else if entry.ID != 0 && entry.RollbackTo == 0 {
		s.warn(holdWarnings(hold, state)...)
	}
	s.recorded, s.historyID = true, entry.ID
}

func (s *session) appendEntry(ctx context.Context, state sync.State) (entry autosync.Entry, err error) {
	ledger := s.ledger
	if ledger == nil {
		config := s.ledgerConfig()
		if config.Source, err = s.recordedSource(); err != nil {
			return entry, err
		}
		if ledger, err = autosync.NewLedger(config); err != nil {
			return entry, err
		}
	}
	return ledger.Record(ctx, autosync.RecordRequest{State: state, InitiatedBy: s.user(), Running: true})
}

func (s *session) user() string { return cmp.Or(s.env.getenv("USER"), s.env.getenv("USERNAME")) }

func (s *session) history(ctx context.Context) (report, error) {
	if err := s.connect(ctx); err != nil {
		return report{}, err
	}
	history, err := s.readHistory(ctx)
	if err != nil {
		return report{}, err
	}
	doc := newHistoryDocument(history)
	if len(doc.Entries) == 0 && doc.LastFailure.SyncID == "" {
		s.console.note(fmt.Sprintf("%s in namespace %s has no history", s.flags.app.Name, s.flags.app.Namespace))
	}
	return report{document: doc, text: s.layout().history(doc)}, nil
}

type historyDocument struct {
	Entries     []entryDocument `json:"entries"`
	Hold        holdDocument    `json:"hold,omitzero"`
	LastFailure failureDocument `json:"lastFailure,omitzero"`
	remarks
}

type entryDocument struct {
	ID          int64         `json:"id"`
	SyncID      string        `json:"syncID"`
	Revision    string        `json:"revision,omitempty"`
	StartedAt   time.Time     `json:"startedAt"`
	FinishedAt  time.Time     `json:"finishedAt"`
	Automated   bool          `json:"automated,omitempty"`
	InitiatedBy string        `json:"initiatedBy,omitempty"`
	RollbackTo  int64         `json:"rollbackTo,omitempty"`
	Healthy     bool          `json:"healthy,omitempty"`
	Sources     []source.Spec `json:"sources,omitempty"`
}

type failureDocument struct {
	SyncID      string    `json:"syncID"`
	Revision    string    `json:"revision,omitempty"`
	FinishedAt  time.Time `json:"finishedAt"`
	Automated   bool      `json:"automated,omitempty"`
	InitiatedBy string    `json:"initiatedBy,omitempty"`
	RollbackTo  int64     `json:"rollbackTo,omitempty"`
	Code        sync.Code `json:"code"`
	Message     string    `json:"message"`
}

type holdDocument struct {
	RollbackTo int64     `json:"rollbackTo"`
	Revision   string    `json:"revision"`
	Since      time.Time `json:"since"`
	Cause      string    `json:"cause,omitempty"`
}

func newHistoryDocument(history autosync.History) *historyDocument {
	hold, failure := history.Hold, history.LastFailure
	doc := &historyDocument{
		Entries: []entryDocument{}, Hold: holdDocument{RollbackTo: hold.Entry, Revision: hold.Revision, Since: hold.Since, Cause: hold.Cause},
		LastFailure: failureDocument{
			SyncID: failure.Operation, Revision: failure.Revision, FinishedAt: failure.FinishedAt, Automated: failure.Automated,
			InitiatedBy: failure.InitiatedBy, RollbackTo: failure.RollbackTo, Code: failure.Code, Message: failure.Message,
		},
	}
	for _, e := range history.Entries {
		doc.Entries = append(doc.Entries, entryDocument{
			ID: e.ID, SyncID: e.Operation, Revision: e.Revision, StartedAt: e.StartedAt, FinishedAt: e.FinishedAt,
			Automated: e.Automated, InitiatedBy: e.InitiatedBy, RollbackTo: e.RollbackTo, Healthy: e.Healthy, Sources: recorded.Shown(e.Source),
		})
	}
	return doc
}

func (l layout) history(doc *historyDocument) text {
	out := l.entries(doc.Entries)
	if failure := doc.LastFailure; failure.SyncID != "" {
		what := choose("sync", fmt.Sprintf("rollback to entry %d", failure.RollbackTo), failure.RollbackTo != 0)
		what += choose("", " of revision "+failure.Revision, failure.Revision != "" && failure.RollbackTo == 0)
		out = append(out, l.sentence(span{red, fmt.Sprintf("Last failure: the %s at %s: %s", what, timeText(failure.FinishedAt), failure.Message)})...)
	}
	if hold := doc.Hold; hold.RollbackTo != 0 {
		held := fmt.Sprintf("Held at entry %d since %s: run syncs nothing until a revision other than %s comes", hold.RollbackTo, timeText(hold.Since), hold.Revision)
		out = append(out, l.sentence(span{yellow, held})...)
	}
	return out
}

// entries formats the history as a table. If that is too wide for the short form, it abbreviates commits
// and puts the sources below.
func (l layout) entries(entries []entryDocument) text {
	if len(entries) == 0 {
		return nil
	}
	rows := entryRows(entries)
	if table := aligned(rows); !l.short || !slices.ContainsFunc(table, func(row line) bool { return row.columns() > l.columns }) {
		return table
	}
	const revisionColumn, sourceColumn = 2, 5
	var sources []string
	ids := map[string][]string{}
	for i, row := range rows {
		if from := row[sourceColumn].text; i > 0 && from != "" {
			if ids[from] = append(ids[from], row[0].text); len(ids[from]) == 1 {
				sources = append(sources, from)
			}
		}
		row[revisionColumn].text, rows[i] = fullCommit.ReplaceAllString(row[revisionColumn].text, "$1"), row[:sourceColumn]
	}
	out := aligned(rows)
	for _, from := range sources {
		out = append(out, l.sentence(span{bold, "Source of " + strings.Join(ids[from], ", ") + ": "}, span{plain, from})...)
	}
	return out
}

func entryRows(entries []entryDocument) text {
	rows := text{{{bold, "ID"}, {bold, "FINISHED"}, {bold, "REVISION"}, {bold, "HEALTHY"}, {bold, "BY"}, {bold, "SOURCE"}}}
	for _, e := range entries {
		by := choose(cmp.Or(e.InitiatedBy, "manual"), "automated", e.Automated)
		if e.RollbackTo != 0 {
			by += fmt.Sprintf(" (rollback to %d)", e.RollbackTo)
		}
		rows.add(span{plain, strconv.FormatInt(e.ID, 10)}, span{plain, timeText(e.FinishedAt)},
			span{cyan, cmp.Or(e.Revision, "-")}, span{plain, choose("-", "yes", e.Healthy)}, span{plain, by}, span{faint, sourcesText(e.Sources)})
	}
	return rows
}

func timeText(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func sourcesText(specs []source.Spec) string {
	texts := make([]string, len(specs))
	for i, spec := range specs {
		texts[i] = strings.TrimSpace(spec.RepoURL + " " + cmp.Or(spec.Chart, spec.Path))
		if spec.TargetRevision != "" {
			texts[i] += " at " + spec.TargetRevision
		}
	}
	return strings.Join(texts, ", ")
}
