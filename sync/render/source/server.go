package source

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/kubeversion"
	"github.com/syncline-io/syncline/sync/cluster"
)

// server is the cluster as it was when a render began, so that the tool sees what the cache key was made of.
type server struct {
	cluster.Cluster
	release   string
	discovery cluster.Discovery
	observed  bool
}

// Discover returns the APIs that were observed when the render began. Helm's renderer calls it.
func (s *server) Discover(context.Context, cluster.DiscoverRequest) (*cluster.Discovery, error) {
	return &s.discovery, nil
}

// observe asks the cluster for its version and its APIs, each unless the source gives it.
func (j *job) observe(ctx context.Context, refresh bool) (err error) {
	var given Helm
	if j.spec.Helm != nil {
		given = *j.spec.Helm
	} else if k := j.spec.Kustomize; k != nil {
		given = Helm{KubeVersion: k.KubeVersion, APIVersions: k.APIVersions}
	}
	defer func() { j.server.observed = err == nil }()
	j.server = server{Cluster: j.opts.Cluster, release: given.KubeVersion}
	if given.KubeVersion == "" {
		if j.server.release, err = kubeversion.Of(ctx, j.opts.Cluster); err != nil {
			return err
		}
	}
	if j.opts.Cluster == nil || len(given.APIVersions) > 0 {
		return nil
	}
	found, err := j.opts.Cluster.Discover(ctx, cluster.DiscoverRequest{Refresh: refresh})
	if err != nil {
		return fmt.Errorf("discovering the cluster's APIs: %w", err)
	}
	j.server.discovery = j.opts.Cache.mend(j.owner(), *found)
	return nil
}

// mend fills in the group versions that failed with what the application last saw of them. An extension server that
// is down for a while then neither fails the render nor changes it.
func (c *Cache) mend(owner string, found cluster.Discovery) cluster.Discovery {
	if last, ok := c.ready().discoveries.Get(owner); ok && len(found.Failed) > 0 {
		failed := found.Failed
		found.Resources, found.Failed = slices.Clone(found.Resources), maps.Clone(failed)
		for _, resource := range last.([]cluster.Resource) {
			if _, missing := failed[resource.GVK.GroupVersion()]; missing {
				found.Resources = append(found.Resources, resource)
				delete(found.Failed, resource.GVK.GroupVersion())
			}
		}
	}
	c.discoveries.Add(owner, found.Resources)
	return found
}

// apis lists each group version, and each with its kinds where they are known, as "apps/v1" and "apps/v1/Deployment".
func (s *server) apis() []string {
	var apis []string
	add := func(gv schema.GroupVersion, suffix string) { apis = append(apis, gv.String()+suffix) }
	for _, resource := range s.discovery.Resources {
		add(resource.GVK.GroupVersion(), "")
		add(resource.GVK.GroupVersion(), "/"+resource.GVK.Kind)
	}
	for gv := range s.discovery.Failed {
		add(gv, "")
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}
