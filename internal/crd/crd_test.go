package crd_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"github.com/syncline-io/syncline/internal/crd"
	"github.com/syncline-io/syncline/internal/testkit"
)

// TestMain seeds the property test. The flags -rapid.seed and -rapid.checks override it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func parse(text string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	if err := utilyaml.Unmarshal([]byte(text), &obj.Object); err != nil {
		panic(err)
	}
	return obj
}

func definition(root string) *unstructured.Unstructured {
	return parse(`spec: {group: example.com, scope: Cluster, names: {kind: Widget},
  versions: [{name: v0, served: false}, {name: v1, served: true, schema: {openAPIV3Schema: ` + root + `}}]}`)
}

func withSpec(spec string) *unstructured.Unstructured {
	return definition("{type: object, required: [status], properties: {spec: " + spec + "}}")
}

func widget(spec string) *unstructured.Unstructured {
	return parse("{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, status: {any: 1}, spec: " + spec + "}")
}

func Example() {
	widgets := withSpec("{type: object, properties: {size: {type: integer, minimum: 1}}}")
	fmt.Println(crd.Defines(widgets), crd.Namespaced(widgets), crd.Serves(widgets, "v0"), crd.Serves(widgets, "v1"))
	if s, err := crd.SchemaOf(widgets, "v1"); err == nil {
		fmt.Printf("%+v\n", s.Check(widget("{size: 0, sise: 1}")))
	}
	// Output:
	// Widget.example.com false false true
	// {UnknownFields:[unknown field "spec.sise"] Violations:[spec.size in body should be greater than or equal to 1]}
}

func TestCheckFindsWhatTheServerWould(t *testing.T) {
	const (
		open       = "x-kubernetes-preserve-unknown-fields: true"
		intOrText  = "{x-kubernetes-int-or-string: true}"
		hasDefault = "{type: object, required: [a], properties: {a: {type: integer, enum: [1, 2], default: 1}}}"
	)
	for name, c := range map[string]struct{ schema, spec, unknown, violation string }{
		"unknown in an item":      {"{type: array, items: {type: object}}", "[{}, {a: 1}]", `unknown field "spec[1].a"`, ""},
		"unknown in a map":        {"{type: object, additionalProperties: {type: object}}", "{a: {b: 1}}", `unknown field "spec.a.b"`, ""},
		"preserved":               {"{type: object, " + open + "}", "{a: {b: 1}}", "", ""},
		"preserved without type":  {"{" + open + "}", "[{a: 1}]", "", ""},
		"preserved in items":      {"{type: array, items: {type: object}, " + open + "}", "[{a: 1}]", "", ""},
		"declared below that":     {"{type: object, properties: {a: {type: object}}, " + open + "}", "{a: {b: 1}, c: 1}", `unknown field "spec.a.b"`, ""},
		"an integer or a string":  {"{type: array, items: " + intOrText + "}", "[1, 50%]", "", ""},
		"neither":                 {intOrText, "true", "", "must be of type integer,string"},
		"a default":               {hasDefault, "{}", "", ""},
		"a default for null":      {hasDefault, "{a: null}", "", ""},
		"not in the enum":         {hasDefault, "{a: 3}", "", "should be one of"},
		"null is dropped":         {"{type: object, required: [a], properties: {a: {type: string}}}", "{a: null}", "", "spec.a in body is required"},
		"nullable":                {"{type: object, required: [a], properties: {a: {type: string, nullable: true}}}", "{a: null}", "", ""},
		"an embedded resource":    {"{type: object, x-kubernetes-embedded-resource: true}", "{apiVersion: v1, kind: A, metadata: {name: a}, b: 1}", `unknown field "spec.b"`, ""},
		"a wrong type":            {"{type: string}", "{a: 1}", "", "must be of type string"},
		"a format nobody defines": {"{type: string, format: novel}", "a", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := crd.SchemaOf(withSpec(c.schema), "v1")
			require.NoError(t, err)
			obj := widget(c.spec)
			findings := s.Check(obj)
			assert.Equal(t, c.unknown, strings.Join(findings.UnknownFields, "; "))
			assert.Equal(t, c.violation != "", len(findings.Violations) > 0, findings.Violations)
			assert.Contains(t, strings.Join(findings.Violations, "; "), c.violation)
			assert.Equal(t, widget(c.spec), obj)
		})
	}
}

func TestAMissingSchemaIsNone(t *testing.T) {
	for _, version := range []string{"v0", "v1", "v2"} {
		s, err := crd.SchemaOf(definition("null"), version)
		require.NoError(t, err)
		assert.Nil(t, s)
	}
}

var oddKeywords = []string{
	"type: object", "type: array", "type: integer", "type: [string, novel]", "type: 1", "nullable: true", "$ref: '#/a'", "pattern: '('",
	"multipleOf: 0", "multipleOf: 0.5", "format: int32", "format: date", "enum: [{}, null, [1]]", "default: {a: [1]}", "uniqueItems: true", "required: [a]",
	"additionalProperties: false", "x-kubernetes-int-or-string: true", "x-kubernetes-preserve-unknown-fields: 1", "properties: {a: null}",
	"properties: {a: @}", "additionalProperties: @", "items: @", "items: [@]", "additionalItems: @", "patternProperties: {a: @}",
	"dependencies: {a: @}", "not: @", "anyOf: [@]", "allOf: [@]", "oneOf: [@]",
}

func oddSchema(t *rapid.T, depth int) string {
	keywords := rapid.SliceOfN(rapid.SampledFrom(oddKeywords), 0, 3).Draw(t, "keywords")
	for i, keyword := range keywords {
		inner := "{$ref: '#/a'}"
		if depth > 0 && strings.Contains(keyword, "@") {
			inner = oddSchema(t, depth-1)
		}
		keywords[i] = strings.Replace(keyword, "@", inner, 1)
	}
	return "{" + strings.Join(keywords, ", ") + "}"
}

func TestOddSchemasNeverPanic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, err := crd.SchemaOf(withSpec(oddSchema(t, rapid.IntRange(0, 2).Draw(t, "depth"))), "v1")
		if err != nil {
			return
		}
		for _, spec := range []string{"1", "1.5", "a", "null", "[1, {a: 1}, null, [1]]", "{a: {a: [1]}, b: null}", "{a: 1}"} {
			require.NotPanics(t, func() { s.Check(widget(spec)) })
		}
	})
}

func TestPublishedObjectsFitTheirDefinitions(t *testing.T) {
	dir := testkit.Corpus(t, "apps", "kube-prometheus")
	read := func(pattern string) (objs []*unstructured.Unstructured) {
		files, err := filepath.Glob(filepath.Join(dir, pattern))
		require.NoError(t, err)
		for _, file := range files {
			data, err := os.ReadFile(file)
			require.NoError(t, err)
			objs = append(objs, parse(string(data)))
		}
		return objs
	}
	definitions := map[schema.GroupKind]*unstructured.Unstructured{}
	for _, obj := range read("setup/*Definition.yaml") {
		definitions[crd.Defines(obj)] = obj
	}
	checked := 0
	for _, obj := range read("*.yaml") {
		if gvk := obj.GroupVersionKind(); definitions[gvk.GroupKind()] != nil {
			s, err := crd.SchemaOf(definitions[gvk.GroupKind()], gvk.Version)
			require.NoError(t, err)
			assert.Zero(t, s.Check(obj), obj.GetName())
			require.NoError(t, unstructured.SetNestedField(obj.Object, "x", "spec", "misspelt"))
			assert.Len(t, s.Check(obj).UnknownFields, 1)
			checked++
		}
	}
	assert.Greater(t, checked, 10)
}
