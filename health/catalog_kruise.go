package health

func openKruise() []entry {
	return []entry{kinds("rollouts.kruise.io", "Rollout").by(
		suspendedBy("spec.disabled"), suspendedBy("spec.strategy.paused"), staleness, kruiseStepPaused,
		ByPhase{Healthy: []string{"Healthy"}, Suspended: []string{"Disabled"}}.judge,
	)}
}

func kruiseStepPaused(obj field) Result {
	if obj.at("status.phase").text() != "Progressing" {
		return Result{}
	}
	paused := []string{"StepPaused"}
	return first(
		ByPhase{Path: "status.canaryStatus.currentStepState", Suspended: paused}.judge,
		ByPhase{Path: "status.blueGreenStatus.currentStepState", Suspended: paused}.judge,
	)(obj)
}
