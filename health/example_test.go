package health_test

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health"
)

func ExampleAssess() {
	result := health.Assess(&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apps/v1",
		"kind":       "Deployment",
		"spec":       map[string]any{"replicas": 3},
		"status":     map[string]any{"replicas": 3, "updatedReplicas": 3, "availableReplicas": 1},
	}})
	fmt.Printf("%s: %s\n", result.Status, result.Message)
	// Output: Progressing: 1 of 3 replicas are available
}

func database(spec, status map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Database", "spec": spec, "status": status}}
}

func ExampleRegistry_With() {
	registry := health.Registry{}.With(schema.GroupKind{Group: "example.com", Kind: "Database"}, health.Chain(
		health.BySuspended{Path: "spec.hibernate"},
		health.ByPhase{MessagePath: "status.detail", Healthy: []string{"Online"}, Degraded: []string{"Failed"}},
	))

	for _, obj := range []*unstructured.Unstructured{
		database(map[string]any{"hibernate": true}, nil),
		database(nil, nil),
		database(nil, map[string]any{"phase": "Failed", "detail": "the disk is full"}),
	} {
		result := registry.Assess(obj)
		fmt.Printf("%s: %s\n", result.Status, result.Message)
	}
	// Output:
	// Suspended: spec.hibernate is true
	// Progressing: the controller has not reported status.phase
	// Degraded: status.phase is Failed: the disk is full
}

func ExampleByConditions() {
	assessor := health.ByConditions{
		Failed:  []health.Condition{{Type: "Provisioned", Status: "False", Reasons: []string{"Invalid*"}}},
		Healthy: []health.Condition{{Type: "Provisioned"}, {Type: "Reachable"}},
	}
	result := assessor.Assess(database(nil, map[string]any{"conditions": []any{
		map[string]any{"type": "Provisioned", "status": "False", "reason": "InvalidSize"},
	}}))
	fmt.Println(result.Status, result.Final, "-", result.Message)
	// Output: Degraded true - Provisioned is False: InvalidSize
}

func ExampleByReplicas() {
	assessor := health.ByReplicas{DesiredPath: "spec.members", CountPaths: []string{"status.online"}}
	fmt.Println(assessor.Assess(database(map[string]any{"members": 3}, map[string]any{"online": 2})).Message)
	// Output: status.online is 2 of 3
}

func ExampleAssessorFunc() {
	registry := health.Registry{}.With(schema.GroupKind{Group: "example.com"}, health.AssessorFunc(func(obj *unstructured.Unstructured) health.Result {
		if lag, _, _ := unstructured.NestedInt64(obj.Object, "status", "lagSeconds"); lag > 60 {
			return health.Result{Status: health.Degraded, Message: "the standby is behind"}
		}
		return health.Result{} // pass on
	}))
	fmt.Println(registry.Assess(database(nil, map[string]any{"lagSeconds": int64(90)})).Message)
	// Output: the standby is behind
}

func ExampleWorst() {
	fmt.Println(health.Worst(health.Healthy, "", health.Degraded, health.Progressing))
	// Output: Degraded
}
