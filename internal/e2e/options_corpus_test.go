package e2e

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

func optCorpusApp(t *testing.T, name, namespace string) *testApp {
	app := newAppIn(t, namespace)
	app.config.App.Name = name
	app.config.Renderer = render.Dir(os.DirFS(controlplane.Corpus(t, "apps", name)), render.DirOptions{Recurse: true})
	return app
}

// optMeasure logs what a call costs.
func optMeasure(app *testApp, what string, call func()) {
	app.t.Helper()
	app.forget()
	began := time.Now()
	call()
	app.t.Logf("%s: %s, %d requests, of which %d write", what, time.Since(began).Round(10*time.Millisecond),
		len(app.recorder.Requests()), len(app.recorder.Writes()))
}

// The applications have fixed names and install things for the whole cluster, so nothing here is parallel.
func TestOptionServerSideApplySyncsLargeCorpusApplications(t *testing.T) {
	tests := []struct {
		name, namespace string
		// pods that match the selector get the mode.
		selector string
		mode     controlplane.PodMode
		// unavailable is an APIService that has no server.
		unavailable string
	}{
		{name: "argo-cd", namespace: "argocd"},
		// Its Jobs are no hooks and delete themselves when they end, which is drift. So they are kept running.
		{name: "ingress-nginx", namespace: "ingress-nginx", selector: "app.kubernetes.io/component=admission-webhook", mode: controlplane.PodReady},
		{
			name: "kube-prometheus", namespace: "monitoring", unavailable: "v1beta1.metrics.k8s.io",
			selector: "app.kubernetes.io/name=prometheus-adapter", mode: controlplane.PodUnready,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			app := optCorpusApp(t, tt.name, tt.namespace)
			app.setOptions("ServerSideApply=true", "CreateNamespace=true")
			plane.SetPods(t, tt.namespace, tt.selector, tt.mode)
			var keys []cluster.Key
			for _, task := range app.plan(sync.Request{}).Changes() {
				keys = append(keys, task.Object)
				optRemoveAtEnd(t, task.Object)
			}

			optMeasure(app, fmt.Sprintf("first sync of %d objects", len(keys)), func() { app.sync(sync.Request{Prune: true}) })
			if tt.unavailable != "" {
				app.kubectl("", "wait", "--for=condition=Available=False", "--timeout=2m", "apiservice/"+tt.unavailable)
			}
			app.requireSettled()
			optMeasure(app, "comparison", func() { app.compare() })
			optMeasure(app, "unchanged sync", func() { app.sync(sync.Request{Prune: true}) })

			// In the foreground, a custom object would stay until the garbage collector next looks for new kinds.
			app.setOptions("PrunePropagationPolicy=background")
			optMeasure(app, "deletion", func() { app.sync(sync.Request{Delete: true}) })
			for _, key := range keys {
				stays := key.Kind == "CustomResourceDefinition" || key == objectKey("Namespace", "", "argocd")
				assert.Equal(t, stays, optIntact(app, key), key)
			}
		})
	}
}

func TestOptionServerSideApplyIsNamedByThePlanForAnOversizeCorpusCRD(t *testing.T) {
	t.Parallel()
	app := optCorpusApp(t, "argo-cd", plane.Namespace(t))

	_, err := app.tryPlan(sync.Request{})

	require.ErrorContains(t, err, "ServerSideApply=true")
	require.Len(t, sync.Errors(err), 1)
	assert.Equal(t, objectKey(optCRDKind, "", "applicationsets.argoproj.io"), sync.Errors(err)[0].Object)
	assert.Empty(t, app.recorder.Writes())
}
