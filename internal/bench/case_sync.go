package main

import (
	"context"
	"fmt"
	"time"

	"github.com/syncline-io/syncline/internal/bench/worker"
	"github.com/syncline-io/syncline/internal/bench/workload"
)

const (
	firstSync       = "first sync"
	unchangedCold   = "nothing changed, new process"
	unchangedWarm   = "nothing changed, same context"
	unchangedCached = "nothing changed, same context, with the cache"
	fewChanged      = "1% changed, same context"
	tenWaves        = "10 waves of 10 ConfigMaps"

	// shortRepeats multiplies the repeats of work that is over in a moment, and so is noisier.
	shortRepeats = 3
	// cacheLag is ample for a watch to begin, or to bring a change.
	cacheLag = 500 * time.Millisecond
)

// warmUp spares the first contender what the server does only once, and fills the peers' caches on disk.
func (b *bench) warmUp(ctx context.Context, all []contender) error {
	return interleave(1, all, func(c contender) error {
		a, err := b.newApp(ctx, mixed(2*workload.PerFile))
		if err != nil {
			return err
		}
		return a.syncAnew(ctx, c, "", worker.Create)
	})
}

// syncs measures an application's life: its first sync, three more in another process, and for Syncline an
// unchanged one through the cache.
func (b *bench) syncs(ctx context.Context) error {
	if err := b.warmUp(ctx, b.contenders); err != nil {
		return err
	}
	err := interleave(b.repeats, b.contenders, func(c contender) error {
		a, err := b.newApp(ctx, mixed(b.objects))
		if err != nil {
			return err
		}
		if err := a.syncAnew(ctx, c, firstSync, worker.Create); err != nil {
			return err
		}
		if err := b.inProcess(ctx, c, func(p *process) error { return a.resync(ctx, p) }); err != nil || c.role != subject {
			return err
		}
		return b.inProcess(ctx, c, func(p *process) error { return a.resyncCached(ctx, p) })
	})
	if err != nil {
		return err
	}
	for _, c := range b.chosen(subject) {
		b.judgeSyncs(c)
	}
	return nil
}

func (a *app) resync(ctx context.Context, p *process) error {
	if err := a.sync(ctx, p, unchangedCold, worker.Keep); err != nil {
		return err
	}
	if p.program != "kubectl" { // It has no context to keep.
		if err := a.sync(ctx, p, unchangedWarm, worker.Keep); err != nil {
			return err
		}
	}
	if p.role == floor {
		return nil
	}
	if err := a.write(a.scope().Mixed(len(a.desired), true)); err != nil {
		return err
	}
	if err := a.sync(ctx, p, fewChanged, worker.Update); err != nil || p.role != subject {
		return err
	}
	return a.healDrift(ctx, p)
}

// resyncCached measures unchanged syncs after one that fills the cache.
func (a *app) resyncCached(ctx context.Context, p *process) error {
	p.cached = true
	if err := a.sync(ctx, p, "", worker.Keep); err != nil {
		return err
	}
	time.Sleep(cacheLag)
	for range shortRepeats {
		if err := a.sync(ctx, p, unchangedCached, worker.Keep); err != nil {
			return err
		}
	}
	return a.healDrift(ctx, p)
}

// healDrift shows that a context that has been used still looks at the cluster, which no end state of an
// unchanged sync can.
func (a *app) healDrift(ctx context.Context, p *process) error {
	if err := a.editByHand(ctx); err != nil {
		return err
	}
	if p.cached {
		time.Sleep(cacheLag)
	}
	if err := a.sync(ctx, p, "", worker.Update); err != nil {
		return fmt.Errorf("undoing an edit by hand: %w", err)
	}
	return nil
}

func (b *bench) judgeSyncs(c contender) {
	r := &b.results
	r.judge(c, firstSync+": time against the floor", r.againstFloor(firstSync, c), atMost(1.2, "x"))
	r.judge(c, firstSync+": requests an object", r.median(firstSync, c, requests)/float64(b.objects), atMost(1.1, ""))
	r.judge(c, unchangedCold+": time against the floor", r.againstFloor(unchangedCold, c), atMost(2, "x"))
	r.judge(c, unchangedCold+": writes", r.most(unchangedCold, c, writes), atMost(0, ""))
	r.judge(c, unchangedCold+": requests", r.most(unchangedCold, c, requests), atMost(20, ""))
	r.judge(c, unchangedWarm+": faster than the best peer", r.againstPeers(unchangedWarm, c), atLeastTimes(10))
	r.judge(c, unchangedCached+": faster than the best peer", r.bestPeer(unchangedWarm)/r.median(unchangedCached, c, wall), atLeastTimes(50))
	r.judge(c, unchangedCached+": requests", r.most(unchangedCached, c, requests), atMost(0, ""))
	r.judge(c, fewChanged+": faster than the best peer", r.againstPeers(fewChanged, c), atLeastTimes(6))
}

// waves measures the first sync of ten waves.
func (b *bench) waves(ctx context.Context) error {
	const count, size = 10, 10
	all := b.chosen(subject, floor)
	if err := b.warmUp(ctx, all); err != nil {
		return err
	}
	err := interleave(shortRepeats*b.repeats, all, func(c contender) error {
		a, err := b.newApp(ctx, func(s workload.Scope) []workload.Object {
			return workload.InWaves(s.ConfigMaps(count*size), 0, size)
		})
		if err != nil {
			return err
		}
		if err := a.syncAnew(ctx, c, tenWaves, worker.Create); err != nil {
			return err
		}
		return a.versions.CheckWaves(size)
	})
	if err != nil {
		return err
	}
	for _, c := range b.chosen(subject) {
		b.results.judge(c, tenWaves+": time against the floor", b.results.againstFloor(tenWaves, c), atMost(1.5, "x"))
	}
	return nil
}
