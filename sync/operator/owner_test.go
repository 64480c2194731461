package operator_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/operator"
	"github.com/syncline-io/syncline/sync/render"
)

func (w *world) configMaps() []corev1.ConfigMap {
	var all corev1.ConfigMapList
	require.NoError(w.t, w.client.List(w.t.Context(), &all))
	return all.Items
}

func TestADeletionInTheForegroundLeavesNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.startWith(withRole)
		w.create(map[string]string{"hook": "PostDelete"})
		w.cluster.Hold(jobKey)
		w.delete(client.PropagationPolicy(metav1.DeletePropagationForeground))
		require.NotNil(t, w.db())
		w.cluster.Release(jobKey)
		w.pass(time.Second)
		assert.Nil(t, w.db())
		assert.Nil(t, w.cluster.Object(jobKey))
		assert.Nil(t, w.cluster.Object(roleKey))
		assert.Empty(t, w.configMaps())
	})
}

func TestOrphaningInTheMiddleOfAStepDeletesNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.startPlain()
		w.create(map[string]string{"value": "one"})
		var done atomic.Bool
		w.cluster.Intercept(func(r fake.Request) error {
			if r.Key.Kind == "ConfigMap" && r.Verb == fake.VerbUpdate && !r.DryRun && !done.Swap(true) {
				defer time.Sleep(time.Millisecond) // for the informer
				return w.client.Delete(t.Context(), &Database{ObjectMeta: orders}, client.PropagationPolicy(metav1.DeletePropagationOrphan))
			}
			return nil
		})
		w.set("value", "two")
		require.Nil(t, w.db())
		assert.Len(t, w.configMaps(), 2, "the object and the inventory")
	})
}

func TestOrphaningWinsItsRaceWithTheGarbageCollector(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.startPlain()
		w.create(nil)
		w.annotate("deletion-policy", "Orphan")
		var deletions, overtaken atomic.Int32
		w.cluster.Intercept(func(r fake.Request) error {
			switch {
			case r.Key.Kind != "Database":
			case r.Verb == fake.VerbDelete:
				deletions.Add(1)
			case r.Verb == fake.VerbPatch && overtaken.Swap(deletions.Load()) != deletions.Load(): // once after each deletion
				return apierrors.NewConflict(schema.GroupResource{}, r.Key.Name, errBroke)
			}
			return nil
		})
		w.delete()
		assert.Nil(t, w.db())
		assert.Len(t, w.configMaps(), 2, "the object and the inventory")
	})
}

func TestOrphaningThatNoReplicaHasSeen(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.startPlain()
		w.create(map[string]string{"value": "one"})
		w.stop()
		w.delete(client.PropagationPolicy(metav1.DeletePropagationOrphan))
		w.startPlain()
		require.Nil(t, w.db())
		w.create(map[string]string{"value": "one"})
		assert.True(t, metav1.IsControlledBy(w.cluster.Object(settingsKey), w.db()))
		w.delete()
		assert.Empty(t, w.configMaps())
	})
}

func TestADeleteHookGoesWithTheApplicationsOwnNamespaceOnly(t *testing.T) {
	for name, own := range map[string]bool{"its own": true, "another": false} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				space := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "tenant"}}
				w.did(w.client.Create(t.Context(), space.DeepCopy()))
				amend := func(_ *Database, all []client.Object) ([]client.Object, error) {
					if all[1].SetNamespace(space.Name); own {
						all = append(all, space)
					}
					return all, nil
				}
				w.startWith(amend)
				w.create(map[string]string{"hook": "PreDelete"})
				w.stop()
				w.did(w.cluster.Remove(cluster.Key{Kind: "Namespace", Name: space.Name}))
				w.delete()
				w.startWith(amend)
				assert.Equal(t, own, w.db() == nil)
				assert.Equal(t, own, w.cluster.Object(settingsKey) == nil)
			})
		})
	}
}

func TestObjectsInAnotherClusterGetNoOwner(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		other := fake.New(fake.Config{Namespaces: []string{"shop"}, Scheme: scheme})
		w.start(operator.For(w.mgr, &Database{}, operator.Options{Cluster: other}).CompleteWith(func(db *Database) operator.App {
			return operator.App{
				Objects: func(ctx context.Context) ([]client.Object, error) { return objects(ctx, db) },
				Configure: func(_ context.Context, config *sync.Config) error {
					config.App.Owner.Remote = db.Spec["owner"] == "remote"
					return nil
				},
			}
		}))
		w.create(map[string]string{"owner": "itself"})
		assert.Contains(t, w.requireState("Stalled: InvalidSpec"), "App.Owner.Remote")
		assert.Empty(t, other.Writes())
		w.set("owner", "remote")
		assert.Empty(t, other.Object(settingsKey).GetOwnerReferences())
		w.delete()
		assert.Nil(t, other.Object(settingsKey))
	})
}

func TestTwoKindsOfOneNameShareNothingInAnotherCluster(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		other := fake.New(fake.Config{Namespaces: []string{"shop"}, Scheme: scheme})
		remote := func(name string) operator.App {
			return operator.App{
				Renderer:  render.Objects(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}),
				Configure: func(_ context.Context, config *sync.Config) error { config.App.Owner.Remote = true; return nil },
			}
		}
		w.start(
			operator.For(w.mgr, &Database{}, operator.Options{Cluster: other}).CompleteWith(func(*Database) operator.App { return remote("orders") }),
			operator.For(w.mgr, &Cache{}, operator.Options{Cluster: other}).CompleteWith(func(*Cache) operator.App { return remote("cached") }),
		)
		w.create(nil)
		w.did(w.client.Create(t.Context(), &Cache{ObjectMeta: orders}))
		assert.NotNil(t, other.Object(settingsKey))
		w.delete()
		assert.Nil(t, other.Object(settingsKey))
		assert.NotNil(t, other.Object(cluster.Key{Kind: "ConfigMap", Namespace: "shop", Name: "cached"}))
	})
}

func TestAnApplicationWithoutAnOwnerHasNoKindInItsMetrics(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.startConfigured(func(config *sync.Config) error { config.App.Owner = nil; return nil })
		w.create(nil)
		assert.Empty(t, w.cluster.Object(settingsKey).GetOwnerReferences())
		assert.Contains(t, series(t, "orders"), "syncline_app_status Healthy orders shop Synced")
		w.delete()
		assert.Nil(t, w.cluster.Object(settingsKey))
	})
}
