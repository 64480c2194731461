package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestKruiseWorkloads(t *testing.T) {
	const partitioned = "spec: {replicas: 4, updateStrategy: {partition: 50%}}, status: {replicas: 4, expectedUpdatedReplicas: 2, "
	checkKindStates(t, "apps.kruise.io/v1alpha1", "CloneSet", []kindState{
		{"ready", "spec: {replicas: 2}, status: {replicas: 2, updatedReplicas: 2, updatedReadyReplicas: 2}", health.Healthy, "2 of 2"},
		{"short of the partition", partitioned + "updatedReplicas: 1}", health.Progressing, ""},
		{"at the partition", partitioned + "updatedReplicas: 2}", health.Suspended, "2 of 4"},
		{"over quota", conditions(`{type: FailedScale, status: "True", message: quota}`), health.Degraded, "quota"},
	})
	checkKindStates(t, "apps.kruise.io/v1beta1", "StatefulSet", []kindState{
		{"updated on deletion", "spec: {updateStrategy: {type: OnDelete}}, status: {replicas: 1, readyReplicas: 1}", health.Healthy, ""},
	})
}
