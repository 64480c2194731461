package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/operator"
	"github.com/syncline-io/syncline/sync/render"
)

// pipeline starts an operation of another process. Each call of step goes on until that waits or ends.
func (w *world) pipeline(req sync.Request) (step func() sync.State) {
	sc, err := sync.NewSyncContext(sync.Config{
		App: sync.App{Name: shop.Name, Namespace: shop.Namespace}, Cluster: w.cluster, Clock: w.clock, Renderer: render.Func(w.render), Holder: "pipeline",
	})
	require.NoError(w.t, err)
	state, err := sc.Start(w.t.Context(), req)
	require.NoError(w.t, err)
	return func() sync.State {
		for again := true; again; again = state.Active() && len(state.Waiting) == 0 {
			result, err := sc.Step(w.t.Context(), state)
			require.NoError(w.t, err)
			state = result.State
		}
		return state
	}
}

func (w *world) operationReason() string {
	return meta.FindStatusCondition(w.app().Status.Conditions, conditionOperation).Reason
}

func TestReadyMeansWhatAGateAccepts(t *testing.T) {
	w := newWorld(t, strings.Replace(deployment, "spec: {selector", "spec: {paused: true, selector", 1))
	w.settle()
	assert.Equal(t, "Synced and Suspended", w.requireReady(reasonReady))
}

func TestItSaysForWhomItWaitsAndDoesNotRepeatTheirSync(t *testing.T) {
	for name, startsFirst := range map[string]bool{"before it starts": false, "between its start and its first step": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, hook("migrate", "PreSync"), configMap("one", ""))
			w.cluster.Hold(migrate)
			runs, step := w.countCreations(migrate), w.pipeline(sync.Request{})
			if startsFirst {
				_, err := w.reconcile()
				require.NoError(t, err)
				require.True(t, w.app().Status.Operation.Active())
			}
			step()
			w.settle()
			assert.Contains(t, w.requireReady(reasonWaitingForOther), "of pipeline")

			w.cluster.Release(migrate)
			require.Equal(t, sync.Succeeded, step().Phase)
			w.settle()
			w.requireReady(reasonReady)
			assert.Equal(t, 1, *runs)
		})
	}
}

func TestARequestedSyncWaitsForItsTurn(t *testing.T) {
	w := newWorld(t, hook("migrate", "PreSync"), configMap("one", ""))
	w.cluster.Hold(migrate)
	step := w.pipeline(sync.Request{})
	step()
	w.annotate(syncAnnotation, "1")
	w.settle()
	assert.Contains(t, w.requireReady(reasonWaitingForOther), "of pipeline")
	w.cluster.Release(migrate)
	step()
	w.settle()
	assert.Equal(t, string(sync.Succeeded), w.operationReason())
}

func TestASupersededSyncIsNoFailure(t *testing.T) {
	w := newWorld(t, deployment, configMap("one", ""))
	w.cluster.Hold(web)
	w.settle()
	step := w.pipeline(sync.Request{Preempt: true})
	step()
	w.cluster.Release(web)
	require.Equal(t, sync.Succeeded, step().Phase)
	w.settle()
	w.requireReady(reasonReady)
	assert.Equal(t, reasonSuperseded, w.operationReason())
	assert.NotContains(t, strings.Join(w.events(), "\n"), "Warning")
	assert.Contains(t, w.series(), "syncline_app_operations_total shop team Superseded")
}

func TestAnUnusableStateIsDropped(t *testing.T) {
	w := newWorld(t, deployment, configMap("one", ""))
	w.cluster.Hold(web)
	w.settle()
	app := w.app()
	app.Status.Operation.Cursor.Activity = "damaged"
	require.NoError(t, w.client.Status().Update(t.Context(), app))
	w.cluster.Release(web)
	w.settle()
	w.requireReady(reasonReady)
	assert.Contains(t, strings.Join(w.events(), "\n"), "Warning UnusableState")
}

func TestLeftoverHooksAreReleasedWithoutAnOperation(t *testing.T) {
	for name, orphaned := range map[string]bool{"while it is synced": false, "when it is orphaned": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, hook("migrate", "PostSync"), configMap("one", ""))
			w.cluster.Hold(migrate)
			w.pipeline(sync.Request{})()
			after := w.settle()
			require.NotEmpty(t, w.cluster.Object(migrate).GetFinalizers())
			if assert.Less(t, after, time.Minute); orphaned {
				w.edit(func(spec *Spec) { spec.DeletionPolicy = operator.Orphan })
				w.delete()
			}
			w.clock.Step(after)
			w.settle()
			assert.Empty(t, w.cluster.Object(migrate).GetFinalizers())
		})
	}
}

func TestItComesBackInTimeToRenewItsClaim(t *testing.T) {
	w := newWorld(t, deployment, configMap("one", ""))
	w.cluster.Hold(web)
	assert.LessOrEqual(t, w.settle(), renewEvery)

	w.restart("")
	w.cluster.Intercept(func(fake.Request) error { return errBroke })
	_, err := w.reconcile()
	require.Error(t, err)
	assert.EqualValues(t, 1, w.queue.renewals.Load())
}

func TestATerminatedSyncReadsFailed(t *testing.T) {
	w := newWorld(t, deployment, configMap("one", ""))
	w.cluster.Hold(web)
	w.settle()
	w.edit(func(s *Spec) { s.Automated, s.Prune = nil, false })
	w.settle()
	assert.Equal(t, reasonFailed, w.operationReason())
	assert.Contains(t, strings.Join(w.events(), "\n"), "Warning Failed")
	assert.Contains(t, w.series(), "syncline_app_operations_total shop team Failed")
}
