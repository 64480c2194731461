package databasetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/syncline-io/syncline/examples/operator/database"
)

// patience is long, for a busy machine. No test waits for it unless it fails.
const patience = 4 * time.Minute

// world is one test's view of the cluster.
type world struct {
	Cluster
	t      *testing.T
	client client.Client

	mu       sync.Mutex
	migrated []string
}

func newWorld(t *testing.T, c Cluster) *world {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(clientscheme.AddToScheme(scheme), database.AddToScheme(scheme)))
	admin, err := client.New(c.Admin, client.Options{Scheme: scheme})
	require.NoError(t, err)
	return &world{Cluster: c, t: t, client: admin}
}

// add creates an object for the length of the test.
func (w *world) add(obj client.Object) {
	require.NoError(w.t, w.client.Create(w.t.Context(), obj))
	w.t.Cleanup(func() { require.NoError(w.t, w.client.Delete(context.WithoutCancel(w.t.Context()), obj)) })
}

func (w *world) create(name string, spec database.Spec) {
	spec.Storage = resource.MustParse("1Gi")
	require.NoError(w.t, w.client.Create(w.t.Context(), &database.Database{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: name}, Spec: spec}))
}

// get returns nil for an object that does not exist.
func get[T any, P interface {
	*T
	client.Object
}](w *world, name string) P {
	obj := P(new(T))
	err := w.client.Get(w.t.Context(), client.ObjectKey{Namespace: w.Namespace, Name: name}, obj)
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(w.t, err)
	return obj
}

func (w *world) patch(change func(*database.Database)) {
	db := get[database.Database](w, "orders")
	before := db.DeepCopy()
	change(db)
	require.NoError(w.t, w.client.Patch(w.t.Context(), db, client.MergeFrom(before)))
}

func (w *world) edit(change func(*database.Spec)) {
	w.patch(func(db *database.Database) { change(&db.Spec) })
}

func (w *world) until(what string, reached func() bool) {
	w.t.Helper()
	w.eventually(func() (bool, string) { return reached(), what })
}

func (w *world) eventually(check func() (reached bool, what string)) {
	w.t.Helper()
	for began := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		reached, what := check()
		if reached {
			return
		}
		require.Less(w.t, time.Since(began), patience, "waiting until %s", what)
	}
}

func (w *world) awaitReady(name string) *database.Database {
	w.t.Helper()
	return w.awaitMessage(name, "Synced and Healthy")
}

// awaitMessage waits until the condition Ready is of the present generation, and has the text.
func (w *world) awaitMessage(name, text string) (db *database.Database) {
	w.t.Helper()
	w.eventually(func() (bool, string) {
		db = get[database.Database](w, name)
		ready := meta.FindStatusCondition(db.Status.Conditions, "Ready")
		reached := ready != nil && ready.ObservedGeneration == db.Generation && strings.Contains(ready.Message, text)
		return reached, fmt.Sprintf("%s says %q: %v", name, text, db.Status.Conditions)
	})
	return db
}

func (w *world) serverPods() (uids []types.UID) {
	var pods corev1.PodList
	require.NoError(w.t, w.client.List(w.t.Context(), &pods, client.InNamespace(w.Namespace), client.MatchingLabels{"role": "server"}))
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil {
			uids = append(uids, pod.UID)
		}
	}
	require.Equal(w.t, w.RunsPods, len(uids) > 0)
	return uids
}

// left names the namespace's objects of some kinds, without the one that Kubernetes puts there.
func (w *world) left(lists ...client.ObjectList) (names []string) {
	for _, list := range lists {
		require.NoError(w.t, w.client.List(w.t.Context(), list, client.InNamespace(w.Namespace)))
		require.NoError(w.t, meta.EachListItem(list, func(item runtime.Object) error {
			if name := item.(client.Object).GetName(); name != "kube-root-ca.crt" {
				names = append(names, fmt.Sprintf("%T %s", item, name))
			}
			return nil
		}))
	}
	return names
}

// migrations has, for each Job of "orders" that was created, its version and that of the server just then: "2 on 2".
func (w *world) migrations() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.migrated)
}
