package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
)

func TestLimitsAreExact(t *testing.T) {
	a := configMap("a")
	two := files{"a.yaml": a, "b.yaml": a}
	for _, tc := range []struct {
		limit string
		files files
		needs int
	}{
		{"MaxFileSize", two, len(a)},
		{"MaxTotalSize", two, 2 * len(a)},
		{"MaxFiles", two, 2},
		{"MaxObjects", two, 2},
		{"MaxObjects", files{"a.yaml": "{apiVersion: v1, kind: PodList, items: [metadata: {name: a}, metadata: {name: b}]}"}, 2},
		{"MaxAliasSize", files{"a.yaml": a + "a: &a four\nb: [*a, *a]"}, 2 * (4 + 32)},
		{"MaxDepth", files{"a.yaml": a + "a: [[[]]]"}, 4},
		{"MaxDepth", files{"a.json": "[[[[]]]]"}, 4},
		{"MaxDepth", files{"a/b/c/d.yaml": a}, 3},
	} {
		t.Run(tc.limit, func(t *testing.T) {
			within := func(n int) render.Renderer {
				return render.Dir(tc.files.fs(), render.DirOptions{Recurse: true, Limits: map[string]render.Limits{
					"MaxFileSize": {MaxFileSize: int64(n)}, "MaxTotalSize": {MaxTotalSize: int64(n)}, "MaxAliasSize": {MaxAliasSize: int64(n)},
					"MaxFiles": {MaxFiles: n}, "MaxObjects": {MaxObjects: n}, "MaxDepth": {MaxDepth: n},
				}[tc.limit]})
			}
			mustRender(t, within(tc.needs))
			assert.Regexp(t, `^.*limit exceeded.*\(`+tc.limit+`\)$`, mustFail(t, within(tc.needs-1)), "one error, and then no more reading")
		})
	}
}

func TestDefaultLimitsStopRunawayInput(t *testing.T) {
	doubling := configMap("a") + "a0: &a0 [x, x]\n"
	for i := range 60 {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	assert.Contains(t, mustFail(t, text(doubling)), "MaxAliasSize")
	assert.Contains(t, mustFail(t, text(configMap("a")+"a: &a {<<: *a}")), "MaxDepth")
	assert.Contains(t, mustFail(t, text(configMap("a")+"a: "+strings.Repeat("[", 100_000))), "depth")
	assert.Contains(t, mustFail(t, render.Bytes("a.json", []byte(strings.Repeat("[", 100_000)))), "MaxDepth")
	assert.Contains(t, mustFail(t, render.Bytes("in", make([]byte, render.DefaultMaxFileSize+1))), "MaxFileSize")
}

// manyObjects writes n objects in one of the shapes that large files have.
func manyObjects(shape string, n int) render.Renderer {
	item := configMapJSON("a")
	switch shape {
	case "documents":
		return text(strings.Repeat("---\n# Source: chart\n"+configMap("a"), n))
	case "list":
		return text("apiVersion: v1\nkind: List\nitems:\n" + strings.Repeat("- "+item+"\n", n))
	default:
		return text(`{"apiVersion":"v1","kind":"List","items":[` + strings.Repeat(item+",\n", n-1) + item + "]}")
	}
}

func TestLargeFilesKeepTheirLines(t *testing.T) {
	for shape, lastLine := range map[string]int{"documents": 59_997, "list": 10_003, "json": 10_000} {
		got := mustRender(t, manyObjects(shape, 10_000)).Manifests
		require.Len(t, got, 10_000)
		assert.Equal(t, lastLine, got[9_999].Origin.Line, shape)
	}
}

func benchmark(b *testing.B, r render.Renderer) {
	b.ReportAllocs()
	for b.Loop() {
		_, err := r.Render(b.Context(), render.Request{})
		require.NoError(b, err)
	}
}

func BenchmarkBytes(b *testing.B) {
	for _, shape := range []string{"documents", "list", "json"} {
		for _, n := range []int{1_000, 10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", shape, n), func(b *testing.B) { benchmark(b, manyObjects(shape, n)) })
		}
	}
}

func BenchmarkKubePrometheus(b *testing.B) {
	benchmark(b, render.Dir(corpusApp(b, "kube-prometheus"), render.DirOptions{Recurse: true}))
}
