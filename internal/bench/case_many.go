package main

import (
	"context"
	"slices"

	"github.com/syncline-io/syncline/internal/bench/workload"
)

// many measures how long a running process takes to bring up many small applications.
func (b *bench) many(ctx context.Context) error {
	// The peers begin, because gitops-engine's cache also holds what the others have left.
	all := slices.Concat(b.chosen(peer), b.chosen(subject, floor))
	all = slices.DeleteFunc(all, func(c contender) bool { return c.program == "kubectl" })
	work := loopWork(b.manyApps, "4 objects each, all synced")
	err := interleave(b.scaleRepeats, all, func(c contender) error {
		apps, err := b.newGroup(ctx, 1+b.manyApps, workload.Scope.OneOfEach)
		if err != nil {
			return err
		}
		return b.inProcess(ctx, c, func(p *process) error {
			// The first pays for connecting, discovery and filling a cache.
			if _, err := apps[:1].bringUp(p, ""); err != nil {
				return err
			}
			if _, err := apps[1:].bringUp(p, work); err != nil {
				return err
			}
			return apps.check(ctx)
		})
	})
	if err != nil {
		return err
	}
	for _, c := range b.chosen(subject) {
		b.results.judge(c, work+": time against the floor", b.results.againstFloor(work, c), atMost(2, "x"))
		b.results.judge(c, work+": faster than the best peer", b.results.againstPeers(work, c), overTimes(1))
	}
	return nil
}
