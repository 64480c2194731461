package inventory

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/testkit/golden"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestEveryStoredFieldIsInAGoldenFile(t *testing.T) {
	golden.Check[document](t, golden.Read(t, "testdata/v1/inventory*.json"))
	golden.Check[Claim](t, golden.Read(t, "testdata/v1/claim*.json"))
	golden.Check[Outcomes](t, golden.Read(t, "testdata/v1/outcomes*.json"))
}

func TestAStoredInventoryLosesNothingInAWrite(t *testing.T) {
	file := func(name string) []byte { return golden.Read(t, "testdata/v1/"+name)[0] }
	c := fake.New(fake.Config{Namespaces: []string{"prod"}})
	s := Store{Cluster: c, App: "shop", Destination: "prod", Namespace: "prod"}
	require.NoError(t, c.Add(&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": map[string]any{"name": "syncline-shop", "namespace": "prod", "labels": map[string]any{idLabel: s.SetID()}},
		"data":     map[string]any{"inventory.json": string(file("inventory.json"))},
		"binaryData": map[string]any{
			"claim.json":    base64.StdEncoding.EncodeToString(file("claim.json")),
			"outcomes.json": base64.StdEncoding.EncodeToString(file("outcomes.json")),
		},
	}}))
	loaded, err := s.Load(t.Context())
	require.NoError(t, err)

	// In a new ConfigMap nothing is left over from the old one.
	require.NoError(t, c.Remove(s.Key()))
	loaded.stored = nil
	_, err = s.write(t.Context(), loaded, loaded.Contents)
	require.NoError(t, err)

	written := c.Object(s.Key()).Object
	text, _, _ := unstructured.NestedString(written, "data", "inventory.json")
	assert.JSONEq(t, string(file("inventory.json")), text)
	binary, _, _ := unstructured.NestedStringMap(written, "binaryData")
	require.Len(t, binary, 2)
	for key, encoded := range binary {
		data, err := base64.StdEncoding.DecodeString(encoded)
		require.NoError(t, err)
		assert.JSONEq(t, string(file(key)), string(data))
	}
}
