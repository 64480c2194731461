package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/sync"
)

var waysToWrite = []string{"ServerSideApply=false", "ServerSideApply=true", "Replace=true"}

func eachWayToWrite(t *testing.T, test func(t *testing.T, app *testApp)) {
	for _, option := range waysToWrite {
		t.Run(option, func(t *testing.T) {
			t.Parallel()
			app := newApp(t)
			app.setOptions(option)
			test(t, app)
		})
	}
}

func TestFilledFieldsThatAreLeftEmptyKeepTheirValues(t *testing.T) {
	t.Parallel()
	const (
		claim = "spec: {accessModes: [ReadWriteOnce], storageClassName: filled, resources: {requests: {storage: 1Gi}}, %s}"
		job   = "spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: c, image: job}]}}, %s}"
		pod   = "spec: {automountServiceAccountToken: true, containers: [{name: c, image: pod}], %s}"
		nodes = "spec: {type: LoadBalancer, externalTrafficPolicy: Local, %s}"
	)
	// Each object is first written with first, then given a value by someone else, and then written with second.
	objects := []struct{ version, kind, name, body, first, fill, second string }{
		{"v1", "PersistentVolumeClaim", "bound", claim, "", `{"spec": {"volumeName": "elsewhere"}}`, `volumeName: ""`},
		{"v1", "PersistentVolumeClaim", "withdrawn", claim, "volumeName: named", "", ""},
		{"batch/v1", "batch/Job", "plain", job, "", "", ""},
		{"batch/v1", "batch/Job", "blank", job, "selector: {}", "", "selector: {}"},
		{"v1", "Pod", "admitted", pod, "", "", `nodeName: ""`},
		{"v1", "Pod", "placed", pod, "nodeName: somewhere", "", ""},
		{"v1", "Service", "blank", nodes, "ports: [{port: 80}]", "", `clusterIP: "", clusterIPs: [], healthCheckNodePort: 0, ports: [{port: 80, nodePort: 0}]`},
		{"v1", "Service", "nulls", nodes, "ports: [{port: 80}]", "", "clusterIP: null, ports: [{port: 80, nodePort: null}]"},
	}
	eachWayToWrite(t, func(t *testing.T, app *testApp) {
		desire := func(second bool) {
			var manifests []string
			for _, o := range objects {
				fields := map[bool]string{false: o.first, true: o.second}[second]
				manifests = append(manifests, optObject(o.version, app.key(o.kind, "").Kind, o.name, fmt.Sprintf(o.body, fields), fmt.Sprintf("second: '%t'", second)))
			}
			app.setManifests(manifests...)
		}
		desire(false)
		app.sync(sync.Request{})
		specs := map[int]any{}
		for i, o := range objects {
			if o.fill != "" {
				app.edit(app.key(o.kind, o.name), o.fill)
			}
			specs[i] = app.field(app.key(o.kind, o.name), "spec")
		}

		desire(true)
		for _, status := range app.compare().Objects {
			assert.Equal(t, []string{"/metadata/annotations/second"}, coreChangedPaths(status), status.Object)
		}
		app.sync(sync.Request{})

		for i, o := range objects {
			assert.Equal(t, specs[i], app.field(app.key(o.kind, o.name), "spec"), "%s %s", o.kind, o.name)
		}
		assert.Equal(t, sync.Synced, app.compare().Sync)
		if app.config.App.Options[0] != "Replace=true" {
			app.requireSettled()
		}
	})
}

func TestFilledFieldsSurviveReplace(t *testing.T) {
	t.Parallel()
	app := newApp(t)
	volume, service, token := objectKey("PersistentVolume", "", app.namespace), app.key("Service", "web"), app.key("Secret", "token")
	optRemoveAtEnd(t, volume)
	desire := func(portName string) {
		const storage = "accessModes: [ReadWriteOnce], storageClassName: "
		app.setManifests(
			optObject("v1", "PersistentVolume", volume.Name, "spec: {"+storage+volume.Name+", capacity: {storage: 1Gi}, hostPath: {path: /none}}"),
			optObject("v1", "PersistentVolumeClaim", "data", "spec: {"+storage+volume.Name+", resources: {requests: {storage: 1Gi}}}"),
			optObject("v1", "Service", "web", "spec: {type: NodePort, ports: [{port: 80, name: "+portName+"}]}"),
			optObject("v1", "Secret", "token", "type: kubernetes.io/service-account-token", "kubernetes.io/service-account.name: default"),
		)
	}
	filled := func() []any {
		port, _ := app.field(service, "spec", "ports").([]any)[0].(map[string]any)
		return []any{app.field(volume, "spec", "claimRef"), port["nodePort"], app.field(token, "data", "token")}
	}
	app.setOptions("Replace=true")
	desire("http")
	app.sync(sync.Request{Wait: true})
	app.kubectl("", "wait", "secret/token", "--for=jsonpath={.data.token}")
	before := filled()
	require.NotContains(t, before, nil)

	desire("renamed")
	app.sync(sync.Request{})

	assert.Equal(t, before, filled())
	assert.Equal(t, "yes", app.live(app.key("PersistentVolumeClaim", "data")).GetAnnotations()["pv.kubernetes.io/bind-completed"])
}

func TestFilledAddressTakesANewService(t *testing.T) {
	t.Parallel()
	service := func(fields string) string {
		return optObject("v1", "Service", "web", "spec: {ports: [{port: 80}], "+fields+"}")
	}
	eachWayToWrite(t, func(t *testing.T, app *testApp) {
		key := app.key("Service", "web")
		for _, fields := range []string{"", `clusterIP: ""`} {
			app.setManifests(service("clusterIP: None"))
			app.sync(sync.Request{Force: true})
			require.Equal(t, "None", app.field(key, "spec", "clusterIP"))
			app.setManifests(service(fields))

			_, err := app.trySync(sync.Request{})
			require.ErrorContains(t, err, "spec.clusterIP")
			assert.Equal(t, []string{"/spec/clusterIP"}, coreChangedPaths(coreStatusOf(t, app.compare(), key)))

			assert.Equal(t, sync.ActionRecreate, optTask(t, app.plan(sync.Request{Force: true}), key).Action)
			app.sync(sync.Request{Force: true})
			assert.NotEqual(t, "None", app.field(key, "spec", "clusterIP"))
			assert.Equal(t, sync.Synced, app.compare().Sync)
		}
	})
}

func TestFilledJobIsRecreatedWithASelectorOfItsOwn(t *testing.T) {
	t.Parallel()
	job := func(image string) string {
		return optObject("batch/v1", "Job", "once", "spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: c, image: "+image+"}]}}}")
	}
	eachWayToWrite(t, func(t *testing.T, app *testApp) {
		app.setManifests(job("one"))
		app.sync(sync.Request{})
		app.setManifests(job("two"))
		assert.Equal(t, sync.OutOfSync, app.compare().Sync)
		app.sync(sync.Request{Force: true})
		assert.Equal(t, sync.Synced, app.compare().Sync)
	})
}

func TestFilledLeaseIsLeftToItsHolder(t *testing.T) {
	t.Parallel()
	eachWayToWrite(t, func(t *testing.T, app *testApp) {
		key := app.key("coordination.k8s.io/Lease", "leader")
		app.setManifests(optObject("coordination.k8s.io/v1", "Lease", "leader", "spec: {holderIdentity: nobody}"))
		app.sync(sync.Request{})
		app.edit(key, `{"spec": {"holderIdentity": "pod-1"}}`)

		app.requireSettled()
		assert.Equal(t, "pod-1", app.field(key, "spec", "holderIdentity"))
	})
}
