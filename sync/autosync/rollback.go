package autosync

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/syncline-io/syncline/internal/message"
	"github.com/syncline-io/syncline/internal/revision"
	"github.com/syncline-io/syncline/internal/withhold"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

// RollbackRequest says what to roll back to.
type RollbackRequest struct {
	// ID is that of the entry to restore. Zero means the newest entry whose revision or source differs from the latest
	// entry's.
	ID int64
	// Failed, in place of an ID, names the operation that is [History.LastFailure]. The rollback then goes to the latest
	// entry that became healthy, and holds the revision that failed. It is refused with [ErrNoRollback] after a timeout,
	// a termination or a failed rollback, across a PreSync hook that may have migrated data, and if it would change nothing.
	Failed string
	// InitiatedBy names whoever asks.
	InitiatedBy string
	// Request has the settings of the sync, such as Prune and DryRun. It must not have Revision, Resources or Delete,
	// and Automated only with Failed.
	Request sync.Request
}

// Rollback syncs the revision and source parameters of an entry, records that, and blocks as [sync.SyncContext.Sync]
// does. Automated sync then leaves the application alone until a new revision comes, even if the rollback fails.
//
// If the Result's State is not Done, go on with [Ledger.ContextFor] and Resume, and then call [Ledger.Record].
func (l *Ledger) Rollback(ctx context.Context, req RollbackRequest) (sync.Result, error) {
	sc, state, err := l.startRollback(ctx, req)
	if err != nil {
		return sync.Result{}, err
	}
	result, err := sc.Resume(ctx, state)
	_, recordErr := l.Record(ctx, RecordRequest{State: result.State})
	return result, errors.Join(err, recordErr)
}

// StartRollback is [Ledger.Rollback] for a reconciler. It plans the operation and stores the hold. Store the State,
// step it with the SyncContext of [Ledger.ContextFor], and pass it to [Ledger.Record] when it has ended.
func (l *Ledger) StartRollback(ctx context.Context, req RollbackRequest) (sync.State, error) {
	_, state, err := l.startRollback(ctx, req)
	return state, err
}

// ContextFor returns the SyncContext that advances an operation. It has the configured Renderer, except for a rollback to
// an entry with other source parameters.
func (l *Ledger) ContextFor(ctx context.Context, state sync.State) (*sync.SyncContext, error) {
	// Skip reading the history where it cannot matter: a rollback always names its revision, and renders nothing once
	// terminated.
	if state.Request.Automated && l.cfg.RendererFor == nil || state.Request.Revision == "" || state.Phase != sync.Running {
		return l.sc, nil
	}
	history, err := l.History(ctx)
	if err != nil {
		return nil, err
	}
	if history.Hold.Operation != state.ID {
		return l.sc, nil
	}
	entry, err := l.restorable(ctx, history, history.Hold.Entry)
	if err != nil {
		return nil, err
	}
	return l.contextOf(ctx, entry)
}

func (l *Ledger) startRollback(ctx context.Context, req RollbackRequest) (*sync.SyncContext, sync.State, error) {
	request := req.Request
	if request.Revision != "" || len(request.Resources) > 0 || request.Delete || request.Automated && req.Failed == "" {
		return nil, sync.State{}, invalid("the request of a rollback must not have Revision, Resources, Delete or Automated")
	}
	if req.Failed != "" && req.ID != 0 {
		return nil, sync.State{}, invalid("a rollback takes an ID or a Failed operation, not both")
	}
	entry, sc, err := l.target(ctx, req)
	if err != nil {
		return nil, sync.State{}, err
	}
	request.Revision = entry.Revision
	state, err := sc.Start(ctx, request)
	// Compare without pins: a dependency whose old version is unavailable changes only a pin, and the Renderer warns of it.
	if err == nil && revision.Bare(state.Revision) != revision.Bare(entry.Revision) {
		return nil, sync.State{}, fmt.Errorf("%w: asked for %s, the Renderer gave %q", ErrNoRevisions, entry.Revision, state.Revision)
	}
	if err != nil || request.DryRun {
		return sc, state, err
	}
	if err := l.hold(ctx, req, entry, state); err != nil {
		return nil, sync.State{}, err
	}
	return sc, state, nil
}

func (l *Ledger) hold(ctx context.Context, req RollbackRequest, entry Entry, state sync.State) (err error) {
	hold := Hold{
		Entry: entry.ID, Operation: state.ID, InitiatedBy: message.ClipTo(req.InitiatedBy, longestMessage),
		Since: state.StartedAt.UTC(), Running: true,
	}
	if req.Failed == "" {
		if hold.Revision, err = l.latestRevision(ctx); err != nil {
			return err
		}
	}
	_, err = l.update(ctx, History{}, func(h *History) (bool, error) {
		if req.Failed != "" {
			if _, err := h.fallback(req.Failed); err != nil { // another operation may have been recorded meanwhile
				return false, err
			}
			hold.Revision, hold.Cause = h.LastFailure.Revision, h.LastFailure.Message
		}
		h.Hold = hold
		return true, nil
	})
	return err
}

// target returns the entry to roll back to, and a SyncContext that renders it.
func (l *Ledger) target(ctx context.Context, req RollbackRequest) (Entry, *sync.SyncContext, error) {
	history, err := l.History(ctx)
	if err != nil {
		return Entry{}, nil, err
	}
	if req.Failed != "" {
		return l.targetAfterFailure(ctx, history, req)
	}
	id := req.ID
	if id == 0 {
		if id, err = l.previous(ctx, history); err != nil {
			return Entry{}, nil, err
		}
	}
	entry, err := l.restorable(ctx, history, id)
	if err != nil {
		return Entry{}, nil, err
	}
	sc, err := l.contextOf(ctx, entry)
	return entry, sc, err
}

// previous returns the ID of the newest entry whose revision or source differs from the latest entry's. It thus skips
// entries that only repeat the latest, as those of syncs after a render has expired do.
func (l *Ledger) previous(ctx context.Context, history History) (int64, error) {
	latest := history.latest()
	for _, entry := range slices.Backward(history.Entries[:max(len(history.Entries)-1, 0)]) {
		if entry.Revision != latest.Revision {
			return entry.ID, nil
		}
		whole, err := l.restorable(ctx, history, entry.ID)
		if err == nil && len(latest.Source.Secret) == 0 {
			latest, err = l.restorable(ctx, history, latest.ID)
		}
		if err != nil || !sameSource(whole.Source, latest.Source) {
			return entry.ID, err
		}
	}
	return 0, fmt.Errorf("%w: none has another revision or source than the latest", ErrNoEntry)
}

// restorable returns an entry that can be rendered again, with its Secret.
func (l *Ledger) restorable(ctx context.Context, history History, id int64) (Entry, error) {
	entry, found := history.find(func(e Entry) bool { return e.ID == id })
	switch {
	case len(history.Entries) == 0:
		return Entry{}, fmt.Errorf("%w: it is empty", ErrNoEntry)
	case !found:
		return Entry{}, fmt.Errorf("%w: %d; it has %d to %d", ErrNoEntry, id, history.Entries[0].ID, history.latest().ID)
	case entry.Revision == "":
		return Entry{}, fmt.Errorf("entry %d: %w; restore the manifests and sync", id, ErrNoRevisions)
	case !entry.HasSecret:
		return entry, nil
	}
	var err error
	if entry.Source.Secret, err = l.cfg.Store.LoadSecret(ctx, entry); err != nil {
		return Entry{}, fmt.Errorf("reading the secret source parameters of entry %d: %w", id, err)
	}
	return entry, nil
}

// contextOf withholds what the entry's sync did, and what today's does.
func (l *Ledger) contextOf(ctx context.Context, entry Entry) (_ *sync.SyncContext, err error) {
	cfg, today := l.cfg.Sync, l.cfg.Source
	switch same := sameSource(entry.Source, today); {
	case same && slices.Equal(entry.Source.Withheld, today.Withheld):
		return l.sc, nil
	case same:
	case l.cfg.RendererFor == nil:
		return nil, fmt.Errorf("%w since entry %d, and no RendererFor is configured", ErrSourceChanged, entry.ID)
	default:
		if cfg, err = l.cfg.restoring(ctx, entry.Source); err != nil {
			return nil, fmt.Errorf("the source of entry %d: %w", entry.ID, err)
		}
	}
	if kinds := slices.Concat(entry.Source.Withheld, today.Withheld); len(kinds) > 0 {
		cfg.Renderer = withhold.Renderer{Source: cfg.Renderer, Kinds: kinds}
	}
	return sync.NewSyncContext(cfg)
}

// restoring returns the application's Config with a recorded source in place of the current one.
func (c Config) restoring(ctx context.Context, source Source) (cfg sync.Config, err error) {
	cfg = c.Sync
	if cfg.Renderer, err = c.RendererFor(ctx, source); err != nil || c.RepositoriesOf == nil {
		return cfg, err
	}
	recorded, err := c.RepositoriesOf(source)
	// The current repositories stay listed, as a rollback asks them for the latest revision.
	cfg.App.Repositories = slices.Compact(slices.Sorted(slices.Values(slices.Concat(cfg.App.Repositories, recorded))))
	return cfg, err
}

// latestRevision asks the source for its latest revision. It bypasses caches, since a hold on an outdated revision would
// not stop automated sync.
func (l *Ledger) latestRevision(ctx context.Context) (revision string, err error) {
	req := render.Request{Time: l.cfg.Sync.Clock.Now(), HardRefresh: true}
	if resolver, ok := l.cfg.Sync.Renderer.(render.Resolver); ok {
		revision, err = resolver.Resolve(ctx, req)
	} else {
		var result render.Result
		result, err = l.cfg.Sync.Renderer.Render(ctx, req)
		revision = result.Revision
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("finding the latest revision, which must not undo the rollback: %w", err)
	case revision == "":
		return "", ErrNoRevisions
	default:
		return revision, nil
	}
}

func sameSource(a, b Source) bool {
	return sameJSON(a.Parameters, b.Parameters) && sameJSON(a.Secret, b.Secret)
}

// sameJSON reports whether two texts are the same JSON, apart from spacing, escapes and key order, which storage does not
// keep.
func sameJSON(a, b []byte) bool {
	decode := func(data []byte) (value any) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if len(data) > 0 && decoder.Decode(&value) != nil {
			return data
		}
		return value
	}
	return reflect.DeepEqual(decode(a), decode(b))
}
