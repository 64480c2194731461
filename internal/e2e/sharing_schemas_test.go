package e2e

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/diff"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/render"
)

func TestRespeltValueIsNoDriftOnlyWhereItsTypeIsKnown(t *testing.T) {
	t.Parallel()
	widgets := sharingWidgets(t, sharingOpen("values"))
	for name, test := range map[string]struct{ field, knownType, values, path, written, respelt, other string }{
		"a quantity": {"cpu", "core/Quantity", `{"cpu": %s}`, "/cpu", `0.1`, `"100m"`, `"200m"`},
		"a duration": {"every", "meta/v1/Duration", `{"every": %s}`, "/every", `"1h"`, `"1h0m0s"`, `"2h0m0s"`},
		"a pod's memory": {
			"pod", "core/v1/PodSpec", `{"pod": {"containers": [{"name": "main", "resources": {"limits": {"memory": %s}}}]}}`,
			"/pod/containers/0/resources/limits/memory", `"1024Mi"`, `"1Gi"`, `"1G"`,
		},
	} {
		sharingCase(t, name, func(_ *testing.T, a *testApp) {
			key, path := widgets.key(a, "db"), "/spec/values"+test.path
			sharingSync(a, widgets.object("db", "{size: 1, values: "+fmt.Sprintf(test.values, test.written)+"}"))
			sharingPatchAs(a, "operator", key, sharingSet(path, test.respelt))
			sharingRequireDiff(a, key, path)

			a.config.KnownTypes = []diff.KnownType{{Group: widgets.group, Kind: "Widget", Field: "spec.values." + test.field, Type: test.knownType}}
			sharingRequireDiff(a, key)
			sharingPatchAs(a, "operator", key, sharingSet(path, test.other))
			sharingRequireDiff(a, key, path)
			a.sync(sync.Request{})
			a.requireSettled()
		})
	}
	sharingCase(t, "never a ConfigMap's text", func(_ *testing.T, a *testApp) {
		key := a.key("ConfigMap", "limits")
		sharingSync(a, coreObject("v1 ConfigMap", "limits", `data: {cpu: "0.1"}`))
		a.edit(key, `{"data": {"cpu": "100m"}}`)
		sharingRequireDiff(a, key, "/data/cpu")
	})
}

func TestDefaultsInsideListsAreNoDriftAndHideNone(t *testing.T) {
	t.Parallel()
	widgets := sharingWidgets(t, sharingPorts, `data: {type: array, items: {type: object, properties: {secretKey: {type: string},
              remoteRef: {type: object, properties: {key: {type: string}, conversionStrategy: {type: string, default: Default}}}}}}`)
	for name, test := range map[string]struct{ kind, manifest, old, changed, path string }{
		"claim templates": {
			"apps/StatefulSet", sharingWorkload("StatefulSet", `replicas: 0
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`,
				`{name: main, image: "db:1"}`),
			"1Gi", "2Gi", "/spec/volumeClaimTemplates/0/spec/resources/requests/storage",
		},
		"a network policy's ports": {
			"networking.k8s.io/NetworkPolicy",
			coreObject("networking.k8s.io/v1 NetworkPolicy", "web", "spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}]}"),
			"80", "81", "/spec/ingress/0/ports/0/port",
		},
		"a binding's subjects": {
			"rbac.authorization.k8s.io/RoleBinding", coreObject("rbac.authorization.k8s.io/v1 RoleBinding", "web",
				"roleRef: {kind: Role, name: none}\nsubjects: [{kind: User, name: ann}, {kind: Group, name: staff}]"),
			"kind: Group", "kind: User", "/subjects/1/kind",
		},
		"a custom kind's plain list": {
			widgets.group + "/Widget", widgets.object("web", "{size: 1, data: [{secretKey: a, remoteRef: {key: first}}]}"),
			"key: first", "key: second", "/spec/data/0/remoteRef/key",
		},
		"a custom kind's keyed list": {
			widgets.group + "/Widget", widgets.object("web", "{size: 1, ports: [{name: http, port: 80}]}"),
			"port: 80", "port: 80, protocol: UDP", "/spec/ports/0/protocol",
		},
	} {
		sharingCase(t, name, func(t *testing.T, a *testApp) {
			key := a.key(test.kind, "web")
			sharingSync(a, test.manifest)
			a.requireSettled()
			sharingRequireDiff(a, key)
			a.setManifests(strings.Replace(test.manifest, test.old, test.changed, 1))
			sharingRequireDiff(a, key, test.path)

			a.actAs(sharingReader(t, a.namespace))
			sharingRequirePaths(a, key, test.path)
			a.setManifests(test.manifest)
			sharingRequirePaths(a, key)
		})
	}
}

func TestReadOnlyAccountGetsTheLocalVerdict(t *testing.T) {
	t.Parallel()
	widgets := sharingWidgets(t, "tier: {type: string, default: basic}", sharingPorts)
	const http, admin = "{name: http, port: 80, note: public}", "{name: admin, port: 81}"
	widget := func(ports ...string) string {
		return widgets.object("db", "{size: 1, ports: ["+strings.Join(ports, ", ")+"]}")
	}
	sharingCase(t, "a built-in kind", func(t *testing.T, a *testApp) {
		web := a.key("apps/Deployment", "web")
		sharingSync(a, sharingWeb(1, "shop:1"))
		a.actAs(sharingReader(t, a.namespace))
		sharingRequireDiff(a, web)
		sharingScheduleOff(a)
		sharingRequireReplicaChange(a, "0 -> 1", diff.CauseLive, "scheduler")
		assert.Empty(t, a.compare().Warnings)
		sharingIgnore(a, sharingManagerRule)
		sharingRequireDiff(a, web)
		a.setManifests(sharingWeb(2, "shop:1"))
		sharingRequireReplicaChange(a, "0 -> 2", diff.CauseManifest, "scheduler")
		assert.Empty(t, a.recorder.Writes())
	})
	t.Run("a custom kind with a keyed list and defaults", func(t *testing.T) {
		t.Parallel()
		a := newApp(t)
		a.setOptions(sharingServerSide)
		key := widgets.key(a, "db")
		sharingSync(a, widget(http, admin))
		a.actAs(sharingReader(t, a.namespace))
		sharingRequireDiff(a, key)
		sharingApplyAs(a, "monitor", key, widgets.object("db", "{ports: [{name: metrics, port: 90}]}"), false)
		sharingRequireDiff(a, key)

		for path, manifest := range map[string]string{
			"/spec/ports/1/port": widget(http, "{name: admin, port: 82}"),
			"/spec/ports/0/note": widget("{name: http, port: 80}", admin),
			"/spec/ports/1":      widget(http),
		} {
			a.setManifests(manifest)
			sharingRequireDiff(a, key, path)
		}
		a.setManifests(widget(http, admin))
		a.edit(key, `{"spec": {"tier": "gold"}}`)
		sharingPatchAs(a, "editor", key, sharingSet("/spec/ports/0/port", "8080"))
		sharingRequireDiff(a, key, "/spec/ports/0/port")
	})
}

func TestFieldThatACRDHasJustGainedIsCompared(t *testing.T) {
	t.Parallel()
	sharingBothWays(t, func(t *testing.T, a *testApp) {
		widgets := sharingWidgets(t, "shape: {type: string}")
		key, files := widgets.key(a, "db"), fstest.MapFS{}
		a.config.Renderer = render.Dir(files, render.DirOptions{})
		longLived := a.syncContext()
		changesFor := func(spec string) []string {
			t.Helper()
			files["app.yaml"] = &fstest.MapFile{Data: []byte(widgets.object("db", spec))}
			status, err := longLived.Compare(a.context())
			require.NoError(t, err)
			_, err = longLived.Sync(a.context(), sync.Request{})
			require.NoError(t, err)
			return coreChangedPaths(coreStatusOf(t, status, key))
		}
		changesFor("{size: 1}")
		require.Equal(t, []string{"/spec/size"}, changesFor("{size: 2}"))

		sharingInstall(t, widgets, "shape: {type: string}", "tier: {type: string, default: basic}", "colour: {type: string}", sharingPorts)
		a.edit(key, `{"spec": {"colour": "red"}}`)
		assert.Equal(t, []string{"/spec/size"}, changesFor("{size: 3}"), "a new default, and a new field that another has set")
		assert.Equal(t, []string{"/spec/colour"}, changesFor("{size: 3, colour: blue}"))
		assert.Equal(t, "blue", a.field(key, "spec", "colour"))
		assert.Equal(t, []string{"/spec/ports"}, changesFor("{size: 3, colour: blue, ports: [{name: http, port: 80}]}"))
		assert.Equal(t, []string{"/spec/ports/0/port"}, changesFor("{size: 3, colour: blue, ports: [{name: http, port: 81}]}"))
		a.requireSettled()
	})
}

func TestChangeUnderASchemalessFieldShows(t *testing.T) {
	t.Parallel()
	widgets := sharingWidgets(t, sharingOpen("values"))
	widget := func(values string) string { return widgets.object("db", "{size: 1, values: {"+values+"}}") }
	sharingBothWays(t, func(_ *testing.T, a *testApp) {
		key := widgets.key(a, "db")
		a.config.App.ServerSideDiff = true
		sharingSync(a, widget("image: {tag: one, pull: always}, hosts: [a, b]"))
		for _, next := range []struct{ values, path string }{
			{"image: {tag: two, pull: always}, hosts: [a, b]", "/image/tag"},
			{"image: {tag: two}, hosts: [a, b]", "/image/pull"},
			{"image: {tag: two}, hosts: [a, c]", "/hosts/1"},
			{"image: {tag: two}, hosts: [a, c], debug: false", "/debug"},
		} {
			a.setManifests(widget(next.values))
			sharingRequireDiff(a, key, "/spec/values"+next.path)
			a.sync(sync.Request{})
			sharingRequireDiff(a, key)
		}
		a.edit(key, `{"spec": {"values": {"image": {"tag": "edited"}, "theirs": 1}}}`)
		sharingRequireDiff(a, key, "/spec/values/image/tag")
	})
}
