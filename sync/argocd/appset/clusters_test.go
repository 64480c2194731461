package appset_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/argocd/appset"
)

const clusterSecret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: c, labels: {argocd.argoproj.io/secret-type: cluster}}\n"

func TestParseClustersKeepsNoCredentials(t *testing.T) {
	clusters, err := appset.ParseClusters("clusters.yaml", []byte(`
apiVersion: v1
kind: Secret
metadata:
  name: oslo
  labels: {argocd.argoproj.io/secret-type: cluster, env: dev}
  annotations:
    team: red
    kubectl.kubernetes.io/last-applied-configuration: '{"kind":"Secret","data":{"config":"b2xk"}}'
    copy: was hunter2-token
data: {name: b3Nsbw==, server: b2xk}
stringData: {server: "https://oslo", project: shop, config: hunter2-token}
---
apiVersion: v1
kind: Secret
metadata: {name: repository, labels: {argocd.argoproj.io/secret-type: repository}}
`))
	require.NoError(t, err)
	assert.Equal(t, []appset.Cluster{{
		Name: "oslo", Server: "https://oslo", Project: "shop",
		Labels: map[string]string{"argocd.argoproj.io/secret-type": "cluster", "env": "dev"}, Annotations: map[string]string{"team": "red"},
	}}, clusters)
}

func TestBadClusterSecrets(t *testing.T) {
	const good = clusterSecret + "stringData: {name: a, server: 'https://a'}\n"
	for text, want := range map[string]string{
		"{apiVersion: v1, kind: Secret, metadata: {name: c}}":          "clusters.yaml: the file has no Secret with the label",
		clusterSecret + "stringData: {name: a}":                        "clusters.yaml:2: Secret/c: the key server must have a URL",
		clusterSecret + "stringData: {server: 'https://me:hunter2@a'}": "without a login",
		clusterSecret + "data: {config: hunter2!}":                     "data.config is not base64",
		clusterSecret + "stringData: {config: {token: hunter2}}":       "the key config is not a string",
		good + good: "has the same name as the one at clusters.yaml:2",
	} {
		_, err := appset.ParseClusters("clusters.yaml", []byte(text))
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestASecretStandsForInCluster(t *testing.T) {
	expansion, err := appset.Expand(t.Context(), setOf(t, "{generators: [{clusters: {}}], template: {metadata: {name: '{{name}}'}}}"),
		appset.Inputs{Clusters: []appset.Cluster{{Name: "home", Server: "https://kubernetes.default.svc"}}})
	require.NoError(t, err)
	require.Len(t, expansion.Applications, 1)
	assert.Equal(t, "home", expansion.Applications[0].Object.GetName())
}
