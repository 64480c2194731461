package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync"
)

func coloured(name, colour string) string { return strings.Replace(configMap(name), "red", colour, 1) }

func (x *tool) colour(name string) any {
	x.t.Helper()
	object := x.fake.Object(configMapKey(name))
	require.NotNil(x.t, object, name)
	return object.Object["data"].(map[string]any)["colour"]
}

// must runs a command line as the application shop.
func (x *tool) must(code int, commandLine string) outcome {
	x.t.Helper()
	got := x.run("", commandLine+" --app shop")
	require.Equal(x.t, code, got.code, "%s\n%s%s", commandLine, got.stdout, got.stderr)
	return got
}

func (x *tool) withVariables(variables map[string]string) *tool {
	x.env.getenv = func(name string) string { return variables[name] }
	return x
}

func needs(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(program + " is not on PATH")
	}
}

var overlays = map[string]string{
	"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": web(1),
	"prod/kustomization.yaml": "resources: [../base]",
}

var chart = map[string]string{
	"chart/Chart.yaml":  "{apiVersion: v2, name: shop, version: 1.0.0}",
	"chart/values.yaml": "colour: white",
	"chart/templates/a.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }} }
data: {colour: {{ .Values.colour | toString | quote }}, type: {{ kindOf .Values.colour }}, kube: {{ .Capabilities.KubeVersion.Minor | quote }} }
`,
	"envs/blue.yaml": "colour: blue", "envs/green.yaml": "\ufeffcolour: green\r\n", "envs/text": "ochre",
}

func TestAKustomizationIsDetectedAndOverridden(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(overlays)
	t.Chdir(writeFiles(t, overlays))
	for _, where := range []string{"prod", filepath.Join(repo.Dir(), "prod"), "prod --repo " + repo.URL()} {
		shown := newTool(t).must(0, "manifests "+where+` --image web:2 --replicas web=3 --name-prefix a- --name-suffix -z
			--common-label team=b --common-annotation price=$5,c=d`).stdout
		for _, want := range []string{"image: web:2", "replicas: 3", "name: a-web-z", "team: b", "price: $5,c=d"} {
			assert.Contains(t, shown, want, where)
		}
	}
	x := newTool(t)
	x.must(0, "sync prod")
	assert.Contains(t, x.must(0, "status prod -o json").stdout, `"file": "base/web.yaml"`)
}

func TestALocalDirectoryReadsOnlyWithinItsRoot(t *testing.T) {
	t.Chdir(writeFiles(t, overlays))
	x := newTool(t)
	assert.Contains(t, x.must(2, "manifests prod --root prod").stderr, "error: render: prod")
	assert.Contains(t, x.must(2, "manifests prod --root base").stderr, "outside the root")
	require.NoError(t, os.Mkdir("prod/.git", 0o700))
	x.must(2, "manifests prod")
	x.must(0, "manifests prod --root .")
}

func TestAChartIsDetectedAndOverridden(t *testing.T) {
	needs(t, "helm")
	repo := gittest.New(t)
	repo.Commit(chart)
	outside := ruleFile(t, "colour: teal")
	t.Chdir(repo.Dir())
	for _, tt := range []struct{ flags, want string }{
		{"", "name: shop"},
		{"--values envs/blue.yaml --values envs/green.yaml", "colour: green"},
		{"--values envs/blue.yaml --repo . --release-name other", "colour: blue"},
		{"--values " + outside, "colour: teal"},
		{"--values envs/blue.yaml --inline-values " + outside + " --repo .", "colour: teal"},
		{"--values envs/blue.yaml --set colour=pa$word,b", "colour: pa$word,b"},
		{"--set-string colour=1", "type: string"},
		{"--set-file colour=envs/text", "colour: ochre"},
		{"--release-name other", "name: other"},
		{"--kube-version 1.29.0", `kube: "29"`},
	} {
		assert.Contains(t, newTool(t).must(0, "manifests chart "+tt.flags).stdout, tt.want, tt.flags)
	}
	stated := documentFlags(t, application("", "path: deploy", "path: chart, helm: {valueFiles: [/envs/blue.yaml], parameters: [{name: b, value: c}]}"), "")
	x := newTool(t)
	assert.Contains(t, x.must(0, "manifests chart --values "+ruleFile(t, "d: e")+stated).stdout, "colour: blue")
	assert.Contains(t, x.must(0, "manifests chart --set a=1,b=2").stderr, "--set a: all that follows is one value")
}

func TestAPluginGetsItsArgumentsAndOnlyTheNamedVariables(t *testing.T) {
	needs(t, "sh")
	dir := writeFiles(t, map[string]string{"render.sh": `echo "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {colour: '$1/$SHADE/$OTHER/$SYNCLINE_HARD_REFRESH'}}"`})
	x := newTool(t).withVariables(map[string]string{"SHADE": "dark", "OTHER": "leaked"})
	flags := " --plugin sh --plugin-arg render.sh --plugin-arg $(id);x --plugin-env SHADE"
	x.must(0, "sync "+dir+flags)
	assert.Equal(t, "$(id);x/dark//false", x.colour("a"))

	stated := documentFlags(t, application("", "path: deploy", "path: deploy, plugin: {name: mine}"), "")
	assert.Contains(t, x.must(2, "sync "+dir+stated).stderr, "give its program by --plugin")
	x.must(0, "sync --hard-refresh "+dir+flags+stated)
	assert.Equal(t, "$(id);x/dark//true", x.colour("a"))
}

func TestARepositoryIsReadAtItsRevision(t *testing.T) {
	repo, x := gittest.New(t), newTool(t)
	first := repo.Commit(map[string]string{"deploy/a.yaml": coloured("a", "red")})
	repo.Tag("v1")
	second := repo.Commit(map[string]string{"deploy/a.yaml": coloured("a", "blue")})
	from := " deploy --repo " + repo.URL()

	assert.Equal(t, second, x.must(1, "plan -o json"+from).document(t).Revision)
	assert.Equal(t, first, x.must(0, "sync -o json --revision v1"+from).document(t).State.Revision)
	assert.Equal(t, "red", x.colour("a"))
	assert.Contains(t, x.must(0, "status --revision "+first+from).stdout, "Revision: "+first)
	x.must(1, "diff --hard-refresh"+from)
	assert.Contains(t, x.must(2, "sync --revision nowhere"+from).stderr, "nowhere")
	assert.Contains(t, x.must(2, "sync --prune missing --repo "+repo.URL()).stderr, "missing")
	assert.Contains(t, x.must(2, "sync ../deploy --repo "+repo.URL()).stderr, "PATH must be relative")
}

func TestAnApplicationsSourcesAreUsedWithoutAPath(t *testing.T) {
	repo, x := gittest.New(t), newTool(t)
	first := repo.Commit(map[string]string{"one/a.yaml": coloured("a", "red"), "two/b.yaml": coloured("b", "red")})
	second := repo.Commit(map[string]string{"one/a.yaml": coloured("a", "blue"), "two/b.yaml": coloured("b", "blue")})
	both := documentFlags(t, application("sources: [{repoURL: '"+repo.URL()+"', path: one}, {repoURL: '"+repo.URL()+"', path: two}]",
		"source: {repoURL: 'https://git.example/shop', path: deploy}", ""), "")

	assert.Equal(t, second+","+second, x.must(0, "sync -o json"+both).document(t).State.Revision)
	x.must(0, "sync --revision "+first+",main"+both)
	assert.Equal(t, []any{"red", "blue"}, []any{x.colour("a"), x.colour("b")})
	for flags, want := range map[string]string{"--revision main": "each of the 2", "--image a:1": "is for one source", "--repo .": "single Git source"} {
		assert.Contains(t, x.must(2, "sync "+flags+both).stderr, want)
	}

	x.must(0, "sync --repo "+repo.URL()+documentFlags(t, application("", "path: deploy", "path: one"), ""))
	assert.Equal(t, "blue", x.colour("a"))
}

func TestAForbiddenRepositoryIsNotEvenRead(t *testing.T) {
	narrow := documentFlags(t, "", strings.Replace(project(anywhere), "['*']", "['https://git.example/*']", 1))
	for _, verb := range []string{"sync", "plan", "status", "diff", "wait", "manifests", "delete", "run"} {
		got := newTool(t).must(1, verb+" -o json --repo file:///no/such/repository"+narrow)
		assert.Equal(t, []sync.Code{sync.ErrNotPermitted}, got.document(t).codes(), verb)
	}
}

func TestAResumedSyncKeepsItsRevision(t *testing.T) {
	repo := gittest.New(t)
	first := repo.Commit(map[string]string{"a.yaml": migrateHook + coloured("a", "red")})
	synctest.Test(t, func(t *testing.T) {
		x, state := newTool(t), " --state "+filepath.Join(t.TempDir(), "state")
		x.fake.Hold(migrateKey)
		x.signalled().must(1, "sync --repo "+repo.URL()+state)
		repo.Commit(map[string]string{"a.yaml": coloured("a", "blue")})
		x.fake.Release(migrateKey)

		assert.Contains(t, x.must(2, "sync "+repo.Dir()+state).stderr, "began with revision "+first)
		doc := x.must(0, "sync -o json --repo "+repo.URL()+state).document(t)
		assert.True(t, doc.Resumed)
		assert.Equal(t, first, doc.State.Revision)
		assert.Equal(t, "red", x.colour("a"))
		assert.Equal(t, first, x.entries()[0].Revision)
	})
}

func TestMistakesInSourceFlagsQuoteNoSecret(t *testing.T) {
	for commandLine, want := range map[string]string{
		"sync --repo https://me:hunter2@git.example/a": "must not hold credentials",
		"sync --repo https://hunter2@git.example/a":    "must not hold credentials",
		"sync --repo ssh://git:hunter2@git.example/a":  "must not hold credentials",
		"sync --repo git:hunter2@git.example:a":        "must not hold credentials",
		"sync . --set hunter2":                         "--set takes a name",
		"sync . --plugin cat --plugin-env KEY=hunter2": "only the NAME",
		"sync --repo . --ssh-key-file hunter2":         "the file of --ssh-key-file",
		"sync --repo git@127.0.0.1:a":                  "give --ssh-key-file",
		"sync . --repo=":                               "--repo needs a value",
		"sync --repo . --revision=":                    "--revision needs a value",
		"sync . --revision main":                       "--revision needs --repo",
		"sync - --repo .":                              "not standard input",
		"sync --repo . --root .":                       "for a local PATH",
		"sync - --set a=hunter2":                       "needs a directory",
		"sync . --set a=hunter2 --image a:1":           "different tools",
		"sync . --replicas web=-1":                     "NAME=COUNT",
		"sync . --plugin-arg a":                        "need --plugin",
		"sync . --values missing.yaml":                 "missing.yaml",
		"sync . --inline-values missing.yaml":          "missing.yaml",
		"run . --dry-run":                              "does not take --dry-run",
		"run . --interval 3ms":                         "at least 1s",
		"run missing":                                  "missing",
		"run . --webhook-listen 127.0.0.1:0":           "needs --repo",
		"run --repo . --webhook-listen 127.0.0.1:0":    "needs a secret",
		"run --repo . --webhook-secret-file hunter2":   "needs --webhook-listen",
		"rollback":                          "needs the ID",
		"rollback 0":                        "needs the ID",
		"rollback 1 --resource configmap/a": "does not take --resource",
	} {
		x := newTool(t)
		got := x.must(2, commandLine+" -o json")
		assert.Contains(t, got.stderr, want, commandLine)
		assert.NotContains(t, got.stdout+got.stderr, "hunter2", commandLine)
		assert.Equal(t, []sync.Code{sync.ErrInvalidInput}, got.document(t).codes(), commandLine)
		assert.Empty(t, x.fake.Writes())
	}
}

func TestASlipInGivingHelmValuesDoesNotShowThem(t *testing.T) {
	for _, flag := range []string{"--inline-values password:hunter2", "--inline-values password=hunter2", "-set=password=hunter2"} {
		got := newTool(t).run("", "plan . --app shop "+flag)
		assert.Equal(t, 2, got.code, flag)
		assert.NotContains(t, got.stdout+got.stderr, "hunter2", flag)
	}
}

func TestASubmoduleThatIsNotCheckedOutPrunesNothing(t *testing.T) {
	checkout := writeFiles(t, map[string]string{
		".git/HEAD": "", ".gitmodules": "[submodule \"shared\"]\n\tpath = deploy/shared # of all teams\n",
		"deploy/a.yaml": configMap("a"), "deploy/shared/b.yaml": configMap("b"),
	})
	x, command := newTool(t), "sync --prune --recursive "+filepath.Join(checkout, "deploy")
	x.must(0, command)
	require.NoError(t, os.Remove(filepath.Join(checkout, "deploy", "shared", "b.yaml")))
	assert.Contains(t, x.must(2, command).stderr, "git submodule update")
	assert.NotNil(t, x.fake.Object(configMapKey("b")))
	x.must(0, command+" --exclude shared/*")
}
