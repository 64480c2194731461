package argocd_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/autosync"
	"github.com/syncline-io/syncline/sync/render"
)

const (
	head        = "apiVersion: argoproj.io/v1alpha1\nkind: %s\nmetadata: {name: %s, %s}\nspec:\n"
	destination = "  destination: {name: prod, namespace: shop}\n"
	oneSource   = "  source: {repoURL: 'https://git.example.com/r', path: p}\n"
	minimal     = destination + oneSource // ends on line 6
)

// application has its metadata on line 3, and the given spec from line 5.
func application(metadata, spec string) string {
	return fmt.Sprintf(head, "Application", "shop", metadata) + spec
}

func appProject(spec string) string { return fmt.Sprintf(head, "AppProject", "default", "") + spec }

func annotated(name, value string) string {
	return fmt.Sprintf("annotations: {argocd.argoproj.io/%s: %q}", name, value)
}

func mustApplication(t *testing.T, text string) argocd.Application {
	t.Helper()
	apps, err := argocd.ParseApplications("in", []byte(text))
	require.NoError(t, err)
	require.Len(t, apps, 1)
	return apps[0]
}

func mustProject(t *testing.T, text string) *argocd.Project {
	t.Helper()
	projects, err := argocd.ParseProjects("in", []byte(text))
	require.NoError(t, err)
	require.Len(t, projects, 1)
	return &projects[0]
}

func TestFormsOfAFileGiveTheSameApplicationAndTheRightLine(t *testing.T) {
	toJSON := func(text string) string {
		data, err := yaml.YAMLToJSON([]byte(text))
		require.NoError(t, err)
		return string(data)
	}
	for name, tc := range map[string]struct {
		save func(string) string
		line int
	}{
		"mark and CRLF": {func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }, 7},
		"UTF-16": {func(s string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		}, 7},
		"after other kinds": {func(s string) string {
			return "---\n{apiVersion: app.k8s.io/v1beta1, kind: Application, metadata: {name: shop}}\n---\n" + s
		}, 10},
		"List": {func(s string) string {
			return "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(s, "\n", "\n  ")
		}, 10},
		"JSON":        {func(s string) string { return strings.ReplaceAll(toJSON(s), `"project"`, "\n\t\"project\"") }, 2},
		"JSON stream": {func(s string) string { return toJSON(appProject("")) + "\n\n" + toJSON(s) }, 3},
	} {
		t.Run(name, func(t *testing.T) {
			text := application("", minimal+"  project: a\n")
			want, got := mustApplication(t, text), mustApplication(t, tc.save(text))
			want.Origin = got.Origin
			assert.EqualExportedValues(t, want, got)

			_, err := argocd.ParseApplications("in", []byte(tc.save(application("", minimal+"  project: 1\n"))))
			var located *render.Error
			require.ErrorAs(t, err, &located)
			assert.Equal(t, render.Origin{File: "in", Line: tc.line}, located.Origin)
		})
	}
}

func TestBadApplications(t *testing.T) {
	with := func(more string) string { return application("", minimal+more) }
	for _, tc := range []struct{ name, text, want string }{
		{"empty file", "", "in: the file has no Application"},
		{"only a project", appProject(""), "in: the file has no Application"},
		{"too large", strings.Repeat("#", argocd.MaxSize+1), "larger than the limit of 16 MiB"},
		{"broken YAML", with("  a: b: c"), "in:7: invalid YAML"},
		{"other version", strings.Replace(with(""), "v1alpha1", "v2", 1), "in:1: Application/shop: apiVersion: must be"},
		{"twice", with("---\n") + with(""), "in:10: Application/shop: metadata.name: is already defined at in:1"},
		{"misspelt", with("  syncpolicy: {}"), "in:7: Application/shop: spec.syncpolicy: unknown field: write syncPolicy"},
		{"dedented", with("syncPolicy: {}"), "in:7: Application/shop: syncPolicy: unknown field"},
		{"misspelt metadata", application("annotation: {}", minimal), "metadata.annotation: unknown field: write annotations"},
		{"unknown", with("  syncPolicy:\n    automated:\n      enable: false"), "in:9: Application/shop: spec.syncPolicy.automated.enable: unknown field: the fields here are allowEmpty, enabled"},
		{"quoted boolean", with(`  syncPolicy: {automated: {prune: "true"}}`), "prune: is a string, not a boolean"},
		{"numeric revision", with("  sources: [{repoURL: r, path: p, targetRevision: 1.10}]"), "spec.sources[0].targetRevision: is a number, not a string: put it in quotes"},
		{"numeric label", with("  syncPolicy: {managedNamespaceMetadata: {labels: {a/b: 1}}}"), `labels["a/b"]: is a whole number`},
		{"server and name", application("", oneSource+"  destination: {name: a, server: b}"), "in:6: Application/shop: spec.destination: needs exactly one"},
		{"no destination", application("", oneSource), "spec.destination: needs exactly one"},
		{"no source", application("", destination), "needs source or sources"},
		{"no repository", with("  sources: [{path: p}]"), "spec.sources[0].repoURL: is required"},
		{"no path", application("", destination+"  source: {repoURL: r, ref: a}"), "spec.source.path: is required"},
		{"bad glob", with(`  sources: [{repoURL: r, path: p, directory: {exclude: "["}}]`), "directory.exclude"},
		{"two tools", with("  sources:\n  - repoURL: r\n    path: p\n    helm: {skipCrds: true}\n    kustomize: {namePrefix: a}"), "in:11: Application/shop: spec.sources[0].kustomize: cannot be combined with helm"},
		{"misspelt Helm option", with("  sources:\n  - helm:\n      skipCRDs: true"), "in:9: Application/shop: spec.sources[0].helm.skipCRDs: unknown field: write skipCrds"},
		{"numeric parameter", with("  sources: [{helm: {parameters: [{name: a, value: 1}]}}]"), "helm.parameters[0].value: is a whole number, not a string: put it in quotes"},
		{"unknown ref", application("", destination+"  source:\n    repoURL: r\n    path: p\n    helm:\n      valueFiles:\n      - a\n      - $b/c"), `in:12: Application/shop: spec.source.helm.valueFiles[1]: no source has the ref "b"`},
		{"too many sources", with("  sources: [" + strings.Repeat("{repoURL: r, path: p},", 101) + "]"), "in:7: Application/shop: spec.sources: there are 101 sources"},
		{"negative history", with("  revisionHistoryLimit: -1"), "in:7: Application/shop: spec.revisionHistoryLimit: must not be negative"},
		{"hydrator", with("  sourceHydrator: {drySource: {}}"), "spec.sourceHydrator: is not supported"},
		{"bad TakeOver", with("  syncPolicy: {syncOptions: [TakeOver=nevre]}"), "in:7: Application/shop: spec.syncPolicy.syncOptions"},
		{"bad option", with("  syncPolicy: {syncOptions: [Prune=never]}"), "in:7: Application/shop: spec.syncPolicy.syncOptions"},
		{"bad rule", with("  ignoreDifferences:\n  - {kind: A, jsonPointers: [/a]}\n  - {kind: A, jqPathExpressions: ['.a[']}"), "in:9: Application/shop: spec.ignoreDifferences[1]"},
		{"bad duration", with("  syncPolicy: {retry: {backoff: {duration: soon}}}"), "backoff.duration: must be a number of seconds"},
		{"negative duration", with("  syncPolicy: {retry: {backoff: {maxDuration: -1}}}"), "backoff.maxDuration: must be"},
		{"being deleted", application(`deletionTimestamp: "2030-01-01T00:00:00Z"`, minimal), "Argo CD is deleting"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			apps, err := argocd.ParseApplications("in", []byte(tc.text))
			require.ErrorContains(t, err, tc.want)
			assert.Nil(t, apps)
		})
	}
}

func TestBadProjects(t *testing.T) {
	const window = "  - {kind: deny, duration: 1h, applications: [a], "
	for _, tc := range []struct{ name, spec, want string }{
		{"misspelt deny list", "  clusterResourceBlackList: []", "in:5: AppProject/default: spec.clusterResourceBlackList: unknown field: write clusterResourceBlacklist"},
		{"misspelt key in a deny list", "  namespaceResourceBlacklist:\n  - kinds: Secret", "in:6: AppProject/default: spec.namespaceResourceBlacklist[0].kinds: unknown field: write kind"},
		{"name in a namespaced list", "  namespaceResourceWhitelist: [{kind: Secret, name: a}]", "[0].name: unknown field"},
		{"repeated deny list", "  namespaceResourceBlacklist: [{kind: A}]\n  namespaceResourceBlacklist: []", "in:6: AppProject/default: spec.namespaceResourceBlacklist: is already given on line 5"},
		{"unquoted negation", "  sourceRepos:\n  - '*'\n  - !https://example.com/a\n", "in:7: AppProject/default: spec.sourceRepos[1]"},
		{"unquoted negated namespace", "  destinations:\n  - name: a\n    namespace: !kube-system\n", `in:7: AppProject/default: spec.destinations[0].namespace: starts with "!"`},
		{"empty item", "  destinations:\n  -\n", "spec.destinations[0]: is empty"},
		{"bad pattern", "  destinations:\n  - {name: a}\n  - {name: '!['}", "in:7: AppProject/default: spec.destinations[1]"},
		{"misspelt key in a window", "  syncWindows:\n" + window + "timezone: UTC}", "in:6: AppProject/default: spec.syncWindows[0].timezone: unknown field: write timeZone"},
		{"bad schedule", "  syncWindows:\n" + window + "schedule: 0 7 * * *}\n" + window + "schedule: 0 7-24 * * *}", "in:7: AppProject/default: spec.syncWindows[1]: window 2"},
		{"name in the spec", "  name: a", "spec.name: unknown field"},
		{"signature keys", "  signatureKeys: [{keyID: A}]", "spec.signatureKeys: is not supported"},
		{"source integrity", "  sourceIntegrity: {git: {policies: []}}", "spec.sourceIntegrity: is not supported"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := argocd.ParseProjects("in", []byte(appProject(tc.spec)))
			assert.ErrorContains(t, err, tc.want)
		})
	}
}

func TestFaultsComeAtOnceInTheOrderOfLines(t *testing.T) {
	_, err := argocd.ParseProjects("in", []byte(appProject("  sourceRepos: a\n  destinations: {}\n")))
	assert.EqualError(t, err, `in:5: AppProject/default: spec.sourceRepos: is a string, not a list
in:6: AppProject/default: spec.destinations: is a mapping, not a list`)
}

func TestWhatIsIgnoredIsAWarning(t *testing.T) {
	for _, tc := range []struct{ metadata, spec, want string }{
		{annotated("sync-options", "Prune=false"), "", `in:3: Application/shop: metadata.annotations["argocd.argoproj.io/sync-options"]: "Prune=false" does not apply`},
		{annotated("compare-options", "ServerSideDif=true"), "", `"ServerSideDif=true" is ignored`},
		{annotated("compare-options", "IncludeMutationWebhook=true"), "", "does nothing without ServerSideDiff"},
		{annotated("deletion-approved", "yesterday"), "", "approves nothing"},
		{annotated("compare-option", "x"), "", "is unknown"},
		{annotated("skip-reconcile", "true"), "  syncPolicy: {automated: {prune: true}}", "turns automated sync off"},
		{"finalizers: [resources-finalizer.argocd.argoproj.io/background]", "", "remove it there first"},
		{annotated("skip-reconcile", "yes"), "  syncPolicy: {automated: {prune: true}}", "turns automated sync off"},
		{"finalizers: [post-delete-finalizer.argocd.argoproj.io/cleanup]", "", "skip-reconcile=true before you remove them"},
		{"", "  syncPolicy: {syncOptions: [CreateNamespace=yes]}", "syncOptions[0]: is ignored"},
		{"", "  syncPolicy: {syncOptions: [Replace=True]}", "syncOptions[0]: is ignored"},
		{"", "  revisionHistoryLimit: 0", "is taken as 1"},
		{"", "operation: {sync: {}}", "in:7: Application/shop: operation: is not run"},
		{"", "  sources: [{repoURL: r, path: p}]", "in:6: Application/shop: spec.source: is ignored"},
		{"", "  syncPolicy: {managedNamespaceMetadata: {}}", "does nothing without the sync option"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			app := mustApplication(t, application(tc.metadata, minimal+tc.spec))
			require.Len(t, app.Warnings, 1)
			assert.Contains(t, app.Warnings[0], tc.want)
			assert.Empty(t, app.App.Options)
			assert.False(t, app.App.IncludeMutationWebhook)
			assert.Zero(t, app.App.DeletionApproved)
			assert.Equal(t, autosync.Policy{Paused: true}, app.Policy)
		})
	}
}

func TestTheSpecAndTheWordFalseWinOverAnnotations(t *testing.T) {
	app := mustApplication(t, application(annotated("sync-options", "SkipDryRunOnMissingResource=true"),
		minimal+"  syncPolicy: {syncOptions: [SkipDryRunOnMissingResource=false]}"))
	assert.Equal(t, []string{"SkipDryRunOnMissingResource=false"}, app.App.Options)

	app = mustApplication(t, application(annotated("compare-options", "ServerSideDiff=false,ServerSideDiff=true"), minimal))
	assert.False(t, app.App.ServerSideDiff)
}

func TestAutomatedAndRetry(t *testing.T) {
	for text, want := range map[string]autosync.Policy{
		"automated: null": {Paused: true},
		"automated: {}":   {},
		"automated: {enabled: false, prune: true}":              {Paused: true},
		"automated: {enabled: true, selfHeal: true}, retry: {}": {SelfHeal: true, Retry: autosync.Retry{Limit: new(0)}},
		"automated: {}, retry: {limit: -1}":                     {Retry: autosync.Retry{Limit: new(-1)}},
		`retry: {refresh: true, backoff: {duration: "30", factor: 3, maxDuration: 1h30m}}`: {
			Paused: true, Retry: autosync.Retry{Limit: new(0), Backoff: autosync.Backoff{
				Duration: metav1.Duration{Duration: 30 * time.Second}, Factor: 3, MaxDuration: metav1.Duration{Duration: 90 * time.Minute},
			}},
		},
	} {
		t.Run(text, func(t *testing.T) {
			assert.Equal(t, want, mustApplication(t, application("", minimal+"  syncPolicy: {"+text+"}")).Policy)
		})
	}
}
