package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestPrometheusOperator(t *testing.T) {
	checkKindStates(t, "monitoring.coreos.com/v1", "Prometheus", []kindState{
		{"available", "status: {conditions: [{type: Available, status: 'True'}, {type: Reconciled, status: 'True'}]}", health.Healthy, ""},
		{"rolling", "status: {conditions: [{type: Available, status: 'Degraded', reason: SomePodsNotReady}]}", health.Progressing, "SomePodsNotReady"},
		{"no pod", "status: {conditions: [{type: Available, status: 'False', reason: NoPodReady}]}", health.Degraded, "NoPodReady"},
		{"bad configuration", "status: {conditions: [{type: Available, status: 'True'}, {type: Reconciled, status: 'False', reason: ReconciliationFailed}]}", health.Degraded, "ReconciliationFailed"},
	})
	checkKindStates(t, "monitoring.coreos.com/v1", "Alertmanager", []kindState{
		{"paused", "spec: {paused: true}", health.Suspended, ""},
	})
}
