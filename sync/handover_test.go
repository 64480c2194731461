package sync_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

// reconciler steps an operation on one SyncContext.
type reconciler struct {
	*app
	sc    *sync.SyncContext
	state sync.State
}

// behindAGate returns a Deployment named gate, and ConfigMaps in the wave after it.
func behindAGate(configMaps int) []string {
	docs := []string{deployment("gate", 1, wave(-1))}
	for i := range configMaps {
		docs = append(docs, configMap(fmt.Sprint("c", i), strings.Repeat("x", 1000)+fmt.Sprint(i)))
	}
	return docs
}

// withRevision gives the application's manifests a revision.
func (a *app) withRevision(revision *string) *app {
	source := a.cfg.Renderer
	a.cfg.Renderer = render.Func(func(ctx context.Context, req render.Request) (render.Result, error) {
		req.Revision = ""
		result, err := source.Render(ctx, req)
		result.Revision = *revision
		return result, err
	})
	return a
}

// waitAtTheGate starts an operation, and steps it until it waits for the Deployment named gate.
func (a *app) waitAtTheGate() *reconciler {
	a.cluster.Hold(deploymentKey("gate"))
	a.cfg.OnEvent = nil
	r := &reconciler{app: a, sc: a.context()}
	var err error
	r.state, err = r.sc.Start(a.t.Context(), prune)
	require.NoError(a.t, err)
	a.waiting(r.step(), sync.WaitForHealth, deploymentKey("gate"))
	return r
}

func (r *reconciler) step() sync.State {
	result, err := r.sc.Step(r.t.Context(), r.state)
	require.NoError(r.t, err)
	r.state = result.State
	return r.state
}

func waitingInCachedRevision(t testing.TB, configMaps int) *reconciler {
	a := newApp(t, behindAGate(configMaps)...).withRevision(new("1"))
	a.cfg.Renderer = new(render.Cache).Wrap("shop", a.cfg.Renderer)
	return a.waitAtTheGate()
}

func TestAWaitingStepCostsTheSameInALargeApplication(t *testing.T) {
	allocations := func(configMaps int) float64 {
		r := waitingInCachedRevision(t, configMaps)
		return testing.AllocsPerRun(5, func() { r.step() })
	}
	assert.Less(t, allocations(1000), allocations(10)+100)
}

func BenchmarkWaitingStep(b *testing.B) {
	b.Run("cached revision", func(b *testing.B) {
		r := waitingInCachedRevision(b, 10000)
		b.ReportAllocs()
		for b.Loop() {
			r.step()
		}
	})
	b.Run("copied render", func(b *testing.B) {
		a := newApp(b, behindAGate(10000)...).withRevision(new("1"))
		a.cfg.Renderer = render.Func(new(render.Cache).Wrap("shop", a.cfg.Renderer).Render)
		r := a.waitAtTheGate()
		b.ReportAllocs()
		for b.Loop() {
			r.step()
		}
	})
}

func TestAWaitingStepNoticesAnotherRender(t *testing.T) {
	for name, change := range map[string]func(a *app, revision *string){
		"one more object":  func(a *app, _ *string) { a.desire(behindAGate(3)...) },
		"one object fewer": func(a *app, _ *string) { a.desire(behindAGate(1)...) },
		"another wave":     func(a *app, _ *string) { a.docs[2] = configMap("c1", "", wave(4)) },
		"another revision": func(_ *app, revision *string) { *revision = "2" },
	} {
		t.Run(name, func(t *testing.T) {
			revision := "1"
			r := newApp(t, behindAGate(2)...).withRevision(&revision).waitAtTheGate()
			r.step()
			change(r.app, &revision)
			r.failed(r.step(), sync.ErrInputChanged)
		})
	}
}

func TestAWaveIsWrittenFromTheLatestRender(t *testing.T) {
	r := newApp(t, behindAGate(1)...).waitAtTheGate()
	r.docs[1] = configMap("c0", "edited")
	r.cluster.Release(deploymentKey("gate"))
	r.succeeded(r.step())
	assert.Equal(t, "edited", r.field(configMapKey("c0"), "data", "value"))
}

func TestAWaveIsWrittenInTheScopeThatItsKindHasByThen(t *testing.T) {
	a := newApp(t, append(behindAGate(0), widget("w", "{}"))...).options("SkipDryRunOnMissingResource=true")
	r := a.waitAtTheGate()
	a.add(widgetCRD("Cluster"))
	a.cluster.Release(deploymentKey("gate"))
	a.succeeded(r.step())
	assert.Contains(t, a.inventory(), "Widget")
	assert.Equal(t, sync.Synced, a.compare().Sync)
}

func TestWhatStepsHandOnGoesWithTheOperation(t *testing.T) {
	const configMaps = 1000
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for name, end := range map[string]func(r *reconciler){
		"ended by a step": func(r *reconciler) { r.state = r.sc.Terminate(r.state); r.failed(r.step(), sync.ErrTerminated) },
		"ended by Resume": func(r *reconciler) { _, _ = r.sc.Resume(t.Context(), r.sc.Terminate(r.state)) },
		"paused":          func(r *reconciler) { _, _ = r.sc.Pause(t.Context(), r.state) },
		"followed by one": func(r *reconciler) { _, _ = r.sc.Start(t.Context(), prune) },
	} {
		r := newApp(t, behindAGate(configMaps)...).waitAtTheGate()
		before := heap()
		end(r)
		assert.Greater(t, before-heap(), int64(configMaps*1000), name)
		runtime.KeepAlive(r)
	}
}
