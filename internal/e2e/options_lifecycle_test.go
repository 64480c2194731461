package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
)

func optPassword(value string, annotations ...string) string {
	return optObject("v1", "Secret", "password", fmt.Sprintf("stringData: {value: %q}", value), annotations...)
}

func TestCreateOnlyKeepsTheFirstValue(t *testing.T) {
	t.Parallel()
	eachWayToWrite(t, func(t *testing.T, app *testApp) {
		app.setManifests(optPassword("first", optSync("CreateOnly=true,Force=true")))
		assert.Equal(t, sync.OutOfSync, app.compare().Sync)
		app.sync(sync.Request{})
		app.setManifests(optPassword("second", optSync("CreateOnly=true,Force=true")))
		app.requireSettled()

		app.setManifests(optPassword("new"))
		app.sync(sync.Request{})
		assert.Equal(t, "bmV3", app.field(app.key("Secret", "password"), "data", "value"))
		assert.Equal(t, sync.Synced, app.compare().Sync)
	})
}

func TestTakeOverRefusesAnObjectThatAppearsBeforeTheWrite(t *testing.T) {
	t.Parallel()
	eachWayToWrite(t, func(t *testing.T, app *testApp) {
		key, verb := app.key("ConfigMap", "c"), "create"
		if app.config.App.Options[0] == "ServerSideApply=true" {
			verb = "patch"
		}
		release := func(takeOver string) {
			app.setManifests(optConfigMap("c", "a: ours", optSync(takeOver)), optConfigMap("new", "a: ours", optSync("TakeOver=never")))
		}
		release("TakeOver=never")
		app.sync(sync.Request{DryRun: true})
		app.before(verb, key, func() { app.kubectl("", "create", "configmap", "c", "--from-literal=a=theirs") })
		_, err := app.trySync(sync.Request{})
		require.ErrorIs(t, err, sync.ErrNotOwned)
		assert.Equal(t, "theirs", app.field(key, "data", "a"))
		_, err = app.tryPlan(sync.Request{})
		require.ErrorIs(t, err, sync.ErrNotOwned)

		release("TakeOver=unowned")
		app.sync(sync.Request{})
		assert.Equal(t, "ours", app.field(key, "data", "a"))
	})
}

func TestTakeOverLetsAServerSideApplyCreateACustomObject(t *testing.T) {
	t.Parallel()
	widgets := newCoreWidgets(t, "Namespaced")
	app := newApp(t, widgets.definition(), widgets.object("w", "{size: 1}"))
	app.setOptions("ServerSideApply=true", "TakeOver=never")
	app.sync(sync.Request{})
	app.requireSettled()
}

func TestRestartOnChangeRollsOnceForEachChange(t *testing.T) {
	t.Parallel()
	eachWayToWrite(t, func(t *testing.T, app *testApp) {
		web := app.key("apps/Deployment", "web")
		workload := strings.Replace(coreDeployment("web", 0, controlplane.PodReady), "name: main,",
			"name: main, envFrom: [{configMapRef: {name: used}}, {secretRef: {name: password}}, {secretRef: {name: outside}}],", 1)
		app.setOptions(app.config.App.Options[0], "RestartOnChange=true")
		app.kubectl("", "create", "secret", "generic", "outside", "--from-literal=a=1")
		release := func(data, password string, rollouts int) {
			t.Helper()
			app.setManifests(optConfigMap("used", data, optWave(1)), optPassword(password), workload)
			task := optTask(t, app.plan(sync.Request{}), web)
			app.sync(sync.Request{DryRun: true})
			app.sync(sync.Request{Wait: true})
			assert.Len(t, strings.Fields(app.kubectl("", "get", "replicasets", "--output=name")), rollouts)
			assert.Equal(t, sync.Synced, app.compare().Sync)
			for _, change := range task.Diff.Changes {
				if strings.HasSuffix(change.Path, "config-digest") {
					digest := app.field(web, "spec", "template", "metadata", "annotations", "syncline.io/config-digest")
					assert.JSONEq(t, fmt.Sprintf("%q", digest), string(change.Desired))
				}
			}
		}
		release("a: one, b: one", "one", 1)
		release("a: one, b: one", "one", 1)
		release("a: one", "two", 2)
		app.edit(app.key("Secret", "outside"), `{"stringData": {"a": "2"}}`)
		release("a: one", "two", 3)
	})
}

func TestExpandClaimsKeepsPodsAndClaims(t *testing.T) {
	t.Parallel()
	eachWayToWrite(t, func(t *testing.T, app *testApp) {
		class, volume := objectKey("storage.k8s.io/StorageClass", "", app.namespace), objectKey("PersistentVolume", "", app.namespace)
		optRemoveAtEnd(t, class)
		optRemoveAtEnd(t, volume)
		app.kubectl(optObject("storage.k8s.io/v1", "StorageClass", class.Name, "provisioner: example.com/disks")+"\n---\n"+
			optObject("v1", "PersistentVolume", volume.Name, fmt.Sprintf(`spec: {storageClassName: %s, accessModes: [ReadWriteOnce],
  capacity: {storage: 1Gi}, csi: {driver: disks.example.com, volumeHandle: one}}`, class.Name)), "create", "--filename=-")
		release := func(size, option string) {
			app.setManifests(optObject("apps/v1", "StatefulSet", "db", fmt.Sprintf(`spec:
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "db:1"}]}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}`, class.Name, size), optSync(option)))
		}
		release("1Gi", "")
		app.sync(sync.Request{Wait: true})
		claim, pod := app.key("PersistentVolumeClaim", "data-db-0"), app.key("Pod", "db-0")
		awaitOwner(app, claim)
		controlplane.Eventually(t, func(context.Context) error {
			if app.field(claim, "status", "phase") != "Bound" {
				return errors.New("the claim is not bound")
			}
			return nil
		})
		claimUID, podUID := app.live(claim).GetUID(), app.live(pod).GetUID()

		release("2Gi", "")
		_, err := app.trySync(sync.Request{})
		require.ErrorContains(t, err, "ExpandClaims=true")

		release("2Gi", "ExpandClaims=true")
		_, err = app.tryPlan(sync.Request{})
		require.ErrorContains(t, err, "does not allow that")
		app.actAs(coreLimitedAccount(t, app.namespace)) // it cannot read the class, so the server's dry run tells
		_, err = app.trySync(sync.Request{})
		require.ErrorContains(t, err, "its PVC data-db-0 cannot be expanded")
		coreRequireIntact(app, app.key("apps/StatefulSet", "db"))

		app.edit(class, `{"allowVolumeExpansion": true}`)
		controlplane.Eventually(t, func(context.Context) error { // admission reads classes from a cache
			_, err := app.trySync(sync.Request{Wait: true})
			return err
		})
		assert.Equal(t, "2Gi", app.field(claim, "spec", "resources", "requests", "storage"))
		assert.Equal(t, claimUID, app.live(claim).GetUID())
		assert.Equal(t, podUID, app.live(pod).GetUID())
		coreRequireIntact(app, claim, pod)
		assert.Equal(t, sync.Synced, app.compare().Sync)
	})
}
