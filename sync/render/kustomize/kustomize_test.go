package kustomize_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/kustomize"
)

func app(f files) render.Renderer { return kustomize.New(f.fs(), "app", kustomize.Options{}) }

func with(kustomization string, more files) files {
	all := overlay(kustomization)
	maps.Copy(all, more)
	return all
}

func TestNothingIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	url := strings.Replace(server.URL, "//", "//user:hunter2@", 1) + "/org/repo?token=hunter2"
	plugin := "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: 'URL'}"
	more := files{
		"remote/kustomization.yaml": "resources: ['URL']",
		"app/plugin.yaml":           plugin,
		"app/merged.yaml":           "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p, annotations: &a {Path: 'URL'}}, <<: *a}",
	}
	for _, field := range []string{
		"resources: ['URL']", "resources: ['git::URL']", "bases: ['URL']", "resources: [../remote]", "components: ['URL']", "crds: ['URL']",
		"configurations: ['URL']", "openapi: {path: 'URL'}", "patches: [{path: 'URL'}]", "patchesStrategicMerge: ['URL']",
		"patchesJson6902: [{path: 'URL'}]", "replacements: [{path: 'URL'}]", "generators: ['URL']", "validators: ['URL']",
		"configMapGenerator: [{name: a, files: ['key=URL']}]", "secretGenerator: [{name: a, env: 'URL'}]",
		"transformers: [plugin.yaml]", "transformers: [merged.yaml]", `transformers: ["` + plugin + `"]`,
	} {
		t.Run(field, func(t *testing.T) {
			source := with(field, more)
			for name, text := range source {
				source[name] = strings.ReplaceAll(text, "URL", url)
			}
			message := failure(t, app(source))
			assert.Contains(t, message, "is remote")
			assert.NotContains(t, message, "hunter2")
		})
	}
	t.Run("through a link", func(t *testing.T) {
		fsys := files{"app/real.txt": "resources: ['" + url + "']"}.fs()
		fsys["app/kustomization.yaml"] = &fstest.MapFile{Data: []byte("real.txt"), Mode: fs.ModeSymlink}
		assert.Contains(t, failure(t, kustomize.New(fsys, "app", kustomize.Options{})), "is remote")
	})
	t.Run("in options", func(t *testing.T) {
		for _, opts := range []kustomize.Options{{Components: []string{url}, IgnoreMissingComponents: true}, {Patches: []kustomize.Patch{{Path: url}}}} {
			assert.Contains(t, failure(t, kustomize.New(overlay("resources: [../base]").fs(), "app", opts)), "is remote")
		}
	})
}

func TestBadInputIsAnError(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	object := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	resource := func(text string) files { return with("resources: [a.yaml]", files{"app/a.yaml": text}) }
	for want, source := range map[string]files{
		"app: is not a kustomization":                    {"app/a.yaml": ""},
		"app/kustomization.yaml: invalid Kustomization":  overlay("resourcez: []"),
		"app/kustomization.yaml: kustomization.yaml is ": overlay(""),
		"app/missing.yaml":                               overlay("resources: [missing.yaml]"),
		"leads outside the source":                       overlay("resources: [../../base]"),
		"is not in or below 'app'":                       overlay("resources: [../base/web.yaml]"),
		"is not in or below the kustomization's":         overlay("patchesStrategicMerge: [../base/web.yaml]"),
		"cycle detected":                                 overlay("resources: [.]"),
		"helmCharts is not supported":                    overlay("helmCharts: [{name: a}]"),
		"external plugins disabled":                      with("generators: [a.yaml]", files{"app/a.yaml": "{apiVersion: example.com/v1, kind: Run, metadata: {name: a}}"}),
		"must not edit them":                             with("transformers: [../plugins]", files{"plugins/kustomization.yaml": "patches: [{path: a}]"}),
		"kustomize panicked":                             with("resources: [../base]\nopenapi: {path: s.json}\npatches: [{path: replicas.yaml}]", files{"app/s.json": "{"}),
		"(MaxAliasSize)":                                 resource(object + bomb),
		"(MaxDepth)":                                     resource(object + "a: &a [*a]"),
		"app/a.yaml: line 4: a key of data is empty":     with("resources: [a.yaml]\nconfigMapGenerator: [{name: a, behavior: merge}]", files{"app/a.yaml": object + `data: {"": x}`}),
		`app/a.yaml: ConfigMap/a: metadata.labels["on"]`: resource(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {"on": true}}}`),
	} {
		t.Run(want, func(t *testing.T) { assert.Contains(t, failure(t, app(source)), want) })
	}
}

func TestBadOverridesAreReportedAtOnce(t *testing.T) {
	pair := map[string]string{"a": "c"}
	message := failure(t, kustomize.New(overlay("commonLabels: {a: b}\ncommonAnnotations: {a: b}").fs(), "app", kustomize.Options{
		Images: []string{"nginx"}, CommonLabels: pair, CommonAnnotations: pair, Replicas: []kustomize.Replica{{Name: "web", Count: -1}},
	}))
	for _, want := range []string{`image "nginx"`, "ForceCommonLabels", "ForceCommonAnnotations", `replicas of "web"`} {
		assert.Contains(t, message, want)
	}
}

func TestErrorsQuoteNoSecret(t *testing.T) {
	secret := "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {password: hunter2}\n"
	inline := func(patch string) files {
		return with(fmt.Sprintf("resources: [s.yaml]\npatches: [{patch: %q}]", patch), files{"app/s.yaml": secret})
	}
	targeted := func(patch string) files {
		return with(fmt.Sprintf("resources: [s.yaml]\npatches: [{target: {kind: Secret}, patch: %q}]", patch), files{"app/s.yaml": secret})
	}
	resource := func(text string) files { return with("resources: [s.yaml]", files{"app/s.yaml": text}) }
	for name, source := range map[string]files{
		"literal without a key": overlay("secretGenerator: [{name: a, literals: [b=hunter2, hunter2x]}]"),
		"literal twice":         overlay("secretGenerator: [{name: a, literals: [b=hunter2, b=hunter2]}]"),
		"nothing to merge into": overlay("secretGenerator: [{name: a, behavior: merge, literals: [b=hunter2]}]"),
		"env file":              with("secretGenerator: [{name: a, envs: [e]}]", files{"app/e": "b=hunter2\xff"}),
		"patch without object":  inline(strings.Replace(secret, "name: a", "name: b", 1)),
		"broken patch":          inline(secret + "  : ["),
		"patch of another type": inline(strings.Replace(secret, "{password: hunter2}", "[hunter2]", 1)),
		"JSON patch":            targeted(`[{"op": "test", "path": "/stringData/password", "value": "hunter2x"}]`),
		"broken JSON patch":     targeted(`[{"op": "add", "value": "hunter2"`),
		"no kind":               resource(strings.Replace(secret, "kind: Secret\n", "", 1)),
		"no name":               resource(strings.Replace(secret, "name: a", "", 1)),
		"key twice":             resource(secret + "stringData: {password: hunter2}\n"),
		"taken for an alias":    resource(strings.Replace(secret, "hunter2", "*hunter2", 1)),
		"taken for a number":    resource(strings.Replace(secret, "hunter2", "!!int hunter2", 1)),
		"taken for a map":       resource(strings.Replace(secret, "hunter2", "{{hunter2}}", 1)),
	} {
		t.Run(name, func(t *testing.T) {
			message := failure(t, app(source))
			assert.NotContains(t, message, "hunter2")
			assert.NotContains(t, message, "aHVudGVyM")
			assert.NotContains(t, message, "104 117 110 116 101 114 50", "the same, as bytes")
		})
	}
}

func TestOwnSchemaStaysInItsBuild(t *testing.T) {
	plain := files{
		"app/kustomization.yaml": "resources: [a.yaml]\npatches: [{path: b.yaml}]\n",
		"app/a.yaml":             "{apiVersion: example.com/v1, kind: Shelf, metadata: {name: a}, books: [{name: a}]}",
		"app/b.yaml":             "{apiVersion: example.com/v1, kind: Shelf, metadata: {name: a}, books: [{name: b}]}",
		"app/schema.json": `{"definitions": {"Shelf": {"type": "object",
			"x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Shelf"}],
			"properties": {"books": {"type": "array", "items": {"type": "object"},
				"x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}`,
	}
	merging := maps.Clone(plain)
	merging["app/kustomization.yaml"] += "openapi: {path: schema.json}"
	var builds sync.WaitGroup
	for range 2 {
		for books, source := range map[int]files{1: plain, 2: merging} {
			builds.Go(func() {
				if result, err := app(source).Render(t.Context(), render.Request{}); assert.NoError(t, err) {
					assert.Len(t, result.Manifests[0].Object.Object["books"], books)
				}
			})
		}
	}
	builds.Wait()
}

func TestRequests(t *testing.T) {
	r := app(overlay("resources: []"))
	assert.Empty(t, objectsOf(t, r))
	_, err := r.Render(t.Context(), render.Request{Revision: "main"})
	require.ErrorContains(t, err, "has no revisions")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = r.Render(ctx, render.Request{})
	require.ErrorIs(t, err, context.Canceled)
}
