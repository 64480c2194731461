package source_test

import (
	"fmt"
	"os/exec"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

type files = map[string]string

const chartFile = "{apiVersion: v2, name: demo, version: 1.0.0}"

func configMap(name string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %q}\n", name)
}

// showing is a template for a ConfigMap whose data.shown is the expression's value in JSON.
func showing(expression string) string {
	return configMap("chart") + "data:\n  shown: {{ " + expression + " | toJson | quote }}\n"
}

func mapFS(contents files) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range contents {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not on PATH", program)
	}
}

// specs reads a YAML list, in which %s stands for each of args.
func specs(t *testing.T, text string, args ...any) []source.Spec {
	t.Helper()
	var all []source.Spec
	require.NoError(t, yaml.UnmarshalStrict(fmt.Appendf(nil, text, args...), &all))
	return all
}

func mustNew(t *testing.T, all []source.Spec, opts source.Options) *source.Renderer {
	t.Helper()
	opts.AllowLocal = true
	renderer, err := source.New(all, opts)
	require.NoError(t, err)
	return renderer
}

func mustLocal(t *testing.T, contents files, spec string, opts source.Options) render.Renderer {
	t.Helper()
	renderer, err := source.Local(mapFS(contents), specs(t, "[%s]", spec)[0], opts)
	require.NoError(t, err)
	return renderer
}

func mustRender(t *testing.T, renderer render.Renderer, req render.Request) render.Result {
	t.Helper()
	result, err := renderer.Render(t.Context(), req)
	require.NoError(t, err)
	return result
}

func latest(t *testing.T, renderer render.Renderer) render.Result {
	t.Helper()
	return mustRender(t, renderer, render.Request{})
}

func names(result render.Result) (all []string) {
	for _, m := range result.Manifests {
		all = append(all, m.Object.GetName())
	}
	return all
}

func shown(t *testing.T, result render.Result) string {
	t.Helper()
	require.NotEmpty(t, result.Manifests)
	text, found, err := unstructured.NestedString(result.Manifests[0].Object.Object, "data", "shown")
	require.NoError(t, err)
	require.True(t, found)
	return text
}
