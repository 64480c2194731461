package simulation_test

import (
	"flag"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/simulation"
	"github.com/syncline-io/syncline/internal/simulation/judge"
)

var (
	runs  = flag.Uint64("runs", 300, "how many seeds to run")
	first = flag.Uint64("seed", 1, "the first seed; with -runs=1 and -v its trace is printed")
)

// expected is what a few hundred runs must come across, or they would prove little.
var expected = []judge.Observation{
	judge.Succeeded, judge.Superseded, judge.Lapsed, judge.Preempted, judge.Yielded, judge.Released, judge.Explained,
	judge.ByClocks, judge.LateCreate, judge.LateDelete,
	simulation.Waited, simulation.Resumed, simulation.LoopSynced, simulation.LoopWaited, simulation.Deleted,
	simulation.HookFailed, simulation.Terminated,
	simulation.CrashBeforeRequest, simulation.CrashLosingReply, simulation.CrashLosingState, simulation.FreezeBeforeRequest,
	simulation.FreezeBeforeReply, simulation.ServerError, simulation.LostReply, simulation.Shutdown,
}

func TestOverlappingOperationsKeepTheGuarantees(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // a run leaves little but garbage
	count := *runs
	if testing.Short() {
		count = min(count, 30)
	}
	runsWith := map[judge.Observation]int{}
	broken := map[string][]uint64{}
	for seed := *first; seed < *first+count; seed++ {
		verdict := simulation.Run(t, seed)
		for what := range verdict.Seen {
			runsWith[what]++
		}
		if count == 1 {
			t.Log("\n" + verdict.Trace())
		}
		if len(verdict.Violations) == 0 {
			continue
		}
		rule, _, _ := strings.Cut(verdict.Violations[0], ":")
		if broken[rule] = append(broken[rule], seed); len(broken[rule]) == 1 && count > 1 {
			t.Logf("the trace of seed %d:\n%s", seed, verdict.Trace())
		}
		t.Errorf("-seed=%d -runs=1: %s", seed, verdict.Violations[0])
	}
	for _, what := range slices.Sorted(maps.Keys(runsWith)) {
		t.Logf("%6d of %d runs: %s", runsWith[what], count, what)
	}
	if count >= 300 {
		for _, what := range expected {
			assert.NotZero(t, runsWith[what], "in no run: %s", what)
		}
	}
}

func TestASeedReplaysTheSameRun(t *testing.T) {
	for seed := range uint64(25) {
		require.Equal(t, simulation.Run(t, seed).Trace(), simulation.Run(t, seed).Trace(), "seed %d", seed)
	}
}
