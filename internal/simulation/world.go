// Package simulation runs three actors on one application of the fake cluster, in virtual time, with crashes, freezes
// and skewed clocks. Package judge sees every request. A seed decides everything, so it replays the same run.
package simulation

import (
	"fmt"
	"math/rand/v2"
	gosync "sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncline-io/syncline/internal/simulation/judge"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

const (
	actors = 3
	// patience is the virtual time after which an actor counts as stuck.
	patience = 30 * time.Minute
)

// What the simulation counts, besides the faults and what the judge does.
const (
	Waited     judge.Observation = "an operation waits for another"
	Resumed    judge.Observation = "a new process resumes a stored State"
	LoopSynced judge.Observation = "a loop's operation succeeds"
	LoopWaited judge.Observation = "a loop waits for another operation"
	Deleted    judge.Observation = "a deletion succeeds"
	HookFailed judge.Observation = "a hook fails"
	Terminated judge.Observation = "an operation is terminated"
	Disturbed  judge.Observation = "an operation fails because of another's write"
)

// world is one run.
type world struct {
	app     application
	cluster *fake.Cluster

	// mu guards the rest. It is never held while time passes.
	mu    gosync.Mutex
	judge *judge.Judge
	// jobs decides how each hook goes.
	jobs *rand.Rand
}

// Run plays the run of a seed, and returns its judge.
func Run(t *testing.T, seed uint64) (verdict *judge.Judge) {
	synctest.Test(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(seed, 0))
		w := &world{app: newApplication(r), cluster: fake.New(fake.Config{Namespaces: []string{namespace}}), judge: judge.New(), jobs: fork(r)}
		verdict = w.judge
		w.cluster.Hold(migrateKey)
		w.cluster.Hold(farewellKey)
		w.note("", "the application is %+v", w.app)
		if r.IntN(5) > 0 {
			(&actor{world: w, name: "init", rand: fork(r), role: syncer}).live(t)
		}
		var running gosync.WaitGroup
		for slot := range actors {
			a := newActor(w, slot, fork(r))
			running.Go(func() { a.live(t) })
		}
		running.Wait()
		w.tell(func(j *judge.Judge) { j.End() })
		(&actor{world: w, name: "end", rand: fork(r), role: sweeper, delay: time.Minute}).live(t)
		w.tell(func(j *judge.Judge) { j.Swept() })
	})
	return verdict
}

func fork(r *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(r.Uint64(), r.Uint64())) }

// upTo returns a duration below one of the bounds.
func upTo(r *rand.Rand, bounds ...time.Duration) time.Duration {
	return time.Duration(r.Int64N(int64(pick(r, bounds...))))
}

func (w *world) tell(do func(*judge.Judge)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do(w.judge)
}

func (w *world) note(who, format string, args ...any) {
	w.tell(func(j *judge.Judge) { j.Note(who, fmt.Sprintf(format, args...)) })
}

func (w *world) count(who string, what judge.Observation) {
	w.tell(func(j *judge.Judge) {
		j.Seen[what]++
		j.Note(who, "("+string(what)+")")
	})
}

// runJob stands in for the Job controller after a write: a new Job ends some time later. The caller holds mu.
func (w *world) runJob(key cluster.Key, before, after judge.Object) {
	if key.Kind != "Job" || before.UID == after.UID {
		return
	}
	if after.UID == "" {
		w.cluster.Hold(key) // for the next Job of this name
		return
	}
	fails := w.jobs.IntN(12) == 0
	time.AfterFunc(upTo(w.jobs, 20*time.Millisecond, 4*time.Second, 4*time.Second, 45*time.Second), func() {
		w.tell(func(j *judge.Judge) {
			if w.look(key).UID != after.UID {
				return
			}
			j.Note("", fmt.Sprintf("Job/%s ends, failed: %t", key.Name, fails))
			if fails {
				w.cluster.Fail(key, jobFailure)
			} else {
				w.cluster.Release(key)
			}
		})
	})
}

const jobFailure = "the simulation has made it fail"
