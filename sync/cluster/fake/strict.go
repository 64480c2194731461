package fake

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster/fake/internal/strict"
)

// makeStrict gives the built-in kinds, and all that are defined later, the server's defaults and refusals.
func (r *registry) makeStrict() {
	r.strict = true
	for gk, versions := range r.versions {
		r.define(gk, versions)
	}
}

// fillDefaults sets a strict kind's defaults, as a server does whenever it decodes an object, from a request or from its
// storage.
func (k *kind) fillDefaults(obj *unstructured.Unstructured) {
	switch {
	case !k.strict:
	case k.schema != nil:
		fillSchemaDefaults(obj.Object, k.schema)
	default:
		strict.Default(obj)
	}
}

// prepare gives next the values that a server generates or allocates. live is nil for a new object.
func (c *Cluster) prepare(w write, live, next *unstructured.Unstructured) error {
	if !w.kind.strict || w.subresource == statusSubresource {
		return nil
	}
	return strict.Write{Live: live, Next: next, DryRun: w.dryRun, Stored: c.store.ofKind}.Prepare()
}

// updateNeedsVersion reports whether the kind refuses an update without a resource version.
func (k *kind) updateNeedsVersion() bool {
	return k.is(untyped) || k.strict && k.gvk.Kind == "PodDisruptionBudget"
}

// ofKind returns the stored objects themselves, in key order.
func (s *store) ofKind(gk schema.GroupKind) (objs []*unstructured.Unstructured) {
	for _, key := range s.byKind.sorted(gk) {
		objs = append(objs, s.get(key))
	}
	return objs
}
