package health

func sparkOperator() []entry {
	state := ByPhase{
		Path:        "status.applicationState.state",
		MessagePath: "status.applicationState.errorMessage",
		Healthy:     []string{"RUNNING", "COMPLETED"},
		Suspended:   []string{"SUSPENDED"},
		Degraded:    []string{"SUBMISSION_FAILED"}, // it may be tried again
		Failed:      []string{"FAILED"},
	}
	return []entry{kinds("sparkoperator.k8s.io", "SparkApplication").by(suspendedBy("spec.suspend"), healthyUnless(state.judge, sparkExecutors))}
}

func sparkExecutors(obj field) Result {
	if obj.at("status.applicationState.state").text() != "RUNNING" {
		return Result{}
	}
	executors := obj.at("status.executorState")
	var up int64
	for _, name := range executors.keys() {
		if executors.get(name).text() == "RUNNING" {
			up++
		}
	}
	if least := sparkLeastExecutors(obj.get("spec")); up < least {
		return resultf(Progressing, "%d of %d executors are running", up, least)
	}
	return Result{}
}

// sparkLeastExecutors knows the three ways of asking for dynamic allocation.
func sparkLeastExecutors(spec field) int64 {
	if spec.at("dynamicAllocation.enabled").isTrue() {
		return spec.at("dynamicAllocation.minExecutors").count()
	}
	settings := spec.get("sparkConf")
	for _, prefix := range []string{"spark.dynamicAllocation.", "spark.streaming.dynamicAllocation."} {
		if settings.get(prefix+"enabled").text() == "true" {
			least, _ := settings.get(prefix + "minExecutors").generation() // a number in a string
			return least
		}
	}
	return spec.at("executor.instances").count()
}
