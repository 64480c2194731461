package e2e

import (
	"os"
	"os/exec"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render/helm"
	"github.com/syncline-io/syncline/sync/render/kustomize"
)

func renderNeedsHelm(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH")
	}
}

func TestRenderedKustomizationSyncsAndSettles(t *testing.T) {
	t.Parallel()
	apps := os.DirFS(controlplane.Corpus(t, "apps"))
	a := newApp(t)
	a.config.Renderer = kustomize.New(apps, "sock-shop", kustomize.Options{})
	assert.Equal(t, sync.Counts{Created: 29}, a.sync(sync.Request{Prune: true}).State.Counts)
	a.requireSettled()
}

func TestRenderedKustomizationWithHooksWritesOnlyThemAgain(t *testing.T) {
	t.Parallel()
	apps := os.DirFS(controlplane.Corpus(t, "apps"))
	a := newApp(t)
	a.config.Renderer = kustomize.New(apps, "pre-post-sync", kustomize.Options{})
	a.sync(sync.Request{Prune: true})
	require.True(t, a.exists(a.key("apps/Deployment", "pre-post-sync-kustomize-guestbook-ui")))
	require.Equal(t, sync.Synced, a.compare().Sync)

	a.recorder.Reset()
	a.sync(sync.Request{Prune: true})
	require.NotEmpty(t, a.objectWrites())
	for _, write := range a.objectWrites() {
		assert.Contains(t, write.Path, "/jobs", write.Method)
	}
	assert.Equal(t, sync.Synced, a.compare().Sync)
}

func TestRenderedChartSyncsAndSettles(t *testing.T) {
	t.Parallel()
	renderNeedsHelm(t)
	apps := os.DirFS(controlplane.Corpus(t, "apps"))
	a := newApp(t)
	a.config.Renderer = helm.New(apps, "helm-guestbook", helm.Options{ReleaseName: "shop", Namespace: a.namespace, Cluster: a.cluster})
	assert.Equal(t, sync.Counts{Created: 2}, a.sync(sync.Request{Prune: true}).State.Counts)
	a.requireSettled()
}

func TestRenderedChartWithARandomSecretSettles(t *testing.T) {
	t.Parallel()
	renderNeedsHelm(t)
	chart := fstest.MapFS{
		"Chart.yaml":            {Data: []byte("{apiVersion: v2, name: shop, version: 1.0.0}")},
		"templates/secret.yaml": {Data: []byte("apiVersion: v1\nkind: Secret\nmetadata: {name: key}\ndata: {key: {{ randAlpha 20 | b64enc }} }\n")},
	}
	a := newApp(t)
	a.config.Renderer = helm.New(chart, ".", helm.Options{Namespace: a.namespace, Cluster: a.cluster})
	a.sync(sync.Request{})
	a.requireSettled()

	sc := a.syncContext()
	sc.HardRefresh()
	status, err := sc.Compare(a.context())
	require.NoError(t, err)
	assert.Equal(t, sync.OutOfSync, status.Sync)
}
