package sync_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// The golden files of these tests are of an application with an owner. owned-cluster.yaml is the cluster at the moment of
// state-owned.json: the second sync of owned-manifests.yaml follows a reviewed plan, is paused at the hook "check", and
// has yet to prune the ConfigMap "old".
func ownedGoldenApp(t *testing.T, objects []*unstructured.Unstructured) *app {
	t.Helper()
	clock := clocktesting.NewFakeClock(time.Date(2030, 3, 4, 12, 0, 0, 0, time.UTC))
	a := newAppOn(t, fake.New(fake.Config{Namespaces: []string{"shop"}, Clock: clock}), clock, string(goldenFile(t, "owned-manifests.yaml")))
	a.restore(objects)
	return a.ownedBy(ownerKey)
}

func TestAStoredReviewedOperationGoesOnAndItsDigestsStillMatch(t *testing.T) {
	a := ownedGoldenApp(t, goldenObjects(t, "owned-cluster.yaml"))
	state := a.advance(goldenState(t, "state-owned.json"))
	a.waiting(state, sync.WaitForHook, jobKey("check"))
	a.cluster.Release(jobKey("check"))
	a.succeeded(a.advance(state))
	assert.ElementsMatch(t, []string{"patch check", "delete old"}, a.writes())

	changes := a.plan(prune).Changes()
	require.Len(t, changes, 1, "the unchanged hook does not run, and the Deployment does not roll")
	assert.Equal(t, jobKey("check"), changes[0].Object)

	a.clock.Step(time.Hour)
	require.NoError(t, a.cluster.Remove(jobKey("seed")))
	assert.Equal(t, sync.Synced, a.compare().Sync, "a Job that its time to live has removed is not missing")
}

func TestTheMarksOfAnOwnedApplicationAreWrittenAsTheyAreStored(t *testing.T) {
	stored := slices.DeleteFunc(goldenObjects(t, "owned-cluster.yaml"), func(obj *unstructured.Unstructured) bool { return obj.GetName() == "old" })
	// The UID of the owner goes into references, and that of the Secret into the Deployment's digest.
	a := ownedGoldenApp(t, slices.DeleteFunc(slices.Clone(stored), func(obj *unstructured.Unstructured) bool {
		return obj.GetKind() != "ServiceAccount" && obj.GetKind() != "Secret"
	}))
	a.cluster.Hold(jobKey("check"))
	a.run(prune)

	marks := func(obj *unstructured.Unstructured) []any {
		annotations := obj.GetAnnotations()
		delete(annotations, "syncline.io/operation")
		ofPods, _, _ := unstructured.NestedStringMap(obj.Object, "spec", "template", "metadata", "annotations")
		return []any{obj.GetLabels(), annotations, ofPods, obj.GetOwnerReferences(), ownManagers(obj)}
	}
	for _, want := range stored {
		got := a.cluster.Object(cluster.KeyOf(want))
		require.NotNil(t, got, want.GetName())
		assert.Equal(t, marks(want), marks(got), want.GetName())
	}
}
