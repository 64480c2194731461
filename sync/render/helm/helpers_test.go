package helm_test

import (
	"maps"
	"os/exec"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
)

type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func chartYAML(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" }

// showing is a template of an object whose field "shown" is the value of an expression.
func showing(name, expression string) string {
	return "apiVersion: example.com/v1\nkind: Probe\nmetadata: {name: " + name + "}\nshown: {{ toJson (" + expression + ") }}\n"
}

// probe has the chart "charts/app", which shows an expression.
func probe(expression string, more files) files {
	all := files{"charts/app/Chart.yaml": chartYAML("shop"), "charts/app/templates/probe.yaml": showing("probe", expression)}
	maps.Copy(all, more)
	return all
}

func needHelm(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH")
	}
}

func mustRender(t *testing.T, r render.Renderer, req render.Request) render.Result {
	t.Helper()
	needHelm(t)
	result, err := r.Render(t.Context(), req)
	require.NoError(t, err)
	return result
}

func shownBy(t *testing.T, r render.Renderer) any {
	t.Helper()
	return mustRender(t, r, render.Request{}).Manifests[0].Object.Object["shown"]
}

func failure(t *testing.T, r render.Renderer) string {
	t.Helper()
	needHelm(t)
	result, err := r.Render(t.Context(), render.Request{})
	require.Zero(t, result)
	var located *render.Error
	require.ErrorAs(t, err, &located)
	return err.Error()
}

// places lists each manifest as "name@file".
func places(result render.Result) (all []string) {
	for _, m := range result.Manifests {
		all = append(all, m.Object.GetName()+"@"+m.Origin.String())
	}
	return all
}
