package shop

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/apptest"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

func TestUpgrade(t *testing.T) {
	c, request := newCluster(), sync.Request{Prune: true}
	previous := render.Bytes("old.yaml", []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: legacy}}"))
	_, err := apptest.Settle(t.Context(), newApp(t, c, previous), request)
	require.NoError(t, err)

	app := newApp(t, c, manifests)
	plan, err := app.Plan(t.Context(), request)
	require.NoError(t, err)
	require.Contains(t, plan.Summary(), "Sync wave 0: Delete ConfigMap shop/legacy")

	// A failed migration leaves the previous release alone.
	job := cluster.Key{Group: "batch", Kind: "Job", Namespace: "shop", Name: "migrate"}
	legacy := cluster.Key{Kind: "ConfigMap", Namespace: "shop", Name: "legacy"}
	c.Fail(job, "no such table")
	_, err = apptest.Settle(t.Context(), app, request)
	require.ErrorIs(t, err, sync.ErrDegraded)
	require.NotNil(t, c.Object(legacy))

	// Once the migration works, the next sync prunes it.
	c.Release(job)
	_, err = apptest.Settle(t.Context(), app, request)
	require.NoError(t, err)
	require.Nil(t, c.Object(legacy))
}
