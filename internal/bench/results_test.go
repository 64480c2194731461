package main

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/bench/worker"
)

func TestTargetsAreRatiosOfMedians(t *testing.T) {
	seconds := map[string][]time.Duration{
		"syncline": {2, 90, 1}, "syncline-ssa": {3, 5}, "floor": {1}, "floor-ssa": {4}, "flux": {30}, "kubectl": {20},
	}
	var r results
	for _, c := range contenders {
		for _, s := range seconds[c.name] {
			r.record("work", c, worker.Report{Wall: s * time.Second})
		}
	}
	for _, c := range (settings{contenders: contenders}).chosen(subject) {
		r.judge(c, "floor", r.againstFloor("work", c), atMost(1.3, "x"))
		r.judge(c, "peers", r.againstPeers("work", c), atLeastTimes(10))
		r.judge(c, "other", r.againstPeers("other work", c), atLeastTimes(10))
	}
	for _, row := range []string{
		"| work | syncline | 2 | 1 to 90 |",
		"| floor | syncline | 2x | at most 1.3x | **no** |",
		"| floor | syncline-ssa | 1x | at most 1.3x | yes |",
		"| peers | syncline | 10x | at least 10x | yes |",
		"| peers | syncline-ssa | 5x | at least 10x | **no** |",
		"| other | syncline | not measured | at least 10x |  |",
	} {
		require.Contains(t, r.markdown(), row)
	}
}

func TestPercentileIsOneOfTheValues(t *testing.T) {
	values := make([]float64, 200)
	for i := range values {
		values[i] = float64(200 - i)
	}
	require.Equal(t, 198.0, percentile(values, 99))
	require.Equal(t, 200.0, percentile(values[:10], 99))
}

func TestIdleShareIsScaledToTheDefaultInterval(t *testing.T) {
	// A poll costs 1 ms, and 100 of them fell into the quiet window.
	polled := worker.Report{CPU: 1900 * time.Millisecond, Comparisons: 1900}
	quiet := worker.Report{Wall: 10 * time.Second, CPU: 400 * time.Millisecond, Comparisons: 100, Collection: 2400 * time.Millisecond}
	share := idleShareOf(1800, polled, quiet)
	require.InDeltaSlice(t, []float64{1, 2, 3}, []float64{share.polls, share.collections, share.rest}, 1e-9)
}

func TestBadFlagsAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"-cases sync,snyc": `-cases: "snyc" is none of size, diff`,
		"-contenders helm": `-contenders: "helm" is none of syncline, floor`,
		"-objects 0":       "must be at least 1",
		"-fleet 1":         "at least 2",
		"-idle 0s":         "-idle must be longer than 0",
		"sync":             `unexpected argument "sync"`,
	} {
		_, err := parseFlags(strings.Fields(args), io.Discard)
		require.ErrorContains(t, err, want)
	}
}
