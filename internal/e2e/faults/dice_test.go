package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
)

type fault string

const (
	none            fault = ""
	throttled       fault = "429"
	serverError     fault = "500"
	gatewayTimeout  fault = "504"
	hang            fault = "hang"
	lostReply       fault = "reply lost after the write"
	errorAfterWrite fault = "5xx after the write"
	conflict        fault = "conflict"
	expiredWatch    fault = "expired watch"
	expiredToken    fault = "expired list token"
	noDiscovery     fault = "failed discovery"
	staleGroup      fault = "stale group"
	restart         fault = "restart"
	// unreachable is not chosen: it is what requests meet while the server restarts, or is too busy to answer.
	unreachable fault = "no answer from the server"
)

// failureRate is the share of requests that are chosen to fail, besides one for each kind of fault.
const failureRate = 0.1

// weight is how often a fault is chosen among those that fit a request. Those that cost seconds are rarer, and those
// that fit few requests more frequent.
func (f fault) weight() int {
	switch f {
	case hang:
		return 1
	case throttled:
		return 3
	case serverError, gatewayTimeout:
		return 10
	default:
		return 20
	}
}

// tally counts requests, and the faults that took effect.
type tally struct {
	requests int
	faults   map[fault]int
}

func (t tally) String() string {
	var parts []string
	failed := 0
	for _, kind := range slices.Sorted(maps.Keys(t.faults)) {
		parts = append(parts, fmt.Sprintf("%s: %d", kind, t.faults[kind]))
		failed += t.faults[kind]
	}
	return fmt.Sprintf("%d requests, of which %d failed (%s)", t.requests, failed, strings.Join(parts, ", "))
}

// dice decide which requests fail, and how.
type dice struct {
	mu     sync.Mutex
	random *rand.Rand
	counts tally
	// spared is how many more fitting requests may pass before a fault that has not occurred yet is forced.
	spared map[fault]int
}

func newDice(s scenario) *dice {
	d := &dice{random: rand.New(rand.NewPCG(s.seed, 1)), counts: tally{faults: map[fault]int{}}, spared: map[fault]int{}}
	latest := map[fault]int{expiredWatch: 1, noDiscovery: 2, staleGroup: 2, conflict: 8, expiredToken: 8, restart: 8}
	for _, kind := range s.faults() {
		d.spared[kind] = d.random.IntN(25)
		if limit, rare := latest[kind]; rare {
			d.spared[kind] %= limit
		}
	}
	return d
}

// roll returns the fault for a request, if any.
func (d *dice) roll(fitting []fault) fault {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.counts.requests++
	for _, kind := range slices.Backward(fitting) {
		if left, owed := d.spared[kind]; owed && left == 0 {
			delete(d.spared, kind)
			return kind
		} else if owed {
			d.spared[kind]--
		}
	}
	if d.random.Float64() >= failureRate {
		return none
	}
	var lots []fault
	for _, kind := range fitting {
		if kind != restart {
			lots = append(lots, slices.Repeat([]fault{kind}, kind.weight())...)
		}
	}
	return pick(d.random, lots...)
}

// settle counts a fault that took effect. One that did not, and never has, is owed again.
func (d *dice) settle(kind fault, tookEffect bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if tookEffect {
		d.counts.faults[kind]++
	} else if d.counts.faults[kind] == 0 {
		d.spared[kind] = 0
	}
}

func (d *dice) intN(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.random.IntN(n)
}

func (d *dice) tally() tally {
	d.mu.Lock()
	defer d.mu.Unlock()
	return tally{requests: d.counts.requests, faults: maps.Clone(d.counts.faults)}
}
