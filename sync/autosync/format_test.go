package autosync

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/testkit/golden"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func readGolden(t *testing.T, name string, into any) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "v1", name))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, into))
	return string(data)
}

func storeWithInventory(t *testing.T) (clusterStore, *fake.Cluster) {
	t.Helper()
	c := fake.New(fake.Config{Namespaces: []string{"shop"}})
	inventory := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "syncline-shop", "namespace": "shop", "uid": "inventory-uid"},
	}}
	require.NoError(t, c.Add(inventory))
	return newClusterStore(sync.Config{Cluster: c}, cluster.KeyOf(inventory)), c
}

func TestAHistoryOfTheFirstFormatOpensWholeAndIsWrittenTheSame(t *testing.T) {
	configMap, secret := &unstructured.Unstructured{}, &unstructured.Unstructured{}
	readGolden(t, "configmap.json", configMap)
	readGolden(t, "secret.json", secret)
	old, c := storeWithInventory(t)
	require.NoError(t, c.Add(configMap, secret))
	history, err := old.Load(t.Context())
	require.NoError(t, err)
	require.Len(t, history.Entries, 2)
	history.Entries[1].Source.Secret, err = old.LoadSecret(t.Context(), history.Entries[1])
	require.NoError(t, err)
	assert.JSONEq(t, `{"values": "example"}`, string(history.Entries[1].Source.Secret))

	empty, c := storeWithInventory(t)
	history.Token = ""
	require.NoError(t, empty.Save(t.Context(), history))
	for _, want := range []*unstructured.Unstructured{configMap, secret} {
		got := c.Object(cluster.KeyOf(want))
		require.NotNil(t, got)
		assert.Equal(t, want.Object["data"], got.Object["data"])
		assert.Equal(t, want.Object["type"], got.Object["type"])
		assert.Equal(t, want.GetOwnerReferences(), got.GetOwnerReferences())
	}
}

func TestACheckpointOfTheFirstFormatOpensWholeAndIsWrittenTheSame(t *testing.T) {
	var stored checkpoint
	want := readGolden(t, "checkpoint.json", &stored)
	copied := checkpoint{Memory: *stored.Memory.DeepCopy(), Operation: stored.Operation}
	stored.Memory.Contested[0].Advice.Paths[0] = "changed"
	stored.Memory.Contested[0].Advice.Rule.ManagedFieldsManagers[0] = "changed"
	got, err := json.Marshal(copied)
	require.NoError(t, err)
	assert.JSONEq(t, want, string(got))
}

func TestEveryStoredFieldIsInAGoldenFile(t *testing.T) {
	golden.Check[checkpoint](t, golden.Read(t, "testdata/v1/checkpoint*.json"), sync.State{})

	var histories [][]byte
	for _, data := range golden.Read(t, "testdata/v1/configmap*.json") {
		var configMap struct{ Data map[string]string }
		require.NoError(t, json.Unmarshal(data, &configMap))
		histories = append(histories, []byte(configMap.Data["history.json"]))
	}
	golden.Check[document](t, histories)
}

func TestAHistoryWithTheAddedFieldsOpensWholeAndIsWrittenTheSame(t *testing.T) {
	want := &unstructured.Unstructured{}
	readGolden(t, "configmap-added-fields.json", want)
	old, c := storeWithInventory(t)
	require.NoError(t, c.Add(want))
	history, err := old.Load(t.Context())
	require.NoError(t, err)

	empty, c := storeWithInventory(t)
	empty.hasCache, history.Token = true, ""
	require.NoError(t, empty.Save(t.Context(), history))
	got := c.Object(cluster.KeyOf(want))
	require.NotNil(t, got)
	assert.Equal(t, want.Object["data"], got.Object["data"])
	assert.Equal(t, want.GetLabels(), got.GetLabels())
}
