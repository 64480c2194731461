package argocd_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

var withLocalRepositories = argocd.Options{Source: source.Options{AllowLocal: true}}

func TestNoFieldOfASourceIsLost(t *testing.T) {
	written, err := os.ReadFile("testdata/sources.yaml")
	require.NoError(t, err)
	app := mustApplication(t, application("", destination+"  sources:\n  "+strings.ReplaceAll(string(written), "\n", "\n  ")))
	read, err := yaml.Marshal(app.Sources)
	require.NoError(t, err)
	assert.YAMLEq(t, string(written), string(read))
}

func TestWhatCannotBeRenderedNeedsTheCallersOwnRenderer(t *testing.T) {
	const a, b = "https://git.example.com/a", "https://git.example.com/b"
	for more, want := range map[string]string{
		"helm: {version: v2}":                       "helm.version: is not supported",
		"kustomize: {version: v4}":                  "kustomize.version: is not supported",
		"plugin: {}":                                "plugin: is not supported",
		"plugin: {name: cue}":                       `plugin.name: "cue" is not among the configured plugins`,
		"directory: {jsonnet: {libs: [a]}}":         "directory.jsonnet: is not supported",
		"directory: {disableExtensionFilter: true}": "directory.disableExtensionFilter: is not supported",
	} {
		t.Run(want, func(t *testing.T) {
			app := mustApplication(t, application("", destination+fmt.Sprintf(
				"  sources:\n  - {repoURL: %q, ref: values}\n  - {repoURL: %q, path: p, %s}\n  - {repoURL: %[1]q, path: q}", a, b, more)))
			_, err := argocd.Configure(sync.Config{}, app, nil, argocd.Options{})
			require.ErrorContains(t, err, "in:8: Application/shop: spec.sources[1]."+want)

			setup, err := argocd.Configure(sync.Config{Renderer: ownRenderer{}}, app, nil, argocd.Options{})
			require.NoError(t, err)
			assert.Equal(t, []string{a, b}, setup.Config.App.Repositories)
		})
	}
}

func TestADocumentCannotReadTheLocalDiskUnlessAllowed(t *testing.T) {
	app := mustApplication(t, application("", destination+"  source:\n    path: .\n    repoURL: "+gittest.New(t).URL()))
	_, err := argocd.Configure(sync.Config{}, app, nil, argocd.Options{})
	assert.ErrorContains(t, err, "in:8: Application/shop: spec.source.repoURL: is on the local disk")
}

func TestARollbackRestoresTheSourcesThatTheProjectStillPermits(t *testing.T) {
	server := fake.New(fake.Config{Namespaces: []string{"shop"}})
	old, moved := gittest.New(t), gittest.New(t)
	for _, repo := range []*gittest.Repo{old, moved} {
		repo.Commit(map[string]string{
			"kustomization.yaml": "resources: [a.yaml]", "a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
		})
	}
	configure := func(repo *gittest.Repo, value, permitted string) autosync.Config {
		app := mustApplication(t, application("", destination+fmt.Sprintf(`  source: {repoURL: %q, path: ., kustomize: {patches: [
    {target: {name: a}, patch: "- {op: add, path: /data, value: {key: %s}}"}]}}`, repo.URL(), value)))
		project := mustProject(t, appProject(fmt.Sprintf("  destinations: [{name: prod, namespace: shop}]\n  sourceRepos: [%q]", permitted)))
		setup, err := argocd.Configure(sync.Config{Cluster: server}, app, project, withLocalRepositories)
		require.NoError(t, err)
		return setup.Autosync()
	}
	ledger := func(config autosync.Config) *autosync.Ledger {
		ledger, err := autosync.NewLedger(config)
		require.NoError(t, err)
		return ledger
	}
	data := func() any {
		return server.Object(cluster.Key{Kind: "ConfigMap", Namespace: "shop", Name: "a"}).Object["data"]
	}
	for _, config := range []autosync.Config{configure(old, "earlier", "*"), configure(moved, "later", "*")} {
		sc, err := sync.NewSyncContext(config.Sync)
		require.NoError(t, err)
		result, err := sc.Sync(t.Context(), sync.Request{})
		require.NoError(t, err)
		entry, err := ledger(config).Record(t.Context(), autosync.RecordRequest{State: result.State})
		require.NoError(t, err)
		assert.True(t, entry.HasSecret)
		assert.NotContains(t, string(entry.Source.Parameters), "/data")
	}

	_, err := ledger(configure(moved, "later", moved.URL())).Rollback(t.Context(), autosync.RollbackRequest{})
	assert.ErrorContains(t, err, "sourceRepos")
	assert.ErrorIs(t, err, sync.ErrNotPermitted)
	assert.Equal(t, map[string]any{"key": "later"}, data())

	_, err = ledger(configure(moved, "later", "*")).Rollback(t.Context(), autosync.RollbackRequest{})
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"key": "earlier"}, data())
}

func TestPublishedApplicationsRenderAsTheirToolsDo(t *testing.T) {
	apps, contents := testkit.Corpus(t, "apps"), map[string]string{}
	for _, dir := range []string{"guestbook", "kustomize-guestbook", "pre-post-sync", "sock-shop", "helm-guestbook"} {
		require.NoError(t, fs.WalkDir(os.DirFS(apps), dir, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(filepath.Join(apps, name))
			contents[name] = string(data)
			return err
		}))
	}
	repo := gittest.New(t)
	commit := repo.Commit(contents)
	for spec, command := range map[string]string{
		"path: guestbook":      "sh -c 'for f in guestbook/*.yaml; do cat $f; echo; echo ---; done'",
		"path: pre-post-sync":  "kustomize build pre-post-sync",
		"path: sock-shop":      "kustomize build sock-shop",
		"path: helm-guestbook": "helm template shop helm-guestbook -n shop",
		`path: helm-guestbook, helm: {releaseName: web, valueFiles: [values-production.yaml], parameters: [{name: replicaCount, value: "3"}]}`: "helm template web helm-guestbook -n shop -f helm-guestbook/values-production.yaml --set replicaCount=3",
	} {
		t.Run(command, func(t *testing.T) {
			for _, program := range []string{"sh", strings.Fields(command)[0]} {
				if _, err := exec.LookPath(program); err != nil {
					t.Skipf("%s is not on PATH", program)
				}
			}
			tool := exec.CommandContext(t.Context(), "sh", "-c", command)
			tool.Dir = apps
			output, err := tool.Output()
			require.NoError(t, err)
			want, err := render.Bytes("output", output).Render(t.Context(), render.Request{})
			require.NoError(t, err)
			require.NotEmpty(t, want.Manifests)

			app := mustApplication(t, application("", destination+fmt.Sprintf("  source: {repoURL: %q, %s}", repo.URL(), spec)))
			setup, err := argocd.Configure(sync.Config{Cluster: fake.New(fake.Config{})}, app, nil, withLocalRepositories)
			require.NoError(t, err)
			got, err := setup.Config.Renderer.Render(t.Context(), render.Request{})
			require.NoError(t, err)
			assert.Equal(t, commit, got.Revision)
			assert.Equal(t, objectsOf(want), objectsOf(got))
		})
	}
}

func objectsOf(result render.Result) (objects []map[string]any) {
	for _, m := range result.Manifests {
		objects = append(objects, m.Object.Object)
	}
	return objects
}
