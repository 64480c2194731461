package catalog

import (
	"slices"

	"github.com/syncline-io/syncline/health/internal/check"
)

func argo() []entry {
	run := check.ByPhase{
		Healthy:     []string{"Successful"},
		Progressing: []string{"Pending", "Running"},
		Failed:      []string{"Failed", "Error"},
		Otherwise:   check.Unknown, // such as Inconclusive, which a person has to decide
	}
	applicationSet := check.ByConditions{
		Degraded:    slices.Concat(isTrue("ErrorOccurred"), isFalse("ParametersGenerated", "ResourcesUpToDate")),
		Progressing: isTrue("RolloutProgressing"),
		Healthy:     isTrue("ResourcesUpToDate"),
	}
	return []entry{
		kinds("Application").by(check.NeedsStatus, assessArgoOperation, assessArgoApplication),
		kinds("ApplicationSet").by(applicationSet.Judge),
		kinds("Rollout").by(check.NeedsStatus, check.Staleness, assessRolloutWorkload, assessArgoRollout).observing(plausibleGeneration),
		kinds("AnalysisRun", "Experiment").by(run.Judge),
		// A CronWorkflow has no status until its first run, which may be months away.
		kinds("CronWorkflow").by(suspendedBy("spec.suspend"),
			check.ByConditions{Degraded: isTrue("SpecError", "SubmissionError")}.Judge, always(check.Healthy, "the schedule reports no error")),
		kinds("EventBus", "EventSource", "Sensor").by(check.ByConditions{Degraded: isFalse("*"), Healthy: isTrue("Deployed")}.Judge),
	}
}

// assessArgoOperation judges an Application that has a new target revision, is being synced, or reports an error. For
// any other it passes on, since status.health is then up to date.
func assessArgoOperation(obj check.Field) check.Result {
	compared := obj.At("status.sync.comparedTo.source.targetRevision").Text()
	if wanted := obj.At("spec.source.targetRevision").Text(); compared != "" && wanted != "" && compared != wanted {
		return check.Resultf(check.Progressing, "the application has not been compared with revision %s yet", wanted)
	}
	operation := obj.At("status.operationState")
	phase, message := operation.Get("phase").Text(), operation.Get("message").Text()
	if phase == "Running" || phase == "Terminating" || obj.Get("operation").Present() {
		return check.Resultf(check.Progressing, "the application is being synced").Because(message)
	}
	if c, found := check.ConditionsOf(obj).Match(check.ConditionPattern{Type: "*Error", Status: "*"}); found {
		return check.Resultf(check.Degraded, "the application reports %s", c.Type).Because(c.Message)
	}
	if (phase == "Failed" || phase == "Error") && obj.At("status.sync.status").Text() != "Synced" {
		return check.Resultf(check.Degraded, "the application's last sync failed").Because(message)
	}
	return check.Result{}
}

func assessArgoApplication(obj check.Field) check.Result {
	result := check.ByPhase{
		Path:        "status.health.status",
		MessagePath: "status.health.message",
		Healthy:     []string{"Healthy"},
		Suspended:   []string{"Suspended"},
		Progressing: []string{"Progressing", "Missing"}, // Missing means that it has yet to create its objects
		Degraded:    []string{"Degraded"},
		Otherwise:   check.Unknown,
	}.Judge(obj)
	if result.Status == check.Healthy && awaitsAutomatedSync(obj) {
		return check.Resultf(check.Progressing, "the application is out of sync, and waits for its automated sync")
	}
	return result
}

// awaitsAutomatedSync reports whether an automated sync is due. None is once the present revision has been synced,
// because the controller may then leave the application OutOfSync for good.
func awaitsAutomatedSync(obj check.Field) bool {
	automated := obj.At("spec.syncPolicy.automated")
	if enabled := automated.Get("enabled"); !automated.Present() || enabled.Present() && !enabled.IsTrue() {
		return false
	}
	compared, synced := obj.At("status.sync"), obj.At("status.operationState.syncResult")
	sameText := func(a, b check.Field) bool { return a.Text() == b.Text() }
	return compared.Get("status").Text() == "OutOfSync" && (!synced.Present() ||
		!sameText(compared.Get("revision"), synced.Get("revision")) ||
		!slices.EqualFunc(compared.Get("revisions").Items(), synced.Get("revisions").Items(), sameText))
}

// assessRolloutWorkload waits until a Rollout has observed the latest change of the Deployment in its spec.workloadRef.
func assessRolloutWorkload(obj check.Field) check.Result {
	wanted := obj.Get("metadata", "annotations", "rollout.argoproj.io/workload-generation").Text()
	if obj.At("spec.workloadRef").Present() && wanted != "" && wanted != obj.At("status.workloadObservedGeneration").Text() {
		return check.Resultf(check.Progressing, "waiting for the controller to observe generation %s of the referenced workload", wanted)
	}
	return check.Result{}
}

func assessArgoRollout(obj check.Field) check.Result {
	stopped := check.ByConditions{
		Failed:   []check.ConditionPattern{{Type: "Progressing", Status: "*", Reasons: []string{"RolloutAborted", "ProgressDeadlineExceeded"}}},
		Degraded: isTrue("InvalidSpec"),
	}
	if !obj.At("status.phase").Present() {
		return check.First(stopped.Judge, suspendedBy("spec.paused"), assessRolloutWithoutPhase)(obj)
	}
	result := check.ByPhase{Healthy: []string{"Healthy"}, Suspended: []string{"Paused"}, Degraded: []string{"Degraded"}}.Judge(obj)
	result.Final = result.Status == check.Degraded && stopped.Judge(obj.Lenient()).Final
	return result
}

// assessRolloutWithoutPhase is for Argo Rollouts before version 1.0, which writes no status.phase.
func assessRolloutWithoutPhase(obj check.Field) check.Result {
	status := obj.Get("status")
	if pauses := status.Get("pauseConditions").Items(); len(pauses) > 0 {
		return check.Resultf(check.Suspended, "the rollout is paused").Because(pauses[0].Get("reason").Text())
	}
	counts := check.ByReplicas{CountPaths: []string{"status.updatedReplicas", "status.availableReplicas"}}
	promoted := []check.Field{status.Get("stableRS"), status.At("canary.stableRS")}
	if obj.At("spec.strategy.blueGreen").Present() {
		// A blue-green rollout keeps its old replicas for a while, so status.replicas may stay above the desired number.
		promoted = append(promoted, status.At("blueGreen.activeSelector"))
	} else {
		counts.TotalPath = "status.replicas"
	}
	promoted = slices.DeleteFunc(promoted, func(hash check.Field) bool { return hash.Text() == "" })
	isOld := func(hash check.Field) bool { return hash.Text() != status.Get("currentPodHash").Text() }
	result := counts.Judge(obj)
	if result.Status == check.Healthy && (len(promoted) == 0 || slices.ContainsFunc(promoted, isOld)) {
		return check.Resultf(check.Progressing, "the new replicas have not been promoted yet")
	}
	return result
}
