package sync_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/internal/testkit/golden"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// The files in testdata/v1 are what format 1 stores. They are never rewritten: a new format adds a directory.
func goldenFile(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "v1", name))
	require.NoError(t, err)
	return data
}

func goldenState(t *testing.T, name string) (state sync.State) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(goldenFile(t, name)))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&state))
	return state
}

func goldenObjects(t *testing.T, name string) (objects []*unstructured.Unstructured) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal(goldenFile(t, name), &objects))
	return objects
}

// goldenApp has the cluster at the moment of state.json, when a sync of manifests.yaml waits for its hook.
func goldenApp(t *testing.T) *app {
	t.Helper()
	a := newApp(t, string(goldenFile(t, "manifests.yaml")))
	a.restore(goldenObjects(t, "cluster.yaml"))
	return a
}

// restore adds objects with their managedFields.
func (a *app) restore(objects []*unstructured.Unstructured) {
	a.t.Helper()
	for _, obj := range objects {
		require.NoError(a.t, a.cluster.Add(obj))
		require.NoError(a.t, a.cluster.Edit(cluster.KeyOf(obj), "restorer", func(added *unstructured.Unstructured) {
			added.SetManagedFields(obj.GetManagedFields())
		}))
	}
}

func TestEveryStoredFieldOfAStateIsInAGoldenFile(t *testing.T) {
	golden.Check[sync.State](t, golden.Read(t, "testdata/v1/state*.json"))
}

func TestAStoredOperationGoesOnAndItsObjectsAreKnown(t *testing.T) {
	a := goldenApp(t)
	state := goldenState(t, "state.json")
	hook := state.Hooks[0].Object
	a.waiting(a.advance(state), sync.WaitForHook, hook)
	require.Empty(t, a.cluster.Writes())

	a.cluster.Release(hook)
	a.succeeded(a.advance(state))
	require.Equal(t, []string{"patch " + hook.Name, "create last"}, a.writes())
	require.Len(t, a.plan(prune).Changes(), 1, "only the hook is written again")

	var removed []string
	for _, task := range a.desire().plan(sync.Request{Prune: true, AllowEmpty: true}).Changes() {
		removed = append(removed, string(task.Action)+" "+task.Object.Name)
	}
	require.ElementsMatch(t, []string{"Delete client-side", "Delete server-side", "Delete last", "Delete own", "Release patched"}, removed)
}

func TestMarksAndTheInventoryAreWrittenAsTheyAreStored(t *testing.T) {
	a, state := newApp(t, string(goldenFile(t, "manifests.yaml"))), goldenState(t, "state.json")
	a.add(configMap("patched", "theirs"))
	a.cluster.Hold(jobKey("migrate-*"))
	first := a.start(prune)
	first.ID = state.ID
	now := a.advance(first)
	require.Equal(t, state.Digest, now.Digest)
	require.Equal(t, state.Hooks[0].Object, now.Hooks[0].Object)

	for _, want := range goldenObjects(t, "cluster.yaml") {
		got := a.cluster.Object(cluster.KeyOf(want))
		require.NotNil(t, got, want.GetName())
		require.Equal(t, want.GetLabels(), got.GetLabels())
		require.Equal(t, want.GetAnnotations(), got.GetAnnotations())
		require.Equal(t, want.GetFinalizers(), got.GetFinalizers())
		require.Equal(t, want.Object["data"], got.Object["data"])
		require.Equal(t, ownManagers(want), ownManagers(got))
	}
}

func ownManagers(obj *unstructured.Unstructured) (managers []string) {
	for _, entry := range obj.GetManagedFields() {
		if strings.HasPrefix(entry.Manager, "syncline") {
			managers = append(managers, entry.Manager+" "+string(entry.Operation))
		}
	}
	return managers
}

func FuzzStepTakesAnyState(f *testing.F) {
	for _, name := range []string{"state.json", "state-every-field.json", "state-added-fields.json"} {
		data, err := os.ReadFile(filepath.Join("testdata", "v1", name))
		require.NoError(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var state sync.State
		if json.Unmarshal(data, &state) != nil {
			return
		}
		a := goldenApp(t)
		for range 4 {
			result, _ := a.context().Step(t.Context(), state)
			state = stored(t, result.State)
		}
		if !state.Request.Delete {
			require.True(t, a.exists(configMapKey("client-side")), "a desired object was deleted")
		}
		require.True(t, a.exists(configMapKey("patched")), "someone else's object was deleted")
	})
}
