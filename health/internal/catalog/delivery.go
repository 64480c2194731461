package catalog

import "github.com/syncline-io/syncline/health/internal/check"

// Progressive delivery: Flagger, Spot and Keptn.

func flagger() []entry {
	// Failed is not final: the analysis starts again by itself when the same sync changes the workload.
	phase := check.ByPhase{Healthy: []string{"Initialized", "Succeeded"}, Suspended: []string{"Waiting", "WaitingPromotion"}, Degraded: []string{"Failed"}}
	return []entry{kinds("Canary").by(suspendedBy("spec.suspend"), func(obj check.Field) check.Result {
		return phase.Judge(obj).Because(check.ConditionsOf(obj).Find("Promoted").Message)
	})}
}

func spot() []entry {
	return []entry{kinds("SpotDeployment").by(
		suspendedBy("spec.paused"),
		check.ByPhase{Healthy: []string{"Healthy"}, Suspended: []string{"Paused"}, Degraded: []string{"Degraded"}}.Judge,
	).observing(noGeneration)} // its observedGeneration is a hash
}

func keptnLifecycle() []entry {
	state := func(path string) check.Rule {
		return check.ByPhase{
			Path: path, Healthy: []string{"Succeeded", "Warning"}, Failed: []string{"Failed"}, Degraded: []string{"Deprecated"},
		}.Judge
	}
	return []entry{
		kinds("KeptnAppVersion", "KeptnTask", "KeptnWorkloadInstance", "KeptnWorkloadVersion").by(state("status.status")),
		kinds("KeptnEvaluation").by(state("status.overallStatus")),
	}
}

func keptnMetrics() []entry {
	return []entry{
		kinds("Analysis").by(healthyUnless(check.ByPhase{Path: "status.state", Healthy: []string{"Completed"}}.Judge, keptnScore)),
		kinds("KeptnMetric").by(keptnMetric),
	}
}

func keptnScore(obj check.Field) check.Result {
	switch {
	case obj.At("status.pass").IsTrue():
		return check.Resultf(check.Healthy, "the analysis passed")
	case obj.At("status.warning").IsTrue():
		return check.Resultf(check.Healthy, "the analysis passed with a warning")
	}
	return check.Result{Status: check.Degraded, Final: true, Message: "the analysis did not pass"}
}

func keptnMetric(obj check.Field) check.Result {
	if failure := obj.At("status.errMsg").Text(); failure != "" {
		return check.Resultf(check.Degraded, "the query failed").Because(failure)
	}
	if obj.At("status.value").Text() == "" && len(obj.At("status.intervalResults").Items()) == 0 {
		return check.Resultf(check.Progressing, "waiting for the first value")
	}
	return check.Resultf(check.Healthy, "the metric has a value")
}
