package fake_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// internal/e2e holds the rules themselves to a real server.

const (
	strictPod      = `containers: [{name: main, image: db}]`
	strictWorkload = `{spec: {selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {` + strictPod + `}}}}`
	strictClaim    = `{spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}`
)

func TestOnlyAStrictClusterRefusesWhatAServerDoes(t *testing.T) {
	for _, test := range []struct{ apiVersion, kind, content, change, field, cause string }{
		{"apps/v1", "Deployment", strictWorkload, `{"spec":{"strategy":{"type":"Recreate","rollingUpdate":{}}}}`, "spec.strategy.rollingUpdate", "Forbidden"},
		{"apps/v1", "StatefulSet", strictWorkload, `{"spec":{"podManagementPolicy":"Parallel"}}`, "spec", "Forbidden"},
		{
			"apps/v1", "DaemonSet", strictWorkload,
			`{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"db","volumeMounts":[{"name":"data","mountPath":"/data"}]}]}}}}`,
			"spec.template.spec.containers[0].volumeMounts[0].name", "NotFound",
		},
		{"batch/v1", "Job", `{spec: {template: {spec: {restartPolicy: Never, ` + strictPod + `}}}}`, `{"spec":{"completions":2}}`, "spec.completions", "Invalid"},
		{"v1", "Service", `{spec: {ports: [{port: 80}]}}`, `{"spec":{"clusterIP":"None"}}`, "spec.clusterIPs[0]", "Invalid"},
		{"v1", "PersistentVolumeClaim", strictClaim, `{"spec":{"resources":{"requests":{"storage":"1Gi"}}}}`, "spec.resources.requests.storage", "Forbidden"},
		{"policy/v1", "PodDisruptionBudget", `{spec: {minAvailable: 1}}`, `{"spec":{"maxUnavailable":1}}`, "spec", "Invalid"},
		{"v1", "Secret", `{data: {a: AAEC}}`, `{"stringData":{"a b":"hunter2"}}`, "data[a b]", "Invalid"},
	} {
		t.Run(test.kind, func(t *testing.T) {
			obj := manifest(t, test.apiVersion, test.kind, "db", test.content)
			lenient, strict := fake.New(fake.Config{}), fake.New(fake.Config{Strict: true})
			merge(t, lenient, create(t, lenient, obj), test.change)

			first := apply(t, strict, obj)
			assert.Equal(t, first, apply(t, strict, obj), "the same manifest changes nothing")
			_, err := patch(t, strict, obj, types.MergePatchType, test.change)
			var refusal *apierrors.StatusError
			require.ErrorAs(t, err, &refusal)
			require.True(t, apierrors.IsInvalid(err))
			require.Len(t, refusal.ErrStatus.Details.Causes, 1)
			assert.Equal(t, test.field, refusal.ErrStatus.Details.Causes[0].Field)
			assert.EqualValues(t, "FieldValue"+test.cause, refusal.ErrStatus.Details.Causes[0].Type)
			assert.NotRegexp(t, "hunter2|aHVudGVyMg", err.Error())
		})
	}
}

func TestACreatorOwnsTheDefaultsAndAnApplierDoesNot(t *testing.T) {
	c := fake.New(fake.Config{Strict: true})
	created := create(t, c, manifest(t, "apps/v1", "Deployment", "created", strictWorkload))
	applied := apply(t, c, manifest(t, "apps/v1", "Deployment", "applied", strictWorkload))
	assert.EqualValues(t, 10, fieldOf(applied, "spec", "revisionHistoryLimit"))
	// The order of the entries depends on the second in which each was written.
	ownsDefault := func(entry metav1.ManagedFieldsEntry) bool {
		return strings.Contains(entry.FieldsV1.String(), "revisionHistoryLimit")
	}
	assert.True(t, slices.ContainsFunc(created.GetManagedFields(), ownsDefault))
	assert.False(t, slices.ContainsFunc(applied.GetManagedFields(), ownsDefault))
}

func TestAStrictClusterBindsAnAddedClaim(t *testing.T) {
	c, claim := fake.New(fake.Config{Strict: true}), manifest(t, "v1", "PersistentVolumeClaim", "data", strictClaim)
	require.NoError(t, c.Add(claim))
	assert.Equal(t, "Bound", fieldOf(c.Object(cluster.KeyOf(claim)), "status", "phase"))
}

func TestADefaultThatASchemaGainsShowsInOlderObjects(t *testing.T) {
	c := fake.New(fake.Config{Strict: true})
	apply(t, c, widgetCRD(t, `{type: object, properties: {spec: {type: object}}}`))
	obj := create(t, c, widget(t, `{spec: {}}`))
	apply(t, c, widgetCRD(t, `{type: object, properties: {spec: {type: object, properties: {size: {type: integer, default: 3}}}}}`))
	assert.Equal(t, int64(3), fieldOf(c.Object(cluster.KeyOf(obj)), "spec", "size"))
}
