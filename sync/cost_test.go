package sync_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// inWaves returns a ConfigMap for each of n waves.
func inWaves(n int, value string, annotations ...string) (docs []string) {
	for i := range n {
		docs = append(docs, configMap(fmt.Sprint("c", i), value, append(annotations, wave(i))...))
	}
	return docs
}

// waveCase is an operation on an application that has an object in each of many waves.
type waveCase struct {
	name          string
	before, after func(waves int) []string
	request       sync.Request
	// waits has each wave wait for its object, as on a real cluster, so that it takes a step of its own.
	waits bool
}

func waveCases() (cases []waveCase) {
	none := func(int) []string { return nil }
	first := func(n int) []string { return inWaves(n, "1") }
	second := func(n int) []string { return inWaves(n, "2") }
	deployments := func(n int) (docs []string) {
		for i := range n {
			docs = append(docs, deployment(fmt.Sprint("d", i), 1, wave(i)))
		}
		return docs
	}
	hooks := func(n int) []string { return inWaves(n, "1", hook("Sync")) }
	pruneAll := sync.Request{Prune: true, AllowEmpty: true}
	return []waveCase{
		{"create", none, first, prune, false},
		{"create, waiting", none, deployments, prune, true},
		{"update", first, second, prune, false},
		{"hooks", none, hooks, prune, false},
		{"prune", first, none, pruneAll, false},
		{"prune, waiting", first, none, pruneAll, true},
		{"prune, dry run", first, none, sync.Request{Prune: true, AllowEmpty: true, DryRun: true}, false},
		{"prune and create", first, deployments, prune, false},
		{"delete", first, first, sync.Request{Delete: true}, false},
		{"delete, waiting", first, first, sync.Request{Delete: true}, true},
	}
}

// prepare returns the application, and the function that runs the operation.
func (c waveCase) prepare(t testing.TB, waves int, options ...string) (*app, func()) {
	a := newApp(t, c.before(waves)...).options(options...)
	a.sync(prune)
	a.desire(c.after(waves)...)
	a.cfg.OnEvent = nil
	if c.waits {
		a.holdEachWave(waves)
	}
	a.cluster.ResetRequests()
	return a, func() {
		result, err := a.context().Sync(t.Context(), c.request)
		require.NoError(t, err)
		require.GreaterOrEqual(t, len(result.Objects), waves)
	}
}

// holdEachWave keeps each object from going or from getting healthy until a step has ended in a wait for it.
func (a *app) holdEachWave(waves int) {
	for i := range waves {
		if key := configMapKey(fmt.Sprint("c", i)); a.exists(key) {
			a.pin(key)
		}
		a.cluster.Hold(deploymentKey(fmt.Sprint("d", i)))
	}
	a.cfg.Clock = hurriedClock{a.clock}
	a.cfg.Checkpoint = func(_ context.Context, state sync.State) error {
		for _, w := range state.Waiting {
			if w.For == sync.WaitForDeletion {
				a.unpin(w.Object)
			} else {
				a.cluster.Release(w.Object)
			}
		}
		return nil
	}
}

// hurriedClock stands still, and its timers fire at once.
type hurriedClock struct{ *clocktesting.FakeClock }

func (hurriedClock) NewTimer(time.Duration) clock.Timer { return clock.RealClock{}.NewTimer(0) }

// listCounter counts the objects that lists return. It cannot watch, so that only the poll wakes an operation.
type listCounter struct {
	cluster.Cluster
	objects atomic.Int64
}

func (c *listCounter) List(ctx context.Context, req cluster.ListRequest) (*unstructured.UnstructuredList, error) {
	list, err := c.Cluster.List(ctx, req)
	if err == nil {
		c.objects.Add(int64(len(list.Items)))
	}
	return list, err
}

func TestCostIsLinearInWaves(t *testing.T) {
	const few = 20
	for _, c := range waveCases() {
		t.Run(c.name, func(t *testing.T) {
			requests, listed := map[int]int{}, map[int]int{}
			testkit.RequireLinear(t, few, func(t testing.TB, waves int) func() {
				a, run := c.prepare(t, waves)
				counter := &listCounter{Cluster: a.cluster}
				a.cfg.Cluster = counter
				return func() {
					run()
					requests[waves], listed[waves] = len(a.cluster.Requests()), int(counter.objects.Load())
				}
			})
			require.LessOrEqual(t, requests[10*few], testkit.MostGrowth*requests[few], "requests")
			require.LessOrEqual(t, listed[10*few], 5*10*few, "objects listed")
		})
	}
}

func BenchmarkGrowth(b *testing.B) {
	for way, options := range map[string][]string{"three-way": nil, "server-side": {"ServerSideApply=true"}} {
		for _, c := range waveCases() {
			b.Run(way+"/waves/"+c.name, func(b *testing.B) {
				testkit.Growth(b, 100, func(t testing.TB, waves int) func() {
					a, run := c.prepare(t, waves, options...)
					a.cfg.Cluster = &listCounter{Cluster: a.cluster}
					return run
				})
			})
		}
	}
}

// With many waves, a wave relies on the verdicts of an earlier one. That must not delete what has changed since.
func TestManyWavesHeedWhatChangesBetweenThem(t *testing.T) {
	const waves = 40
	late := configMapKey("c5") // the highest wave goes first
	user := manifest("v1", "Pod", "web-1", nil, "spec: {containers: [{name: web, image: web, envFrom: [{configMapRef: {name: c5}}]}]}")
	for name, change := range map[string]func(a *app){
		"it is protected": func(a *app) { a.set(late, "Prune=false", "metadata", "annotations", "argocd.argoproj.io/sync-options") },
		"it is replaced": func(a *app) {
			require.NoError(a.t, a.cluster.Remove(late))
			a.add(configMap("c5", "theirs"))
		},
		"a pod has used it for a while": func(a *app) {
			a.add(user)
			a.set(keyIn("", "Pod")("web-1"), "web", "metadata", "labels", "app")
			a.clock.Step(3 * time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, append(inWaves(waves, "1"), deployment("web", 1))...)
			a.sync(prune)
			a.before(fake.VerbDelete, configMapKey("c20"), func() { change(a) })
			a.desire(deployment("web", 1)).sync(prune)
			require.True(t, a.exists(late))
			require.Len(t, a.writes(fake.VerbDelete), waves-1)
		})
	}
}

func TestManyWavesAreRemovedOneAfterTheOther(t *testing.T) {
	a := newApp(t, inWaves(40, "1")...)
	a.sync(prune)
	a.pin(configMapKey("c20"))
	state := a.run(sync.Request{Delete: true})
	a.waiting(state, sync.WaitForDeletion, configMapKey("c20"))
	require.False(t, a.exists(configMapKey("c21")))
	require.True(t, a.exists(configMapKey("c19")))
	a.unpin(configMapKey("c20"))
	require.Equal(t, 40, a.succeeded(a.advance(state)).Counts.Deleted)
}
