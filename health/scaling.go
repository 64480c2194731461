package health

import (
	"encoding/json"
	"slices"
)

func assessAutoscaler(obj field) Result {
	if result, stale := reportedBehind(obj); stale {
		return result
	}
	all := autoscalerConditions(obj)
	if i := slices.IndexFunc(all, isScalingFailure); i >= 0 {
		return resultf(Degraded, "the autoscaler cannot scale").because(all[i].why())
	}
	able := all.find("AbleToScale")
	for _, c := range []condition{able, all.find("ScalingLimited")} {
		if c.isTrue() {
			return resultf(Healthy, "the autoscaler is working").because(c.why())
		}
	}
	return resultf(Progressing, "waiting for the autoscaler to be able to scale").because(able.why())
}

// autoscalerConditions also reads the annotation in which autoscaling/v1 keeps them.
func autoscalerConditions(obj field) conditions {
	annotation := obj.get("metadata", "annotations", "autoscaling.alpha.kubernetes.io/conditions")
	if obj.get("apiVersion").text() != "autoscaling/v1" || !annotation.present() {
		return conditionsOf(obj)
	}
	if err := json.Unmarshal([]byte(annotation.text()), &annotation.value); err != nil {
		annotation.expected("JSON")
	}
	return readConditions(annotation)
}

func isScalingFailure(c condition) bool {
	switch c.reason {
	case "FailedGetScale", "FailedUpdateScale":
		return c.kind == "AbleToScale"
	case "FailedGetResourceMetric", "FailedGetContainerResourceMetric", "FailedGetObjectMetric", "FailedGetPodsMetric",
		"FailedGetExternalMetric", "FailedComputeMetricsReplicas", "InvalidSelector":
		return c.kind == "ScalingActive"
	}
	return false
}

func assessDisruptionBudget(obj field) Result {
	if result, stale := reportedBehind(obj); stale {
		return result
	}
	all := conditionsOf(obj)
	if len(all) == 0 {
		return awaitingStatus()
	}
	for _, c := range all {
		// Too few pods to allow a disruption is the budget doing its job.
		if c.isFalse() && c.reason != "InsufficientPods" {
			return resultf(Degraded, "%s is False", c.kind).because(c.why())
		}
	}
	status := obj.get("status")
	return resultf(Healthy, "%d of %d pods are healthy and %d may be disrupted",
		status.get("currentHealthy").count(), status.get("expectedPods").count(), status.get("disruptionsAllowed").count())
}
