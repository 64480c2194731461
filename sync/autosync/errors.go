package autosync

import (
	"errors"
	"fmt"

	"github.com/syncline-io/syncline/sync"
)

// Errors to test for with [errors.Is]. A bad Config, Policy or request is a [sync.ErrInvalidInput].
var (
	// ErrHistoryChanged is the answer of a [Store] to saving a History that has changed since it was loaded.
	ErrHistoryChanged = errors.New("the history has changed since it was read")
	// ErrUnusableHistory is a stored history that is damaged, of a newer format, or someone else's. It is left alone.
	ErrUnusableHistory = errors.New("not usable as this application's history")
	// ErrNoEntry is a rollback to an entry that the history does not have.
	ErrNoEntry = errors.New("no such entry in the history")
	// ErrNoRevisions is a rollback of a source without revisions, whose earlier state cannot be rendered again.
	ErrNoRevisions = errors.New("the source has no revisions to roll back to")
	// ErrNoRollback is a rollback on failure that would be unsafe or pointless. The message says why.
	ErrNoRollback = errors.New("not rolled back")
	// ErrSourceChanged is a rollback to an entry with other source parameters, without [Config.RendererFor].
	ErrSourceChanged = errors.New("the source parameters have changed")
)

func invalid(format string, args ...any) error {
	return &sync.Error{Layer: sync.LayerOperation, Code: sync.ErrInvalidInput, Err: fmt.Errorf(format, args...)}
}
