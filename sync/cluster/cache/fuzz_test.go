package cache

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/syncline-io/syncline/internal/jsonvalue"
)

func FuzzAPackedObjectComesBackWhole(f *testing.F) {
	f.Add(`{"metadata": {"uid": "u", "managedFields": [{"fieldsV1": {"f:a": {}}}, {"fieldsV1": {"f:a": {}}}]}, "spec": {"a": [1, -1, 1.5, 1e300, null, true, "", [], {}]}}`)
	f.Add(`{"metadata": {"managedFields": []}, "": "\u0000", "n": -9223372036854775808}`)
	f.Add(`{"metadata": 1}`)
	f.Fuzz(func(t *testing.T, text string) {
		var given, want map[string]any
		if utiljson.Unmarshal([]byte(text), &given) != nil || given == nil {
			return
		}
		require.NoError(t, utiljson.Unmarshal([]byte(text), &want))
		kept := newContent(&unstructured.Unstructured{Object: given}, &jsonvalue.Pool{})
		require.Equal(t, want, given, "packing has changed the object")
		own := kept.own()
		require.Equal(t, want, own)
		if packed, ok := jsonvalue.Pack(want); ok {
			require.True(t, packed.Holds(own))
		}
		wipe(given)
		wipe(own)
		require.Equal(t, want, kept.shared(), "the cache shares memory with a caller")
	})
}

func wipe(value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			wipe(field)
		}
		clear(value)
	case []any:
		for _, item := range value {
			wipe(item)
		}
		clear(value)
	}
}
