// Syncline is the contender that uses the library as a program of a user's would, with the default settings.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/syncline-io/syncline/internal/bench/contenders/access"
	"github.com/syncline-io/syncline/internal/bench/worker"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/cache"
	"github.com/syncline-io/syncline/sync/cluster/kube"
	"github.com/syncline-io/syncline/sync/render"
)

var request = sync.Request{Prune: true}

type syncline struct {
	meter   worker.Meter
	cluster cluster.Cluster
	app     *sync.SyncContext
	loops   []*loop
	// comparisons counts those of all loops.
	comparisons atomic.Int64
	// state is the latest of the operation, and largestState the size of the job's largest.
	state        sync.State
	largestState int
}

func main() {
	s := &syncline{}
	worker.Main(&s.meter, s.do)
}

func (s *syncline) do(ctx context.Context, job worker.Job, report *worker.Report) error {
	s.comparisons.Store(0)
	defer func() { report.Comparisons = int(s.comparisons.Load()) }()
	switch job.Task {
	case worker.Create, worker.Keep, worker.Update, worker.Prune, worker.Reach, worker.Step:
		return s.operate(ctx, job, report)
	case worker.Diff:
		return compare(job, report)
	case worker.BringUp:
		return s.addLoops(ctx, job, report)
	case worker.Poll:
		return s.poll(ctx, job.Duration)
	case worker.Heal:
		return s.awaitHeals(ctx, job.Apps, report)
	case worker.Idle:
		time.Sleep(job.Duration)
		return nil
	}
	return worker.Unknown(job.Task)
}

func (s *syncline) connect(job worker.Job) error {
	if s.cluster != nil {
		return nil
	}
	config, err := access.Config(job, &s.meter)
	if err != nil {
		return err
	}
	server, err := kube.New(config, kube.Options{})
	if err != nil {
		return err
	}
	s.cluster = server
	if job.Cached {
		s.cluster = cache.New(server, cache.Options{})
	}
	return nil
}

// configure returns an application's configuration, on the one Cluster of the process.
func (s *syncline) configure(job worker.Job, app worker.App) (sync.Config, error) {
	if err := s.connect(job); err != nil {
		return sync.Config{}, err
	}
	config := sync.Config{
		App:      sync.App{Name: app.Name, Namespace: app.Namespace, Options: app.Options},
		Cluster:  s.cluster,
		Renderer: render.Dir(os.DirFS(app.Dir), render.DirOptions{}),
	}
	if job.ServerSide {
		config.App.Options = append(config.App.Options, worker.ServerSideApply)
	}
	if app.Revision != "" {
		config.Renderer = &revision{name: app.Revision, source: config.Renderer}
	}
	return config, nil
}

func (s *syncline) operate(ctx context.Context, job worker.Job, report *worker.Report) error {
	if s.app == nil {
		config, err := s.configure(job, job.App)
		if err != nil {
			return err
		}
		config.Checkpoint = s.store
		if s.app, err = sync.NewSyncContext(config); err != nil {
			return err
		}
	}
	s.largestState = 0
	defer func() { report.StateSize = s.largestState }()
	switch job.Task {
	case worker.Reach:
		return s.reach(ctx)
	case worker.Step:
		return s.stepInVain(ctx)
	case worker.Prune:
		result, err := s.app.Sync(ctx, sync.Request{Prune: true, AllowEmpty: true})
		report.Objects = result.State.Counts.Deleted + result.State.Counts.Kept
		return err
	}
	result, err := s.app.Sync(ctx, request)
	counts := result.State.Counts
	report.Objects = counts.Created + counts.Updated + counts.Unchanged
	return err
}

func (s *syncline) store(_ context.Context, state sync.State) error {
	text, err := json.Marshal(state)
	s.state, s.largestState = state, max(s.largestState, len(text))
	return err
}

func (s *syncline) reach(ctx context.Context) (err error) {
	s.state, err = s.app.Start(ctx, request)
	for err == nil && !s.waiting() {
		err = s.step(ctx)
	}
	return err
}

func (s *syncline) stepInVain(ctx context.Context) error {
	if err := s.step(ctx); err != nil {
		return err
	}
	if !s.waiting() {
		return errors.New("the step did not wait")
	}
	return nil
}

func (s *syncline) step(ctx context.Context) error {
	result, err := s.app.Step(ctx, s.state)
	if err != nil {
		return err
	}
	if result.State.Done() {
		return fmt.Errorf("the operation did not wait: %s: %s", result.State.Phase, result.State.Message)
	}
	return s.store(ctx, result.State)
}

func (s *syncline) waiting() bool {
	return slices.ContainsFunc(s.state.Waiting, func(w sync.Wait) bool { return w.For == sync.WaitForHealth })
}
