package kustomize_test

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
	"github.com/syncline-io/syncline/sync/render/kustomize"
)

func chartIn(dir string) files {
	chart := files{}
	for name, text := range (files{
		"Chart.yaml":  "{apiVersion: v2, name: shop, version: 1.0.0}",
		"values.yaml": "a: {b: chart, c: chart}\nlist: [chart]\n",
		"large.yaml":  "size: large",
		"crds/a.yaml": "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a, annotations: {helm.sh/hook: crd-install}}",
		"templates/a.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {values: {{ toJson .Values | quote }}, in: {{ .Release.Namespace }}, has: "{{ .Capabilities.APIVersions.Has "a/v1" }}", old: "{{ eq .Capabilities.KubeVersion.Minor "30" }}"}
---
{apiVersion: v1, kind: Pod, metadata: {name: {{ .Release.Name }}-test, annotations: {helm.sh/hook: test}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: {{ .Release.Name }}-hook, annotations: {helm.sh/hook: pre-install}}}`,
	}) {
		chart[dir+name] = text
	}
	return chart
}

func byHelm(ctx context.Context, r kustomize.Release) (render.Result, error) {
	opts := helm.Options{
		ReleaseName: r.Name, Namespace: r.Namespace, KubeVersion: r.KubeVersion, APIVersions: r.APIVersions,
		SkipCRDs: !r.IncludeCRDs, SkipTests: r.SkipTests,
	}
	for _, values := range r.Values {
		opts.ValueFiles = append(opts.ValueFiles, helm.File{Path: values.Name, Content: values.Content})
	}
	return helm.New(r.FS, r.Dir, opts).Render(ctx, render.Request{})
}

func TestChartsGiveTheProgramsObjects(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/index.yaml" {
			fmt.Fprint(w, "apiVersion: v1\nentries: {shop: [{apiVersion: v2, name: shop, version: 1.0.0, urls: [shop-1.0.0.tgz]}]}")
			return
		}
		zipped := gzip.NewWriter(w)
		archive := tar.NewWriter(zipped)
		for name, text := range chartIn("shop/") {
			assert.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text)), Mode: 0o600}))
			fmt.Fprint(archive, text)
		}
		assert.NoError(t, archive.Close())
		assert.NoError(t, zipped.Close())
	}))
	defer server.Close()
	source := files{
		"app/kustomization.yaml": `namespace: outer
resources: [../one, ../two]
sortOptions: {order: fifo}
buildMetadata: [originAnnotations]
configMapGenerator: [{name: generated}]
patches: [{patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: pulled}, data: {patched: "yes"}}'}]
generators: [generator.yaml]
helmCharts:
- {name: shop, repo: WEB, version: 1.0.0, releaseName: pulled, includeCRDs: true, skipHooks: true, kubeVersion: 1.30.0, apiVersions: [a/v1],
   valuesFile: charts/shop-1.0.0/shop/large.yaml, valuesInline: {a: {b: inline}}, additionalValuesFiles: [more.yaml]}`,
		"app/more.yaml":           "list: [more]",
		"app/generator.yaml":      "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: a}, name: shop, repo: WEB, version: 1.0.0, namespace: own, nameTemplate: '{{ lower \"A\" }}', valuesMerge: merge, valuesInline: {a: {b: inline, d: inline}}}",
		"one/kustomization.yaml":  "{namespace: inner, namePrefix: one-, resources: [../base]}",
		"two/kustomization.yaml":  "{namePrefix: two-, resources: [../base]}",
		"base/kustomization.yaml": "helmGlobals: {chartHome: home}\nhelmCharts: [{name: shop, skipTests: true, valuesInline: {a: {c: null}, list: [inline]}}]",
	}.replacing("WEB", server.URL)
	maps.Copy(source, chartIn("base/home/shop/"))
	want := builtByProgram(t, source, "--enable-helm")
	require.Len(t, want, 10)

	var pulled []kustomize.Chart
	renders := 0
	assert.Equal(t, want, objectsOf(t, kustomize.New(source.fs(), "app", kustomize.Options{
		Helm: func(ctx context.Context, r kustomize.Release) (render.Result, error) {
			renders++
			return byHelm(ctx, r)
		},
		Fetch: kustomize.Fetch{Chart: func(_ context.Context, chart kustomize.Chart) (fs.FS, error) {
			pulled = append(pulled, chart)
			return chartIn("").fs(), nil
		}},
	})))
	assert.Equal(t, []kustomize.Chart{{Repository: server.URL, Name: "shop", Version: "1.0.0"}}, pulled)
	assert.Equal(t, 5, renders, "once for each release, and once for the name")
}

func TestWhatAChartSaysOfItsResultIsKept(t *testing.T) {
	said := render.Result{Placeholders: []string{"drawn"}, ReadsCluster: true, Warnings: []render.Warning{{Message: "is random"}}}
	result, err := kustomize.New(with("helmCharts: [{name: shop}]", chartIn("app/charts/shop/")).fs(), "app", kustomize.Options{
		Helm: func(context.Context, kustomize.Release) (render.Result, error) { return said, nil },
	}).Render(t.Context(), render.Request{})
	require.NoError(t, err)
	result.Empty = nil
	assert.Equal(t, said, result)
}

func TestBadChartsAreErrors(t *testing.T) {
	failing := func(context.Context, kustomize.Release) (render.Result, error) {
		return render.Result{}, render.ErrUnreachable
	}
	for entry, want := range map[string]string{
		"{name: shop}":     `app/kustomization.yaml: chart "shop": the source cannot be reached`,
		"{releaseName: a}": "name is required",
		"{name: other}":    "charts/other is no directory of the source",
		"{name: other, repo: 'https://charts.invalid'}":         "is remote",
		"{name: shop, valuesFile: missing.yaml}":                "app/missing.yaml",
		"{name: shop, valuesFile: ../base/web.yaml}":            "is not in or below the kustomization's directory",
		"{name: shop, additionalValuesFiles: [../../a.yaml]}":   "leads outside the source",
		"{name: shop, valuesMerge: other}":                      "valuesMerge must be",
		"{name: shop, valuesInline: {a: hunter2}}":              "and another in the values file",
		"{name: shop, releaseName: a, nameTemplate: b}":         "only one of releaseName and nameTemplate",
		"{name: shop, valuesFile: 'https://charts.invalid/a' }": "is remote",
	} {
		source := with("helmCharts: ["+entry+"]", chartIn("app/charts/shop/"))
		message := failure(t, kustomize.New(source.fs(), "app", kustomize.Options{Helm: failing}))
		assert.Contains(t, message, want)
		assert.NotContains(t, message, "hunter2")
	}
}
