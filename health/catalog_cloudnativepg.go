package health

func cloudNativePG() []entry {
	// The operator's phases are sentences. Those left out are steps of setting up, scaling and upgrading.
	phase := ByPhase{
		MessagePath: "status.phaseReason",
		Healthy:     []string{"Cluster in healthy state"},
		Suspended:   []string{"Waiting for user action"},
		Failed:      []string{"Cluster is unrecoverable and needs manual intervention", "Cluster is in an unrecoverable state, needs manual intervention"},
		Degraded: []string{
			"Failing over",
			"Unable to create required cluster objects",
			"Invalid cluster definition",
			"Cluster has incomplete or invalid image catalog",
			"Cluster cannot proceed to reconciliation due to an unknown plugin being required",
			"Cluster cannot proceed to reconciliation due to an error while interacting with plugins",
			"Cluster cannot execute instance online upgrade due to missing architecture binary",
		},
	}
	// The status has no generation, and the phase stays healthy through hibernation.
	instances := ByReplicas{DesiredPath: "spec.instances", CountPaths: []string{"status.readyInstances"}}
	return []entry{kinds("postgresql.cnpg.io", "Cluster").by(cloudNativePGHalted, healthyUnless(phase.judge, instances.judge))}
}

func cloudNativePGHalted(obj field) Result {
	annotations := obj.at("metadata.annotations")
	switch {
	case annotations.get("cnpg.io/reconciliationLoop").text() == "disabled":
		return resultf(Suspended, "cnpg.io/reconciliationLoop is disabled")
	case annotations.get("cnpg.io/hibernation").text() == "on":
		return resultf(Suspended, "cnpg.io/hibernation is on")
	}
	return Result{}
}
