package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/internal/simulation/judge"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/autosync"
)

// role is the way in which an actor uses the engine.
type role string

const (
	syncer  role = "Sync"
	stepper role = "Start and Step"
	looper  role = "Loop"
	sweeper role = "ReleaseHooks"
)

// actor is a program that is started again when its process has crashed or was stopped.
type actor struct {
	*world
	name string
	// slot is the actor's share of virtual time. See [process.await].
	slot int
	rand *rand.Rand

	role     role
	request  sync.Request
	revision int
	delay    time.Duration
	skew     time.Duration
	// faults is how many more its processes may meet.
	faults int

	// state and history outlast a process.
	state   []byte
	history autosync.History
}

func newActor(w *world, slot int, r *rand.Rand) *actor {
	a := &actor{
		world: w, name: string(rune('A' + slot)), slot: slot, rand: r,
		role: pick(r, syncer, syncer, stepper, stepper, looper), revision: r.IntN(revisions), skew: newSkew(r), faults: r.IntN(4),
		delay: upTo(r, 50*time.Millisecond, 300*time.Millisecond, 5*time.Second, time.Minute),
	}
	if a.role != looper {
		a.request = sync.Request{Delete: r.IntN(5) == 0, Preempt: r.IntN(4) == 0}
	}
	w.note(a.name, "uses %s at revision %d, delete: %t, preempt: %t, skew: %s", a.role, a.revision, a.request.Delete, a.request.Preempt, a.skew)
	return a
}

func newSkew(r *rand.Rand) time.Duration {
	return (upTo(r, time.Millisecond, 2*time.Second, time.Minute, 24*time.Hour) * pick[time.Duration](r, 1, -1)).Truncate(time.Microsecond)
}

// live runs one process after another, until the actor's work is done or nobody starts it again.
func (a *actor) live(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	holder := a.name
	for life := 1; ; life++ {
		p := a.newProcess(ctx, holder)
		p.await(a.delay)
		done, err := p.run()
		p.stop()
		if !assert.NoError(t, err) || done && !p.crashed || p.crashed && a.rand.IntN(4) == 0 {
			return
		}
		if ctx.Err() != nil {
			a.tell(func(j *judge.Judge) { j.Violate("stuck", "%s has not ended in %s", a.name, patience) })
			return
		}
		a.delay = upTo(a.rand, time.Second, 20*time.Second, 90*time.Second)
		if a.rand.IntN(2) == 0 { // it comes back on another machine
			holder, a.skew = fmt.Sprint(a.name, life), newSkew(a.rand)
		}
		if p.crashed && a.role == syncer && a.rand.IntN(2) == 0 { // as a pipeline that keeps no State
			a.state = nil
		}
	}
}

// run does the actor's work. Its error is a fault of the simulation.
func (p *process) run() (done bool, err error) {
	if p.role == looper {
		return p.loop()
	}
	sc, err := sync.NewSyncContext(p.config())
	if err != nil {
		return false, err
	}
	var state sync.State
	if p.state != nil {
		if err := json.Unmarshal(p.state, &state); err != nil {
			return false, err
		}
		p.count(p.seen.Holder, Resumed)
	}
	request := p.request
	request.Prune = !request.Delete
	switch p.role {
	case sweeper:
		return true, sc.ReleaseHooks(p.ctx)
	case stepper:
		state, err = p.step(sc, request, state)
	default:
		state, err = p.sync(sc, request, state)
	}
	if err != nil && !state.Done() && !p.crashed {
		p.note(p.seen.Holder, "gives up for now: %v", err)
	}
	return state.Done(), nil
}

func (p *process) sync(sc *sync.SyncContext, request sync.Request, state sync.State) (sync.State, error) {
	if state.ID != "" {
		result, err := sc.Resume(p.ctx, state)
		return result.State, err
	}
	result, err := sc.Sync(p.ctx, request)
	return result.State, err
}

func (p *process) step(sc *sync.SyncContext, request sync.Request, state sync.State) (_ sync.State, err error) {
	if state.ID == "" {
		if state, err = sc.Start(p.ctx, request); err != nil {
			return state, err
		}
	}
	for next := time.Duration(0); ; {
		if err := p.checkpoint(p.ctx, state); err != nil || state.Done() {
			return state, err
		}
		select {
		case <-time.After(next):
		case <-p.ctx.Done():
		}
		if p.ctx.Err() != nil {
			state, err = sc.Pause(context.WithoutCancel(p.ctx), state)
			return state, errors.Join(err, p.checkpoint(p.ctx, state))
		}
		if state.Phase == sync.Running && p.rand.IntN(60) == 0 {
			state, next = sc.Terminate(state), 0
			continue
		}
		result, err := sc.Step(p.ctx, state)
		state, next = result.State, result.RequeueAfter
		if err != nil {
			next = time.Second
		}
	}
}

// loop runs a Loop, has it poll twice, and stops it once it is idle. Its source may get a commit before each poll. The
// Loop's own polls would come at random times, which no seed decides.
func (p *process) loop() (done bool, err error) {
	loop, err := autosync.NewLoop(autosync.Config{
		Sync: p.config(), Store: historyStore{process: p}, Interval: 100 * patience, OnEvent: p.onLoopEvent,
		Policy: autosync.Policy{Prune: true, SelfHeal: p.rand.IntN(2) == 0, Retry: autosync.Retry{Limit: new(1)}},
	})
	if err != nil {
		return false, err
	}
	r, ended := fork(p.rand), make(chan error, 1)
	go func() { ended <- loop.Run(p.ctx) }()
	for polls := 0; polls <= 2 || loop.Status().Operation.Active(); polls++ {
		select {
		case err := <-ended:
			return false, err
		case <-time.After(time.Second + upTo(r, 5*time.Second, 40*time.Second)):
		}
		if polls < 2 {
			p.tell(func(*judge.Judge) { p.revision = pick(r, p.revision, p.revision, (p.revision+1)%revisions) })
			loop.Refresh()
		}
	}
	p.note(p.seen.Holder, "stops its loop")
	p.stop()
	return true, <-ended
}
