package health

import (
	"slices"
	"strconv"
)

func keda() []entry {
	return []entry{
		kinds("keda.sh", "ScaledObject", "ScaledJob").by(kedaPaused, ByConditions{
			Suspended: isTrue("Paused"),
			Degraded: slices.Concat(
				isFalse("Ready"),
				// A fallback replica count is in use because a trigger keeps failing.
				isTrue("Fallback"),
				[]Condition{{Type: "Ready", Status: "Unknown", Reasons: []string{"PartialTriggerError"}}},
			),
			Healthy: isTrue("Ready"),
		}.judge),
	}
}

func kedaPaused(obj field) Result {
	annotations := obj.at("metadata.annotations")
	paused, _ := strconv.ParseBool(annotations.get("autoscaling.keda.sh/paused").text())
	if paused || annotations.get("autoscaling.keda.sh/paused-replicas").present() {
		return resultf(Suspended, "scaling is paused by an annotation")
	}
	return Result{}
}
