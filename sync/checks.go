package sync

import (
	"context"

	"github.com/syncline-io/syncline/sync/internal/fault"
	"github.com/syncline-io/syncline/sync/internal/lists"
	"github.com/syncline-io/syncline/sync/internal/preflight"
)

// findings are the results of the planner's checks of an operation against the server.
type findings struct {
	refusals                      []*fault.Error
	dropped, namespaces, stranded []fault.Warning
}

// check runs the planner's checks against the server, concurrently where they do not depend on each other. Together
// they keep to Config.Concurrency.
func (pl planner) check(ctx context.Context, op prepared) (found findings) {
	p := pl.pass
	var asides []func()
	if !op.removals.Inventory.Exists() {
		asides = append(asides, func() { found.stranded = pl.strandedObjects(ctx, op) })
	}
	if needsClusterID(p, op) {
		asides = append(asides, func() { _, _ = p.reader.ClusterID(ctx) }) // the Reader remembers the ID for firstTurn
	}
	checker := preflight.Checker{
		Request: p.asked, Set: p.set, Strays: op.strays, Reader: p.reader,
		Writer: p.writer, User: p.sc.policy.user, Bookkeeper: p.sc.cfg.Cluster, Concurrency: max(p.sc.cfg.Concurrency-len(asides), 1),
		Previews: p.confirmAll || p.request.DryRun, Placeholders: p.source.Placeholders,
	}
	checkTasks := func() {
		if found.refusals, found.dropped = checker.Check(ctx, op.tasks, p.request.DryRun); len(found.refusals) == 0 {
			found.namespaces = checker.MissingNamespaces(ctx)
		}
	}
	lists.InParallel(p.sc.cfg.Concurrency, append([]func(){checkTasks}, asides...), func(ask func()) bool {
		ask()
		return true
	})
	return found
}
