package catalog_test

func clusterTables() tables {
	return tables{
		"core.gardener.cloud": {
			{"Shoot", "healthy", "metadata: {labels: {shoot.gardener.cloud/status: healthy}}, status: {lastOperation: {state: Succeeded}}", healthy, "is healthy"},
			{"Shoot", "being reconciled", "metadata: {labels: {shoot.gardener.cloud/status: healthy}}, status: {lastOperation: {state: Processing}}", progressing, "Processing"},
			{"Shoot", "not checked", "status: {lastOperation: {state: Succeeded}}", progressing, "not checked yet"},
			{"Shoot", "unhealthy", `metadata: {labels: {shoot.gardener.cloud/status: unhealthy}}, status: {conditions: [{type: EveryNodeReady, status: "False", reason: NodeLost}]}`, degraded, "NodeLost"},
			{"Shoot", "being retried", "status: {lastOperation: {state: Error, description: rate limit}}", degraded, "rate limit"},
			{"Shoot", "given up", "status: {lastOperation: {state: Failed, description: no quota}}", failed, "no quota"},
			{"Shoot", "out of reach", "metadata: {labels: {shoot.gardener.cloud/status: unknown}}, status: {lastOperation: {state: Succeeded}}", unknown, "is unknown"},
		},
		"work.karmada.io": {
			{"ResourceBinding", "applied", `status: {aggregatedStatus: [{clusterName: north, applied: true, health: Unknown}], conditions: [{type: FullyApplied, status: "True"}, {type: Scheduled, status: "True"}]}`, healthy, "FullyApplied is True"},
			{"ResourceBinding", "partly applied", `status: {aggregatedStatus: [{clusterName: north, applied: true}], conditions: [{type: FullyApplied, status: "False"}, {type: Scheduled, status: "True"}]}`, progressing, "FullyApplied is False"},
			{"ResourceBinding", "unhealthy in one cluster", "status: {aggregatedStatus: [{clusterName: north, applied: true}, {clusterName: south, applied: true, health: Unhealthy}]}", degraded, "unhealthy in cluster south"},
			{"ClusterResourceBinding", "refused", "status: {aggregatedStatus: [{clusterName: north, appliedMessage: forbidden}]}", degraded, "north: forbidden"},
			{"ClusterResourceBinding", "suspended", "spec: {suspension: {dispatching: true}}", suspended, "dispatching"},
		},
		"karpenter.sh": {
			{"NodePool", "ready", "status: {conditions: [{type: Ready, status: 'True'}]}", healthy, ""},
			{"NodePool", "no node class", "status: {conditions: [{type: Ready, status: 'False', reason: NodeClassNotFound}]}", degraded, "NodeClassNotFound"},
			{"NodePool", "stale", "metadata: {generation: 2}, status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", progressing, "generation 2"},
			{"NodeClaim", "launched", "status: {conditions: [{type: Launched, status: 'True'}, {type: Ready, status: 'Unknown'}]}", progressing, ""},
			{"NodeClaim", "being replaced", "status: {conditions: [{type: Ready, status: 'True'}, {type: Disrupting, status: 'True'}]}", progressing, "Disrupting"},
		},
		"karpenter.k8s.aws": {
			{"EC2NodeClass", "ready", conditions(`{type: Ready, status: "True"}`), healthy, "Ready is True"},
			{"EC2NodeClass", "resolving", conditions(`{type: Ready, status: "Unknown"}`), progressing, "Ready is Unknown"},
			{"EC2NodeClass", "without subnets", conditions(`{type: Ready, status: "False", reason: NoSubnets}`), degraded, "NoSubnets"},
		},
	}
}
