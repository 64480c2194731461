package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// coreStatusForm is how a controller words its status, given the generation it has seen and its Ready condition.
type coreStatusForm string

const (
	coreGenerationInStatus    coreStatusForm = `{"observedGeneration": %d, "conditions": [{"type": "Ready", "status": %q}]}`
	coreGenerationInCondition coreStatusForm = `{"conditions": [{"type": "Ready", "observedGeneration": %d, "status": %q}]}`
	coreNoGeneration          coreStatusForm = `{"conditions": [{"type": "Ready", "status": %[2]q}]}`
)

// coreReact plays the object's controller once.
func coreReact(a *testApp, key cluster.Key, form coreStatusForm, ready string) {
	a.t.Helper()
	a.edit(key, `{"status": `+fmt.Sprintf(string(form), a.live(key).GetGeneration(), ready)+`}`, "status")
}

// coreChangedWidget leaves a Widget that is live and Ready, and manifests that change both it and the next wave.
func coreChangedWidget(a *testApp, widgets coreWidgets, form coreStatusForm) (widget, next cluster.Key) {
	a.t.Helper()
	widget, next = widgets.key(a, "db"), a.key("ConfigMap", "next")
	a.setManifests(widgets.object("db", "{size: 1}"))
	a.sync(sync.Request{})
	coreReact(a, widget, form, "True")
	a.setManifests(widgets.object("db", "{size: 2}"), coreConfigMap("next", 1, "x"))
	a.config.SettleTime = time.Minute
	return widget, next
}

func TestOldStatusOfACustomObjectDoesNotOpenTheNextWave(t *testing.T) {
	t.Parallel()
	widgets := newCoreWidgets(t, "Namespaced")
	widgets.install(t)

	for name, form := range map[string]coreStatusForm{
		"generation in the status":    coreGenerationInStatus,
		"generation in the condition": coreGenerationInCondition,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			coreForEachAccount(t, func(t *testing.T, a *testApp) {
				widget, next := coreChangedWidget(a, widgets, form)
				clock := coreStopClock(a)
				state := a.stepUntil(a.start(sync.Request{}), coreWaitsBecause(widget, "generation"))
				clock.Step(time.Hour)
				state = a.step(state)
				coreReact(a, widget, form, "False")
				state = a.stepUntil(state, coreWaitsBecause(widget, "not ready"))
				assert.False(t, a.exists(next))
				coreReact(a, widget, form, "True")
				coreFinish(a, state)
			})
		})
	}
	t.Run("no generation, and the controller reacts in time", func(t *testing.T) {
		t.Parallel()
		a := newApp(t)
		widget, next := coreChangedWidget(a, widgets, coreNoGeneration)
		clock := coreStopClock(a)
		state := a.stepUntilWaiting(a.start(sync.Request{}), sync.WaitForHealth, widget)
		clock.Step(59 * time.Second)
		state = a.step(state)
		coreReact(a, widget, coreNoGeneration, "False")
		clock.Step(time.Hour)
		state = a.stepUntil(state, coreWaitsBecause(widget, "not ready"))
		assert.False(t, a.exists(next))
		coreReact(a, widget, coreNoGeneration, "True")
		coreFinish(a, state)
	})
	t.Run("no generation, and the settling time passes", func(t *testing.T) {
		t.Parallel()
		a := newApp(t)
		widget, next := coreChangedWidget(a, widgets, coreNoGeneration)
		clock := coreStopClock(a)
		a.config.PollInterval = time.Hour
		state := a.stepUntilWaiting(a.start(sync.Request{}), sync.WaitForHealth, widget)
		clock.Step(55 * time.Second)
		result, err := a.tryStep(state)
		require.NoError(t, err)
		assert.InDelta(t, 5, result.RequeueAfter.Seconds(), 1)
		assert.False(t, a.exists(next))
		clock.Step(6 * time.Second)
		coreFinish(a, result.State)

		clock.Step(time.Hour)
		coreFinish(a, a.start(sync.Request{})) // nothing changed, so the stopped clock holds nothing
	})
	t.Run("no generation, and the step that wrote is replayed", func(t *testing.T) {
		t.Parallel()
		a := newApp(t)
		widget, next := coreChangedWidget(a, widgets, coreNoGeneration)
		coreStopClock(a)
		first := a.start(sync.Request{})
		a.stepUntilWaiting(first, sync.WaitForHealth, widget)
		a.stepUntilWaiting(first, sync.WaitForHealth, widget)
		assert.False(t, a.exists(next))
	})
	t.Run("a ready object of the same name takes its place", func(t *testing.T) {
		t.Parallel()
		a := newApp(t)
		widget, next := coreChangedWidget(a, widgets, coreGenerationInStatus)
		state := a.stepUntilWaiting(a.start(sync.Request{}), sync.WaitForHealth, widget)
		a.kubectl(widgets.object("db", "{size: 7}"), "replace", "--force", "--filename=-")
		coreReact(a, widget, coreGenerationInStatus, "True")
		a.stepUntil(a.step(state), coreWaitsBecause(widget, "generation"))
		assert.EqualValues(t, 2, a.field(widget, "spec", "size"))
		assert.False(t, a.exists(next))
	})
}

func TestClaimThatWaitsForItsFirstConsumerPassesTheGate(t *testing.T) {
	t.Parallel()
	claimOfNewClass := func(t *testing.T, mode string) string {
		class := controlplane.UniqueName(t)
		coreRemoveAtEnd(t, objectKey("storage.k8s.io/StorageClass", "", class))
		plane.Kubectl(t, coreObject("storage.k8s.io/v1 StorageClass", class, "provisioner: example.com/none\nvolumeBindingMode: "+mode),
			"create", "--filename=-")
		return coreObject("v1 PersistentVolumeClaim", "data",
			"spec: {storageClassName: "+class+", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
	}
	coreForEachAccount(t, func(t *testing.T, a *testApp) {
		a.setManifests(claimOfNewClass(t, "WaitForFirstConsumer"), coreConfigMap("next", 1, "x"))
		a.sync(sync.Request{})
		assert.Equal(t, "Pending", a.field(a.key("PersistentVolumeClaim", "data"), "status", "phase"))
		a.requireSettled()
	})
	t.Run("but one that should bind at once holds it", func(t *testing.T) {
		t.Parallel()
		a := newApp(t, claimOfNewClass(t, "Immediate"), coreConfigMap("next", 1, "x"))
		a.step(a.stepUntilWaiting(a.start(sync.Request{}), sync.WaitForHealth, a.key("PersistentVolumeClaim", "data")))
		assert.False(t, a.exists(a.key("ConfigMap", "next")))
	})
}

func TestSuspendedPassesTheGateOnlyIfTheManifestAsks(t *testing.T) {
	t.Parallel()
	widgets := newCoreWidgets(t, "Namespaced")
	widgets.install(t)
	for name, test := range map[string]struct{ kind, manifest, field string }{
		"Deployment": {"apps/Deployment", coreDeployment("held", 0, ""), "paused"},
		"CronJob": {"batch/CronJob", coreObject("batch/v1 CronJob", "held", `spec:
  schedule: "0 0 29 2 *"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "job:1"}]}}}}`), "suspend"},
		"custom object": {widgets.group + "/Widget", widgets.object("held", "\n  size: 1"), "paused"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			coreForEachAccount(t, func(t *testing.T, a *testApp) {
				key := a.key(test.kind, "held")
				a.setManifests(test.manifest+"\n  "+test.field+": true", coreConfigMap("next", 1, "x"))
				a.sync(sync.Request{Wait: true})
				assert.Equal(t, health.Suspended, a.compare().Health)

				a.setManifests(test.manifest, coreConfigMap("next", 1, "x"))
				a.sync(sync.Request{})
				a.edit(key, `{"spec": {"`+test.field+`": true}}`)
				a.setManifests(test.manifest, coreConfigMap("next", 1, "changed"))
				state := a.stepUntil(a.start(sync.Request{}), coreWaitsBecause(key, "Suspended"))
				assert.Equal(t, "x", a.field(a.key("ConfigMap", "next"), "data", "value"))
				a.edit(key, `{"spec": {"`+test.field+`": false}}`)
				coreFinish(a, state)
			})
		})
	}
}
