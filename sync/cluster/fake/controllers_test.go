package fake_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func TestHealthFollowsTheControls(t *testing.T) {
	const healthy, progressing, degraded = health.Healthy, health.Progressing, health.Degraded
	for _, tc := range []struct {
		apiVersion, kind, spec string
		held, failed           health.Status
	}{
		{"apps/v1", "Deployment", `{}`, progressing, degraded},
		{"apps/v1", "Deployment", `{replicas: 3}`, progressing, degraded},
		{"apps/v1", "Deployment", `{replicas: 0}`, progressing, degraded},
		{"apps/v1", "StatefulSet", `{}`, progressing, progressing},
		{"apps/v1", "StatefulSet", `{replicas: 3, updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}}`, progressing, progressing},
		{"apps/v1", "DaemonSet", `{}`, progressing, progressing},
		{"apps/v1", "DaemonSet", `{updateStrategy: {type: OnDelete}}`, progressing, progressing},
		{"apps/v1", "ReplicaSet", `{}`, progressing, degraded},
		{"apps/v1", "ReplicaSet", `{replicas: 2}`, progressing, degraded},
		{"batch/v1", "Job", `{}`, progressing, degraded},
		{"batch/v1", "CronJob", `{}`, healthy, degraded},
		{"v1", "Pod", `{}`, progressing, degraded},
		{"v1", "Pod", `{restartPolicy: Never}`, progressing, degraded},
		{"v1", "PersistentVolumeClaim", `{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`, progressing, degraded},
		{"v1", "Service", `{type: LoadBalancer}`, progressing, progressing},
		{"v1", "Service", `{}`, healthy, healthy},
		{"networking.k8s.io/v1", "Ingress", `{}`, progressing, progressing},
		{"autoscaling/v1", "HorizontalPodAutoscaler", `{targetCPUUtilizationPercentage: 50}`, progressing, degraded},
		{"autoscaling/v2", "HorizontalPodAutoscaler", `{}`, progressing, degraded},
		{"policy/v1", "PodDisruptionBudget", `{}`, progressing, degraded},
		{"apiregistration.k8s.io/v1", "APIService", `{}`, progressing, progressing},
	} {
		t.Run(tc.apiVersion+" "+tc.kind+" "+tc.spec, func(t *testing.T) {
			clock := clocktesting.NewFakePassiveClock(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
			c := fake.New(fake.Config{Clock: clock})
			obj := manifest(t, tc.apiVersion, tc.kind, "a", `{spec: `+tc.spec+`}`)
			key := cluster.KeyOf(obj)
			status := func() health.Status { return health.Assess(c.Object(key)).Status }

			created := apply(t, c, obj)
			assert.Equal(t, healthy, health.Assess(created).Status)
			assert.True(t, clock.Now().Equal(created.GetCreationTimestamp().Time))

			clock.SetTime(clock.Now().Add(time.Hour))
			c.Release(key)
			assert.Equal(t, created, apply(t, c, obj), "releasing and applying again change nothing")
			assert.Equal(t, created, merge(t, c, obj, `{}`), "an empty patch changes nothing")

			c.Hold(key)
			assert.Equal(t, tc.held, status(), "held")
			c.Fail(key, "boom")
			assert.Equal(t, tc.failed, status(), "failed")

			require.NoError(t, c.Remove(key))
			create(t, c, obj)
			assert.Equal(t, tc.failed, status(), "failed before it existed")
			c.Release(key)
			assert.Equal(t, healthy, status(), "released")
		})
	}
}

func TestFailureCarriesItsMessage(t *testing.T) {
	for _, obj := range []*object{deployment(t, "a"), manifest(t, "batch/v1", "Job", "a", "{}"), manifest(t, "v1", "Pod", "a", "{}")} {
		c := fake.New(fake.Config{})
		c.Fail(cluster.KeyOf(obj), "out of memory")
		assert.Contains(t, health.Assess(create(t, c, obj)).Message, "out of memory", obj.GetKind())
	}
}

func TestSuspendedJobRunsOnceResumed(t *testing.T) {
	c := fake.New(fake.Config{})
	job := create(t, c, manifest(t, "batch/v1", "Job", "a", `{spec: {suspend: true}}`))
	assert.Equal(t, health.Suspended, health.Assess(job).Status)
	assert.Equal(t, health.Healthy, health.Assess(merge(t, c, job, `{"spec": {"suspend": false}}`)).Status)
}

func TestHeldCRDIsNotServed(t *testing.T) {
	c := fake.New(fake.Config{})
	crd := widgetCRD(t, "null")
	key := cluster.KeyOf(crd)
	c.Hold(key)
	assert.Equal(t, health.Progressing, health.Assess(create(t, c, crd)).Status)
	assert.True(t, meta.IsNoMatchError(c.Add(widget(t, "{}"))))

	c.Fail(key, "boom")
	assert.Equal(t, health.Degraded, health.Assess(c.Object(key)).Status)

	c.Release(key)
	assert.Equal(t, health.Healthy, health.Assess(c.Object(key)).Status)
	assert.NoError(t, c.Add(widget(t, "{}")))
}

func TestCustomObjectHasConditionsOnlyOnceControlled(t *testing.T) {
	c := fake.New(fake.Config{})
	create(t, c, widgetCRD(t, "null"))
	obj := create(t, c, widget(t, "{}"))
	key := cluster.KeyOf(obj)
	assert.Nil(t, obj.Object["status"])

	c.Hold(key)
	assert.Equal(t, health.Progressing, health.Assess(c.Object(key)).Status)
	c.Fail(key, "boom")
	assert.Equal(t, health.Degraded, health.Assess(c.Object(key)).Status)
	c.Release(key)
	assert.Equal(t, health.Healthy, health.Assess(merge(t, c, obj, `{"spec": {"size": 2}}`)).Status)
}
