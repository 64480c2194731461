package source_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync/render/source"
)

func TestFaultsNameTheirField(t *testing.T) {
	const git, chart = `repoURL: "https://a/b", path: p, `, `repoURL: "https://a", chart: c, targetRevision: "1", `
	for _, tc := range []struct {
		specs, want string
		unsupported bool
	}{
		{"{path: p}", "[0].repoURL: is required", false},
		{"{repoURL: r}", "[0].path: is required", false},
		{"{repoURL: r, ref: a}, {repoURL: r, ref: b, path: ../p}", "[1].path: must be relative", false},
		{"{repoURL: r, path: /p}", "[0].path: must be relative", false},
		{"{repoURL: r, ref: a}", "[0].path: is required", false},
		{"{" + git + "ref: a/b}", "[0].ref: may have only", false},
		{"{" + git + "ref: a}, {" + git + "ref: a}", `[1].ref: "a" is already`, false},
		{"{" + chart + "ref: a, helm: {valueFiles: [$a/b]}}", `[0].helm.valueFiles[0]: the ref "a" is a chart's`, false},
		{`{repoURL: "https://a", chart: c}`, "[0].targetRevision: is required", false},
		{"{" + git + "helm: {}, plugin: {name: a}}", "[0].plugin: cannot be combined with helm", false},
		{"{" + git + `directory: {include: "["}}`, "[0].directory.include", false},
		{"{" + git + "helm: {valuesObject: [a]}}", "[0].helm.valuesObject: must be a mapping", false},
		{"{" + git + "helm: {valueFiles: [a, $valeus/b]}}", `[0].helm.valueFiles[1]: no source has the ref "valeus"`, false},
		{"{" + git + "helm: {parameters: [{value: a}]}}", "[0].helm.parameters[0].name: is required", false},
		{"{" + git + "helm: {fileParameters: [{name: a}]}}", "[0].helm.fileParameters[0].path: is required", false},
		{"{" + git + "kustomize: {replicas: [{name: a, count: many}]}}", "[0].kustomize.replicas[0].count: must be a whole", false},
		{"{" + git + "kustomize: {replicas: [{name: a, count: -1}]}}", "[0].kustomize.replicas[0].count: must be a whole", false},
		{"{" + git + "kustomize: {patches: [{path: a, patch: b}]}}", "[0].kustomize.patches[0]: needs exactly one", false},
		{"{" + git + "plugin: {name: a, env: [{name: A=B}]}}", "[0].plugin.env[0].name", false},
		{"{" + git + "plugin: {}}", "[0].plugin: is not supported", true},
		{"{" + git + "directory: {disableExtensionFilter: true}}", "[0].directory.disableExtensionFilter: is not supported", true},
		{"{" + git + "helm: {version: v2}}", "[0].helm.version: is not supported", true},
		{"{" + git + `helm: {valueFiles: ["secrets://a/b"]}}`, "[0].helm.valueFiles[0]: is not supported", true},
		{"{" + git + "helm: {valuesFrom: [{kind: Pod, name: a}]}}", "[0].helm.valuesFrom[0].kind: must be", false},
		{"{" + git + "helm: {valuesFrom: [{kind: Secret, name: other/a}]}}", "[0].helm.valuesFrom[0].name: must be", false},
		{"{" + git + "kustomize: {version: v4}}", "[0].kustomize.version: is not supported", true},
		{"{" + chart + "kustomize: {}}", "[0].kustomize: is not supported", true},
		{`{repoURL: "ftp://a.example/charts", chart: c, targetRevision: "1"}`, "[0].repoURL: is not supported", true},
		{`{repoURL: "oci://a/b:1.0", path: .}`, "[0].repoURL: is not of the form oci://HOST/NAME", false},
	} {
		t.Run(tc.specs, func(t *testing.T) {
			err := source.Validate(specs(t, "[%s]", tc.specs))
			require.ErrorContains(t, err, "sources"+tc.want)
			assert.NotContains(t, err.Error(), "\n", "one fault")
			assert.ErrorAs(t, err, new(*source.FieldError))
			assert.Equal(t, tc.unsupported, errors.Is(err, errors.ErrUnsupported))
		})
	}
}

func TestWhatChangesNothingIsAccepted(t *testing.T) {
	assert.NoError(t, source.Validate(specs(t, `
- {repoURL: r, path: ./a/, directory: {jsonnet: {}}}
- {repoURL: r, path: ., helm: {version: v3, valueFiles: [$later/a, $ARGOCD_APP_NAME/a, "${ARGOCD_APP_NAME}.yaml"]}}
- {repoURL: r, path: ., kustomize: {kubeVersion: "1.30", apiVersions: [v1]}}
- {repoURL: r, ref: later}`)))
}

func TestTheNumberOfSourcesIsBounded(t *testing.T) {
	for _, count := range []int{0, 101} {
		_, err := source.New(make([]source.Spec, count), source.Options{})
		assert.ErrorContains(t, err, "give 1 to 100")
	}
}

func TestTheLocalDiskNeedsPermission(t *testing.T) {
	for url, local := range map[string]bool{
		"/srv/repo": true, "repo": true, "../repo": true, "./a:b": true, " /srv/repo": true, " ": true,
		"file:///srv/repo": true, "FILE:///srv/repo": true, "\tfile://localhost/srv/repo": true,
		"https://example.com/a": false, "ssh://git@example.com/a": false, "git@example.com:a/b": false,
	} {
		_, err := source.New([]source.Spec{{RepoURL: url, Path: "."}}, source.Options{})
		if local {
			assert.ErrorContains(t, err, "local disk", url)
		} else {
			assert.NoError(t, err, url)
		}
	}
}

// fill gives every field a value, so that one which is added later is tested too.
func fill(v reflect.Value, text func() string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text())
	case reflect.Pointer:
		if v.Type() == reflect.TypeFor[*runtime.RawExtension]() {
			raw, _ := json.Marshal(map[string]string{"key": text()})
			v.Set(reflect.ValueOf(&runtime.RawExtension{Raw: raw}))
			return
		}
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), text)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), text)
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]string{"key": text()}))
	case reflect.Struct:
		if count, ok := v.Addr().Interface().(json.Unmarshaler); ok {
			_ = count.UnmarshalJSON([]byte("3"))
			return
		}
		for _, member := range v.Fields() {
			fill(member, text)
		}
	default:
		v.SetBool(true)
	}
}

func assertDisjoint(t *testing.T, at string, a, b reflect.Value) {
	switch a.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		assert.NotEqual(t, a.Pointer(), b.Pointer(), at)
		if a.Kind() == reflect.Pointer {
			assertDisjoint(t, at, a.Elem(), b.Elem())
		} else if a.Kind() == reflect.Slice {
			assertDisjoint(t, at, a.Index(0), b.Index(0))
		}
	case reflect.Struct:
		for i := range a.NumField() {
			assertDisjoint(t, at+"."+a.Type().Field(i).Name, a.Field(i), b.Field(i))
		}
	}
}

func TestADeepCopySharesNothing(t *testing.T) {
	var spec source.Spec
	fill(reflect.ValueOf(&spec).Elem(), func() string { return "text" })
	copied := spec.DeepCopy()
	assert.Equal(t, &spec, copied)
	assertDisjoint(t, "Spec", reflect.ValueOf(&spec), reflect.ValueOf(copied))
}

func TestAnySpecIsRestoredFromItsRecord(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		var spec source.Spec
		fill(reflect.ValueOf(&spec).Elem(), func() string { return rapid.StringN(0, 4, -1).Draw(t, "text") })
		before := spec.DeepCopy()
		shown, whole, err := source.Record([]source.Spec{spec})
		require.NoError(t, err)
		restored, err := source.Restore(shown, whole)
		require.NoError(t, err)
		assert.Equal(t, []source.Spec{*before}, restored)
		assert.Equal(t, *before, spec)
	})
}

func TestWhatMayBeSecretIsOnlyInTheSecondPart(t *testing.T) {
	for _, spec := range []string{
		`repoURL: "https://user:SECRET@a/b"`, `repoURL: "https://SECRET@a/b"`, `repoURL: "https://user:a/SECRET@a/b"`,
		`repoURL: "ssh://git:SECRET@a/b"`, `repoURL: "git:SECRET@a:b"`, `repoURL: "https://a/b?token=SECRET"`,
		`repoURL: "https://a/b?user=a@b&token=SECRET"`,
		`helm: {values: "a: SECRET"}`, `helm: {valuesObject: {a: SECRET}}`, `helm: {parameters: [{name: a, value: SECRET}]}`,
		`helm: {valueFiles: ["https://SECRET@a/b"]}`, `kustomize: {patches: [{patch: SECRET}]}`,
		`plugin: {env: [{name: A, value: SECRET}]}`, `plugin: {parameters: [{name: a, string: SECRET}]}`,
		`plugin: {parameters: [{name: a, array: [SECRET]}]}`, `plugin: {parameters: [{name: a, map: {b: SECRET}}]}`,
	} {
		t.Run(spec, func(t *testing.T) {
			shown, whole, err := source.Record(specs(t, "[{%s}]", spec))
			require.NoError(t, err)
			assert.NotContains(t, string(shown), "SECRET")
			assert.Contains(t, string(whole), "SECRET")
			_, err = source.Restore(shown, nil)
			assert.ErrorContains(t, err, "the part that holds them is missing")
		})
	}
}

func TestWithNothingToHideThereIsOnePart(t *testing.T) {
	all := specs(t, `
- {repoURL: "git@a:b", path: p, kustomize: {images: ["a@sha256:1"]}}
- {repoURL: "ssh://git@a/b", path: p, helm: {valueFiles: ["a:b@c.yaml"]}}`)
	shown, whole, err := source.Record(all)
	require.NoError(t, err)
	assert.Nil(t, whole)
	restored, err := source.Restore(shown, nil)
	require.NoError(t, err)
	assert.Equal(t, all, restored)
}

func TestARecordThatCannotBeTrustedIsRefused(t *testing.T) {
	for record, want := range map[string]string{
		"": "no sources", "{}": "no sources", `{"sources":`: "cannot be read",
		`{"sources":[{"repoURL":"r","later":1}]}`: `unknown field "later"`,
	} {
		_, err := source.Restore([]byte(record), nil)
		assert.ErrorContains(t, err, want)
	}
}
