package shop

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/apptest"
	"github.com/syncline-io/syncline/sync/cluster"
)

func TestTheServiceWaitsForTheRollout(t *testing.T) {
	c := newCluster()
	c.Hold(cluster.Key{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"})
	_, err := apptest.Settle(t.Context(), newApp(t, c, manifests), sync.Request{})
	require.ErrorContains(t, err, "apps/Deployment shop/web")
	require.Nil(t, c.Object(cluster.Key{Kind: "Service", Namespace: "shop", Name: "web"}))
}
