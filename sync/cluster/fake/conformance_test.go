package fake_test

import (
	"testing"

	"github.com/syncline-io/syncline/sync/cluster/clustertest"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestConformance(t *testing.T) {
	clustertest.Run(t, clustertest.Config{Cluster: fake.New(fake.Config{})})
}
