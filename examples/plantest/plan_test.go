package shop

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/apptest"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
)

var manifests = render.Dir(os.DirFS("deploy"), render.DirOptions{})

func newCluster() *fake.Cluster {
	return fake.New(fake.Config{Namespaces: []string{"shop"}, Strict: true})
}

func newApp(t *testing.T, c *fake.Cluster, renderer render.Renderer) *sync.SyncContext {
	app, err := sync.NewSyncContext(sync.Config{
		App: sync.App{Name: "shop", Namespace: "shop"}, Cluster: c, Renderer: renderer,
	})
	require.NoError(t, err)
	return app
}

func TestInstall(t *testing.T) {
	plan, err := newApp(t, newCluster(), manifests).Plan(t.Context(), sync.Request{})
	require.NoError(t, err)
	require.Empty(t, plan.Warnings) // a misspelt annotation is only a warning
	require.NoError(t, apptest.CheckPlan(plan,
		"PreSync wave 0: Create batch/Job shop/migrate",
		"Sync wave 0: Create apps/Deployment shop/web",
		"Sync wave 1: Create Service shop/web",
	))
}
