package desired

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/internal/dependson"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/internal/object"
)

// resolveDependencies gives each dependency the namespace that its manifest would get. The annotation is written with
// those namespaces, since it orders deletions when the manifests are gone.
func (o *Object) resolveDependencies(definitions map[schema.GroupKind]*Object, req *Request, scope Scope) {
	o.DependsOn = slices.Clone(o.WrittenDependsOn)
	for i, key := range o.DependsOn {
		namespaced, unknown := scope(key.GroupKind().WithVersion(""))
		switch definition := definitions[key.GroupKind()]; {
		case unknown != nil && definition == nil:
			continue
		case unknown != nil:
			namespaced = crd.Namespaced(definition.Written)
		}
		o.DependsOn[i] = inScope(key, namespaced, req.Namespace)
	}
	if slices.Equal(o.DependsOn, o.WrittenDependsOn) {
		return
	}
	slices.SortFunc(o.DependsOn, cluster.Key.Compare)
	o.DependsOn, o.Body = slices.Compact(o.DependsOn), object.WithOwnMetadata(o.Body)
	metadata := object.Field[map[string]any](o.Body.Object, "metadata")
	annotations := maps.Clone(object.Field[map[string]any](metadata, "annotations"))
	annotations[dependson.Annotation], metadata["annotations"] = dependson.Format(o.DependsOn...), annotations
}

// inScope puts a namespaced object that names no namespace in the destination, and a cluster-scoped one in none.
func inScope(key cluster.Key, namespaced bool, destination string) cluster.Key {
	if !namespaced {
		key.Namespace = ""
	} else if key.Namespace == "" {
		key.Namespace = destination
	}
	return key
}
