package jsonnet_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/isolate"
	"github.com/syncline-io/syncline/sync/render/jsonnet"
)

func TestMain(m *testing.M) {
	isolate.Main()
	os.Exit(m.Run())
}

// files has a symbolic link where a text starts with "-> ".
type files map[string]string

func (f files) render(t *testing.T, opts jsonnet.Options) (render.Result, error) {
	fsys := fstest.MapFS{"lib/map.libsonnet": {Data: []byte("function(name) {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}}")}}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			fsys[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return jsonnet.New(fsys, "app", opts).Render(t.Context(), render.Request{})
}

const named = "local named = import '../lib/map.libsonnet';\n"

func namesOf(manifests []render.Manifest) (names []string) {
	for _, m := range manifests {
		names = append(names, m.Origin.String()+" "+m.Object.GetName())
	}
	return names
}

func TestADirectoryYieldsItsObjectsInOrder(t *testing.T) {
	source := files{
		"app/a.jsonnet":       named + "function(name, count) [named(name + i) for i in std.range(1, count)] + [if false then named('no')]",
		"app/b.yaml":          "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}}",
		"app/c.jsonnet":       named + "named(std.extVar('stage') + std.extVar('zone').name) + {data: {a: 'yes', b: '😀\\u007f'}}",
		"app/d.jsonnet":       named + "{apiVersion: 'v1', kind: 'List', items: [named('listed')]}",
		"app/e.jsonnet":       "[]",
		"app/f.libsonnet":     "error 'not imported'",
		"app/g.jsonnet":       "// +argocd:skip-file-rendering\nerror 'skipped'",
		"app/sub/h.jsonnet":   "(import '../../lib/map.libsonnet')(importstr 'name.txt')",
		"app/sub/name.txt":    "deep",
		"app/tests/i.jsonnet": "error 'excluded'",
	}
	for _, limits := range []*isolate.Limits{nil, {}} {
		result, err := source.render(t, jsonnet.Options{
			Dir: render.DirOptions{Recurse: true, Exclude: "tests/*"}, Isolate: limits,
			TLAs:    []jsonnet.Variable{{Name: "name", Value: "shop"}, {Name: "count", Value: "1 + 1", Code: true}},
			ExtVars: []jsonnet.Variable{{Name: "stage", Value: "test"}, {Name: "stage", Value: "prod"}, {Name: "zone", Value: "{name: '-a'}", Code: true}},
		})
		require.NoError(t, err)
		assert.Equal(t, []string{
			"app/a.jsonnet shop1", "app/a.jsonnet shop2", "app/b.yaml:1 plain", "app/c.jsonnet prod-a", "app/d.jsonnet listed", "app/sub/h.jsonnet deep",
		}, namesOf(result.Manifests))
		assert.Equal(t, map[string]any{"a": "yes", "b": "😀\x7f"}, result.Manifests[3].Object.Object["data"])
		assert.Equal(t, []string{"app/e.jsonnet"}, result.Empty)
	}
}

func TestWhereAnImportIsLookedFor(t *testing.T) {
	source := files{"app/sub/main.jsonnet": "(import '../../lib/map.libsonnet')(importstr 'name')"}
	for _, dir := range []string{"app", "first", "last", "app/sub"} { // Each wins over those before it.
		source[dir+"/name"] = strings.ReplaceAll(dir, "/", "-")
		result, err := source.render(t, jsonnet.Options{Dir: render.DirOptions{Recurse: true}, Libs: []string{"first", "missing", "/last"}})
		require.NoError(t, err)
		assert.Equal(t, source[dir+"/name"], result.Manifests[0].Object.GetName())
	}
}

func TestObjectsBehindALinkAreWithheld(t *testing.T) {
	source := files{"app/a.jsonnet": "(import 'map.libsonnet')('a')", "other/b.jsonnet": "(import 'map.libsonnet')('b')", "app/link": "-> ../other"}
	result, err := source.render(t, jsonnet.Options{Dir: render.DirOptions{Recurse: true, SkipLinkedDirectories: true}, Libs: []string{"lib"}})
	require.NoError(t, err)
	assert.Equal(t, []string{"app/a.jsonnet a"}, namesOf(result.Manifests))
	assert.Equal(t, []string{"app/link/b.jsonnet b"}, namesOf(result.Withheld))
}

func TestErrorsNameFileAndLine(t *testing.T) {
	for program, want := range map[string]string{
		"{\na: }":                        `app/main.jsonnet:2: Unexpected: "}" while parsing terminal`,
		"\n\nnowhere":                    "app/main.jsonnet:3: Unknown variable: nowhere",
		"\nimport 'fails.libsonnet'":     "app/fails.libsonnet:3: no stage (from app/main.jsonnet:2)",
		"\nimport 'broken.libsonnet'":    "app/broken.libsonnet:2: ",
		"\nstd.extVar('stage')":          "app/main.jsonnet:2: Undefined external variable: stage",
		"local f(n) = 1 + f(n);\nf(1)":   "app/main.jsonnet:1: max stack frames exceeded",
		"import 'missing'":               `app/main.jsonnet:1: the import "missing": is in none of the directories ["app"]`,
		"importstr '../../outside'":      `app/main.jsonnet:1: the import "../../outside": leads outside the source`,
		"importbin '/lib/map.libsonnet'": "leads outside the source",
		"importstr 'out'":                "leads outside the source",
		"importstr 'dangling'":           "is a symbolic link to something that does not exist",
		"'text'":                         "app/main.jsonnet: it yields neither an object nor an array of objects",
		"[[]]":                           "app/main.jsonnet: item 0 of the array that it yields is not an object",
		named + "{a: named('a')}":        "app/main.jsonnet: this document is not a manifest",
		named + "named(1)":               "app/main.jsonnet: ConfigMap: metadata.name",
		"{a: std.repeat('a', 2000)}":     "(MaxFileSize)",
		"importstr 'large'":              "(MaxFileSize)",
	} {
		t.Run(program, func(t *testing.T) {
			result, err := files{
				"app/main.jsonnet": program, "app/fails.libsonnet": "\n\nerror 'no stage'", "app/broken.libsonnet": "{\n]",
				"app/out": "-> ../../outside", "app/dangling": "-> nowhere", "app/large": strings.Repeat("a", 2000),
			}.render(t, jsonnet.Options{Dir: render.DirOptions{Limits: render.Limits{MaxFileSize: 1000}}})
			assert.ErrorContains(t, err, want)
			assert.Zero(t, result)
		})
	}
	_, err := files{"app/main.jsonnet": "[]"}.render(t, jsonnet.Options{Libs: []string{"../lib"}})
	assert.ErrorContains(t, err, `the library directory "../lib" leads outside the source`)
}

func TestErrorsQuoteNoSecret(t *testing.T) {
	for _, program := range []string{
		"std.parseInt(std.extVar('text'))", "error std.extVar('code').a", "error std.base64(importstr 'key')",
		"error std.parseYaml(importstr 'a.yaml').a", "local password = 'hunter2e'; std.assertEqual(password, 1)",
		"{a: 1 'hunter2f'}", "{stringData: {a: |||\n  hunter2g\n|||}, b: error self.stringData}",
	} {
		_, err := files{"app/main.jsonnet": program, "app/key": "hunter2c", "lib/a.yaml": "a: hunter2d"}.render(t, jsonnet.Options{
			Libs: []string{"lib"}, ExtVars: []jsonnet.Variable{{Name: "text", Value: "hunter2a"}, {Name: "code", Value: "{a: 'hunter2b'}", Code: true}},
		})
		require.ErrorContains(t, err, "app/main.jsonnet:")
		assert.NotRegexp(t, "hunter2|aHVudGVyM", err.Error())
	}
}

func TestARunawayIsOneError(t *testing.T) {
	for want, test := range map[string]struct {
		program string
		limits  isolate.Limits
	}{
		"(Timeout)":   {"local f(n) = if n == 0 then 1 else f(n - 1) + f(n - 1); f(99)", isolate.Limits{Timeout: 100 * time.Millisecond}},
		"(MaxMemory)": {"local f(s) = if std.length(s) > 0 then f(s + s); f('a')", isolate.Limits{MaxMemory: 48 << 20}},
	} {
		_, err := files{"app/a.jsonnet": test.program, "app/b.jsonnet": "[]"}.render(t, jsonnet.Options{Isolate: &test.limits})
		require.ErrorContains(t, err, want)
		assert.Regexp(t, "^app/a.jsonnet: .*$", err.Error())
	}
}
