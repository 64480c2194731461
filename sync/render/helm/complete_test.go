package helm_test

import (
	"archive/tar"
	"io/fs"
	"maps"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
)

const (
	topChart = "charts/app/"
	midChart = topChart + "charts/mid/"
	lowChart = midChart + "charts/low/"
)

// chartIn is a chart with one object, which is named as Helm names the chart.
func chartIn(dir, name, dependencies string) files {
	return files{
		dir + "Chart.yaml":       chartYAML(name) + "dependencies: " + dependencies,
		dir + "templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Chart.Name }} }}",
	}
}

// umbrella is the chart shop with the subchart mid, which has these dependencies. Later files replace earlier ones.
func umbrella(dependencies string, more ...files) files {
	all := chartIn(topChart, "shop", "[{name: mid, version: 1.0.0, condition: mid.enabled}]")
	for _, part := range append([]files{chartIn(midChart, "mid", dependencies)}, more...) {
		maps.Copy(all, part)
	}
	return all
}

func TestAMissingDependencyFailsAtAnyDepth(t *testing.T) {
	const needsLow = "[{name: low, version: 1.0.0, condition: low.enabled, tags: [storage]}]"
	low := chartIn(lowChart, "low", "[]")
	old := func(name string) string { return "apiVersion: v1\nversion: 1.0.0\nname: " + name }
	packedSub := packed(t,
		entry{tar.TypeReg, "sub/charts/inner/Chart.yaml", chartYAML("inner") + dependsOn("low", "")})
	for name, tt := range map[string]struct {
		source       files
		values, want string
	}{
		"of a subchart":   {umbrella(needsLow), "", "shop/mid needs low 1.0.0"},
		"three deep":      {umbrella(needsLow, chartIn(lowChart, "low", "[{name: disk}]")), "", "shop/mid/low needs disk"},
		"all at once":     {umbrella("[{name: a}, {name: b}]"), "", "shop/mid needs a, shop/mid needs b"},
		"packed":          {probe("1", files{topChart + "charts/sub.tgz": packedSub}), "", "shop/sub/inner needs low"},
		"not listed":      {umbrella(needsLow, chartIn(topChart, "shop", "null")), "", "shop/mid needs low"},
		"switched on":     {umbrella(needsLow, files{midChart + "values.yaml": "low: {enabled: false}"}), "mid: {low: {enabled: true}}", "needs low"},
		"over its tag":    {umbrella(needsLow), "{tags: {storage: false}, mid: {low: {enabled: true}}}", "needs low"},
		"ignored by Helm": {umbrella(needsLow, low, files{topChart + ".helmignore": "low/"}), "", "needs low"},
		"in requirements": {umbrella("", files{midChart + "Chart.yaml": old("mid"), midChart + "requirements.yaml": "dependencies: " + needsLow}), "", "needs low"},
		"under an alias":  {umbrella(needsLow, chartIn(topChart, "shop", "[{name: mid, version: 1.0.0, alias: cache}]")), "", "shop/cache needs low"},
		"one of two versions": {
			umbrella("[]", chartIn(topChart, "shop", "[{name: mid, version: 1.0.0, alias: old}, {name: mid, version: 2.0.0, alias: new}]")),
			"", "shop needs new 2.0.0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			message := failure(t, app(tt.source, helm.Options{Values: tt.values}))
			assert.Contains(t, message, tt.want)
			assert.Contains(t, message, "helm dependency build")
			assert.NotContains(t, message, "syncline-dependencies")
		})
	}
	library := files{topChart + "charts/common/Chart.yaml": chartYAML("common") + "type: library"}
	for name, tt := range map[string]struct {
		source files
		values string
		want   []string
	}{
		"vendored":            {umbrella(needsLow, low), "", []string{"shop", "mid", "low"}},
		"another version":     {umbrella("[{name: low, version: 2.0.0}]", low), "", []string{"shop", "mid", "low"}},
		"two aliases":         {umbrella("[{name: low, version: 1.x, alias: a}, {name: low, version: 1.0.0, alias: b}]", low), "", []string{"shop", "mid", "a", "b"}},
		"off by condition":    {umbrella(needsLow), "mid: {low: {enabled: false}}", []string{"shop", "mid"}},
		"off by default":      {umbrella(needsLow, files{midChart + "values.yaml": "low: {enabled: false}"}), "", []string{"shop", "mid"}},
		"off by tag":          {umbrella(needsLow), "tags: {storage: false}", []string{"shop", "mid"}},
		"off with its parent": {umbrella(needsLow), "mid: {enabled: false}", []string{"shop"}},
		"a shared library":    {umbrella("[{name: common, version: 1.0.0}]", library), "", []string{"shop", "mid"}},
	} {
		t.Run("whole: "+name, func(t *testing.T) {
			var names []string
			for _, m := range mustRender(t, app(tt.source, helm.Options{Values: tt.values}), render.Request{}).Manifests {
				names = append(names, m.Object.GetName())
			}
			assert.ElementsMatch(t, tt.want, names)
		})
	}
}

func TestAChartFromARepositoryMustBeWholeToo(t *testing.T) {
	server := serve(t, "", files{
		"index.yaml": "entries: {shop: [{version: 1.0.0, urls: [shop.tgz]}]}",
		"shop.tgz":   string(archive(t, "1.0.0", chartIn("shop/charts/mid/", "mid", "[{name: low}]"))),
	})
	assert.Contains(t, failure(t, helm.FromRepository(helm.Repository{URL: server.URL, Chart: "shop"}, helm.Options{})), "shop/mid needs low")
}

func TestAFileThatIsNotThereFailsTheChartIfItMayBeRead(t *testing.T) {
	for cause, standIn := range map[string]*fstest.MapFile{
		"is a symbolic link":   {Data: []byte("gone"), Mode: fs.ModeSymlink},
		"is a Git LFS pointer": {Data: []byte("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n")},
	} {
		with := func(source files, file string) render.Renderer {
			fsys := source.fs()
			fsys[file] = standIn
			return helm.New(fsys, topChart, helm.Options{})
		}
		for _, file := range []string{"templates/b.yaml", "crds", "values.yaml", "charts/other", "charts/mid/templates/more", "charts/mid/values.yaml"} {
			assert.Contains(t, failure(t, with(umbrella("[]"), topChart+file)), topChart+file+": the chart is incomplete: this "+cause)
		}
		assert.Contains(t, failure(t, with(probe(`.Files.Glob "boards/*"`, nil), topChart+"boards/a.json")), cause)
		for _, file := range []string{"README.md", "charts/mid/icon.png", "templates/.#a.yaml"} {
			assert.Len(t, mustRender(t, with(umbrella("[]"), topChart+file), render.Request{}).Manifests, 2, file)
		}
	}
}
