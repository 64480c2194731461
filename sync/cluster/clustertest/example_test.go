package clustertest_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/clustertest"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// counting is a wrapper such as a user might write for metrics.
type counting struct {
	cluster.Wrapper
	gets atomic.Int64
}

func (c *counting) Get(ctx context.Context, req cluster.GetRequest) (*unstructured.Unstructured, error) {
	c.gets.Add(1)
	return c.Cluster.Get(ctx, req)
}

func Example() {
	wrapper := &counting{Wrapper: cluster.Wrapper{Cluster: fake.New(fake.Config{})}}

	// In a test: clustertest.Run(t, clustertest.Config{Cluster: wrapper})
	version, err := wrapper.Version(context.Background(), cluster.VersionRequest{})
	fmt.Println(version.Major, err)
	// Output: 1 <nil>
}

func TestOptionalInterfacesAreOptional(t *testing.T) {
	plain := struct{ cluster.Cluster }{fake.New(fake.Config{})}
	t.Run("absent", func(t *testing.T) { clustertest.Run(t, clustertest.Config{Cluster: plain}) })
	t.Run("unsupported", func(t *testing.T) { clustertest.Run(t, clustertest.Config{Cluster: cluster.Wrapper{Cluster: plain}}) })
}

func TestWrapperPassesAndNothingIsLeft(t *testing.T) {
	inner := fake.New(fake.Config{})
	before := census(t, inner)
	clustertest.Run(t, clustertest.Config{Cluster: &counting{Wrapper: cluster.Wrapper{Cluster: inner}}})
	if after := census(t, inner); after != before {
		t.Errorf("the cluster holds %s, want %s", after, before)
	}
}

func census(t *testing.T, c cluster.Cluster) string {
	t.Helper()
	discovery, err := c.Discover(t.Context(), cluster.DiscoverRequest{})
	if err != nil {
		t.Fatal(err)
	}
	var keys []cluster.Key
	for _, resource := range discovery.Resources {
		list, err := c.List(t.Context(), cluster.ListRequest{GVK: resource.GVK})
		if err != nil {
			t.Fatal(err)
		}
		for _, item := range list.Items {
			keys = append(keys, cluster.KeyOf(&item))
		}
	}
	return fmt.Sprint(keys)
}
