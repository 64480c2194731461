package kustomize_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync/render/kustomize"
)

func TestPublishedApplicationsEqualTheProgramsOutput(t *testing.T) {
	apps := testkit.Corpus(t, "apps")
	for _, name := range []string{"sock-shop", "pre-post-sync", "kustomize-guestbook"} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, byProgram(t, filepath.Join(apps, name)), objectsOf(t, kustomize.New(os.DirFS(apps), name, kustomize.Options{})))
		})
	}
}

func TestOverridesEqualThoseOfKustomizeEdit(t *testing.T) {
	source := overlay(`resources: [../base]
namePrefix: old-
commonAnnotations: {owner: a}
labels: [{pairs: {team: a}}, {pairs: {zone: a}, includeSelectors: true}]
images: [{name: nginx, newName: mirror/nginx, newTag: "2"}]
replicas: [{name: web, count: 2}]
`)
	type edits = [][]string
	type options = kustomize.Options
	type test struct {
		opts  options
		edits edits
	}
	team := map[string]string{"team": "b"}
	jsonPatch := `[{"op": "add", "path": "/spec/paused", "value": true}]`
	tests := map[string]test{
		"names": {
			options{NamePrefix: "a-", NameSuffix: "-z", Namespace: "shop"},
			edits{{"set", "nameprefix", "a-"}, {"set", "namesuffix", "--", "-z"}, {"set", "namespace", "shop"}},
		},
		"replicas": {options{Replicas: []kustomize.Replica{{Name: "web"}}}, edits{{"set", "replicas", "web=0"}}},
		"labels":   {options{CommonLabels: map[string]string{"env": "true"}}, edits{{"add", "label", "env:true"}}},
		"forced label": {
			options{CommonLabels: map[string]string{"zone": "b"}, ForceCommonLabels: true}, edits{{"add", "label", "--force", "zone:b"}},
		},
		"without selector": {
			options{CommonLabels: team, ForceCommonLabels: true, LabelWithoutSelector: true},
			edits{{"add", "label", "--force", "--without-selector", "team:b"}},
		},
		"in templates": {
			options{CommonLabels: team, LabelWithoutSelector: true, LabelIncludeTemplates: true},
			edits{{"add", "label", "--without-selector", "--include-templates", "team:b"}},
		},
		"annotations": {
			options{CommonAnnotations: map[string]string{"owner": "b", "n": "1"}, ForceCommonAnnotations: true},
			edits{{"add", "annotation", "--force", "owner:b", "n:1"}},
		},
		"patches": {
			options{Patches: []kustomize.Patch{{Path: "replicas.yaml"}, {Patch: jsonPatch, Target: kustomize.Target{Kind: "Deployment", LabelSelector: "tier=front"}}}},
			edits{{"add", "patch", "--path", "replicas.yaml"}, {"add", "patch", "--patch", jsonPatch, "--kind", "Deployment", "--label-selector", "tier=front"}},
		},
		"components": {
			options{Components: []string{"../missing", "../extra"}, IgnoreMissingComponents: true}, edits{{"add", "component", "../extra"}},
		},
	}
	for _, image := range []string{
		"nginx:3", "nginx=other", "nginx=*:3", "nginx=other:*", "nginx@sha256:abcd", "nginx=other:3@sha256:abcd",
		"localhost:5000/redis:7", "localhost:5000/redis=localhost:6000/redis:7", "mirror/nginx:9",
	} {
		tests[image] = test{options{Images: []string{image}}, edits{{"set", "image", image}}}
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, byProgram(t, onDisk(t, source), test.edits...), objectsOf(t, kustomize.New(source.fs(), "app", test.opts)))
		})
	}
}

const jsonPatches = `patchesJson6902:
- target: {group: apps, version: v1, kind: Deployment, name: web}
  patch: '[{"op": "replace", "path": "/spec/replicas", "value": 7}, {"op": "remove", "path": "/metadata/labels/team"}]'
`

func TestKustomizationsGiveTheProgramsObjects(t *testing.T) {
	for name, test := range map[string]struct {
		kustomization string
		warns         bool
	}{
		"bases and imageTags":      {kustomization: "bases: [../base]\nimageTags: [{name: nginx, newTag: '5'}]"},
		"commonLabels after other": {kustomization: "resources: [../base]\ncommonLabels: {a: b}\nlabels: [{pairs: {a: c}}]"},
		"merge patches": {kustomization: `resources: [../base]
components: [../extra]
namePrefix: a-
patches: [{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 9}}'}]
patchesStrategicMerge:
- replicas.yaml
- patches/two-merges.yml
- |
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, annotations: {extra: patched}}
`},
		"JSON patches after labels":    {kustomization: "resources: [../base]\ncommonLabels: {team: a}\n" + jsonPatches},
		"JSON patches before replicas": {"resources: [../base]\ncommonLabels: {team: a}\nreplicas: [{name: web, count: 2}]\n" + jsonPatches, true},
		"origins asked for":            {kustomization: "resources: [../base]\nbuildMetadata: [originAnnotations]"},
		"own order":                    {kustomization: "resources: [../base]\nsortOptions: {order: fifo}"},
		"as saved on Windows":          {kustomization: "\ufeff# Mine.\r\nresources:\r\n- ../base\r\n"},
		"annotations copied": {kustomization: `resources: [../base]
commonAnnotations: {a: b}
replacements:
- source: {kind: ConfigMap, fieldPath: metadata.annotations}
  targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.metadata.annotations]}]
`},
	} {
		t.Run(name, func(t *testing.T) {
			source := overlay(test.kustomization)
			want := byProgram(t, onDisk(t, source))
			stderr := captureStderr(t)
			assert.Equal(t, want, objectsOf(t, kustomize.New(source.fs(), "app", kustomize.Options{})))
			assert.Equal(t, test.warns, stderr() != "", stderr())
		})
	}
}

func captureStderr(t *testing.T) (written func() string) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	require.NoError(t, err)
	original := os.Stderr
	os.Stderr = file
	t.Cleanup(func() {
		os.Stderr = original
		file.Close()
	})
	return func() string {
		data, err := os.ReadFile(file.Name())
		require.NoError(t, err)
		return string(data)
	}
}
