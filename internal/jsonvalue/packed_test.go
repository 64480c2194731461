package jsonvalue

import (
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/internal/testkit"
)

func TestPackingKeepsAnObjectAndTellsItFromOthers(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		object, other := anyFields(t, 3), anyFields(t, 1)
		kept := Keep(object)
		require.Equal(t, object, kept.Unpack())
		for _, other := range []map[string]any{other, kept.Unpack(), {"a": object}} {
			equal := reflect.DeepEqual(object, other)
			require.Equal(t, equal, kept.Holds(other))
			require.Equal(t, equal, kept == Keep(other))
			require.Equal(t, equal, Hash(object) == Hash(other))
		}
	})
}

func TestPackingKeepsRareValues(t *testing.T) {
	values := []any{
		nil, map[string]any(nil), map[string]any{}, []any(nil), []any{}, int64(-1), int64(math.MinInt64), int64(math.MaxInt64),
		int64(2), 2.0, math.Inf(1), "\x00\xff", strings.Repeat("x", 1<<15),
	}
	for i, value := range values {
		kept := Keep(map[string]any{"v": value, "w": "after"})
		for j, other := range values {
			object := map[string]any{"v": other, "w": "after"}
			assert.Equal(t, i == j, kept.Holds(object), "%d and %d", i, j)
			assert.Equal(t, i == j, reflect.DeepEqual(object, kept.Unpack()), "%d and %d", i, j)
		}
	}
}

func TestWhatJSONDoesNotGiveIsNotPacked(t *testing.T) {
	endless := map[string]any{}
	endless["self"] = endless
	for _, object := range []map[string]any{endless, {"a": []any{1}}, {"a": []string{"b"}}} {
		kept := Keep(object)
		assert.True(t, kept.IsZero())
		assert.False(t, kept.Holds(object))
	}
}
