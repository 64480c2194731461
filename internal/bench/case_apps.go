package main

import (
	"context"
	"time"

	"github.com/syncline-io/syncline/internal/bench/worker"
	"github.com/syncline-io/syncline/internal/bench/workload"
)

// defaultMaxInFlight is what kube.Options documents.
const defaultMaxInFlight = 25

// settle lets loops finish what their own writes woke them for.
var settle = worker.Job{Task: worker.Idle, Duration: 2 * time.Second}

// loops measures what each further application adds to a process whose loops share one cache.
func (b *bench) loops(ctx context.Context) error {
	return interleave(1, b.chosen(subject), func(c contender) error {
		apps, err := b.newGroup(ctx, b.apps, mixed(workload.PerFile))
		if err != nil {
			return err
		}
		return b.inProcess(ctx, c, func(p *process) error {
			reports, err := runLoops(p, apps)
			if err != nil {
				return err
			}
			if err := apps.check(ctx); err != nil {
				return err
			}
			b.judgeLoops(c, reports)
			return nil
		})
	})
}

// loopReports follow one process: alone has one loop at rest, and the others are of all loops.
type loopReports struct{ alone, synced, settled, polled worker.Report }

func runLoops(p *process, apps group) (r loopReports, err error) {
	if _, err = apps[:1].bringUp(p, ""); err != nil {
		return r, err
	}
	if r.alone, err = p.do("", settle); err != nil {
		return r, err
	}
	if r.synced, err = apps[1:].bringUp(p, loopWork(len(apps), "first sync of all but one")); err != nil {
		return r, err
	}
	if r.settled, err = p.do("", settle); err != nil {
		return r, err
	}
	r.polled, err = p.measure(loopWork(len(apps), "one poll of all"), worker.Job{Task: worker.Poll})
	return r, err
}

func (b *bench) judgeLoops(c contender, r loopReports) {
	judge := func(what string, value float64, target bound) {
		b.results.judge(c, loopWork(b.apps, what), value, target)
	}
	all, added := float64(b.apps), float64(b.apps-1)
	judge("requests each for a poll", requests(r.polled)/all, atMost(0, ""))
	judge("watches", float64(r.polled.OpenWatches), stated(""))
	judge("watches beyond those of one", float64(r.polled.OpenWatches-r.alone.OpenWatches), atMost(0, ""))
	judge("memory each", float64(r.polled.Retained-r.alone.Retained)/kilobyte/added, atMost(100, " KB"))
	judge("requests each to come up", (requests(r.synced)+requests(r.settled))/added, atMost(25, ""))
	judge("discovery and schema requests each", float64(r.synced.Discovery+r.settled.Discovery+r.polled.Discovery)/added, atMost(0.1, ""))
	judge("most requests in flight", float64(max(r.synced.MostInFlight, r.settled.MostInFlight, r.polled.MostInFlight)), atMost(defaultMaxInFlight, ""))
}
