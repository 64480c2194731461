package health

import "slices"

func argo() []entry {
	const group = "argoproj.io"
	run := ByPhase{
		Healthy:     []string{"Successful"},
		Progressing: []string{"Pending", "Running"},
		Failed:      []string{"Failed", "Error"},
		Otherwise:   Unknown, // Inconclusive: a person has to decide
	}
	applicationSet := ByConditions{
		Degraded:    slices.Concat(isTrue("ErrorOccurred"), isFalse("ParametersGenerated", "ResourcesUpToDate")),
		Progressing: isTrue("RolloutProgressing"),
		Healthy:     isTrue("ResourcesUpToDate"),
	}
	return []entry{
		kinds(group, "Application").by(needsStatus, assessArgoOperation, assessArgoApplication),
		kinds(group, "ApplicationSet").by(applicationSet.judge),
		kinds(group, "Rollout").by(needsStatus, staleness, assessRolloutWorkload, assessArgoRollout).observing(plausibleGeneration),
		kinds(group, "AnalysisRun", "Experiment").by(run.judge),
		// It has no status until its first run, which may be months away.
		kinds(group, "CronWorkflow").by(suspendedBy("spec.suspend"),
			ByConditions{Degraded: isTrue("SpecError", "SubmissionError")}.judge, always(Healthy, "the schedule reports no error")),
		kinds(group, "EventBus", "EventSource", "Sensor").by(ByConditions{Degraded: isFalse("*"), Healthy: isTrue("Deployed")}.judge),
	}
}

// assessArgoOperation passes on if the Application's health describes what its spec asks for.
func assessArgoOperation(obj field) Result {
	compared := obj.at("status.sync.comparedTo.source.targetRevision").text()
	if wanted := obj.at("spec.source.targetRevision").text(); compared != "" && wanted != "" && compared != wanted {
		return resultf(Progressing, "the application has not been compared with revision %s yet", wanted)
	}
	operation := obj.at("status.operationState")
	phase, message := operation.get("phase").text(), operation.get("message").text()
	if phase == "Running" || phase == "Terminating" || obj.get("operation").present() {
		return resultf(Progressing, "the application is being synced").because(message)
	}
	if c, found := conditionsOf(obj).match(Condition{Type: "*Error", Status: "*"}); found {
		return resultf(Degraded, "the application reports %s", c.kind).because(c.message)
	}
	if (phase == "Failed" || phase == "Error") && obj.at("status.sync.status").text() != "Synced" {
		return resultf(Degraded, "the application's last sync failed").because(message)
	}
	return Result{}
}

func assessArgoApplication(obj field) Result {
	result := ByPhase{
		Path:        "status.health.status",
		MessagePath: "status.health.message",
		Healthy:     []string{"Healthy"},
		Suspended:   []string{"Suspended"},
		Progressing: []string{"Progressing", "Missing"}, // Missing: it exists, and has yet to create its objects
		Degraded:    []string{"Degraded"},
		Otherwise:   Unknown,
	}.judge(obj)
	if result.Status == Healthy && awaitsAutomatedSync(obj) {
		return resultf(Progressing, "the application is out of sync, and waits for its automated sync")
	}
	return result
}

// awaitsAutomatedSync is false once the present revision was synced: the controller may then never act on what differs.
func awaitsAutomatedSync(obj field) bool {
	automated := obj.at("spec.syncPolicy.automated")
	if enabled := automated.get("enabled"); !automated.present() || enabled.present() && !enabled.isTrue() {
		return false
	}
	compared, synced := obj.at("status.sync"), obj.at("status.operationState.syncResult")
	sameText := func(a, b field) bool { return a.text() == b.text() }
	return compared.get("status").text() == "OutOfSync" && (!synced.present() ||
		!sameText(compared.get("revision"), synced.get("revision")) ||
		!slices.EqualFunc(compared.get("revisions").items(), synced.get("revisions").items(), sameText))
}

// assessRolloutWorkload waits for a Rollout to see a change of the Deployment whose template it borrows.
func assessRolloutWorkload(obj field) Result {
	wanted := obj.get("metadata", "annotations", "rollout.argoproj.io/workload-generation").text()
	if obj.at("spec.workloadRef").present() && wanted != "" && wanted != obj.at("status.workloadObservedGeneration").text() {
		return resultf(Progressing, "waiting for the controller to observe generation %s of the referenced workload", wanted)
	}
	return Result{}
}

func assessArgoRollout(obj field) Result {
	stopped := ByConditions{
		Failed:   []Condition{{Type: "Progressing", Status: "*", Reasons: []string{"RolloutAborted", "ProgressDeadlineExceeded"}}},
		Degraded: isTrue("InvalidSpec"),
	}
	if !obj.at("status.phase").present() {
		return first(stopped.judge, suspendedBy("spec.paused"), assessRolloutWithoutPhase)(obj)
	}
	result := ByPhase{Healthy: []string{"Healthy"}, Suspended: []string{"Paused"}, Degraded: []string{"Degraded"}}.judge(obj)
	result.Final = result.Status == Degraded && stopped.judge(obj.lenient()).Final
	return result
}

// assessRolloutWithoutPhase is for controllers before version 1.0.
func assessRolloutWithoutPhase(obj field) Result {
	status := obj.get("status")
	if pauses := status.get("pauseConditions").items(); len(pauses) > 0 {
		return resultf(Suspended, "the rollout is paused").because(pauses[0].get("reason").text())
	}
	counts := ByReplicas{CountPaths: []string{"status.updatedReplicas", "status.availableReplicas"}}
	promoted := []field{status.get("stableRS"), status.at("canary.stableRS")}
	if obj.at("spec.strategy.blueGreen").present() {
		// The old replicas are kept for a while, to switch back to.
		promoted = append(promoted, status.at("blueGreen.activeSelector"))
	} else {
		counts.TotalPath = "status.replicas"
	}
	promoted = slices.DeleteFunc(promoted, func(hash field) bool { return hash.text() == "" })
	isOld := func(hash field) bool { return hash.text() != status.get("currentPodHash").text() }
	result := counts.judge(obj)
	if result.Status == Healthy && (len(promoted) == 0 || slices.ContainsFunc(promoted, isOld)) {
		return resultf(Progressing, "the new replicas have not been promoted yet")
	}
	return result
}
