package preview_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/hooks"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/preview"
	"github.com/syncline-io/syncline/sync/render"
)

func rendered(t *testing.T, manifests string) preview.Render {
	result, err := render.Bytes("all.yaml", []byte(manifests)).Render(t.Context(), render.Request{})
	require.NoError(t, err)
	return preview.Render{Result: result, Namespace: "shop"}
}

func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {%s}\n%s\n", apiVersion, kind, metadata, rest)
}

func configMap(name, value string) string {
	return object("v1", "ConfigMap", "name: "+name, "data: {key: "+value+"}")
}

func secret(fields string) string { return object("v1", "Secret", "name: login", fields) }

func actions(app preview.Application) (all []string) {
	for _, o := range app.Changes() {
		all = append(all, fmt.Sprint(o.Action, " ", o.Key))
	}
	return all
}

func TestObjectsArePairedAsAClusterWould(t *testing.T) {
	definition := object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: sites.a.io", "spec: {group: a.io, scope: Cluster, names: {kind: Site}}")
	job := func(image string) string {
		return object("batch/v1", "Job", "generateName: run-", "spec: {image: "+image+"}")
	}
	for name, tt := range map[string]struct {
		base, head string
		want       []string
	}{
		"come, change and go": {configMap("a", "x") + configMap("b", "x"), configMap("c", "x") + configMap("b", "z"),
			[]string{"Delete ConfigMap shop/a", "Update ConfigMap shop/b", "Create ConfigMap shop/c"}},
		"order":                     {configMap("a", "x") + configMap("b", "x"), configMap("b", "x") + configMap("a", "x"), nil},
		"the destination spelt out": {configMap("a", "x"), configMap("a, namespace: shop", "x"), nil},
		"another namespace":         {configMap("a", "x"), configMap("a, namespace: till", "x"), []string{"Delete ConfigMap shop/a", "Create ConfigMap till/a"}},
		"a cluster-scoped kind":     {object("v1", "Namespace", "name: a, namespace: till", ""), object("v1", "Namespace", "name: a", ""), nil},
		"a kind that a CRD scopes":  {definition, definition + object("a.io/v1", "Site", "name: a", ""), []string{"Create a.io/Site a"}},
		"another version":           {object("a.io/v1", "Cache", "name: a", ""), object("a.io/v2", "Cache", "name: a", ""), []string{"Update a.io/Cache shop/a"}},
		"the last counts":           {configMap("a", "x"), configMap("a", "z") + configMap("a", "x"), nil},
		"generated names":           {job("a") + job("b"), job("z") + job("b"), []string{"Update batch/Job shop/run-*"}},
		"a status":                  {configMap("a", "x"), configMap("a", "x") + "status: {a: b}\n", nil},
		"an empty rule":             {object("a.io/v1", "Policy", "name: a", "from: []"), object("a.io/v1", "Policy", "name: a", "from: [{}]"), []string{"Update a.io/Policy shop/a"}},
		"stringData for data":       {secret("data: {a: eA==}"), secret("stringData: {a: x}"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			base, head := rendered(t, tt.base), rendered(t, tt.head)
			assert.Equal(t, tt.want, actions(preview.Compare(base, head)))
			assert.Equal(t, []preview.Render{rendered(t, tt.base), rendered(t, tt.head)}, []preview.Render{base, head}, "the renders stay as they are")
		})
	}
}

func TestSecretsShowAsChangedAndNeverAsTheyAre(t *testing.T) {
	const was, is = "first-password", "second-password"
	encoded := func(value string) string { return base64.StdEncoding.EncodeToString([]byte(value)) }
	for name, of := range map[string]func(value string) string{
		"stringData":     func(v string) string { return secret("stringData: {a: " + v + "}") },
		"data":           func(v string) string { return secret("data: {a: " + encoded(v) + "}") },
		"invalid base64": func(v string) string { return secret("data: {a: " + v + "}") },
		"an annotation":  func(v string) string { return object("v1", "Secret", "name: a, annotations: {hint: "+v+"}", "") },
		"a marked copy": func(v string) string {
			return configMap("a, annotations: {syncline.io/sensitive-fields: /data/key}", v)
		},
	} {
		for _, sides := range [][2]string{{of(was), of(is)}, {"", of(is)}, {of(was), ""}} {
			app := preview.Compare(rendered(t, sides[0]), rendered(t, sides[1]), "hint")
			require.Len(t, app.Changes(), 1, name)
			data, err := json.Marshal(app)
			require.NoError(t, err)
			assert.Contains(t, preview.Markdown(app), "++++++++", name)
			for _, value := range []string{was, is, encoded(was), encoded(is)} {
				assert.NotContains(t, preview.Markdown(app)+string(data), value, name)
			}
		}
	}
}

func TestValuesDrawnAtRandomOnBothSidesAreNoChange(t *testing.T) {
	base, head := rendered(t, secret("stringData: {a: one}")), rendered(t, secret("stringData: {a: two}"))
	base.Placeholders = []string{"one"}
	assert.Len(t, preview.Compare(base, head).Changes(), 1)
	head.Placeholders = []string{"two"}
	assert.Empty(t, preview.Compare(base, head).Changes())
	assert.Equal(t, rendered(t, secret("stringData: {a: one}")).Manifests, base.Manifests)
}

func TestPlansAndStatusesAreSummedUp(t *testing.T) {
	plan := sync.Plan{
		Stages: []sync.Stage{
			{Phase: hooks.PreSync, Tasks: []sync.Task{{Action: sync.ActionCreate, Hook: true}}},
			{Phase: hooks.Sync, Tasks: []sync.Task{{Action: sync.ActionDelete, NeedsConfirmation: true}, {Action: sync.ActionUnchanged}, {Action: sync.ActionCreate}}},
			{Phase: hooks.SyncFail, Tasks: []sync.Task{{Action: sync.ActionCreate, Hook: true}}},
		},
		Kept: []sync.Task{{Action: sync.ActionKeep}},
	}
	assert.Equal(t, "1 to create, 1 to delete, 1 to keep, 1 to run as hooks, 1 unchanged", preview.Summary(preview.OfPlan(plan)))
	assert.Contains(t, preview.Markdown(preview.OfPlan(plan)), "needs confirmation")

	app := preview.OfStatus(sync.Status{Objects: []sync.ObjectStatus{
		{Sync: sync.Synced}, {Sync: sync.OutOfSync}, {Sync: sync.OutOfSync, Extraneous: true}, {Sync: sync.OutOfSync, Extraneous: true, Kept: true},
		{Sync: sync.Unknown, Object: cluster.Key{Kind: "Node", Name: "a"}, Reason: "forbidden"},
	}})
	assert.Equal(t, "1 to update, 1 to delete, 1 to keep, 1 unchanged", preview.Summary(app))
	assert.Equal(t, []string{"Node a: forbidden"}, app.Errors)
	assert.Equal(t, "no changes", preview.Summary())
}
