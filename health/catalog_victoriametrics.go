package health

func victoriaMetrics() []entry {
	return []entry{
		kinds("operator.victoriametrics.com", "VMAgent", "VMAlert", "VMAlertmanager", "VMAuth", "VMCluster", "VMSingle").by(
			suspendedBy("spec.paused"),
			victoriaMetricsState,
		),
	}
}

func victoriaMetricsState(obj field) Result {
	state := ByPhase{Healthy: []string{"operational"}, Suspended: []string{"paused"}, Degraded: []string{"failed"}}
	// Older releases use the later names.
	for _, path := range []string{"status.updateStatus", "status.clusterStatus", "status.singleStatus", "status.status"} {
		if obj.at(path).text() != "" {
			state.Path = path
			return state.judge(obj)
		}
	}
	return awaitingStatus()
}
