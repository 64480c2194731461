package render_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/syncline-io/syncline/sync/render"
)

func TestALabelOrAnnotationWithoutAValueIsEmpty(t *testing.T) {
	const manifest = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: a
  labels: {version: , app: a}
spec: {template: {metadata: {annotations: {checksum: }}}}
`
	dir := render.Dir(files{"a.yaml": manifest}.fs(), render.DirOptions{})
	for _, r := range []render.Renderer{dir, dir, render.Join(text(configMap("b")), dir), (&render.Cache{}).Wrap("key", dir)} {
		result := mustRender(t, r)
		assert.Equal(t, map[string]string{"version": "", "app": "a"}, result.Manifests[len(result.Manifests)-1].Object.GetLabels())
		assert.Equal(t, []render.Warning{
			{Origin: render.Origin{File: "a.yaml", Line: 6}, Message: `Deployment/a: spec.template.metadata.annotations has no value for ["checksum"], which is read as ""`},
			{Origin: render.Origin{File: "a.yaml", Line: 5}, Message: `Deployment/a: metadata.labels has no value for ["version"], which is read as ""`},
		}, result.Warnings)
	}
}

func TestTheTemplateOfACustomKindIsLeftToItsSchema(t *testing.T) {
	result := mustRender(t, text("{apiVersion: example.com/v1, kind: A, metadata: {name: a}, template: {metadata: {labels: {a: 1, b: null}}}}"))
	assert.Equal(t, map[string]any{"metadata": map[string]any{"labels": map[string]any{"a": int64(1), "b": nil}}}, result.Manifests[0].Object.Object["template"])
}

func TestAGlobThatSelectsNothingIsAWarning(t *testing.T) {
	fsys := files{"a.yaml": configMap("a"), "old/b.yaml": configMap("b")}.fs()
	for _, c := range []struct{ include, exclude, want string }{
		{"*.yaml", "old/*", ""},
		{"", "a.yaml", ""},
		{"*.yml", "", `the include pattern "*.yml" matches no manifest file`},
		{"", "old", `the exclude pattern "old" matches no manifest file`},
	} {
		var got string
		for _, warning := range mustRender(t, render.Dir(fsys, render.DirOptions{Recurse: true, Include: c.include, Exclude: c.exclude})).Warnings {
			got += warning.Message
		}
		assert.Equal(t, c.want, got)
	}
}

func TestLinksToDirectoriesCanBeSkipped(t *testing.T) {
	fsys := onDisk(t,
		files{"real/a.yaml": configMap("a"), "..1/mounted/m.yaml": configMap("m")},
		files{"b.yaml": "real/a.yaml", "linked": "real", "broken": "gone", "..data": "..1", "mounted": "..data/mounted"})
	result := mustRender(t, render.Dir(fsys, render.DirOptions{Recurse: true, SkipLinkedDirectories: true}))
	assert.Equal(t, []string{"a@b.yaml:1", "m@mounted/m.yaml:1", "a@real/a.yaml:1"}, places(result))
	assert.Equal(t, []render.Skipped{{File: "linked", Reason: "it is a symbolic link to a directory, which is not followed"}}, result.Skipped)
	assert.Equal(t, []string{"a@linked/a.yaml:1"}, places(render.Result{Manifests: result.Withheld}))
}
