package render_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kjson "k8s.io/apimachinery/pkg/util/json"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync/render"
)

// asKubectl reads one document with the libraries that kubectl uses.
func asKubectl(document []byte) (object map[string]any, err error) {
	data, err := yaml.YAMLToJSON(document)
	if err != nil {
		return nil, err
	}
	err = kjson.Unmarshal(data, &object)
	return object, err
}

func requireSameAsKubectl(ctx context.Context, t require.TestingT, value string) {
	document := configMap("a") + "value: " + value + "\n"
	want, wantErr := asKubectl([]byte(document))
	got, err := text(document).Render(ctx, render.Request{})
	if wantErr != nil {
		require.Error(t, err, value)
		return
	}
	require.NoError(t, err, value)
	require.Equal(t, want, got.Manifests[0].Object.Object, value)
}

func TestValuesMeanWhatTheyMeanToKubectl(t *testing.T) {
	values := strings.Fields(`y N yes No ON off oN true TRUE tRUE ~ null Null nULL "yes" 'null' "1" = <<
		0 -0 +1 0644 0o644 089 0x1F -0x1f 0b101 -0b101 1_000 _1 1__0 0x 1:30 9007199254740993 9223372036854775807
		-9223372036854775808 9223372036854775808 18446744073709551616 0xFFFFFFFFFFFFFFFF
		1.0 1.10 -0.0 .5 -.5 5. 1e3 1E-3 1e18 1e21 1e999 12e03 1.2.3 0x1p2 -inf +Inf NaN .inf -.Inf .nan . ._5 500m 1Gi
		2001-12-14 2001-12-14T21:59:43Z`)
	values = append(values,
		"!!str 1", "!!int '1'", "!!int a", "!!float 1", "!!bool yes", "!!null ''", "!!binary aGk=", "!!binary /w==",
		"!!timestamp 2001-12-14", "!custom 1", "!custom {a: 1}", "|\n  a\n  b", ">-\n  a\n  b", `"\u00e9\n"`,
		"{8080: a, 0x10: b, yes: c, 1.5: d, 2001-12-14: e}", "{~: a}", "{[a]: b}", "{a: 1, a: 2}", "{a: {b: 1}, a: {c: 2}}",
		"[&a {k: 1}, *a]", "[&a k, {*a : 1}]", `{"<<": {a: 1}}`,
		"[apply, -f, -]", `"a"#comment`, "{a:, b: 1}", "[?a]", "! 1", "[! no, &a ! 2, *a]",
		"[&a {k: 1, l: 1}, {<<: *a, k: 2}]", "[&a {k: 1}, {k: 2, <<: *a}]", "[&a {k: 1}, &b {k: 2, l: 2}, {<<: [*a, *b]}]",
	)
	for _, value := range values {
		requireSameAsKubectl(t.Context(), t, value)
	}
}

func TestNumberLikeScalarsMeanWhatTheyMeanToKubectl(t *testing.T) {
	scalars := rapid.OneOf(
		rapid.StringMatching(`[-+]?[0-9_.]{1,22}([eE][-+]?[0-9]{1,3})?`),
		rapid.StringMatching(`[-+.0][0-9a-fxXoObB_.]{1,8}`),
	)
	testkit.Check(t, func(rt *rapid.T) {
		for _, value := range rapid.SliceOfN(scalars, 20, 20).Draw(rt, "scalars") {
			requireSameAsKubectl(t.Context(), rt, value)
		}
	})
}

func TestJSONKeepsItsOwnMeaning(t *testing.T) {
	const input = `{"apiVersion":"v1","kind":"A","metadata":{"name":"a"},
		"x":["\ud83d\ude00\/", "yes", "", 9007199254740993, -1.5e-3, true, false, null, {"<<": {}}, []]}`
	var want map[string]any
	require.NoError(t, kjson.Unmarshal([]byte(input), &want))
	assert.Equal(t, want, mustRender(t, text(input)).Manifests[0].Object.Object)
}

func TestAliasesShareNoMemory(t *testing.T) {
	object := mustRender(t, text(configMap("a")+"a: &a {k: v}\nb: *a\n")).Manifests[0].Object.Object
	clear(object["a"].(map[string]any))
	assert.Equal(t, map[string]any{"k": "v"}, object["b"])
}

func TestDamagedInputGivesValidObjectsOrNone(t *testing.T) {
	samples := []string{
		configMap("a") + "data: &d {k: [1, !!str 2]}\nmore: {<<: *d}\n---\n" + configMap("b"),
		`{"apiVersion":"v1","kind":"List","items":[` + configMapJSON("a") + "]}\n" + configMapJSON("b"),
	}
	testkit.Check(t, func(rt *rapid.T) {
		for _, sample := range samples {
			data := []byte(sample)
			for _, at := range rapid.SliceOfN(rapid.IntRange(0, len(data)-1), 1, 3).Draw(rt, "places") {
				data[at] = rapid.SampledFrom([]byte("\n\t :-,[]{}&*!|\"'#1\x00\xff")).Draw(rt, "byte")
			}
			result, err := render.Bytes("in", data).Render(t.Context(), render.Request{})
			require.False(rt, err != nil && len(result.Manifests) > 0)
			for _, m := range result.Manifests {
				require.NoError(rt, m.Validate())
			}
		}
	})
}

func corpusApp(t testing.TB, name string) fs.FS {
	t.Helper()
	corpus := testkit.Corpus(t)
	return os.DirFS(filepath.Join(corpus, "apps", name))
}

func TestCorpusAppsEqualWhatKubectlReads(t *testing.T) {
	for _, name := range []string{"guestbook", "sync-waves", "helm-hooks", "argo-cd", "ingress-nginx",
		"microservices-demo", "kube-prometheus", "sock-shop/base"} {
		t.Run(name, func(t *testing.T) {
			app := corpusApp(t, name)
			want := readAllAsKubectl(t, app)
			got := mustRender(t, render.Dir(app, render.DirOptions{Recurse: true}))
			require.NotEmpty(t, want)
			require.Len(t, got.Manifests, len(want))
			for i, m := range got.Manifests {
				require.Equal(t, want[i], m.Object.Object, m.Origin)
			}
			t.Logf("%d objects", len(want))
		})
	}
}

func TestCorpusChartsAndKustomizationsAreRefused(t *testing.T) {
	for _, name := range []string{"helm-guestbook", "kustomize-guestbook", "pre-post-sync", "sock-shop"} {
		assert.Contains(t, mustFail(t, render.Dir(corpusApp(t, name), render.DirOptions{})), "render it first")
	}
}

func readAllAsKubectl(t *testing.T, app fs.FS) (objects []any) {
	t.Helper()
	require.NoError(t, fs.WalkDir(app, ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(file, ".yaml") {
			return err
		}
		data, err := fs.ReadFile(app, file)
		require.NoError(t, err)
		reader := kyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data)))
		for {
			document, err := reader.Read()
			if errors.Is(err, io.EOF) {
				return nil
			}
			require.NoError(t, err)
			object, err := asKubectl(document)
			require.NoError(t, err)
			if items, ok := object["items"].([]any); ok {
				objects = append(objects, items...)
			} else if object != nil {
				objects = append(objects, object)
			}
		}
	}))
	return objects
}
