package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render/helm"
)

// ValuesReference names Helm values in a Secret or a ConfigMap, as an entry of valuesFrom does in a HelmRelease of
// Flux. The object is in [Options.Namespace], whatever the release's namespace is. The fields are as in
// [helm.ValuesReference].
type ValuesReference struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	ValuesKey  string `json:"valuesKey,omitempty"`
	TargetPath string `json:"targetPath,omitempty"`
	Optional   bool   `json:"optional,omitempty"`
}

func (c *checker) valuesFrom(refs []ValuesReference) {
	for i, ref := range refs {
		field := fmt.Sprintf("helm.valuesFrom[%d].", i)
		c.require(ref.Kind == "Secret" || ref.Kind == "ConfigMap", field+"kind", "must be Secret or ConfigMap")
		c.require(len(validation.IsDNS1123Subdomain(ref.Name)) == 0, field+"name", "must be the name of an object in the destination namespace")
		problems := validation.IsConfigMapKey(ref.ValuesKey)
		c.require(ref.ValuesKey == "" || len(problems) == 0, field+"valuesKey", "is no valid key: %s", strings.Join(problems, "; "))
	}
}

// valuesFrom returns h.ValuesFrom, or nil if h is nil.
func (h *Helm) valuesFrom() []ValuesReference {
	if h == nil {
		return nil
	}
	return h.ValuesFrom
}

func (j *job) valuesFrom() (refs []helm.ValuesReference) {
	for _, ref := range j.spec.Helm.ValuesFrom {
		refs = append(refs, helm.ValuesReference{
			Kind: ref.Kind, Namespace: cmp.Or(j.opts.Namespace, "default"), Name: ref.Name,
			ValuesKey: ref.ValuesKey, TargetPath: ref.TargetPath, Optional: ref.Optional,
		})
	}
	return refs
}

// chartCluster returns the cluster that a chart may read, or nil without Options.Cluster.
func (j *job) chartCluster() cluster.Cluster {
	if j.opts.Cluster == nil {
		return nil
	}
	return readServer{server: &j.server, observed: len(j.spec.Helm.APIVersions) == 0}
}

// readServer is the cluster for a chart that may read objects as well as the version and the APIs.
type readServer struct {
	*server
	// observed is false if the source has given the APIs, so that the cluster has not been asked for its own.
	observed bool
}

func (s readServer) Discover(ctx context.Context, req cluster.DiscoverRequest) (*cluster.Discovery, error) {
	if s.observed {
		return s.server.Discover(ctx, req)
	}
	return s.Cluster.Discover(ctx, req)
}

func (s readServer) Impersonate(req cluster.ImpersonateRequest) (cluster.Cluster, error) {
	impersonator, ok := s.Cluster.(cluster.Impersonator)
	if !ok {
		return nil, errors.New("the project has a service account, and the source's Cluster is no cluster.Impersonator")
	}
	return impersonator.Impersonate(req)
}
