package fake

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
)

// registry knows the kinds of a cluster.
type registry struct {
	// versions has each kind's versions, the preferred one first. It includes the kinds of CRDs that are not established.
	versions map[schema.GroupKind][]*kind
	broken   map[string]error
	strict   bool
	// discovery caches the result of discover. It is reset to nil by any change.
	discovery *cluster.Discovery
}

func newRegistry() *registry {
	return &registry{versions: builtinKinds(), broken: map[string]error{}}
}

// find returns a served kind. An empty version asks for the preferred one.
func (r *registry) find(gvk schema.GroupVersionKind) (*kind, error) {
	for _, k := range r.versions[gvk.GroupKind()] {
		if k.served && (gvk.Version == "" || gvk.Version == k.gvk.Version) {
			return k, nil
		}
	}
	return nil, cluster.KindNotServed(gvk)
}

// reach is like find, but fails if the group is broken. Requests use it.
func (r *registry) reach(gvk schema.GroupVersionKind) (*kind, error) {
	if err := r.outage(gvk.GroupVersion()); err != nil {
		return nil, err
	}
	return r.find(gvk)
}

// outage returns a ServiceUnavailable error if the group is broken, and otherwise nil.
func (r *registry) outage(gv schema.GroupVersion) error {
	if cause := r.broken[gv.Group]; cause != nil {
		return apierrors.NewServiceUnavailable(fmt.Sprintf("discovery of %s failed: %v", gv, cause))
	}
	return nil
}

// servedIn returns the kinds of a group version in the order of their names, even if the group is broken.
func (r *registry) servedIn(gv schema.GroupVersion) (kinds []*kind) {
	for _, versions := range r.versions {
		for _, k := range versions {
			if k.served && k.gvk.GroupVersion() == gv {
				kinds = append(kinds, k)
			}
		}
	}
	slices.SortFunc(kinds, func(a, b *kind) int { return cmp.Compare(a.plural, b.plural) })
	return kinds
}

// of returns the kind of a stored object, served or not.
func (r *registry) of(obj *unstructured.Unstructured) *kind {
	gvk := obj.GroupVersionKind()
	versions := r.versions[gvk.GroupKind()]
	for _, k := range versions {
		if k.gvk == gvk {
			return k
		}
	}
	// The CRD has dropped the version in which the object was written.
	return versions[0]
}

// scope drops the namespace from the key of a cluster-scoped object.
func (r *registry) scope(key cluster.Key) cluster.Key {
	if versions := r.versions[key.GroupKind()]; len(versions) > 0 {
		return versions[0].key(key.Namespace, key.Name)
	}
	return key
}

// define replaces the versions of a kind. With no versions, it removes the kind.
func (r *registry) define(gk schema.GroupKind, versions []*kind) {
	r.discovery = nil
	if len(versions) == 0 {
		delete(r.versions, gk)
		return
	}
	for _, k := range versions {
		k.strict = r.strict
	}
	r.versions[gk] = versions
}

func (r *registry) setBroken(group string, cause error) {
	r.discovery = nil
	if cause == nil {
		delete(r.broken, group)
		return
	}
	r.broken[group] = cause
}

func (r *registry) discover() *cluster.Discovery {
	if r.discovery != nil {
		return r.discovery
	}
	d := &cluster.Discovery{Failed: map[schema.GroupVersion]error{}}
	unseen := maps.Clone(r.broken)
	for _, gk := range slices.SortedFunc(maps.Keys(r.versions), compareKinds) {
		for _, k := range r.versions[gk] {
			if !k.served {
				continue
			}
			if cause := r.broken[gk.Group]; cause != nil {
				d.Failed[k.gvk.GroupVersion()] = cause
				delete(unseen, gk.Group)
				continue
			}
			d.Resources = append(d.Resources, cluster.Resource{GVK: k.gvk, Plural: k.plural, Namespaced: k.is(namespaced)})
		}
	}
	for group, cause := range unseen {
		d.Failed[schema.GroupVersion{Group: group, Version: "v1"}] = cause
	}
	r.discovery = d
	return d
}

func compareKinds(a, b schema.GroupKind) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
}

// resourceOf returns the name that RBAC has for a kind. It is the usual plural if no CRD defines the kind yet.
func (r *registry) resourceOf(gk schema.GroupKind) schema.GroupResource {
	if versions := r.versions[gk]; len(versions) > 0 {
		return versions[0].resource()
	}
	return schema.GroupResource{Group: gk.Group, Resource: pluralOf(gk.WithVersion(""))}
}
