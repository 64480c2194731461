package helm_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render/helm"
)

// monitored is a cluster with one kind, whose discovery can fail.
type monitored struct {
	cluster.Cluster
	failing bool
}

func (m *monitored) Discover(context.Context, cluster.DiscoverRequest) (*cluster.Discovery, error) {
	gv := schema.GroupVersion{Group: "example.com", Version: "v1"}
	if m.failing {
		return &cluster.Discovery{Failed: map[schema.GroupVersion]error{gv: errors.New("down")}}, nil
	}
	return &cluster.Discovery{Resources: []cluster.Resource{{GVK: gv.WithKind("Monitor")}}}, nil
}

func (m *monitored) Version(context.Context, cluster.VersionRequest) (version.Info, error) {
	return version.Info{GitVersion: "v1.29.7-eks-1a2b"}, nil
}

const capabilities = `list .Capabilities.KubeVersion.Version (.Capabilities.APIVersions.Has "example.com/v1") (.Capabilities.APIVersions.Has "example.com/v1/Monitor")`

func TestCapabilitiesAreTheClustersUnlessGiven(t *testing.T) {
	source := probe(capabilities, nil)
	assert.Equal(t, []any{"v1.29.7", true, true}, shownBy(t, app(source, helm.Options{Cluster: &monitored{}})))
	assert.Equal(t, []any{"v1.31.2", true, false}, shownBy(t, app(source, helm.Options{
		Cluster: &monitored{failing: true}, KubeVersion: "v1.31.2", APIVersions: []string{"example.com/v1"},
	})))
}

type versionless struct{ monitored }

func (*versionless) Version(context.Context, cluster.VersionRequest) (version.Info, error) {
	return version.Info{}, errors.ErrUnsupported
}

func TestClusterWithoutAVersionGetsHelmsDefault(t *testing.T) {
	source := probe(".Capabilities.KubeVersion.Version", nil)
	assert.Equal(t, shownBy(t, app(source, helm.Options{})), shownBy(t, app(source, helm.Options{Cluster: &versionless{}})))
}

func TestFailedDiscoveryNeverChangesTheObjects(t *testing.T) {
	server := &monitored{failing: true}
	r := app(probe(capabilities, nil), helm.Options{Cluster: server})
	assert.Contains(t, failure(t, r), "discovery failed for example.com/v1 (down)")
	server.failing = false
	known := shownBy(t, r)
	server.failing = true
	assert.Equal(t, known, shownBy(t, r))

	assert.Equal(t, "indifferent", shownBy(t, app(probe(`"indifferent"`, nil), helm.Options{Cluster: server})))
	packed := probe("1", files{"charts/app/charts/shop-1.0.0.tgz": string(archive(t, "1.0.0", files{"shop/templates/a.yaml": showing("a", capabilities)}))})
	assert.Contains(t, failure(t, app(packed, helm.Options{Cluster: server})), "discovery failed")
}

func TestFailedDiscoveryOfAGroupThatIsNotNamedHarmsNothing(t *testing.T) {
	opts := helm.Options{Cluster: &monitored{failing: true}}
	asking := func(api string) files {
		template := strings.Replace(showing("probe", ".Capabilities.APIVersions.Has "+api), "example.com", "other.test", 1)
		return probe("", files{"charts/app/templates/probe.yaml": template})
	}
	assert.Equal(t, true, shownBy(t, app(asking(`"apps/v1"`), opts)))

	opts.Parameters = []helm.Parameter{{Name: "api", Value: "example.com/v1/Monitor"}}
	assert.Contains(t, failure(t, app(asking(".Values.api"), opts)), "discovery failed")
}
