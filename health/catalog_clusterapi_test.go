package health_test

import (
	"testing"

	"github.com/syncline-io/syncline/health"
)

func TestClusterAPI(t *testing.T) {
	checkKindStates(t, "cluster.x-k8s.io/v1beta2", "Cluster", []kindState{
		{"available", `status: {phase: Provisioned, conditions: [{type: Available, status: "True"}]}`, health.Healthy, ""},
		{"without a control plane", `status: {phase: Provisioned, conditions: [{type: Ready, status: "False", severity: Info, reason: Waiting}]}`, health.Progressing, "Waiting"},
		{"upgrading", `status: {phase: Provisioned, conditions: [{type: Available, status: "True"}, {type: RollingOut, status: "True"}]}`, health.Progressing, "RollingOut"},
		{"in error", `status: {phase: Provisioning, conditions: [{type: Ready, status: "False", severity: Error, reason: NoQuota}]}`, health.Degraded, "NoQuota"},
		{"paused", `metadata: {annotations: {cluster.x-k8s.io/paused: ""}}`, health.Suspended, ""},
	})
	checkKindStates(t, "cluster.x-k8s.io/v1beta1", "MachineDeployment", []kindState{
		{"running", "status: {phase: Running, replicas: 2, updatedReplicas: 2}", health.Healthy, ""},
		{"replacing", "status: {phase: Running, replicas: 2, updatedReplicas: 1}", health.Progressing, "1 of 2"},
		{"changed", changed + "status: {phase: Running, observedGeneration: 1}", health.Progressing, "generation 2"},
	})
	checkKindStates(t, "controlplane.cluster.x-k8s.io/v1beta1", "KubeadmControlPlane", []kindState{
		{"ready", `status: {ready: true, conditions: [{type: Ready, status: "True"}]}`, health.Healthy, ""},
		{"not serving", `status: {ready: false, conditions: [{type: Ready, status: "True"}]}`, health.Progressing, "not ready"},
	})
}
