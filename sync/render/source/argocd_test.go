package source_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/gittest"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/source"
)

func TestParametersMeanWhatTheyDoToHelm(t *testing.T) {
	need(t, "helm")
	contents, dir := files{"Chart.yaml": chartFile, "templates/a.yaml": showing(".Values")}, t.TempDir()
	require.NoError(t, os.CopyFS(dir, mapFS(contents)))
	// Each value, with what Argo CD gives to Helm for it if that differs.
	values := map[string]string{
		"a,b=c": `a\,b=c`, `a\,b`: "", ",,": `\,\,`, `a\.b`: "", `a\\b`: "", `end\`: "", "": "", "1": "", `\1`: "", "007": "", "True": "", "null": "",
		"{1,2}": "", "{}": "", `{a\,b,c\},true}`: "", `{"a": 1, "b": 2}`: "", `\{a,b}`: `\{a\,b}`, "{a},other={b}": "", "a{b}": "", "é\nx": "",
	}
	var parameters []source.Parameter
	args := []string{"template", dir}
	for value, given := range values {
		if given == "" {
			given = value
		}
		for flag, asString := range map[string]bool{"--set": false, "--set-string": true} {
			name := fmt.Sprint("p", len(parameters))
			parameters, args = append(parameters, source.Parameter{Name: name, Value: value, ForceString: asString}), append(args, flag, name+"="+given)
		}
	}
	parameters = append(parameters, source.Parameter{Name: "twice", Value: "1", ForceString: true}, source.Parameter{Name: "twice", Value: "2"})
	output, err := exec.CommandContext(t.Context(), "helm", append(args, "--set-string=twice=1", "--set=twice=2")...).Output()
	require.NoError(t, err)

	renderer, err := source.Local(mapFS(contents), source.Spec{Helm: &source.Helm{Parameters: parameters}}, source.Options{})
	require.NoError(t, err)
	assert.JSONEq(t, shown(t, latest(t, render.Bytes("helm", output))), shown(t, latest(t, renderer)))
}

func TestAParameterThatHelmWouldRefuseIsText(t *testing.T) {
	need(t, "helm")
	contents := files{"Chart.yaml": chartFile, "templates/a.yaml": showing(".Values")}
	renderer := mustLocal(t, contents, `{helm: {version: v4, parameters: [{name: a, value: '{{ .Release.Name }}'}, {name: b, value: '{open'}]}}`, source.Options{})
	assert.JSONEq(t, `{"a": "{{ .Release.Name }}", "b": "{open"}`, shown(t, latest(t, renderer)))
}

func TestARecordKeepsTheMeaningOfItsParameters(t *testing.T) {
	const older = `{"sources": [{"repoURL": "r", "helm": {"parameters": [{"name": "a", "value": "C:\\x"}, {"name": "b", "value": "{1}", "forceString": true}]}}]}`
	restored, err := source.Restore(nil, json.RawMessage(older))
	require.NoError(t, err)
	assert.Equal(t, []source.Parameter{{Name: "a", Value: `C:\\x`}, {Name: "b", Value: `\{1}`, ForceString: true}}, restored[0].Helm.Parameters)

	visible, whole, err := source.Record(restored)
	require.NoError(t, err)
	again, err := source.Restore(visible, whole)
	require.NoError(t, err)
	assert.Equal(t, restored, again)
}

func TestAValuesFileCountsOnce(t *testing.T) {
	need(t, "helm")
	repo, other := gittest.New(t), gittest.New(t)
	repo.Commit(files{
		"chart/Chart.yaml": chartFile, "chart/templates/a.yaml": showing(".Values.last"), "chart/a.yaml": "last: a", "chart/b.yaml": "last: b",
		"envs/z.yaml": "last: z", "envs/eu/west/deep.yaml": "last: deep",
	})
	other.Commit(files{"chart/a.yaml": "last: a"})
	for list, want := range map[string]string{
		"a.yaml, b.yaml, ./a.yaml":                      "b",
		"a.yaml, b.yaml, /chart/a.yaml":                 "b",
		"a.yaml, b.yaml, $own/chart/a.yaml":             "b",
		"a.yaml, b.yaml, $other/chart/a.yaml":           "a",
		"b.yaml, '?.yaml'":                              "a",
		"'?.yaml', a.yaml":                              "a",
		"'?.yaml', /envs/z.yaml, '[ab].yaml'":           "z",
		"'/envs/**/*.yaml'":                             "deep",
		"'/**/deep.yaml', '/envs/**/*.yaml'":            "z",
		"'$other/*/a.yaml', b.yaml, '$other/**/a.yaml'": "b",
	} {
		renderer := mustNew(t, specs(t, "[{repoURL: %q, path: chart, ref: own, helm: {valueFiles: [%s]}}, {repoURL: %q, ref: other}]", repo.URL(), list, other.URL()), source.Options{})
		assert.Equal(t, `"`+want+`"`, shown(t, latest(t, renderer)), list)
	}
}

func TestAnAmbiguousRevisionIsWarnedOfAtEveryRender(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{"a.yaml": configMap("tag")})
	repo.Tag("v1.0.0")
	repo.Commit(files{"a.yaml": configMap("branch")})
	repo.Branch("v1.0.0")
	const spec = "{repoURL: %[1]q, path: ., targetRevision: v1.0.0}"
	renderer := mustNew(t, specs(t, "["+spec+", "+spec+"]", repo.URL()), source.Options{ResolveEvery: time.Hour})
	for range 2 {
		result := mustRender(t, renderer, render.Request{Time: time.Unix(1, 0)})
		assert.Equal(t, []string{"branch", "branch"}, names(result))
		require.Len(t, result.Warnings, 1)
		assert.Contains(t, result.Warnings[0].Message, "both a branch and a tag")
	}
}

func TestWhatHelmForgivesOrLeavesOutIsAWarning(t *testing.T) {
	need(t, "helm")
	renderer := mustLocal(t, files{
		"Chart.yaml":       chartFile,
		"templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {version: {{ .Values.unset }} }}}",
		"templates/b.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: b, annotations: {helm.sh/hook: pre-instal}}}",
	}, "{}", source.Options{})
	for range 2 {
		result := latest(t, renderer)
		assert.Equal(t, []string{"a"}, names(result))
		require.Len(t, result.Warnings, 2)
		assert.Equal(t, "templates/a.yaml", result.Warnings[0].Origin.String())
		assert.Contains(t, result.Warnings[1].Message, `helm.sh/hook is "pre-instal"`)
	}
}
