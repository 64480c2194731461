package helm_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
)

// put applies objects in the namespace shop.
func put(t *testing.T, c cluster.Cluster, manifests string) {
	t.Helper()
	for _, m := range mustRender(t, render.Bytes("", []byte(manifests)), render.Request{}).Manifests {
		patch, err := m.Object.MarshalJSON()
		require.NoError(t, err)
		_, err = c.Patch(t.Context(), cluster.PatchRequest{
			GVK: m.Object.GroupVersionKind(), Namespace: "shop", Name: m.Object.GetName(), Type: types.ApplyPatchType, Patch: patch,
			Options: metav1.PatchOptions{FieldManager: "test", Force: new(true)},
		})
		require.NoError(t, err)
	}
}

func secretWith(name, key, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s}, data: {%s: %s}}\n---\n", name, key, base64.StdEncoding.EncodeToString([]byte(value)))
}

func liveData(t *testing.T, c cluster.Cluster, kind, name, key string) string {
	t.Helper()
	obj, err := c.Get(t.Context(), cluster.GetRequest{GVK: schema.GroupVersionKind{Version: "v1", Kind: kind}, Namespace: "shop", Name: name})
	require.NoError(t, err)
	value, _, _ := unstructured.NestedString(obj.Object, "data", key)
	return value
}

// counted returns a program that runs Helm, and a function that says how often it has. Its last arguments are in PROGRAM.args.
func counted(t *testing.T) (program string, runs func() int) {
	needHelm(t)
	program = filepath.Join(t.TempDir(), "helm")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\necho >>\"$0.runs\"\necho \"$@\" >\"$0.args\"\nexec helm \"$@\"\n"), 0o700))
	return program, func() int {
		data, _ := os.ReadFile(program + ".runs")
		return len(data)
	}
}

func engineFor(t *testing.T, c cluster.Cluster, r render.Renderer, change ...func(*sync.Config)) *sync.SyncContext {
	t.Helper()
	needHelm(t)
	cfg := sync.Config{App: sync.App{Name: "shop", Namespace: "shop"}, Cluster: c, Renderer: r, SettleTime: -1}
	for _, each := range change {
		each(&cfg)
	}
	sc, err := sync.NewSyncContext(cfg)
	require.NoError(t, err)
	return sc
}

func shop() *fake.Cluster { return fake.New(fake.Config{Namespaces: []string{"shop", "other"}}) }

// database keeps its password by lookup, and copies it into a ConfigMap.
var database = files{topChart + "Chart.yaml": chartYAML("shop"), topChart + "templates/all.yaml": `
{{- $old := lookup "v1" "Secret" .Release.Namespace "db" -}}
{{- $password := dig "data" "password" "" $old | b64dec | default (randAlphaNum 16) -}}
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: "{{ $password }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: url}, data: {url: "pg://app:{{ $password }}@db", mode: plain}}`}

func TestLookupAnswersEveryFormOfCall(t *testing.T) {
	t.Parallel()
	c := shop()
	put(t, c, `{apiVersion: v1, kind: Service, metadata: {name: web, annotations: {a: "}} \" {{"}}, spec: {ports: [{port: 80}]}}`)
	const web = `lookup "v1" "Service" "shop" "web"`
	program, runs := counted(t)
	source := probe(`list
		(`+web+`).metadata.annotations.a ("web" | lookup "v1" "Service" (print "sh" "op") | dig "kind" "")
		(kindOf (index (`+web+`).spec.ports 0).port) (len (lookup "v1" "Service" "" "").items) (lookup "no.example/v1" "Thing" "" "a")
		(tpl .Values.outer .) (include "packed" .) "lookup ) }}" .Values.lookup`, files{
		topChart + "values.yaml": `{lookup: 1, outer: "{{ tpl .Values.inner . }}", inner: '{{ (` + web + `).kind }}'}`,
		topChart + "charts/sub.tgz": string(archive(t, "1.0.0", files{
			"shop/Chart.yaml": chartYAML("sub") + "type: library", "shop/templates/probe.yaml": "",
			"shop/templates/_a.tpl": `{{ define "packed" }}{{/* lookup " */}}{{ with ` + web + " -}}\n{{ .metadata.name }}{{ end }}{{ end }}",
		})),
	})
	r := app(source, helm.Options{Lookup: true, Cluster: c, Program: program})
	c.ResetRequests()
	assert.Equal(t, []any{`}} " {{`, "Service", "int64", int64(1), map[string]any{}, "Service", "web", "lookup ) }}", int64(1)}, shownBy(t, r))
	assert.Empty(t, c.Writes())
	before := runs()
	assert.True(t, mustRender(t, r, render.Request{}).ReadsCluster)
	assert.Equal(t, before, runs(), "the cluster has not changed")
}

func TestAPasswordThatAChartKeepsIsNeverReplacedOrShown(t *testing.T) {
	t.Parallel()
	c := shop()
	engine := func(lookup bool) *sync.SyncContext {
		return engineFor(t, c, app(database, helm.Options{Namespace: "shop", Cluster: c, Lookup: lookup}))
	}
	sc := engine(true)
	_, err := sc.Sync(t.Context(), sync.Request{})
	require.NoError(t, err)
	first, _ := base64.StdEncoding.DecodeString(liveData(t, c, "Secret", "db", "password"))
	status, err := sc.Compare(t.Context())
	require.NoError(t, err)
	assert.Equal(t, sync.Synced, status.Sync)
	assert.Empty(t, status.Warnings)

	blind := engine(false)
	c.ResetRequests()
	_, err = blind.Sync(t.Context(), sync.Request{})
	require.ErrorIs(t, err, sync.ErrInvalidInput)
	assert.ErrorContains(t, err, `would replace the live one of "password"`)
	assert.Empty(t, c.Writes())
	_, err = blind.Plan(t.Context(), sync.Request{})
	assert.ErrorContains(t, err, "--lookup")
	drawn, warnings, err := blind.Manifests(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"mode": "plain", "url": "++++++++"}, drawn[1].Object.Object["data"])
	assert.Contains(t, fmt.Sprint(warnings), "calls lookup")
	assert.Contains(t, fmt.Sprint(warnings), "Secret db is random in /stringData/password")

	put(t, c, secretWith("db", "password", "rotated-password"))
	status, err = sc.Compare(t.Context())
	require.NoError(t, err)
	manifests, _, err := sc.Manifests(t.Context())
	require.NoError(t, err)
	shown, err := json.Marshal([]any{status, manifests})
	require.NoError(t, err)
	assert.Contains(t, string(shown), `"path":"/data/url"`)
	assert.Contains(t, string(shown), `"mode":"plain"`)
	assert.NotContains(t, string(shown), string(first))
	assert.NotContains(t, string(shown), "rotated-password")
	_, err = sc.Sync(t.Context(), sync.Request{})
	require.NoError(t, err)
	assert.Equal(t, "pg://app:rotated-password@db", liveData(t, c, "ConfigMap", "url", "url"))
}

func TestTheStepsOfAnOperationSeeWhatItsFirstHasRead(t *testing.T) {
	t.Parallel()
	c := shop()
	once := files{topChart + "Chart.yaml": chartYAML("shop"), topChart + "templates/all.yaml": `
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {saw: "{{ len (lookup "v1" "ConfigMap" "shop" "b") }}"}}`}
	sc := engineFor(t, c, app(once, helm.Options{Cluster: c, Lookup: true}))
	state, err := sc.Start(t.Context(), sync.Request{})
	require.NoError(t, err)
	put(t, c, "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}")
	manifests, _, err := sc.Manifests(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"saw": "3"}, manifests[0].Object.Object["data"])
	for !state.Done() {
		result, err := sc.Step(t.Context(), state)
		require.NoError(t, err)
		state = result.State
	}
	require.NoError(t, state.Err())
	assert.Equal(t, "0", liveData(t, c, "ConfigMap", "a", "saw"))
}

func TestAChartReadsOnlyWhatItsProjectPermits(t *testing.T) {
	t.Parallel()
	c := shop()
	project := permissions.Project{Name: "team", Destinations: []permissions.Destination{{Server: "*", Name: "*", Namespace: "shop"}}}
	opts := helm.Options{Namespace: "shop", Cluster: c, Lookup: true}
	withProject := func(cfg *sync.Config) {
		cfg.Project, cfg.App.DestinationCluster = &project, permissions.Cluster{Server: "https://kubernetes.default.svc"}
	}
	_, _, err := engineFor(t, c, app(probe(`lookup "v1" "Secret" "other" "db"`, nil), opts), withProject).Manifests(t.Context())
	assert.ErrorContains(t, err, "lookup: reading Secret other/db: ")
	assert.ErrorContains(t, err, "team")

	opts.ValuesFrom = []helm.ValuesReference{{Kind: "Secret", Namespace: "other", Name: "db", Optional: true}}
	_, _, err = engineFor(t, c, app(probe("1", nil), opts), withProject).Manifests(t.Context())
	assert.ErrorContains(t, err, "valuesFrom: reading Secret other/db: ")
}

func TestAFailureQuotesNothingThatLookupHasFound(t *testing.T) {
	t.Parallel()
	c := shop()
	put(t, c, secretWith("db", "password", "hunter2-hunter2"))
	const db = `(lookup "v1" "Secret" "shop" "db")`
	for expression, want := range map[string]string{
		db + ".spec.missing":                     "nil pointer",
		"fail (b64dec " + db + ".data.password)": "***",
		`lookup "v1" "Secret" .Values.none ""`:   "lookup takes four strings",
	} {
		message := failure(t, app(probe(expression, nil), helm.Options{Cluster: c, Lookup: true}))
		assert.Contains(t, message, want)
		for _, hidden := range []string{"hunter2", "aHVudGVy", "(dict"} {
			assert.NotContains(t, message, hidden)
		}
	}
}

func TestOnlyAChartThatMayBeRandomIsRunTwice(t *testing.T) {
	t.Parallel()
	unused := files{topChart + "templates/_a.tpl": `{{ define "a" }}{{ lookup "v1" "Secret" "" "" }}{{ end }}`}
	for expression, want := range map[string]struct {
		runs    int
		warning string
		more    files
	}{
		`list "now" .Values.randInt`:     {1, "", nil},
		`lookup "v1" "Secret" "" ""`:     {1, "the chart calls lookup", nil},
		`dict "a" (list 1 uuidv4) "b" 2`: {2, "Probe probe is random in /shown/a/1, so", unused},
	} {
		program, runs := counted(t)
		result := mustRender(t, app(probe(expression, maps.Clone(want.more)), helm.Options{Program: program}), render.Request{})
		assert.Equal(t, want.runs, runs(), expression)
		assert.Equal(t, strings.Contains(want.warning, "is random"), result.Manifests[0].Random, expression)
		require.Len(t, result.Warnings, min(len(want.warning), 1), expression)
		assert.True(t, want.warning == "" || strings.HasPrefix(result.Warnings[0].Message, want.warning), result.Warnings)
	}
}

func TestAnObjectWithTheTimeIsRandomHoweverCoarseThatIs(t *testing.T) {
	t.Parallel()
	assert.True(t, mustRender(t, app(probe(`now | date "2006"`, nil), helm.Options{}), render.Request{}).Manifests[0].Random)
}

func TestValuesFromTheClusterCountInFluxsOrder(t *testing.T) {
	t.Parallel()
	c := shop()
	put(t, c, secretWith("one", "values.yaml", "{b: secret-b, c: secret-c, d: secret-d}")+secretWith("two", "text", "'007'")+
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: map}, data: {more: "c: map", count: "3"}}`)
	opts := helm.Options{
		Namespace: "shop", Cluster: c, ValueFiles: []helm.File{{Path: "file", Content: []byte("{a: file, b: file}")}},
		Values: "{d: inline, e: inline}", Parameters: []helm.Parameter{{Name: "f", Value: "true"}},
		ValuesFrom: []helm.ValuesReference{
			{Kind: "Secret", Name: "two", ValuesKey: "text", TargetPath: "e"}, {Kind: "Secret", Name: "two", ValuesKey: "text", TargetPath: "f"},
			{Kind: "Secret", Name: "one"}, {Kind: "ConfigMap", Name: "map", ValuesKey: "more"},
			{Kind: "ConfigMap", Name: "map", ValuesKey: "count", TargetPath: "g[0]"},
			{Kind: "Secret", Name: "none", Optional: true}, {Kind: "ConfigMap", Name: "map", Optional: true},
		},
	}
	obj := mustRender(t, app(probe(".Values", nil), opts), render.Request{}).Manifests[0].Object
	assert.Equal(t, map[string]any{"a": "file", "b": "secret-b", "c": "map", "d": "inline", "e": "007", "f": true, "g": []any{int64(3)}}, obj.Object["shown"])
	assert.Equal(t, map[string]string{"syncline.io/sensitive-fields": "/shown/b"}, obj.GetAnnotations())

	for want, ref := range map[string]helm.ValuesReference{
		"Secret shop/none does not exist": {Kind: "Secret", Name: "none"}, "Secret shop/two has no key values.yaml": {Kind: "Secret", Name: "two"},
		"the kind Secret or ConfigMap": {Kind: "Pod", Name: "a"}, "only after a backslash": {Kind: "Secret", Name: "two", TargetPath: "a=b"},
	} {
		opts.ValuesFrom = []helm.ValuesReference{ref}
		assert.Contains(t, failure(t, app(probe("1", nil), opts)), want)
	}
}

func TestASecretsValueIsNotOnTheCommandLine(t *testing.T) {
	t.Parallel()
	c := shop()
	program, _ := counted(t)
	opts := helm.Options{Namespace: "shop", Cluster: c, Program: program, Values: "{db: {a.port: 1, host: h}, list: [a, b, c, d, e]}"}
	for path, text := range map[string]string{`db.a\.port`: "54321", "pin": "987654321", "count": "3", "list": `{hunter\,2,7,true}`, "texts": "'{8}'"} {
		name := fmt.Sprint("s", len(opts.ValuesFrom))
		put(t, c, secretWith(name, "v", text))
		opts.ValuesFrom = append(opts.ValuesFrom, helm.ValuesReference{Kind: "Secret", Name: name, ValuesKey: "v", TargetPath: path})
	}
	assert.Equal(t, map[string]any{
		"db": map[string]any{"a.port": int64(54321), "host": "h"}, "pin": "987654321", "count": int64(3),
		"list": []any{"hunter,2", int64(7), true}, "texts": []any{"8"},
	}, shownBy(t, app(probe(".Values", nil), opts)))
	args, err := os.ReadFile(program + ".args")
	require.NoError(t, err)
	assert.Contains(t, string(args), "pin=")
	assert.NotRegexp(t, "54321|hunter", string(args))
}
