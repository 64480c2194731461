package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestOpenTelemetry(t *testing.T) {
	checkKindStates(t, "opentelemetry.io/v1beta1", "OpenTelemetryCollector", []kindState{
		{"sidecar", "spec: {mode: sidecar}", health.Healthy, ""},
		{"no pod yet", "status: {scale: {statusReplicas: 0/0}}", health.Progressing, ""},
		{"scaled to zero", "spec: {replicas: 0}, status: {scale: {statusReplicas: 0/0}}", health.Healthy, ""},
		{"unreadable counts", "status: {scale: {statusReplicas: many}}", health.Unknown, "ready/total"},
	})
}
