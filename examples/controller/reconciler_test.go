package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func (w *world) value() any { return w.cluster.Object(config).Object["data"].(map[string]any)["value"] }

func (w *world) tamper() {
	require.NoError(w.t, w.cluster.Edit(config, "rival", func(obj *unstructured.Unstructured) {
		obj.Object["data"] = map[string]any{"value": "edited"}
	}))
}

func TestSyncsWaveByWaveAndThenRests(t *testing.T) {
	w := newWorld(t, deployment, configMap("one", ""))
	w.cluster.Hold(web)
	assert.Positive(t, w.settle())
	assert.Contains(t, w.requireReady(reasonProgressing), "Deployment team/web")
	assert.Nil(t, w.cluster.Object(config))

	w.clock.Step(7 * time.Second)
	w.cluster.Release(web)
	assert.GreaterOrEqual(t, w.settle(), 3*time.Minute)
	w.requireReady(reasonReady)
	assert.Contains(t, w.events(), "Normal Succeeded sync to 1: 2 created")
	assert.Equal(t, map[string]float64{
		"syncline_app_status Healthy shop team Synced":             1,
		"syncline_app_operations_total shop team Succeeded":        1,
		"syncline_app_operation_seconds_total shop team Succeeded": 7,
	}, w.series())

	version, kept := w.app().ResourceVersion, w.renderers
	w.cluster.ResetRequests()
	w.clock.Step(time.Hour)
	w.settle()
	assert.Equal(t, version, w.app().ResourceVersion, "an idle pass wrote the status")
	assert.Equal(t, kept, w.renderers)
	assert.Empty(t, w.cluster.Writes())
	assert.Empty(t, w.events())
}

func TestAnotherProcessGoesOn(t *testing.T) {
	w := newWorld(t, deployment, configMap("one", ""))
	w.cluster.Hold(web)
	w.settle() // reconciles until the controller would wait
	w.requireReady(reasonProgressing)

	w.restart("") // a new process, with only the stored status
	w.cluster.Release(web)
	w.settle()
	w.requireReady(reasonReady)
}

func TestNoFailedStatusWriteRunsAHookTwice(t *testing.T) {
	faults := map[string]func(write func() error) error{
		"refused":    func(func() error) error { return errBroke },
		"conflict":   func(func() error) error { return apierrors.NewConflict(schema.GroupResource{}, "shop", errBroke) },
		"reply lost": func(write func() error) error { return errors.Join(write(), errBroke) },
	}
	for name, fault := range faults {
		for _, trigger := range []string{"automated", "asked for"} {
			for failing, reached := 1, true; reached; failing++ {
				reached = false
				t.Run(fmt.Sprintf("%s/%s/write %d", name, trigger, failing), func(t *testing.T) {
					w := newWorld(t, hook("migrate", "PreSync"), deployment, configMap("one", ""))
					if trigger == "asked for" {
						w.edit(func(s *Spec) { s.Automated = nil })
						w.annotate(syncAnnotation, "1")
					}
					runs, writes := w.countCreations(migrate), 0
					w.onStatusWrite = func(write func() error) error {
						if writes++; writes != failing {
							return write()
						}
						reached = true
						return fault(write)
					}
					for after := atOnce; after == atOnce && !reached; {
						after, _ = w.reconcile()
					}
					w.restart("")
					w.settle()
					w.requireReady(reasonReady)
					assert.Equal(t, 1, *runs)
					assert.Nil(t, w.cluster.Object(migrate))
				})
			}
		}
	}
}

func TestWritesNothingUntilTheStateIsStored(t *testing.T) {
	w := newWorld(t, configMap("one", ""))
	w.onStatusWrite = func(func() error) error { return errBroke }
	for range 3 {
		_, err := w.reconcile()
		require.ErrorIs(t, err, errBroke)
	}
	assert.Empty(t, w.cluster.Writes())
	assert.Empty(t, w.events())
}

func TestAnEditDuringAStepCostsOnlyAReplay(t *testing.T) {
	w := newWorld(t, hook("migrate", "PreSync"), configMap("one", ""))
	runs := w.countCreations(migrate)
	w.cluster.InterceptReply(func(r fake.Request) error {
		if r.Verb == fake.VerbCreate && r.Key == migrate {
			w.annotate("note", "kept")
		}
		return nil
	})
	w.settle()
	w.requireReady(reasonReady)
	assert.Equal(t, 1, *runs)
	assert.Equal(t, "kept", w.app().Annotations["note"])
}

func TestEachRequestIsOneSync(t *testing.T) {
	w := newWorld(t, hook("migrate", "PreSync"), configMap("one", ""))
	w.edit(func(s *Spec) { s.Automated = nil })
	runs := w.countCreations(migrate)
	w.settle()
	w.requireReady(reasonOutOfSync)
	assert.Empty(t, w.cluster.Writes())

	for _, token := range []string{"a", "a", "b"} {
		w.annotate(syncAnnotation, token)
		w.settle()
	}
	w.requireReady(reasonReady)
	assert.Equal(t, 2, *runs)

	w.commit()
	w.annotate(syncAnnotation, "c")
	w.settle()
	assert.Contains(t, w.requireReady(reasonComparisonFailed), errBroke.Error())
	assert.Equal(t, reasonRefused, meta.FindStatusCondition(w.app().Status.Conditions, conditionOperation).Reason)
	assert.Equal(t, "c", w.app().Status.HandledSync)
	assert.Equal(t, sync.Unknown, w.app().Status.Sync)
	assert.NotNil(t, w.cluster.Object(config))
}

func TestEachRefreshIsHardOnce(t *testing.T) {
	w := newWorld(t, configMap("one", ""))
	w.settle()
	for _, token := range []string{"a", "a", "b"} {
		w.annotate(refreshAnnotation, token)
		w.settle()
	}
	assert.Equal(t, 2, w.hardRefreshes)
}

func TestDriftIsHealedOnlyWithSelfHeal(t *testing.T) {
	for selfHeal, want := range map[bool]string{true: "one", false: "edited"} {
		t.Run(fmt.Sprint(selfHeal), func(t *testing.T) {
			w := newWorld(t, configMap("one", ""))
			w.edit(func(s *Spec) { s.Automated.SelfHeal = selfHeal })
			w.settle()
			w.tamper()
			after := w.settle()
			w.requireReady(reasonOutOfSync)
			assert.Equal(t, selfHeal, after == 5*time.Second)
			w.clock.Step(after)
			w.settle()
			assert.Equal(t, want, w.value())
		})
	}
}

func TestAFightNamesTheOtherManager(t *testing.T) {
	w := newWorld(t, configMap("one", ""))
	w.edit(func(s *Spec) { s.Automated.SelfHeal = true })
	w.settle()
	for range 4 {
		w.tamper()
		w.clock.Step(w.settle())
		w.settle()
	}
	contested := meta.FindStatusCondition(w.app().Status.Conditions, conditionContested)
	require.NotNil(t, contested)
	assert.Contains(t, contested.Message, "rival")
}

func TestASpecChangeUnderARunningOperation(t *testing.T) {
	tests := map[string]struct {
		change   func(*Spec)
		replaced bool
		ready    string
	}{
		"the source replaces it": {func(s *Spec) { s.Source.Path = "elsewhere" }, true, reasonReady},
		"pruning replaces it":    {func(s *Spec) { s.Prune = false }, true, reasonReady},
		"automation leaves it":   {func(s *Spec) { s.Automated = nil }, false, reasonReady},
		"a bad option ends it":   {func(s *Spec) { s.Options = []string{"Validate=perhaps"} }, false, reasonInvalidSpec},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, hook("migrate", "PreSync"), configMap("one", ""))
			w.cluster.Hold(migrate)
			w.settle()
			first := w.app().Status.Operation.ID

			w.edit(tt.change)
			w.settle()
			w.cluster.Release(migrate)
			w.settle()
			w.requireReady(tt.ready)
			assert.Equal(t, tt.replaced, w.app().Status.Operation.ID != first)
			assert.True(t, w.app().Status.Operation.Done())
			assert.Nil(t, w.cluster.Object(migrate))
		})
	}
}

func TestANewRevisionReplacesAStuckSync(t *testing.T) {
	w := newWorld(t, deployment, configMap("one", ""))
	w.cluster.Hold(web)
	w.settle()
	w.commit(configMap("two", ""))
	for range 12 {
		w.clock.Step(min(w.settle(), 10*time.Second))
	}
	w.requireReady(reasonReady)
	assert.Equal(t, "two", w.value())
}

func TestASyncThatWaitsHealsWhatItHasWritten(t *testing.T) {
	w := newWorld(t, hook("migrate", "PostSync"), configMap("one", ""))
	w.edit(func(s *Spec) { s.Automated.SelfHeal = true })
	w.cluster.Hold(migrate)
	w.settle()
	id := w.app().Status.Operation.ID
	w.tamper()
	for range 20 {
		w.clock.Step(w.settle())
	}
	assert.Equal(t, "one", w.value())
	assert.Equal(t, id, w.app().Status.Operation.ID)
}

func TestAFailedSyncIsRetriedAfterAPause(t *testing.T) {
	w := newWorld(t, hook("migrate", "PostSync"), configMap("one", ""))
	w.cluster.Fail(migrate, strings.Repeat("é", 2000))
	after := w.settle()
	assert.Equal(t, 5*time.Second, after)
	assert.Less(t, len(w.requireReady(reasonFailed)), 1024)

	w.cluster.Release(migrate)
	w.clock.Step(after)
	w.settle()
	w.requireReady(reasonReady)
}

func TestAConfirmationIsForOneOperation(t *testing.T) {
	w := newWorld(t, deployment, configMap("one", "argocd.argoproj.io/sync-options: Prune=confirm"))
	w.settle()
	w.annotate(confirmAnnotation, w.app().Status.Operation.ID)
	w.commit(deployment)
	w.settle()
	id := w.app().Status.Operation.ID
	assert.Contains(t, w.requireReady(reasonNeedsConfirmation), confirmAnnotation+"="+id)
	assert.NotNil(t, w.cluster.Object(config))

	w.annotate(confirmAnnotation, id)
	w.settle()
	w.requireReady(reasonReady)
	assert.Nil(t, w.cluster.Object(config))
}
