package preview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	gosync "sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/internal/secret"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

// Render is one side of a comparison. The zero Render is an application that does not exist.
type Render struct {
	render.Result
	// Namespace is the destination namespace, which is used for the objects that name no namespace.
	Namespace string
}

// Compare returns what changes from base to head, by group, kind, namespace and name. See [diff.Between] for what counts.
//
// A kind is taken to be namespaced unless Kubernetes or a CRD on either side says otherwise. Of an object that appears
// twice the last counts, as in a sync. A Secret's value that is one of [render.Result.Placeholders] on both sides is no change.
func Compare(base, head Render, sensitiveAnnotations ...string) Application {
	scopes := clusterScoped(slices.Concat(base.Manifests, head.Manifests))
	before, after := base.byIdentity(scopes), head.byIdentity(scopes)
	latest := maps.Clone(before)
	maps.Copy(latest, after)
	drawnBefore, drawnAfter := setOf(base.Placeholders), setOf(head.Placeholders)
	app := Application{Base: base.Revision, Revision: head.Revision}
	for _, id := range slices.SortedFunc(maps.Keys(latest), identity.compare) {
		was, is := before[id].Object, after[id].Object
		result := diff.Between(withSameDraw(was, is, drawnBefore, drawnAfter), is, sensitiveAnnotations...)
		o := Object{Key: id.key, Origin: latest[id].Origin, Action: actionOf(result), Diff: result}
		if o.Action == sync.ActionUpdate {
			o.Reason = reasonOf(result.Changes)
		}
		app.Objects = append(app.Objects, o)
	}
	return app
}

func reasonOf(changes []diff.Change) string {
	if len(changes) == 1 {
		return changes[0].Path + " differs"
	}
	return fmt.Sprintf("%s and %d more differ", changes[0].Path, len(changes)-1)
}

// identity identifies an object across two renders. Objects that only have the same generateName are told
// apart by their order.
type identity struct {
	key    cluster.Key
	repeat int
}

func (i identity) compare(other identity) int {
	return cmp.Or(i.key.Compare(other.key), i.repeat-other.repeat)
}

func (r Render) byIdentity(clusterScoped map[schema.GroupKind]bool) map[identity]render.Manifest {
	found, generated := make(map[identity]render.Manifest, len(r.Manifests)), map[cluster.Key]int{}
	for _, m := range r.Manifests {
		id := identity{key: cluster.KeyOf(m.Object)}
		id.key.Namespace = cmp.Or(id.key.Namespace, r.Namespace)
		if clusterScoped[id.key.GroupKind()] {
			id.key.Namespace = ""
		}
		if id.key.Namespace != m.Object.GetNamespace() {
			m.Object = withOwn(m.Object, "metadata")
			m.Object.SetNamespace(id.key.Namespace)
		}
		if id.key.Name == "" {
			id.key.Name = m.Object.GetGenerateName() + "*"
			id.repeat = generated[id.key]
			generated[id.key]++
		}
		found[id] = m
	}
	return found
}

// withOwn returns a copy of obj in which the entries of some of its maps may be set.
func withOwn(obj *unstructured.Unstructured, fields ...string) *unstructured.Unstructured {
	own := maps.Clone(obj.Object)
	for _, field := range fields {
		if entries, ok := own[field].(map[string]any); ok {
			own[field] = maps.Clone(entries)
		}
	}
	return &unstructured.Unstructured{Object: own}
}

var builtInKinds = gosync.OnceValue(func() []cluster.Resource {
	served, _ := fake.New(fake.Config{}).Discover(context.Background(), cluster.DiscoverRequest{}) // Only an interceptor could fail it.
	return served.Resources
})

func clusterScoped(manifests []render.Manifest) map[schema.GroupKind]bool {
	scopes := map[schema.GroupKind]bool{}
	for _, m := range manifests {
		if m.Object.GroupVersionKind().GroupKind() == (schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}) {
			scopes[crd.Defines(m.Object)] = !crd.Namespaced(m.Object)
		}
	}
	for _, resource := range builtInKinds() {
		scopes[resource.GVK.GroupKind()] = !resource.Namespaced
	}
	return scopes
}

func setOf(values []string) map[string]bool {
	set := make(map[string]bool, len(values))
	for _, value := range values {
		set[value] = true
	}
	return set
}

// withSameDraw returns the Secret base with its randomly generated values replaced by those of head, so
// that they do not show as a change.
func withSameDraw(base, head *unstructured.Unstructured, drawnBefore, drawnAfter map[string]bool) *unstructured.Unstructured {
	if len(drawnBefore) == 0 || base == nil || head == nil || !secret.Is(base) {
		return base
	}
	fields := []string{"data", "stringData"}
	base = withOwn(base, fields...)
	for _, field := range fields {
		before, _ := base.Object[field].(map[string]any)
		after, _ := head.Object[field].(map[string]any)
		for key, value := range before {
			was, _ := value.(string)
			if is, _ := after[key].(string); drawnBefore[was] && drawnAfter[is] {
				before[key] = is
			}
		}
	}
	return base
}
