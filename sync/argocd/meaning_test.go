package argocd_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

func TestABlockWithOnlyZeroValuesChoosesNoTool(t *testing.T) {
	read := func(blocks string) source.Spec {
		return mustApplication(t, application("", destination+"  sources: [{repoURL: r, path: p, "+blocks+"}]")).Sources[0]
	}
	for blocks, same := range map[string]string{
		"directory: {recurse: false}":                                             "",
		"directory: {include: '', jsonnet: {extVars: [], tlas: null}}":            "",
		"helm: {valueFiles: [], values: '', skipCrds: false}, kustomize: {}":      "",
		"kustomize: {images: [], commonLabels: {}}, helm: {version: v4}":          "helm: {version: v4}",
		"directory: {recurse: true, jsonnet: {libs: []}}, helm: {parameters: []}": "directory: {recurse: true, jsonnet: {libs: []}}",
	} {
		assert.Equal(t, read(same), read(blocks), blocks)
	}
	assert.Equal(t, source.Spec{RepoURL: "r", Path: "p"}, read(""))
	assert.NotNil(t, read("helm: {valuesObject: {a: null}}").Helm)
	assert.NoError(t, source.Validate([]source.Spec{read("directory: {recurse: true, jsonnet: {libs: []}}")}))
	assert.NotNil(t, read("plugin: {}").Plugin)
}

func TestRecurseDoesNotFollowLinksToDirectories(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(map[string]string{
		"app/sub/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", "shared/b.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}",
	})
	repo.Symlink(map[string]string{"app/linked": "../shared", "app/up": ".."})
	app := mustApplication(t, application("", destination+fmt.Sprintf("  source: {repoURL: %q, path: app, directory: {recurse: true}}", repo.URL())))
	setup, err := argocd.Configure(sync.Config{}, app, nil, argocd.Options{Source: source.Options{AllowLocal: true}})
	require.NoError(t, err)
	result, err := setup.Config.Renderer.Render(t.Context(), render.Request{})
	require.NoError(t, err)
	require.Len(t, result.Manifests, 1)
	assert.Equal(t, "a", result.Manifests[0].Object.GetName())
	assert.Equal(t, []render.Skipped{{File: "app/linked", Reason: "it is a symbolic link to a directory, which is not followed"}}, result.Skipped)
}

func TestAParameterWithoutANameIsIgnored(t *testing.T) {
	app := mustApplication(t, application("", destination+"  source: {repoURL: r, path: p, helm: {parameters: [{value: a}, {name: b}]}}"))
	assert.Equal(t, []source.Parameter{{Name: "b"}}, app.Sources[0].Helm.Parameters)
	assert.Equal(t, []string{"in:6: Application/shop: spec.source.helm.parameters: a parameter without a name is ignored"}, app.Warnings)
}

func TestWhatIsScopedToAProjectIsPermittedByMerging(t *testing.T) {
	own, scoped := mustProject(t, appProject("  sourceRepos: [a]")), permissions.Project{
		SourceRepos: []string{"b"}, Destinations: []permissions.Destination{{Name: "prod", Namespace: "*"}},
	}
	policy, err := permissions.Compile(own.Merge(argocd.Project{Permissions: scoped}).Permissions)
	require.NoError(t, err)
	assert.NoError(t, policy.CheckRepository("b"))
	assert.NoError(t, policy.CheckDestination(permissions.Cluster{Name: "prod"}, "shop"))
	assert.Error(t, policy.CheckRepository("c"))
}

func TestAFactorBelowOneIsOne(t *testing.T) {
	app := mustApplication(t, application("", minimal+"  syncPolicy: {retry: {backoff: {factor: 0}}}"))
	assert.Equal(t, 1, app.Policy.Retry.Backoff.Factor)
	assert.Len(t, app.Warnings, 1)
}

func TestGlobalProjectsAreAppended(t *testing.T) {
	const lists = `  sourceRepos: [%[1]s]
  destinations: [%[2]s]
  clusterResourceWhitelist: [%[3]s]
  clusterResourceBlacklist: [%[3]s]
  namespaceResourceWhitelist: [%[3]s]
  namespaceResourceBlacklist: [%[3]s]
  destinationServiceAccounts: [%[4]s]
  syncWindows: [%[5]s]
`
	project := func(names ...string) argocd.Project {
		entries := make([]any, 5)
		for i, form := range []string{
			"%s", "{name: %s}", "{kind: %s}", "{server: '*', defaultServiceAccount: %s}", "{kind: deny, schedule: 0 7 * * *, duration: 1h, applications: [%s]}",
		} {
			var list string
			for _, name := range names {
				list += fmt.Sprintf(form, name) + ","
			}
			entries[i] = list
		}
		return *mustProject(t, appProject(fmt.Sprintf(lists, entries...)))
	}
	own, global := project("A"), project("B", "A")
	global.Permissions.Name, global.Permissions.PermitOnlyProjectScopedClusters, global.SourceNamespaces = "global", true, []string{"*"}
	assert.Equal(t, project("A", "B", "C"), own.Merge(global, project("C")))
	assert.Equal(t, project("A"), own)

	open, closed := *mustProject(t, appProject("  sourceRepos: [a]")), *mustProject(t, appProject("  namespaceResourceWhitelist: []"))
	assert.Nil(t, open.Merge(closed).Permissions.NamespaceResourceWhitelist)
	assert.Equal(t, []permissions.GroupKind{}, closed.Merge(open).Permissions.NamespaceResourceWhitelist)
}

func TestARepeatedEntryOrABadSourceNamespaceOfAProjectIsAWarning(t *testing.T) {
	project := mustProject(t, appProject(`  sourceRepos: [a, a]
  destinations: [{name: a}, {name: a}]
  sourceNamespaces: [/(/]`))
	assert.Len(t, project.Warnings, 1)
	policy, err := permissions.Compile(project.Permissions)
	require.NoError(t, err)
	assert.Len(t, policy.Warnings(), 2)
	assert.NoError(t, policy.CheckRepository("a"))
}
