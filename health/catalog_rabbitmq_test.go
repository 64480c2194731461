package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestRabbitMQ(t *testing.T) {
	checkKindStates(t, "rabbitmq.com/v1beta1", "Queue", []kindState{
		{"declared", "status: {conditions: [{type: Ready, status: 'True'}]}", health.Healthy, ""},
		{"refused after a change", "metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Ready, status: 'False', reason: FailedCreateOrUpdate}]}", health.Degraded, "FailedCreateOrUpdate"},
		{"no condition", "status: {}", health.Unknown, ""},
	})
	checkKindStates(t, "rabbitmq.com/v1beta1", "RabbitmqCluster", []kindState{
		{"starting", "status: {conditions: [{type: AllReplicasReady, status: 'False'}, {type: ClusterAvailable, status: 'True'}]}", health.Progressing, "AllReplicasReady"},
		{"ready", "status: {conditions: [{type: AllReplicasReady, status: 'True'}, {type: ClusterAvailable, status: 'True'}]}", health.Healthy, ""},
	})
}
