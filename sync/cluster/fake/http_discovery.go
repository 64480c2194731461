package fake

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/version"

	"github.com/syncline-io/syncline/sync/cluster"
)

var aggregatedGVK = apidiscoveryv2.SchemeGroupVersion.WithKind("APIGroupDiscoveryList")

const aggregatedContentType = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

// discover answers for /api, /apis, a group or a group version.
func (h httpCall) discover(ctx context.Context, at []string) (any, error) {
	form, err := h.acceptedForm(aggregatedGVK)
	if err != nil {
		return nil, err
	}
	kinds := h.cluster.kinds
	return serve(ctx, h.cluster, Request{Verb: VerbDiscover}, func() (any, error) {
		if gv, _, ok := cutGroupVersion(at); ok {
			return h.resourceList(gv)
		}
		groups := slices.DeleteFunc(kinds.apiGroups(), func(g metav1.APIGroup) bool { return (g.Name == "") != (at[0] == "api") })
		switch {
		case len(at) > 1:
			return h.group(groups, at[1])
		case form != "":
			return encodeAnswer(aggregatedContentType, kinds.aggregated(groups))
		case at[0] == "api":
			return metav1.APIVersions{TypeMeta: metav1.TypeMeta{Kind: "APIVersions"}, Versions: []string{"v1"}}, nil
		}
		return metav1.APIGroupList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroupList"}, Groups: groups}, nil
	})
}

func (h httpCall) group(groups []metav1.APIGroup, name string) (any, error) {
	for _, group := range groups {
		if group.Name == name {
			group.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroup"}
			return group, nil
		}
	}
	return nil, h.unknownPath()
}

func (h httpCall) resourceList(gv schema.GroupVersion) (any, error) {
	if err := h.cluster.kinds.outage(gv); err != nil {
		return nil, err
	}
	resources := h.cluster.kinds.apiResources(gv)
	if len(resources) == 0 {
		return nil, h.unknownPath()
	}
	return metav1.APIResourceList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: gv.String(), APIResources: resources,
	}, nil
}

// groupVersions returns the group versions that are served or broken, by group and with the preferred version first.
func (r *registry) groupVersions() []schema.GroupVersion {
	found := r.discover()
	all := sets.KeySet(found.Failed).Insert(authorizationv1.SchemeGroupVersion)
	for _, resource := range found.Resources {
		all.Insert(resource.GVK.GroupVersion())
	}
	return slices.SortedFunc(maps.Keys(all), func(a, b schema.GroupVersion) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), version.CompareKubeAwareVersionStrings(b.Version, a.Version))
	})
}

func (r *registry) apiGroups() (groups []metav1.APIGroup) {
	for _, gv := range r.groupVersions() {
		entry := metav1.GroupVersionForDiscovery{GroupVersion: gv.String(), Version: gv.Version}
		if len(groups) == 0 || groups[len(groups)-1].Name != gv.Group {
			groups = append(groups, metav1.APIGroup{Name: gv.Group, PreferredVersion: entry})
		}
		last := &groups[len(groups)-1]
		last.Versions = append(last.Versions, entry)
	}
	return groups
}

// apiResources lists each resource of a group version, followed by its subresources.
func (r *registry) apiResources(gv schema.GroupVersion) (resources []metav1.APIResource) {
	if gv == authorizationv1.SchemeGroupVersion {
		return accessReviews
	}
	for _, k := range r.servedIn(gv) {
		resources = append(resources, metav1.APIResource{
			Name: k.plural, SingularName: strings.ToLower(k.gvk.Kind), Kind: k.gvk.Kind, Namespaced: k.is(namespaced), Verbs: k.verbs(),
		})
		for _, name := range k.subresources() {
			sub := metav1.APIResource{Name: k.plural + "/" + name, Kind: k.gvk.Kind, Namespaced: k.is(namespaced), Verbs: []string{"get", "patch", "update"}}
			if name == scaleSubresource {
				sub.Group, sub.Version, sub.Kind = scaleGVK.Group, scaleGVK.Version, scaleGVK.Kind
			}
			resources = append(resources, sub)
		}
	}
	return resources
}

func (k *kind) verbs() []string {
	if k.gvk.GroupKind() == namespaceKind {
		return []string{"create", "delete", "get", "list", "patch", "update", "watch"}
	}
	return []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}
}

func (k *kind) subresources() (names []string) {
	if k.scale != nil {
		names = append(names, scaleSubresource)
	}
	if k.is(hasStatus) {
		names = append(names, statusSubresource)
	}
	return names
}

// aggregated returns groups with all their resources, which saves a client one request for each version.
func (r *registry) aggregated(groups []metav1.APIGroup) *apidiscoveryv2.APIGroupDiscoveryList {
	list := &apidiscoveryv2.APIGroupDiscoveryList{}
	list.SetGroupVersionKind(aggregatedGVK)
	for _, group := range groups {
		item := apidiscoveryv2.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: group.Name}}
		for _, v := range group.Versions {
			item.Versions = append(item.Versions, r.aggregatedVersion(schema.GroupVersion{Group: group.Name, Version: v.Version}))
		}
		list.Items = append(list.Items, item)
	}
	return list
}

func (r *registry) aggregatedVersion(gv schema.GroupVersion) apidiscoveryv2.APIVersionDiscovery {
	if r.outage(gv) != nil {
		return apidiscoveryv2.APIVersionDiscovery{Version: gv.Version, Freshness: apidiscoveryv2.DiscoveryFreshnessStale}
	}
	var resources []apidiscoveryv2.APIResourceDiscovery
	for _, resource := range r.apiResources(gv) {
		kind := &metav1.GroupVersionKind{Group: resource.Group, Version: resource.Version, Kind: resource.Kind}
		if _, name, isSub := strings.Cut(resource.Name, "/"); isSub {
			parent := &resources[len(resources)-1]
			parent.Subresources = append(parent.Subresources, apidiscoveryv2.APISubresourceDiscovery{Subresource: name, ResponseKind: kind, Verbs: resource.Verbs})
			continue
		}
		scope := apidiscoveryv2.ScopeCluster
		if resource.Namespaced {
			scope = apidiscoveryv2.ScopeNamespace
		}
		resources = append(resources, apidiscoveryv2.APIResourceDiscovery{
			Resource: resource.Name, SingularResource: strings.ToLower(resource.Kind), ResponseKind: kind, Scope: scope, Verbs: resource.Verbs,
		})
	}
	return apidiscoveryv2.APIVersionDiscovery{Version: gv.Version, Resources: resources, Freshness: apidiscoveryv2.DiscoveryFreshnessCurrent}
}

// describe answers for what follows /openapi.
func (h httpCall) describe(ctx context.Context, at []string) (any, error) {
	if len(at) == 0 || at[0] != "v3" {
		return nil, notModelled("OpenAPI before version 3")
	}
	if len(at) == 1 {
		return serve(ctx, h.cluster, Request{Verb: VerbDescribe}, func() (any, error) { return h.cluster.documentIndex(), nil })
	}
	gv, rest, ok := cutGroupVersion(at[1:])
	if !ok || len(rest) > 0 {
		return nil, h.unknownPath()
	}
	description, err := h.cluster.Describe(ctx, cluster.DescribeRequest{GroupVersion: gv})
	return rawAnswer{runtime.ContentTypeJSON, io.NopCloser(bytes.NewReader(description.OpenAPI))}, err
}

func (c *Cluster) documentIndex() map[string]any {
	paths := map[string]any{}
	for _, gv := range c.kinds.groupVersions() {
		if description, err := c.describe(gv); err == nil {
			name := path.Join("apis", gv.Group, gv.Version)
			paths[name] = map[string]string{"serverRelativeURL": "/openapi/v3/" + name + "?hash=" + description.ID}
		}
	}
	return map[string]any{"paths": paths}
}
