package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestCloudNativePG(t *testing.T) {
	checkKindStates(t, "postgresql.cnpg.io/v1", "Cluster", []kindState{
		{"ready", "spec: {instances: 2}, status: {phase: Cluster in healthy state, readyInstances: 2}", health.Healthy, ""},
		{"scaled up", "spec: {instances: 3}, status: {phase: Cluster in healthy state, readyInstances: 2}", health.Progressing, "2 of 3"},
		{"upgrading", "status: {phase: Upgrading cluster}", health.Progressing, ""},
		{"failing over", "status: {phase: Failing over, phaseReason: db-1 is gone}", health.Degraded, "db-1 is gone"},
		{"supervised update", "status: {phase: Waiting for user action}", health.Suspended, ""},
		{"hibernating", "metadata: {annotations: {cnpg.io/hibernation: 'on'}}, status: {phase: Cluster in healthy state, readyInstances: 2}", health.Suspended, ""},
	})
}
