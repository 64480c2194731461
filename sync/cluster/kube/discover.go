package kube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/syncline-io/syncline/sync/cluster"
)

// discoveryTimeout bounds each discovery request, because no single caller's deadline does.
const discoveryTimeout = 30 * time.Second

// Discover implements [cluster.Cluster]. The answer is remembered until a refresh is asked for, or a request meets
// a kind that has come or gone; if a group failed, for 30 seconds at most. A refresh reflects the server at some
// moment after the call began.
func (c *Cluster) Discover(ctx context.Context, req cluster.DiscoverRequest) (*cluster.Discovery, error) {
	load := c.kinds.load
	if req.Refresh {
		load = c.kinds.refresh
	}
	kinds, err := load(ctx)
	if err != nil {
		return nil, err
	}
	return kinds.discovery, nil
}

// discoverer asks a server what it serves.
type discoverer struct {
	client discovery.DiscoveryInterface
	// cache is the client's own cache, if it has one.
	cache discovery.CachedDiscoveryInterface
	// roots reads /api and /apis directly. It is nil if the discovery client has a cache or settings of its own, and so must
	// send the requests itself.
	roots rest.Interface
	slots slots
}

// listing is the server's answers to discovery, before they become a [cluster.Discovery].
type listing struct {
	groups    []metav1.APIGroup
	resources map[schema.GroupVersion]*metav1.APIResourceList
	failed    map[schema.GroupVersion]error
}

func (d discoverer) discover(ctx context.Context) (*cluster.Discovery, error) {
	if d.cache != nil {
		d.cache.Invalidate()
	}
	found := listing{
		resources: map[schema.GroupVersion]*metav1.APIResourceList{},
		failed:    map[schema.GroupVersion]error{},
	}
	var err error
	if d.roots != nil {
		err = d.readRoots(ctx, &found)
	} else {
		err = d.request(ctx, func(ctx context.Context) error { return d.readGroups(ctx, &found) })
	}
	if apierrors.IsNotFound(err) {
		// Passed on as it is, this would read as "no such object" to the caller of Get or Delete.
		err = apierrors.NewServiceUnavailable("the address does not answer like a Kubernetes API server: " + err.Error())
	}
	if err != nil {
		return nil, fmt.Errorf("discovering the cluster's kinds: %w", err)
	}
	d.readRemainingVersions(ctx, &found)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return found.discovery(), nil
}

func (d discoverer) request(ctx context.Context, send func(context.Context) error) error {
	return d.slots.doHarmless(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
		defer cancel()
		return send(ctx)
	})
}

// readGroups learns the groups and, where the server has aggregated discovery, their resources too.
func (d discoverer) readGroups(ctx context.Context, into *listing) error {
	found, err := await(ctx, func() (found listing, err error) {
		var groups *metav1.APIGroupList
		if aggregated, ok := d.client.(discovery.AggregatedDiscoveryInterface); ok {
			groups, found.resources, found.failed, err = aggregated.GroupsAndMaybeResources()
		} else {
			groups, err = d.client.ServerGroups()
		}
		if err == nil {
			found.groups = groups.Groups
		}
		return found, err
	})
	into.add(found)
	return err
}

func (d discoverer) readVersion(ctx context.Context, gv schema.GroupVersion) (*metav1.APIResourceList, error) {
	if d.roots == nil {
		return await(ctx, func() (*metav1.APIResourceList, error) { return d.client.ServerResourcesForGroupVersion(gv.String()) })
	}
	list := &metav1.APIResourceList{}
	return list, d.roots.Get().AbsPath(pathOf(gv)).Do(ctx).Into(list)
}

// pathOf returns the URL path of a group version, without the first slash.
func pathOf(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return path.Join("api", gv.Version)
	}
	return path.Join("apis", gv.Group, gv.Version)
}

// await stops waiting for a call of a discovery client when ctx ends. Those calls take no context, so the call
// itself goes on until the client's own timeout.
func await[T any](ctx context.Context, call func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// readRemainingVersions asks for each group version whose resources did not come with the groups. client-go's
// helper for this would send all of those requests at once, whatever the bound.
func (d discoverer) readRemainingVersions(ctx context.Context, into *listing) {
	remaining := slices.DeleteFunc(into.versions(), func(gv schema.GroupVersion) bool {
		return into.resources[gv] != nil || into.failed[gv] != nil
	})
	lists := make([]*metav1.APIResourceList, len(remaining))
	failures := make([]error, len(remaining))
	var requests sync.WaitGroup
	for i, gv := range remaining {
		requests.Go(func() {
			failures[i] = d.request(ctx, func(ctx context.Context) (err error) {
				lists[i], err = d.readVersion(ctx, gv)
				return err
			})
		})
	}
	requests.Wait()
	for i, gv := range remaining {
		if failures[i] != nil {
			into.failed[gv] = failures[i]
		} else {
			into.resources[gv] = lists[i]
		}
	}
}

func (l *listing) add(part listing) {
	l.groups = append(l.groups, part.groups...)
	maps.Copy(l.resources, part.resources)
	maps.Copy(l.failed, part.failed)
}

// versions returns the group versions by group name, each group's preferred version first.
func (l *listing) versions() []schema.GroupVersion {
	var all []schema.GroupVersion
	for _, group := range l.groups {
		first := len(all)
		for _, v := range group.Versions {
			position := len(all)
			if v.Version == group.PreferredVersion.Version {
				position = first
			}
			all = slices.Insert(all, position, schema.GroupVersion{Group: group.Name, Version: v.Version})
		}
	}
	slices.SortStableFunc(all, func(a, b schema.GroupVersion) int { return cmp.Compare(a.Group, b.Group) })
	return all
}

func (l *listing) discovery() *cluster.Discovery {
	result := &cluster.Discovery{}
	if len(l.failed) > 0 {
		result.Failed = l.failed
	}
	for _, gv := range l.versions() {
		if list := l.resources[gv]; list != nil {
			result.Resources = append(result.Resources, kindsOf(gv, list.APIResources)...)
		}
	}
	return result
}

// kindsOf returns one resource for each kind. Where several share a kind, as OpenShift's templates and
// processedtemplates do, the one with the most verbs is the one that stores the objects.
func kindsOf(gv schema.GroupVersion, listed []metav1.APIResource) []cluster.Resource {
	byKind := map[string]metav1.APIResource{}
	for _, r := range listed {
		if strings.Contains(r.Name, "/") {
			continue
		}
		if rival, taken := byKind[r.Kind]; !taken || len(r.Verbs) > len(rival.Verbs) {
			byKind[r.Kind] = r
		}
	}
	resources := make([]cluster.Resource, 0, len(byKind))
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		r := byKind[kind]
		resources = append(resources, cluster.Resource{GVK: gv.WithKind(kind), Plural: r.Name, Namespaced: r.Namespaced})
	}
	return resources
}
