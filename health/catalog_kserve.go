package health

import "strings"

func kserve() []entry {
	return []entry{
		kinds("serving.kserve.io", "InferenceService").by(
			kserveStopped,
			ByConditions{Suspended: isTrue("Stopped")}.judge,
			ByPhase{
				Path:        "status.modelStatus.transitionStatus",
				MessagePath: "status.modelStatus.lastFailureInfo.message",
				Degraded:    []string{"BlockedByFailedLoad", "InvalidSpec"},
				Progressing: []string{"InProgress"},
			}.judge,
			// Without Knative, Ready is False while the pods start.
			ByConditions{Degraded: falseFor("*", "RevisionFailed", "ProgressDeadlineExceeded"), Healthy: isTrue("Ready")}.judge,
		),
	}
}

func kserveStopped(obj field) Result {
	const annotation = "serving.kserve.io/stop"
	if strings.EqualFold(obj.get("metadata", "annotations", annotation).text(), "true") {
		return resultf(Suspended, "%s is true", annotation)
	}
	return Result{}
}
