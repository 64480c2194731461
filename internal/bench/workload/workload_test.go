package workload_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic/fake"

	"github.com/syncline-io/syncline/internal/bench/workload"
)

var scope = workload.Scope{Namespace: "shop", Prefix: "shop"}

func ExampleScope_Mixed() {
	all, changed := map[string]int{}, map[string]int{}
	next := scope.Mixed(1000, true)
	for i, obj := range scope.Mixed(1000, false) {
		all[obj.GetKind()]++
		if !reflect.DeepEqual(obj, next[i]) {
			changed[obj.GetKind()]++
		}
	}
	fmt.Println(all)
	fmt.Println(changed)
	// Output:
	// map[ConfigMap:500 Deployment:200 Secret:100 Service:200]
	// map[ConfigMap:5 Deployment:2 Secret:1 Service:2]
}

func TestCheckFindsWorkThatWasNotDone(t *testing.T) {
	var live []runtime.Object
	for _, obj := range scope.Mixed(110, false) {
		obj.SetUID("set-by-the-server")
		live = append(live, obj)
	}
	client := fake.NewSimpleDynamicClient(runtime.NewScheme(), live...)

	_, err := workload.Check(t.Context(), client, scope.Mixed(110, false))
	require.NoError(t, err)
	for want, desired := range map[string][]workload.Object{
		"ConfigMap shop/shop-00110 is missing":                 scope.Mixed(111, false),
		"ConfigMap shop/shop-00000 differs from its manifest":  scope.Mixed(110, true),
		"Deployment shop/shop-00101 differs from its manifest": scope.Mixed(110, true)[1:],
	} {
		_, err := workload.Check(t.Context(), client, desired)
		require.EqualError(t, err, want)
	}
}

func TestCheckWavesFindsAnOverlap(t *testing.T) {
	require.NoError(t, workload.Versions{"9", "8", "11", "10"}.CheckWaves(2))
	require.ErrorContains(t, workload.Versions{"10", "8", "11", "9"}.CheckWaves(2), "wave 1 began")
}

func TestOutOfOrderCountsKindsThatComeLate(t *testing.T) {
	require.Zero(t, workload.OutOfOrder([]string{"Secret", "Secret", "Deployment", "Prometheus", "Alertmanager"}))
	require.Equal(t, 2, workload.OutOfOrder([]string{"Service", "Secret", "Prometheus", "Deployment"}))
}
