package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/syncline-io/syncline/internal/bench/worker"
	"github.com/syncline-io/syncline/internal/bench/workload"
)

const (
	// defaultInterval is what autosync.Config documents.
	defaultInterval = 3 * time.Minute
	// forcedCollection is how often Go collects garbage in a process that allocates little.
	forcedCollection = 2 * time.Minute
	editGap          = 50 * time.Millisecond
)

// fleet measures one process with thousands of loops: coming up, idle, and healing. Writing the objects takes
// minutes, so there is one set of applications, and the chosen ways of applying take turns in it.
func (b *bench) fleet(ctx context.Context) error {
	ways := b.chosen(subject)
	if len(ways) == 0 {
		return nil
	}
	apps, err := b.newGroup(ctx, b.fleetApps, mixed(workload.PerFile))
	if err != nil {
		return err
	}
	c := ways[0]
	if len(ways) > 1 {
		c = bothWays
		for i, a := range apps {
			if ways[i%len(ways)].serverSide {
				a.Options = []string{worker.ServerSideApply}
			}
		}
	}
	return b.inProcess(ctx, c, func(p *process) error {
		if err := b.upAndIdle(p, apps); err != nil {
			return err
		}
		if err := b.heals(ctx, p, apps, ways); err != nil {
			return err
		}
		return apps.check(ctx)
	})
}

func (b *bench) judgeFleet(c contender, what string, value float64, target bound) {
	b.results.judge(c, loopWork(b.fleetApps, what), value, target)
}

func (b *bench) upAndIdle(p *process, apps group) error {
	up, err := apps.bringUp(p, loopWork(len(apps), "10 objects each, all synced"))
	if err != nil {
		return err
	}
	if _, err := p.do("", settle); err != nil {
		return err
	}
	polled, err := p.measure(loopWork(len(apps), "polls spread over a window"), worker.Job{Task: worker.Poll, Duration: b.idle})
	if err != nil {
		return err
	}
	quiet, err := p.measure(loopWork(len(apps), "a quiet window"), worker.Job{Task: worker.Idle, Duration: b.idle})
	if err != nil {
		return err
	}
	c, share := p.contender, idleShareOf(len(apps), polled, quiet)
	b.judgeFleet(c, "requests each until synced", requests(up)/float64(len(apps)), stated(""))
	b.judgeFleet(c, "watches", float64(quiet.OpenWatches), stated(""))
	b.judgeFleet(c, "memory when idle", float64(quiet.Retained)/megabyte, stated(" MB"))
	b.judgeFleet(c, "share of a core when idle", share.polls+share.collections+share.rest, under(2, "%"))
	b.judgeFleet(c, "of that, polls", share.polls, stated("%"))
	b.judgeFleet(c, "of that, garbage collection", share.collections, stated("%"))
	return nil
}

// idleShare is the percentages of a core that idle loops take when they poll at the default interval.
type idleShare struct{ polls, collections, rest float64 }

// idleShareOf scales a window in which every loop polled, and one with only the polls that happened to be due.
func idleShareOf(apps int, polled, quiet worker.Report) idleShare {
	onePoll := cpu(polled) / float64(polled.Comparisons)
	return idleShare{
		polls:       100 * onePoll * float64(apps) / defaultInterval.Seconds(),
		collections: 100 * quiet.Collection.Seconds() / forcedCollection.Seconds(),
		rest:        100 * max(0, cpu(quiet)-onePoll*float64(quiet.Comparisons)) / wall(quiet),
	}
}

// heals edits some applications by hand, one after another. A delay runs from before the edit is sent until the loop
// announces that it will heal, which it then must.
func (b *bench) heals(ctx context.Context, p *process, apps group, ways []contender) error {
	edited := apps[:min(b.edits, len(apps))]
	var editing errgroup.Group
	editedAt := make([]time.Time, len(edited))
	for i, a := range edited {
		editing.Go(func() error {
			time.Sleep(time.Duration(i+1) * editGap)
			editedAt[i] = time.Now()
			return a.editByHand(ctx)
		})
	}
	report, err := p.measure(loopWork(len(apps), fmt.Sprintf("%d edits healed", len(edited))), edited.job(worker.Heal))
	if err := errors.Join(editing.Wait(), err); err != nil {
		return err
	}
	delays := make([][]float64, len(ways))
	for i, a := range edited {
		delay := report.Decided[i].Sub(editedAt[i])
		if delay < 0 {
			return fmt.Errorf("application %s decided to heal before it was edited", a.Name)
		}
		delays[i%len(ways)] = append(delays[i%len(ways)], delay.Seconds())
	}
	b.judgeFleet(p.contender, "peak memory", peak(report), under(1000, " MB"))
	for i, c := range ways {
		b.judgeFleet(c, "from an edit to the decision to heal, 99% within", percentile(delays[i], 99), atMost(1, " s"))
		b.judgeFleet(c, fmt.Sprintf("the same, slowest of %d", len(delays[i])), slices.Max(delays[i]), stated(" s"))
	}
	return nil
}
