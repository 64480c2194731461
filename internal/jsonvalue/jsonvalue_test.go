package jsonvalue_test

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/internal/jsonvalue"
	"github.com/syncline-io/syncline/internal/testkit"
)

func Example() {
	first := map[string]any{"name": "a", "labels": map[string]any{"app": "web"}}
	second, _ := jsonvalue.Copy(first)
	second["name"] = "b"
	jsonvalue.Share(second, first)
	fmt.Println(second, reflect.ValueOf(first["labels"]).Pointer() == reflect.ValueOf(second["labels"]).Pointer())
	// Output: map[labels:map[app:web] name:b] true
}

func objects(depth int) *rapid.Generator[map[string]any] {
	values := rapid.SampledFrom([]any{nil, "", "1", true, int64(1), 1.5})
	if depth > 0 {
		values = rapid.OneOf(values, objects(depth-1).AsAny(), rapid.SliceOfN(objects(depth-1).AsAny(), 0, 2).AsAny())
	}
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b"}), values, 0, 2)
}

func throughJSON(t require.TestingT, object map[string]any) (out map[string]any) {
	data, err := json.Marshal(object)
	require.NoError(t, err)
	require.NoError(t, utiljson.Unmarshal(data, &out))
	return out
}

func TestCopyingAndSharingChangeNoValue(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		object, like := objects(3).Draw(t, "object"), objects(3).Draw(t, "like")
		wantObject, wantLike := throughJSON(t, object), throughJSON(t, like)
		copied, plain := jsonvalue.Copy(object)
		require.True(t, plain)
		jsonvalue.Share(copied, like)
		require.Equal(t, wantObject, copied)
		require.Equal(t, wantLike, like)
	})
}

func TestCopyRefusesWhatJSONWouldChange(t *testing.T) {
	cycle := map[string]any{}
	cycle["self"] = cycle
	for _, value := range []any{1, 2.0, math.NaN(), math.Inf(1), []string{"a"}, []any(nil), map[string]any(nil), cycle} {
		_, plain := jsonvalue.Copy(map[string]any{"list": []any{value}})
		require.False(t, plain, "%T", value)
	}
}
