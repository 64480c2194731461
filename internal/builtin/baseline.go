package builtin

import (
	_ "embed" // for the baseline
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// baselineText lists the fields that every supported server knows and stores: those in the stable API versions of the
// oldest supported Kubernetes, less those behind a feature gate or removed later. TestBaseline in internal/e2e writes it,
// and checks it against each server. A line has a type and its fields, each as name, name=Type or, for a map, name=*Type.
//
//go:embed baseline.txt
var baselineText string

// baseType holds the fields of a type in the baseline.
type baseType map[string]baseField

type baseField struct {
	// inner is the type of the value, or of the items of a list or map. It is nil if there are no fields below.
	inner baseType
	isMap bool
}

var baseline = sync.OnceValue(func() map[string]baseType {
	types := map[string]baseType{}
	named := func(name string) baseType {
		if name != "" && types[name] == nil {
			types[name] = baseType{}
		}
		return types[name]
	}
	for line := range strings.Lines(baselineText) {
		words := strings.Fields(line)
		fields := named(words[0])
		for _, word := range words[1:] {
			name, inner, _ := strings.Cut(word, "=")
			inner, isMap := strings.CutPrefix(inner, "*")
			fields[name] = baseField{inner: named(inner), isMap: isMap}
		}
	}
	return types
})

// baseTypeOf returns a kind's type in the baseline. For a kind that the baseline lacks, it has only the fields that all
// objects have.
func baseTypeOf(gvk schema.GroupVersionKind) baseType {
	group, _, _ := strings.Cut(gvk.Group, ".")
	name := gvk.Kind
	if group != "" {
		name = group + "/" + gvk.Version + "." + name
	}
	if root := baseline()[name]; root != nil {
		return root
	}
	return baseType{"apiVersion": {}, "kind": {}, "metadata": {inner: baseline()["ObjectMeta"]}, "status": {}}
}
