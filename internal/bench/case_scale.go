package main

import (
	"context"
	"fmt"

	"github.com/syncline-io/syncline/internal/bench/worker"
	"github.com/syncline-io/syncline/internal/bench/workload"
)

const (
	scaleFactor = 10
	waitingStep = "Step that waits for 10"
)

func sized(work string, objects int) string { return fmt.Sprintf("%s, %d objects", work, objects) }

// scale measures an application beside one ten times its size.
func (b *bench) scale(ctx context.Context) error {
	all := b.chosen(subject)
	if err := b.warmUp(ctx, all); err != nil {
		return err
	}
	err := interleave(b.scaleRepeats, all, func(c contender) error {
		if err := b.scaleTo(ctx, c, b.objects); err != nil {
			return err
		}
		return b.scaleTo(ctx, c, scaleFactor*b.objects)
	})
	if err != nil {
		return err
	}
	for _, c := range all {
		b.judgeScale(c)
	}
	return nil
}

func (b *bench) scaleTo(ctx context.Context, c contender, objects int) error {
	a, err := b.newApp(ctx, mixed(objects))
	if err != nil {
		return err
	}
	if err := a.syncAnew(ctx, c, sized(firstSync, objects), worker.Create); err != nil {
		return err
	}
	if err := a.syncAnew(ctx, c, sized(unchangedCold, objects), worker.Keep); err != nil {
		return err
	}
	return b.inProcess(ctx, c, func(p *process) error { return a.waitInVain(ctx, p, sized(waitingStep, objects), b.repeats) })
}

// waitInVain puts a wave that never turns healthy before the application, and measures the steps that wait for it.
func (a *app) waitInVain(ctx context.Context, p *process, work string, steps int) error {
	const size = 10
	gate, err := a.addGates(1, size)
	if err != nil {
		return err
	}
	if _, err := p.do("", worker.Job{Task: worker.Reach, App: a.App}); err != nil {
		return err
	}
	if _, err := workload.Check(ctx, a.bench.client, gate); err != nil {
		return err
	}
	for range steps {
		if _, err := p.measure(work, worker.Job{Task: worker.Step, App: a.App}); err != nil {
			return err
		}
	}
	return nil
}

// addGates writes waves of Deployments that come before all other objects. No controller makes them healthy.
func (a *app) addGates(waves, size int) ([]workload.Object, error) {
	scope := workload.Scope{Namespace: a.Namespace, Prefix: "gate"}
	gates := workload.InWaves(scope.Deployments(waves*size), -waves, size)
	return gates, workload.Write(a.Dir, scope.Prefix, gates)
}

func (b *bench) judgeScale(c contender) {
	r, large := &b.results, scaleFactor*b.objects
	growth := func(work string, of metric) float64 {
		return r.median(sized(work, large), c, of) / r.median(sized(work, b.objects), c, of)
	}
	against := fmt.Sprintf(" against %d", b.objects)
	for _, work := range []string{firstSync, unchangedCold} {
		name := sized(work, large)
		r.judge(c, name+": time an object"+against, growth(work, wall)/scaleFactor, atMost(1.3, "x"))
		r.judge(c, name+": peak memory an object"+against, growth(work, peak)/scaleFactor, atMost(1.3, "x"))
		r.judge(c, name+": allocation an object"+against, growth(work, allocated)/scaleFactor, atMost(1.3, "x"))
		r.judge(c, name+": peak memory", r.most(name, c, peak), under(300, " MB"))
	}
	step := sized(waitingStep, large)
	largest := max(r.most(sized(firstSync, large), c, stateSize), r.most(step, c, stateSize))
	r.judge(c, sized("largest State", large), largest, under(256, " KB"))
	r.judge(c, step+": requests"+against, growth(waitingStep, requests), atMost(1, "x"))
}
