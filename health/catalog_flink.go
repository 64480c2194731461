package health

func apacheFlink() []entry {
	lifecycle := ByPhase{
		Path:        "status.lifecycleState",
		MessagePath: "status.error",
		Progressing: []string{"CREATED", "UPGRADING", "ROLLING_BACK"},
		Degraded:    []string{"FAILED", "ROLLED_BACK"},
	}
	return []entry{kinds("flink.apache.org", "FlinkDeployment").by(lifecycle.judge, assessFlinkReconciliation, assessFlinkJob)}
}

func assessFlinkReconciliation(obj field) Result {
	reconciliation := obj.at("status.reconciliationStatus")
	if success := reconciliation.get("success"); success.present() && !success.isTrue() {
		return resultf(Degraded, "the deployment could not be reconciled").because(reconciliation.get("error").text())
	}
	return ByPhase{
		Path:        "status.reconciliationStatus.state",
		MessagePath: "status.error",
		Progressing: []string{"UPGRADING", "ROLLING_BACK"},
		Degraded:    []string{"ROLLED_BACK"},
	}.judge(obj)
}

func assessFlinkJob(obj field) Result {
	state := obj.at("status.jobStatus.state").text()
	// Stopping a job is a change that the operator carries out, and it takes the job manager away.
	stopped := state == "SUSPENDED" || obj.at("status.lifecycleState").text() == "SUSPENDED"
	if stopped && obj.at("spec.job.state").text() != "running" {
		return resultf(Healthy, "the job is stopped, as its spec asks")
	}
	job := ByPhase{Path: "status.jobStatus.state", MessagePath: "status.error", Healthy: []string{"RUNNING", "FINISHED"}, Degraded: []string{"FAILING", "FAILED"}}
	manager := ByPhase{Path: "status.jobManagerDeploymentStatus", MessagePath: "status.error", Healthy: []string{"READY"}, Degraded: []string{"ERROR"}}.judge(obj)
	isSession := state == "" && !obj.at("spec.job").present()
	ended := state == "FINISHED" || state == "FAILED"
	if isSession || manager.Status != Healthy && !ended {
		return manager
	}
	return job.judge(obj)
}
