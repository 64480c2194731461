package inventory

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func FuzzAnInventoryIsUnusableOrSurvivesAWrite(f *testing.F) {
	const head = `{"version": 1, "app": "shop", "destination": "prod"`
	for _, seed := range []string{
		head + `, "kinds": [{"group": "apps", "kind": "Deployment", "namespace": "prod"}, {"kind": "Namespace"}], "namespaces": ["a"]}`,
		head + `, "patched": [{"kind": "ConfigMap", "namespace": "b", "name": "c"}], "later": true}`,
		head + `, "kinds": 7}`, `{"version": 2, "kinds": 7}`, "null", "",
	} {
		f.Add(seed)
	}
	store := Store{App: "shop", Destination: "prod", Namespace: "prod"}
	f.Fuzz(func(t *testing.T, text string) {
		stored := &unstructured.Unstructured{Object: map[string]any{"data": map[string]any{dataKey: text}}}
		stored.SetLabels(map[string]string{idLabel: store.SetID()})
		contents, err := store.decode(stored)
		if err != nil {
			require.ErrorIs(t, err, ErrUnusable)
			require.True(t, contents.IsEmpty())
			return
		}
		written, err := store.encode(stored, contents.Union(Contents{}))
		require.NoError(t, err)
		again, err := store.decode(written)
		require.NoError(t, err)
		require.True(t, contents.Minus(again).IsEmpty(), "a place was forgotten")
		require.True(t, again.Minus(contents).IsEmpty(), "a place was made up")
	})
}
