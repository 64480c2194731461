package render_test

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync/render"
)

func TestADirThatHasRenderedBeforeRendersAsANewOneDoes(t *testing.T) {
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	texts := []string{
		"", "replicas: 1\n", "a: [", head, head + "data: {k: v}\n", "# moved\n" + head, head + "---\n" + head,
		head + "---\nreplicas: 1\n", head + "data: {a: &v long, b: *v}\n",
	}
	options := render.DirOptions{Limits: render.Limits{MaxObjects: 4, MaxAliasSize: 50}}
	testkit.Check(t, func(rt *rapid.T) {
		files := fstest.MapFS{}
		used := render.Dir(files, options)
		for range 8 {
			name := rapid.SampledFrom([]string{"a.yaml", "b.yaml", "c.yaml"}).Draw(rt, "file")
			files[name] = &fstest.MapFile{Data: []byte(rapid.SampledFrom(texts).Draw(rt, "text"))}
			want, wantErr := render.Dir(files, options).Render(t.Context(), render.Request{})
			got, err := used.Render(t.Context(), render.Request{})
			require.Equal(rt, fmt.Sprint(wantErr), fmt.Sprint(err))
			require.Equal(rt, want, got)
			for _, m := range got.Manifests {
				m.Object.SetName("the-callers-to-change")
			}
		}
	})
}
