package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/diff"
	secrets "github.com/syncline-io/syncline/internal/secret"
)

func withCopyOf(t *testing.T, password, spec string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	text := "{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}, spec: " + strings.ReplaceAll(spec, "SECRET", password) + "}"
	require.NoError(t, yaml.Unmarshal([]byte(text), obj))
	secrets.CopiesOf([]string{password}).Mark(obj)
	return obj
}

func TestCopiesOfASecretsValueAreMaskedOnBothSides(t *testing.T) {
	var many []string
	for i := range 2000 {
		many = append(many, fmt.Sprintf("key%d: SECRET", i))
	}
	for spec, fields := range map[string]string{
		`{"a,b/c": "x:SECRET@y", plain: shown}`:                            "/spec/a~2b~1c",
		`{env: [{name: A, value: shown}, {name: B, value: SECRET}]}`:       "/spec/env/B/value",
		`{env: [{name: B, value: SECRET}, {name: B, value: x}], a: shown}`: "/spec/env/B/value",
		`{args: [--password, SECRET], plain: shown}`:                       "/spec/args",
		`{users: [{name: SECRET}], plain: shown}`:                          "/spec/users",
		`{tokens: {SECRET: admin}, plain: shown}`:                          "/spec/tokens",
		`{all: {` + strings.Join(many, ", ") + `}, plain: shown}`:          "/spec/all",
	} {
		live, desired := withCopyOf(t, "old-hunter2", spec), withCopyOf(t, "new-hunter2", spec)
		require.Equal(t, fields, desired.GetAnnotations()[secrets.FieldsAnnotation])
		merge, err := diff.ThreeWay(diff.Input{Desired: desired, Live: live})
		require.NoError(t, err)
		assert.True(t, merge.Result().Modified(), fields)
		assert.NotContains(t, merge.Result().Unified("a")+fmt.Sprint(merge.Result().Changes), "hunter2")

		masked := diff.Mask(desired)
		assert.Contains(t, fmt.Sprint(masked), "shown")
		assert.NotContains(t, fmt.Sprint(masked), "hunter2")
		assert.True(t, diff.IsMasked(masked))
		assert.False(t, diff.IsMasked(desired))
	}
}

func TestAnEncodedCopyIsFoundAndKeptOutOfErrors(t *testing.T) {
	obj := withCopyOf(t, "p@ss/word", `{basic: dXNlcjpwQHNzL3dvcmQ=, query: "a=p%40ss%2Fword", plain: password}`)
	assert.Equal(t, "/spec/basic,/spec/query", obj.GetAnnotations()[secrets.FieldsAnnotation])
	assert.NotContains(t, secrets.ValuesOf(obj).Redact(fmt.Errorf("invalid: %v", obj)).Error(), "p%40ss")
}
