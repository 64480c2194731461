package faults

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
)

// runsAtOnce is not bound to the number of processors, as a run mostly waits.
const runsAtOnce = 20

var (
	plane *controlplane.Plane
	// serverUp is held to restart the server, and shared to set a run up or judge it: only the engine meets faults.
	serverUp sync.RWMutex
)

func TestMain(m *testing.M) {
	os.Exit(controlplane.Run(func(started *controlplane.Plane) int {
		plane = started
		return m.Run()
	}))
}

func TestEveryHistoryEndsRightUnderFaults(t *testing.T) {
	forEachSeed(t, runHistory)
}

func TestOverlappingOperationsEndRightUnderFaults(t *testing.T) {
	forEachSeed(t, runOverlap)
}

func forEachSeed(t *testing.T, run func(t *testing.T, seed uint64, counted *tally)) {
	t.Parallel()
	first, runs := setting(t, "SYNCLINE_FAULT_SEED", 1), setting(t, "SYNCLINE_FAULT_RUNS", 4)
	tallies := make([]tally, runs)
	var group errgroup.Group
	group.SetLimit(runsAtOnce)
	for i := range runs {
		group.Go(func() error {
			t.Run(fmt.Sprint("seed ", first+i), func(t *testing.T) { run(t, first+i, &tallies[i]) })
			return nil
		})
	}
	require.NoError(t, group.Wait())

	total := tally{faults: map[fault]int{}}
	for _, one := range tallies {
		total.requests += one.requests
		for kind, n := range one.faults {
			total.faults[kind] += n
		}
	}
	t.Logf("%d runs: %s", runs, total)
}

func runHistory(t *testing.T, seed uint64, counted *tally) {
	s := newScenario(seed)
	t.Log(s)
	p := newProxy(t, s, newDice(s), newRecord())
	defer func() { *counted = p.dice.tally() }()
	j := newJudge(t, s, p.record)
	d := newDriver(t, s, p)
	for op := range operations {
		p.record.begin(op)
		err := d.complete(op)
		if err == nil {
			err = j.verdict(op)
		}
		if err != nil {
			t.Fatalf("%s: %v\n\ntrace:\n%s", op, err, p.record.trace())
		}
	}
	injected := p.dice.tally().faults
	for _, kind := range s.faults() {
		assert.Positive(t, injected[kind], "the run never met this fault: %s", kind)
	}
}

func setting(t *testing.T, variable string, fallback uint64) uint64 {
	text := os.Getenv(variable)
	if text == "" {
		return fallback
	}
	n, err := strconv.ParseUint(text, 10, 32)
	require.NoError(t, err, variable)
	require.Positive(t, n, variable)
	return n
}
