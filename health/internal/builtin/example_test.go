package builtin_test

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health/internal/builtin"
	"github.com/syncline-io/syncline/health/internal/check"
)

func ExampleRuleFor() {
	rule := builtin.RuleFor(schema.GroupKind{Kind: "PersistentVolumeClaim"})
	result := rule(check.Read(map[string]any{"status": map[string]any{"phase": "Bound"}}, nil))
	fmt.Printf("%s: %s\n", result.Status, result.Message)
	// Output: Healthy: the claim is bound
}
