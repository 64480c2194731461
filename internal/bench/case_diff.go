package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/bench/worker"
	"github.com/syncline-io/syncline/internal/bench/workload"
)

const diffDuration = 300 * time.Millisecond

// comparison is a manifest to compare with the live Deployment, and how much faster than the peer that should be.
type comparison struct {
	name    string
	changed bool
	speedUp float64
}

var comparisons = []comparison{{"unchanged", false, 20}, {"changed", true, 3}}

func (c comparison) work() string { return "diff of a Deployment, " + c.name }

// diffTime is in microseconds of CPU, so that it takes in the garbage collector on other cores.
func diffTime(r worker.Report) float64 { return r.CPU.Seconds() * 1e6 / float64(r.Diffs) }

// diffs measures the comparison of one Deployment, as each way of applying leaves it on the server.
func (b *bench) diffs(ctx context.Context) error {
	for _, c := range b.chosen(subject) {
		stem := filepath.Join(cmp.Or(b.fixtures, b.dir), c.name)
		if err := b.writeFixtures(ctx, c, stem); err != nil {
			return err
		}
		rivals := slices.DeleteFunc(b.chosen(peer), func(p contender) bool { return p.program != "gitopsengine" })
		if err := b.race(ctx, c, rivals, stem); err != nil {
			return err
		}
	}
	return nil
}

// race has c and its rival, if there is one, compare the same files.
func (b *bench) race(ctx context.Context, c contender, rivals []contender, stem string) error {
	var times results
	err := interleave(b.repeats, append([]contender{c}, rivals...), func(runner contender) error {
		return b.inProcess(ctx, runner, func(p *process) error { return timeDiffs(p, stem, &times) })
	})
	if err != nil {
		return err
	}
	for _, each := range comparisons {
		work := each.work()
		own, other := times.median(work, c, diffTime), median(nil)
		b.results.judge(c, work, own, stated(" µs"))
		for _, rival := range rivals {
			other = times.median(work, rival, diffTime)
			b.results.judge(c, work+": gitops-engine on the same objects", other, stated(" µs"))
		}
		b.results.judge(c, work+": faster than gitops-engine", other/own, atLeastTimes(each.speedUp))
	}
	return nil
}

func timeDiffs(p *process, stem string, times *results) error {
	for _, each := range comparisons {
		job := worker.Job{Task: worker.Diff, Desired: stem + "." + each.name + ".json", Live: stem + ".live.json"}
		job.Duration = diffDuration / 10 // The first calls load schemas.
		if _, err := p.do("", job); err != nil {
			return err
		}
		job.Duration = diffDuration
		report, err := p.do(each.work(), job)
		if err != nil {
			return err
		}
		if report.Modified != each.changed {
			return fmt.Errorf("%s: the verdict is modified=%t", each.work(), report.Modified)
		}
		times.record(each.work(), p.contender, report)
	}
	return nil
}

// writeFixtures has c sync the Deployment, gives it a status, and stores it and its manifests as JSON.
func (b *bench) writeFixtures(ctx context.Context, c contender, stem string) error {
	a, err := b.newApp(ctx, mixed(0))
	if err != nil {
		return err
	}
	desired, desiredErr := a.scope().Realistic(false)
	changed, changedErr := a.scope().Realistic(true)
	if err := errors.Join(desiredErr, changedErr); err != nil {
		return err
	}
	if err := a.write([]workload.Object{desired}); err != nil {
		return err
	}
	if err := a.syncAnew(ctx, c, "", worker.Create); err != nil {
		return err
	}
	live, err := workload.Resource(b.client, desired).Get(ctx, desired.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	if live, err = workload.RollOut(ctx, b.client, live); err != nil {
		return err
	}
	return errors.Join(writeJSON(stem+".live.json", live), writeJSON(stem+".unchanged.json", desired), writeJSON(stem+".changed.json", changed))
}

func writeJSON(path string, obj workload.Object) error {
	text, err := json.MarshalIndent(obj, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
