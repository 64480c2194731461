package jsonvalue

import (
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/internal/testkit"
)

func anyValue(t *rapid.T, depth int) any {
	switch kind := rapid.IntRange(0, 2).Draw(t, "kind"); {
	case kind == 0 && depth > 0:
		return anyFields(t, depth-1)
	case kind == 1 && depth > 0:
		items := make([]any, rapid.IntRange(0, 2).Draw(t, "length"))
		for i := range items {
			items[i] = anyValue(t, depth-1)
		}
		return items
	default: // nil and 0.0 have the same hash
		return rapid.SampledFrom([]any{nil, 0.0, int64(0), int64(1), 0.5, true, false, "", "a"}).Draw(t, "scalar")
	}
}

func anyFields(t *rapid.T, depth int) map[string]any {
	fields := map[string]any{}
	for _, key := range rapid.SliceOfN(rapid.SampledFrom([]string{"", "a", "b"}), 0, 3).Draw(t, "keys") {
		fields[key] = anyValue(t, depth)
	}
	return fields
}

func TestAPoolsCopiesEqualTheirOriginals(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		var pool Pool
		var originals, copies []map[string]any
		for range 20 {
			original := anyFields(t, 3)
			originals, copies = append(originals, original), append(copies, pool.Copy(original))
		}
		require.Equal(t, originals, copies)
	})
}

func TestAPoolSharesWithItsCopiesOnly(t *testing.T) {
	object := func(name string) map[string]any {
		return map[string]any{"name": name, "spec": map[string]any{"ports": []any{map[string]any{"port": int64(80)}}}}
	}
	var pool Pool
	original := object("a")
	first, second := pool.Copy(original), pool.Copy(object("b"))
	assert.Equal(t, reflect.ValueOf(first["spec"]).Pointer(), reflect.ValueOf(second["spec"]).Pointer())
	clear(original["spec"].(map[string]any))
	assert.Equal(t, object("a"), first)
}

func TestAPoolForgetsWhatDoesNotRecur(t *testing.T) {
	var pool Pool
	common := func() any { return pool.Copy(map[string]any{"spec": map[string]any{"a": "b"}})["spec"] }
	first := common()
	for i := range 100 {
		pool.Copy(map[string]any{"data": strconv.Itoa(i) + strings.Repeat("x", generationSize/10)})
		require.True(t, identical(first, common()))
	}
	assert.Less(t, len(pool.recent)+len(pool.earlier), 50)
}
