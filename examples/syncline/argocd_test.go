package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

const anywhere = "destinations: [{server: '*', namespace: '*'}]"

func project(spec string) string {
	return "---\napiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: default}\nspec: {sourceRepos: ['*'], " + spec + "}\n"
}

// application takes more fields of the spec, and pairs of old and new text.
func application(spec string, replacements ...string) string {
	return strings.NewReplacer(replacements...).Replace(`---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, namespace: argocd}
spec:
  source: {repoURL: 'https://git.example/shop', path: deploy}
  destination: {name: in-cluster, namespace: shop}
  ` + spec + "\n")
}

func TestApplicationsAndProjectsAreCheckedBeforeAnyRequest(t *testing.T) {
	two := application("") + application("", "name: shop", "name: blog")
	for _, tt := range []struct{ application, project, flags, want string }{
		{application(""), "", "--app blog", `--app is "blog"`},
		{application(""), "", "-n blog", `-n is "blog"`},
		{application(""), "", "--cluster-name prod", `--cluster-name is "prod"`},
		{application(""), "", "--cluster-server https://prod.example", "--cluster-server is not"},
		{two, "", "", "choose one of shop, blog with --app"},
		{application("syncPolicy: {syncOptions: [Prune=maybe]}"), "", "", "error: application: "},
		{application("project: team"), project(anywhere), "", `spec.project: is "team"`},
		{project(anywhere), "", "", "has no Application"},
		{"", project("syncWindows: [{kind: deny, schedule: '0 7-24 * * *', duration: 1h}]"), "--app shop", "error: project: "},
		{"", project(anywhere) + strings.Replace(project(anywhere), "default", "team", 1), "--app shop", "has 2 AppProjects"},
		{"", "", "--app shop --project missing.yaml", "missing.yaml: cannot be read"},
		{"", "", "--app shop --project=", "needs a FILE"},
		{"", "", "--app shop --application=", "needs a FILE"},
		{"", "", "--app shop --adopt-namespace=", "one namespace"},
		{"", "", "--app shop --adopt=false --adopt-namespace shop", "switched off"},
		{"", "", "--app shop --tracking-label a=b", "the key of a label"},
		{"", "", "--app shop --at 2026-01-02T20:00:00Z", "only for windows"},
	} {
		x := newTool(t)
		got := x.run(web(1), "sync - "+tt.flags+documentFlags(t, tt.application, tt.project))
		assert.Equal(t, 2, got.code, tt.want)
		assert.Contains(t, got.stderr, tt.want)
		assert.Empty(t, x.fake.Requests())
	}
}

func documentFlags(t *testing.T, application, project string) (flags string) {
	if application != "" {
		flags += " --application " + ruleFile(t, application)
	}
	if project != "" {
		flags += " --project " + ruleFile(t, project)
	}
	return flags
}

func TestOneFileMayHoldSeveralDocuments(t *testing.T) {
	file := ruleFile(t, application("", "name: shop", "name: blog")+application("syncPolicy: {retry: {limit: 2}}")+
		strings.Replace(project(anywhere), "default", "team", 1)+project(anywhere+", namespaceResourceWhitelist: []"))
	x := newTool(t)
	assert.Contains(t, x.expect(1, web(1), "sync --application "+file+" --project "+file).stderr, "refused by policy")
	got := x.expect(0, web(1), "sync --application "+file)
	assert.Contains(t, got.stderr, "AppProject is not enforced")
	assert.Contains(t, got.stderr, "retry: is not acted on")
}

func TestFlagsAddToAndOverrideTheApplication(t *testing.T) {
	dir := writeFiles(t, map[string]string{"a.yaml": configMap("a"), "sub/b.yaml": configMap("b"), "sub/c.yaml": configMap("c")})
	flags := documentFlags(t, application(`syncPolicy:
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
    managedNamespaceMetadata: {labels: {team: a, tier: low}}`, "path: deploy", "path: deploy, directory: {recurse: true, exclude: '*/c.yaml'}"), "")
	x := newTool(t)
	got := x.run("", "sync -o json --option serversideapply=false --namespace-label tier=high "+dir+flags)
	require.Equal(t, 0, got.code, got.stderr)
	assert.Equal(t, []string{"CreateNamespace=true", "serversideapply=false"}, got.document(t).State.Request.Options)
	assert.Subset(t, x.fake.Object(cluster.Key{Kind: "Namespace", Name: "shop"}).GetLabels(), map[string]string{"team": "a", "tier": "high"})
	for more, count := range map[string]int{"": 2, "--exclude=": 3, "--recursive=false": 1} {
		assert.Equal(t, count, strings.Count(x.run("", "manifests "+more+" "+dir+flags).stdout, "kind: ConfigMap"), more)
	}
}

func TestIgnoreRulesOfTheApplicationAndOfFilesBothCount(t *testing.T) {
	x, desired := newTool(t), web(3)+configMap("a")
	flags := documentFlags(t, application("ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]"), "")
	x.expect(0, desired, "sync"+flags)
	x.edit(webKey, "scheduler", int64(0), "spec", "replicas")
	x.edit(configMapKey("a"), "painter", "blue", "data", "colour")
	x.expect(1, desired, "status"+flags)
	x.expect(0, desired, "status --ignore "+ruleFile(t, "- {kind: ConfigMap, jsonPointers: [/data]}")+flags)
}

func TestCompareOptionsOfTheApplicationCanBeSwitchedOff(t *testing.T) {
	x := newTool(t)
	flags := documentFlags(t, application("", "namespace: argocd",
		"annotations: {argocd.argoproj.io/compare-options: 'ServerSideDiff=true,IncludeMutationWebhook=true'}"), "")
	x.expect(0, web(1), "sync"+flags)
	for more, want := range map[string]bool{"": true, "--server-side-diff=false": false, "--option ServerSideDiff=false": false} {
		x.fake.ResetRequests()
		x.expect(0, web(1), "status "+more+flags)
		assert.Equal(t, want, strings.Contains(fmt.Sprint(x.fake.Requests()), "patch"), more)
	}
}

func TestAutomatedPruneCountsOnlyInAnAutomatedSync(t *testing.T) {
	flags := documentFlags(t, application("syncPolicy: {automated: {prune: true, allowEmpty: true}}"), "")
	for more, pruned := range map[string]bool{"": false, "--automated": true, "--automated --prune=false": false} {
		x := newTool(t)
		assert.NotContains(t, x.expect(0, configMap("a"), "sync"+flags).stderr, "retry")
		x.expect(0, "", "sync "+more+flags)
		assert.Equal(t, pruned, x.fake.Object(configMapKey("a")) == nil, more)
	}
}

func TestALocalPathIsRenderedWithTheApplicationsOptions(t *testing.T) {
	flags := documentFlags(t, application("", "path: deploy", "path: deploy, kustomize: {namePrefix: prod-, nameSuffix: -a}"), "")
	x := newTool(t)
	assert.Contains(t, x.must(2, "sync "+writeFiles(t, map[string]string{"a.yaml": web(1)})+flags).stderr, "kustomization")
	assert.Contains(t, x.must(0, "manifests --name-suffix= "+writeFiles(t, overlays)+"/prod"+flags).stdout, "name: prod-web\n")
	assert.Contains(t, x.expect(0, web(1), "sync"+flags).stderr, "stdin is taken to be rendered")
}

func TestEveryViolationIsPrintedAndNothingWritten(t *testing.T) {
	desired := web(1)
	for i := range 12 {
		desired += configMap(fmt.Sprint("c", i))
	}
	flags := documentFlags(t, "", project(anywhere+`, namespaceResourceBlacklist: [{group: '', kind: ConfigMap}],
  syncWindows: [{kind: deny, schedule: '* * * * *', duration: 1h, applications: [shop]}]`))
	for _, verb := range []string{"plan", "sync", "sync --state " + t.TempDir() + "/state"} {
		x := newTool(t)
		got := x.expect(1, desired, verb+" -o json"+flags)
		assert.Equal(t, 13, strings.Count(got.stderr, "error: refused by policy: "), got.stderr)
		assert.Subset(t, got.document(t).codes(), []sync.Code{sync.ErrWindow, sync.ErrNotPermitted})
		assert.Empty(t, x.fake.Writes())
	}
}

func TestTheProjectKnowsTheClusterByTheApplicationThenFlagsThenTheContext(t *testing.T) {
	byServer := application("", "name: in-cluster", "server: 'https://kubernetes.default.svc'")
	for _, tt := range []struct {
		destination, application, flags string
		code                            int
	}{
		{"name: test", "", "", 0},
		{"server: 'https://test.example'", "", "", 0},
		{"name: test", "", "--cluster-name prod", 1},
		{"server: 'https://prod.example'", "", "--cluster-server https://prod.example", 0},
		{"name: in-cluster", "", "", 1},
		{"name: in-cluster", "", "--offline", 0},
		{"name: in-cluster", byServer, "", 0},
		{"server: 'https://kubernetes.default.svc'", application(""), "", 0},
		{"name: test", application(""), "", 1},
	} {
		permitted := project("destinations: [{namespace: '*', " + tt.destination + "}]")
		newTool(t).expect(tt.code, web(1), "sync "+tt.flags+documentFlags(t, tt.application, permitted))
	}
	elsewhere := documentFlags(t, application("", "name: in-cluster", "server: 'https://prod.example'"), "")
	assert.Contains(t, newTool(t).expect(1, web(1), "plan"+elsewhere).stderr, "not the server of the kubeconfig's context")
	byName := documentFlags(t, "", project(anywhere+", syncWindows: [{kind: deny, schedule: '* * * * *', duration: 1h, clusters: [prod]}]"))
	assert.Contains(t, newTool(t).expect(0, web(1), "sync"+elsewhere+byName).stderr, "give --cluster-name")
	newTool(t).expect(1, web(1), "sync --cluster-name prod"+elsewhere+byName)

	withKubeconfig(t, "# YAML\n"+kubeconfigFor("http://127.0.0.1:1"))
	identity, err := loadKubeconfig("", "second").identity()
	require.NoError(t, err)
	assert.Equal(t, permissions.Cluster{Name: "c", Server: "http://127.0.0.1:1"}, identity)
}

func TestWritesAreMadeAsTheProjectsServiceAccount(t *testing.T) {
	flags := documentFlags(t, "", project(anywhere+", destinationServiceAccounts: [{server: '*', namespace: '*', defaultServiceAccount: deployer}]"))
	x := newTool(t)
	x.expect(0, web(1), "sync --offline"+flags)
	x.expect(0, web(1), "sync"+flags)
	users := map[cluster.Key]string{}
	for _, write := range x.fake.Writes() {
		users[write.Key] = write.User
	}
	assert.Equal(t, "system:serviceaccount:shop:deployer", users[webKey])
}

func TestAdoptFindsWhatArgoCDLeftBehind(t *testing.T) {
	const id = "argocd.argoproj.io/tracking-id"
	outside := documentFlags(t, application("", "namespace: argocd", "namespace: apps"), "")
	installed := map[string]string{id: "shop:/ConfigMap:shop/old", "argocd.argoproj.io/installation-id": "one"}
	for _, tt := range []struct {
		flags string
		marks metav1.ObjectMeta
		found bool
	}{
		{"", metav1.ObjectMeta{Annotations: map[string]string{id: "shop:/ConfigMap:shop/old"}}, false},
		{"--adopt-namespace shop", metav1.ObjectMeta{Annotations: map[string]string{id: "shop:/ConfigMap:shop/old"}}, true},
		{"--adopt" + outside, metav1.ObjectMeta{Annotations: map[string]string{id: "apps_shop:/ConfigMap:shop/old"}}, true},
		{"--adopt --argocd-namespace apps" + outside, metav1.ObjectMeta{Annotations: map[string]string{id: "shop:/ConfigMap:shop/old"}}, true},
		{"--adopt --installation-id one", metav1.ObjectMeta{Annotations: installed}, true},
		{"--adopt --installation-id two", metav1.ObjectMeta{Annotations: installed}, false},
	} {
		x := newTool(t)
		tt.marks.Namespace, tt.marks.Name = "shop", "old"
		require.NoError(t, x.fake.Add(&corev1.ConfigMap{ObjectMeta: tt.marks}))
		assert.Equal(t, tt.found, strings.Contains(x.expect(1, web(1), "plan "+tt.flags).stdout, "Adopted first\n  Mark ConfigMap shop/old"), tt.flags)
		assert.Equal(t, tt.found, len(x.expect(1, web(1), "plan -o json "+tt.flags).document(t).Adopted) == 1, tt.flags)
		x.expect(0, web(1), "sync --prune "+tt.flags)
		assert.Equal(t, tt.found, x.fake.Object(configMapKey("old")) == nil, tt.flags)
	}
}

func TestAFaultInAnotherApplicationDoesNotBlockTheChosenOne(t *testing.T) {
	good, faulty := applicationOf("a", "{repoURL: 'https://git.example/a', path: a}"), applicationOf("b", "{nonsense: 1}")
	for _, documents := range []string{writeFiles(t, map[string]string{"a.yaml": good, "b.yaml": faulty}), ruleFile(t, good+faulty)} {
		for name, code := range map[string]int{"a": 0, "b": 2} {
			got := newTool(t).run(configMap("a"), "manifests - --app "+name+" --application "+documents)
			assert.Equal(t, code, got.code, got.stderr)
		}
	}
}
