package fake_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestNewPanicsOnABadNamespace(t *testing.T) {
	assert.Panics(t, func() { fake.New(fake.Config{Namespaces: []string{"Not valid"}}) })
}

func TestAddTellsAZeroStatusFromAGivenOne(t *testing.T) {
	c := fake.New(fake.Config{Namespaces: []string{"shop", "default"}})
	require.NoError(t, c.Add(
		&appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "zero"}},
		&appsv1.DaemonSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "given", UID: "mine", Generation: 4},
			Status:     appsv1.DaemonSetStatus{ObservedGeneration: 3},
		},
	))
	zero := c.Object(cluster.Key{Group: "apps", Kind: "DaemonSet", Namespace: "shop", Name: "zero"})
	assert.Equal(t, health.Healthy, health.Assess(zero).Status)

	given := c.Object(cluster.Key{Group: "apps", Kind: "DaemonSet", Namespace: "shop", Name: "given"})
	assert.EqualValues(t, "mine", given.GetUID())
	assert.EqualValues(t, 4, given.GetGeneration())
	assert.EqualValues(t, 3, fieldOf(given, "status", "observedGeneration"))
	assert.Empty(t, c.Requests())
}

func TestAddRefusals(t *testing.T) {
	homeless := configMap(t, "b")
	homeless.SetNamespace("absent")
	for message, obj := range map[string]*object{
		"already exists":       configMap(t, "a"),
		`"absent" not found`:   homeless,
		`unknown field "dat"`:  manifest(t, "v1", "ConfigMap", "b", `{dat: {}}`),
		"does not serve":       widget(t, "{}"),
		"set its apiVersion":   {Object: map[string]any{}},
		"Invalid value: \"B\"": configMap(t, "B"),
	} {
		c := fake.New(fake.Config{})
		assert.ErrorContains(t, c.Add(configMap(t, "a"), obj), message)
	}
}

func TestEditedStatusStaysUntilTheSpecChanges(t *testing.T) {
	c := fake.New(fake.Config{})
	obj := create(t, c, deployment(t, "web"))
	require.NoError(t, c.Edit(cluster.KeyOf(obj), "alice", func(obj *object) {
		require.NoError(t, unstructured.SetNestedField(obj.Object, int64(5), "spec", "replicas"))
		require.NoError(t, unstructured.SetNestedField(obj.Object, int64(1), "status", "availableReplicas"))
	}))

	edited := merge(t, c, obj, `{"metadata": {"labels": {"k": "v"}}}`)
	assert.EqualValues(t, 1, fieldOf(edited, "status", "availableReplicas"))
	owned := map[string]string{}
	for _, entry := range edited.GetManagedFields() {
		if entry.Manager == "alice" {
			owned[entry.Subresource] = string(entry.FieldsV1.Raw)
		}
	}
	assert.Equal(t, map[string]string{"": `{"f:spec":{"f:replicas":{}}}`, "status": `{"f:status":{"f:availableReplicas":{}}}`}, owned)

	assert.EqualValues(t, 3, fieldOf(merge(t, c, obj, `{"spec": {"replicas": 3}}`), "status", "availableReplicas"))
}

func TestEditRunsAgainAfterARivalWrite(t *testing.T) {
	c := fake.New(fake.Config{})
	obj := create(t, c, configMap(t, "a"))
	calls := 0
	require.NoError(t, c.Edit(cluster.KeyOf(obj), "alice", func(edited *object) {
		calls++
		merge(t, c, obj, `{"data": {"rival": "v"}}`)
		edited.SetLabels(map[string]string{"k": "v"})
	}))
	stored := c.Object(cluster.KeyOf(obj))
	assert.Equal(t, 2, calls)
	assert.Equal(t, "v", fieldOf(stored, "data", "rival"))
	assert.Equal(t, "v", stored.GetLabels()["k"])
}

func TestRemoveWaitsForFinalizers(t *testing.T) {
	c := fake.New(fake.Config{})
	key := cluster.KeyOf(create(t, c, manifest(t, "v1", "ConfigMap", "a", `{metadata: {finalizers: [example.com/hold]}}`)))
	release := func(obj *object) { obj.SetFinalizers(nil) }

	require.NoError(t, c.Remove(key))
	assert.NotNil(t, c.Object(key).GetDeletionTimestamp())
	require.NoError(t, c.Edit(key, "operator", release))
	assert.Nil(t, c.Object(key))
	assert.True(t, apierrors.IsNotFound(c.Remove(key)))
	assert.True(t, apierrors.IsNotFound(c.Edit(key, "operator", release)))
}

func TestBrokenGroup(t *testing.T) {
	c := fake.New(fake.Config{})
	obj := create(t, c, deployment(t, "web"))
	cause := errors.New("down")
	restore := c.BreakGroup("apps", cause)
	c.BreakGroup("metrics.k8s.io", cause)

	discovery, err := c.Discover(t.Context(), cluster.DiscoverRequest{})
	require.NoError(t, err)
	assert.Equal(t, map[schema.GroupVersion]error{
		{Group: "apps", Version: "v1"}:           cause,
		{Group: "metrics.k8s.io", Version: "v1"}: cause,
	}, discovery.Failed)
	_, err = discovery.Find(obj.GroupVersionKind())
	assert.True(t, apierrors.IsServiceUnavailable(err), err)
	_, err = get(t, c, obj)
	assert.True(t, apierrors.IsServiceUnavailable(err), err)
	assert.NotNil(t, c.Object(cluster.KeyOf(obj)))
	create(t, c, configMap(t, "unharmed"))

	restore()
	_, err = get(t, c, obj)
	assert.NoError(t, err)
}

func TestAKeyThatNoObjectCouldHaveIsRefused(t *testing.T) {
	c := fake.New(fake.Config{})
	require.PanicsWithValue(t, `fake: the key Deployment default/web needs its group, such as "apps"`, func() {
		c.Hold(cluster.Key{Kind: "Deployment", Namespace: "default", Name: "web"})
	})
	require.PanicsWithValue(t, "fake: the key ConfigMap a needs a namespace", func() { c.Object(cluster.Key{Kind: "ConfigMap", Name: "a"}) })
	require.Nil(t, c.Object(cluster.Key{Group: "example.com", Kind: "Deployment", Name: "of-a-kind-to-come"}))
}
