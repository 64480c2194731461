package main

import (
	"context"
	"fmt"
	gosync "sync"

	"github.com/syncline-io/syncline/internal/revision"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd/fleet"
	"github.com/syncline-io/syncline/sync/autosync"
)

// holdOf returns the hold of an application's rollback, which takes no right beyond those to record a sync. It ignores
// errors, since recording reports them.
func holdOf(ctx context.Context, config autosync.Config) autosync.Hold {
	ledger, err := autosync.NewLedger(config)
	if err != nil {
		return autosync.Hold{}
	}
	history, _ := ledger.History(ctx)
	return history.Hold
}

// holdsOf returns the hold of each application, by name.
func holdsOf(ctx context.Context, tree *fleet.Tree) map[string]autosync.Hold {
	var mu gosync.Mutex
	holds := map[string]autosync.Hold{}
	tree.Each(func(app *fleet.App) {
		hold := holdOf(ctx, app.Config)
		mu.Lock()
		defer mu.Unlock()
		holds[app.Name] = hold
	})
	return holds
}

// holdWarnings says what a sync that has entered the history has done to an earlier rollback. An automated sync of a new
// revision is how a hold is meant to end, and draws no warning.
func holdWarnings(hold autosync.Hold, state sync.State) []sync.Warning {
	switch {
	case hold.Operation == "" || state.StartedAt.Time.Before(hold.Since):
		return nil
	case !state.Request.Automated:
		return []sync.Warning{{Message: fmt.Sprintf(
			"this sync has ended the hold of the rollback to entry %d, so run syncs and heals again: to go back, run syncline rollback %[1]d", hold.Entry)}}
	case revision.Covers(hold.Revision, state.Revision):
		return []sync.Warning{{Message: fmt.Sprintf(
			"this sync has undone the rollback to entry %d, but its hold stays, so run neither syncs nor heals: "+
				"to go back, run syncline rollback %[1]d; to end the hold, sync without --automated", hold.Entry)}}
	}
	return nil
}
