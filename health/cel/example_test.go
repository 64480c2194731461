package cel_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health/cel"
)

func Example() {
	rules, err := cel.Parse([]byte(`
healthCheckExprs:
  - apiVersion: example.com/v1
    kind: Database
    suspended: spec.?hibernate.orValue(false)
    failed: status.phase == 'Failed'
    current: status.phase == 'Online'
    message: status.?detail
`))
	if err != nil {
		log.Fatal(err)
	}
	assessor, err := cel.Compile(rules)
	if err != nil {
		log.Fatal(err)
	}
	result := assessor.Assess(&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1",
		"kind":       "Database",
		"spec":       map[string]any{},
		"status":     map[string]any{"phase": "Failed", "detail": "the disk is full"},
	}})
	fmt.Println(result.Status, "-", result.Message)
	// Output: Degraded - the disk is full
}
