package e2e

import (
	"encoding/json"
	"strings"
	gosync "sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
)

func TestController(t *testing.T) {
	t.Parallel()
	installed := controllerInstall(t)
	// The cases mostly wait, so they all go at once instead of queueing as parallel tests.
	var cases gosync.WaitGroup
	for name, test := range map[string]func(*testing.T, controllerInstallation){
		"a standby finishes what the killed leader began":  controllerFailover,
		"commits, drift and deletion":                      controllerLifecycle,
		"an operation moves between two shards":            controllerShards,
		"an author has the deployer's rights and no more":  controllerRights,
		"the schema keeps any State and fixes a namespace": controllerSchema,
	} {
		cases.Go(func() { t.Run(name, func(t *testing.T) { test(t, installed) }) })
	}
	cases.Wait()
}

const controllerReady = "Ready: Synced and Healthy"

// controllerMidWave returns an application whose sync will stop in wave 0, with the hook "warm" running.
func controllerMidWave(t *testing.T) controllerApp {
	a := controllerNewApp(t,
		controllerHook("migrate", "PreSync"),
		controllerConfigMap("early", "one", 0), controllerHook("warm", "Sync"),
		controllerConfigMap("late", "one", 1),
		controllerHook("notify", "PostSync"),
	)
	plane.SetPods(t, a.namespace, "hook=warm", controlplane.PodUnready)
	return a
}

func (a controllerApp) requireFinishedOnce(begun sync.State, hookRuns func() map[string]int) {
	plane.SetPods(a.t, a.namespace, "hook=warm", controlplane.PodSucceed)
	ended := a.await(controllerReady).Operation
	assert.Equal(a.t, begun.ID, ended.ID)
	assert.Equal(a.t, sync.Succeeded, ended.Phase)
	assert.True(a.t, a.exists(a.key("ConfigMap", "late")))
	assert.Equal(a.t, map[string]int{"migrate": 1, "warm": 1, "notify": 1}, hookRuns())
}

func controllerFailover(t *testing.T, installed controllerInstallation) {
	a := controllerMidWave(t)
	hookRuns := a.watchHooks()
	a.moveTo(a.namespace)
	// Only the lease of the one that dies has to be short. Any shorter, and a busy machine would cost it the lead.
	leader := installed.start(t, a.namespace, "--lease-duration=9s")
	begun := a.await("/warm-").Operation
	standby := installed.start(t, a.namespace)
	require.True(t, a.exists(a.key("ConfigMap", "early")))
	require.False(t, a.exists(a.key("ConfigMap", "late")))
	require.NotContains(t, standby.log(), "Starting workers")

	require.EqualError(t, leader.kill(), "signal: killed")
	a.requireFinishedOnce(begun, hookRuns)
	assert.Contains(t, standby.log(), "Starting workers")
}

func controllerShards(t *testing.T, installed controllerInstallation) {
	moving, staying := controllerMidWave(t), controllerNewApp(t, controllerConfigMap("settings", "one", 0))
	hookRuns := moving.watchHooks()
	east, west := moving.namespace, staying.namespace
	moving.moveTo(east)
	staying.moveTo(west)
	inEast, inWest := installed.start(t, east), installed.start(t, west)
	begun := moving.await("/warm-").Operation
	staying.await(controllerReady)
	inEast.awaitSeries(moving.namespace, true)
	inEast.awaitSeries(staying.namespace, false)
	inWest.awaitSeries(moving.namespace, false)

	moving.moveTo(west)
	moving.requireFinishedOnce(begun, hookRuns)
	inEast.awaitSeries(moving.namespace, false)
	inWest.awaitSeries(moving.namespace, true)
}

func controllerLifecycle(t *testing.T, installed controllerInstallation) {
	backup := controllerHook("backup", "PreDelete")
	a := controllerNewApp(t, backup, controllerConfigMap("settings", "one", 0))
	hookRuns, settings := a.watchHooks(), a.key("ConfigMap", "settings")
	a.moveTo(a.namespace)
	process := installed.start(t, a.namespace)
	a.await(controllerReady)
	process.awaitSeries(a.namespace, true)

	commit := a.commit(backup, controllerConfigMap("settings", "two", 0))
	a.change(`{"metadata": {"annotations": {"example.syncline.io/refresh": "1"}}}`)
	synced := func() bool { return a.field(settings, "data", "value") == "two" }
	a.until("the commit is synced", synced)
	assert.Equal(t, commit, a.await(controllerReady).Revision)
	a.edit(settings, `{"data": {"value": "edited"}}`)
	a.until("the edit is undone", synced)
	a.await(controllerReady)
	a.until("there is an event", func() bool {
		return strings.Contains(a.kubectl("", "get", "events", "--field-selector", "involvedObject.kind=GitApp,reason=Succeeded"), commit)
	})

	a.repo.Remove("deploy")
	a.change(`{"metadata": {"annotations": {"example.syncline.io/refresh": "2"}}}`)
	a.await("ComparisonFailed")
	require.True(t, a.exists(settings))
	a.kubectl("", "delete", controllerResource, "shop", "--wait=false")
	a.awaitGone()
	assert.False(t, a.exists(settings))
	assert.False(t, a.exists(a.key("ConfigMap", "syncline-shop")), "the inventory")
	assert.Equal(t, map[string]int{"backup": 1}, hookRuns())
	process.awaitSeries(a.namespace, false)
	assert.NotContains(t, process.log(), "forbidden: User \"system:serviceaccount:syncline-system")
}

func controllerRights(t *testing.T, installed controllerInstallation) {
	a := controllerNewApp(t, controllerConfigMap("settings", "one", 0))
	a.moveTo(a.namespace)
	installed.start(t, a.namespace)
	a.await(controllerReady)

	a.commit("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: more}}")
	a.change(`{"metadata": {"annotations": {"example.syncline.io/refresh": "1"}}}`)
	a.await(`User "system:serviceaccount:` + a.namespace + `:syncline-deployer" cannot`)
	assert.False(t, a.exists(a.key("rbac.authorization.k8s.io/Role", "more")))

	// The account's rights go with the namespace, which must not then wait for the finalizer.
	a.kubectl("", "delete", "namespace", a.namespace, "--wait=false")
	a.awaitGone()
}

func controllerSchema(t *testing.T, _ controllerInstallation) {
	a := controllerNewApp(t, controllerConfigMap("settings", "one", 0))
	state, err := json.Marshal(a.start(sync.Request{Timeout: appPatience}))
	require.NoError(t, err)
	future := `{"later": {"list": [1, {"deep": ""}], "kind": 3},` + string(state[1:])
	a.change(`{"status": {"operation": `+future+`, "automation": `+future+`}}`, "status")
	for _, field := range []string{"operation", "automation"} {
		stored, err := json.Marshal(a.field(a.key("example.syncline.io/GitApp", "shop"), "status", field))
		require.NoError(t, err)
		assert.JSONEq(t, future, string(stored))
	}

	_, err = plane.TryKubectl(t, "", "patch", "-n", a.namespace, controllerResource, "shop", "--type=merge", "-p", `{"spec": {"namespace": "other"}}`)
	assert.ErrorContains(t, err, "namespace cannot change")
}
