package argocd_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
	"github.com/syncline-io/syncline/windows"
)

type ownRenderer struct{ render.Renderer }

func TestEverySettingReachesTheConfig(t *testing.T) {
	data, err := os.ReadFile("testdata/shop.yaml")
	require.NoError(t, err)
	app := mustApplication(t, string(data))
	base := sync.Config{FieldManager: "mine", Renderer: ownRenderer{}, App: sync.App{Name: "x", Namespace: "x", InventoryNamespace: "state", Adopt: true}}
	setup, err := argocd.Configure(base, app, mustProject(t, string(data)), argocd.Options{
		InstallationID: "east", TrackingLabel: "example.com/app",
		Cluster: permissions.Cluster{Server: "https://prod.example.com", Project: "retail"},
	})
	require.NoError(t, err)

	const repository = "https://git.example.com/retail/shop.git"
	assert.EqualExportedValues(t, argocd.Setup{
		Source:  source.Options{App: "retail-apps_shop", Namespace: "shop", Project: "retail", SkipLinkedDirectories: true, Permissions: &permissions.Policy{}},
		Request: sync.Request{Prune: true, AllowEmpty: true},
		Config: sync.Config{
			FieldManager: "mine", Renderer: ownRenderer{},
			App: sync.App{
				Name: "shop", Namespace: "shop", InventoryNamespace: "state", Adopt: true,
				Options: []string{"CreateNamespace=true", "SkipDryRunOnMissingResource=true"},
				NamespaceMetadata: &sync.NamespaceMetadata{
					Labels: map[string]string{"team": "retail"}, Annotations: map[string]string{"owner": "Zoë"},
				},
				IgnoreDifferences: []diff.IgnoreRule{{Group: "apps", Kind: "Deployment", JSONPointers: []string{"/spec/replicas"}}},
				ServerSideDiff:    true, IncludeMutationWebhook: true,
				DeletionApproved:   time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC),
				MigrationManager:   "helm",
				DestinationCluster: permissions.Cluster{Name: "prod", Server: "https://prod.example.com", Project: "retail"},
				Repositories:       []string{repository},
				ArgoCD:             sync.ArgoCD{Instance: "retail-apps_shop", InstallationID: "east", TrackingLabel: "example.com/app"},
			},
			Project: &permissions.Project{
				Name: "retail", SourceRepos: []string{"https://git.example.com/retail/*"},
				Destinations:               []permissions.Destination{{Server: "https://prod.example.com", Namespace: "shop"}},
				NamespaceResourceWhitelist: []permissions.GroupKind{},
			},
			Windows: []windows.Window{{
				Kind: windows.Deny, Schedule: "59 19 * * 1-5", Duration: "11h2m", TimeZone: "Europe/Berlin",
				Applications: []string{"*"}, ManualSync: true,
			}},
		},
	}, setup)
	assert.Equal(t, []source.Spec{{
		RepoURL: repository, TargetRevision: "1.x", TagPrefix: "shop/", Path: "deploy",
		Directory: &source.Directory{Recurse: true, Include: "*.yaml", Exclude: "test/*", Jsonnet: &runtime.RawExtension{Raw: []byte("{}")}},
	}}, app.Sources)
	assert.Equal(t, autosync.Config{Sync: setup.Config, HistoryLimit: 3, Policy: autosync.Policy{
		Prune: true, SelfHeal: true, AllowEmpty: true,
		Retry: autosync.Retry{Limit: new(3), Backoff: autosync.Backoff{Duration: metav1.Duration{Duration: 10 * time.Second}}},
	}}, setup.Autosync())
}

func TestWhereAnApplicationMayLive(t *testing.T) {
	project := mustProject(t, appProject(`  sourceNamespaces: ["team-*", '/^ci-\d+$/']`))
	for _, tc := range []struct{ namespace, controlPlane, instance string }{
		{`""`, "", "shop"},
		{"argocd", "", "shop"},
		{"gitops", "gitops", "shop"},
		{"team-a", "", "team-a_shop"},
		{"ci-12", "", "ci-12_shop"},
		{"ci-x", "", ""},
		{"argocd", "gitops", ""},
	} {
		t.Run(tc.namespace+" "+tc.controlPlane, func(t *testing.T) {
			app := mustApplication(t, application("namespace: "+tc.namespace, minimal))
			setup, err := argocd.Configure(sync.Config{}, app, project, argocd.Options{ControlPlaneNamespace: tc.controlPlane})
			assert.Equal(t, tc.instance, setup.Config.App.ArgoCD.Instance)
			if tc.instance == "" {
				assert.ErrorContains(t, err, "sourceNamespaces")
			} else {
				assert.NoError(t, err)
			}
		})
	}
}

func TestWhatDoesNotFitIsRefused(t *testing.T) {
	app := mustApplication(t, application("", minimal+"  project: retail"))
	_, err := argocd.Configure(sync.Config{}, app, mustProject(t, appProject("")), argocd.Options{Cluster: permissions.Cluster{Name: "dev"}})
	assert.ErrorContains(t, err, `spec.project: is "retail", but the project that was given is "default"`)
	assert.ErrorContains(t, err, `spec.destination.name: is "prod", but the cluster is "dev"`)

	app = mustApplication(t, application("", oneSource+"  destination: {server: https://a}"))
	_, err = argocd.Configure(sync.Config{}, app, nil, argocd.Options{Cluster: permissions.Cluster{Server: "https://b"}})
	assert.ErrorContains(t, err, "spec.destination.server")
}

func TestWithoutAProjectTheBaseStandsAndDoubtsAreVoiced(t *testing.T) {
	base := sync.Config{App: sync.App{Namespace: "fallback"}, Project: &permissions.Project{}, Windows: []windows.Window{{Kind: windows.Deny}}}
	app := mustApplication(t, application("namespace: gitops", oneSource+"  destination: {name: prod}\n  project: retail"))
	setup, err := argocd.Configure(base, app, nil, argocd.Options{})
	require.NoError(t, err)
	assert.Equal(t, "fallback", setup.Config.App.Namespace)
	assert.Same(t, base.Project, setup.Config.Project)
	assert.Equal(t, base.Windows, setup.Config.Windows)
	assert.Zero(t, setup.Request)
	require.Len(t, setup.Warnings, 2)
	assert.Contains(t, setup.Warnings[0], `project "retail" was not given`)
	assert.Contains(t, setup.Warnings[1], `gitops_shop: if Argo CD runs in "gitops"`)
}

func TestWarningsOfBothDocumentsArePassedOn(t *testing.T) {
	app := mustApplication(t, application("", minimal+"operation: {sync: {}}"))
	setup, err := argocd.Configure(sync.Config{}, app, mustProject(t, appProject("  orphanedResources: {}")), argocd.Options{})
	require.NoError(t, err)
	require.Len(t, setup.Warnings, 2)
	assert.Contains(t, setup.Warnings[0], "operation")
	assert.Contains(t, setup.Warnings[1], "in:5: AppProject/default: spec.orphanedResources: is ignored")
}
