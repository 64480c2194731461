package sync_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/internal/testkit"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

const revertManual = "RevertManualChanges=true"

// patchAs sends a merge patch, written as YAML, as a field manager.
func (a *app) patchAs(manager string, key cluster.Key, patch string) {
	a.t.Helper()
	data, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(a.t, err)
	_, err = a.cluster.Patch(a.t.Context(), cluster.PatchRequest{
		GVK: a.cluster.Object(key).GroupVersionKind(), Namespace: key.Namespace, Name: key.Name,
		Type: types.MergePatchType, Patch: data, Options: metav1.PatchOptions{FieldManager: manager},
	})
	require.NoError(a.t, err)
}

func pathsOf(changes []diff.Change) (paths []string) {
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths
}

func inBothWaysOfApplying(t *testing.T, name string, test func(t *testing.T, way string)) {
	for _, way := range []string{"ServerSideApply=false", "ServerSideApply=true"} {
		t.Run(name+"/"+way, func(t *testing.T) { test(t, way) })
	}
}

func TestFieldsAddedByHandAreShownOrReverted(t *testing.T) {
	const pod, web = "/spec/template/spec", "name: web, image: web"
	inPod := func(spec string) string { return "{spec: {template: {spec: {" + spec + "}}}}" }
	type edit struct{ manager, patch string }
	for name, tt := range map[string]struct {
		edits  []edit
		ignore diff.IgnoreRule
		want   []string
	}{
		"a label":     {edits: []edit{{"kubectl-label", "{metadata: {labels: {x: z}}}"}}, want: []string{"/metadata/labels/x"}},
		"a scalar":    {edits: []edit{{"kubectl-patch", "{spec: {minReadySeconds: 5}}"}}, want: []string{"/spec/minReadySeconds"}},
		"a new list":  {edits: []edit{{"kubectl-set", inPod("containers: [{" + web + ", env: [{name: A}]}]")}}, want: []string{pod + "/containers/0/env"}},
		"a container": {edits: []edit{{"kubectl-edit", inPod("containers: [{" + web + "}, {name: debug, image: x}]")}}, want: []string{pod + "/containers/1"}},
		"beside a restart": {edits: []edit{
			{"kubectl-rollout", "{spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}}"},
			{"kubectl-edit", "{spec: {template: {metadata: {annotations: {x: z}}}}}"},
		}, want: []string{"/spec/template/metadata/annotations/x"}},
		"beside another's item": {edits: []edit{
			{"kubectl-set", inPod("containers: [{" + web + ", env: [{name: A}]}]")},
			{"operator", inPod("containers: [{" + web + ", env: [{name: A}, {name: B}]}]")},
		}, want: []string{pod + "/containers/0/env/0"}},
		"in another's item": {edits: []edit{
			{"operator", inPod("containers: [{" + web + "}, {name: side, image: a}]")},
			{"kubectl-set", inPod("containers: [{" + web + "}, {name: side, image: b}]")},
		}},
		"another manager":   {edits: []edit{{"kubectld", "{metadata: {labels: {x: z}}}"}}},
		"our own history":   {edits: []edit{{"kubectl-client-side-apply", "{metadata: {labels: {x: z}}}"}}},
		"maybe a default":   {edits: []edit{{"kubectl-create", "{metadata: {labels: {x: z}}, spec: {minReadySeconds: 5}}"}}, want: []string{"/metadata/labels/x"}},
		"a protection":      {edits: []edit{{"kubectl-edit", "{metadata: {finalizers: [example.com/pin], annotations: {" + opts("Prune=false") + "}}}"}}},
		"an ignored field":  {[]edit{{"kubectl-label", "{metadata: {labels: {x: z, w: z}}}"}}, diff.IgnoreRule{JSONPointers: []string{"/metadata/labels/x"}}, []string{"/metadata/labels/w"}},
		"an ignored editor": {[]edit{{"kubectl-label", "{metadata: {labels: {x: z}}}"}}, diff.IgnoreRule{ManagedFieldsManagers: []string{"kubectl-label"}}, nil},
	} {
		inBothWaysOfApplying(t, name, func(t *testing.T, way string) {
			a, key := newApp(t, deployment("web", 1)).options(way), deploymentKey("web")
			tt.ignore.Group, tt.ignore.Kind = "apps", "Deployment"
			a.cfg.App.IgnoreDifferences = []diff.IgnoreRule{tt.ignore}
			a.sync(prune)
			for _, e := range tt.edits {
				a.patchAs(e.manager, key, e.patch)
			}
			shown := a.compare().Objects[0]
			assert.Equal(t, tt.want, pathsOf(shown.Diff.Manual))
			if a.sync(prune); name != "our own history" { // which a server-side apply takes over
				assert.Equal(t, sync.Synced, shown.Sync)
				assert.Empty(t, a.writes())
			}

			task, _ := a.options(way, revertManual).plan(prune).Task(key)
			assert.Equal(t, tt.want, pathsOf(task.Diff.Changes))
			assert.Empty(t, task.Diff.Manual)
			a.events = nil
			if a.sync(prune); tt.want == nil {
				assert.Empty(t, a.writes())
				return
			}
			assert.Contains(t, fmt.Sprint(a.events), revertManual, "the result names the option too")
			assert.Contains(t, task.String(), revertManual)
			assert.Equal(t, diff.CauseLive, task.Diff.Changes[0].Cause)
			assert.Equal(t, sync.Synced, a.compare().Sync)
			assert.Empty(t, a.options(way).compare().Objects[0].Diff.Manual)
			a.options(way, revertManual).sync(prune)
			assert.Empty(t, a.writes())
		})
	}
}

func TestAKeyAddedToASecretByHandIsMasked(t *testing.T) {
	inBothWaysOfApplying(t, "", func(t *testing.T, way string) {
		a, key := newApp(t, dbSecret("hunter2")).options(way), keyIn("", "Secret")("db")
		a.sync(prune)
		a.patchAs("kubectl-patch", key, "{data: {extra: c2Vzc2lvbg==}}")
		shown, reverted := a.compare().Objects[0].Diff, a.options(way, revertManual).compare().Objects[0].Diff
		assert.Equal(t, []string{"/data/extra"}, pathsOf(shown.Manual))
		assert.Equal(t, shown.Manual[0].Live, reverted.Changes[0].Live)
		text, err := json.Marshal([]diff.Result{shown, reverted})
		require.NoError(t, err)
		assert.NotContains(t, string(text)+reverted.Unified("db"), "c2Vzc2lvbg")
		a.sync(prune)
		assert.Equal(t, map[string]any{"password": "aHVudGVyMg=="}, a.field(key, "data"))
	})
}

func TestOnlyTheApplicationsOwnObjectsAreReverted(t *testing.T) {
	a := newApp(t, configMap("theirs", "", opts("ServerSideApply=true,Validate=false")), configMap("once", "", opts("CreateOnly=true")),
		configMap("exempt", "", opts("RevertManualChanges=false")), configMap("helper", "", hook("Sync"), policy("HookFailed"))).options(revertManual)
	a.add(configMap("theirs", ""))
	a.sync(prune)
	for _, name := range []string{"theirs", "once", "exempt", "helper"} {
		a.patchAs("kubectl-patch", configMapKey(name), "{data: {extra: x}}")
		a.sync(prune)
		assert.Equal(t, "x", a.field(configMapKey(name), "data", "extra"), name)
	}
}

func TestARevertEndsTheSameWhereverItIsInterrupted(t *testing.T) {
	inBothWaysOfApplying(t, "", func(t *testing.T, way string) {
		tt := crashCase{docs: []string{configMap("changed", "3")}, prepare: func(a *app) {
			a.options(way, revertManual).desire(configMap("changed", "2")).sync(sync.Request{})
			a.desire(configMap("changed", "3")).patchAs("kubectl-edit", configMapKey("changed"), "{data: {extra: x}}")
		}}
		want, requests := runWithCrash(t, tt, crash{request: -1})
		require.Equal(t, sync.Succeeded, want.Phase)
		require.Contains(t, fmt.Sprint(want.Objects), "map[value:3]")
		for request := 0; request < requests; request += testkit.CrashStride() {
			for _, c := range []crash{{request, false, false}, {request, true, true}} {
				got, _ := runWithCrash(t, tt, c)
				require.Equal(t, want, got, "%+v", c)
			}
		}
	})
}
