package catalog_test

func storageTables() tables {
	return tables{
		"astra.netapp.io": {
			{"AppVault", "available", "status: {state: Available}", healthy, "Available"},
			{"Application", "not ready", conditions(`{type: Ready, status: "False"}`), degraded, "Ready is False"},
			{"Backup", "running", "status: {state: Running}", progressing, "Running"},
			{"Backup", "being retried", "status: {state: Error, error: vault is busy}", degraded, "vault is busy"},
			{"Snapshot", "failed", "status: {state: Failed, error: no class}", failed, "no class"},
			{"Schedule", "new", "spec: {}", healthy, "enabled"},
			{"Schedule", "disabled", "spec: {enabled: false}", suspended, "spec.enabled"},
		},
		"minio.min.io": {
			{"Tenant", "initialized", "status: {currentState: Initialized, healthStatus: green}", healthy, "Initialized"},
			{"Tenant", "provisioning", "status: {currentState: Waiting for Pods, healthStatus: red}", progressing, "Waiting for Pods"},
			{"Tenant", "without quorum", "status: {currentState: Initialized, healthStatus: red, healthMessage: drives are offline}", degraded, "drives are offline"},
			{"Tenant", "without credentials", "status: {currentState: Tenant credentials are not set properly}", degraded, "credentials"},
		},
		"objectbucket.io": {
			{"ObjectBucketClaim", "bound", "status: {phase: Bound}", healthy, "Bound"},
			{"ObjectBucketClaim", "pending", "status: {phase: Pending}", progressing, "Pending"},
			{"ObjectBucketClaim", "failed", "status: {phase: Failed}", degraded, "Failed"},
		},
		"ceph.rook.io": {
			{"CephCluster", "ready", "status: {phase: Ready, ceph: {health: HEALTH_OK}}", healthy, "HEALTH_OK"},
			{"CephCluster", "created by an older operator", "status: {state: Created, ceph: {health: HEALTH_OK}}", healthy, "HEALTH_OK"},
			{"CephCluster", "warning during an upgrade", "status: {phase: Progressing, ceph: {health: HEALTH_WARN}}", progressing, "Progressing"},
			{"CephCluster", "warning", "status: {phase: Ready, ceph: {health: HEALTH_WARN}}", degraded, "HEALTH_WARN"},
			{"CephBlockPool", "not reconciled", "status: {phase: ReconcileFailed}", degraded, "ReconcileFailed"},
		},
		"trident.netapp.io": {
			{"TridentBackendConfig", "bound", "status: {phase: Bound, lastOperationStatus: Success}", healthy, "Bound"},
			{"TridentBackendConfig", "lost", "status: {phase: Lost, lastOperationStatus: Success}", degraded, "Lost"},
			{"TridentBackendConfig", "update failed", "status: {phase: Bound, lastOperationStatus: Failed}", degraded, "lastOperationStatus"},
			{"TridentOrchestrator", "installing", "status: {status: Installing}", progressing, "Installing"},
			{"TridentOrchestrator", "installed", "status: {status: Installed}", healthy, "Installed"},
		},
		"snapshot.storage.k8s.io": {
			{"VolumeSnapshot", "ready", "status: {readyToUse: true}", healthy, "ready to use"},
			{"VolumeSnapshot", "being taken", "status: {readyToUse: false}", progressing, "waiting"},
			{"VolumeSnapshotContent", "failed", "status: {readyToUse: false, error: {message: driver is gone}}", degraded, "driver is gone"},
		},
	}
}
