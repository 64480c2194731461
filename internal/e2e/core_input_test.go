package e2e

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

func coreSetFiles(a *testApp, files map[string]string) {
	dir := fstest.MapFS{}
	for name, text := range files {
		dir[name] = &fstest.MapFile{Data: []byte(text)}
	}
	a.config.Renderer = render.Dir(dir, render.DirOptions{})
}

func TestUnreadableManifestStopsEveryWrite(t *testing.T) {
	t.Parallel()
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\n"
	for name, test := range map[string]struct{ text, names string }{
		"bad indentation":          {head + " labels: {}\n", ""},
		"a tab":                    {head + "\tlabels: {}\n", ""},
		"a broken second document": {head + "---\nkind: [", ""},
		"merge conflict markers":   {head + "<<<<<<< HEAD\ndata: {}\n=======\n>>>>>>> main\n", ""},
		"no kind":                  {"apiVersion: v1\nmetadata: {name: b}\n", "kind"},
		"a boolean label":          {head + "  labels: {team: shop, enabled: true}\n", "enabled"},
		"a numeric annotation":     {head + "  annotations: {team: shop, build: 12345}\n", "build"},
		"an unquoted wave":         {head + "  annotations: {argocd.argoproj.io/sync-wave: 1}\n", "sync-wave"},
		"a number in a template":   {coreWorkload("Deployment", "annotations: {scrape-port: 9090}", ""), "scrape-port"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			coreSetFiles(a, map[string]string{"a.yaml": coreConfigMap("a", -1, "old"), "b.yaml": head})
			a.sync(sync.Request{})

			coreSetFiles(a, map[string]string{"a.yaml": coreConfigMap("a", -1, "new"), "b.yaml": test.text})
			a.recorder.Reset()
			_, err := a.trySync(sync.Request{Prune: true})
			require.ErrorIs(t, err, sync.ErrInvalidInput)
			assert.Regexp(t, `b\.yaml:\d+.*`+test.names, err.Error())
			assert.Empty(t, a.recorder.Writes())
			status, _ := a.tryCompare()
			assert.NotEqual(t, sync.Synced, status.Sync)
		})
	}
}

func TestManifestThatBreaksDuringAnOperationPrunesNothing(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{"broken": "kind: [", "emptied": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			coreSetFiles(a, map[string]string{"a.yaml": coreConfigMap("a", 0, "x"), "b.yaml": coreConfigMap("b", 0, "x")})
			a.sync(sync.Request{})
			state := a.start(sync.Request{Prune: true})

			coreSetFiles(a, map[string]string{"a.yaml": coreConfigMap("a", 0, "x"), "b.yaml": text})
			a.recorder.Reset()
			result, err := a.tryStep(state)
			assert.True(t, err != nil || result.State.Phase == sync.Failed, "the operation is %s", result.State.Phase)
			assert.Empty(t, a.recorder.Writes())
		})
	}
}

func TestFilesThatAreNoManifestsAreSkippedAndReported(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	coreSetFiles(a, map[string]string{
		"settings.yaml": coreConfigMap("settings", 0, "x"),
		"values.yaml":   "replicas: 2\nimage: {tag: latest}\n",
		"package.json":  `{"name": "shop", "version": "1.0.0"}`,
		"playbook.yml":  "- hosts: all\n",
	})
	result := a.sync(sync.Request{Prune: true})
	assert.Equal(t, sync.Counts{Created: 1}, result.State.Counts)
	for _, warnings := range [][]sync.Warning{result.Warnings, a.compare().Warnings, a.plan(sync.Request{}).Warnings} {
		var files []string
		for _, warning := range warnings {
			files = append(files, warning.Origin.File)
		}
		assert.ElementsMatch(t, []string{"values.yaml", "package.json", "playbook.yml"}, files)
	}
	a.requireSettled()
}
