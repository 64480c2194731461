package health

func keptn() []entry {
	state := func(path string) rule {
		return ByPhase{
			Path: path, Healthy: []string{"Succeeded", "Warning"}, Failed: []string{"Failed"}, Degraded: []string{"Deprecated"},
		}.judge
	}
	const lifecycle, metrics = "lifecycle.keptn.sh", "metrics.keptn.sh"
	return []entry{
		kinds(lifecycle, "KeptnAppVersion", "KeptnTask", "KeptnWorkloadInstance", "KeptnWorkloadVersion").by(state("status.status")),
		kinds(lifecycle, "KeptnEvaluation").by(state("status.overallStatus")),
		kinds(metrics, "Analysis").by(healthyUnless(ByPhase{Path: "status.state", Healthy: []string{"Completed"}}.judge, keptnScore)),
		kinds(metrics, "KeptnMetric").by(keptnMetric),
	}
}

func keptnScore(obj field) Result {
	switch {
	case obj.at("status.pass").isTrue():
		return resultf(Healthy, "the analysis passed")
	case obj.at("status.warning").isTrue():
		return resultf(Healthy, "the analysis passed with a warning")
	}
	return Result{Status: Degraded, Final: true, Message: "the analysis did not pass"}
}

func keptnMetric(obj field) Result {
	if failure := obj.at("status.errMsg").text(); failure != "" {
		return resultf(Degraded, "the query failed").because(failure)
	}
	if obj.at("status.value").text() == "" && len(obj.at("status.intervalResults").items()) == 0 {
		return resultf(Progressing, "waiting for the first value")
	}
	return resultf(Healthy, "the metric has a value")
}
