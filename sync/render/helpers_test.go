package render_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
)

// configMap is a manifest of four lines.
func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func configMapJSON(name string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}`
}

type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func text(content string) render.Renderer { return render.Bytes("in", []byte(content)) }

func mustRender(t testing.TB, r render.Renderer) render.Result {
	t.Helper()
	result, err := r.Render(t.Context(), render.Request{})
	require.NoError(t, err)
	for _, m := range result.Manifests {
		require.NoError(t, m.Validate())
	}
	return result
}

// mustFail returns the message, having checked that there is no partial result and that each error is an *Error.
func mustFail(t *testing.T, r render.Renderer) string {
	t.Helper()
	result, err := r.Render(t.Context(), render.Request{})
	require.Error(t, err)
	require.Zero(t, result)
	var joined interface{ Unwrap() []error }
	require.ErrorAs(t, err, &joined)
	for _, each := range joined.Unwrap() {
		require.IsType(t, &render.Error{}, each)
	}
	return err.Error()
}

// places lists each manifest as "name@file:line".
func places(result render.Result) []string {
	var all []string
	for _, m := range result.Manifests {
		all = append(all, m.Object.GetName()+"@"+m.Origin.String())
	}
	return all
}
