package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

const manualRevert = "RevertManualChanges=true"

func manualPaths(a *testApp, key cluster.Key) (paths []string) {
	for _, field := range coreStatusOf(a.t, a.compare(), key).Diff.Manual {
		paths = append(paths, field.Path)
	}
	return paths
}

// manualRequireReverted checks that just these paths are shown without the option, and are removed with it.
func manualRequireReverted(a *testApp, key cluster.Key, paths ...string) {
	a.t.Helper()
	require.ElementsMatch(a.t, paths, manualPaths(a, key))
	before := a.config.App.Options
	sharingAddOptions(a, manualRevert)
	sharingRequireDiff(a, key, paths...)
	a.sync(sync.Request{DryRun: true})
	a.sync(sync.Request{})
	a.requireSettled()
	a.setOptions(before...)
	require.Empty(a.t, manualPaths(a, key))
}

func TestManualChangesAreShownAndReverted(t *testing.T) {
	t.Parallel()
	sharingCase(t, "a workload", func(t *testing.T, a *testApp) {
		key := a.key("apps/Deployment", "web")
		sharingSync(a, strings.Replace(sharingWorkload("Deployment", "", `{name: web, image: "web:1", env: [{name: OURS, value: x}], resources: {requests: {cpu: 1m}}}`),
			"spec: {containers", "spec: {nodeSelector: {disk: ssd}, containers", 1))
		spec := a.field(key, "spec").(map[string]any)
		for _, command := range []string{
			"rollout restart deploy/web", "set env deploy/web BY_HAND=1", "set resources deploy/web --limits=cpu=1", "label deploy/web x=z",
			"annotate deploy/web note=z",
			`patch deploy/web -p {"spec":{"replicas":2}}`, // a scale records no owner for replicas that had none
			"scale deploy/web --replicas=3",
			`patch deploy/web -p {"spec":{"revisionHistoryLimit":3,"template":{"spec":{"containers":[{"name":"web"},{"name":"debug","image":"x"}]}}}}`,
		} {
			a.kubectl("", strings.Fields(command)...)
		}
		a.requireSettled()
		manualRequireReverted(a, key, "/metadata/annotations/note", "/metadata/labels/x", "/spec/replicas", "/spec/revisionHistoryLimit",
			sharingContainers+"/0/env/1", sharingContainers+"/0/resources/limits", sharingContainers+"/1")

		a.kubectl("", "patch", "deploy/web", "-p", `{"spec":{"template":{"spec":{"nodeSelector":{"zone":"a"}}}}}`)
		sharingAddOptions(a, manualRevert)
		sharingRequireDiff(a, key, "/spec/template/spec/nodeSelector/zone")
		a.sync(sync.Request{})
		now := a.field(key, "spec").(map[string]any)
		template := now["template"].(map[string]any)["metadata"].(map[string]any)
		assert.Contains(t, template["annotations"], "kubectl.kubernetes.io/restartedAt")
		delete(template, "annotations")
		assert.Equal(t, spec, now)

		a.kubectl("", "scale", "deploy/web", "--replicas=2")
		a.kubectl("", "scale", "deploy/web", "--replicas=1")
		a.requireSettled() // the server would fill in the same again
	})
	sharingCase(t, "a Service", func(t *testing.T, a *testApp) {
		key := a.key("Service", "web")
		sharingSync(a, coreObject("v1 Service", "web", "spec: {ports: [{name: http, port: 80}]}"))
		spec := a.field(key, "spec")
		a.kubectl("", "patch", "service/web", "-p", `{"spec":{"type":"NodePort","ports":[{"name":"debug","port":81}]}}`)
		sharingAddOptions(a, manualRevert)
		require.Equal(t, sync.OutOfSync, a.compare().Sync)
		a.sync(sync.Request{})
		assert.Equal(t, spec, a.field(key, "spec"))
		a.requireSettled()
	})
	sharingCase(t, "a custom object", func(t *testing.T, a *testApp) {
		widgets := sharingWidgets(t, sharingOpen("extra"))
		sharingSync(a, widgets.object("w", "{size: 1, extra: {ours: 1}}"))
		key := widgets.key(a, "w")
		a.kubectl("", "patch", "widgets."+key.Group, "w", "--type=merge", "-p", `{"spec":{"extra":{"list":[1],"map":{"a":1}}}}`)
		manualRequireReverted(a, key, "/spec/extra/list", "/spec/extra/map")
	})
	sharingCase(t, "the defaults of an object that kubectl created", func(_ *testing.T, a *testApp) {
		manifest := sharingWorkload("Deployment", "", `{name: web, image: "web:1"}`)
		a.kubectl(strings.Replace(manifest, `"web:1"`, `"web:1", env: [{name: BY_HAND}]`, 1), "create", "-f", "-")
		sharingSync(a, manifest)
		manualRequireReverted(a, a.key("apps/Deployment", "web"), sharingContainers+"/0/env")
	})
}
