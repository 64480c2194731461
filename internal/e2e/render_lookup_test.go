package e2e

import (
	"os"
	"os/exec"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
)

// lookupChart keeps a password, copies it, and shows what other calls of lookup find.
var lookupChart = fstest.MapFS{
	"Chart.yaml": {Data: []byte("{apiVersion: v2, name: shop, version: 1.0.0}")},
	"templates/all.yaml": {Data: []byte(`
{{- $password := lookup "v1" "Secret" .Release.Namespace "db" | dig "data" "password" (randAlpha 20 | b64enc) -}}
apiVersion: v1
kind: Secret
metadata: {name: db}
data: {password: {{ $password }} }
---
apiVersion: v1
kind: ConfigMap
metadata: {name: copy}
data:
  url: pg://app:{{ b64dec $password }}@db
  {{- $port := index (lookup "v1" "Service" "default" "kubernetes").spec.ports 0 }}
  found: {{ list (typeOf $port.port) (lookup "v1" "Namespace" "ignored" "default").status (lookup "v1" "Secret" "" "db")
    (omit (lookup "v1" "Pod" .Release.Namespace "") "metadata") (lookup "v1" "Nothing" "" "a") | toJson | quote }}
`)},
}

func TestLookupSettlesAndFindsWhatHelmFinds(t *testing.T) {
	t.Parallel()
	renderNeedsHelm(t)
	for _, options := range [][]string{nil, {"ServerSideApply=true"}} {
		a := newApp(t)
		a.config.App.Options = options
		anew := func() {
			a.config.Renderer = helm.New(lookupChart, ".", helm.Options{Namespace: a.namespace, Cluster: a.cluster, Lookup: true})
		}
		anew()
		a.sync(sync.Request{})
		anew()
		a.requireSettled()

		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, lookupChart))
		command := exec.CommandContext(t.Context(), "helm", "template", "--dry-run=server", "--take-ownership", "--namespace", a.namespace, dir)
		command.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + plane.Kubeconfig()}
		output, err := command.Output()
		require.NoError(t, err)
		a.config.Renderer = render.Bytes("helm", output)
		a.requireSettled()
	}
}

func TestLookupReadsAsTheProjectsAccount(t *testing.T) {
	t.Parallel()
	renderNeedsHelm(t)
	a := newApp(t)
	user := policyImpersonate(a, policyRule("configmaps", "get", "create", "patch"))
	a.config.Renderer = helm.New(lookupChart, ".", helm.Options{Namespace: a.namespace, Cluster: a.cluster, Lookup: true})
	_, err := a.syncContext().Plan(a.context(), sync.Request{})
	assert.ErrorContains(t, err, user+`" cannot get resource "secrets"`)
}
