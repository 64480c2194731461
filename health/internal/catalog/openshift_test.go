package catalog_test

func openShiftTables() tables {
	return tables{
		"apps.openshift.io": {
			{"DeploymentConfig", "rolled out", `spec: {replicas: 2}, status: {availableReplicas: 2, conditions: [{type: Progressing, status: "True", reason: NewReplicationControllerAvailable}]}`, healthy, "2 of 2"},
			{"DeploymentConfig", "short of replicas", `spec: {replicas: 2}, status: {availableReplicas: 1, conditions: [{type: Progressing, status: "True", reason: NewReplicationControllerAvailable}]}`, progressing, "1 of 2"},
			{"DeploymentConfig", "paused", "spec: {paused: true}", suspended, "spec.paused"},
			{"DeploymentConfig", "over quota", conditions(`{type: ReplicaFailure, status: "True", reason: FailedCreate}`), degraded, "FailedCreate"},
			{"DeploymentConfig", "past its deadline", conditions(`{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}`), failed, "ProgressDeadlineExceeded"},
		},
		"operator.openshift.io": {
			{"IngressController", "available", conditions(`{type: Available, status: "True"}`), healthy, "Available is True"},
			{"IngressController", "short of replicas", conditions(`{type: Available, status: "True"}, {type: DeploymentReplicasAllAvailable, status: "False"}`), progressing, "DeploymentReplicasAllAvailable"},
			{"IngressController", "not admitted", conditions(`{type: Admitted, status: "False", reason: DomainTaken}`), degraded, "DomainTaken"},
		},
		"route.openshift.io": {
			{"Route", "admitted", "status: {ingress: [{conditions: [{type: Admitted, status: 'True'}]}, {conditions: [{type: Admitted, status: 'True'}]}]}", healthy, ""},
			{"Route", "one router is silent", "status: {ingress: [{conditions: [{type: Admitted, status: 'True'}]}, {conditions: [{type: Admitted, status: 'Unknown'}]}]}", progressing, ""},
			{"Route", "one router refuses", "status: {ingress: [{conditions: [{type: Admitted, status: 'False'}]}, {conditions: [{type: Admitted, status: 'True'}]}]}", degraded, ""},
		},
		"ocs.openshift.io": {
			{"StorageCluster", "available", conditions(`{type: Available, status: "True"}`), healthy, "Available is True"},
			{"StorageCluster", "expanding", conditions(`{type: Available, status: "True"}, {type: Progressing, status: "True"}`), progressing, "Progressing is True"},
			{"StorageCluster", "degraded", conditions(`{type: Available, status: "True"}, {type: Degraded, status: "True", reason: DiskLost}`), degraded, "DiskLost"},
		},
		"operators.coreos.com": {
			{"Subscription", "held at its version", "status: {installedCSV: op.v1, conditions: [{type: InstallPlanPending, status: 'True', reason: RequiresApproval}]}", healthy, "op.v1"},
			{"Subscription", "never approved", "status: {conditions: [{type: InstallPlanPending, status: 'True', reason: RequiresApproval}]}", progressing, "RequiresApproval"},
			{"Subscription", "unresolvable", "status: {state: AtLatestKnown, conditions: [{type: ResolutionFailed, status: 'True'}]}", degraded, ""},
			{"Subscription", "at the latest version", "status: {state: AtLatestKnown}", healthy, "AtLatestKnown"},
		},
	}
}
