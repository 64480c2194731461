package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

// coreVariedManifests has built-in and custom kinds, with and without annotations and a namespace.
func coreVariedManifests(a *testApp, widgets coreWidgets) string {
	return strings.Join([]string{
		coreDeployment("web", 0, ""),
		coreWithMetadata(coreConfigMap("settings", 0, "<b>caf\u00e9 & co</b>"), "namespace: "+a.namespace),
		coreObject("v1 Service", "web", "spec: {selector: {app: web}, ports: [{port: 80}]}"),
		coreObject("v1 Secret", "login", "data: {user: YWRtaW4=}"),
		widgets.object("one", "{size: 1}"),
	}, "\n---\n")
}

func coreRequireKubectlUnchanged(a *testApp, stdin, file string) {
	a.t.Helper()
	for line := range strings.Lines(a.kubectl(stdin, "apply", "--filename="+file)) {
		assert.True(a.t, strings.HasSuffix(line, " unchanged\n"), line)
	}
	a.requireSettled()
}

func TestKubectlTakesTurnsWithTheEngine(t *testing.T) {
	t.Parallel()
	widgets := newCoreWidgets(t, "Namespaced")
	widgets.install(t, "colour: {type: string}", "shape: {type: string}")

	t.Run("kubectl finds nothing to do after a sync", func(t *testing.T) {
		t.Parallel()
		a := newApp(t)
		manifests := coreVariedManifests(a, widgets)
		a.setManifests(manifests)
		a.sync(sync.Request{})
		coreRequireKubectlUnchanged(a, manifests, "-")
		web := a.live(a.key("apps/Deployment", "web"))
		assert.Equal(t, "shop:apps/Deployment:"+a.namespace+"/web", web.GetAnnotations()[coreTrackingID])
		assert.Contains(t, web.GetLabels(), corePartOf)
	})
	t.Run("nor for a published application", func(t *testing.T) {
		t.Parallel()
		dir := controlplane.Corpus(t, "apps", "guestbook")
		a := newApp(t)
		a.config.Renderer = render.Dir(os.DirFS(dir), render.DirOptions{})
		a.sync(sync.Request{})
		coreRequireKubectlUnchanged(a, "", dir)
	})
	t.Run("a sync after kubectl writes metadata alone", func(t *testing.T) {
		t.Parallel()
		a := newApp(t)
		manifests := coreVariedManifests(a, widgets)
		a.setManifests(manifests)
		a.kubectl(manifests, "apply", "--filename=-")
		assert.Equal(t, sync.Synced, a.compare().Sync)
		a.intercept(func(call clusterCall) error {
			if call.verb == "patch" && !call.dryRun {
				var patch map[string]any
				assert.NoError(t, json.Unmarshal(call.patch, &patch))
				assert.Equal(t, []string{"metadata"}, slices.Collect(maps.Keys(patch)), call.key)
			}
			return nil
		})
		assert.Len(t, coreNamesDone(a.sync(sync.Request{}), sync.ActionMark), 5)
		assert.Equal(t, map[string]any{"app": "web"}, a.field(a.key("apps/Deployment", "web"), "spec", "template", "metadata", "labels"))
		coreRequireKubectlUnchanged(a, manifests, "-")
	})
	t.Run("a field that either side removes goes", func(t *testing.T) {
		t.Parallel()
		manifests := func(fields string) string {
			return coreObject("v1 ConfigMap", "settings", "data: {kept: x, "+fields+"}") + "\n---\n" +
				widgets.object("one", "{size: 1, "+fields+"}")
		}
		a := newApp(t, manifests("colour: red"))
		requireFields := func(field, value string) {
			assert.Equal(t, map[string]any{"kept": "x", field: value}, a.field(a.key("ConfigMap", "settings"), "data"))
			assert.Equal(t, map[string]any{"size": int64(1), field: value}, a.field(widgets.key(a, "one"), "spec"))
		}
		a.sync(sync.Request{})
		a.kubectl(manifests("shape: round"), "apply", "--filename=-")
		requireFields("shape", "round")
		require.Equal(t, sync.OutOfSync, a.compare().Sync)
		a.sync(sync.Request{})
		requireFields("colour", "red")
		a.requireSettled()
	})
	t.Run("kubectl removing the last annotation keeps the marks", func(t *testing.T) {
		t.Parallel()
		bare := coreObject("v1 ConfigMap", "settings", "")
		a := newApp(t, coreWithMetadata(bare, "annotations: {note: x}"))
		a.sync(sync.Request{})
		a.kubectl(bare, "apply", "--filename=-")
		a.setManifests(bare)
		assert.NotContains(t, a.live(a.key("ConfigMap", "settings")).GetAnnotations(), "note")
		a.requireSettled()
	})
	t.Run("a sync restores the mark that kubectl drops with the last label", func(t *testing.T) {
		t.Parallel()
		bare := coreObject("v1 ConfigMap", "settings", "")
		a := newApp(t, coreWithMetadata(bare, "labels: {team: x}"))
		a.sync(sync.Request{})
		a.kubectl(bare, "apply", "--filename=-")
		a.setManifests(bare)
		assert.Equal(t, []string{"settings"}, coreNamesDone(a.sync(sync.Request{}), sync.ActionMark))
		assert.Contains(t, a.live(a.key("ConfigMap", "settings")).GetLabels(), corePartOf)
	})
	t.Run("removing the last label keeps the labels of others", func(t *testing.T) {
		t.Parallel()
		a := newApp(t, coreWithMetadata(coreObject("v1 ConfigMap", "settings", ""), "labels: {ours: x}"))
		key := a.key("ConfigMap", "settings")
		a.sync(sync.Request{})
		a.kubectl("", "label", "configmap", "settings", "theirs=x")
		a.setManifests(coreObject("v1 ConfigMap", "settings", ""))
		a.sync(sync.Request{})
		assert.Equal(t, []string{corePartOf, "theirs"}, slices.Sorted(maps.Keys(a.live(key).GetLabels())))
		a.requireSettled()
	})
}
