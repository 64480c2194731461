package kustomize_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/kustomize"
)

func TestAnOptionThatSelectsNothingIsAWarning(t *testing.T) {
	const scale = `[{"op": "replace", "path": "/spec/replicas", "value": 7}]`
	const rename = `[{"op": "replace", "path": "/metadata/name", "value": "other"}]`
	web := kustomize.Target{Kind: "Deployment", Name: "web"}
	for name, c := range map[string]struct {
		opts kustomize.Options
		want []string
	}{
		"all in use": {opts: kustomize.Options{
			Images:   []string{"nginx:0", "nginx:2", "localhost:5000/redis=mirror/redis"},
			Replicas: []kustomize.Replica{{Name: "web", Count: 2}},
			Patches:  []kustomize.Patch{{Patch: scale, Target: web}, {Patch: rename, Target: web}, {Path: "replicas.yaml"}},
		}},
		"a deletion": {opts: kustomize.Options{Patches: []kustomize.Patch{{Patch: "{$patch: delete, kind: Any, metadata: {name: any}}", Target: web}}}},
		"images": {kustomize.Options{Images: []string{"redis:6", "ngnix=mirror/nginx"}}, []string{
			`the image "redis" changes nothing: no container has an image of that name`,
			`the image "ngnix" changes nothing: no container has an image of that name`,
		}},
		"replicas": {kustomize.Options{Replicas: []kustomize.Replica{{Name: "wbe"}, {Name: "web"}, {Name: "db"}}}, []string{
			`the replicas of "wbe" change nothing: no workload has that name`, `the replicas of "db" change nothing: no workload has that name`,
		}},
		"a patch": {
			kustomize.Options{Patches: []kustomize.Patch{{Patch: scale, Target: web}, {Patch: scale, Target: kustomize.Target{Name: "wbe"}}}},
			[]string{"patch 2 changes nothing: its target selects no object"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := kustomize.New(overlay("resources: [../base]\nnamePrefix: p-").fs(), "app", c.opts).Render(t.Context(), render.Request{})
			require.NoError(t, err)
			var got []string
			for _, warning := range result.Warnings {
				got = append(got, warning.Message)
			}
			assert.Equal(t, c.want, got)
			for _, m := range result.Manifests {
				assert.Empty(t, m.Object.GetAnnotations())
				assert.Contains(t, m.Origin.File, "base/")
			}
		})
	}
}
