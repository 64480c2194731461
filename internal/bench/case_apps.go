package main

import (
	"context"
	"fmt"
	"time"

	"github.com/syncline-io/syncline/internal/bench/worker"
	"github.com/syncline-io/syncline/internal/bench/workload"
)

const (
	// defaultMaxInFlight is what kube.Options documents.
	defaultMaxInFlight = 25
	// settling lets loops finish what their own writes woke them for.
	settling = 2 * time.Second
)

// loops measures what each further application adds to a process whose loops share one Cluster.
func (b *bench) loops(ctx context.Context) error {
	return interleave(1, b.chosen(subject), func(c contender) error {
		apps, jobApps := make([]*app, b.apps), make([]worker.App, b.apps)
		for i := range apps {
			a, err := b.newApp(ctx, mixed(workload.PerFile))
			if err != nil {
				return err
			}
			apps[i], jobApps[i] = a, a.App
		}
		return b.inProcess(ctx, c, func(p *process) error {
			reports, err := runLoops(p, jobApps)
			if err != nil {
				return err
			}
			if err := worker.Each(len(apps), func(i int) error { return apps[i].check(ctx) }); err != nil {
				return err
			}
			b.judgeLoops(c, reports)
			return nil
		})
	})
}

// loopReports follow one process: alone has one loop at rest, and the others are of all loops.
type loopReports struct{ alone, synced, settled, polled worker.Report }

func loopWork(apps int, what string) string { return fmt.Sprintf("%d applications: %s", apps, what) }

func runLoops(p *process, apps []worker.App) (loopReports, error) {
	var r loopReports
	idle := worker.Job{Task: worker.Idle, Duration: settling}
	for _, step := range []struct {
		work   string
		job    worker.Job
		report *worker.Report
	}{
		{"", worker.Job{Task: worker.Loop, Apps: apps[:1]}, new(worker.Report)},
		{"", idle, &r.alone},
		{loopWork(len(apps), "first sync of all but one"), worker.Job{Task: worker.Loop, Apps: apps[1:]}, &r.synced},
		{"", idle, &r.settled},
		{loopWork(len(apps), "one poll of all"), worker.Job{Task: worker.Poll}, &r.polled},
	} {
		var err error
		if *step.report, err = p.do(step.work, step.job); err != nil {
			return r, err
		}
		p.bench.results.record(step.work, p.contender, *step.report)
	}
	return r, nil
}

func (b *bench) judgeLoops(c contender, r loopReports) {
	judge := func(what string, value float64, target bound) {
		b.results.judge(c, loopWork(b.apps, what), value, target)
	}
	all, added := float64(b.apps), float64(b.apps-1)
	judge("memory each", float64(r.polled.Retained-r.alone.Retained)/kilobyte/added, stated(" KB"))
	judge("watches each", float64(r.polled.OpenWatches)/all, stated(""))
	judge("requests each for a poll", requests(r.polled)/all, stated(""))
	judge("discovery and schema requests each", float64(r.synced.Discovery+r.settled.Discovery+r.polled.Discovery)/added, atMost(0.1, ""))
	judge("most requests in flight", float64(max(r.synced.MostInFlight, r.settled.MostInFlight, r.polled.MostInFlight)), atMost(defaultMaxInFlight, ""))
}
