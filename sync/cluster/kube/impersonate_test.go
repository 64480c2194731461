package kube_test

import (
	"context"
	"maps"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

const deployer = "system:serviceaccount:shop:deployer"

func impersonate(t *testing.T, c *kube.Cluster, user string) *kube.Cluster {
	t.Helper()
	as, err := c.Impersonate(cluster.ImpersonateRequest{User: user})
	require.NoError(t, err)
	return as.(*kube.Cluster)
}

// headerServer passes on the headers of each request about an object.
func headerServer() (*server, <-chan http.Header) {
	headers := make(chan http.Header, 1)
	return newServer(func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header
		succeed(w, r)
	}), headers
}

func TestEveryVerbImpersonatesAndTheOriginalDoesNot(t *testing.T) {
	all := maps.Clone(verbs)
	all["read log"] = func(ctx context.Context, c *kube.Cluster, o *unstructured.Unstructured) error {
		if _, err := c.Discover(ctx, cluster.DiscoverRequest{}); err != nil {
			return err
		}
		_, err := c.ReadLog(ctx, cluster.LogRequest{Namespace: o.GetNamespace(), Pod: o.GetName()})
		return err
	}
	for name, send := range all {
		t.Run(name, func(t *testing.T) {
			s, headers := headerServer()
			config := configFor(s)
			config.BearerToken = "own"
			original := connect(t, config, kube.Options{})
			for user, c := range map[string]*kube.Cluster{
				"": original, deployer: impersonate(t, original, deployer), "ann": impersonate(t, original, "ann"),
			} {
				require.NoError(t, send(t.Context(), c, object(widget, "shop", "a")))
				header := <-headers
				assert.Equal(t, user, header.Get("Impersonate-User"))
				assert.Equal(t, "Bearer own", header.Get("Authorization"))
			}
			discoveries, _ := s.seen()
			assert.Equal(t, 1, discoveries, "discovery is shared")
		})
	}
}

func TestImpersonationKeepsNothingOfAnEarlierOne(t *testing.T) {
	s, headers := headerServer()
	config := configFor(s)
	config.Impersonate = rest.ImpersonationConfig{UserName: "ann", UID: "1", Groups: []string{"admins"}, Extra: map[string][]string{"scope": {"all"}}}
	require.NoError(t, get(t.Context(), impersonate(t, connect(t, config, kube.Options{}), deployer), widget))
	header := <-headers
	assert.Equal(t, []string{deployer}, header.Values("Impersonate-User"))
	for _, name := range []string{"Impersonate-Uid", "Impersonate-Group", "Impersonate-Extra-Scope"} {
		assert.Empty(t, header.Values(name), name)
	}
}

func TestImpersonationIsRefusedWhereItWouldHaveNoEffect(t *testing.T) {
	_, err := fromClients(t, fakeClients()).Impersonate(cluster.ImpersonateRequest{User: deployer})
	assert.ErrorContains(t, err, "made by New")
	_, err = connect(t, configFor(newServer(nil)), kube.Options{}).Impersonate(cluster.ImpersonateRequest{})
	assert.ErrorContains(t, err, "no user")
}
