package appset_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/syncline-io/syncline/sync/argocd/appset"
	"github.com/syncline-io/syncline/sync/render"
)

func numbered(key string, count int) string {
	var elements strings.Builder
	for i := range count {
		fmt.Fprintf(&elements, "{%s: '%d'},", key, i)
	}
	return "{list: {elements: [" + elements.String() + "]}}"
}

func TestASetStopsAtItsLimits(t *testing.T) {
	_, err := expand(t, "{generators: [{matrix: {generators: ["+numbered("a", 1000)+","+numbered("b", 1000)+"]}}], template: {}}")
	assert.ErrorContains(t, err, "spec.generators[0].matrix: gives more than the limit of 10000 results")

	_, err = expand(t, "{goTemplate: true, generators: ["+numbered("a", 30)+`], template: {metadata: {name: 'a{{.a}}'}, big: '{{ repeat 3000000 "x" }}'}}`)
	assert.ErrorContains(t, err, "larger than the limit of 64 MiB in all")

	_, err = expand(t, "{generators: [{list: {elements: [{a: "+strings.Repeat("x", 10_000)+"}]}}], template: {big: '"+strings.Repeat("{{a}}", 10_000)+"'}}")
	assert.ErrorContains(t, err, "template.big: a value is larger than the limit of 4 MiB")
}

func TestATemplatesErrorNamesItsField(t *testing.T) {
	_, err := expand(t, `{goTemplate: true, goTemplateOptions: [missingkey=error], generators: [{clusters: {}}], template: {spec: {sources: [{path: '{{ upper (.none) }}'}]}}}`)
	assert.EqualError(t, err, `set.yaml:1: ApplicationSet/fleet: spec.generators[0].clusters: application 1 of 3: `+
		`template.spec.sources[0].path: line 1:10: at <.none>: map has no entry for key "none"`)
}

func FuzzExpand(f *testing.F) {
	f.Add(`{generators: [{clusters: {values: {v: "{{name}}"}}}], template: {metadata: {name: "{{nameNormalized}}"}}}`)
	f.Add(`{goTemplate: true, generators: [{matrix: {generators: [{list: {elements: [{d: env}]}}, {git: {repoURL: repo, files: [{path: "{{.d}}/*"}]}}]}}],
 template: {metadata: {name: "{{ range until 2 }}{{ $.env | slugify }}{{ end }}"}}, templatePatch: "spec: {{ toJson (dict \"a\" .path) }}"}`)
	f.Add(`{generators: [{merge: {mergeKeys: [path], generators: [{git: {repoURL: repo, directories: [{path: "*/*"}]}}, {list: {elementsYaml: "[{path: a}]"}}]},
 selector: {matchExpressions: [{key: path, operator: Exists}]}}], template: {metadata: {name: "{{path.basenameNormalized}}"}}}`)
	f.Fuzz(func(t *testing.T, spec string) {
		_, _ = appset.ParseClusters("clusters.yaml", []byte(clusterSecret+spec))
		rendered, err := render.Bytes("set.yaml", []byte(header+spec)).Render(t.Context(), render.Request{})
		if err != nil || len(rendered.Manifests) == 0 {
			return
		}
		expansion, err := appset.Expand(t.Context(), rendered.Manifests[0], inputs)
		if err != nil {
			require.ErrorAs(t, err, new(*render.Error))
			require.Empty(t, expansion.Applications)
		}
		for _, app := range expansion.Applications {
			require.Empty(t, validation.IsDNS1123Subdomain(app.Object.GetName()))
			require.Equal(t, app.Object, app.Object.DeepCopy()) // That panics at a type that JSON lacks.
		}
	})
}

func BenchmarkExpand(b *testing.B) {
	rendered, err := render.Bytes("set.yaml", []byte(header+"{goTemplate: true, generators: [{matrix: {generators: ["+numbered("a", 100)+","+numbered("b", 100)+
		"]}}], template: {metadata: {name: 'a{{.a}}-{{.b | normalize}}'}, spec: {source: {path: 'apps/{{.a}}'}, destination: {name: '{{.b}}'}}}}")).Render(b.Context(), render.Request{})
	require.NoError(b, err)
	for b.Loop() {
		expansion, err := appset.Expand(b.Context(), rendered.Manifests[0], inputs)
		require.NoError(b, err)
		require.Len(b, expansion.Applications, appset.MaxApplications)
	}
}
