package operator_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/operator"
)

func TestDeletion(t *testing.T) {
	breakIt := func(w *world) { w.set("broken", "yes") }
	for name, tt := range map[string]struct {
		hook    string
		before  func(*world)
		cascade metav1.DeletionPropagation
		runs    int
		kept    bool
	}{
		"runs the delete hooks":                    {hook: "PreDelete", runs: 1},
		"without delete hooks needs no function":   {before: breakIt},
		"may be told to do without hooks":          {hook: "PreDelete", before: func(w *world) { w.annotate("deletion-policy", "DeleteWithoutHooks") }},
		"may be told to orphan":                    {hook: "PreDelete", before: func(w *world) { w.annotate("deletion-policy", "Orphan") }, kept: true},
		"heeds the propagation policy Orphan":      {hook: "PreDelete", cascade: metav1.DeletePropagationOrphan, kept: true},
		"in the foreground, during a hook":         {hook: "PostSync", cascade: metav1.DeletePropagationForeground, runs: 1},
		"needs no right to read the namespace":     {before: func(w *world) { w.cluster.Forbid(fake.VerbGet, cluster.Key{Kind: "Namespace"}.GroupKind(), "") }},
		"in the background, during a hook as well": {hook: "PostSync", runs: 1},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				if tt.hook == "PostSync" {
					w.cluster.Hold(jobKey)
				}
				w.startPlain()
				w.create(map[string]string{"hook": tt.hook})
				if tt.before != nil {
					tt.before(w)
				}
				if tt.cascade == "" {
					tt.cascade = metav1.DeletePropagationBackground
				}
				w.delete(client.PropagationPolicy(tt.cascade))
				require.Nil(t, w.db())
				assert.Equal(t, tt.runs, w.jobRuns())
				assert.Nil(t, w.cluster.Object(jobKey))
				var left corev1.ConfigMapList
				require.NoError(t, w.client.List(t.Context(), &left))
				assert.Len(t, left.Items, map[bool]int{true: 2}[tt.kept], "the object and the inventory")
				assert.Empty(t, series(t, "orders"))
			})
		})
	}
}

func TestADeleteHookIsNeverSkippedUnasked(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.startPlain()
		w.create(map[string]string{"hook": "PreDelete"})
		w.set("broken", "yes")
		w.delete()
		assert.Contains(t, w.requireState("Stalled: DeletionBlocked"), "set the annotation example.com/deletion-policy to DeleteWithoutHooks or Orphan")
		w.annotate("deletion-policy", "orphan")
		assert.Contains(t, w.requireState("Stalled: DeletionBlocked"), `no deletion policy "orphan"`)
		assert.NotNil(t, w.cluster.Object(settingsKey))

		w.annotate("deletion-policy", "Delete")
		w.set("broken", "")
		assert.Nil(t, w.db())
		assert.Equal(t, 1, w.jobRuns())
	})
}

func TestTeardownRunsFromTheHighestWaveDown(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		late := cluster.Key{Kind: "Secret", Namespace: "shop", Name: "late"}
		w.start(operator.For(w.mgr, &Database{}, operator.Options{}).Complete(func(_ context.Context, db *Database) ([]client.Object, error) {
			return []client.Object{settings(db), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "late", Annotations: map[string]string{hooks.WaveAnnotation: "1"}}}}, nil
		}))
		w.create(nil)
		w.did(w.cluster.Edit(late, "other", func(obj *unstructured.Unstructured) { obj.SetFinalizers([]string{"example.com/hold"}) }))
		w.delete()
		assert.Contains(t, w.requireState("Reconciling: Progressing"), "deletion of Secret shop/late")
		assert.NotNil(t, w.cluster.Object(settingsKey))
		w.did(w.cluster.Edit(late, "other", func(obj *unstructured.Unstructured) { obj.SetFinalizers(nil) }))
		assert.Nil(t, w.db())
	})
}

func TestADeletedNamespaceLeavesNothing(t *testing.T) {
	role, namespace := cluster.Key{Group: rbacv1.GroupName, Kind: "ClusterRole", Name: "orders"}, cluster.Key{Kind: "Namespace", Name: "shop"}
	for name, tt := range map[string]struct {
		hook string
		down bool
	}{
		"with a delete hook that cannot run":   {hook: "PreDelete"},
		"during a hook":                        {hook: "PostSync"},
		"during a hook, while no replica runs": {hook: "PostSync", down: true},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				start := func() {
					w.start(operator.For(w.mgr, &Database{}, operator.Options{}).Complete(func(ctx context.Context, db *Database) ([]client.Object, error) {
						all, err := objects(ctx, db)
						return append(all, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "orders"}}), err
					}))
				}
				w.cluster.Hold(jobKey)
				start()
				w.create(map[string]string{"hook": tt.hook})
				require.NotNil(t, w.cluster.Object(role))
				if tt.down {
					w.stop()
				}
				w.did(w.cluster.Remove(namespace))
				if tt.down {
					start()
				}
				w.pass(5 * time.Second)
				assert.Nil(t, w.cluster.Object(namespace))
				assert.Nil(t, w.cluster.Object(role), "an object outside the namespace is left")
			})
		})
	}
}
