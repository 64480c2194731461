package catalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/syncline-io/syncline/health/internal/check"
)

// Workloads that scale on demand: KEDA, Knative, KServe, OpenFaaS and SpinKube.

func keda() []entry {
	return []entry{
		kinds("ScaledObject", "ScaledJob").by(kedaPaused, check.ByConditions{
			Suspended: isTrue("Paused"),
			Degraded: slices.Concat(
				isFalse("Ready"),
				// A fallback replica count is in use because a trigger keeps failing.
				isTrue("Fallback"),
				[]check.ConditionPattern{{Type: "Ready", Status: "Unknown", Reasons: []string{"PartialTriggerError"}}},
			),
			Healthy: isTrue("Ready"),
		}.Judge),
	}
}

func kedaPaused(obj check.Field) check.Result {
	annotations := obj.At("metadata.annotations")
	paused, _ := strconv.ParseBool(annotations.Get("autoscaling.keda.sh/paused").Text())
	if paused || annotations.Get("autoscaling.keda.sh/paused-replicas").Present() {
		return check.Resultf(check.Suspended, "scaling is paused by an annotation")
	}
	return check.Result{}
}

func knativeServing() []entry {
	return []entry{kinds("Service", "Configuration", "Revision", "Route", "DomainMapping").by(decidedBy("Ready"))}
}

func knativeOperator() []entry {
	// Ready is False, not Unknown, while the Deployments start, so it is no sign of failure.
	return []entry{kinds("KnativeServing", "KnativeEventing").by(check.ByConditions{
		Degraded: slices.Concat(falseFor("InstallSucceeded", "Error"), isFalse("VersionMigrationEligible")),
		Healthy:  isTrue("Ready"),
	}.Judge)}
}

func kserve() []entry {
	return []entry{
		kinds("InferenceService").by(
			kserveStopped,
			check.ByConditions{Suspended: isTrue("Stopped")}.Judge,
			check.ByPhase{
				Path:        "status.modelStatus.transitionStatus",
				MessagePath: "status.modelStatus.lastFailureInfo.message",
				Degraded:    []string{"BlockedByFailedLoad", "InvalidSpec"},
				Progressing: []string{"InProgress"},
			}.Judge,
			// Without Knative, Ready is False while the pods start.
			check.ByConditions{Degraded: falseFor("*", "RevisionFailed", "ProgressDeadlineExceeded"), Healthy: isTrue("Ready")}.Judge,
		),
	}
}

func kserveStopped(obj check.Field) check.Result {
	const annotation = "serving.kserve.io/stop"
	if strings.EqualFold(obj.Get("metadata", "annotations", annotation).Text(), "true") {
		return check.Resultf(check.Suspended, "%s is true", annotation)
	}
	return check.Result{}
}

func openFaaS() []entry {
	ready := check.ByConditions{Degraded: isTrue("Stalled"), Progressing: isTrue("Reconciling"), Healthy: isTrue("Ready")}
	return []entry{kinds("Function").by(healthyUnless(ready.Judge, openFaaSReplicas))}
}

func openFaaSReplicas(obj check.Field) check.Result {
	available := check.ConditionsOf(obj).Find("Healthy")
	switch {
	case !available.IsFalse():
		return check.Result{}
	case obj.At("status.replicas").Count() == 0:
		return check.Resultf(check.Suspended, "scaled to zero")
	}
	return check.Resultf(check.Progressing, "no replica is available")
}

// spinKube reads the conditions that a SpinApp copies from its Deployment.
func spinKube() []entry {
	rollout := check.ByConditions{
		Failed:      falseFor("Progressing", "ProgressDeadlineExceeded"),
		Progressing: trueFor("Progressing", "NewReplicaSetCreated", "FoundNewReplicaSet", "ReplicaSetUpdated"),
		Healthy:     isTrue("Available"),
	}
	return []entry{kinds("SpinApp").by(passOn(check.Healthy, rollout.Judge), check.ByReplicas{}.Judge)}
}
