package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/health/cel"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// healthReport writes to an object's status, as its controller would.
func healthReport(a *testApp, key cluster.Key, status string) {
	a.t.Helper()
	a.edit(key, `{"status": `+status+`}`, "status")
}

// healthRequireHeld steps until the operation waits for the object with this reason, and checks that the
// ConfigMap "next" of the following wave does not have the value.
func healthRequireHeld(a *testApp, state sync.State, key cluster.Key, reason, value string) sync.State {
	a.t.Helper()
	state = a.step(a.stepUntil(state, coreWaitsBecause(key, reason)))
	require.Equal(a.t, sync.Running, state.Phase, state.Message)
	if next := a.key("ConfigMap", "next"); a.exists(next) {
		require.NotEqual(a.t, value, a.field(next, "data", "value"))
	}
	return state
}

func healthRequireReleased(a *testApp, state sync.State, value string) {
	a.t.Helper()
	coreFinish(a, state)
	require.Equal(a.t, value, a.field(a.key("ConfigMap", "next"), "data", "value"))
}

func healthRequireFailed(a *testApp, state sync.State, reason string) {
	a.t.Helper()
	state = a.stepUntil(state, sync.State.Done)
	require.ErrorIs(a.t, state.Err(), sync.ErrDegraded)
	require.ErrorContains(a.t, state.Err(), reason)
	require.False(a.t, a.exists(a.key("ConfigMap", "next")))
}

func healthByCEL(t *testing.T, group, expressions string) health.Registry {
	rules, err := cel.Parse([]byte("- apiVersion: " + group + "/v1\n  kind: Widget\n" + expressions))
	require.NoError(t, err)
	assessor, err := cel.Compile(rules)
	require.NoError(t, err)
	return health.Registry{}.With(schema.GroupKind{Group: group}, assessor)
}

func TestLateControllerHoldsTheNextWave(t *testing.T) {
	t.Parallel()
	widgets := newCoreWidgets(t, "Namespaced")
	widgets.install(t)
	// A status has a place for the generation, which here is also the size.
	for name, test := range map[string]struct {
		registry    health.Registry
		busy, ready string
	}{
		"by the generic rule": {
			busy:  `{"observedGeneration": %d, "conditions": [{"type": "Ready", "status": "False", "message": "copying data"}]}`,
			ready: `{"observedGeneration": %d, "conditions": [{"type": "Ready", "status": "True"}]}`,
		},
		"by a CEL rule": {
			registry: healthByCEL(t, widgets.group, "  current: status.stage == 'serving'\n  message: status.?stage"),
			busy:     `{"observedGeneration": %d, "stage": "copying data"}`,
			ready:    `{"observedGeneration": %d, "stage": "serving"}`,
		},
		"by a CEL rule that compares spec and status": {
			registry: healthByCEL(t, widgets.group, "  current: status.size == spec.size && status.stage == 'serving'\n  message: status.?stage"),
			busy:     `{"size": %d, "stage": "copying data"}`,
			ready:    `{"size": %d, "stage": "serving"}`,
		},
	} {
		sharingCase(t, name, func(t *testing.T, a *testApp) {
			key, clock := widgets.key(a, "db"), coreStopClock(a)
			a.config.Health = test.registry
			a.config.SettleTime = time.Minute
			for size := 1; size <= 2; size++ {
				value := fmt.Sprint(size)
				a.setManifests(widgets.object("db", "{size: "+value+"}"), coreConfigMap("next", 1, value))
				state := healthRequireHeld(a, a.start(sync.Request{}), key, "", value)
				if size > 1 { // the old status says ready, and must not count however long it stands
					clock.Step(time.Hour)
					state = healthRequireHeld(a, a.step(state), key, "", value)
					assert.Equal(t, health.Progressing, a.compare().Health)
				}
				healthReport(a, key, fmt.Sprintf(test.busy, size))
				clock.Step(time.Hour)
				state = healthRequireHeld(a, state, key, "copying data", value)
				healthReport(a, key, fmt.Sprintf(test.ready, size))
				healthRequireReleased(a, state, value)
				assert.Equal(t, health.Healthy, a.compare().Health)
			}
		})
	}
	t.Run("a CEL rule overrules the conditions", func(t *testing.T) {
		t.Parallel()
		a := newApp(t, widgets.object("db", "{size: 1}"), coreConfigMap("next", 1, "x"))
		key := widgets.key(a, "db")
		a.config.Health = healthByCEL(t, widgets.group, "  current: 'true'\n  failed: status.lost > 0\n  message: \"'data is lost'\"")
		a.config.GraceTime = -1
		state := healthRequireHeld(a, a.start(sync.Request{}), key, "", "x")
		healthReport(a, key, `{"observedGeneration": 1, "lost": 2, "conditions": [{"type": "Ready", "status": "True"}]}`)
		healthRequireFailed(a, state, "data is lost")
	})
}

func TestKindWithoutARuleIsJudgedByItsConditionsOrReported(t *testing.T) {
	t.Parallel()
	widgets := newCoreWidgets(t, "Namespaced")
	widgets.install(t)
	early := coreWithMetadata(widgets.object("db", "{size: 1}"), "annotations: {"+optWave(-1)+"}")
	started := func(t *testing.T) (*testApp, cluster.Key, sync.State, func(time.Duration)) {
		a := newApp(t, early, coreConfigMap("next", 0, "x"))
		key, clock := widgets.key(a, "db"), coreStopClock(a)
		assert.Contains(t, optWarnings(a.plan(sync.Request{}).Warnings, key), "not assessed")
		return a, key, healthRequireHeld(a, a.start(sync.Request{}), key, "", "x"), clock.Step
	}
	t.Run("it reports nothing", func(t *testing.T) {
		t.Parallel()
		a, key, state, pass := started(t)
		assert.Contains(t, fmt.Sprint(a.eventsOf(sync.EventWarning)), "not assessed")
		pass(time.Hour)
		healthRequireReleased(a, state, "x")
		assert.Empty(t, coreStatusOf(t, a.compare(), key).Health)
	})
	t.Run("it comes to report conditions", func(t *testing.T) {
		t.Parallel()
		a, key, state, pass := started(t)
		healthReport(a, key, `{"conditions": [{"type": "Reconciling", "status": "True", "message": "making a disk"}]}`)
		pass(time.Hour)
		state = healthRequireHeld(a, state, key, "making a disk", "x")
		assert.Empty(t, a.plan(sync.Request{}).Warnings)
		healthReport(a, key, `{"conditions": [{"type": "Ready", "status": "True"}]}`)
		healthRequireReleased(a, state, "x")
	})
	t.Run("it stalls", func(t *testing.T) {
		t.Parallel()
		a, key, state, _ := started(t)
		healthReport(a, key, `{"observedGeneration": 1, "conditions": [{"type": "Stalled", "status": "True", "message": "no such disk"}]}`)
		healthRequireFailed(a, state, "no such disk")
	})
}

// healthInstall gives the cluster a well-known kind without a schema until the test ends.
func healthInstall(t *testing.T, kind schema.GroupVersionKind, plural, subresources string) {
	definition := objectKey(optCRDKind, "", plural+"."+kind.Group)
	plane.Kubectl(t, coreObject("apiextensions.k8s.io/v1 CustomResourceDefinition", definition.Name, fmt.Sprintf(`spec:
  group: %s
  scope: Namespaced
  names: {plural: %s, kind: %s}
  versions:
  - name: %s
    served: true
    storage: true
    subresources: {%s}
    schema: {%s}`, kind.Group, plural, kind.Kind, kind.Version, subresources, sharingOpen("openAPIV3Schema"))), "create", "--filename=-")
	t.Cleanup(func() { healthAwaitGone(t, definition) })
	coreRemoveAtEnd(t, definition)
	controlplane.Eventually(t, func(ctx context.Context) error {
		_, err := plane.Cluster().List(ctx, cluster.ListRequest{GVK: kind})
		return err
	})
}

// healthAwaitGone is for a cleanup, in which the test's context has ended.
func healthAwaitGone(t *testing.T, key cluster.Key) {
	ctx := context.WithoutCancel(t.Context())
	require.Eventually(t, func() bool {
		_, err := readObject(ctx, key)
		return apierrors.IsNotFound(err)
	}, appPatience, 50*time.Millisecond, "%s stays", key)
}

func TestDegradedCertificateIsBorneForTheGraceTime(t *testing.T) {
	t.Parallel()
	healthInstall(t, schema.GroupVersionKind{Group: "cert-manager.io", Version: "v1", Kind: "Certificate"}, "certificates", "status: {}")
	const (
		issuing = `{"conditions": [{"type": "Ready", "status": "False", "observedGeneration": 1},
			{"type": "Issuing", "status": "True", "observedGeneration": 1, "message": "ordering"}]}`
		degraded = `{"conditions": [{"type": "Ready", "status": "False", "observedGeneration": 1, "message": "no such Secret"}]}`
		ready    = `{"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]}`
	)
	// Each status stands for a time, while the wave is held for the reason. The last one ends the wait.
	type spell struct {
		status, reason string
		lasts          time.Duration
	}
	for name, test := range map[string]struct {
		grace  time.Duration
		spells []spell
		last   string
	}{
		"ready within the default":      {0, []spell{{degraded, "no such Secret", 29 * time.Second}}, ready},
		"degraded beyond the default":   {0, []spell{{degraded, "no such Secret", 31 * time.Second}}, degraded},
		"ready within a longer time":    {time.Hour, []spell{{degraded, "no such Secret", 59 * time.Minute}}, ready},
		"degraded beyond a longer time": {time.Hour, []spell{{degraded, "no such Secret", 61 * time.Minute}}, degraded},
		"no grace":                      {-1, nil, degraded},
		"issuing needs no grace":        {-1, []spell{{issuing, "ordering", time.Hour}}, ready},
		"the time begins anew": {0, []spell{
			{degraded, "no such Secret", 20 * time.Second}, {issuing, "ordering", time.Hour}, {degraded, "no such Secret", 20 * time.Second},
		}, ready},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, coreObject("cert-manager.io/v1 Certificate", "tls", "spec: {secretName: tls}"), coreConfigMap("next", 1, "x"))
			key, clock := a.key("cert-manager.io/Certificate", "tls"), coreStopClock(a)
			a.config.GraceTime = test.grace
			state := healthRequireHeld(a, a.start(sync.Request{}), key, "", "x")
			clock.Step(2 * time.Hour) // without a status it only progresses
			state = healthRequireHeld(a, a.step(state), key, "", "x")
			for _, spell := range test.spells {
				healthReport(a, key, spell.status)
				state = healthRequireHeld(a, state, key, spell.reason, "x")
				clock.Step(spell.lasts)
				state = a.step(state)
			}
			healthReport(a, key, test.last)
			if test.last == ready {
				healthRequireReleased(a, state, "x")
			} else {
				healthRequireFailed(a, state, "no such Secret")
			}
		})
	}
}

func TestFailedJobGetsNoGraceTime(t *testing.T) {
	t.Parallel()
	a := newApp(t, coreObject("batch/v1 Job", "migrate", fmt.Sprintf(`spec:
  backoffLimit: 0
  template:
    metadata: {annotations: {%s: %s}}
    spec: {restartPolicy: Never, containers: [{name: main, image: "job:1"}]}`, controlplane.PodModeAnnotation, controlplane.PodFail)),
		coreConfigMap("next", 1, "x"))
	coreStopClock(a)
	a.config.GraceTime = time.Hour
	healthRequireFailed(a, a.start(sync.Request{}), "backoff limit")
}

// A published application installs a CRD of the same name, so only the subtests are parallel.
func TestChildApplicationGatesAWave(t *testing.T) {
	// As in Argo CD, the status is no subresource and has no observed generation.
	healthInstall(t, schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Application"}, "applications", "")
	child := func(revision string) string {
		return coreObject("argoproj.io/v1alpha1 Application", "child", "spec: {source: {targetRevision: "+revision+"}, syncPolicy: {automated: {}}}")
	}
	report := func(a *testApp, key cluster.Key, verdict sync.Verdict, status health.Status, message string) {
		a.edit(key, fmt.Sprintf(`{"status": {"sync": {"status": %q}, "health": {"status": %q, "message": %q}}}`, verdict, status, message))
	}
	sharingCase(t, "until it is healthy", func(_ *testing.T, a *testApp) {
		key, clock := a.key("argoproj.io/Application", "child"), coreStopClock(a)
		a.setManifests(child("one"), coreConfigMap("next", 1, "one"))
		state := healthRequireHeld(a, a.start(sync.Request{}), key, "", "one")
		clock.Step(time.Hour)
		state = healthRequireHeld(a, a.step(state), key, "", "one")
		report(a, key, sync.Synced, health.Progressing, "rolling out")
		state = healthRequireHeld(a, state, key, "rolling out", "one")
		report(a, key, sync.Synced, health.Healthy, "")
		healthRequireReleased(a, state, "one")

		a.setManifests(child("two"), coreConfigMap("next", 1, "two"))
		state = healthRequireHeld(a, a.start(sync.Request{}), key, "to react", "two")
		report(a, key, sync.OutOfSync, health.Healthy, "")
		clock.Step(time.Hour)
		state = healthRequireHeld(a, state, key, "out of sync", "two")
		report(a, key, sync.Synced, health.Healthy, "")
		healthRequireReleased(a, state, "two")
		sharingRequireDiff(a, key)
	})
	t.Run("and fails it if it stays degraded", func(t *testing.T) {
		t.Parallel()
		a := newApp(t, child("one"), coreConfigMap("next", 1, "x"))
		key, clock := a.key("argoproj.io/Application", "child"), coreStopClock(a)
		state := healthRequireHeld(a, a.start(sync.Request{}), key, "", "x")
		report(a, key, sync.Synced, health.Degraded, "the database is down")
		clock.Step(time.Second)
		state = healthRequireHeld(a, state, key, "the database is down", "x")
		clock.Step(time.Minute)
		healthRequireFailed(a, state, "the database is down")
	})
}
