package autosync

import (
	"context"
	"errors"
	"fmt"

	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync"
)

// saveAttempts is how often a write of the history is tried. It is generous, as every conflict means that another writer
// has finished.
const saveAttempts = 20

// Ledger records an application's syncs, lists them and rolls back to them. It needs no [Loop], and may be used
// while one runs, in this process or another. It is cheap to make and safe for concurrent use.
type Ledger struct {
	cfg Config
	sc  *sync.SyncContext
}

// NewLedger checks cfg and fills in its defaults. It makes no request.
func NewLedger(cfg Config) (*Ledger, error) {
	sc, err := sync.NewSyncContext(cfg.Sync)
	if err := errors.Join(err, cfg.check()); err != nil {
		return nil, err
	}
	cfg = cfg.withDefaults()
	if cfg.Store == nil {
		cfg.Store = newClusterStore(cfg.Sync, sc.Inventory())
	}
	return &Ledger{cfg: cfg, sc: sc}, nil
}

// History returns the entries, without their Secrets, and the hold of a rollback.
func (l *Ledger) History(ctx context.Context) (History, error) {
	history, err := l.cfg.Store.Load(ctx)
	if err != nil {
		return History{}, fmt.Errorf("reading the history: %w", err)
	}
	return history, nil
}

// RecordRequest is the argument of [Ledger.Record].
type RecordRequest struct {
	State sync.State
	// InitiatedBy names whoever asked for the operation. A rollback has the name that it was started with.
	InitiatedBy string
	// Running has Record also look at an operation that has not ended, and note that it has started a PreSync hook.
	// A caller that stores no State sets it, so that no rollback on failure passes over the migration of a killed process.
	Running bool
}

// Record takes note of an operation that has ended, and returns its entry. Recording it again changes nothing.
//
// Only a sync of the whole application that succeeded has an entry: for any other State the Entry is zero. One that
// failed becomes [History.LastFailure]. A sync that a person asked for, or that brings a new revision, ends the hold of a rollback.
func (l *Ledger) Record(ctx context.Context, req RecordRequest) (Entry, error) {
	state := req.State
	running := req.Running && state.Active() && isFull(state.Request)
	if !isRecorded(state) && !running {
		return Entry{}, nil
	}
	app := l.cfg.Sync.App
	if id := app.Namespace + "/" + (*tracking.Controller)(app.Owner).Qualify(app.Name); state.App != id {
		return Entry{}, invalid("the State belongs to the application %s, not to %s", state.App, id)
	}
	var entry Entry
	_, err := l.update(ctx, History{}, func(h *History) (changed bool, err error) {
		if running {
			return h.openPreSync(state), nil
		}
		entry, changed, err = l.enter(ctx, h, req)
		return changed, err
	})
	if err != nil {
		return Entry{}, err
	}
	entry.Source.Secret = nil
	return entry, nil
}

func (l *Ledger) enter(ctx context.Context, h *History, req RecordRequest) (_ Entry, changed bool, err error) {
	entry, known := h.find(func(e Entry) bool { return e.Operation == req.State.ID })
	if known {
		return entry, false, nil
	}
	changed = h.notePreSync(req.State)
	if req.State.Phase != sync.Succeeded {
		return Entry{}, h.noteFailure(req) || changed, nil
	}
	entry, err = l.append(ctx, h, req)
	return entry, true, err
}

func (l *Ledger) append(ctx context.Context, h *History, req RecordRequest) (Entry, error) {
	state, hold := req.State, h.Hold
	entry := Entry{
		ID: h.latest().ID + 1, Operation: state.ID, Revision: state.Revision, Digest: state.Digest,
		StartedAt: state.StartedAt.UTC(), FinishedAt: state.FinishedAt.UTC(), InUse: state.Counts.InUse, Healthy: state.Request.Wait,
		Automated: state.Request.Automated, InitiatedBy: message.ClipTo(req.InitiatedBy, longestMessage), Source: l.cfg.Source,
	}
	// An operation that began before the rollback does not end its hold, as it says nothing of what is wanted now.
	releases := !entry.StartedAt.Before(hold.Since) && (!entry.Automated || !hold.isOn(entry.Revision))
	if hold.Operation == state.ID {
		restored, err := l.restorable(ctx, *h, hold.Entry)
		if err != nil {
			return Entry{}, err
		}
		entry.Source, entry.RollbackTo, entry.InitiatedBy = restored.Source, hold.Entry, hold.InitiatedBy
		entry.Healthy = entry.Healthy || restored.Healthy
		releases = entry.Revision == hold.Revision && sameSource(entry.Source, l.cfg.Source) // automated sync has nothing to undo
		h.Hold.Running = false
	}
	if releases {
		h.Hold = Hold{}
	}
	entry.HasSecret = len(entry.Source.Secret) > 0
	kept := h.Entries[max(len(h.Entries)+1-l.cfg.HistoryLimit, 0):len(h.Entries):len(h.Entries)]
	h.Entries = append(kept, entry) // The loaded entries may be the Store's own.
	return entry, nil
}

// update changes the stored history and returns the result. After a conflict it reads the history and tries again. The
// first attempt uses the given history if that has a Token.
func (l *Ledger) update(ctx context.Context, history History, change func(*History) (changed bool, err error)) (History, error) {
	return l.updateFrom(ctx, history, history.Token != "", change)
}

// updateFrom is update for a caller that says, with fit, whether the first attempt may use the given history.
func (l *Ledger) updateFrom(ctx context.Context, history History, fit bool, change func(*History) (changed bool, err error)) (History, error) {
	for attempt := 1; ; attempt++ {
		if !fit || attempt > 1 {
			var err error
			if history, err = l.History(ctx); err != nil {
				return History{}, err
			}
		}
		if changed, err := change(&history); err != nil || !changed {
			return history, err
		}
		err := l.cfg.Store.Save(ctx, history)
		history.Token = "" // the Token is out of date whether or not the save succeeded
		switch {
		case err == nil:
			return history, nil
		case !errors.Is(err, ErrHistoryChanged) || attempt == saveAttempts:
			return History{}, fmt.Errorf("writing the history: %w", err)
		}
	}
}
