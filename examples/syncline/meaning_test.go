package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
)

func TestGlobalProjectsAreMerged(t *testing.T) {
	global := strings.Replace(project("namespaceResourceBlacklist: [{kind: Secret}], "+anywhere), "default", "global", 1)
	own, others := " --project "+ruleFile(t, project("")), " --global-project "+ruleFile(t, global)
	app := documentFlags(t, application(""), "")
	for _, flags := range []string{own + others, app + own + others} {
		x := newTool(t)
		x.expect(0, configMap("a"), "sync --cluster-name in-cluster"+flags)
		assert.Contains(t, x.run(secret("a"), "sync - --app shop"+flags).stderr, "namespaceResourceBlacklist")
	}
	assert.Contains(t, newTool(t).run(configMap("a"), "sync -"+app+others).stderr, "--global-project needs --project")
	inOneFile := newTool(t).run(configMap("a"), "sync -"+documentFlags(t, application(""), project("")+global))
	assert.Contains(t, inOneFile.stderr, "destinations", "a dump of all projects must not permit what any of them does")
}

func TestEveryVerbWarnsOfABranchThatHidesATag(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(map[string]string{"a.yaml": configMap("tag")})
	repo.Tag("v1.0.0")
	repo.Commit(map[string]string{"a.yaml": configMap("branch")})
	repo.Branch("v1.0.0")
	x := newTool(t)
	for _, verb := range []string{"manifests", "plan", "diff", "sync", "status"} {
		got := x.run("", verb+" --app shop --revision v1.0.0 --repo "+repo.URL())
		assert.Equal(t, 1, strings.Count(got.stderr, "both a branch and a tag"), "%s: %s", verb, got.stderr)
	}
}

func TestHelmFlagsStayTextAndWin(t *testing.T) {
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH")
	}
	dir := writeFiles(t, map[string]string{
		"Chart.yaml": "{apiVersion: v2, name: demo, version: 1.0.0}", "a.yaml": "last: a", "b.yaml": "last: b",
		"templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {{ toJson .Values }} }",
	})
	app := documentFlags(t, application("", "path: deploy", "path: deploy, helm: {valueFiles: [a.yaml, b.yaml]}"), "")
	got := newTool(t).run("", "manifests -o json "+dir+app+` --set path=C:\x --set-string list={1,2} --values `+filepath.Join(dir, "a.yaml"))
	require.Zero(t, got.code, got.stderr)
	for _, want := range []string{`"last": "a"`, `"path": "C:\\x"`, `"list": "{1,2}"`} {
		assert.Contains(t, got.stdout, want)
	}
}

func TestAChartIsUpgradedOnceItHasBeenInstalled(t *testing.T) {
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH")
	}
	dir := writeFiles(t, map[string]string{
		"Chart.yaml":       "{apiVersion: v2, name: demo, version: 1.0.0}",
		"templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: upgrade-{{ .Release.IsUpgrade }} } }",
	})
	x := newTool(t)
	for _, want := range []string{"upgrade-false", "upgrade-true"} {
		assert.Contains(t, x.must(0, "sync -o json --option HelmHooks=helm "+dir).stdout, want)
	}
}
