package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestKnative(t *testing.T) {
	checkKindStates(t, "serving.knative.dev/v1", "Service", []kindState{
		{"ready", "status: {conditions: [{type: Ready, status: 'True'}]}", health.Healthy, ""},
		{"deploying", "status: {conditions: [{type: Ready, status: 'Unknown'}]}", health.Progressing, ""},
		{"failed", "status: {conditions: [{type: Ready, status: 'False', reason: RevisionMissing}]}", health.Degraded, "RevisionMissing"},
		{"stale", "metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Ready, status: 'True'}]}", health.Progressing, "generation 2"},
	})
	checkKindStates(t, "operator.knative.dev/v1beta1", "KnativeServing", []kindState{
		{"starting", "status: {conditions: [{type: InstallSucceeded, status: 'True'}, {type: Ready, status: 'False', reason: NotReady}]}", health.Progressing, ""},
		{"not installed", "status: {conditions: [{type: InstallSucceeded, status: 'False', reason: Error}, {type: Ready, status: 'False'}]}", health.Degraded, "InstallSucceeded"},
	})
}
