package helm_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
)

func app(f files, opts helm.Options) render.Renderer { return helm.New(f.fs(), "charts/app", opts) }

func TestPublishedChartEqualsTheProgramsOutput(t *testing.T) {
	apps := testkit.Corpus(t, "apps")
	want := mustRender(t, render.Command(render.CommandOptions{
		Args: []string{"helm", "template", "shop", ".", "-n", "prod", "-f", "values-production.yaml", "--set", "replicaCount=3,image.tag=v9"},
		Dir:  filepath.Join(apps, "helm-guestbook"), Env: []string{"HOME=" + t.TempDir()},
	}), render.Request{})
	got := mustRender(t, helm.New(os.DirFS(apps), "helm-guestbook", helm.Options{
		ReleaseName: "shop", Namespace: "prod", ValueFiles: []helm.File{{Path: "values-production.yaml"}},
		Parameters: []helm.Parameter{{Name: "replicaCount", Value: "3"}, {Name: "image.tag", Value: "v9"}},
	}), render.Request{})
	require.Len(t, got.Manifests, 2)
	require.Len(t, want.Manifests, 2)
	for i, m := range want.Manifests {
		assert.Equal(t, m.Object, got.Manifests[i].Object)
	}
	assert.Empty(t, got.Revision)
}

func TestLaterValuesWin(t *testing.T) {
	source := probe(".Values", files{
		"charts/app/values.yaml": "{a: chart, b: chart}",
		"charts/app/a,b.yaml":    "\ufeffb: file\r\nc: file\r\n",
		"envs/1.yaml":            "{c: glob1, d: glob1}",
		"envs/2.yaml":            "{d: glob2, e: glob2}",
		"note.txt":               "a,b\n",
	})
	assert.Equal(t, map[string]any{
		"a": "chart", "b": "file", "c": "glob1", "d": "glob2", "e": "other", "f": "content", "g": "values", "h": int64(2), "i": "a,b\n",
	}, shownBy(t, app(source, helm.Options{
		ValueFiles: []helm.File{
			{Path: "a,b.yaml"}, {Path: "missing.yaml"}, {Path: "none-*.yaml"}, {Path: "../../envs/*.yaml"},
			{Path: "v.yaml", FS: files{"v.yaml": "{e: other, f: other}"}.fs()}, {Content: []byte("{f: content, g: content}")},
		},
		IgnoreMissingValueFiles: true,
		Values:                  "{g: values, h: values}",
		Parameters:              []helm.Parameter{{Name: "h", Value: "first"}, {Name: "h", Value: "2"}, {Name: "i", Value: "1"}},
		FileParameters:          []helm.FileParameter{{Name: "i", File: helm.File{Path: "/note.txt"}}},
	})))
}

func TestParametersStayText(t *testing.T) {
	texts := []any{"a,b=c", `back\slash\`, "--debug", "", "two\nlines\n", `{"a": 1, "b": 2}`, "{{ .Values }}", "007", "1.10", "é $HOME"}
	parameters := []helm.Parameter{
		{Name: "bool", Value: "True"}, {Name: "number", Value: "-12345678"}, {Name: "list", Value: "{a,1}"}, {Name: "gone", Value: "null"},
		{Name: "forced.number", Value: "1", ForceString: true}, {Name: "forced.list", Value: "{a,b}", ForceString: true},
		{Name: `a\.b\,c`, Value: "escaped"},
	}
	for i, text := range texts {
		parameters = append(parameters, helm.Parameter{Name: "texts[" + string(rune('0'+i)) + "]", Value: text.(string)})
	}
	assert.Equal(t, map[string]any{
		"texts": texts, "bool": true, "number": int64(-12345678), "list": []any{"a", int64(1)},
		"forced": map[string]any{"number": "1", "list": "{a,b}"}, "a.b,c": "escaped",
	}, shownBy(t, app(probe(".Values", files{"charts/app/values.yaml": "gone: x"}), helm.Options{Parameters: parameters})))
}

func TestSkipping(t *testing.T) {
	source := probe("1", files{
		"charts/app/crds/crd.yaml":       "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: crd}}",
		"charts/app/templates/test.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: test, annotations: {helm.sh/hook: test}}}",
	})
	assert.Equal(t, []string{"crd@charts/app/crds/crd.yaml", "probe@charts/app/templates/probe.yaml", "test@charts/app/templates/test.yaml"},
		places(mustRender(t, app(source, helm.Options{}), render.Request{})))
	source["charts/app/values.schema.json"] = `{"required": ["absent"]}`
	assert.Contains(t, failure(t, app(source, helm.Options{})), "absent")
	assert.Equal(t, []string{"probe@charts/app/templates/probe.yaml"},
		places(mustRender(t, app(source, helm.Options{SkipCRDs: true, SkipTests: true, SkipSchemaValidation: true}), render.Request{})))
}

func dependsOn(name, repository string) string {
	return "dependencies: [{name: " + name + ", version: 1.0.0, repository: '" + repository + "'}]\n"
}

func TestLocalDependenciesAreBuiltUnlessVendored(t *testing.T) {
	source := probe("1", files{
		"charts/app/Chart.yaml":            chartYAML("shop") + dependsOn("db", "file://../db"),
		"charts/db/Chart.yaml":             chartYAML("db") + dependsOn("disk", "file://../../disk"),
		"charts/db/.helmignore":            "ignored.yaml",
		"charts/db/templates/db.yaml":      showing("db", "1"),
		"charts/db/templates/ignored.yaml": showing("ignored", "1"),
		"disk/Chart.yaml":                  chartYAML("disk"),
		"disk/templates/disk.yaml":         showing("disk", "1"),
	})
	assert.ElementsMatch(t, []string{
		"probe@charts/app/templates/probe.yaml", "db@charts/app/charts/db/templates/db.yaml", "disk@charts/app/charts/db/charts/disk/templates/disk.yaml",
	}, places(mustRender(t, app(source, helm.Options{}), render.Request{})))
	source["charts/app/charts/copy/Chart.yaml"] = chartYAML("db")
	assert.Len(t, mustRender(t, app(source, helm.Options{}), render.Request{}).Manifests, 1)
}

func TestBadInputIsAnErrorThatQuotesNoValue(t *testing.T) {
	depending := func(repository string) files {
		return probe("1", files{"charts/app/Chart.yaml": chartYAML("shop") + dependsOn("db", repository)})
	}
	fine, failing := probe("1", nil), probe(`fail (printf "weak: %q" .Values.password)`, nil)
	for want, test := range map[string]struct {
		source files
		opts   helm.Options
	}{
		"install Helm 3 or 4":               {fine, helm.Options{Program: "no-such-helm"}},
		"charts/app: is not a chart":        {source: files{"charts/app/a.yaml": ""}},
		"commit the charts directory":       {source: depending("@stable")},
		`"db": read ../db: leads outside`:   {source: depending("file://../../../db")},
		"depends on itself":                 {source: depending("file://.")},
		"read charts/app/missing.yaml":      {fine, helm.Options{ValueFiles: []helm.File{{Path: "missing.yaml"}}}},
		"../v.yaml: leads outside":          {fine, helm.Options{ValueFiles: []helm.File{{Path: "../../../v.yaml"}}, IgnoreMissingValueFiles: true}},
		"a URL is not fetched":              {fine, helm.Options{ValueFiles: []helm.File{{Path: "secrets://hunter2@v.yaml"}}}},
		"failed to parse mine.yaml":         {fine, helm.Options{ValueFiles: []helm.File{{Path: "mine.yaml", Content: []byte("a: [hunter2")}}}},
		"failed to parse Values":            {fine, helm.Options{Values: "password: *hunter2"}},
		"failed to parse braces.yaml":       {fine, helm.Options{ValueFiles: []helm.File{{Path: "braces.yaml", Content: []byte("a: {{hunter2}}")}}}},
		`parameter "a": a name`:             {fine, helm.Options{Parameters: []helm.Parameter{{Name: "a=hunter2,b"}}}},
		"release name":                      {fine, helm.Options{ReleaseName: "--debug"}},
		`weak: "***"`:                       {failing, helm.Options{Parameters: []helm.Parameter{{Name: "password", Value: "hunter2"}}}},
		"templates/probe.yaml:4":            {failing, helm.Options{Values: "password: hunter2"}},
		"charts/app/templates/a.yaml: Pod:": {source: probe("1", files{"charts/app/templates/a.yaml": "{apiVersion: v1, kind: Pod, metadata: {}}"})},
	} {
		t.Run(want, func(t *testing.T) {
			message := failure(t, app(test.source, test.opts))
			assert.Contains(t, message, want)
			assert.NotContains(t, message, "hunter2")
		})
	}
	fsys := fine.fs()
	fsys["charts/app/link"] = &fstest.MapFile{Data: []byte("../../../private"), Mode: fs.ModeSymlink}
	assert.Contains(t, failure(t, helm.New(fsys, "charts/app", helm.Options{})), "charts/app/link: leads outside the source")
}

func TestRandomValuesStayUntilAnInputChangesOrAHardRefresh(t *testing.T) {
	fsys, opts := probe("randAlpha 20", nil).fs(), helm.Options{Cache: &render.Cache{}}
	own := helm.New(fsys, "charts/app", helm.Options{})
	first := shownBy(t, own)
	assert.Equal(t, first, shownBy(t, own))

	refreshed := mustRender(t, own, render.Request{HardRefresh: true}).Manifests[0].Object.Object["shown"]
	assert.NotEqual(t, first, refreshed)
	assert.Equal(t, refreshed, shownBy(t, own))

	fsys["charts/app/values.yaml"] = &fstest.MapFile{Data: []byte("a: b")}
	assert.NotEqual(t, refreshed, shownBy(t, own))

	shared := shownBy(t, helm.New(fsys, "charts/app", opts))
	assert.Equal(t, shared, shownBy(t, helm.New(fsys, "charts/app", opts)))
	opts.Namespace = "other"
	assert.NotEqual(t, shared, shownBy(t, helm.New(fsys, "charts/app", opts)))
}

func TestTheUsersConfigurationHasNoInfluence(t *testing.T) {
	t.Setenv("HELM_NAMESPACE", "mine")
	t.Setenv("HELM_DEBUG", "true")
	assert.Equal(t, []any{"release-name", "default"}, shownBy(t, app(probe("list .Release.Name .Release.Namespace", nil), helm.Options{})))

	// This stand-in for Helm fails with its arguments and environment.
	program := filepath.Join(t.TempDir(), "helm")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\n{ echo \"$@\"; env; } | tr a-z A-Z >&2; exit 1"), 0o700))
	t.Setenv("KUBECONFIG", "/mine/config")
	t.Setenv("HOME", "/mine")
	seen := failure(t, app(probe("1", nil), helm.Options{Program: program, Parameters: []helm.Parameter{{Name: "password", Value: "hunter2"}}}))
	assert.Contains(t, seen, "KUBECONFIG=")
	assert.NotRegexp(t, "=/?MINE|HELM_DEBUG|HUNTER2", seen)
}
