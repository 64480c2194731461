package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync"
)

func TestOptionReplaceOverwritesWhatOthersSet(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, application, resource string
		want                        sync.Command
	}{
		{"off", "", "", sync.CommandClientSideApply},
		{"on the application", "Replace=true", "", sync.CommandReplace},
		{"on the resource", "Replace=false", "Replace=true", sync.CommandReplace},
		{"declined by the resource", "Replace=true", "Replace=false", sync.CommandClientSideApply},
		{"before server-side apply", "Replace=true", "ServerSideApply=true", sync.CommandReplace},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			app := newApp(t, optConfigMap("settings", "a: one", optSync(tt.resource)))
			app.setOptions(strings.Fields(tt.application)...)
			app.sync(sync.Request{})
			key := app.key("ConfigMap", "settings")
			uid := app.live(key).GetUID()
			app.edit(key, `{"data": {"foreign": "x"}}`)
			app.setManifests(optConfigMap("settings", "a: two", optSync(tt.resource)))

			assert.Equal(t, tt.want, optTask(t, app.plan(sync.Request{}), key).Command)
			app.sync(sync.Request{})

			assert.Equal(t, "two", app.field(key, "data", "a"))
			assert.Equal(t, tt.want == sync.CommandReplace, app.field(key, "data", "foreign") == nil)
			assert.Equal(t, uid, app.live(key).GetUID())
			assert.Equal(t, sync.Synced, app.compare().Sync)
		})
	}
}

func TestOptionReplaceCopesWithWhatTheServerFillsIn(t *testing.T) {
	t.Parallel()
	service := func(port int) string {
		return optObject("v1", "Service", "web", fmt.Sprintf("spec: {type: NodePort, ports: [{name: http, port: %d}]}", port))
	}
	app := newApp(t, service(80), optDeployment("replicas: 1"), optConfigMap("large", "a: "+strings.Repeat("x", 300_000)))
	app.setOptions("Replace=true")
	app.sync(sync.Request{})
	address := app.field(app.key("Service", "web"), "spec", "clusterIP")
	app.setManifests(service(81), optDeployment("replicas: 2"), optConfigMap("large", "a: "+strings.Repeat("y", 300_000)))

	app.sync(sync.Request{Wait: true})

	assert.Equal(t, address, app.field(app.key("Service", "web"), "spec", "clusterIP"))
	assert.EqualValues(t, 2, app.field(app.key("apps/Deployment", "web"), "spec", "replicas"))
	assert.Equal(t, sync.Synced, app.compare().Sync)
}

func TestOptionForceRecreatesOnlyWhatCannotChangeInPlace(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, resource   string
		force, recreated bool
	}{
		{"off", "", false, false},
		{"on the resource", "Force=true", false, true},
		{"on the request", "", true, true},
		{"declined by the resource", "Force=false", true, false},
		{"with server-side apply", "Force=true,ServerSideApply=true", false, true},
		{"on the request with server-side apply", "ServerSideApply=true", true, true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			manifests := func(data string) []string {
				return []string{optImmutable("frozen", data, optSync(tt.resource)), optConfigMap("plain", data, optSync(tt.resource))}
			}
			app := newApp(t, manifests("a: one")...)
			app.sync(sync.Request{})
			frozen, plain := app.key("ConfigMap", "frozen"), app.key("ConfigMap", "plain")
			frozenUID, plainUID := app.live(frozen).GetUID(), app.live(plain).GetUID()
			app.setManifests(manifests("a: two")...)

			task := optTask(t, app.plan(sync.Request{Force: tt.force}), frozen)
			_, err := app.trySync(sync.Request{Force: tt.force})

			assert.Equal(t, tt.recreated, task.Action == sync.ActionRecreate, task.String())
			assert.Equal(t, tt.recreated, app.live(frozen).GetUID() != frozenUID)
			assert.Equal(t, plainUID, app.live(plain).GetUID())
			assert.Equal(t, "two", app.field(plain, "data", "a"))
			if !tt.recreated {
				require.ErrorIs(t, err, sync.ErrRefused)
				return
			}
			require.NoError(t, err)
			app.requireSettled()
		})
	}
}

func TestOptionForceRecreatesAWorkloadWhoseImmutableFieldChanges(t *testing.T) {
	t.Parallel()
	job, deployment := hookJob("web", controlplane.PodSucceed), optDeployment("")
	tests := map[string][2]string{
		"batch/Job":       {job, strings.ReplaceAll(job, "shop:1", "shop:2")},
		"apps/Deployment": {deployment, strings.ReplaceAll(deployment, "app: web", "tier: web")},
	}
	for kind, manifests := range tests {
		for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true"} {
			t.Run(kind+" "+option, func(t *testing.T) {
				t.Parallel()
				app := newApp(t, manifests[0])
				app.setOptions(option)
				app.sync(sync.Request{Wait: true})
				app.setManifests(manifests[1])

				result := app.sync(sync.Request{Force: true, Wait: true})

				assert.Equal(t, sync.ActionRecreate, optResult(t, result, app.key(kind, "web")).Action)
				app.requireSettled()
			})
		}
	}
}

func TestOptionForceKeepsAnObjectWhoseReplacementWouldBeRefused(t *testing.T) {
	t.Parallel()
	service := func(spec string) string { return optObject("v1", "Service", "web", "spec: {"+spec+"}") }
	tests := []struct {
		name, kind, application, before, after string
	}{
		{"invalid key", "ConfigMap", "", optImmutable("web", "a: one"), optImmutable("web", `"not a key": one`)},
		{"invalid key with Replace", "ConfigMap", "Replace=true", optImmutable("web", "a: one"), optImmutable("web", `"not a key": one`)},
		{"invalid count", "apps/Deployment", "ServerSideApply=true", optDeployment("replicas: 0"), optDeployment("replicas: -1")},
		{"too large to apply", "ConfigMap", "", optImmutable("web", "a: one"), optImmutable("web", "a: "+strings.Repeat("x", 300_000))},
		{"address out of range", "Service", "", service("ports: [{port: 80}]"), service("clusterIP: 192.0.2.1, ports: [{port: 80}]")},
		{"node port out of range", "Service", "", service("ports: [{port: 80}]"), service("type: NodePort, ports: [{port: 80, nodePort: 80}]")},
		{
			"node port out of range with Replace", "Service", "Replace=true",
			service("ports: [{port: 80}]"), service("type: NodePort, ports: [{port: 80, nodePort: 80}]"),
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			app := newApp(t, tt.before)
			app.setOptions(strings.Fields(tt.application)...)
			app.sync(sync.Request{})
			app.setManifests(tt.after)
			trace := optTrace(app)

			_, err := app.trySync(sync.Request{Force: true})

			require.Error(t, err)
			assert.Equal(t, app.key(tt.kind, "web"), sync.Errors(err)[0].Object)
			assert.Empty(t, trace())
			assert.True(t, optIntact(app, app.key(tt.kind, "web")))
		})
	}
}

func TestOptionForceWhereTheOldObjectHoldsWhatTheNewOneNeeds(t *testing.T) {
	t.Parallel()
	t.Run("an address", func(t *testing.T) {
		t.Parallel()
		service := func(spec string) string {
			return optObject("v1", "Service", "web", "spec: {ports: [{port: 80}], "+spec+"}", optSync("Force=true,Replace=true"))
		}
		app := newApp(t, service(""))
		app.sync(sync.Request{})
		key := app.key("Service", "web")
		uid := app.live(key).GetUID()
		app.setManifests(service(fmt.Sprint("clusterIP: ", app.field(key, "spec", "clusterIP"))))

		app.sync(sync.Request{})

		assert.NotEqual(t, uid, app.live(key).GetUID())
	})
	t.Run("the last of a quota", func(t *testing.T) {
		t.Parallel()
		secret := func(value string) string {
			return optObject("v1", "Secret", "token", "immutable: true\nstringData: {a: "+value+"}", optSync("Force=true"))
		}
		app := newApp(t, secret("one"))
		app.sync(sync.Request{})
		app.kubectl("", "create", "quota", "secrets", "--hard=secrets=1")
		controlplane.Eventually(t, func(context.Context) error {
			if used := app.field(app.key("ResourceQuota", "secrets"), "status", "used", "secrets"); used != "1" {
				return fmt.Errorf("the quota has counted %v", used)
			}
			return nil
		})
		app.setManifests(secret("two"))

		_, err := app.trySync(sync.Request{})

		// The server cannot vouch for the replacement while the old object counts, so the old one must stay.
		require.ErrorContains(t, err, "exceeded quota")
		assert.True(t, optIntact(app, app.key("Secret", "token")))
	})
}

func TestOptionForceNeverRecreatesANamespaceOrCRDUnasked(t *testing.T) {
	t.Parallel()
	t.Run("the created namespace", func(t *testing.T) {
		t.Parallel()
		app := newAppIn(t, plane.NamespaceName(t), optAnchor())
		app.setOptions("CreateNamespace=true", "Replace=true")
		app.config.App.NamespaceMetadata = &sync.NamespaceMetadata{Labels: map[string]string{"team": "shop"}}
		app.sync(sync.Request{Force: true})
		namespace := objectKey("Namespace", "", app.namespace)
		app.edit(namespace, `{"metadata": {"labels": {"foreign": "x", "team": "other"}}}`)
		trace := optTrace(app)

		app.sync(sync.Request{Force: true})

		assert.Equal(t, []string{"delete anchor", "create anchor"}, trace())
		assert.Subset(t, app.live(namespace).GetLabels(), map[string]string{"foreign": "x", "team": "shop"})
	})
	t.Run("replaced in place", func(t *testing.T) {
		t.Parallel()
		widgets, both := newOptWidgets(t), optSync("Replace=true,Force=true")
		app := newApp(t, optNamespace(plane.NamespaceName(t), both), widgets.crd("Namespaced", "", both))
		app.sync(sync.Request{})
		trace := optTrace(app)

		result := app.sync(sync.Request{Force: true})

		assert.Empty(t, trace())
		assert.Equal(t, sync.ActionReplace, optResult(t, result, widgets.key).Action)
	})
	t.Run("a CRD whose scope changes", func(t *testing.T) {
		t.Parallel()
		widgets := newOptWidgets(t)
		app := newApp(t, widgets.crd("Namespaced", ""))
		app.sync(sync.Request{Wait: true})
		app.setManifests(widgets.crd("Cluster", ""))

		_, err := app.trySync(sync.Request{Force: true})
		require.ErrorIs(t, err, sync.ErrRefused)
		assert.True(t, optIntact(app, widgets.key))

		app.setManifests(widgets.crd("Cluster", "", optSync("Force=true")))
		app.sync(sync.Request{})
		assert.Equal(t, "Cluster", app.field(widgets.key, "spec", "scope"), "its own annotation asks")
	})
	t.Run("a claim whose class changes", func(t *testing.T) {
		t.Parallel()
		claim := func(class string, annotations ...string) string {
			return optObject("v1", "PersistentVolumeClaim", "data",
				"spec: {storageClassName: "+class+", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}", annotations...)
		}
		app := newApp(t, claim("slow"))
		app.sync(sync.Request{})
		key := app.key("PersistentVolumeClaim", "data")
		app.setManifests(claim("fast"))

		_, err := app.trySync(sync.Request{Force: true})
		require.ErrorIs(t, err, sync.ErrRefused)
		assert.True(t, optIntact(app, key))

		app.setManifests(claim("fast", optSync("Force=true")))
		app.sync(sync.Request{})
		assert.Equal(t, "fast", app.field(key, "spec", "storageClassName"), "its own annotation asks")
	})
}

func TestOptionsNeedNotBeSetToChangeABindingsRole(t *testing.T) {
	t.Parallel()
	binding := func(kind, role string) string {
		return optObject("rbac.authorization.k8s.io/v1", "RoleBinding", "readers", fmt.Sprintf(
			"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %s, name: %s}\nsubjects: [{kind: ServiceAccount, name: default}]", kind, role))
	}
	for _, option := range []string{"ServerSideApply=false", "ServerSideApply=true", "Replace=true"} {
		t.Run(option, func(t *testing.T) {
			t.Parallel()
			app := newApp(t, binding("ClusterRole", "view"))
			app.setOptions(option)
			app.sync(sync.Request{})
			key := app.key("rbac.authorization.k8s.io/RoleBinding", "readers")

			app.setManifests(binding("ClusterRole", "edit"))
			assert.Equal(t, sync.OutOfSync, app.compare().Sync)
			result := app.sync(sync.Request{})
			assert.Equal(t, sync.ActionRecreate, optResult(t, result, key).Action)
			assert.Empty(t, result.Warnings)
			assert.Equal(t, sync.Synced, app.compare().Sync)

			app.setManifests(binding("NoSuchKind", "view"))
			_, err := app.trySync(sync.Request{})
			require.Error(t, err)
			assert.Equal(t, "edit", app.field(key, "roleRef", "name"))
		})
	}
}

func TestOptionApplyOutOfSyncOnlyLeavesSyncedObjectsAlone(t *testing.T) {
	t.Parallel()
	manifests := func(data string) []string {
		return []string{
			optDeployment("", optWave(-1)), optConfigMap("changed", data), optConfigMap("replaced", "", optSync("Replace=true")),
			optConfigMap("recreated", "", optSync("Replace=true,Force=true")), optConfigMap("after", "", hookIn("PostSync")),
		}
	}
	app := newApp(t, manifests("a: one")...)
	app.sync(sync.Request{})
	plane.SetPods(t, app.namespace, "", controlplane.PodUnready)
	controlplane.Eventually(t, func(context.Context) error {
		if app.compare().Health == health.Healthy {
			return errors.New("the Deployment is still healthy")
		}
		return nil
	})
	app.setManifests(manifests("a: two")...)
	app.setOptions("ApplyOutOfSyncOnly=true")
	app.forget()

	state := app.stepUntilWaiting(app.start(sync.Request{}), sync.WaitForHealth, app.key("apps/Deployment", "web"))
	plane.SetPods(t, app.namespace, "", controlplane.PodReady)
	result, err := app.syncContext().Resume(t.Context(), state)
	require.NoError(t, err)

	var reported []string
	for _, object := range result.Objects {
		reported = append(reported, object.Object.Name)
	}
	assert.Equal(t, []string{"changed", "after"}, reported)
	for _, write := range app.recorder.Writes() {
		assert.NotRegexp(t, "/(web|replaced|recreated)$", write.Path)
	}
	assert.Equal(t, sync.Synced, app.compare().Sync)
}

func TestOptionForceDoesNotDeleteALiveObjectWithAnUnknownOption(t *testing.T) {
	t.Parallel()
	for _, option := range []string{"Replace=false", "Replace=true"} {
		t.Run(option, func(t *testing.T) {
			t.Parallel()
			app := newApp(t, optImmutable("frozen", "a: one"))
			app.setOptions(option)
			app.sync(sync.Request{})
			app.edit(app.key("ConfigMap", "frozen"), fmt.Sprintf(`{"metadata": {"annotations": {%q: "Forse=false"}}}`, options.SyncAnnotation))
			app.setManifests(optImmutable("frozen", "a: two"))
			trace := optTrace(app)

			_, err := app.trySync(sync.Request{Force: true})

			assert.Empty(t, trace())
			assert.ErrorContains(t, err, "frozen")
		})
	}
}
