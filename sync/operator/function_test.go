package operator_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/operator"
)

// amendment changes what the function objects has returned.
type amendment func(db *Database, all []client.Object) ([]client.Object, error)

var roleKey = cluster.Key{Group: rbacv1.GroupName, Kind: "ClusterRole", Name: "orders"}

// withRole adds an object that the Database cannot own.
func withRole(_ *Database, all []client.Object) ([]client.Object, error) {
	return append(all, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: roleKey.Name}}), nil
}

func (w *world) startWith(amend amendment) {
	w.start(operator.For(w.mgr, &Database{}, operator.Options{}).Complete(func(ctx context.Context, db *Database) ([]client.Object, error) {
		all, err := objects(ctx, db)
		if err != nil {
			return nil, err
		}
		return amend(db, all)
	}))
}

func TestAFaultyFunctionPrunesNothingAndHoldsUpNoDeletion(t *testing.T) {
	for want, fault := range map[string]func(all []client.Object) []client.Object{
		"has panicked: runtime error":   func(all []client.Object) []client.Object { return all[2:] },
		"objects[1]: the object is nil": func(all []client.Object) []client.Object { return append(all, (*corev1.Secret)(nil)) },
		"Not_A_Name": func([]client.Object) []client.Object {
			return []client.Object{&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "Not_A_Name/"}}}
		},
		"no object is desired": func([]client.Object) []client.Object { return nil },
	} {
		t.Run(want, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.startWith(func(db *Database, all []client.Object) ([]client.Object, error) {
					if db.Spec["value"] == "two" {
						all = fault(all)
					}
					return all, nil
				})
				w.create(map[string]string{"value": "one"})
				w.set("value", "two")
				assert.Contains(t, w.events(), want)
				assert.Equal(t, "one", w.value())
				w.delete()
				assert.Nil(t, w.db())
				assert.Nil(t, w.cluster.Object(settingsKey))
			})
		})
	}
}

func TestTheFunctionCannotLoseTheOperatorsStatus(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.startWith(func(db *Database, all []client.Object) ([]client.Object, error) {
			db.Status = Database{}.Status
			db.Status.Note = "mine"
			meta.SetStatusCondition(&db.Status.Conditions, metav1.Condition{Type: "Mine", Status: metav1.ConditionTrue, Reason: "Mine"})
			if db.Spec["itself"] != "" {
				all = append(all, db)
			}
			return all, nil
		})
		w.create(map[string]string{"hook": "PreSync"})
		w.requireState("Ready: Ready")
		assert.Equal(t, 1, w.jobRuns())
		assert.Equal(t, "mine", w.db().Status.Note)
		for _, condition := range []string{"Mine", "OperationSucceeded"} {
			assert.True(t, meta.IsStatusConditionTrue(w.db().Status.Conditions, condition), condition)
		}
		w.set("itself", "too")
		assert.Contains(t, w.requireState("Stalled: InvalidSpec"), "is the Database itself")
	})
}

func TestADeletionHeedsASpecThatWasNeverSynced(t *testing.T) {
	for field, value := range map[string]string{"hook": "PreDelete", "keep": "Delete=false"} {
		t.Run(value, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				protect := func(db *Database, all []client.Object) ([]client.Object, error) {
					if option := db.Spec["keep"]; option != "" {
						all[0].SetAnnotations(map[string]string{options.SyncAnnotation: option})
					}
					return all, nil
				}
				w.startWith(protect)
				w.create(map[string]string{"value": "one"})
				w.stop()
				w.set(field, value)
				w.delete()
				w.startWith(protect)
				require.Nil(t, w.db())
				assert.Equal(t, field == "hook", w.jobRuns() == 1)
				assert.Equal(t, field == "keep", w.cluster.Object(settingsKey) != nil)
			})
		})
	}
}

func TestADeletionOutlastsWhatTheFunctionReads(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		var gone atomic.Bool
		w.startWith(func(_ *Database, all []client.Object) ([]client.Object, error) {
			if gone.Load() {
				return nil, errBroke
			}
			return all, nil
		})
		w.create(map[string]string{"hook": "PreDelete"})
		w.cluster.Hold(jobKey)
		w.delete()
		gone.Store(true)
		w.cluster.Release(jobKey)
		w.pass(time.Second)
		assert.Nil(t, w.db())
		assert.Equal(t, 1, w.jobRuns())
	})
}

func TestADeletedNamespaceNeedsNoFunction(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.startWith(withRole)
		w.create(map[string]string{"hook": "PreDelete"})
		w.set("broken", "yes")
		inventory := cluster.Key{Kind: "ConfigMap", Namespace: "shop", Name: w.inventoryName()}
		w.did(w.cluster.Edit(inventory, "other", func(obj *unstructured.Unstructured) { obj.SetFinalizers([]string{"example.com/slow"}) }))
		w.did(w.cluster.Remove(cluster.Key{Kind: "Namespace", Name: "shop"}))
		assert.Nil(t, w.cluster.Object(roleKey))
		w.pass(2 * time.Minute)
		assert.Nil(t, w.db())
	})
}

func (w *world) inventoryName() string {
	var found corev1.ConfigMapList
	require.NoError(w.t, w.client.List(w.t.Context(), &found, client.HasLabels{"applyset.kubernetes.io/id"}))
	require.Len(w.t, found.Items, 1)
	return found.Items[0].Name
}
