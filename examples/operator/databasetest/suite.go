// Package databasetest has the tests of the Database operator. They run unchanged on the in-memory cluster, from package
// database, and on a real control plane, from internal/e2e.
package databasetest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/syncline-io/syncline/examples/operator/database"
)

// Cluster is what a test needs of a cluster, which must have the CRD.
type Cluster struct {
	// Admin is the test's access, and Operator the operator's.
	Admin, Operator *rest.Config
	// Namespace exists, and is the test's own.
	Namespace string
	// Hold keeps the workload with the role "server" or "migration" of the Database "orders" from becoming ready.
	Hold func(role string) (release func())
	// RunsPods is set if workloads get pods.
	RunsPods bool
	// Many is the number of Databases that must not need more watches than one.
	Many int
}

// Tests are the tests by name.
var Tests = map[string]func(*testing.T, Cluster){
	"edits and drift":                            editsAndDrift,
	"storage grows under the pods":               storageGrows,
	"quick edits":                                quickEdits,
	"the leader is killed during a hook":         killedLeader,
	"the Database is deleted during a hook":      deletedDuringAHook,
	"the namespace is deleted during a hook":     namespaceDeletedDuringAHook,
	"orphans are left, and taken over":           orphans,
	"many Databases rest, and share the watches": manyAtRest,
}

func editsAndDrift(t *testing.T, c Cluster) {
	w := newWorld(t, c)
	w.start()
	w.create("orders", database.Spec{Version: "1", Exposed: true})
	db := w.awaitReady("orders")
	assert.Equal(t, "orders."+c.Namespace+".svc:5432", db.Status.Endpoint)
	password, first, pods := get[corev1.Secret](w, "orders").Data["password"], get[appsv1.StatefulSet](w, "orders"), w.serverPods()
	require.NotEmpty(t, password)
	assert.True(t, metav1.IsControlledBy(first, db))
	require.True(t, metav1.IsControlledBy(get[corev1.Service](w, "orders-exposed"), db))

	w.edit(func(s *database.Spec) { s.Config, s.Exposed = "max_connections = 7", false })
	w.awaitReady("orders")
	assert.NotEqual(t, first.Spec.Template, get[appsv1.StatefulSet](w, "orders").Spec.Template, "the pods are not rolled")
	if c.RunsPods {
		assert.NotEqual(t, pods, w.serverPods())
	}
	w.until("the dropped Service is pruned", func() bool { return get[corev1.Service](w, "orders-exposed") == nil })

	w.edit(func(s *database.Spec) { s.Version = "2" })
	w.awaitReady("orders")
	require.NoError(t, w.client.Delete(t.Context(), get[corev1.Service](w, "orders")))
	w.until("the deleted Service is back", func() bool { return get[corev1.Service](w, "orders") != nil })
	w.awaitReady("orders")
	assert.Equal(t, []string{"1 on 1", "2 on 2"}, w.migrations())
	assert.Equal(t, password, get[corev1.Secret](w, "orders").Data["password"])
}

func storageGrows(t *testing.T, c Cluster) {
	w := newWorld(t, c)
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes, class := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, metav1.ObjectMeta{Name: c.Namespace}
	w.add(&storagev1.StorageClass{ObjectMeta: class, Provisioner: "example.com/disks", AllowVolumeExpansion: new(true)})
	w.add(&corev1.PersistentVolume{ObjectMeta: class, Spec: corev1.PersistentVolumeSpec{
		StorageClassName: class.Name, AccessModes: modes, Capacity: size,
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "disks.example.com", VolumeHandle: "one"}},
	}})
	w.add(&corev1.PersistentVolumeClaim{ // as the StatefulSet's controller would, where there is one
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: "data-orders-0", Labels: map[string]string{"database": "orders", "role": "server"}},
		Spec:       corev1.PersistentVolumeClaimSpec{StorageClassName: &class.Name, AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}},
	})
	claim := func() *corev1.PersistentVolumeClaim { return get[corev1.PersistentVolumeClaim](w, "data-orders-0") }
	w.start()
	w.create("orders", database.Spec{Version: "1", StorageClassName: &class.Name})
	w.awaitReady("orders")
	w.until("the claim is bound", func() bool { return claim().Status.Phase == corev1.ClaimBound })
	before, pods := claim(), w.serverPods()

	w.edit(func(s *database.Spec) { s.Storage = resource.MustParse("2Gi") })
	w.awaitReady("orders")
	assert.Equal(t, "2Gi", claim().Spec.Resources.Requests.Storage().String())
	assert.Equal(t, "2Gi", get[appsv1.StatefulSet](w, "orders").Spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage().String())
	assert.Equal(t, before.UID, claim().UID)
	assert.Nil(t, claim().DeletionTimestamp)
	assert.Equal(t, pods, w.serverPods())
	assert.Equal(t, []string{"1 on 1"}, w.migrations())
}

func quickEdits(t *testing.T, c Cluster) {
	w := newWorld(t, c)
	w.start()
	w.create("orders", database.Spec{Version: "1"})
	w.awaitReady("orders")

	// An operation that went on after the second edit would run the migration to 3 against the server of 2.
	releaseServer, releaseMigration := c.Hold("server"), c.Hold("migration")
	w.edit(func(s *database.Spec) { s.Version = "2" })
	w.awaitMessage("orders", "health of apps/StatefulSet")
	w.edit(func(s *database.Spec) { s.Version = "3" })
	releaseServer()
	w.awaitMessage("orders", "completion of batch/Job")

	w.edit(func(s *database.Spec) { s.Version = "4" })
	w.edit(func(s *database.Spec) { s.Version = "5" })
	w.until("the last migration has begun", func() bool { return strings.Contains(fmt.Sprint(w.migrations()), "5 on") })
	releaseMigration()
	w.awaitReady("orders")
	assert.Subset(t, w.migrations(), []string{"1 on 1", "3 on 3", "5 on 5"})
	assert.Subset(t, []string{"1 on 1", "2 on 2", "3 on 3", "4 on 4", "5 on 5"}, w.migrations())

	var events eventsv1.EventList
	w.until("an event tells of a superseded operation", func() bool {
		require.NoError(t, w.client.List(t.Context(), &events, client.InNamespace(c.Namespace)))
		return strings.Contains(fmt.Sprint(events.Items), "Superseded")
	})
	for _, event := range events.Items {
		assert.False(t, event.Regarding.Kind == "Database" && event.Type == corev1.EventTypeWarning, event.Note)
	}
}

// duringAHook returns once the first migration is running.
func duringAHook(w *world) (begun *database.Database, release func()) {
	release = w.Hold("migration")
	w.create("orders", database.Spec{Version: "1"})
	begun = w.awaitMessage("orders", "completion of batch/Job")
	require.NotEmpty(w.t, get[batchv1.Job](w, "orders-migrate").Finalizers)
	return begun, release
}

func killedLeader(t *testing.T, c Cluster) {
	w := newWorld(t, c)
	leader := w.start(withLease(c, 9*time.Second))
	begun, release := duringAHook(w)
	w.start(withLease(c, 2*time.Minute))
	leader.kill()
	release()
	assert.Equal(t, begun.Status.Operation.ID, w.awaitReady("orders").Status.Operation.ID)
	assert.Equal(t, []string{"1 on 1"}, w.migrations())
}

func deletedDuringAHook(t *testing.T, c Cluster) {
	w := newWorld(t, c)
	w.start()
	db, _ := duringAHook(w)
	require.NoError(t, w.client.Delete(t.Context(), db))
	w.until("the Database is gone", func() bool { return get[database.Database](w, "orders") == nil })
	assert.Empty(t, w.left(&appsv1.StatefulSetList{}, &corev1.ServiceList{}, &corev1.SecretList{}, &corev1.ConfigMapList{}))
	w.until("the garbage collector has finished", func() bool {
		return len(w.left(&batchv1.JobList{}, &corev1.PodList{}, &corev1.PersistentVolumeClaimList{})) == 0
	})
}

func namespaceDeletedDuringAHook(t *testing.T, c Cluster) {
	w := newWorld(t, c)
	w.start()
	duringAHook(w)
	require.NoError(t, w.client.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Namespace}}))
	w.until("the namespace is gone", func() bool { return get[corev1.Namespace](w, c.Namespace) == nil })
}

func orphans(t *testing.T, c Cluster) {
	w := newWorld(t, c)
	w.start()
	w.create("orders", database.Spec{Version: "1"})
	w.awaitReady("orders")
	first := get[corev1.Secret](w, "orders")
	for _, propagation := range []metav1.DeletionPropagation{metav1.DeletePropagationOrphan, metav1.DeletePropagationBackground} {
		if propagation == metav1.DeletePropagationBackground {
			w.patch(func(db *database.Database) {
				db.Annotations = map[string]string{"example.syncline.io/deletion-policy": "Orphan"}
			})
		}
		require.NoError(t, w.client.Delete(t.Context(), get[database.Database](w, "orders"), client.PropagationPolicy(propagation)))
		w.until("the Database is gone", func() bool { return get[database.Database](w, "orders") == nil })
		left := get[corev1.Secret](w, "orders")
		require.NotNil(t, left)
		require.Empty(t, left.OwnerReferences)

		w.create("orders", database.Spec{Version: "1"})
		db := w.awaitReady("orders")
		assert.True(t, metav1.IsControlledBy(get[corev1.Secret](w, "orders"), db))
	}
	assert.Equal(t, first.Data, get[corev1.Secret](w, "orders").Data)
	assert.Equal(t, []string{"1 on 1"}, w.migrations())
}

func manyAtRest(t *testing.T, c Cluster) {
	w := newWorld(t, c)
	operator := w.start()
	w.create("orders", database.Spec{Version: "1"})
	w.awaitReady("orders")
	operator.awaitRest()
	forOne := operator.watches.Load()
	require.Positive(t, forOne)

	for i := 1; i < c.Many; i++ {
		w.create(fmt.Sprint("db-", i), database.Spec{Version: "1"})
	}
	for i := 1; i < c.Many; i++ {
		w.awaitReady(fmt.Sprint("db-", i))
	}
	operator.awaitRest()
	assert.Equal(t, forOne, operator.watches.Load())

	before, compared := len(operator.sent()), operator.comparisons.Load()
	w.patch(func(db *database.Database) { db.Annotations = map[string]string{"note": "wakes the operator"} })
	w.until("the operator has looked", func() bool { return operator.comparisons.Load() > compared })
	operator.awaitRest()
	assert.Empty(t, operator.sent()[before:])
	t.Logf("%d Databases have %d watches", c.Many, forOne)
}
