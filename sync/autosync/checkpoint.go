package autosync

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/internal/fault"
)

const timeToPark = 10 * time.Second

// checkpoint is what a loop keeps in [History.Loop].
type checkpoint struct {
	Memory Memory `json:"memory"`
	// Operation is the State of the latest operation. It is kept until its end has been recorded and counted.
	Operation sync.State `json:"operation,omitzero"`
}

func holdsOperation(history History) bool {
	var stored checkpoint
	return json.Unmarshal(history.Loop, &stored) == nil && stored.Operation.ID != ""
}

// load returns the history. First it restores an earlier run's checkpoint, if it has not yet, and records an operation that
// has ended.
func (r *run) load(ctx context.Context) (History, error) {
	history, err := r.read(ctx)
	if err == nil && !r.restored {
		err = r.restore(history)
	}
	if err != nil {
		return history, err
	}
	ended := r.operation.Done() && !r.finished
	if ended && isRecorded(r.operation) && !slices.ContainsFunc(r.unrecorded, func(s sync.State) bool { return s.ID == r.operation.ID }) {
		r.unrecorded = append(r.unrecorded[max(len(r.unrecorded)+1-r.cfg.HistoryLimit, 0):], r.operation)
	}
	records := len(r.unrecorded) > 0
	if err := r.unlessRepairable(ctx, r.record(ctx)); err != nil {
		return History{}, err
	}
	if ended {
		r.finished = true
		r.emit(Event{Type: EventFinished, Message: fmt.Sprintf("%s: %s", r.operation.Phase, r.operation.Message)})
	}
	if !records {
		return history, nil
	}
	return r.recent.History(ctx)
}

// read returns the history, from the cache if there is one. It asks the server instead while an operation runs, and to
// restore the checkpoint of an earlier run.
func (r *run) read(ctx context.Context) (History, error) {
	store, cached := r.recent.cfg.Store.(recentStore)
	r.confirmed = !cached || !r.restored || r.operation.Active()
	if !cached || r.operation.Active() {
		return r.loop.ledger.History(ctx)
	}
	history, err := r.recent.History(ctx)
	if r.missing = err == nil && history.Token == ""; r.restored || r.missing || err != nil { // the cache checks absences itself
		return history, err
	}
	store.label(ctx)
	return r.loop.ledger.History(ctx)
}

func (r *run) record(ctx context.Context) error {
	for ; len(r.unrecorded) > 0; r.unrecorded = r.unrecorded[1:] {
		if _, err := r.recent.Record(ctx, RecordRequest{State: r.unrecorded[0]}); err != nil {
			return err
		}
	}
	return nil
}

// unlessRepairable returns err, a failure to write the history, or nil if a broken webhook keeps the inventory from being
// written too. The engine then runs no hook and deletes nothing, so a lost checkpoint does no harm, and the next commit may
// repair the webhook.
func (r *run) unlessRepairable(ctx context.Context, err error) error {
	if store, beside := r.cfg.Store.(clusterStore); beside && fault.IsBrokenWebhook(err) && store.inventoryIsBlocked(ctx) {
		r.unwritten = err
		return nil
	}
	return err
}

func (r *run) restore(history History) error {
	var stored checkpoint
	if len(history.Loop) > 0 {
		if err := json.Unmarshal(history.Loop, &stored); err != nil {
			return fmt.Errorf("the loop's checkpoint is %w: %w", ErrUnusableHistory, err)
		}
	}
	if version := stored.Memory.Version; version > memoryVersion {
		return fmt.Errorf("the loop's checkpoint is %w: it has format %d and this release reads %d; upgrade", ErrUnusableHistory, version, memoryVersion)
	}
	r.memory, r.operation, r.restored, r.saved = stored.Memory, stored.Operation, true, history.Loop
	if r.operation.Active() {
		r.at.step = r.now()
	}
	return nil
}

// save stores the checkpoint unless it is stored already, and returns the resulting history.
func (r *run) save(ctx context.Context, history History) (History, error) {
	current := checkpoint{Memory: r.memory}
	if !r.finished || r.memory.Awaited {
		current.Operation = r.operation
	}
	data, err := json.Marshal(current)
	if err != nil || bytes.Equal(data, r.saved) && len(history.Loop) > 0 {
		return history, err
	}
	if tell := r.cfg.Sync.Checkpoint; tell != nil && current.Operation.ID != "" {
		if err := tell(ctx, *current.Operation.DeepCopy()); err != nil {
			return history, fmt.Errorf("paused, because Checkpoint failed: %w", err)
		}
	}
	defer func() { r.foundHealthy = "" }()
	fit := history.Token != "" || r.missing && history.Loop == nil
	r.missing = false
	updated, err := r.recent.updateFrom(ctx, history, fit, func(h *History) (bool, error) {
		changed := !bytes.Equal(h.Loop, data)
		h.Loop = data
		return r.addNews(ctx, h) || changed, nil
	})
	if err != nil {
		return history, r.unlessRepairable(ctx, err)
	}
	r.saved = data
	return updated, nil
}

// park gives up the claim of an operation that the end of ctx has interrupted, and stores its progress.
func (r *run) park(ctx context.Context) {
	if r.operation.ID == "" || r.finished {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeToPark)
	defer cancel()
	var pauseErr error
	r.operation, pauseErr = r.sc.Pause(ctx, r.operation)
	_, saveErr := r.save(ctx, History{Loop: r.saved})
	if err := errors.Join(pauseErr, saveErr); err != nil {
		r.emitError(err)
	}
	r.publish()
}
