package health

func minIO() []entry {
	// The operator's states are sentences. Those left out are steps of provisioning, updating and restarting.
	state := ByPhase{
		Path:    "status.currentState",
		Healthy: []string{"Initialized"},
		Degraded: []string{
			"Another MinIO Tenant already exists in the namespace",
			"Different versions across MinIO Pools",
			"Pool Decommissioning Not Allowed",
			"Statefulset not controlled by operator",
			"Tenant credentials are not set properly",
		},
	}
	quorum := ByPhase{Path: "status.healthStatus", MessagePath: "status.healthMessage", Degraded: []string{"red"}}
	return []entry{kinds("minio.min.io", "Tenant").by(healthyUnless(state.judge, quorum.judge))}
}
