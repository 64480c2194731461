package kustomize_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
)

type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {old: x, tier: front}}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: "nginx:1", envFrom: [{configMapRef: {name: settings}}]}
      - {name: cache, image: "localhost:5000/redis:6"}
`

// overlay is a base, and the directory "app" with this kustomization.
func overlay(kustomization string) files {
	return files{
		"base/kustomization.yaml":    "resources: [web.yaml]\nconfigMapGenerator: [{name: settings, literals: [a=b]}]\n",
		"base/web.yaml":              deployment,
		"extra/kustomization.yaml":   "kind: Component\ncommonAnnotations: {extra: 'yes'}\n",
		"app/kustomization.yaml":     kustomization,
		"app/replicas.yaml":          "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 4}}",
		"app/patches/two-merges.yml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, labels: {old: null}}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n$patch: delete\n",
	}
}

func objectsOf(t *testing.T, r render.Renderer) (objects []map[string]any) {
	t.Helper()
	result, err := r.Render(t.Context(), render.Request{})
	require.NoError(t, err)
	for _, m := range result.Manifests {
		objects = append(objects, m.Object.Object)
	}
	return objects
}

func failure(t *testing.T, r render.Renderer) string {
	t.Helper()
	result, err := r.Render(t.Context(), render.Request{})
	require.Zero(t, result)
	var located *render.Error
	require.ErrorAs(t, err, &located)
	return err.Error()
}

// byProgram runs the kustomize program in dir: first `edit` with each of edits, and then `build`.
func byProgram(t *testing.T, dir string, edits ...[]string) []map[string]any {
	t.Helper()
	if _, err := exec.LookPath("kustomize"); err != nil {
		t.Skip("kustomize is not on PATH")
	}
	for _, edit := range edits {
		cmd := exec.CommandContext(t.Context(), "kustomize", append([]string{"edit"}, edit...)...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	objects := objectsOf(t, render.Command(render.CommandOptions{Args: []string{"kustomize", "build"}, Dir: dir}))
	require.NotEmpty(t, objects)
	return objects
}

// onDisk returns the directory "app" of a copy.
func onDisk(t *testing.T, f files) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, f.fs()))
	return filepath.Join(dir, "app")
}
