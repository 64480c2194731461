package source_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/source"
)

func TestWhatAChartReadsFromTheClusterIsNotKeptByRevision(t *testing.T) {
	t.Parallel()
	need(t, "helm")
	repo := gittest.New(t)
	repo.Commit(files{"Chart.yaml": chartFile, "templates/a.yaml": showing(`list .Values.size (len (lookup "v1" "ConfigMap" "shop" "values"))`)})
	c := fake.New(fake.Config{Namespaces: []string{"shop", "other"}})
	add := func(namespace, size string) {
		require.NoError(t, c.Add(&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "values"}, Data: map[string]string{"values.yaml": "size: " + size},
		}))
	}
	add("other", "forbidden")
	all := specs(t, "[{repoURL: %q, path: ., helm: {namespace: other, apiVersions: [v1], valuesFrom: [{kind: ConfigMap, name: values, optional: true}]}}]", repo.Dir())
	renderer := mustNew(t, all, source.Options{Namespace: "shop", Cluster: c, Lookup: true})
	before := latest(t, renderer)
	assert.Equal(t, "[null,0]", shown(t, before))
	add("shop", "large")
	assert.Equal(t, `["large",4]`, shown(t, mustRender(t, renderer, render.Request{Revision: before.Revision})))
}

func TestARepositoryCannotNameValuesInTheCluster(t *testing.T) {
	contents := files{"Chart.yaml": chartFile, ".argocd-source.yaml": "helm: {valuesFrom: [{kind: Secret, name: admin}]}"}
	_, err := mustLocal(t, contents, "{}", source.Options{}).Render(t.Context(), render.Request{})
	assert.ErrorContains(t, err, ".argocd-source.yaml: helm.valuesFrom: it cannot be set in an override file")
}

func TestAValuesFileComesByURLThroughTheGate(t *testing.T) {
	t.Parallel()
	need(t, "helm")
	asked := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.URL.Path
		fmt.Fprint(w, "{a: remote, b: remote}")
	}))
	defer server.Close()
	contents := files{"Chart.yaml": chartFile, "last.yaml": "b: local", "templates/a.yaml": showing(".Values")}
	spec := fmt.Sprintf(`{helm: {valueFiles: ["%s/$ARGOCD_APP_NAME.yaml?token=hunter2", last.yaml]}}`, server.URL)
	refuse := func(context.Context, string) (git.RepositoryOptions, error) {
		return git.RepositoryOptions{}, errors.New("refused")
	}
	for want, opts := range map[string]source.Options{"switched off": {}, "refused": {FetchDependencies: true, Credentials: refuse}} {
		_, err := mustLocal(t, contents, spec, opts).Render(t.Context(), render.Request{})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.Empty(t, asked)
	result := latest(t, mustLocal(t, contents, spec, source.Options{App: "shop", FetchDependencies: true}))
	assert.JSONEq(t, `{"a": "remote", "b": "local"}`, shown(t, result))
	assert.Equal(t, "/shop.yaml", <-asked)
}
