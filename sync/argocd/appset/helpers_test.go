package appset_test

import (
	"context"
	"errors"
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/argocd/appset"
	"github.com/syncline-io/syncline/sync/render"
)

const header = "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: fleet, namespace: argocd}\nspec: "

var errNoRepository = errors.New("no such repository")

func file(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }

var inputs = appset.Inputs{
	Repository: func(_ context.Context, url, revision string) (fs.FS, error) {
		switch {
		case url != "repo":
			return nil, errNoRepository
		case revision != "HEAD":
			return fstest.MapFS{"apps/" + revision + "/x": {}}, nil
		}
		return fstest.MapFS{
			"apps/cart/base/x": {}, "apps/My_Shop/x": {}, "apps/old/x": {}, "apps/.hidden/x": {}, "apps/README": {},
			"apps/link":               {Mode: fs.ModeSymlink, Data: []byte("cart")},
			"env/dev/config.json":     file(`{"env": "dev", "size": {"pods": 2}, "zones": ["a", "b"]}`),
			"env/eu/live/config.json": file(`[{"env": "live1"}, {"env": "live2"}]`),
			"env/config.json":         file(`{"env": "top"}`),
			"Empty_File.yaml":         {},
			"bad/text.yaml":           file("just text"),
			"bad/syntax.yaml":         file("a: ["),
		}, nil
	},
	Clusters: []appset.Cluster{
		{Name: "Oslo_1", Server: "https://oslo", Project: "shop", Labels: map[string]string{"env": "dev"}, Annotations: map[string]string{"team": "red"}},
		{Name: "rome", Server: "https://rome", Labels: map[string]string{"env": "live"}},
	},
}

func setOf(t *testing.T, spec string) render.Manifest {
	t.Helper()
	rendered, err := render.Bytes("set.yaml", []byte(header+spec)).Render(t.Context(), render.Request{})
	require.NoError(t, err)
	return rendered.Manifests[0]
}

func expand(t *testing.T, spec string) (appset.Expansion, error) {
	t.Helper()
	return appset.Expand(t.Context(), setOf(t, spec), inputs)
}
