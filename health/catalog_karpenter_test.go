package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestKarpenter(t *testing.T) {
	checkKindStates(t, "karpenter.sh/v1", "NodePool", []kindState{
		{"ready", "status: {conditions: [{type: Ready, status: 'True'}]}", health.Healthy, ""},
		{"no node class", "status: {conditions: [{type: Ready, status: 'False', reason: NodeClassNotFound}]}", health.Degraded, "NodeClassNotFound"},
		{"stale", "metadata: {generation: 2}, status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", health.Progressing, "generation 2"},
	})
	checkKindStates(t, "karpenter.sh/v1", "NodeClaim", []kindState{
		{"launched", "status: {conditions: [{type: Launched, status: 'True'}, {type: Ready, status: 'Unknown'}]}", health.Progressing, ""},
		{"being replaced", "status: {conditions: [{type: Ready, status: 'True'}, {type: Disrupting, status: 'True'}]}", health.Progressing, "Disrupting"},
	})
}
