package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestStrimzi(t *testing.T) {
	checkKindStates(t, "kafka.strimzi.io/v1", "Kafka", []kindState{
		{"ready with a warning", "status: {conditions: [{type: Warning, status: 'True'}, {type: Ready, status: 'True'}]}", health.Healthy, ""},
		{"being created", "status: {conditions: [{type: NotReady, status: 'True', reason: Creating}]}", health.Progressing, "Creating"},
		{"failing", "status: {conditions: [{type: NotReady, status: 'True', reason: TimeoutException}]}", health.Degraded, "TimeoutException"},
		{"paused", "status: {conditions: [{type: ReconciliationPaused, status: 'True'}]}", health.Suspended, ""},
		{"asked to pause", "metadata: {annotations: {strimzi.io/pause-reconciliation: 'true'}}", health.Suspended, ""},
		{"stale", "metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: NotReady, status: 'True'}]}", health.Progressing, "generation 2"},
	})
	checkKindStates(t, "kafka.strimzi.io/v1", "KafkaConnector", []kindState{
		{"running", "spec: {state: running}, status: {conditions: [{type: Ready, status: 'True'}]}", health.Healthy, ""},
		{"stopped", "spec: {state: stopped}, status: {conditions: [{type: Ready, status: 'True'}]}", health.Suspended, ""},
	})
}
