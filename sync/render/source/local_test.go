package source_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

const kustomization = "resources: [a.yaml]\nnamePrefix: built-\n"

func TestAKustomizationWinsOverAChartUnlessTheSpecChooses(t *testing.T) {
	for _, name := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization"} {
		contents := files{name: kustomization, "a.yaml": configMap("a"), "Chart.yaml": chartFile, "templates/b.yaml": configMap("b")}
		assert.Equal(t, []string{"built-a"}, names(latest(t, mustLocal(t, contents, "{}", source.Options{}))))
		assert.Equal(t, []string{"a", "b"},
			names(latest(t, mustLocal(t, contents, `{directory: {recurse: true, include: "*.yaml", exclude: "{k,C}*"}}`, source.Options{}))))
	}
}

func TestLocalFilesHaveNoRevisionAndAreReadAnew(t *testing.T) {
	fsys := mapFS(files{"app/a.yaml": configMap("a")})
	renderer, err := source.Local(fsys, source.Spec{Path: "app"}, source.Options{})
	require.NoError(t, err)
	result := latest(t, renderer)
	assert.Empty(t, result.Revision)
	assert.Equal(t, render.Origin{File: "app/a.yaml", Line: 1}, result.Manifests[0].Origin)
	_, isResolver := renderer.(render.Resolver)
	assert.False(t, isResolver)

	fsys["app/a.yaml"].Data = []byte(configMap("edited"))
	assert.Equal(t, []string{"edited"}, names(latest(t, renderer)))
	_, err = renderer.Render(t.Context(), render.Request{Revision: "main"})
	assert.ErrorContains(t, err, "has no revisions")
}

func TestWhatLocalFilesCannotGiveIsRefused(t *testing.T) {
	for spec, want := range map[string]string{
		"{chart: c}": "not among local files", "{path: ..}": "must be relative",
		"{helm: {valueFiles: [$a/b]}}": "no source has the ref", "{plugin: {name: a}}": "not among the configured",
	} {
		_, err := source.Local(mapFS(nil), specs(t, "[%s]", spec)[0], source.Options{})
		assert.ErrorContains(t, err, want)
	}
	_, err := source.Local(mapFS(nil), source.Spec{}, source.Options{App: "../a"})
	assert.ErrorContains(t, err, "has a slash")
}

func TestOverrideFilesPatchTheOptionsInOrder(t *testing.T) {
	result := latest(t, mustLocal(t, files{
		"app/kustomization.yaml": "resources: [a.yaml]", "app/a.yaml": configMap("a"), "other/b.yaml": configMap("b"),
		"app/.argocd-source.yaml":       "path: other\nkustomize: {namePrefix: all-, nameSuffix: -all, commonLabels: {dropped: null}}",
		"app/.argocd-source-shop.yaml":  "kustomize: {nameSuffix: -shop}",
		"app/.argocd-source-other.yaml": "kustomize: {nameSuffix: -other}",
	}, "{path: app, kustomize: {namePrefix: spec-, commonLabels: {kept: a, dropped: b}}}", source.Options{App: "shop"}))
	assert.Equal(t, []string{"all-a-shop"}, names(result))
	assert.Equal(t, map[string]string{"kept": "a"}, result.Manifests[0].Object.GetLabels())
}

func TestAnOverrideFileIsReadAsPeopleSaveIt(t *testing.T) {
	const text = "# by a tool\nkustomize:\n  namePrefix: over-\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for saved, want := range map[string]string{
		"\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"): "over-a", wide: "over-a", "---\n---\n" + text + "---\n": "over-a",
		strings.ToLower(text): "over-a", "": "built-a", "# nothing\n": "built-a",
	} {
		contents := files{"kustomization.yaml": kustomization, "a.yaml": configMap("a"), ".argocd-source.yaml": saved}
		assert.Equal(t, []string{want}, names(latest(t, mustLocal(t, contents, "{}", source.Options{}))), "%q", saved)
	}
}

func TestABadOverrideFileFailsTheRender(t *testing.T) {
	for _, tc := range []struct{ text, want string }{
		{"a: b: c", "mapping values are not allowed"},
		{"[a]", "a mapping with the options"},
		{"directory: {}\n---\ndirectory: {}", "must have one document"},
		{"directory: {recursive: true}", `unknown field "recursive"`},
		{"helm: {parameters: [{name: pin, value: 4711}]}", "value: cannot be a JSON number"},
		{"helm: {}", "helm: cannot be combined with directory"},
		{"directory: {jsonnet: {libs: [a]}}", "directory.jsonnet: is not supported"},
		{"{directory: null, plugin: {name: sh}}", "not among the configured plugins"},
		{"{directory: null, helm: {valueFiles: [$a/b]}}", "no source has the ref"},
		{strings.Repeat("#", 1<<20+1), "larger than the limit"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			renderer := mustLocal(t, files{"app/.argocd-source.yaml": tc.text}, "{path: app, directory: {}}", source.Options{})
			_, err := renderer.Render(t.Context(), render.Request{})
			var located *render.Error
			require.ErrorAs(t, err, &located)
			assert.Equal(t, "app/.argocd-source.yaml", located.Origin.File)
			assert.ErrorContains(t, err, tc.want)
			assert.NotContains(t, err.Error(), "4711")
		})
	}
}

func TestEveryKustomizeOptionHasItsEffect(t *testing.T) {
	result := latest(t, mustLocal(t, files{
		"kustomization.yaml": "resources: [web.yaml]\ncommonAnnotations: {note: own}\nlabels: [{pairs: {app: own}}]",
		"web.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
  spec: {template: {spec: {containers: [{name: web, image: web}]}}}}`,
		"extra/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, commonAnnotations: {extra: here}}",
	}, `{kustomize: {namePrefix: a-, nameSuffix: -z, namespace: there, images: ["web:$ARGOCD_APP_PROJECT_NAME"],
  replicas: [{name: web, count: "3"}], components: [extra, absent], ignoreMissingComponents: true,
  patches: [{target: {kind: Deployment}, options: {allowNameChange: true}, patch: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: new}}"}],
  commonLabels: {app: "${ARGOCD_APP_NAME}$HOME"}, forceCommonLabels: true, labelWithoutSelector: true, labelIncludeTemplates: true,
  commonAnnotations: {note: "$$$ARGOCD_APP_NAMESPACE"}, forceCommonAnnotations: true, commonAnnotationsEnvsubst: true}}`,
		source.Options{App: "shop", Namespace: "store", Project: "retail"}))
	got, err := yaml.Marshal(result.Manifests[0].Object)
	require.NoError(t, err)
	assert.YAMLEq(t, `
apiVersion: apps/v1
kind: Deployment
metadata: {name: a-new-z, namespace: there, labels: {app: shop}, annotations: {note: $store, extra: here}}
spec:
  replicas: 3
  template:
    metadata: {labels: {app: shop}, annotations: {note: $store, extra: here}}
    spec: {containers: [{name: web, image: "web:retail"}]}`, string(got))
}

func TestAnnotationsAreExpandedOnlyOnRequest(t *testing.T) {
	result := latest(t, mustLocal(t, files{"kustomization.yaml": kustomization, "a.yaml": configMap("a")},
		"{kustomize: {commonAnnotations: {note: $ARGOCD_APP_NAME}}}", source.Options{App: "shop"}))
	assert.Equal(t, map[string]string{"note": "$ARGOCD_APP_NAME"}, result.Manifests[0].Object.GetAnnotations())
}

func TestAPluginGetsArgoCDsEnvironment(t *testing.T) {
	need(t, "sh")
	t.Setenv("OF_THE_EMBEDDER", "private")
	script := "cat head; env | sed 's/^/    /'"
	result := latest(t, mustLocal(t, files{"app/head": configMap("env") + "data:\n  shown: |\n"},
		`{repoURL: "https://token@a/b", path: app, targetRevision: main, plugin: {name: env,
  env: [{name: PATH, value: "$ARGOCD_APP_NAME; $(x) $$"}],
  parameters: [{name: a-b, string: $c}, {name: list, array: [p, q]}, {name: m, map: {k.1: v}}]}}`,
		source.Options{App: "shop", Namespace: "store", Project: "retail", Cluster: fake.New(fake.Config{}),
			Plugins: map[string]source.Command{"env": {Args: []string{"sh", "-c", script}, Env: []string{"MINE=1"}}}}))
	env := shown(t, result)
	assert.Subset(t, strings.Split(env, "\n"), []string{
		"ARGOCD_APP_NAME=shop", "ARGOCD_APP_NAMESPACE=store", "ARGOCD_APP_PROJECT_NAME=retail", "MINE=1",
		"ARGOCD_APP_SOURCE_REPO_URL=https://a/b", "ARGOCD_APP_SOURCE_PATH=app", "ARGOCD_APP_SOURCE_TARGET_REVISION=main",
		"ARGOCD_ENV_PATH=shop; $(x) $", "PARAM_A_B=$c", "PARAM_LIST_0=p", "PARAM_LIST_1=q", "PARAM_M_K_1=v",
		`ARGOCD_APP_PARAMETERS=[{"name":"a-b","string":"$c"},{"name":"list","array":["p","q"]},{"name":"m","map":{"k.1":"v"}}]`,
	})
	assert.Regexp(t, `(?m)^KUBE_VERSION=1\.\d+\.\d+$`, env)
	assert.Regexp(t, `(?m)^KUBE_API_VERSIONS=.*,apps/v1,.*,apps/v1/Deployment,`, env)
	assert.NotContains(t, env, "private")
}
