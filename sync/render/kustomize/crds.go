package kustomize

import (
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/yaml"
)

// definitions is what matters here of a file in a kustomization's crds.
type definitions map[string]struct {
	Schema struct {
		Properties map[string]struct {
			Ref string `json:"$ref"`
		}
	}
}

// checkDefinitions refuses a kind with a type that contains itself, which Kustomize would follow until the stack
// overflows. Kustomize reports a file that cannot be read.
func checkDefinitions(data []byte) error {
	var all definitions
	_ = yaml.Unmarshal(data, &all)
	finished := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if _, isKind := all[name].Schema.Properties["apiVersion"]; isKind && all.loops(name, finished) {
			return fmt.Errorf("%s has a type that contains itself, which Kustomize cannot read", name)
		}
	}
	return nil
}

// loops searches depth first. A name is in finished from when it is reached, and true once it is left.
func (d definitions) loops(name string, finished map[string]bool) bool {
	if left, reached := finished[name]; reached {
		return !left
	}
	finished[name] = false
	for _, property := range d[name].Schema.Properties {
		if d.loops(property.Ref, finished) {
			return true
		}
	}
	finished[name] = true
	return false
}
