package source_test

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/isolate"
	"github.com/syncline-io/syncline/sync/render/source"
)

func TestMain(m *testing.M) {
	isolate.Main()
	os.Exit(m.Run())
}

const jsonnetOptions = `{libs: [vendor], tlas: [{name: app, value: $ARGOCD_APP_NAME}], extVars: [{name: count, value: '4700 + 11', code: true}]}`

func TestJsonnetIsEvaluatedOnlyInAChildProcess(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{
		"app/main.jsonnet":     "function(app) (import 'map.libsonnet')(app + std.extVar('count'))",
		"vendor/map.libsonnet": "function(name) {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}}",
	})
	all := specs(t, "[{repoURL: %q, path: app, directory: {jsonnet: %s}}]", repo.URL(), jsonnetOptions)
	assert.Equal(t, []string{"shop4711"}, names(latest(t, mustNew(t, all, source.Options{App: "shop", Isolate: &isolate.Limits{}}))))

	_, err := source.New(all, source.Options{AllowLocal: true})
	require.ErrorIs(t, err, errors.ErrUnsupported)
	all[0].Directory = nil
	_, err = mustNew(t, all, source.Options{}).Render(t.Context(), render.Request{})
	assert.ErrorContains(t, err, "app/main.jsonnet: this is Jsonnet")
}

func TestABadJsonnetBlockIsRefused(t *testing.T) {
	for block, want := range map[string]string{
		"{extVar: []}":                     `directory.jsonnet: json: unknown field "extVar"`,
		"{tlas: [{name: a, value: 4711}]}": "directory.jsonnet: tlas.value: cannot be a JSON number",
		"{extVars: [{value: a}]}":          "directory.jsonnet.extVars[0].name: is required",
		"{libs: [a, ../b]}":                "directory.jsonnet.libs[1]: must stay within the repository",
	} {
		assert.ErrorContains(t, source.Validate(specs(t, "[{repoURL: r, path: ., directory: {jsonnet: %s}}]", block)), want)
	}
}

func TestARecordHidesJsonnetsVariables(t *testing.T) {
	shown, whole, err := source.Record(specs(t, "[{repoURL: r, path: ., directory: {jsonnet: %s}}]", jsonnetOptions))
	require.NoError(t, err)
	assert.Contains(t, string(shown), "vendor")
	assert.NotContains(t, string(shown), "4700")
	restored, err := source.Restore(shown, whole)
	require.NoError(t, err)
	assert.Contains(t, string(restored[0].Directory.Jsonnet.Raw), "4700")
}

func TestTheLoadRestrictionIsPartOfTheCachesKey(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{"app/kustomization.yaml": "resources: [../a.yaml]", "a.yaml": configMap("a")})
	all, cache := specs(t, "[{repoURL: %q, path: app}]", repo.URL()), source.NewCache(source.CacheOptions{})
	assert.Equal(t, []string{"a"}, names(latest(t, mustNew(t, all, source.Options{Cache: cache, LoadRestrictionsNone: true}))))
	_, err := mustNew(t, all, source.Options{Cache: cache}).Render(t.Context(), render.Request{})
	assert.ErrorContains(t, err, "is not in or below")
}

func TestAKustomizationsChartIsRenderedWithItsDependenciesOn(t *testing.T) {
	need(t, "helm")
	contents := files{
		"kustomization.yaml":        "helmCharts: [{name: a, releaseName: shop}]",
		"charts/a/Chart.yaml":       "{apiVersion: v2, name: a, version: 1.0.0}",
		"charts/a/templates/a.yaml": showing(`list .Release.Name .Capabilities.KubeVersion.Minor (.Capabilities.APIVersions.Has "a/v1")`),
	}
	const spec = "{kustomize: {kubeVersion: 1.30.0, apiVersions: [a/v1]}}"
	result := latest(t, mustLocal(t, contents, spec, source.Options{FetchDependencies: true}))
	assert.JSONEq(t, `["shop", "30", true]`, shown(t, result))
	assert.Empty(t, result.Empty)
	_, err := mustLocal(t, contents, spec, source.Options{}).Render(t.Context(), render.Request{})
	assert.ErrorContains(t, err, "helmCharts is not supported")
}
