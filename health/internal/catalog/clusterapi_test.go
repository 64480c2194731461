package catalog_test

func clusterAPITables() tables {
	return tables{
		"cluster.x-k8s.io": {
			{"Cluster", "available", `status: {phase: Provisioned, conditions: [{type: Available, status: "True"}]}`, healthy, ""},
			{"Cluster", "without a control plane", `status: {phase: Provisioned, conditions: [{type: Ready, status: "False", severity: Info, reason: Waiting}]}`, progressing, "Waiting"},
			{"Cluster", "upgrading", `status: {phase: Provisioned, conditions: [{type: Available, status: "True"}, {type: RollingOut, status: "True"}]}`, progressing, "RollingOut"},
			{"Cluster", "in error", `status: {phase: Provisioning, conditions: [{type: Ready, status: "False", severity: Error, reason: NoQuota}]}`, degraded, "NoQuota"},
			{"Cluster", "paused", `metadata: {annotations: {cluster.x-k8s.io/paused: ""}}`, suspended, ""},
			{"MachineDeployment", "running", "status: {phase: Running, replicas: 2, updatedReplicas: 2}", healthy, ""},
			{"MachineDeployment", "replacing", "status: {phase: Running, replicas: 2, updatedReplicas: 1}", progressing, "1 of 2"},
			{"MachineDeployment", "changed", changed + "status: {phase: Running, observedGeneration: 1}", progressing, "generation 2"},
			{"Machine", "running", "status: {phase: Running}", healthy, "Running"},
			{"Machine", "beyond repair", "status: {failureReason: CreateError, failureMessage: no such image}", failed, "CreateError: no such image"},
			{"MachinePool", "resized by an autoscaler", "status: {phase: Scaling}", healthy, "Scaling"},
			{"MachineSet", "shrinking", "spec: {replicas: 1}, status: {replicas: 2, readyReplicas: 2}", progressing, "still to be removed"},
			{"MachineHealthCheck", "all healthy", "status: {expectedMachines: 3, currentHealthy: 3}", healthy, "3 of 3"},
			{"MachineHealthCheck", "one unhealthy", "status: {expectedMachines: 3, currentHealthy: 2}", degraded, "2 of 3"},
		},
		"addons.cluster.x-k8s.io": {
			{"ClusterResourceSet", "applied", conditions(`{type: ResourcesApplied, status: "True"}`), healthy, "ResourcesApplied is True"},
			{"ClusterResourceSet", "selects no cluster", "status: {observedGeneration: 1}", healthy, "no cluster"},
			{"ClusterResourceSet", "changed", "metadata: {generation: 2}, status: {observedGeneration: 1}", progressing, "generation 2"},
			{"ClusterResourceSet", "not applied", conditions(`{type: ResourcesApplied, status: "False", reason: ApplyFailed}`), degraded, "ApplyFailed"},
			{"ClusterResourceSet", "beyond repair", "status: {failureMessage: bad reference}", failed, "bad reference"},
			{"ClusterResourceSet", "paused", conditions(`{type: Paused, status: "True"}`), suspended, "Paused is True"},
		},
		"controlplane.cluster.x-k8s.io": {
			{"KubeadmControlPlane", "ready", `status: {ready: true, conditions: [{type: Ready, status: "True"}]}`, healthy, ""},
			{"KubeadmControlPlane", "not serving", `status: {ready: false, conditions: [{type: Ready, status: "True"}]}`, progressing, "not ready"},
			{"KubeadmControlPlane", "available", conditions(`{type: Available, status: "True"}`), healthy, "Available is True"},
			{"KubeadmControlPlane", "replacing", "status: {ready: true, replicas: 3, upToDateReplicas: 1}", progressing, "1 of 3"},
			{"KubeadmControlPlane", "paused", "spec: {paused: true}", suspended, "spec.paused"},
			{"KubeadmControlPlane", "without quorum", `status: {conditions: [{type: EtcdClusterHealthy, status: "False", severity: Error}]}`, degraded, "EtcdClusterHealthy"},
			{"AWSManagedControlPlane", "updating", `status: {ready: true, conditions: [{type: EKSControlPlaneUpdating, status: "True"}]}`, progressing, "EKSControlPlaneUpdating"},
			{"AWSManagedControlPlane", "beyond repair", "status: {failureMessage: role deleted}", failed, "role deleted"},
		},
	}
}
