package health_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/health/internal/healthtest"
)

const (
	deployment = "apiVersion: apps/v1, kind: Deployment"
	replicaSet = "apiVersion: apps/v1, kind: ReplicaSet"
	pod        = "apiVersion: v1, kind: Pod"
	job        = "apiVersion: batch/v1, kind: Job"
	workflow   = "apiVersion: argoproj.io/v1alpha1, kind: Workflow"
	claim      = "apiVersion: v1, kind: PersistentVolumeClaim"
	crd        = "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition"
	configMap  = "apiVersion: v1, kind: ConfigMap"
	widget     = "apiVersion: example.com/v1, kind: Widget"
)

var (
	object     = healthtest.Object
	conditions = healthtest.Conditions
)

func TestNilIsMissing(t *testing.T) {
	assert.Equal(t, health.Missing, health.Assess(nil).Status)
}

func TestObjectWithoutTypeIsUnknown(t *testing.T) {
	assert.Equal(t, health.Unknown, health.Assess(&unstructured.Unstructured{}).Status)
	assert.Equal(t, health.Unknown, health.Assess(object(t, "apiVersion: v1", "")).Status)
	assert.Equal(t, health.Unknown, health.Assess(object(t, "apiVersion: a/b/c", "kind: X")).Status)
}

func TestWorst(t *testing.T) {
	bestFirst := []health.Status{health.Healthy, health.Suspended, health.Progressing, health.Missing, health.Degraded, health.Unknown}
	for i, better := range bestFirst {
		for _, worse := range bestFirst[i:] {
			assert.Equal(t, worse, health.Worst(better, "", worse))
			assert.Equal(t, worse, health.Worst(worse, better))
		}
	}
	assert.Equal(t, health.Healthy, health.Worst())
	assert.Equal(t, health.Healthy, health.Worst(""))
	assert.Equal(t, health.Unknown, health.Worst(health.Degraded, "Fine"))
}

func TestObservedGeneration(t *testing.T) {
	for _, tc := range []struct {
		name, status string
		want         int64
		reported     bool
	}{
		{"integer", `{observedGeneration: 3}`, 3, true},
		{"digits", `{observedGeneration: "3"}`, 3, true},
		{"placeholder before the first pass", `{observedGeneration: -1}`, -1, true},
		{"hash", `{observedGeneration: 7d9f}`, 0, false},
		{"fraction", `{observedGeneration: 1.5}`, 0, false},
		{"status before conditions", `{observedGeneration: 3, conditions: [{type: Ready, observedGeneration: 2}]}`, 3, true},
		{"Ready before others", `{conditions: [{type: A, observedGeneration: 5}, {type: Ready, observedGeneration: 4}]}`, 4, true},
		{"newest of others", `{conditions: [{type: A, observedGeneration: 5}, {type: B, observedGeneration: 1}]}`, 5, true},
		{"conditions without one", `{conditions: [{type: Ready, status: "True"}]}`, 0, false},
		{"no status", `null`, 0, false},
		{"malformed status", `text`, 0, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, reported := health.ObservedGeneration(object(t, widget, "status: "+tc.status))
			assert.Equal(t, tc.want, got)
			assert.Equal(t, tc.reported, reported)
		})
	}
	_, reported := health.ObservedGeneration(nil)
	assert.False(t, reported)
}

func TestNumbersOfAnyDecoder(t *testing.T) {
	for _, three := range []any{3, int32(3), int64(3), 3.0, json.Number("3")} {
		obj := object(t, deployment, "status: {updatedReplicas: 1}")
		obj.Object["spec"] = map[string]any{"replicas": three}
		assert.Equal(t, "1 of 3 replicas are updated", health.Assess(obj).Message, "%T", three)
	}
}
