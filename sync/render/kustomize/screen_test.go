package kustomize_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"

// merged has a base with one object, into which a generator merges.
func merged(base, object string) files {
	return files{
		"app/kustomization.yaml":  "resources: [../base]\nconfigMapGenerator: [{name: a, behavior: merge}]",
		"base/kustomization.yaml": "resources: [a.yaml]\n" + base,
		"base/a.yaml":             object,
	}
}

func TestAnEmptyKeyDoesNotEndTheProcess(t *testing.T) {
	for name, source := range map[string]files{
		"null":           merged("", settings+"data: {~: x}"),
		"template":       merged("", settings+"data: {{ .key }: x}"),
		"patch of a key": merged(`patches: [{target: {name: a}, patch: '- {op: add, path: /data/, value: x}'}]`, settings+"data: {a: b}"),
		"patch of data":  merged(`patches: [{target: {name: a}, patch: '- {op: add, path: /data, value: {"": x}}'}]`, settings),
	} {
		t.Run(name, func(t *testing.T) { assert.Contains(t, failure(t, app(source)), "a key of data is empty") })
	}
}

func TestWhatOnlyLooksLikeAnEmptyKeyIsBuilt(t *testing.T) {
	volume := merged("", settings+"---\n{apiVersion: v1, kind: PersistentVolume, metadata: {name: a}, spec: {hostPath: {path: /data/}}}")
	assert.Len(t, objectsOf(t, app(volume)), 2)

	template := merged("configMapGenerator: [{name: b, files: [b.yaml]}]", settings)
	template["base/b.yaml"] = "data: {{ .Payload }}"
	assert.Len(t, objectsOf(t, app(template)), 2)

	unmerged := files{"app/kustomization.yaml": "configMapGenerator: [{name: b, files: [b.yaml]}]", "app/b.yaml": settings + "data: {{ .Payload }}"}
	assert.Len(t, objectsOf(t, app(unmerged)), 1)
}

func TestDocumentsThatKustomizeWouldDropAreAnError(t *testing.T) {
	two := settings + "---\n" + strings.Replace(settings, "name: a", "name: b", 1)
	saved := func(lineEnd string) files {
		return files{"app/kustomization.yaml": "resources: [a.yaml]", "app/a.yaml": strings.ReplaceAll(two, "\n", lineEnd)}
	}
	assert.Len(t, objectsOf(t, app(saved("\r\n"))), 2)
	assert.Contains(t, failure(t, app(saved("\r"))), "app/a.yaml: its lines end in CR alone")
}

func TestADefinitionThatContainsItselfIsAnError(t *testing.T) {
	definitions := func(child string) files {
		return with("resources: [../base]\ncrds: [crd.yaml]", files{"app/crd.yaml": `
v1.Tree: {Schema: {properties: {apiVersion: {}, kind: {}, metadata: {}, spec: {$ref: v1.Node}, status: {$ref: v1.Node}}}}
v1.Node: {Schema: {properties: {child: {$ref: ` + child + `}}}}`})
	}
	assert.NotEmpty(t, objectsOf(t, app(definitions("v1.Leaf"))))
	assert.Contains(t, failure(t, app(definitions("v1.Node"))), "app/crd.yaml: v1.Tree has a type that contains itself")
}
