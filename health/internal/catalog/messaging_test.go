package catalog_test

func messagingTables() tables {
	return tables{
		"platform.confluent.io": {
			{"Kafka", "running", "status: {phase: RUNNING}", healthy, "RUNNING"},
			{"KsqlDB", "provisioning", "status: {phase: PROVISIONING}", progressing, "PROVISIONING"},
			{"Connect", "failed", "status: {phase: FAILED}", degraded, "FAILED"},
			{"Connector", "ready", conditions(`{type: platform.confluent.io/app-ready, status: "True"}`), healthy, "app-ready is True"},
			{"Connector", "paused", "status: {connectorState: PAUSED}", suspended, "PAUSED"},
			{"Connector", "with failed tasks", "status: {connectorState: RUNNING, failedTasksCount: 2}", degraded, "2 of the connector's tasks"},
			{"Connector", "in error", `status: {state: ERROR, conditions: [{type: platform.confluent.io/app-ready, status: "False", reason: NoPlugin}]}`, degraded, "NoPlugin"},
		},
		"kafka.banzaicloud.io": {
			{"KafkaCluster", "running", `status: {state: ClusterRunning, brokersState: {"0": {configurationState: ConfigInSync}}}`, healthy, "ClusterRunning"},
			{"KafkaCluster", "upgrading", `status: {state: ClusterRollingUpgrading, brokersState: {"0": {configurationState: ConfigOutOfSync}}}`, progressing, "ClusterRollingUpgrading"},
			{"KafkaCluster", "a broker out of sync", `status: {state: ClusterRunning, brokersState: {"0": {configurationState: ConfigOutOfSync}}}`, degraded, "broker 0"},
			{"KafkaCluster", "rebalancing", `status: {state: ClusterRunning, brokersState: {"0": {configurationState: ConfigInSync, gracefulActionState: {cruiseControlState: GracefulUpscaleRunning}}}}`, progressing, "GracefulUpscaleRunning"},
			{"KafkaCluster", "rebalancing failed", `status: {state: ClusterRunning, brokersState: {"0": {configurationState: ConfigInSync, gracefulActionState: {cruiseControlState: GracefulUpscaleCompletedWithError}}}}`, degraded, "WithError"},
			{"KafkaCluster", "without its metrics topic", "status: {state: ClusterRunning, cruiseControlTopicStatus: CruiseControlTopicNotReady}", progressing, "CruiseControlTopicNotReady"},
		},
		"rabbitmq.com": {
			{"Queue", "declared", "status: {conditions: [{type: Ready, status: 'True'}]}", healthy, ""},
			{"Queue", "refused after a change", "metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Ready, status: 'False', reason: FailedCreateOrUpdate}]}", degraded, "FailedCreateOrUpdate"},
			{"Queue", "no condition", "status: {}", unknown, ""},
			{"RabbitmqCluster", "starting", "status: {conditions: [{type: AllReplicasReady, status: 'False'}, {type: ClusterAvailable, status: 'True'}]}", progressing, "AllReplicasReady"},
			{"RabbitmqCluster", "ready", "status: {conditions: [{type: AllReplicasReady, status: 'True'}, {type: ClusterAvailable, status: 'True'}]}", healthy, ""},
			{"RabbitmqCluster", "not reconciled", conditions(`{type: ReconcileSuccess, status: "False", reason: BadTLS}`), degraded, "BadTLS"},
			{"RabbitmqCluster", "paused", `metadata: {labels: {rabbitmq.com/pauseReconciliation: "true"}}`, suspended, "pauseReconciliation"},
		},
		"kafka.strimzi.io": {
			{"Kafka", "ready with a warning", "status: {conditions: [{type: Warning, status: 'True'}, {type: Ready, status: 'True'}]}", healthy, ""},
			{"Kafka", "being created", "status: {conditions: [{type: NotReady, status: 'True', reason: Creating}]}", progressing, "Creating"},
			{"Kafka", "failing", "status: {conditions: [{type: NotReady, status: 'True', reason: TimeoutException}]}", degraded, "TimeoutException"},
			{"Kafka", "paused", "status: {conditions: [{type: ReconciliationPaused, status: 'True'}]}", suspended, ""},
			{"Kafka", "asked to pause", "metadata: {annotations: {strimzi.io/pause-reconciliation: 'true'}}", suspended, ""},
			{"Kafka", "stale", "metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: NotReady, status: 'True'}]}", progressing, "generation 2"},
			{"KafkaConnector", "running", "spec: {state: running}, status: {conditions: [{type: Ready, status: 'True'}]}", healthy, ""},
			{"KafkaConnector", "stopped", "spec: {state: stopped}, status: {conditions: [{type: Ready, status: 'True'}]}", suspended, ""},
			{"KafkaConnector", "paused by the older flag", `spec: {pause: true}, status: {conditions: [{type: Ready, status: "True"}]}`, suspended, "spec.pause"},
		},
		"zookeeper.pravega.io": {
			{"ZookeeperCluster", "ready", "spec: {replicas: 3}, status: {readyReplicas: 3}", healthy, "3 of 3"},
			{"ZookeeperCluster", "before its default is written", "status: {replicas: 3, readyReplicas: 1}", progressing, "1 of 3"},
			{"ZookeeperCluster", "upgrading", `spec: {replicas: 3}, status: {readyReplicas: 3, conditions: [{type: Upgrading, status: "True"}]}`, progressing, "Upgrading"},
			{"ZookeeperCluster", "upgrade failed", conditions(`{type: Error, status: "True", reason: UpgradeFailed}`), degraded, "UpgradeFailed"},
		},
	}
}
