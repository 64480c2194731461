package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/syncline-io/syncline/internal/bench/worker"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

const (
	lookInterval = 10 * time.Millisecond
	// A wait for loops is given up after patience, and patienceEach more for each loop of the process.
	patience, patienceEach = 3 * time.Minute, 200 * time.Millisecond
)

// loop is an application's, with the time at which it first decided to heal.
type loop struct {
	*autosync.Loop
	name    string
	decided atomic.Pointer[time.Time]
}

func (s *syncline) addLoops(ctx context.Context, job worker.Job, report *worker.Report) error {
	first := len(s.loops)
	for _, app := range job.Apps {
		if err := s.addLoop(ctx, job, app); err != nil {
			return err
		}
	}
	return s.await(ctx, s.loops[first:], func(_ *loop, status autosync.Status) bool {
		if !synced(status, time.Time{}) {
			return false
		}
		report.Objects += len(status.Comparison.Objects)
		return true
	})
}

func (s *syncline) addLoop(ctx context.Context, job worker.Job, app worker.App) error {
	config, err := s.configure(job, app)
	if err != nil {
		return err
	}
	l := &loop{name: app.Name}
	l.Loop, err = autosync.NewLoop(autosync.Config{
		Sync:    config,
		Policy:  autosync.Policy{Prune: true, SelfHeal: true},
		OnEvent: func(event autosync.Event) { s.note(l, event) },
	})
	if err != nil {
		return err
	}
	s.loops = append(s.loops, l)
	go func() {
		if err := l.Run(ctx); err != nil {
			log.Fatal(err)
		}
	}()
	return nil
}

func (s *syncline) note(l *loop, event autosync.Event) {
	switch {
	case event.Type == autosync.EventCompared:
		s.comparisons.Add(1)
	case event.Type == autosync.EventDecided && event.Status.Decision.Reason == autosync.ReasonSelfHeal:
		l.decided.CompareAndSwap(nil, new(event.Time))
	}
}

// poll spreads the polls evenly, so that each has to wake the process as a timer would.
func (s *syncline) poll(ctx context.Context, over time.Duration) error {
	start := time.Now()
	for i, l := range s.loops {
		time.Sleep(time.Until(start.Add(over / time.Duration(len(s.loops)) * time.Duration(i))))
		l.Refresh()
	}
	return s.await(ctx, s.loops, func(_ *loop, status autosync.Status) bool { return synced(status, start) })
}

func (s *syncline) awaitHeals(ctx context.Context, apps []worker.App, report *worker.Report) error {
	edited := make([]*loop, len(apps))
	for i, app := range apps {
		at := slices.IndexFunc(s.loops, func(l *loop) bool { return l.name == app.Name })
		if at < 0 {
			return fmt.Errorf("application %s has no loop", app.Name)
		}
		edited[i] = s.loops[at]
	}
	return s.await(ctx, edited, func(l *loop, status autosync.Status) bool {
		decided := l.decided.Load()
		if decided == nil || !synced(status, *decided) {
			return false
		}
		report.Decided = append(report.Decided, *decided)
		return true
	})
}

// synced reports whether a loop has ended its operation, and has found its application Synced after since.
func synced(status autosync.Status, since time.Time) bool {
	return status.Operation.Done() && status.Comparison.Sync == sync.Synced && status.ComparedAt.After(since)
}

// await returns when done has been true once for each loop, in their order.
func (s *syncline) await(ctx context.Context, loops []*loop, done func(*loop, autosync.Status) bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(len(s.loops))*patienceEach)
	defer cancel()
	for _, l := range loops {
		var status autosync.Status
		err := wait.PollUntilContextCancel(ctx, lookInterval, true, func(context.Context) (bool, error) {
			status = l.Status()
			return done(l, status), nil
		})
		if err != nil {
			return fmt.Errorf("gave up on application %s: %s: %w", l.name, status.Decision.Message, errors.Join(status.Err, err))
		}
	}
	return nil
}
