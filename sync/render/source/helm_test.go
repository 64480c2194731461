package source_test

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/source"
)

var widget = cluster.Resource{GVK: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}}

// describedCluster answers only what a render may ask.
type describedCluster struct {
	cluster.Cluster
	release   string
	discovery cluster.Discovery
}

func newCluster(release string, resources ...cluster.Resource) *describedCluster {
	return &describedCluster{release: release, discovery: cluster.Discovery{Resources: resources}}
}

func (c *describedCluster) Discover(context.Context, cluster.DiscoverRequest) (*cluster.Discovery, error) {
	return &c.discovery, nil
}

func (c *describedCluster) Version(context.Context, cluster.VersionRequest) (version.Info, error) {
	return version.Info{GitVersion: c.release}, nil
}

func TestHelmValuesComeFromEveryPlaceInOrder(t *testing.T) {
	need(t, "helm")
	charts, values := gittest.New(t), gittest.New(t)
	charts.Commit(files{
		"chart/Chart.yaml": chartFile, "chart/templates/a.yaml": showing(".Values"),
		"chart/values.yaml": "{own: chart, app: chart, removed: chart}", "chart/shop.yaml": "{app: file, root: file}",
		"common.yaml":               "{root: root, glob: root}",
		"chart/.argocd-source.yaml": "helm: {parameters: [{name: set, value: $ARGOCD_APP_NAMESPACE}, {name: text, value: '1', forcestring: true}]}",
	})
	before := values.Commit(files{"shop/1.yaml": "{glob: one}", "shop/2.yaml": "{glob: two, object: two}", "motd": "hello"})
	renderer := mustNew(t, specs(t, `
- repoURL: %q
  path: chart
  helm:
    valueFiles: [$ARGOCD_APP_NAME.yaml, /common.yaml, $values/$ARGOCD_APP_NAME/*.yaml, absent.yaml]
    ignoreMissingValueFiles: true
    values: "replaced: true"
    valuesObject: {object: object, set: object, removed: null}
    fileParameters: [{name: motd, path: $values/motd}]
- {repoURL: %q, ref: values}`, charts.URL(), values.URL()), source.Options{App: "shop", Namespace: "store"})
	const want = `{"own": "chart", "app": "file", "root": "root", "glob": "two", "object": "object", "set": "store", "text": "1", "motd": %q}`
	assert.JSONEq(t, fmt.Sprintf(want, "hello"), shown(t, latest(t, renderer)))

	values.Commit(files{"motd": "goodbye"})
	assert.JSONEq(t, fmt.Sprintf(want, "goodbye"), shown(t, latest(t, renderer)))
	assert.JSONEq(t, fmt.Sprintf(want, "hello"), shown(t, mustRender(t, renderer, render.Request{Revision: "," + before})))
}

const release = `list .Release.Name .Release.Namespace .Capabilities.KubeVersion.Version (.Capabilities.APIVersions.Has "example.com/v1/Widget")`

func TestAChartSeesTheApplicationAndTheClusterUnlessTheSpecSaysOtherwise(t *testing.T) {
	need(t, "helm")
	contents := files{
		"Chart.yaml": chartFile, "templates/a.yaml": showing(release), "values.schema.json": `{"type": "object"}`,
		"crds/a.yaml":         configMap("crd"),
		"templates/test.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: test, annotations: {helm.sh/hook: test}}}",
	}
	opts := source.Options{App: "team_shop", Namespace: "store", Cluster: newCluster("v1.31.2-eks-1", widget)}
	result := latest(t, mustLocal(t, contents, "{}", opts))
	require.Equal(t, []string{"crd", "chart", "test"}, names(result))
	assert.JSONEq(t, `["shop", "store", "v1.31.2", true]`, shown(t, render.Result{Manifests: result.Manifests[1:]}))

	contents["values.schema.json"] = `{"required": ["absent"]}`
	result = latest(t, mustLocal(t, contents, `{helm: {releaseName: a, namespace: b, kubeVersion: v1.29.0, apiVersions: [c/v1],
  skipCrds: true, skipTests: true, skipSchemaValidation: true}}`, opts))
	assert.Equal(t, []string{"chart"}, names(result))
	assert.JSONEq(t, `["a", "b", "v1.29.0", false]`, shown(t, result))
}

func TestAWrappedClusterNeedNotKnowItsVersion(t *testing.T) {
	need(t, "helm")
	versionless := cluster.Wrapper{Cluster: struct{ cluster.Cluster }{newCluster("v1.31.0")}}
	contents := files{"Chart.yaml": chartFile, "templates/a.yaml": showing(".Capabilities.KubeVersion.Version")}
	assert.Equal(t, latest(t, mustLocal(t, contents, "{}", source.Options{})), latest(t, mustLocal(t, contents, "{}", source.Options{Cluster: versionless})))
}

func TestAnAPIThatIsDownDoesNotVanishFromAChart(t *testing.T) {
	need(t, "helm")
	contents, server := files{"Chart.yaml": chartFile, "templates/a.yaml": showing(release)}, newCluster("v1.31.0", widget)
	renderer := mustLocal(t, contents, "{}", source.Options{Cluster: server})
	healthy := latest(t, renderer)

	server.discovery = cluster.Discovery{Failed: map[schema.GroupVersion]error{widget.GVK.GroupVersion(): errors.New("down")}}
	assert.Equal(t, healthy, latest(t, renderer))
	assert.Len(t, server.discovery.Failed, 1, "the cluster's own answer is shared")
	_, err := mustLocal(t, contents, "{}", source.Options{Cluster: server}).Render(t.Context(), render.Request{})
	assert.ErrorContains(t, err, "discovery failed for example.com/v1")
}

func TestRandomValuesLastAndAreNotShared(t *testing.T) {
	need(t, "helm")
	repo := gittest.New(t)
	repo.Commit(files{"chart/Chart.yaml": chartFile, "chart/templates/a.yaml": showing("randAlphaNum 20")})
	opts := source.Options{App: "shop", Cache: &source.Cache{}, Credentials: token("first"), Cluster: newCluster("v1.31.0")}
	password := func(req render.Request) string {
		return shown(t, mustRender(t, mustNew(t, specs(t, "[{repoURL: %q, path: chart, helm: {releaseName: a}}]", repo.URL()), opts), req))
	}
	first := password(render.Request{})
	repo.Commit(files{"README": "unrelated"})
	opts.Cluster = newCluster("v1.31.0", widget)
	assert.Equal(t, first, password(render.Request{}))

	opts.Credentials = token("second")
	assert.NotEqual(t, first, password(render.Request{}))
	opts.Credentials, opts.App = token("first"), "other"
	assert.NotEqual(t, first, password(render.Request{}))
	opts.App = "shop"
	assert.NotEqual(t, first, password(render.Request{HardRefresh: true}))
}

func TestTheHelmProgramIsTheEmbeddersChoice(t *testing.T) {
	_, err := mustLocal(t, files{"Chart.yaml": chartFile}, "{}", source.Options{HelmProgram: "no-such-helm"}).Render(t.Context(), render.Request{})
	assert.ErrorContains(t, err, "no-such-helm")
}

func TestAChartComesFromAPrivateRepositoryWithValuesFromGit(t *testing.T) {
	need(t, "helm")
	var requests atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if _, password, _ := r.BasicAuth(); password != "right" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.URL.Path == "/index.yaml" {
			fmt.Fprint(w, "entries: {demo: [{version: 1.0.0, urls: [demo.tgz]}, {version: 2.0.0, urls: [other.tgz]}]}")
		} else {
			zipped := gzip.NewWriter(w)
			archive := tar.NewWriter(zipped)
			contents := mapFS(files{"demo/Chart.yaml": chartFile, "demo/templates/a.yaml": showing(".Values"), "demo/envs/eu.yaml": "root: chart"})
			assert.NoError(t, errors.Join(archive.AddFS(contents), archive.Close(), zipped.Close()))
		}
	}))
	defer server.Close()
	values, cache := gittest.New(t), &source.Cache{}
	commit := values.Commit(files{"prod.yaml": "from: git"})
	with := func(secret string) render.Renderer {
		return mustNew(t, specs(t, `
- {repoURL: %q, chart: demo, targetRevision: 1.x, ref: unused, helm: {valueFiles: [$values/prod.yaml, /envs/eu.yaml], parameters: [{name: at, value: $ARGOCD_APP_REVISION}]}}
- {repoURL: %q, ref: values}`, server.URL, values.URL()), source.Options{Cache: cache,
			Credentials: func(context.Context, string) (git.RepositoryOptions, error) {
				return git.RepositoryOptions{Token: secret, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}, nil
			}})
	}
	assert.NotEmpty(t, latest(t, with("right\n")).Manifests, "a token as a file holds it")
	result := latest(t, with("right"))
	assert.Equal(t, "1.0.0,"+commit, result.Revision)
	assert.JSONEq(t, `{"from": "git", "root": "chart", "at": "1.0.0"}`, shown(t, result))

	pinned := render.Request{Revision: result.Revision}
	mustRender(t, with("right"), pinned)
	requests.Store(0)
	assert.Equal(t, result, mustRender(t, with("right"), pinned))
	assert.Zero(t, requests.Load())

	_, err := with("wrong").Render(t.Context(), pinned)
	assert.ErrorContains(t, err, "401")
}
