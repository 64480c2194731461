package operator_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/operator"
	"github.com/syncline-io/syncline/sync/render"
)

// series returns the values of a resource's metrics, by name and label values.
func series(t *testing.T, name string) map[string]float64 {
	families, err := metrics.Registry.Gather()
	require.NoError(t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			line := family.GetName()
			for _, label := range metric.GetLabel() {
				line += " " + label.GetValue()
			}
			if strings.Contains(line, " "+name+" ") {
				values[line] = metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
			}
		}
	}
	return values
}

func TestConditionsAndEventsFollowASync(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.cluster.Hold(jobKey)
		w.startPlain()
		w.create(map[string]string{"hook": "PreSync"})
		assert.Contains(t, w.requireState("Reconciling: Progressing"), "Job shop/job")

		w.cluster.Fail(jobKey, "no such table")
		w.pass(time.Second)
		assert.Contains(t, w.requireState("Stalled: Failed"), "no such table")
		w.pass(10 * time.Minute)
		assert.Greater(t, w.jobRuns(), 6, "it has given up")

		w.cluster.Release(jobKey)
		w.pass(3 * time.Minute)
		w.requireState("Ready: Ready")
		assert.Contains(t, w.events(), "Warning Failed sync: hook")
		assert.Contains(t, w.events(), "Normal Ready Synced and Healthy")
	})
}

func TestEveryEditIsSyncedAtOnceAndNoneIsAFailure(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.cluster.Hold(jobKey)
		w.startPlain()
		w.create(map[string]string{"hook": "PostSync", "value": "0"})
		for i := range 4 {
			w.set("value", fmt.Sprint(i+1))
			require.Equal(t, fmt.Sprint(i+1), w.value())
			w.requireState("Reconciling: Progressing")
		}
		assert.Contains(t, w.events(), "Normal Superseded")
		assert.NotContains(t, w.events(), "Warning")
	})
}

func TestDriftIsHealedAtOnceUntilItIsAFight(t *testing.T) {
	for name, hook := range map[string]string{"at rest": "", "beside an operation that waits": "PostSync"} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.cluster.Hold(jobKey)
				w.startPlain()
				w.create(map[string]string{"value": "ours", "hook": hook})
				var after []any
				for range 4 {
					w.did(w.cluster.Edit(settingsKey, "rival", func(obj *unstructured.Unstructured) {
						obj.Object["data"].(map[string]any)["value"] = "theirs"
					}))
					after = append(after, w.value())
				}
				assert.Equal(t, []any{"ours", "ours", "ours", "theirs"}, after)
				assert.Contains(t, meta.FindStatusCondition(w.db().Status.Conditions, "Contested").Message, "rival")
				w.pass(30 * time.Second)
				assert.Equal(t, "ours", w.value())
			})
		})
	}
}

func TestAFunctionsErrorPrunesNothing(t *testing.T) {
	for state, wrap := range map[string]func(error) error{
		"Reconciling: ComparisonFailed": func(err error) error { return err },
		"Stalled: InvalidSpec":          reconcile.TerminalError,
	} {
		t.Run(state, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.start(operator.For(w.mgr, &Database{}, operator.Options{}).Complete(func(ctx context.Context, db *Database) ([]client.Object, error) {
					all, err := objects(ctx, db)
					if err != nil {
						err = wrap(err)
					}
					return all, err
				}))
				w.create(map[string]string{"value": "one"})
				w.set("broken", "yes")
				assert.Equal(t, "render: "+errBroke.Error(), w.requireState(state))
				assert.Equal(t, "one", w.value())
				w.set("broken", "")
				w.requireState("Ready: Ready")
			})
		})
	}
}

func TestTwoKindsWithOneNameLeaveEachOtherAlone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start(
			operator.For(w.mgr, &Database{}, operator.Options{}).Complete(objects),
			operator.For(w.mgr, &Cache{}, operator.Options{}).Complete(func(_ context.Context, c *Cache) ([]client.Object, error) {
				return []client.Object{&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: c.Spec["name"]}}}, nil
			}),
		)
		w.create(map[string]string{"value": "one"})
		before, cache := w.cluster.Object(settingsKey), &Cache{ObjectMeta: orders, Spec: map[string]string{"name": "orders-cache"}}
		w.did(w.client.Create(t.Context(), cache))
		require.NotNil(t, w.cluster.Object(cluster.Key{Kind: "ConfigMap", Namespace: "shop", Name: "orders-cache"}))
		assert.Contains(t, series(t, "orders"), "syncline_app_status Healthy Cache.example.com orders shop Synced")

		w.did(w.client.Patch(t.Context(), cache, client.RawPatch("application/merge-patch+json", []byte(`{"spec": {"name": "orders"}}`))))
		require.NoError(t, w.client.Get(t.Context(), client.ObjectKeyFromObject(cache), cache))
		assert.False(t, meta.IsStatusConditionTrue(cache.Status.Conditions, "Ready"), "it has taken the Database's object")

		w.did(w.client.Delete(t.Context(), cache))
		assert.Equal(t, before, w.cluster.Object(settingsKey))
		assert.NotContains(t, fmt.Sprint(series(t, "orders")), "Cache")
		assert.Contains(t, series(t, "orders"), "syncline_app_operations_total Database.example.com orders shop Succeeded")
	})
}

func TestAClusterScopedKindWithTypedCustomObjects(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		members := func(context.Context, *Tenant) ([]client.Object, error) {
			return []client.Object{&Cache{ObjectMeta: orders}}, nil
		}
		tenant, cache := &Tenant{ObjectMeta: metav1.ObjectMeta{Name: "acme"}}, cluster.Key{Group: "example.com", Kind: "Cache", Namespace: "shop", Name: "orders"}
		w.start(operator.For(w.mgr, &Tenant{}, operator.Options{}).Complete(members))
		w.did(w.client.Create(t.Context(), tenant))
		require.NoError(t, w.client.Get(t.Context(), client.ObjectKeyFromObject(tenant), tenant))
		assert.Contains(t, meta.FindStatusCondition(tenant.Status.Conditions, "Stalled").Message, "Options.Namespace")

		w.stop()
		w.start(operator.For(w.mgr, &Tenant{}, operator.Options{Namespace: "system"}).Complete(members))
		assert.True(t, metav1.IsControlledBy(w.cluster.Object(cache), tenant))
		w.did(w.client.Delete(t.Context(), tenant))
		assert.Nil(t, w.cluster.Object(cache))
		assert.Nil(t, w.cluster.Object(cluster.Key{Group: "example.com", Kind: "Tenant", Name: "acme"}))
	})
}

func TestARendererAndAWatchOnWhatItReads(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		var text atomic.Value
		text.Store("one")
		toOrders := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: "shop", Name: "orders"}}}
		})
		w.start(operator.For(w.mgr, &Database{}, operator.Options{}).Watches(&corev1.Secret{}, toOrders).CompleteWith(func(*Database) operator.App {
			value := text.Load().(string)
			return operator.App{Inputs: value, Renderer: render.Bytes("app.yaml", []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: orders}, data: {value: "+value+"}}"))}
		}))
		w.create(nil)
		assert.Equal(t, "one", w.value())
		text.Store("two")
		w.did(w.client.Create(t.Context(), &corev1.Secret{ObjectMeta: orders}))
		assert.Equal(t, "two", w.value())
	})
}

func TestAReconcilerOfYourOwn(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		syncer, err := operator.New(w.mgr, &Database{}, operator.Options{})
		require.NoError(t, err)
		var instead atomic.Pointer[Database]
		w.cluster.Hold(jobKey)
		w.start(syncer.Controller().Complete(reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
			db := &Database{}
			if err := w.mgr.GetClient().Get(ctx, req.NamespacedName, db); err != nil {
				return reconcile.Result{}, client.IgnoreNotFound(err)
			}
			if old := instead.Load(); old != nil {
				db = old.DeepCopyObject().(*Database)
			}
			db.Status.Note = db.Annotations["example.com/note"]
			return syncer.Sync(ctx, db, operator.App{Objects: func(ctx context.Context) ([]client.Object, error) { return objects(ctx, db) }})
		})))
		w.create(map[string]string{"hook": "PreSync"})
		during := w.db()
		w.cluster.Release(jobKey)
		w.pass(time.Second)
		w.annotate("note", "mine")
		w.requireState("Ready: Ready")
		assert.Equal(t, "mine", w.db().Status.Note)

		w.cluster.ResetRequests()
		w.pass(11 * time.Minute)
		for _, r := range w.cluster.Requests() {
			assert.Contains(t, []fake.Verb{fake.VerbWatch}, r.Verb, "an idle reconcile has sent %s", r)
		}

		instead.Store(during) // a cache that has fallen behind
		w.did(w.cluster.Remove(jobKey))
		w.pass(5 * time.Second)
		assert.Empty(t, w.cluster.Writes(), "an old State was stepped")
	})
}

func TestACRDThatCannotHoldTheStatusStartsNothing(t *testing.T) {
	const crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: databases.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Database, plural: databases}, versions: [{name: v1, served: true, storage: true,
    subresources: {%s}, schema: {openAPIV3Schema: {type: object, properties: {status: {type: object}}}}}]}}`
	for want, subresources := range map[string]string{"give its CRD the status subresource": "", "generate its CRD again": "status: {}"} {
		t.Run(want, func(t *testing.T) {
			inWorldOf(t, fake.Config{CRDs: fstest.MapFS{"crd.yaml": {Data: fmt.Appendf(nil, crd, subresources)}}}, func(t *testing.T, w *world) {
				syncer, err := operator.New(w.mgr, &Database{}, operator.Options{})
				require.NoError(t, err)
				app := operator.App{Renderer: render.Objects(settings(&Database{ObjectMeta: orders}))}
				w.create(nil)
				_, err = syncer.Sync(t.Context(), w.db(), app)
				require.ErrorContains(t, err, "Syncer.Source")

				w.start(syncer.Controller().Complete(reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
					return reconcile.Result{}, nil
				})))
				for range 3 {
					_, err = syncer.Sync(t.Context(), w.db(), app)
					require.ErrorContains(t, err, want)
				}
				assert.Nil(t, w.cluster.Object(settingsKey))
			})
		})
	}
}

func TestAWrongSetupIsRefused(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for want, setup := range map[string]struct {
			kind    client.Object
			options operator.Options
		}{
			"embeds operator.Status":  {kind: &corev1.Pod{}},
			"a pointer to a struct":   {},
			"to the manager's scheme": {kind: &resource[float64]{}},
			"RestartOnChnge":          {&Database{}, operator.Options{SyncOptions: []string{"RestartOnChnge=true"}}},
			"must not be negative":    {&Database{}, operator.Options{Workers: -1}},
		} {
			_, err := operator.New(w.mgr, setup.kind, setup.options)
			assert.ErrorContains(t, err, want)
		}
		w.start(operator.For(w.mgr, &Database{}, operator.Options{}).CompleteWith(func(*Database) operator.App { return operator.App{} }))
		w.create(nil)
		assert.Contains(t, w.requireState("Stalled: InvalidSpec"), "set one of Objects, Renderer")
	})
}
