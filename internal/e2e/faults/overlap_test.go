package faults

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	gosync "sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	utilrand "k8s.io/apimachinery/pkg/util/rand"

	"github.com/syncline-io/syncline/sync"
)

// actor is one of three operations that two holders run by turns on one application.
type actor struct {
	// rank is the order of their starts, from 1.
	rank    int
	holder  string
	request sync.Request
	// items are the manifests, which all have the same value.
	items []item
	value string

	// cue is closed when the next operation may start: this one has started and made its lead of writes, or has ended.
	cue     chan struct{}
	giveCue func()
	lead    int32
	writes  atomic.Int32
	// releaseSpoiled is set if a fault has met the write that gives up the claim.
	releaseSpoiled atomic.Bool
	journal        *journal

	done  chan struct{}
	state sync.State
	err   error
}

func (a *actor) String() string {
	what := "sync of " + a.value
	if a.request.Delete {
		what = "deletion"
	}
	if a.request.Preempt {
		what = "preempting " + what
	}
	return fmt.Sprintf("#%d (%s's %s)", a.rank, a.holder, what)
}

func (a *actor) wrote(c change) {
	c.by = a
	a.journal.add(c)
	a.writes.Add(1)
	a.cueIfDue()
}

func (a *actor) cueIfDue() {
	if a.writes.Load() >= a.lead {
		a.giveCue()
	}
}

func (a *actor) succeeded() bool { return a.state.Phase == sync.Succeeded }

func (a *actor) manifests(s scenario) []byte {
	var manifests []string
	for _, i := range a.items {
		manifests = append(manifests, s.manifest(i, a.value))
	}
	return []byte(strings.Join(manifests, "\n"))
}

// overlap is all that a seed decides about a run with two holders.
type overlap struct {
	scenario
	// base is the sync that has ended before the others begin.
	base   *actor
	actors []*actor
}

// newOverlap gives any three seeds in a row each place of the deletion.
func newOverlap(seed uint64) overlap {
	random := rand.New(rand.NewPCG(seed, 2))
	o := overlap{scenario: scenario{
		seed: seed, namespace: fmt.Sprintf("overlap-%d-%s", seed, utilrand.String(5)), stepwise: seed%2 == 0, serverSide: seed/2%2 == 1,
	}}
	o.items = []item{
		ordinary("shared", "ConfigMap", "", ""),
		hook("PreSync", "Job", "BeforeHookCreation", false),
		hook("PostSync", "ConfigMap", "HookSucceeded", true),
		hook("PreDelete", pick(random, "Job", "ConfigMap"), "HookSucceeded", random.IntN(2) == 0),
	}
	always := len(o.items)
	// Each set of the three revisions has an object that is in those alone.
	for set := 1; set < 7; set++ {
		i := ordinary(fmt.Sprint("in-", set), pick(random, "ConfigMap", "Secret", "Role"), "", "")
		o.items = append(o.items, i.with(waveAnnotation, strconv.Itoa(random.IntN(2))))
	}
	withRevision := func(a *actor, revision int) *actor {
		a.value, a.items = string(rune('a'+revision)), slices.Clone(o.items[:always])
		for n, i := range o.items[always:] {
			if (n+1)>>revision&1 == 1 {
				a.items = append(a.items, i)
			}
		}
		return a
	}
	o.base = withRevision(&actor{}, 0)
	o.base.items = slices.DeleteFunc(o.base.items, item.isHook)

	revision, shared := 0, &journal{}
	for n, holder := range []string{"ada", "grace", "ada"} {
		a := &actor{rank: n + 1, holder: holder, journal: shared, lead: random.Int32N(9), cue: make(chan struct{}), done: make(chan struct{})}
		a.giveCue = gosync.OnceFunc(func() { close(a.cue) })
		a.request = sync.Request{Prune: true, Wait: true, Preempt: random.IntN(3) == 0}
		if uint64(n) == seed%3 {
			a.request.Prune, a.request.Delete = false, true
		} else {
			revision++
		}
		o.actors = append(o.actors, withRevision(a, revision))
	}
	return o
}

func runOverlap(t *testing.T, seed uint64, counted *tally) {
	o := newOverlap(seed)
	t.Logf("%v in %s; stepwise %t, server-side %t", o.actors, o.namespace, o.stepwise, o.serverSide)
	dice, record := newDice(o.scenario), newRecord()
	defer func() { *counted = dice.tally() }()
	j := newJudge(t, o.scenario, record)
	j.install(appName, o.base.manifests(o.scenario), o.options())

	for n, a := range o.actors {
		if n >= 1 {
			<-o.actors[n-1].cue
		}
		if n >= 2 { // a holder runs one operation at a time
			<-o.actors[n-2].done
		}
		p := newProxy(t, o.scenario, dice, record)
		d := newDriver(t, o.scenario, p)
		p.actor, d.config.Holder, d.started = a, a.holder, a.cueIfDue
		go func() {
			defer close(a.done)
			defer a.giveCue()
			a.state, a.err = d.run(a.manifests(o.scenario), a.request)
		}()
	}
	var unended []error
	for _, a := range o.actors {
		if <-a.done; a.err != nil {
			unended = append(unended, fmt.Errorf("%s: %w", a, a.err))
		}
	}
	err := errors.Join(unended...)
	if err == nil {
		err = referee{j, o, o.actors[0].journal.all()}.verdict()
	}
	require.NoError(t, err, "trace:\n%s", record.trace())
}
