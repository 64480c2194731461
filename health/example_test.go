package health_test

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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

func ExampleAssessorFunc() {
	assessor := health.AssessorFunc(func(obj *unstructured.Unstructured) health.Result {
		if obj == nil || obj.GetKind() != "Database" || obj.GetDeletionTimestamp() != nil {
			return health.Assess(obj)
		}
		if state, _, _ := unstructured.NestedString(obj.Object, "status", "state"); state != "online" {
			return health.Result{Status: health.Progressing, Message: "the database is not online"}
		}
		return health.Result{Status: health.Healthy}
	})

	database := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Database"}}
	fmt.Println(assessor.Assess(database).Message)
	// Output: the database is not online
}

func ExampleWorst() {
	fmt.Println(health.Worst(health.Healthy, "", health.Degraded, health.Progressing))
	// Output: Degraded
}
