package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestOperatorLifecycleManager(t *testing.T) {
	checkKindStates(t, "operators.coreos.com/v1alpha1", "Subscription", []kindState{
		{"held at its version", "status: {installedCSV: op.v1, conditions: [{type: InstallPlanPending, status: 'True', reason: RequiresApproval}]}", health.Healthy, "op.v1"},
		{"never approved", "status: {conditions: [{type: InstallPlanPending, status: 'True', reason: RequiresApproval}]}", health.Progressing, "RequiresApproval"},
		{"unresolvable", "status: {state: AtLatestKnown, conditions: [{type: ResolutionFailed, status: 'True'}]}", health.Degraded, ""},
	})
}
