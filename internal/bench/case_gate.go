package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/syncline-io/syncline/internal/bench/worker"
	"github.com/syncline-io/syncline/internal/bench/workload"
)

const (
	gateSize = 5
	// gateWait is how long the first wave is kept waiting for its last object, and gateStagger how much longer each
	// later one is, so that the moment does not keep in step with a timer of the engine's.
	gateWait, gateStagger = 300 * time.Millisecond, 37 * time.Millisecond
	gatePatience          = 2 * time.Minute
)

// gates measures how soon a wave opens, in an application of the full size.
func (b *bench) gates(ctx context.Context) error {
	return interleave(1, b.chosen(subject), func(c contender) error {
		a, err := b.newApp(ctx, mixed(b.objects))
		if err != nil {
			return err
		}
		if err := a.syncAnew(ctx, c, "", worker.Create); err != nil {
			return err
		}
		delays, err := a.syncThroughGates(ctx, c, shortRepeats*b.repeats+1)
		if err != nil {
			return err
		}
		name := sized("wave opens after the last turns healthy", b.objects)
		b.results.judge(c, name, median(delays), atMost(100, " ms"))
		b.results.judge(c, fmt.Sprintf("%s: slowest of %d", name, len(delays)), slices.Max(delays), stated(" ms"))
		return nil
	})
}

// syncThroughGates returns the milliseconds that each wave but the first took to open.
func (a *app) syncThroughGates(ctx context.Context, c contender, waves int) (delays []float64, err error) {
	gates, err := a.addGates(waves, gateSize)
	if err != nil {
		return nil, err
	}
	a.desired = append(a.desired, gates...)
	group, ctx := errgroup.WithContext(ctx)
	deployments := workload.Resource(a.bench.client, gates[0])
	existing, err := deployments.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	events, err := deployments.Watch(ctx, metav1.ListOptions{ResourceVersion: existing.GetResourceVersion()})
	if err != nil {
		return nil, err
	}
	defer events.Stop()
	group.Go(func() error { return a.syncAnew(ctx, c, "", worker.Update) })
	group.Go(func() (err error) {
		delays, err = a.bench.openGates(ctx, events, waves)
		return err
	})
	err = group.Wait()
	return delays, err
}

// openGates plays the controller. A delay runs from before the write that makes a wave healthy until the first
// object of the next is seen, so it takes in both writes.
func (b *bench) openGates(ctx context.Context, events watch.Interface, waves int) ([]float64, error) {
	var delays []float64
	var healthy time.Time
	for wave := range waves {
		var last workload.Object
		for i := range gateSize {
			added, err := nextAdded(events, gatePatience)
			if err != nil {
				return nil, err
			}
			if i == 0 && wave > 0 {
				delays = append(delays, time.Since(healthy).Seconds()*1e3)
			}
			if i == 0 {
				last = added
			} else if _, err := workload.RollOut(ctx, b.client, added); err != nil {
				return nil, err
			}
		}
		if early, err := nextAdded(events, gateWait+time.Duration(wave)*gateStagger); err == nil {
			return nil, fmt.Errorf("%s was made before %s was healthy", early.GetName(), last.GetName())
		} else if !errors.Is(err, errNothingAdded) {
			return nil, err
		}
		healthy = time.Now()
		if _, err := workload.RollOut(ctx, b.client, last); err != nil {
			return nil, err
		}
	}
	return delays, nil
}

var errNothingAdded = errors.New("no Deployment was made in time")

func nextAdded(events watch.Interface, patience time.Duration) (workload.Object, error) {
	timeout := time.After(patience)
	for {
		select {
		case <-timeout:
			return nil, errNothingAdded
		case event, open := <-events.ResultChan():
			if !open || event.Type == watch.Error {
				return nil, errors.New("the watch of Deployments ended")
			}
			if obj, ok := event.Object.(workload.Object); ok && event.Type == watch.Added {
				return obj, nil
			}
		}
	}
}
