package main

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func ruleFile(t *testing.T, content string) string {
	return filepath.Join(writeFiles(t, map[string]string{"rules.yaml": content}), "rules.yaml")
}

func (x *tool) edit(key cluster.Key, manager string, value any, path ...string) {
	require.NoError(x.t, x.fake.Edit(key, manager, func(obj *unstructured.Unstructured) {
		require.NoError(x.t, unstructured.SetNestedField(obj.Object, value, path...))
	}))
}

func TestBadRuleFilesAreNamedBeforeAnyRequest(t *testing.T) {
	for name, tt := range map[string]struct{ flag, file, want string }{
		"unknown key":       {"--ignore", ruleFile(t, "- {kind: A, jsonPointer: [/a], x: 1}"), `ignore rule 1: unknown field "jsonPointer"; unknown`},
		"bad expression":    {"--ignore", ruleFile(t, "- {kind: A, jqPathExpressions: ['.a[']}"), "ignore rule 1 (A)"},
		"large ignore file": {"--ignore", ruleFile(t, strings.Repeat("#", diff.MaxRuleFileSize+1)), "larger than the limit"},
		"missing":           {"--ignore", "missing.yaml", "cannot be read"},
		"bad CEL":           {"--health-rules", ruleFile(t, "- {apiVersion: a.io/v1, kind: Widget, current: 'a =='}"), "Widget"},
		"a directory":       {"--health-rules", t.TempDir(), "cannot be read"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, v := range verbs {
				x := newTool(t)
				needed := map[string]string{"rollback": " 1", "terminate": " --state " + filepath.Join(t.TempDir(), "state")}[v.name]
				got := x.expect(2, web(1), v.name+needed+" --project "+ruleFile(t, project(anywhere))+" "+tt.flag+" "+tt.file)
				assert.Contains(t, got.stderr, "error: rules: "+tt.file+": ")
				assert.Contains(t, got.stderr, tt.want)
				assert.Empty(t, x.fake.Requests())
			}
		})
	}
}

func TestAdvisedRulesCanBePasted(t *testing.T) {
	x, desired := newTool(t), web(3)+configMap("a")
	x.expect(0, desired, "sync")
	x.edit(webKey, "scheduler", int64(0), "spec", "replicas")
	x.edit(configMapKey("a"), "yes: #1", "blue", "data", "colour")
	for _, verb := range []string{"diff", "status", "plan"} {
		shown := x.expect(1, desired, verb).stdout
		assert.Regexp(t, `/spec/replicas: 0 -> 3\n +changed in the cluster; live value written by scheduler at \d{4}-`, shown)
		pasted := regexp.MustCompile(`(?m)^# .*\n(.+\n)+`).FindString(shown)
		x.expect(0, desired, "status --ignore "+ruleFile(t, "- {kind: Service, jsonPointers: [/spec]}\n"+pasted))
	}

	got := x.expect(1, desired, "status -o json").document(t).Objects[1].Diff
	assert.Equal(t, diff.CauseLive, got.Changes[0].Cause)
	assert.Equal(t, "scheduler", got.Changes[0].Owner.Manager)
	assert.Equal(t, []string{"scheduler"}, got.Advice[0].Rule.ManagedFieldsManagers)
}

func TestIgnoredDifferencesAreListedOnRequest(t *testing.T) {
	x, desired := newTool(t), web(3)+configMap("a")
	x.expect(0, desired, "sync")
	x.edit(webKey, "scheduler", int64(0), "spec", "replicas")
	x.edit(configMapKey("a"), "painter", "blue", "data", "colour")
	rules := " --ignore " + ruleFile(t, "- {group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}") +
		" --ignore " + ruleFile(t, "- {kind: ConfigMap, managedFieldsManagers: [painter]}")

	const listed = "ignored: /spec/replicas: 0 -> 3"
	for _, verb := range []string{"diff", "status"} {
		assert.NotContains(t, x.expect(0, desired, verb+rules).stdout, "/spec/replicas")
		assert.Contains(t, x.expect(0, desired, verb+" -v"+rules).stdout, listed)
		assert.Len(t, x.expect(0, desired, verb+" -o json"+rules).document(t).Objects[1].Diff.Ignored, 1)
	}
	assert.Contains(t, x.expect(1, desired, "plan"+rules).stdout, listed, "a sync would write it back")
	assert.NotContains(t, x.expect(0, desired, "plan --option RespectIgnoreDifferences=true"+rules).stdout, listed)
}

func TestServerSideDiffIsAFlagAndAnOption(t *testing.T) {
	for flags, asks := range map[string]bool{
		"":                                     false,
		"--option ServerSideDiff=false":        false,
		"--server-side-diff":                   true,
		"--include-mutation-webhook":           true,
		"--option ServerSideDiff=true":         true,
		"--option IncludeMutationWebhook=true": true,
		"--option ServerSideDiff=true,IncludeMutationWebhook=true": true,
	} {
		x := newTool(t)
		x.expect(0, web(1), "sync")
		x.fake.ResetRequests()
		assert.Empty(t, x.expect(0, web(1), "diff "+flags).stderr, flags)
		assert.Equal(t, asks, slices.ContainsFunc(x.fake.Requests(), func(r fake.Request) bool { return r.DryRun }), flags)
	}
}

func TestKnownTypesMakeSpellingsEqual(t *testing.T) {
	const definition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: caches.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: caches, kind: Cache}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
`
	cache := func(memory string) string {
		return definition + "{apiVersion: example.com/v1, kind: Cache, metadata: {name: a}, spec: {memory: " + memory + "}}"
	}
	x := newTool(t)
	x.expect(0, cache("1Gi"), "sync --settle-time 0")
	x.expect(1, cache("1024Mi"), "diff")
	x.expect(0, cache("1024Mi"), "diff --known-type example.com/Cache:spec.memory=core/Quantity")
}

func TestSensitiveAnnotationsAreMasked(t *testing.T) {
	x := newTool(t)
	x.expect(0, secret("a"), "sync")
	annotated := strings.Replace(secret("a"), "name: login", "name: login, annotations: {example.com/token: hunter2}", 1)
	for verb, code := range map[string]int{"manifests": 0, "diff": 1, "plan": 1, "status -o json": 1} {
		assert.Contains(t, x.expect(code, annotated, verb).stdout, "hunter2")
		assert.NotContains(t, x.expect(code, annotated, verb+" --sensitive-annotation example.com/token").stdout, "hunter2")
	}
}

func TestHealthRulesComeFirstAndLaterFilesWin(t *testing.T) {
	failing := " --health-rules " + ruleFile(t, "- {apiVersion: apps/v1, kind: Deployment, current: 'false', failed: 'true'}")
	passing := " --health-rules " + ruleFile(t, "- {apiVersion: apps/v1, kind: Deployment, current: 'true'}")
	core := " --health-rules " + ruleFile(t, "- {apiVersion: v1, kind: ConfigMap, current: data.colour == 'blue'}")
	x, desired := newTool(t), web(1)+configMap("a")
	x.expect(0, desired, "sync")
	for flags, want := range map[string]string{
		"": "Healthy", failing + core: "Degraded", failing + passing: "Healthy", passing + failing: "Degraded", core: "Progressing",
	} {
		assert.EqualValues(t, want, x.expect(0, desired, "status -o json"+flags).document(t).Health, flags)
	}
}

func TestGraceTimeIsHowLongAWaveBearsWithDegraded(t *testing.T) {
	rules := ruleFile(t, "- {apiVersion: v1, kind: ConfigMap, current: 'false', failed: 'true'}")
	for flag, want := range map[string]time.Duration{"": 30 * time.Second, "--grace-time 0": 0, "--grace-time 2m": 2 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			newTool(t).expect(1, configMap("a"), "sync --wait --health-rules "+rules+" "+flag)
			assert.InDelta(t, want.Seconds(), time.Since(began).Seconds(), 3, flag)
		})
	}
}
