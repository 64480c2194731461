package helm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/kubeversion"
	"github.com/syncline-io/syncline/sync/cluster"
)

func (j *job) addCapabilities(ctx context.Context, kinds *kindMemory, refresh bool) (err error) {
	release, apis := j.opts.KubeVersion, j.opts.APIVersions
	if release == "" {
		if release, err = kubeversion.Of(ctx, j.opts.Cluster); err != nil {
			return err
		}
	}
	// A chart that never mentions Capabilities need not fail when discovery does, nor get new random values when
	// someone installs a CRD.
	if j.opts.Cluster != nil && len(apis) == 0 && j.mayMention(ctx, "Capabilities") {
		if apis, err = j.discoverAPIs(ctx, kinds, refresh); err != nil {
			return err
		}
	}
	if release != "" {
		j.flags = append(j.flags, "--kube-version=v"+strings.TrimPrefix(release, "v"))
	}
	for _, api := range apis {
		j.flags = append(j.flags, "--api-versions="+api)
	}
	return nil
}

// discoverAPIs returns the cluster's APIs for --api-versions. A group whose discovery fails is an error only if the chart
// names it: most charts ask for capabilities, and many clusters have a metrics API that is down.
func (j *job) discoverAPIs(ctx context.Context, kinds *kindMemory, refresh bool) ([]string, error) {
	discovery, err := j.opts.Cluster.Discover(ctx, cluster.DiscoverRequest{Refresh: refresh})
	if err != nil {
		return nil, fmt.Errorf("discovering the cluster's APIs: %w", err)
	}
	apis, unknown := kinds.apiVersions(discovery)
	var needed []string
	for _, gv := range unknown {
		if j.mayMention(ctx, gv.Group) {
			needed = append(needed, fmt.Sprintf("%s (%v)", gv, discovery.Failed[gv]))
		}
	}
	if len(needed) > 0 {
		slices.Sort(needed)
		return nil, fmt.Errorf("the chart may depend on the cluster's APIs, and discovery failed for %s: repair that API, or give APIVersions",
			strings.Join(needed, ", "))
	}
	return apis, nil
}

// kindMemory holds the kinds of each group version at the last discovery, to stand in when one fails: left out,
// the objects that a chart makes for it would be pruned.
type kindMemory struct {
	mu    sync.Mutex
	kinds map[schema.GroupVersion][]string
}

// apiVersions lists the group versions and their kinds, with remembered kinds for those that failed. It also returns the
// group versions that failed and were never seen.
func (m *kindMemory) apiVersions(discovery *cluster.Discovery) (listed []string, unknown []schema.GroupVersion) {
	m.mu.Lock()
	defer m.mu.Unlock()
	kinds := map[schema.GroupVersion][]string{}
	for _, resource := range discovery.Resources {
		gv := resource.GVK.GroupVersion()
		kinds[gv] = append(kinds[gv], resource.GVK.Kind)
	}
	for gv := range discovery.Failed {
		if kinds[gv] = m.kinds[gv]; kinds[gv] == nil {
			unknown = append(unknown, gv)
		}
	}
	m.kinds = kinds
	apis := map[string]bool{}
	for gv, names := range kinds {
		apis[gv.String()] = true
		for _, kind := range names {
			apis[gv.String()+"/"+kind] = true
		}
	}
	return slices.Sorted(maps.Keys(apis)), unknown
}
