package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/syncline-io/syncline/internal/bench/worker"
	"github.com/syncline-io/syncline/internal/bench/workload"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	latency = 50 * time.Millisecond

	distantFirst     = "kube-prometheus at 50 ms: first sync"
	distantUnchanged = "kube-prometheus at 50 ms: nothing changed"
	distantPrune     = "kube-prometheus at 50 ms: pruning all"

	crdKind = "CustomResourceDefinition"
)

// roundTrips counts the requests in a row that the life of kube-prometheus takes on a distant server.
func (b *bench) roundTrips(ctx context.Context) error {
	corpus := os.Getenv("SYNCLINE_CORPUS")
	return interleave(1, b.chosen(subject), func(c contender) error {
		if corpus == "" {
			progress("SYNCLINE_CORPUS is not set, so round trips are not measured")
		} else if err := b.liveAtDistance(ctx, c, filepath.Join(corpus, "apps", "kube-prometheus")); err != nil {
			return err
		}
		r := &b.results
		r.judge(c, distantFirst+": round trips in a row", r.most(distantFirst, c, inARow), atMost(45, ""))
		r.judge(c, distantUnchanged+": round trips in a row", r.most(distantUnchanged, c, inARow), atMost(5, ""))
		r.judge(c, distantPrune+": round trips in a row", r.most(distantPrune, c, inARow), atMost(30, ""))
		return nil
	})
}

func (b *bench) liveAtDistance(ctx context.Context, c contender, source string) (err error) {
	a, err := b.copyOf(ctx, c, source)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, workload.Remove(ctx, b.client, a.desired, a.Namespace)) }()
	if _, err := a.syncAtDistance(ctx, c, distantFirst, worker.Create); err != nil {
		return err
	}
	live, err := workload.Get(ctx, b.client, a.desired)
	if err != nil {
		return err
	}
	if report, err := a.syncAtDistance(ctx, c, distantUnchanged, worker.Keep); err != nil {
		return err
	} else if report.Writes > 0 {
		return fmt.Errorf("a sync of unchanged manifests made %d writes", report.Writes)
	}
	deleted, err := a.pruneAtDistance(ctx, c, live)
	if err != nil {
		return err
	}
	// The server gives these a status, so their versions do not tell when they were made.
	writes := workload.KindsByVersion(without(live, crdKind, "APIService"))
	b.results.judge(c, distantFirst+": objects out of the order of kinds", float64(workload.OutOfOrder(writes)), atMost(0, ""))
	b.results.judge(c, distantPrune+": objects out of the order of kinds", float64(prunedOutOfOrder(deleted)), atMost(0, ""))
	return nil
}

// prunedOutOfOrder holds deletions to the reverse order of kinds. What a workload may use is pruned last, so it may
// also come after the policies.
func prunedOutOfOrder(deleted []workload.Object) (count int) {
	for _, others := range [][]string{{"ConfigMap", "Secret", "ServiceAccount"}, {"NetworkPolicy", "PodDisruptionBudget"}} {
		kinds := workload.KindsByVersion(without(deleted, others...))
		slices.Reverse(kinds)
		count = max(count, workload.OutOfOrder(kinds))
	}
	return count
}

func without(objects []workload.Object, kinds ...string) []workload.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(obj workload.Object) bool { return slices.Contains(kinds, obj.GetKind()) })
}

// copyOf makes an application of the manifests in source.
func (b *bench) copyOf(ctx context.Context, c contender, source string) (*app, error) {
	result, err := render.Dir(os.DirFS(source), render.DirOptions{Recurse: true, Name: source}).Render(ctx, render.Request{})
	if err != nil {
		return nil, err
	}
	return b.newAppIn("monitoring", "kube-prometheus", func(workload.Scope) (objects []workload.Object) {
		for _, manifest := range result.Manifests {
			obj := manifest.Object.DeepCopy()
			if obj.GetKind() == crdKind && !c.serverSide { // They are too large for a client-side apply.
				annotations := map[string]string{"argocd.argoproj.io/sync-options": worker.ServerSideApply}
				maps.Copy(annotations, obj.GetAnnotations())
				obj.SetAnnotations(annotations)
			}
			objects = append(objects, obj)
		}
		return objects
	})
}

// syncAtDistance syncs in a new process, so that discovery counts too.
func (a *app) syncAtDistance(ctx context.Context, c contender, work string, task worker.Task) (report worker.Report, err error) {
	err = a.bench.inProcess(ctx, c, func(p *process) (err error) {
		p.latency = latency
		report, err = p.measure(work, worker.Job{Task: task, App: a.App})
		return err
	})
	if err == nil && report.Objects != len(a.desired) {
		err = fmt.Errorf("task %s dealt with %d of %d objects", task, report.Objects, len(a.desired))
	}
	return report, err
}

// pruneAtDistance returns the objects as they were deleted. Only CRDs and the inventory's Namespace may stay.
func (a *app) pruneAtDistance(ctx context.Context, c contender, live []workload.Object) ([]workload.Object, error) {
	if err := errors.Join(os.RemoveAll(a.Dir), os.Mkdir(a.Dir, 0o700)); err != nil {
		return nil, err
	}
	return workload.Deletions(ctx, a.bench.client, without(live, crdKind, "Namespace"), func() error {
		_, err := a.syncAtDistance(ctx, c, distantPrune, worker.Prune)
		return err
	})
}
