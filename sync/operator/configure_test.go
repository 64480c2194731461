package operator_test

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/operator"
	"github.com/syncline-io/syncline/sync/render"
)

func (w *world) startConfigured(configure func(*sync.Config) error) {
	w.start(operator.For(w.mgr, &Database{}, operator.Options{}).CompleteWith(func(db *Database) operator.App {
		return operator.App{
			Objects:   func(ctx context.Context) ([]client.Object, error) { return objects(ctx, db) },
			Configure: func(_ context.Context, config *sync.Config) error { return configure(config) },
		}
	}))
}

// failures are the ways in which Configure can fail without saying that the spec is at fault.
var failures = map[string]func() error{
	"error": func() error { return errBroke },
	"panic": func() error { panic(errBroke) },
}

// startFailing starts an operator whose Configure fails until it is mended.
func (w *world) startFailing(fail func() error) (calls *atomic.Int32, mend func()) {
	var mended atomic.Bool
	calls = &atomic.Int32{}
	w.startConfigured(func(*sync.Config) error {
		if calls.Add(1); mended.Load() {
			return nil
		}
		return fail()
	})
	return calls, func() {
		mended.Store(true)
		w.pass(2 * time.Minute)
	}
}

func TestConfigureIsTriedAgainAfterAFailure(t *testing.T) {
	for name, fail := range failures {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				calls, mend := w.startFailing(fail)
				w.create(nil)
				w.pass(10 * time.Minute)
				assert.Contains(t, w.requireState("Reconciling: ComparisonFailed"), errBroke.Error())
				assert.Less(t, calls.Load(), int32(25), "it backs off")
				mend()
				w.requireState("Ready: Ready")
			})
		})
	}
}

func TestAnOperationWaitsForConfigure(t *testing.T) {
	for _, phase := range []string{"PreSync", "PreDelete"} {
		t.Run(phase, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.cluster.Hold(jobKey)
				w.startPlain()
				w.create(map[string]string{"hook": phase})
				if phase == "PreDelete" {
					w.delete()
				}
				running := w.db().Status.Operation
				require.True(t, running.Active())
				w.stop()
				_, mend := w.startFailing(failures["error"])
				w.pass(2 * time.Minute)
				mend()
				assert.Equal(t, running.ID, w.db().Status.Operation.ID)
				assert.True(t, w.db().Status.Operation.Active())
				assert.Equal(t, 1, w.jobRuns())
			})
		})
	}
}

func TestAResourceWhoseConfigureFailsCanBeOrphaned(t *testing.T) {
	for name, fail := range failures {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.startPlain()
				w.create(nil)
				w.stop()
				w.startFailing(fail)
				w.delete()
				assert.Contains(t, w.requireState("Stalled: DeletionBlocked"), errBroke.Error())
				w.annotate("deletion-policy", string(operator.Orphan))
				assert.Nil(t, w.db())
				assert.NotNil(t, w.cluster.Object(settingsKey))
			})
		})
	}
}

func TestATerminalErrorOfConfigureIsAnInvalidSpec(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		calls, _ := w.startFailing(func() error { return reconcile.TerminalError(errBroke) })
		w.create(nil)
		w.pass(time.Hour)
		assert.Equal(t, errBroke.Error(), w.requireState("Stalled: InvalidSpec"))
		assert.EqualValues(t, 1, calls.Load())
	})
}

func TestAPanicOfTheRendererShowsInTheStatus(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		app := operator.App{Renderer: render.Func(func(context.Context, render.Request) (render.Result, error) { panic(errBroke) })}
		w.start(operator.For(w.mgr, &Database{}, operator.Options{}).CompleteWith(func(*Database) operator.App { return app }))
		w.create(nil)
		assert.Contains(t, w.requireState("Reconciling: ComparisonFailed"), "Renderer has panicked: "+errBroke.Error())
	})
}

func TestNamedNamesTheController(t *testing.T) {
	mgr, err := ctrl.NewManager(fake.New(fake.Config{Scheme: scheme}).RESTConfig(), ctrl.Options{Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"}})
	require.NoError(t, err)
	name := rand.Text() // names stay taken for the life of the process
	named := func(name string) error {
		return operator.For(mgr, &Database{}, operator.Options{}).Named(name).Complete(objects)
	}
	require.NoError(t, named(name))
	require.NoError(t, named(name+"-other"))
	require.ErrorContains(t, named(name), name)
}
