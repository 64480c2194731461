package catalog_test

func databaseTables() tables {
	return tables{
		"db.atlasgo.io": {
			{"AtlasSchema", "applied", conditions(`{type: Ready, status: "True"}`), healthy, "Ready is True"},
			{"AtlasSchema", "awaiting approval", conditions(`{type: Ready, status: "False", reason: ApprovalPending}`), progressing, "ApprovalPending"},
			{"AtlasMigration", "refused", conditions(`{type: Ready, status: "False", reason: BadStatement}`), degraded, "BadStatement"},
		},
		"clickhouse.altinity.com": {
			{"ClickHouseInstallation", "completed", "status: {status: Completed}", healthy, "Completed"},
			{"ClickHouseInstallation", "in progress", "status: {status: InProgress}", progressing, "InProgress"},
			{"ClickHouseInstallation", "aborted", "status: {status: Aborted, error: no disk}", degraded, "no disk"},
		},
		"clickhouse-keeper.altinity.com": {
			{"ClickHouseKeeperInstallation", "completed", "status: {status: Completed}", healthy, "Completed"},
			{"ClickHouseKeeperInstallation", "in progress", "status: {status: InProgress}", progressing, "InProgress"},
			{"ClickHouseKeeperInstallation", "failed", "status: {status: Failed, error: no quorum}", degraded, "no quorum"},
		},
		"postgresql.cnpg.io": {
			{"Cluster", "ready", "spec: {instances: 2}, status: {phase: Cluster in healthy state, readyInstances: 2}", healthy, ""},
			{"Cluster", "scaled up", "spec: {instances: 3}, status: {phase: Cluster in healthy state, readyInstances: 2}", progressing, "2 of 3"},
			{"Cluster", "upgrading", "status: {phase: Upgrading cluster}", progressing, ""},
			{"Cluster", "failing over", "status: {phase: Failing over, phaseReason: db-1 is gone}", degraded, "db-1 is gone"},
			{"Cluster", "supervised update", "status: {phase: Waiting for user action}", suspended, ""},
			{"Cluster", "hibernating", "metadata: {annotations: {cnpg.io/hibernation: 'on'}}, status: {phase: Cluster in healthy state, readyInstances: 2}", suspended, ""},
			{"Cluster", "not reconciled on request", "metadata: {annotations: {cnpg.io/reconciliationLoop: disabled}}", suspended, "reconciliationLoop"},
			{"Cluster", "unrecoverable", "status: {phase: Cluster is unrecoverable and needs manual intervention}", failed, "unrecoverable"},
		},
		"k8s.mariadb.com": {
			{"MariaDB", "running", conditions(`{type: Ready, status: "True"}`), healthy, "Ready is True"},
			{"MariaDB", "starting", conditions(`{type: Ready, status: "False", reason: StatefulSetNotReady}`), progressing, "StatefulSetNotReady"},
			{"MariaDB", "suspended", "spec: {suspend: true}", suspended, "spec.suspend"},
			{"Grant", "refused", conditions(`{type: Ready, status: "False", reason: Failed}`), degraded, "Failed"},
			{"Backup", "complete", conditions(`{type: Complete, status: "True", reason: JobComplete}`), healthy, "JobComplete"},
			{"Backup", "complete, but failed", conditions(`{type: Complete, status: "True", reason: JobFailed}`), failed, "JobFailed"},
			{"SqlJob", "last run failed", conditions(`{type: Complete, status: "False", reason: CronJobFailed}`), degraded, "CronJobFailed"},
		},
		"mariadb.mmontes.io": {
			{"User", "created", conditions(`{type: Ready, status: "True"}`), healthy, "Ready is True"},
			{"Database", "refused", conditions(`{type: Ready, status: "False", reason: Failed}`), degraded, "Failed"},
			{"Restore", "running", conditions(`{type: Complete, status: "False", reason: JobRunning}`), progressing, "JobRunning"},
			{"Restore", "failed", conditions(`{type: Complete, status: "True", reason: JobFailed}`), failed, "JobFailed"},
			{"Backup", "schedule suspended", "spec: {schedule: {suspend: true}}", suspended, "spec.schedule.suspend"},
		},
		"psmdb.percona.com": {
			{"PerconaServerMongoDB", "ready", "status: {state: ready}", healthy, "ready"},
			{"PerconaServerMongoDB", "initializing", "status: {state: initializing}", progressing, "initializing"},
			{"PerconaServerMongoDB", "asked to pause", "spec: {pause: true}, status: {state: ready}", suspended, "spec.pause"},
			{"PerconaServerMongoDB", "broken", "status: {state: error, message: no primary}", degraded, "no primary"},
			{"PerconaServerMongoDB", "without a state", "status: {size: 3}", unknown, "no state"},
		},
		"pxc.percona.com": {
			{"PerconaXtraDBCluster", "ready", "status: {state: ready}", healthy, "ready"},
			{"PerconaXtraDBCluster", "stopping", "status: {state: stopping}", progressing, "stopping"},
			{"PerconaXtraDBCluster", "paused", "status: {state: paused}", suspended, "paused"},
			{"PerconaXtraDBCluster", "broken", "status: {state: error, message: [no proxy, no disk]}", degraded, "no proxy: no disk"},
			{"PerconaXtraDBCluster", "in an unfamiliar state", "status: {state: drifting}", unknown, "drifting"},
		},
		"cassandra.rook.io": {
			{"Cluster", "ready", "spec: {datacenter: {racks: [{name: east, members: 2}]}}, status: {racks: {east: {readyMembers: 2}}}", healthy, "all racks"},
			{"Cluster", "one rack short", "spec: {datacenter: {racks: [{name: east, members: 2}, {name: west, members: 3}]}}, status: {racks: {east: {readyMembers: 2}}}", progressing, "0 of 3 members of the rack west"},
		},
		"solr.apache.org": {
			{"SolrCloud", "ready", "spec: {replicas: 2}, status: {replicas: 2, readyReplicas: 2, upToDateNodes: 2}", healthy, "2 of 2"},
			{"SolrCloud", "updating", "spec: {replicas: 2}, status: {replicas: 2, readyReplicas: 2, upToDateNodes: 1}", progressing, "upToDateNodes is 1 of 2"},
		},
		"acid.zalan.do": {
			{"postgresql", "running", "status: {PostgresClusterStatus: Running}", healthy, "Running"},
			{"postgresql", "updating", "status: {PostgresClusterStatus: Updating}", progressing, "Updating"},
			{"postgresql", "not synced", "status: {PostgresClusterStatus: SyncFailed}", degraded, "SyncFailed"},
		},
	}
}
