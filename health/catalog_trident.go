package health

func trident() []entry {
	return []entry{
		kinds("trident.netapp.io", "TridentBackendConfig").by(
			ByPhase{Degraded: []string{"Lost"}}.judge,
			healthyUnless(
				ByPhase{Path: "status.lastOperationStatus", Healthy: []string{"Success"}, Degraded: []string{"Failed"}}.judge,
				ByPhase{Healthy: []string{"Bound"}}.judge,
			),
		),
		kinds("trident.netapp.io", "TridentOrchestrator").by(
			ByPhase{Path: "status.status", Healthy: []string{"Installed"}, Degraded: []string{"Failed", "Error"}}.judge,
		),
	}
}
