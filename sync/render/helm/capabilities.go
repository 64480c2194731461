package helm

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/syncline-io/syncline/sync/cluster"
)

func (j *job) addCapabilities(ctx context.Context, kinds *kindMemory, refresh bool) (err error) {
	release, apis := j.opts.KubeVersion, j.opts.APIVersions
	if versioner, ok := j.opts.Cluster.(cluster.Versioner); ok && release == "" {
		if release, err = releaseOf(ctx, versioner); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return fmt.Errorf("reading the cluster's version: %w", err)
		}
	}
	if j.opts.Cluster != nil && len(apis) == 0 && j.mayAskForCapabilities() {
		discovery, err := j.opts.Cluster.Discover(ctx, cluster.DiscoverRequest{Refresh: refresh})
		if err != nil {
			return fmt.Errorf("discovering the cluster's APIs: %w", err)
		}
		if apis, err = kinds.apiVersions(discovery); err != nil {
			return err
		}
	}
	if release != "" {
		j.flags = append(j.flags, "--kube-version="+release)
	}
	for _, api := range apis {
		j.flags = append(j.flags, "--api-versions="+api)
	}
	return nil
}

// releaseOf drops a vendor's suffix, as in "v1.34.3-eks-1a2b": it makes a pre-release, which fails ">=1.20".
func releaseOf(ctx context.Context, versioner cluster.Versioner) (string, error) {
	info, err := versioner.Version(ctx, cluster.VersionRequest{})
	if err != nil {
		return "", err
	}
	parsed, err := version.ParseGeneric(info.GitVersion)
	if err != nil {
		return "", err
	}
	return "v" + parsed.String(), nil
}

// mayAskForCapabilities is false if no input has the word. Such a chart need not fail with discovery, nor draw new
// random values whenever someone installs a CRD.
func (j *job) mayAskForCapabilities() bool {
	unpacker := newReader()
	for name, file := range j.files {
		data := file.Data
		if strings.HasSuffix(name, ".tgz") {
			archive, err := gzip.NewReader(bytes.NewReader(data))
			if err == nil {
				data, err = unpacker.Read(archive)
			}
			if err != nil || bytes.Contains(data, []byte(".tgz\x00")) {
				return true
			}
		}
		if bytes.Contains(data, []byte("Capabilities")) {
			return true
		}
	}
	return false
}

// kindMemory holds the kinds of each group version at the last discovery, to stand in when one fails: left out,
// the objects that a chart makes for it would be pruned.
type kindMemory struct {
	mu    sync.Mutex
	kinds map[schema.GroupVersion][]string
}

func (m *kindMemory) apiVersions(discovery *cluster.Discovery) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	kinds := map[schema.GroupVersion][]string{}
	for _, resource := range discovery.Resources {
		gv := resource.GVK.GroupVersion()
		kinds[gv] = append(kinds[gv], resource.GVK.Kind)
	}
	var unknown []string
	for gv, cause := range discovery.Failed {
		if kinds[gv] = m.kinds[gv]; kinds[gv] == nil {
			unknown = append(unknown, fmt.Sprintf("%s (%v)", gv, cause))
		}
	}
	m.kinds = kinds
	if len(unknown) > 0 {
		slices.Sort(unknown)
		return nil, fmt.Errorf("the chart may depend on the cluster's APIs, and discovery failed for %s: repair that API, or give APIVersions",
			strings.Join(unknown, ", "))
	}
	apis := map[string]bool{}
	for gv, names := range kinds {
		apis[gv.String()] = true
		for _, kind := range names {
			apis[gv.String()+"/"+kind] = true
		}
	}
	return slices.Sorted(maps.Keys(apis)), nil
}
