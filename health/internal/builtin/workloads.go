package builtin

import (
	"encoding/json"
	"slices"

	"github.com/syncline-io/syncline/health/internal/check"
)

func assessDeployment(obj check.Field) check.Result {
	if obj.Get("spec", "paused").IsTrue() {
		return check.Resultf(check.Suspended, "the rollout is paused")
	}
	if result, stale := check.Unobserved(obj); stale {
		return result
	}
	all := check.ConditionsOf(obj)
	status := obj.Get("status")
	desired := obj.Get("spec", "replicas").Count()
	total := status.Get("replicas").Count()
	updated := status.Get("updatedReplicas").Count()
	available := status.Get("availableReplicas").Count()

	var failure string
	if c := all.Find("ReplicaFailure"); c.IsTrue() {
		failure = c.Why()
	}
	switch progress := all.Find("Progressing"); {
	case progress.Reason == "ProgressDeadlineExceeded":
		return check.Failedf("the rollout is stuck with %d of %d replicas updated and %d available",
			updated, desired, available).Because(progress.Why(), failure)
	case updated < desired:
		return check.ReplicaResult(check.Progressing, updated, desired, "updated").Because(failure)
	case total > updated:
		return check.Resultf(check.Progressing, "%d of %d replicas are old and still to be replaced", total-updated, total).Because(failure)
	case available < updated:
		return check.ReplicaResult(check.Progressing, available, updated, "available").Because(failure)
	}
	return check.ReplicaResult(check.Healthy, available, updated, "available")
}

func assessStatefulSet(obj check.Field) check.Result {
	if result, stale := check.Unobserved(obj); stale {
		return result
	}
	status := obj.Get("status")
	if observed, _ := status.Get("observedGeneration").Generation(); observed == 0 {
		return check.AwaitingStatus()
	}
	desired, ready := obj.Get("spec", "replicas").Count(), status.Get("readyReplicas").Count()
	if ready < desired {
		return check.ReplicaResult(check.Progressing, ready, desired, "ready")
	}
	strategy := obj.Get("spec", "updateStrategy")
	updated := status.Get("updatedReplicas").Count()
	switch rolling := strategy.Get("rollingUpdate"); {
	case strategy.Get("type").Text() == "OnDelete":
		// Pods are replaced only when someone deletes them, so there is no rollout to wait for.
	case rolling.Present():
		partition := rolling.Get("partition")
		if due := desired - partition.Count(); partition.Present() && updated < due {
			return check.ReplicaResult(check.Progressing, updated, due, "updated")
		}
	case status.Get("updateRevision").Text() != status.Get("currentRevision").Text():
		return check.ReplicaResult(check.Progressing, updated, desired, "at revision "+status.Get("updateRevision").Text())
	}
	return check.ReplicaResult(check.Healthy, ready, desired, "ready")
}

func assessDaemonSet(obj check.Field) check.Result {
	if result, stale := check.Unobserved(obj); stale {
		return result
	}
	status := obj.Get("status")
	desired := status.Get("desiredNumberScheduled").Count()
	updated := status.Get("updatedNumberScheduled").Count()
	available := status.Get("numberAvailable").Count()
	switch {
	case obj.Get("spec", "updateStrategy", "type").Text() == "OnDelete":
		// Pods are replaced only when someone deletes them, so there is no rollout to wait for.
	case updated < desired:
		return check.Resultf(check.Progressing, "%d of %d pods are updated", updated, desired)
	case available < desired:
		return check.Resultf(check.Progressing, "%d of %d pods are available", available, desired)
	}
	return check.Resultf(check.Healthy, "%d of %d pods are available", available, desired)
}

func assessReplicaSet(obj check.Field) check.Result {
	if result, stale := check.Unobserved(obj); stale {
		return result
	}
	desired, available := obj.Get("spec", "replicas").Count(), obj.Get("status", "availableReplicas").Count()
	if failure := check.ConditionsOf(obj).Find("ReplicaFailure"); failure.IsTrue() {
		return check.ReplicaResult(check.Degraded, available, desired, "available").Because(failure.Why())
	}
	if available < desired {
		return check.ReplicaResult(check.Progressing, available, desired, "available")
	}
	return check.ReplicaResult(check.Healthy, available, desired, "available")
}

func assessAutoscaler(obj check.Field) check.Result {
	if result, stale := check.ReportedBehind(obj); stale {
		return result
	}
	all := autoscalerConditions(obj)
	if i := slices.IndexFunc(all, isScalingFailure); i >= 0 {
		return check.Resultf(check.Degraded, "the autoscaler cannot scale").Because(all[i].Why())
	}
	able := all.Find("AbleToScale")
	for _, c := range []check.Condition{able, all.Find("ScalingLimited")} {
		if c.IsTrue() {
			return check.Resultf(check.Healthy, "the autoscaler is working").Because(c.Why())
		}
	}
	return check.Resultf(check.Progressing, "waiting for the autoscaler to be able to scale").Because(able.Why())
}

// autoscalerConditions reads status.conditions, or the annotation in which autoscaling/v1 keeps them.
func autoscalerConditions(obj check.Field) check.Conditions {
	annotation := obj.Get("metadata", "annotations", "autoscaling.alpha.kubernetes.io/conditions")
	if obj.Get("apiVersion").Text() != "autoscaling/v1" || !annotation.Present() {
		return check.ConditionsOf(obj)
	}
	if err := json.Unmarshal([]byte(annotation.Text()), &annotation.Value); err != nil {
		annotation.Expected("JSON")
	}
	return check.ReadConditions(annotation)
}

func isScalingFailure(c check.Condition) bool {
	switch c.Reason {
	case "FailedGetScale", "FailedUpdateScale":
		return c.Type == "AbleToScale"
	case "FailedGetResourceMetric", "FailedGetContainerResourceMetric", "FailedGetObjectMetric", "FailedGetPodsMetric",
		"FailedGetExternalMetric", "FailedComputeMetricsReplicas", "InvalidSelector":
		return c.Type == "ScalingActive"
	}
	return false
}

func assessDisruptionBudget(obj check.Field) check.Result {
	if result, stale := check.ReportedBehind(obj); stale {
		return result
	}
	all := check.ConditionsOf(obj)
	if len(all) == 0 {
		return check.AwaitingStatus()
	}
	for _, c := range all {
		// InsufficientPods is no failure: the budget is blocking disruptions, as it should.
		if c.IsFalse() && c.Reason != "InsufficientPods" {
			return check.Resultf(check.Degraded, "%s is False", c.Type).Because(c.Why())
		}
	}
	status := obj.Get("status")
	return check.Resultf(check.Healthy, "%d of %d pods are healthy and %d may be disrupted",
		status.Get("currentHealthy").Count(), status.Get("expectedPods").Count(), status.Get("disruptionsAllowed").Count())
}
