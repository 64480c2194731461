package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/syncline-io/syncline/internal/bench/worker"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

const pollInterval, patience = 10 * time.Millisecond, 3 * time.Minute

func (s *syncline) addLoops(ctx context.Context, job worker.Job) error {
	for _, app := range job.Apps {
		config, err := s.configure(job, app)
		if err != nil {
			return err
		}
		loop, err := autosync.NewLoop(autosync.Config{Sync: config, Policy: autosync.Policy{Prune: true, SelfHeal: true}})
		if err != nil {
			return err
		}
		s.loops = append(s.loops, loop)
		go func() {
			if err := loop.Run(ctx); err != nil {
				log.Fatal(err)
			}
		}()
	}
	return s.awaitSynced(ctx, time.Time{})
}

func (s *syncline) poll(ctx context.Context) error {
	start := time.Now()
	for _, loop := range s.loops {
		loop.Refresh()
	}
	return s.awaitSynced(ctx, start)
}

// awaitSynced returns when every loop has ended its operation, and has found its application Synced after since.
func (s *syncline) awaitSynced(ctx context.Context, since time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for i, loop := range s.loops {
		var status autosync.Status
		err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
			status = loop.Status()
			return status.Operation.Done() && status.Comparison.Sync == sync.Synced && status.ComparedAt.After(since), nil
		})
		if err != nil {
			return fmt.Errorf("application %d is not synced: %s: %w", i+1, status.Decision.Message, errors.Join(status.Err, err))
		}
	}
	return nil
}
