package inventory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/inventory"
)

func TestAnInventoryIsARecordByItsLabel(t *testing.T) {
	store, c := newStore()
	_, err := store.Change(t.Context(), inventory.Inventory{}, services, nothing)
	require.NoError(t, err)
	stored := c.Object(store.Key())
	assert.True(t, inventory.IsRecord(stored))

	foreign := stored.DeepCopy()
	foreign.SetName("parent-of-another-tool")
	assert.False(t, inventory.IsRecord(foreign))
	stored.SetLabels(nil)
	assert.False(t, inventory.IsRecord(stored))
	assert.False(t, inventory.IsRecord(nil))
}

func TestAHistoryIsARecordByItsKindAndName(t *testing.T) {
	for _, c := range []struct {
		apiVersion, kind, name string
		want                   bool
	}{
		{"v1", "ConfigMap", "syncline.history-shop", true},
		{"v1", "Secret", "syncline.history-shop", true},
		{"v1", "ServiceAccount", "syncline.history-shop", false},
		{"example.com/v1", "Secret", "syncline.history-shop", false},
		{"v1", "Secret", "syncline-history", false},
	} {
		obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": c.apiVersion, "kind": c.kind}}
		obj.SetName(c.name)
		assert.Equal(t, c.want, inventory.IsRecord(obj), c)
	}
}
