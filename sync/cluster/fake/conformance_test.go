package fake_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/testkit/clients"
	"github.com/syncline-io/syncline/sync/cluster/clustertest"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

func TestConformance(t *testing.T) {
	clustertest.Run(t, clustertest.Config{Cluster: fake.New(fake.Config{})})
}

func TestConformanceOverHTTP(t *testing.T) {
	c, err := kube.New(fake.New(fake.Config{}).RESTConfig(), kube.Options{})
	require.NoError(t, err)
	clustertest.Run(t, clustertest.Config{Cluster: c})
}

func TestStrictConformance(t *testing.T) {
	clustertest.Run(t, clustertest.Config{Cluster: fake.New(fake.Config{Strict: true})})
}

func TestClientScenarios(t *testing.T) {
	clients.Run(t, fake.New(fake.Config{}).RESTConfig())
}
