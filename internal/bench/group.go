package main

import (
	"context"
	"fmt"

	"github.com/syncline-io/syncline/internal/bench/worker"
	"github.com/syncline-io/syncline/internal/bench/workload"
)

// group is applications that one process looks after. Each has a namespace, and is named after it.
type group []*app

func loopWork(apps int, what string) string { return fmt.Sprintf("%d applications: %s", apps, what) }

func (b *bench) newGroup(ctx context.Context, size int, objects manifests) (group, error) {
	g := make(group, size)
	return g, worker.Each(size, func(i int) error {
		namespace, err := b.newNamespace(ctx)
		if err == nil {
			g[i], err = b.newAppIn(namespace, namespace, objects)
		}
		return err
	})
}

func (g group) job(task worker.Task) worker.Job {
	job := worker.Job{Task: task}
	for _, a := range g {
		job.Apps = append(job.Apps, a.App)
	}
	return job
}

func (g group) desired() []workload.Object {
	var desired []workload.Object
	for _, a := range g {
		desired = append(desired, a.desired...)
	}
	return desired
}

// bringUp has p sync the applications for the first time. Syncline's loops share the cache.
func (g group) bringUp(p *process, work string) (worker.Report, error) {
	p.cached = true
	report, err := p.measure(work, g.job(worker.BringUp))
	if want := len(g.desired()); err == nil && report.Objects != want {
		err = fmt.Errorf("task %s dealt with %d of %d objects", worker.BringUp, report.Objects, want)
	}
	return report, err
}

func (g group) check(ctx context.Context) error {
	_, err := workload.Check(ctx, g[0].bench.client, g.desired())
	return err
}
