package sync_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

var next = configMap("next", "", wave(1))

func TestAnUnreadyObjectHoldsTheNextWaveAndSaysWhy(t *testing.T) {
	a := newApp(t, deployment("web", 2), next)
	a.cluster.Hold(deploymentKey("web"))
	a.add(`{apiVersion: v1, kind: Pod, metadata: {name: web-1, labels: {app: web}}, spec: {containers: [{name: web}]},
	  status: {containerStatuses: [{name: web, state: {waiting: {reason: CrashLoopBackOff}}}]}}`)
	state := a.run(prune)
	first := a.waiting(state, sync.WaitForHealth, deploymentKey("web"))
	assert.Regexp(t, "0 of 2 .*; pod web-1: CrashLoopBackOff", first.Reason)

	a.clock.Step(time.Minute)
	events := len(a.events)
	state = a.advance(state)
	assert.True(t, first.Since.Equal(&state.Waiting[0].Since))
	assert.Len(t, a.events, events, "the same wait is no news")
	assert.False(t, a.exists(configMapKey("next")))

	a.cluster.Release(deploymentKey("web"))
	a.succeeded(a.advance(state))
	assert.True(t, a.exists(configMapKey("next")))
}

func TestAnUnchangedObjectGatesToo(t *testing.T) {
	a := newApp(t, deployment("web", 1))
	a.cluster.Hold(deploymentKey("web"))
	a.sync(prune) // the last wave is not awaited
	a.waiting(a.run(sync.Request{Wait: true}), sync.WaitForHealth, deploymentKey("web"))
	a.waiting(a.desire(deployment("web", 1), next).run(prune), sync.WaitForHealth, deploymentKey("web"))
}

func TestAStepThatWaitsReadsOnlyItsWave(t *testing.T) {
	docs := []string{deployment("web", 1)}
	for i := range 30 {
		docs = append(docs, configMap(fmt.Sprint("before", i), "", wave(-1)), job(fmt.Sprint("after", i), "v1", wave(1)))
	}
	a := newApp(t, docs...)
	a.cluster.Hold(deploymentKey("web"))
	state := a.run(prune)
	a.cluster.ResetRequests()
	a.advance(state)
	assert.Equal(t, "[discover list apps/Deployment shop list Pod shop]", fmt.Sprint(a.cluster.Requests()))
}

func TestAWaitEndsInFailure(t *testing.T) {
	web := deploymentKey("web")
	for name, tt := range map[string]struct {
		request sync.Request
		happen  func(*app)
		code    sync.Code
		says    string
	}{
		"degraded":     {happen: func(a *app) { a.cluster.Fail(web, "no quota") }, code: sync.ErrDegraded, says: "no quota"},
		"vanished":     {happen: func(a *app) { _ = a.cluster.Remove(web) }, code: sync.ErrVanished, says: "deleted"},
		"timeout":      {sync.Request{Timeout: time.Minute}, func(a *app) { a.clock.Step(time.Minute) }, sync.ErrTimedOut, "0 of 1"},
		"wave timeout": {sync.Request{WaveTimeout: time.Minute}, func(a *app) { a.clock.Step(time.Minute) }, sync.ErrTimedOut, "0 of 1"},
		"new object":   {happen: func(a *app) { a.docs = append(a.docs, configMap("x", "")) }, code: sync.ErrInputChanged, says: "changed"},
		"moved object": {happen: func(a *app) { a.docs[1] = configMap("next", "", wave(2)) }, code: sync.ErrInputChanged, says: "changed"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, deployment("web", 1), next)
			a.cluster.Hold(web)
			state := a.run(tt.request)
			tt.happen(a)
			state = a.advance(state)
			a.failed(state, tt.code)
			assert.Contains(t, state.Message, tt.says)
			assert.False(t, a.exists(configMapKey("next")))
		})
	}
}

func TestContentsMayChangeUnderAnOperation(t *testing.T) {
	a := newApp(t, configMap("random", "1"))
	state := a.start(prune)
	a.succeeded(a.desire(configMap("random", "2")).advance(state))
}

func TestRequeueComesNoLaterThanTheTimeout(t *testing.T) {
	a := newApp(t, deployment("web", 1), next)
	a.cfg.PollInterval = time.Hour
	a.cluster.Hold(deploymentKey("web"))
	result, err := a.context().Step(t.Context(), a.start(sync.Request{Timeout: time.Second}))
	require.NoError(t, err)
	assert.InDelta(t, time.Second, result.RequeueAfter, float64(time.Millisecond))
}

func TestTheHealthOfAReplacedObjectDoesNotCount(t *testing.T) {
	a := newApp(t, deployment("web", 3), next)
	a.cluster.Hold(deploymentKey("web"))
	state := a.run(prune)
	require.NoError(t, a.cluster.Remove(deploymentKey("web")))
	a.cluster.Release(deploymentKey("web"))
	a.add(deployment("web", 1))

	a.succeeded(a.advance(state))
	assert.Equal(t, []string{"create web", "patch web", "create next"}, a.writes())
}

func TestAnOldHealthyDoesNotOpenTheNextWave(t *testing.T) {
	ready := []any{map[string]any{"type": "Ready", "status": "True"}}
	changed := func(t *testing.T, status map[string]any) *app {
		a := newApp(t, widget("w", "{size: 1}"))
		a.add(widgetCRD("Namespaced"))
		a.sync(prune)
		a.set(widgetKey("w"), status, "status")
		a.cfg.SettleTime = 10 * time.Second
		return a.desire(widget("w", "{size: 2}"), next)
	}

	t.Run("by observed generation", func(t *testing.T) {
		a := changed(t, map[string]any{"conditions": ready, "observedGeneration": int64(1)})
		state := a.run(prune)
		a.clock.Step(time.Hour)
		a.waiting(a.advance(state), sync.WaitForHealth, widgetKey("w"))
		a.set(widgetKey("w"), int64(2), "status", "observedGeneration")
		a.succeeded(a.advance(state))
	})
	t.Run("by settling time", func(t *testing.T) {
		a := changed(t, map[string]any{"conditions": ready})
		state := a.run(prune)
		a.clock.Step(9 * time.Second)
		assert.Contains(t, a.waiting(a.advance(state), sync.WaitForHealth, widgetKey("w")).Reason, "10s")
		a.clock.Step(time.Second)
		a.succeeded(a.advance(state))
		a.sync(prune) // no change, no settling
	})
	t.Run("not without a change, on a test's clock", func(t *testing.T) {
		clock := clocktesting.NewFakeClock(time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC))
		a := newAppOn(t, fake.New(fake.Config{Namespaces: []string{"shop"}, Clock: clock}), clock, widget("w", "{size: 1}"))
		a.add(widgetCRD("Namespaced"))
		a.sync(prune)
		a.cfg.SettleTime = 10 * time.Second
		state := a.desire(widget("w", "{size: 1}"), next).run(prune)
		a.waiting(state, sync.WaitForHealth, widgetKey("w")) // the sync just before has changed it
		clock.Step(11 * time.Second)
		a.succeeded(a.advance(state))
		a.sync(prune)
	})
	t.Run("when the State of the write is lost", func(t *testing.T) {
		a := changed(t, map[string]any{"conditions": ready})
		a.cfg.Clock = clocktesting.NewFakeClock(time.Now().Add(-time.Hour)) // the server's clock is ahead
		state := a.start(prune)
		a.advance(state)
		a.waiting(a.advance(state), sync.WaitForHealth, widgetKey("w"))
	})
}

func TestWhatCannotBecomeHealthyByItself(t *testing.T) {
	claim := manifest("v1", "PersistentVolumeClaim", "data", nil, "spec: {storageClassName: disks}")
	class := func(mode string) string {
		return manifest("storage.k8s.io/v1", "StorageClass", "disks", nil, "provisioner: none\nvolumeBindingMode: "+mode)
	}
	claimKey := keyIn("", "PersistentVolumeClaim")("data")
	for name, tt := range map[string]struct {
		docs    []string
		prepare func(*app)
		passes  bool
	}{
		"a claim for its first consumer": {[]string{class("WaitForFirstConsumer"), claim}, func(*app) {}, true},
		"a claim that should bind":       {[]string{class("Immediate"), claim}, func(*app) {}, false},
		"a claim without a class":        {[]string{claim}, func(*app) {}, false},
		"a claim whose class is hidden": {[]string{claim}, func(a *app) {
			a.fail(fake.VerbGet, cluster.Key{Group: "storage.k8s.io", Kind: "StorageClass", Name: "disks"}, errForbidden)
			a.add(claim, `{apiVersion: v1, kind: Event, metadata: {name: e}, reason: WaitForFirstConsumer}`)
			a.set(keyIn("", "Event")("e"), string(a.cluster.Object(claimKey).GetUID()), "involvedObject", "uid")
		}, true},
		"paused by the manifest":  {[]string{deployment("web", 1) + "\n  paused: true"}, func(*app) {}, true},
		"a paused custom object":  {[]string{widgetCRD("Namespaced"), widget("w", "{paused: true}")}, func(*app) {}, true},
		"paused by somebody else": {[]string{deployment("web", 1)}, func(a *app) { a.add(deployment("web", 1) + "\n  paused: true") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, append(tt.docs, next)...)
			a.cluster.Hold(claimKey)
			tt.prepare(a)
			state := a.run(prune)
			assert.Equal(t, tt.passes, a.exists(configMapKey("next")), state.Message)
			assert.Empty(t, state.Failures)
		})
	}
}

func TestABriefDegradedIsWaitedOut(t *testing.T) {
	degraded := func(t *testing.T) (*app, sync.State) {
		a := newApp(t, configMap("flaky", "bad"), next)
		a.cfg.Health = health.Registry{}.With(schema.GroupKind{Kind: "ConfigMap"}, health.AssessorFunc(func(obj *unstructured.Unstructured) health.Result {
			if value, _, _ := unstructured.NestedString(obj.Object, "data", "value"); value == "bad" {
				return health.Result{Status: health.Degraded, Message: "not issued"}
			}
			return health.Result{}
		}))
		state := a.run(prune)
		a.clock.Step(29 * time.Second)
		state = a.advance(state)
		assert.Contains(t, a.waiting(state, sync.WaitForHealth, configMapKey("flaky")).Reason, "Degraded: not issued")
		return a, state
	}
	a, state := degraded(t)
	a.set(configMapKey("flaky"), "good", "data", "value")
	a.succeeded(a.advance(state))

	a, state = degraded(t)
	a.clock.Step(time.Second)
	a.failed(a.advance(state), sync.ErrDegraded)

	a = newApp(t, job("j", "v1"), next)
	a.cluster.Fail(jobKey("j"), "exit 1")
	a.failed(a.run(prune), sync.ErrDegraded) // at once
}

func TestAPlanReportsAGatingKindThatIsNotAssessed(t *testing.T) {
	a := newApp(t, widgetCRD("Namespaced"), widget("a", "{}"), widget("b", "{}"))
	assert.Empty(t, a.plan(prune).Warnings, "the last wave gates nothing")
	a.docs = append(a.docs, next)
	warnings := a.plan(prune).Warnings
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0].Message, "not assessed: Widget.example.com")
}
