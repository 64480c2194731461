package catalog_test

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health/internal/catalog"
	"github.com/syncline-io/syncline/health/internal/check"
)

func ExampleRuleFor() {
	kind := schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
	obj := check.Read(map[string]any{"spec": map[string]any{"suspend": true}}, catalog.GenerationReaderFor(kind))
	result := catalog.RuleFor(kind)(obj)
	fmt.Printf("%s: %s\n", result.Status, result.Message)
	// Output: Suspended: spec.suspend is true
}
