package autosync

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/syncline-io/syncline/internal/revision"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// History is an application's record of syncs. A [Store] keeps it as one JSON document.
type History struct {
	// Entries are the syncs that succeeded, oldest first.
	Entries []Entry `json:"entries,omitempty"`
	// Hold is zero unless the application has been rolled back and not synced since.
	Hold Hold `json:"hold,omitzero"`
	// LastFailure is the latest sync of the whole application that failed, also if others have succeeded since.
	LastFailure Failure `json:"lastFailure,omitzero"`
	// LastPreSync is the latest PreSync hook that may have migrated data, however its operation ended.
	LastPreSync PreSync `json:"lastPreSync,omitzero"`
	// OpenPreSync is a PreSync hook of an operation whose end has not been recorded. It too may have migrated data.
	OpenPreSync PreSync `json:"openPreSync,omitzero"`
	// Loop is where a [Loop] keeps its Memory and its running operation, to go on after a restart.
	Loop json.RawMessage `json:"loop,omitempty"`
	// Token is an opaque version that the Store sets, to tell whether the document has changed. It is empty if none is
	// stored yet.
	Token string `json:"-"`
}

// Entry is a sync of the whole application that succeeded.
type Entry struct {
	// ID counts from 1, and is never used again.
	ID int64 `json:"id"`
	// Operation, Revision and Digest are the ID, Revision and Digest of the operation's State.
	Operation  string    `json:"operation"`
	Revision   string    `json:"revision,omitempty"`
	Digest     string    `json:"digest,omitempty"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt"`
	// Automated is set if no person asked for the sync. InitiatedBy is whoever the caller said did.
	Automated   bool   `json:"automated,omitempty"`
	InitiatedBy string `json:"initiatedBy,omitempty"`
	// RollbackTo is the ID of the entry that a rollback restored.
	RollbackTo int64 `json:"rollbackTo,omitempty"`
	// Healthy is set once the entry's objects have been seen in sync and healthy, or those of the entry that it restored.
	Healthy bool `json:"healthy,omitempty"`
	// InUse counts the objects that the sync did not prune because workloads still used them.
	InUse int `json:"inUse,omitempty"`
	// Source lacks its Secret when it has been loaded. HasSecret says whether [Store.LoadSecret] has one.
	Source    Source `json:"source,omitzero"`
	HasSecret bool   `json:"hasSecret,omitempty"`
}

// Failure is a sync of the whole application that failed. It holds no value of a Secret.
type Failure struct {
	// Operation and Revision are the ID and Revision of the operation's State.
	Operation  string    `json:"operation"`
	Revision   string    `json:"revision,omitempty"`
	FinishedAt time.Time `json:"finishedAt"`
	// After is the ID of the latest entry at the time. Automated, InitiatedBy and RollbackTo are as in an [Entry].
	After       int64  `json:"after,omitempty"`
	Automated   bool   `json:"automated,omitempty"`
	InitiatedBy string `json:"initiatedBy,omitempty"`
	RollbackTo  int64  `json:"rollbackTo,omitempty"`
	// Code and Message are those of the first thing that went wrong. Code is [sync.ErrTerminated] if the operation was terminated.
	Code    sync.Code `json:"code"`
	Message string    `json:"message"`
}

// PreSync is a PreSync hook that succeeded, or was left running.
type PreSync struct {
	Hook      cluster.Key `json:"hook"`
	Operation string      `json:"operation"`
	Revision  string      `json:"revision,omitempty"`
	StartedAt time.Time   `json:"startedAt"`
	// After is the ID of the latest entry before the hook's operation.
	After int64 `json:"after,omitempty"`
}

// Source is what, beside the revision, it takes to render an application again. Parameters and Secret are optional
// JSON of the caller's choosing, of at most 96 KiB each.
type Source struct {
	// Parameters are fit to show: a repository, a path, image overrides.
	Parameters json.RawMessage `json:"parameters,omitempty"`
	// Secret is for what may hold secret values, such as inline Helm values.
	Secret Secret `json:"-"`
	// Withheld are kinds, as in "Application.argoproj.io", whose objects the Renderer puts in [render.Result.Withheld].
	// A rollback to the entry withholds them too, whichever program runs it.
	Withheld []string `json:"withheld,omitempty"`
}

// Secret is JSON that is neither printed nor marshalled. Convert it to []byte to read it.
type Secret []byte

// Format prints a placeholder, whatever the verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "(withheld)") }

// MarshalText returns a placeholder.
func (Secret) MarshalText() ([]byte, error) { return []byte("(withheld)"), nil }

// Hold keeps automated sync from undoing a rollback. It is stored before the rollback's first write.
//
// A source that moves back to the restored revision counts as new, and ends the hold. A revision that comes during a
// rollback waits for it to end, for up to 5 minutes from its start.
type Hold struct {
	// Revision was the source's latest when the rollback began. Nothing is synced automatically while it still is the latest.
	// If it lacks the pins of the source's dependencies, as when the source could not be rendered, it matches any pins.
	Revision string `json:"revision"`
	// Entry is the ID of the entry that is restored, and Operation the ID of the operation that does it.
	Entry       int64     `json:"entry"`
	Operation   string    `json:"operation"`
	InitiatedBy string    `json:"initiatedBy,omitempty"`
	Since       time.Time `json:"since"`
	// Cause is set for a rollback on failure, whose Revision is the one that failed. It is that failure's message.
	Cause string `json:"cause,omitempty"`
	// Running is set until the operation's end has been recorded.
	Running bool `json:"running,omitempty"`
}

// isOn reports whether a revision is the one that is held.
func (h Hold) isOn(latest string) bool { return revision.Covers(h.Revision, latest) }

// Store keeps one application's History. An implementation is safe for concurrent use, by several processes too.
//
// The default Store is the ConfigMap syncline.history-<app> beside the inventory, of at most 1 MiB. Its key
// history.json has the History with a "version". A Secret of the same name, of the type syncline.io/history, has each
// entry's [Source.Secret] under the ID of its operation. Nothing can be stored before their namespace exists, so a
// crash in the step that creates it starts a new operation, hooks included.
type Store interface {
	// Load returns the History, without the Secrets of its entries. It is zero if none has been saved.
	Load(ctx context.Context) (History, error)
	// Save replaces the History, or returns [ErrHistoryChanged] if the stored one no longer has its Token. It keeps the
	// Secrets of new entries apart, and forgets those of the entries that have gone.
	Save(ctx context.Context, history History) error
	// LoadSecret returns the Secret that was saved with an entry.
	LoadSecret(ctx context.Context, entry Entry) (Secret, error)
}

func (h History) latest() Entry {
	if len(h.Entries) == 0 {
		return Entry{}
	}
	return h.Entries[len(h.Entries)-1]
}

func (h History) find(matches func(Entry) bool) (Entry, bool) {
	for _, entry := range h.Entries {
		if matches(entry) {
			return entry, true
		}
	}
	return Entry{}, false
}
