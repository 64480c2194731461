package testkit

import (
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// MostGrowth is how many times as much ten times the input may cost.
const MostGrowth = 13

// Work sets up a piece of work for an input of some size, and returns the part that is measured. That runs once.
type Work func(t testing.TB, size int) (run func())

// Growth is a benchmark that reports, as "x", how many times the processor time of a size ten times that size takes.
// Ten inputs of the small size are measured together, so that both sides leave the garbage collector as much to do.
// Each side counts with its fastest round.
func Growth(b *testing.B, size int, work Work) {
	measure := func(size, times int) time.Duration {
		runs := make([]func(), times)
		for i := range runs {
			runs[i] = work(b, size)
		}
		runtime.GC()
		began := processorTime()
		for _, run := range runs {
			run()
		}
		return (processorTime() - began) / time.Duration(times)
	}
	small, large := time.Duration(math.MaxInt64), time.Duration(math.MaxInt64)
	for b.Loop() {
		small, large = min(small, measure(size, 10)), min(large, measure(10*size, 1))
	}
	b.ReportMetric(0, "ns/op") // it would count the setting up
	b.ReportMetric(large.Seconds()*1000, "ms")
	b.ReportMetric(float64(large)/float64(small), "x")
}

// RequireLinear fails if ten times the size makes more than [MostGrowth] times the allocations, or far more bytes.
// It counts those of the whole process, so the test must not be parallel.
func RequireLinear(t *testing.T, size int, work Work) {
	t.Helper()
	if testing.Short() {
		t.Skip("counting allocations at two sizes is slow, above all under the race detector")
	}
	measure := func(size int) (count, bytes float64) {
		var before, after runtime.MemStats
		run := work(t, size)
		runtime.ReadMemStats(&before)
		run()
		runtime.ReadMemStats(&after)
		return float64(after.Mallocs - before.Mallocs), float64(after.TotalAlloc - before.TotalAlloc)
	}
	measure(size) // what a process computes only once would flatter the ratio
	smallCount, smallBytes := measure(size)
	largeCount, largeBytes := measure(10 * size)
	require.LessOrEqual(t, largeCount/smallCount, float64(MostGrowth), "growth of the number of allocations")
	// Maps and slices grow by doubling, so the bytes for each element depend on where a size falls between two steps.
	require.LessOrEqual(t, largeBytes/smallBytes, 1.5*MostGrowth, "growth of the bytes allocated")
}
