package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestKEDA(t *testing.T) {
	checkKindStates(t, "keda.sh/v1alpha1", "ScaledObject", []kindState{
		{"idle", "status: {conditions: [{type: Ready, status: 'True'}, {type: Active, status: 'False'}]}", health.Healthy, ""},
		{"checking", "status: {conditions: [{type: Ready, status: 'Unknown'}]}", health.Progressing, ""},
		{"bad trigger", "status: {conditions: [{type: Ready, status: 'False', reason: ScaledObjectCheckFailed}]}", health.Degraded, "ScaledObjectCheckFailed"},
		{"some triggers fail", "status: {conditions: [{type: Ready, status: 'Unknown', reason: PartialTriggerError}]}", health.Degraded, "PartialTriggerError"},
		{"falling back", "status: {conditions: [{type: Ready, status: 'True'}, {type: Fallback, status: 'True'}]}", health.Degraded, "Fallback"},
		{"paused", "status: {conditions: [{type: Ready, status: 'True'}, {type: Paused, status: 'True'}]}", health.Suspended, ""},
		{"asked to pause", "metadata: {annotations: {autoscaling.keda.sh/paused-replicas: '0'}}", health.Suspended, ""},
		{"asked to go on", "metadata: {annotations: {autoscaling.keda.sh/paused: 'false'}}, status: {conditions: [{type: Ready, status: 'True'}]}", health.Healthy, ""},
	})
}
